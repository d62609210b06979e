"""The value types and the strict, frozen base that every model shares."""

import re
import reprlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeAlias, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ledger.errors import InvalidInput
from ledger.protocol import limits

T = TypeVar("T")

# Fields of free text. They are stored as prose, erased by redaction, and never quoted in an error.
PROSE_FIELDS = frozenset(
    {
        "content",
        "detail",
        "error",
        "evidence",
        "note",
        "objective",
        "reason",
        "requested_change",
        "requested_changes",
        "subject",
        "summary",
    }
)

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_ID_RULE = f"an id is a str of 1 to {limits.ID_LENGTH} characters with no control character"
_is_id = re.compile(f"[^\0-\x1f\x7f-\x9f\ud800-\udfff]{{1,{limits.ID_LENGTH}}}").fullmatch

_short = reprlib.Repr()
_short.maxstring = _short.maxother = 60
_short.maxlevel = 1


def quoted(value: object) -> str:
    """A value as an error names it: short, and with nothing that a terminal would obey."""
    if isinstance(value, int) and value.bit_length() > 200:
        return "a huge number"
    return _short.repr(value)


def storable(value: Any) -> Any:
    """PostgreSQL holds no NUL or lone surrogate, and a model's stray byte must not cost a vote."""
    if isinstance(value, str) and ("\0" in value or not value.isascii()):
        return _UNSTORABLE.sub("\ufffd", value)
    return value


def check_id(name: str, value: object) -> str:
    if isinstance(value, str) and _is_id(value):
        return value
    raise InvalidInput(f"{name} is {quoted(value)}, but {_ID_RULE}.")


def check_seconds(name: str, value: object) -> float:
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 < value <= 1e6:
        return float(value)
    raise InvalidInput(f"{name} is {quoted(value)}, but should be a positive number of seconds.")


Id = Annotated[str, Field(strict=True, min_length=1, max_length=limits.ID_LENGTH, pattern=r"^\P{Cc}*$")]
Text = Annotated[str, Field(strict=True, max_length=limits.TEXT_LENGTH), BeforeValidator(storable)]
Name = Annotated[str, Field(strict=True, min_length=1, max_length=limits.TEXT_LENGTH), BeforeValidator(storable)]
Flag = Annotated[bool, Field(strict=True)]
Count = Annotated[int, Field(strict=True, ge=0, le=limits.EVENTS_PER_RUN)]
Confidence = Annotated[float, Field(strict=True, ge=0, le=1, allow_inf_nan=False)]
Weight = Annotated[float, Field(strict=True, ge=0, le=limits.WEIGHT, allow_inf_nan=False)]
Verdict = Literal["pass", "fail"]
if TYPE_CHECKING:  # A list is accepted and a tuple is kept. Type checkers see one type for both.
    Many: TypeAlias = Sequence[T]
    ById: TypeAlias = Mapping[str, T]
else:
    Many = Annotated[tuple[T, ...], Field(max_length=limits.LIST_LENGTH)]
    ById = Annotated[dict[Id, T], Field(max_length=limits.LIST_LENGTH)]

_ADVICE = {
    "extra_forbidden": "there is no such field",
    "string_pattern_mismatch": _ID_RULE,
    "tuple_type": "it should be a list",
}


def _describe(problem: Mapping[str, Any]) -> str:
    place = problem["loc"]
    advice = _ADVICE.get(problem["type"]) or problem["msg"].removeprefix("Value error, ").replace("Input", "it", 1)
    field = ".".join(step if str(step).isidentifier() else quoted(step) for step in place)
    if problem["type"] == "missing":
        return f"{field} is missing"
    if not place:
        return advice
    hidden = problem["type"] in ("extra_forbidden", "model_type") or isinstance(problem["input"], dict | list | tuple)
    if hidden or PROSE_FIELDS.intersection(place):
        return f"{field}: {advice}"
    return f"{field} is {quoted(problem['input'])}: {advice}"


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True, defer_build=True)

    def __init__(self, /, **fields: Any) -> None:
        try:
            self.__pydantic_validator__.validate_python(fields, self_instance=self)
        except ValidationError as error:
            problems = "; ".join(map(_describe, error.errors(include_url=False)[:5]))
            raise InvalidInput(f"Invalid {type(self).__name__}: {problems}.") from None

    # Tells pydantic that this is its own constructor, so nested models report their errors by path.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """Unlike pydantic's, this copy is validated: a bad value that got stored could never be taken back."""
        return type(self)(**{name: getattr(self, name) for name in self.model_fields_set} | dict(update or {}))

    def to_dict(self) -> dict[str, Any]:
        """Every field, as JSON would hold it."""
        return self.model_dump(mode="json")
