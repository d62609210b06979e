"""Reading a row of loosely written fields."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

from ledger.errors import InvalidInput
from ledger.protocol import limits
from ledger.protocol.fields import Spelling, quoted
from ledger.protocol.loose.json_text import python_value
from ledger.protocol.loose.names import Names
from ledger.protocol.loose.values import reader_of
from ledger.protocol.model import Model, describe_field, descriptions

_BLANKS = frozenset({"", "NaN", "nan", "NaT", "<NA>", "#N/A"})  # as pandas and Excel write a missing value
_PEOPLE = ("reviewer_agent_id", "author", "by")  # One may be called nan.


def is_blank(value: object) -> bool:
    return value.strip() in _BLANKS if type(value) is str else value is None or value != value


class RowReader:
    """Reads the fields of a model, and further fields given by their types."""

    def __init__(self, model: type[Model], further: Mapping[str, object] = {}, lenient: Collection[str] = ()) -> None:
        fields = dict(descriptions(model))
        fields |= {name: describe_field(annotation) for name, annotation in further.items()}
        self.names = Names(fields, lenient)
        self._readers = {
            name: partial(_nested, RowReader(field.item_model))
            if field.item_model and field.spelling is Spelling.LIST
            else reader_of(field)
            for name, field in fields.items()
        }

    def read(self, row: Mapping[Any, Any]) -> tuple[dict[str, Any], dict[Any, Any]]:
        """The known fields, ready for a strict constructor, and the unknown ones. Nulls and blanks are left out."""
        if len(row) > limits.LIST_LENGTH:
            raise InvalidInput(f"There are {len(row):,} fields, and the limit is {limits.LIST_LENGTH:,}.")
        fields: dict[str, Any] = {}
        unknown = {}
        for name, (given, value) in zip(self.names.sort(tuple(row)), row.items(), strict=True):
            if is_blank(value) and not (value == "nan" and name in _PEOPLE):
                continue
            if name is None:
                unknown[given] = value
            else:
                fields[name] = reader(name, value) if (reader := self._readers[name]) else value
        return fields, unknown


def _nested(items: RowReader, name: str, value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith(("[", "(")):
        value = python_value(value)
    if not isinstance(value, list | tuple) or len(value) > limits.LIST_LENGTH:
        return value
    read = []
    for item in value:
        if isinstance(item, Mapping):
            item, unknown = items.read(item)
            if unknown:
                raise InvalidInput(f"{name}: an item has no field {quoted(next(iter(unknown)))}.")
        read.append(item)
    return read
