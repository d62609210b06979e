"""Reading one value, by its field's spelling. What a reader does not know, it leaves for the model to refuse."""

import re
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any
from uuid import UUID

from ledger.errors import InvalidInput
from ledger.protocol import limits
from ledger.protocol.fields import Spelling, Trait, quoted
from ledger.protocol.loose.json_text import python_value
from ledger.protocol.loose.verdicts import verdict_of
from ledger.protocol.model import Description

Reader = Callable[[str, Any], Any]  # of a field's name and its value

_FLAGS = {"true": True, "yes": True, "false": False, "no": False}
_number = re.compile(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d{1,3})?)\s*(%?)", re.ASCII | re.IGNORECASE).fullmatch
_has_thousands = re.compile(r"[1-9]\d{0,2},\d{3}").fullmatch
_is_listed = re.compile(r"""\s*(?:\[\s*["'{\]\d]|\(\s*["'{)])""").match
_NOTHING_OR_A_NAME = ("none", "null", "nil", "na", "nan", "n/a", "#n/a", "-", "–", "—", "无")


def _token(value: Any) -> str | None:
    return str(value).strip().casefold() if isinstance(value, str | bool) else None


def read_verdict(name: str, value: Any) -> str:
    if verdict := verdict_of(value):
        return verdict
    shown = quoted(value) if not isinstance(value, dict | list) and len(quoted(value)) <= 30 else "not one word"
    raise InvalidInput(f"{name} is {shown}, but should be {'true or false' if name == 'approved' else 'pass or fail'}.")


def _flag(name: str, value: Any) -> Any:
    return _FLAGS.get(_token(value) or "", value)


def _choice(name: str, value: Any) -> Any:
    return re.sub(r"[\s-]", "_", value.strip().casefold()) if isinstance(value, str) else value


def quantity(name: str, value: Any, may_be_large: bool = False) -> Any:
    written = _number(value.strip()) if isinstance(value, str) and len(value) < 100 else None
    if not written:
        return value
    if may_be_large and _has_thousands(written[1]):
        raise InvalidInput(
            f"{name} is {value!r}, whose comma could mark decimals or thousands. Use four decimals, or none."
        )
    return float(Decimal(written[1].replace(",", ".")).scaleb(-2 if written[2] else 0))


def _whole(name: str, value: Any) -> Any:
    value = quantity(name, value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _large_whole(name: str, value: Any) -> Any:
    if isinstance(value, str) and _has_thousands(value.strip().replace(".", ",")):
        raise InvalidInput(f"{name} is {value!r}, which could have decimals or thousands. Write only its digits.")
    return _whole(name, value)


def _id(name: str, value: Any) -> Any:
    if isinstance(value, str):
        return value.strip()
    if type(value) is float and value.is_integer() and abs(value) < 2**53:  # as pandas holds ids beside a blank
        return str(int(value))
    return str(value) if (type(value) is int and value.bit_length() < 200) or type(value) is UUID else value


def _list(name: str, value: Any, is_prose: bool = False) -> Any:
    if isinstance(value, str):
        if _is_listed(value) and value.rstrip().endswith(("]", ")")):
            try:
                return _list(name, python_value(value), is_prose)
            except InvalidInput as error:
                if not (is_prose and value.lstrip().startswith("(")):
                    raise InvalidInput(f'{name} should be a list, as in ["a", "b"]. {error}') from None
        if is_prose:
            return [value]
        if re.search(r"[,;|\n，、；｜]|^\s*(?:[\[{]|set\(\))", value) or _token(value) in _NOTHING_OR_A_NAME:
            raise InvalidInput(f'{name} is {quoted(value)}, which is not clearly one item. Write ["a", "b"] or [].')
        return [value.strip()]
    if isinstance(value, list | tuple) and not is_prose and len(value) <= limits.LIST_LENGTH:
        return [_id(name, item) for item in value]
    return value


_READERS: dict[Spelling, Reader] = {
    Spelling.ID: _id,
    Spelling.VERDICT: read_verdict,
    Spelling.FLAG: _flag,
    Spelling.CHOICE: _choice,
    Spelling.SHARE: quantity,
    Spelling.AMOUNT: partial(quantity, may_be_large=True),
    Spelling.WHOLE: _whole,
    Spelling.LIST: _list,
}


def reader_of(field: Description) -> Reader | None:
    if field.spelling is Spelling.LIST and Trait.PROSE in field.traits:
        return partial(_list, is_prose=True)
    if field.spelling is Spelling.WHOLE and Trait.USAGE in field.traits:
        return _large_whole
    return _READERS.get(field.spelling)
