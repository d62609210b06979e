"""The library's methods as data. The routes, the OpenAPI document and the recording commands come from this."""

import inspect
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache, cached_property, reduce
from operator import or_
from types import UnionType
from typing import Annotated, Any, NamedTuple, Union, Unpack, get_args, get_origin, get_type_hints

from pydantic import (
    AwareDatetime,
    BaseModel,
    ConfigDict,
    StrictBool,
    StrictFloat,
    StrictInt,
    ValidationError,
    create_model,
)

from ledger.errors import InvalidInput
from ledger.methods.feeds import Methods
from ledger.protocol.events.kinds import RecordedEvent
from ledger.protocol.fields import quoted

REQUIRED: Any = ...
MOST_ITEMS = 1000  # in a list of runs or of events
LONGEST_WAIT = 60  # seconds
SCANS = ("replay_all", "what_if", "calibrate")  # They read the whole ledger.

_OF_THIS_PROCESS = ("self", "progress", "processes")
_AS_JSON: dict[object, object] = {int: StrictInt, float: StrictFloat, bool: StrictBool, datetime: AwareDatetime}


class Parameter(NamedTuple):
    name: str
    type: Any
    default: Any
    is_positional: bool


def alternatives(annotation: Any) -> tuple[Any, ...]:
    """Those of a union that data can be, or the type alone."""
    parts = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    return tuple(part for part in parts if part is not BaseException)


def _as_json(annotation: Any) -> Any:
    if len(parts := alternatives(annotation)) > 1 or parts[0] is not annotation:
        return reduce(or_, map(_as_json, parts))
    if get_origin(annotation) in (Iterable, Sequence):
        return list[get_args(annotation)[0]]  # type: ignore[misc]
    return _AS_JSON.get(annotation, annotation) if get_origin(annotation) is not Annotated else annotation


class Signature:
    def __init__(self, name: str) -> None:
        self.name = name
        self.method: Callable[..., Any] = getattr(Methods, name)
        self.description = inspect.cleandoc(self.method.__doc__ or "")
        hints = get_type_hints(self.method)
        self.returns = hints["return"]
        if get_origin(self.returns) is Generator:  # It is sent as a list.
            item = RecordedEvent if name == "consume" else get_args(self.returns)[0]
            self.returns = list[item]  # type: ignore[valid-type]
        self.parameters: dict[str, Parameter] = {}
        for key, given in inspect.signature(self.method).parameters.items():
            if get_origin(hints.get(key)) is Unpack:
                unpacked = get_type_hints(get_args(hints[key])[0]).items()
                self.parameters |= {field: Parameter(field, hint, None, False) for field, hint in unpacked}
            elif key not in _OF_THIS_PROCESS:
                default = REQUIRED if given.default is given.empty else given.default
                self.parameters[key] = Parameter(key, hints[key], default, given.kind is given.POSITIONAL_OR_KEYWORD)

    @cached_property
    def arguments(self) -> type[BaseModel]:
        fields: dict[str, Any] = {p.name: (_as_json(p.type), p.default) for p in self.parameters.values()}
        title = self.name.title().replace("_", "") + "Arguments"
        return create_model(title, __config__=ConfigDict(extra="forbid"), **fields)

    def call(self, ledger: Methods, given: Mapping[str, Any]) -> Any:
        """With arguments as JSON holds them."""
        try:
            checked = self.arguments.model_validate(given)
        except ValidationError as error:
            problems = dict.fromkeys(map(self._problem, error.errors(include_url=False)[:5]))
            raise InvalidInput(f"Invalid {self.name}: {'; '.join(problems)}. Nothing was written.") from None
        return getattr(ledger, self.name)(**{name: getattr(checked, name) for name in checked.model_fields_set})

    def _problem(self, problem: Mapping[str, Any]) -> str:
        """It never quotes a value, which could be prose."""
        if not problem["loc"]:
            return "the arguments should be a JSON object"
        name = problem["loc"][0]
        if name not in self.parameters:
            return f"it has no argument {quoted(name)}, only {', '.join(self.parameters)}"
        if problem["type"] == "missing":
            return f"{'.'.join(map(str, problem['loc']))} is missing"
        return f"{name}: {problem['msg'].removeprefix('Value error, ').rstrip('.')}"


signature_of = cache(Signature)
