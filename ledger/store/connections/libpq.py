"""Running statements on a psycopg connection through libpq, in one round trip each and under a time limit."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import psycopg
from psycopg import adapt, pq

from ledger.store.connections.failures import translated
from ledger.store.connections.internals import result_of
from ledger.store.connections.runtime import Runtime
from ledger.store.connections.session import Connection, Rows

_TEXT = (adapt.PyFormat.TEXT,)
_BINARY = pq.Format.BINARY


class Link:
    """A psycopg connection, with what we keep about it for as long as it lives."""

    pgconn: Any = None
    prepared: dict[str, bytes] | None = None  # None if statements cannot stay prepared
    is_checked = False
    is_retired = False  # Its pool was closed while it was in use.

    def attach(self, driver: Any) -> "Link":
        self.driver, self.pgconn, self.values = driver, driver.pgconn, adapt.Transformer(driver)
        return self


class LibpqConnection(Connection):
    __slots__ = ("_give_back", "_link", "_resolve", "_sound")

    def __init__(self, link: Link, give_back: Callable[[Link, bool], None], runtime: Runtime, limit: float) -> None:
        self._link, self._resolve, self.limit, self._sound = link, runtime.resolve, limit, True
        self._give_back = give_back

    def take_over(self) -> None:
        """From a user's engine. A listener's SET begins a transaction, with which our statements would be undone."""
        self.commit()

    def rows(self, sql: str, params: Sequence[Any] = (), prepare: bool = False) -> Rows:
        values = self._link.values
        result = self._execute(sql, values.dump_sequence(params, _TEXT * len(params)), prepare)
        values.set_pgresult(result)
        rows = values.load_rows(0, result.ntuples, tuple)
        result.clear()  # The transformer would keep it for as long as the connection is idle.
        return rows

    def call(self, sql: str, params: Sequence[str | int | None], text: bytes) -> str:
        """Every append comes this way, so it does without psycopg's adapters."""
        values = [None if param is None else str(param).encode() for param in params]
        values.append(text)
        return str(self._execute(sql, values, True).get_value(0, 0), "ascii")

    def _execute(self, sql: str, values: Sequence[Any], prepare: bool) -> Any:
        pgconn, prepared = self._link.pgconn, self._link.prepared
        if not prepare or prepared is None:
            return self._exchange(pgconn.send_query_params, sql.encode(), values, None, None, _BINARY)
        if sql not in prepared:
            name = b"ledger_%d" % len(prepared)
            self._exchange(pgconn.send_prepare, name, sql.encode())
            prepared[sql] = name
        return self._exchange(pgconn.send_query_prepared, prepared[sql], values, None, _BINARY)

    def _exchange(self, send: Any, *message: Any) -> Any:
        link = self._link
        self._sound = False
        try:
            send(*message)
            result = result_of(link.driver, self.limit, self._resolve)
        except psycopg.Error as error:
            status = link.pgconn.transaction_status
            if status == pq.TransactionStatus.ACTIVE:
                # A backend that waits for a lock would not notice that we have gone, and would write later.
                with suppress(psycopg.Error):
                    self._resolve(link.driver.cancel_safe(timeout=min(self.limit, 2)))
            self._sound = status == pq.TransactionStatus.IDLE and (error.sqlstate or "").startswith(
                ("23", "40", "55P03")
            )
            raise translated(error) from None
        self._sound = True
        return result

    def begin(self, mode: str, *settings: str) -> None:
        statements = "; ".join([f"BEGIN {mode}", *(f"SET LOCAL {setting}" for setting in settings)])
        self._exchange(self._link.pgconn.send_query, statements.encode())

    def commit(self) -> None:
        if self._sound and self._link.pgconn.transaction_status:
            self._exchange(self._link.pgconn.send_query, b"COMMIT")

    def release(self) -> None:
        pgconn = self._link.pgconn
        self._give_back(self._link, self._sound and bool(pgconn) and not pgconn.transaction_status)
