"""The types of fields. A type says all that a field is, so storage, import and errors keep no lists of names."""

import re
import reprlib
from collections.abc import Mapping, Sequence
from enum import Enum, StrEnum, auto
from typing import TYPE_CHECKING, Annotated, Any, Generic, Literal, TypeAlias, TypeVar

from pydantic import BeforeValidator, Field

from ledger.errors import InvalidInput
from ledger.protocol import limits

T = TypeVar("T")
Also = TypeVar("Also")

SEE_TEXT = "(see text)"  # the fact that a sentence leaves where a name belongs
RESERVATIONS = frozenset({"failed_criteria", "recommended_rework", "missing_evidence_ids"})  # a pass with one objects
NO_VALUE: Any = None  # the default of a `Given` field


class Trait(StrEnum):
    PROSE = auto()  # stored apart, erased by redaction, and never quoted in an error
    CALLER_ONLY = auto()  # never asked of a model, and never taken from one
    PROVENANCE = auto()  # never asked of a model, but a peer's message may state it
    USAGE = auto()  # what a call took: two commands that differ only in this are one


class Spelling(Enum):
    """How a field is read from a file or a model's answer."""

    AS_IS = auto()
    ID = auto()
    VERDICT = auto()
    FLAG = auto()
    CHOICE = auto()
    SHARE = auto()
    AMOUNT = auto()
    WHOLE = auto()
    LIST = auto()


_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
ID_RULE = f"an id is a str of 1 to {limits.ID_LENGTH} characters with no control character"
_NO_CONTROL = r"^[^\x00-\x1f\x7f-\x9f]*$"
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
    try:  # Encoding finds a surrogate several times sooner than the pattern does.
        if not isinstance(value, str) or ("\0" not in value and (value.isascii() or value.encode())):
            return value
    except UnicodeEncodeError:
        pass
    return _UNSTORABLE.sub("\ufffd", value)


def check_id(name: str, value: object) -> str:
    if isinstance(value, str) and _is_id(value):
        return value
    raise InvalidInput(f"{name} is {quoted(value)}, but {ID_RULE}.")


def check_seconds(name: str, value: object) -> float:
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 < value <= 1e6:
        return float(value)
    raise InvalidInput(f"{name} is {quoted(value)}, but should be a positive number of seconds.")


Id = Annotated[str, Field(strict=True, min_length=1, max_length=limits.ID_LENGTH, pattern=_NO_CONTROL), Spelling.ID]
ExceptionId = Annotated[
    str, Field(strict=True, min_length=1, max_length=limits.EXCEPTION_ID_LENGTH, pattern=_NO_CONTROL), Spelling.ID
]
Text = Annotated[str, Field(strict=True, max_length=limits.TEXT_LENGTH), BeforeValidator(storable)]
FilledText = Annotated[str, Field(strict=True, min_length=1, max_length=limits.TEXT_LENGTH), BeforeValidator(storable)]
Name = Annotated[FilledText, Spelling.ID]
Prose = Annotated[Text, Trait.PROSE]
Content = Annotated[str, Field(strict=True, max_length=limits.CONTENT_LENGTH), BeforeValidator(storable), Trait.PROSE]
FilledProse = Annotated[FilledText, Trait.PROSE]
Flag = Annotated[bool, Field(strict=True), Spelling.FLAG]
Count = Annotated[int, Field(strict=True, ge=0, le=limits.EVENTS_PER_RUN), Spelling.WHOLE]
Confidence = Annotated[float, Field(strict=True, ge=0, le=1, allow_inf_nan=False), Spelling.SHARE]
Weight = Annotated[float, Field(strict=True, ge=0, le=limits.WEIGHT, allow_inf_nan=False), Spelling.AMOUNT]
Score = Annotated[float, Field(strict=True, ge=-limits.USAGE, le=limits.USAGE, allow_inf_nan=False), Spelling.AMOUNT]
Verdict = Annotated[Literal["pass", "fail"], Spelling.VERDICT]
Tokens = Annotated[int, Field(strict=True, ge=0, le=limits.USAGE), Spelling.WHOLE, Trait.USAGE]
Usage = Annotated[float, Field(strict=True, ge=0, le=limits.USAGE, allow_inf_nan=False), Spelling.AMOUNT, Trait.USAGE]
Choice = Annotated[T, Spelling.CHOICE]
CallerOnly = Annotated[T, Trait.CALLER_ONLY]
Provenance = Annotated[T, Trait.PROVENANCE]
if TYPE_CHECKING:  # A list is accepted and a tuple is kept. Type checkers see one type for both.
    Many: TypeAlias = Sequence[T]
    ById: TypeAlias = Mapping[str, T]

    class Given(Generic[T, Also]):
        """A field that is read as one type, and may also be given as another."""

        def __get__(self, model: object, owner: object) -> T: ...
        def __set__(self, model: object, value: T | Also) -> None: ...

else:

    class Given:
        def __class_getitem__(cls, types):
            return types[0]

    Many = Annotated[tuple[T, ...], Field(max_length=limits.LIST_LENGTH), Spelling.LIST]
    ById = Annotated[dict[Id, T], Field(max_length=limits.LIST_LENGTH), Spelling.AS_IS]
