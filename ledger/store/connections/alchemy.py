"""Running statements through SQLAlchemy, on psycopg, psycopg2 or asyncpg."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, TypeVar

import sqlalchemy
from psycopg.pq import TransactionStatus
from sqlalchemy import Dialect, TextClause, exc, text

from ledger.errors import InvalidInput, Unavailable
from ledger.store.connections.failures import translated
from ledger.store.connections.runtime import Runtime
from ledger.store.connections.session import Confidential, Connection, Rows

T = TypeVar("T")

_DRIVERS = ("psycopg", "psycopg2", "asyncpg")


def require_driver(dialect: Dialect) -> None:
    if dialect.driver not in _DRIVERS:
        raise InvalidInput(f"The driver is {dialect.driver}. Use PostgreSQL with {', '.join(_DRIVERS)}, or give a URL.")


@lru_cache(maxsize=256)
def _for_any_driver(sql: str) -> TextClause:
    return text(re.sub(r"\$(\d+)", r"(:p\1)", sql))


def execute(connection: sqlalchemy.Connection, sql: str, params: Sequence[Any]) -> Rows:
    named = {f"p{number}": value for number, value in enumerate(params, 1)}
    if connection.dialect.driver != "psycopg2":
        result = connection.execute(_for_any_driver(sql), named)
        return [tuple(row) for row in result] if result.returns_rows else []
    # psycopg2 spells parameters out in the statement, and the server logs a statement that fails or waits long.
    # So free text goes ahead, in one that does neither, and is kept until the end of the transaction.
    needs_transaction = False
    for number, value in enumerate(params, 1):
        if isinstance(value, Confidential):
            driver: Any = connection.connection.dbapi_connection
            if driver.info.transaction_status == TransactionStatus.INERROR:
                connection.exec_driver_sql("SELECT")  # This fails in its place.
            needs_transaction = driver.autocommit and driver.info.transaction_status == TransactionStatus.IDLE
            put_aside = f"{'BEGIN; ' * needs_transaction}SELECT set_config('ledger.text', :text, true) IS NULL"
            connection.execute(text(put_aside), {"text": named.pop(f"p{number}").encode().hex()})
            sql = sql.replace(f"${number}", "convert_from(decode(current_setting('ledger.text'), 'hex'), 'UTF8')")
    try:
        result = connection.execute(_for_any_driver(sql), named)
        rows = result.all() if result.returns_rows else []
    finally:
        if needs_transaction and not connection.invalidated:
            connection.exec_driver_sql("COMMIT")  # After a failure, this rolls back.
    return [tuple(bytes(value) if type(value) is memoryview else value for value in row) for row in rows]


class AlchemyConnection(Connection):
    """From a user's engine whose driver is not psycopg."""

    def __init__(self, connection: sqlalchemy.Connection, runtime: Runtime, limit: float) -> None:
        self._connection, self._runtime, self.limit = connection, runtime, limit
        self._has_begun = False

    def take_over(self) -> None:
        def work() -> None:
            self._connection.connection.commit()  # what a listener's SET began
            # Whatever the engine's own level: under autocommit, nothing could be locked or read in one snapshot.
            self._connection.execution_options(isolation_level="READ COMMITTED")

        self._guarded(work)

    def _guarded(self, work: Callable[[], T]) -> T:
        try:
            return self._runtime.within(self.limit, self._connection.connection.driver_connection, work)
        except (exc.DBAPIError, self._connection.dialect.loaded_dbapi.Error, OSError) as error:
            failure = translated(error)
            if isinstance(failure, Unavailable):
                self._connection.invalidate()
            raise failure from None

    def rows(self, sql: str, params: Sequence[Any] = (), prepare: bool = False) -> Rows:
        def work() -> Rows:
            rows = execute(self._connection, sql, params)
            if not self._has_begun:
                self._connection.commit()
            return rows

        return self._guarded(work)

    def begin(self, mode: str, *settings: str) -> None:
        self._has_begun = True
        for statement in (f"SET TRANSACTION {mode}", *(f"SET LOCAL {setting}" for setting in settings)):
            self.rows(statement)

    def commit(self) -> None:
        if self._has_begun and not self._connection.invalidated:
            self._has_begun = False
            self._guarded(self._connection.commit)

    def release(self) -> None:
        if self._connection.in_transaction():
            self._connection.invalidate()
        self._connection.close()
