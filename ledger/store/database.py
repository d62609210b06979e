"""Pooled connections on which no call waits without a time limit.

Statements go straight to the driver, in autocommit: SQLAlchemy's own `execute` would cost as much as the append.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, Protocol, TypeVar
from weakref import WeakSet

from sqlalchemy import Engine, PoolProxiedConnection, create_engine

from ledger.errors import InvalidInput, Unavailable
from ledger.store.failures import DRIVER_ERRORS, NO_SCHEMA, SCHEMA_VERSION, Interrupted, translated, wrong_schema
from ledger.store.urls import connection_parameters

T = TypeVar("T")
Rows = list[tuple[Any, ...]]
Params = Sequence[Any] | Mapping[str, Any]

LONG_STATEMENT = 3600.0  # seconds, for a statement that reads the whole ledger
SNAPSHOT = "ISOLATION LEVEL REPEATABLE READ READ ONLY"


class Session(Protocol):
    """Somewhere to run a statement."""

    def rows(self, sql: str, params: Params = (), prepare: bool = False) -> Rows: ...

    def commit(self) -> None:
        """End the transaction, if one is open and it is the ledger's own."""
        return None


class Lock(Protocol):
    def acquire(self, *, timeout: float) -> bool: ...
    def release(self) -> None: ...


def engine_options(url: object, pool_size: int = 10, timeout: float = 30) -> dict[str, Any]:
    if type(pool_size) is not int or pool_size < 1:
        raise InvalidInput(f"pool_size is {pool_size!r}, but should be a whole number from 1 up.")
    parameters = connection_parameters(url)
    return {
        "url": "postgresql+psycopg://",
        "connect_args": parameters | {"prepare_threshold": 2**31},  # Only what we ask for is prepared.
        "pool_size": pool_size,
        "max_overflow": 0,
        "pool_timeout": timeout,
        "pool_use_lifo": True,
        "use_native_hstore": False,
    }


class Connection:
    """A connection out of the pool, for one `with` block."""

    __slots__ = ("_database", "_pooled", "_usable", "_was_autocommit", "limit")

    def __init__(self, database: "Database", pooled: PoolProxiedConnection) -> None:
        self._database = database
        self._pooled = pooled
        self._usable = True
        self._was_autocommit = True
        self.limit = database.timeout

    def rows(self, sql: str, params: Params = (), prepare: bool = False) -> Rows:
        info = self._pooled.info
        driver: Any = self._pooled.driver_connection
        # psycopg does all its waiting in this method, but `execute` has no argument for its time limit.
        driver.wait = partial(type(driver).wait, driver, timeout=self.limit)
        self._usable = False
        try:
            rows = self._database.fetch(info["ledger_cursor"], sql, params, prepare and info["ledger_direct"])
        except DRIVER_ERRORS as error:
            if getattr(error, "sqlstate", None) in NO_SCHEMA and "ledger_direct" not in info:
                raise wrong_schema(None) from None
            raise translated(error) from None
        finally:
            del driver.wait
        self._usable = True
        return rows

    def commit(self) -> None:
        driver: Any = self._pooled.driver_connection
        if self._usable and driver.pgconn.transaction_status:
            self.rows("COMMIT")

    def __enter__(self) -> "Connection":
        try:
            self._prepare()
        except BaseException:
            self._usable = False
            self.__exit__()
            raise
        return self

    def _prepare(self) -> None:
        info = self._pooled.info
        driver: Any = self._pooled.driver_connection
        if not driver.autocommit:
            self._was_autocommit = False
            self._database.set_autocommit(driver, True)
        if "ledger_direct" not in info:
            info["ledger_cursor"] = driver.cursor()
            [(backend, version)] = self.rows("SELECT pg_catalog.pg_backend_pid(), ledger.schema_version()")
            if version != SCHEMA_VERSION:
                raise wrong_schema(version)
            # A pooler makes up the process id. Behind one, the next statement may reach another backend.
            info["ledger_direct"] = backend == driver.info.backend_pid

    def __exit__(self, *error: object) -> None:
        driver: Any = self._pooled.driver_connection
        usable = self._usable and not driver.pgconn.transaction_status
        if usable and not self._was_autocommit:
            self._database.set_autocommit(driver, False)
        self._database.give_back(self._pooled, usable)


class Database(Session):
    def __init__(self, target: str | Engine, timeout: float = 30, pool_size: int = 10) -> None:
        if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not 0 < timeout <= 1e6:
            raise InvalidInput(f"timeout is {timeout!r}, but should be a positive number of seconds.")
        self.timeout = float(timeout)
        self.owned = not isinstance(target, Engine)
        self.engine = target if isinstance(target, Engine) else self._create_engine(target, pool_size)
        if self.engine.dialect.driver != "psycopg":
            raise InvalidInput(
                f"The engine's driver is {self.engine.dialect.driver}. Pass a postgresql+psycopg:// engine, or a URL."
            )
        self.forks = 0
        self._has_connected = False
        _open.add(self)

    def _create_engine(self, url: str, pool_size: int) -> Engine:
        options = engine_options(url, pool_size, self.timeout)
        return create_engine(**options, isolation_level="AUTOCOMMIT", pool_reset_on_return=None)

    def connection(self) -> Connection:
        try:
            pooled = self.take()
        except DRIVER_ERRORS as error:
            failure = translated(error)
            if isinstance(failure, Interrupted):
                if not self._has_connected:  # More likely a wrong URL than an outage, so say so at once.
                    raise Unavailable(failure.cause) from None
                self.sleep(0.1)
            raise failure from None
        self._has_connected = True
        return Connection(self, pooled)

    def retrying(self, work: Callable[[], T]) -> T:
        """Do work that is safe to repeat, reconnecting until the time limit."""
        give_up = time.monotonic() + self.timeout
        while True:
            try:
                return work()
            except Interrupted as failure:
                if time.monotonic() >= give_up:
                    raise Unavailable(failure.cause) from None

    def rows(self, sql: str, params: Params = (), prepare: bool = False) -> Rows:
        """One statement that is safe to repeat."""

        def once() -> Rows:
            with self.connection() as connection:
                return connection.rows(sql, params, prepare)

        return self.retrying(once)

    @contextmanager
    def transaction(self, mode: str = SNAPSHOT) -> Iterator[Connection]:
        """A transaction for work over the whole ledger."""

        def begin() -> Connection:
            connection = self.connection().__enter__()
            try:
                connection.rows(f"BEGIN {mode}; SET LOCAL jit = off; SET LOCAL work_mem = '32MB'")
            except BaseException:
                connection.__exit__()
                raise
            return connection

        connection = self.retrying(begin)
        try:
            connection.limit = LONG_STATEMENT
            yield connection
            connection.commit()
        finally:
            connection.__exit__()

    def close(self) -> None:
        if self.owned:
            self.engine.dispose()

    # Everything that waits. AsyncDatabase and its bridge replace these, and nothing else.

    def take(self) -> PoolProxiedConnection:
        return self.engine.raw_connection()

    def give_back(self, pooled: PoolProxiedConnection, usable: bool) -> None:
        if usable:
            pooled.close()
        else:
            pooled.invalidate()

    def set_autocommit(self, driver: Any, value: bool) -> None:
        driver.autocommit = value

    def fetch(self, cursor: Any, sql: str, params: Params, prepare: bool) -> Rows:
        cursor.execute(sql, params or None, prepare=prepare, binary=bool(params))
        return cursor.fetchall() if cursor.pgresult.nfields else []

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def lock(self) -> Lock:
        return threading.Lock()


_open: WeakSet[Database] = WeakSet()


def _leave_connections_to_the_parent() -> None:
    for database in _open:
        database.engine.dispose(close=False)
        database.forks += 1


os.register_at_fork(after_in_child=_leave_connections_to_the_parent)
