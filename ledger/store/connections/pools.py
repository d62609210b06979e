"""Where connections come from: a pool of our own, or a user's engine."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from weakref import WeakSet

from psycopg import pq
from sqlalchemy import URL, Engine, PoolProxiedConnection, SingletonThreadPool, StaticPool, exc

from ledger.errors import InvalidInput
from ledger.store.connections.alchemy import AlchemyConnection, require_driver
from ledger.store.connections.first_use import check_connection
from ledger.store.connections.libpq import LibpqConnection, Link
from ledger.store.connections.runtime import Runtime, Signal
from ledger.store.connections.session import Connection
from ledger.store.connections.urls import connection_parameters


@contextmanager
def released_on_failure(connection: Connection) -> Iterator[Connection]:
    try:
        yield connection
    except BaseException:
        connection.release()
        raise


class OwnPool:
    """A stack of idle connections. SQLAlchemy's pool would add 4% to an append.

    It counts them by weak references, so one that an interrupt keeps from coming back closes and frees its place.
    """

    def __init__(self, url: str | URL, size: int, runtime: Runtime, timeout: float) -> None:
        if type(size) is not int or size < 1:
            raise InvalidInput(f"pool_size is {size!r}, but should be a whole number from 1 up.")
        self._size, self._runtime, self._timeout = size, runtime, timeout
        self._parameters = connection_parameters(url, connect_timeout=min(math.ceil(timeout), 10))
        self.start_afresh()

    def start_afresh(self) -> None:
        self._guard = threading.RLock()  # The garbage collector may close an iterator, which then ends its leases.
        self._links: WeakSet[Link] = WeakSet()
        self._idle: list[Link] = []
        self._waiting: dict[Signal, None] = {}

    def take(self) -> Connection:
        with self._guard:
            link = None if self._waiting else self._free()
        link = link or self._await_one()
        if link.is_checked:
            return LibpqConnection(link, self._give_back, self._runtime, self._timeout)
        with released_on_failure(LibpqConnection(link, self._give_back, self._runtime, self._timeout)) as connection:
            link.attach(self._runtime.resolve(self._runtime.driver.connect(**self._parameters)))
            # A pooler makes up the process id. Behind one, the next statement may reach another backend.
            link.prepared = {} if check_connection(connection) == link.pgconn.backend_pid else None
            link.is_checked = True
        return connection

    def _free(self) -> Link | None:
        if self._idle:
            return self._idle.pop()
        if len(self._links) >= self._size:
            return None
        self._links.add(link := Link())
        return link

    def _await_one(self) -> Link:
        signal, give_up = self._runtime.signal(), time.monotonic() + self._timeout
        try:
            while (left := give_up - time.monotonic()) > 0:
                with self._guard:
                    self._waiting[signal] = None
                    if next(iter(self._waiting)) is signal and (link := self._free()):
                        return link
                signal.wait(min(left, 0.5))
            raise exc.TimeoutError
        finally:
            with self._guard:
                self._waiting.pop(signal, None)
                self._wake_the_first()

    def _wake_the_first(self) -> None:
        if self._waiting:
            next(iter(self._waiting)).set()

    def _give_back(self, link: Link, is_sound: bool) -> None:
        if link.is_checked and not is_sound and link.pgconn.status == pq.ConnStatus.BAD:
            self.close()  # Most likely the idle ones are lost too, and each would cost a try to find out.
        with self._guard:
            if is_sound and link.is_checked and not link.is_retired:
                self._idle.append(link)
            else:
                self._discard(link)
            self._wake_the_first()

    def _discard(self, link: Link) -> None:
        self._links.discard(link)
        if link.pgconn:
            link.pgconn.finish()

    def close(self) -> None:
        with self._guard:
            while self._idle:
                self._discard(self._idle.pop())
            for link in self._links:
                link.is_retired = True


class UsersEngine:
    """Nothing stays prepared here, since the driver deallocates what it likes."""

    def __init__(self, engine: Engine, runtime: Runtime, timeout: float) -> None:
        require_driver(engine.dialect)
        if isinstance(engine.pool, StaticPool | SingletonThreadPool):
            raise InvalidInput(
                f"This engine's {type(engine.pool).__name__} lends one connection to several users, who would commit "
                "or undo each other's work. Give a URL, or an engine with another pool."
            )
        self._engine, self._runtime, self._timeout = engine, runtime, timeout

    def start_afresh(self) -> None:
        self._engine.dispose(close=False)

    def take(self) -> Connection:
        connection: LibpqConnection | AlchemyConnection
        if self._engine.dialect.driver == "psycopg":
            pooled = self._engine.raw_connection()
            give_back = partial(_give_back_to_engine, pooled)
            connection = LibpqConnection(
                Link().attach(pooled.driver_connection), give_back, self._runtime, self._timeout
            )
        else:
            taken = self._engine.connect()
            pooled, connection = taken.connection, AlchemyConnection(taken, self._runtime, self._timeout)
        with released_on_failure(connection):
            connection.take_over()
            if "ledger" not in pooled.info:
                pooled.info["ledger"] = check_connection(connection)
        return connection

    def close(self) -> None:
        """The engine is its owner's."""


def _give_back_to_engine(pooled: PoolProxiedConnection, link: Link, is_sound: bool) -> None:
    if is_sound:
        pooled.close()
    else:
        pooled.invalidate()
