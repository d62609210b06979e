"""The strict, frozen base of every model, and what its fields say about themselves."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, Self, get_args

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from ledger.errors import InvalidInput
from ledger.protocol.fields import ID_RULE, Spelling, Trait, quoted

_ADVICE = {
    "extra_forbidden": "there is no such field",
    "string_pattern_mismatch": ID_RULE,
    "tuple_type": "it should be a list",
}


def _is_prose(model: type["Model"], place: Sequence[object]) -> bool:
    field = descriptions(model).get(str(place[0])) if place else None
    if field and field.item_model and field.spelling is Spelling.LIST:
        return _is_prose(field.item_model, place[2:])
    return bool(field and Trait.PROSE in field.traits)


def _describe(model: type["Model"], problem: Mapping[str, Any]) -> str:
    place = problem["loc"]
    advice = _ADVICE.get(problem["type"]) or problem["msg"].removeprefix("Value error, ").replace("Input", "it", 1)
    field = ".".join(step if str(step).isidentifier() else quoted(step) for step in place)
    if problem["type"] == "missing":
        return f"{field} is missing"
    if not place:
        return advice
    hidden = problem["type"] in ("extra_forbidden", "model_type") or isinstance(problem["input"], dict | list | tuple)
    if hidden or _is_prose(model, place):
        return f"{field}: {advice}"
    return f"{field} is {quoted(problem['input'])}: {advice}"


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True, defer_build=True)

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            problems = "; ".join(_describe(type(self), problem) for problem in error.errors(include_url=False)[:5])
            raise InvalidInput(f"Invalid {type(self).__name__}: {problems}.") from None

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """Unlike pydantic's, this copy is validated: a bad value that got stored could never be taken back."""
        return type(self)(**{name: getattr(self, name) for name in self.model_fields_set} | dict(update or {}))

    def to_dict(self) -> dict[str, Any]:
        """Every field, as JSON would hold it."""
        return self.model_dump(mode="json")


class Description(NamedTuple):
    traits: frozenset[Trait]
    spelling: Spelling
    item_model: type[Model] | None  # of a list of models


def _parts(annotation: object) -> Iterator[object]:
    """Everything within a type, the outer before the inner."""
    yield from (inner := get_args(annotation))
    for part in inner:
        yield from _parts(part)


def describe_field(*annotations: object) -> Description:
    parts = [*annotations, *(part for annotation in annotations for part in _parts(annotation))]
    return Description(
        frozenset(part for part in parts if isinstance(part, Trait)),
        next((part for part in parts if isinstance(part, Spelling)), Spelling.AS_IS),
        next((part for part in parts if isinstance(part, type) and issubclass(part, Model)), None),
    )


@cache
def descriptions(model: type[Model]) -> Mapping[str, Description]:
    return {name: describe_field(*field.metadata, field.annotation) for name, field in model.model_fields.items()}


@cache
def fields_with(trait: Trait, model: type[Model]) -> frozenset[str]:
    return frozenset(name for name, field in descriptions(model).items() if trait in field.traits)


@cache
def _validator(model: type[Model], name: str) -> TypeAdapter[Any]:
    return TypeAdapter(model.model_fields[name].rebuild_annotation())


def fits(model: type[Model], name: str, value: object) -> bool:
    try:
        _validator(model, name).validate_python(value)
    except ValidationError:
        return False
    return True


def require(name: str, value: object, model: type[Model]) -> None:
    if not isinstance(value, model):
        raise InvalidInput(f"{name} is a {type(value).__name__}, but should be a {model.__name__}.")
