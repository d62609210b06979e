"""Waiting under asyncio.

SQLAlchemy's greenlet bridge runs the library's blocking code on the event loop, and suspends it at each of the calls
below, as it does for its own AsyncConnection.
"""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import psycopg

from ledger.errors import Unavailable
from ledger.store.connections.database import Database
from ledger.store.connections.internals import block_on, run_blocking
from ledger.store.connections.runtime import Lock, Runtime, Signal
from ledger.store.connections.session import Connection, Rows

T = TypeVar("T")

_ALARM_SECONDS = 0.2


class _Lock:
    def __init__(self) -> None:
        self._lock = asyncio.Semaphore(1)  # Unlike a Lock, it counts as locked while it passes to the next waiter.
        self._holder: object = None

    def acquire(self, *, timeout: float) -> bool:
        if not self._lock.locked():
            block_on(self._lock.acquire())
        elif not (timeout and block_on(self._wait(timeout))):
            return False
        self._holder = asyncio.current_task()
        return True

    async def _wait(self, seconds: float) -> bool:
        try:
            async with asyncio.timeout(seconds):
                return await self._lock.acquire()
        except TimeoutError:
            return False

    def release(self) -> None:
        if self._holder is not asyncio.current_task():
            raise RuntimeError("This task does not hold the lock.")
        self._holder = None
        self._lock.release()


class _Alarm:
    """Wakes every waiter a few times a second. A timer for each wait would add 3% to a shared append."""

    def __init__(self) -> None:
        self.waiting: set[_Signal] = set()
        self._set_on: asyncio.AbstractEventLoop | None = None

    def set(self, loop: asyncio.AbstractEventLoop) -> None:
        if self._set_on is not loop:
            self._set_on = loop
            loop.call_later(_ALARM_SECONDS, self._ring)

    def _ring(self) -> None:
        self._set_on = None
        for signal in self.waiting:
            signal.set()


class _Signal(Signal):
    __slots__ = ("_alarm", "_future")

    def __init__(self, alarm: _Alarm) -> None:
        self._alarm = alarm
        self._future: asyncio.Future[None] | None = None

    def set(self) -> None:
        if self._future and not self._future.done():
            self._future.set_result(None)

    def wait(self, seconds: float) -> None:
        """Nothing else runs between a task's look at what it waits for and this, so no `set` can be missed."""
        loop = asyncio.get_running_loop()
        self._future = loop.create_future()
        try:
            self._alarm.waiting.add(self)
            self._alarm.set(loop)
            block_on(self._future)
        finally:
            self._alarm.waiting.discard(self)


class AsyncRuntime(Runtime):
    driver = psycopg.AsyncConnection

    def __init__(self) -> None:
        self._alarm = _Alarm()

    def resolve(self, outcome: Any) -> Any:
        return block_on(outcome)

    def sleep(self, seconds: float) -> None:
        block_on(asyncio.sleep(seconds))

    def lock(self) -> Lock:
        return _Lock()

    def signal(self) -> Signal:
        return _Signal(self._alarm)

    def within(self, seconds: float, driver: Any, work: Callable[[], T]) -> T:
        timer = asyncio.get_running_loop().call_later(seconds, driver.terminate)
        try:
            return work()
        finally:
            timer.cancel()


class Bridge(Database):
    """An async client's database as a worker thread uses it: long work computes off the loop, with its I/O on it."""

    def __init__(self, database: Database) -> None:
        self.timeout, self.runtime = database.timeout, Runtime()
        self._database = database
        self._loop = asyncio.get_running_loop()
        self.cancelled = False

    def on_loop(self, call: Callable[..., T], *args: Any) -> T:
        return asyncio.run_coroutine_threadsafe(run_blocking(call, *args), self._loop).result()

    def connection(self) -> Connection:
        return _BridgedConnection(self, self.on_loop(self._database.connection))


class _BridgedConnection(Connection):
    def __init__(self, bridge: Bridge, connection: Connection) -> None:
        self._bridge, self._connection, self.limit = bridge, connection, connection.limit

    def rows(self, sql: str, params: Sequence[Any] = (), prepare: bool = False) -> Rows:
        if self._bridge.cancelled:
            raise Unavailable("the call was cancelled")
        self._connection.limit = self.limit
        return self._bridge.on_loop(self._connection.rows, sql, params, prepare)

    def begin(self, mode: str, *settings: str) -> None:
        self._bridge.on_loop(self._connection.begin, mode, *settings)

    def commit(self) -> None:
        self._bridge.on_loop(self._connection.commit)

    def release(self) -> None:
        self._bridge.on_loop(self._connection.release)
