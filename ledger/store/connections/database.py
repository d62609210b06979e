"""A database on which no call waits without a time limit."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar
from weakref import WeakKeyDictionary, WeakSet

from sqlalchemy import URL, Engine, exc

from ledger.errors import Unavailable
from ledger.protocol.fields import check_seconds
from ledger.retries import Interrupted, retrying
from ledger.store.connections.failures import DRIVER_ERRORS, failure_to_connect, sqlstate_of
from ledger.store.connections.pools import OwnPool, UsersEngine, released_on_failure
from ledger.store.connections.runtime import Runtime
from ledger.store.connections.session import Connection, Rows, Session

T = TypeVar("T")

LONG_STATEMENT = 3600.0  # seconds, for a statement that reads the whole ledger
SNAPSHOT = "ISOLATION LEVEL REPEATABLE READ READ ONLY"


class Database(Session):
    forks = 0

    def __init__(
        self, target: str | URL | Engine, timeout: float = 30, pool_size: int = 10, runtime: Runtime | None = None
    ) -> None:
        self.timeout = check_seconds("timeout", timeout)
        self.runtime = runtime or Runtime()
        self.pool_size = pool_size
        self.before_closing: WeakKeyDictionary[Any, Callable[[Any], None]] = WeakKeyDictionary()
        self._has_connected = False
        self._source = (
            UsersEngine(target, self.runtime, self.timeout)
            if isinstance(target, Engine)
            else OwnPool(target, pool_size, self.runtime, self.timeout)
        )
        _open.add(self)

    def connection(self) -> Connection:
        try:
            connection = self._source.take()
        except Exception as error:
            if not isinstance(error, (*DRIVER_ERRORS, exc.TimeoutError, OSError)) and not sqlstate_of(error):
                raise
            failure = failure_to_connect(error)
            if isinstance(failure, Interrupted) and not self._has_connected:  # More likely a wrong URL than an outage.
                raise Unavailable(f"{failure.cause}. Check the URL, and that the server is up.") from None
            raise failure from None
        self._has_connected = True
        return connection

    def on_loop(self, call: Callable[..., T], *args: Any) -> T:
        """Call what belongs to the client. From an async client's worker thread, that means on its loop."""
        return call(*args)

    def retrying(self, work: Callable[[], T]) -> T:
        return retrying(work, self.timeout, self.runtime.sleep)

    def once(self, sql: str, params: Sequence[Any] = (), prepare: bool = False) -> Rows:
        with self.connection() as connection:
            return connection.rows(sql, params, prepare)

    def rows(self, sql: str, params: Sequence[Any] = (), prepare: bool = False) -> Rows:
        """One statement that is safe to repeat."""
        return self.retrying(lambda: self.once(sql, params, prepare))

    @contextmanager
    def transaction(self, mode: str = SNAPSHOT) -> Iterator[Connection]:
        """A transaction for work over the whole ledger."""

        def begin() -> Connection:
            with released_on_failure(self.connection()) as connection:
                connection.begin(mode, "jit = off", "work_mem = '32MB'")
            return connection

        with self.retrying(begin) as connection:
            connection.limit = LONG_STATEMENT
            yield connection
            connection.commit()

    def close(self) -> None:
        for user, finish in list(self.before_closing.items()):
            finish(user)
        self._source.close()

    def after_fork(self) -> None:
        """In a child, leave the parent's connections to the parent."""
        self._source.start_afresh()
        self.before_closing.clear()
        self.forks += 1


_open: WeakSet[Database] = WeakSet()


def _after_fork() -> None:
    for database in _open:
        database.after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
