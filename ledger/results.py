"""The base of the dataclasses that the library returns."""

from dataclasses import fields, is_dataclass
from datetime import datetime
from typing import Any

from ledger.protocol.model import Model


def plain(value: Any) -> Any:
    """As JSON would hold it."""
    if isinstance(value, Model):
        return value.to_dict()
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value) if field.repr}
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    return value.isoformat() if isinstance(value, datetime) else value


class Result:
    __slots__ = ()

    def to_dict(self) -> dict[str, Any]:
        """Every field, as JSON would hold it."""
        return plain(self)  # type: ignore[no-any-return]
