"""Somewhere to run statements."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

Rows = list[tuple[Any, ...]]


class Confidential(str):
    """A parameter that holds free text, and so must never be spelt out in a statement."""

    __slots__ = ()


class Session(ABC):
    __slots__ = ()

    @abstractmethod
    def rows(self, sql: str, params: Sequence[Any] = (), prepare: bool = False) -> Rows:
        """Parameters are written $1, $2 and so on, and cast wherever their type is not plain."""

    def call(self, sql: str, params: Sequence[str | int | None], text: bytes) -> str:
        """The text that a function returns. Its last parameter is free text, in UTF-8."""
        return str(self.rows(sql, (*params, Confidential(text, "utf-8")))[0][0])

    def commit(self) -> None:  # noqa: B027
        """End the transaction, if one is open and it is the ledger's own."""


class Connection(Session):
    """One out of a pool. Until `begin`, each statement commits. Leaving its `with` block hands it back."""

    __slots__ = ("limit",)
    limit: float  # on each statement, in seconds

    @abstractmethod
    def begin(self, mode: str, *settings: str) -> None: ...

    @abstractmethod
    def release(self) -> None:
        """A transaction that is still open is given up."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.release()
