"""The database for asyncio.

The library's logic is ordinary blocking code. SQLAlchemy's greenlet bridge runs it on the event loop and suspends
it at each of the calls below, as it does for its own AsyncConnection.
"""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from psycopg.abc import PQGen
from sqlalchemy import Engine, PoolProxiedConnection
from sqlalchemy.ext.asyncio import create_async_engine
from sqlalchemy.util import await_only, greenlet_spawn

from ledger.errors import Unavailable
from ledger.store.database import Database, Lock, engine_options

T = TypeVar("T")


class _Lock:
    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._waiting = 0  # `locked()` is false while the lock passes from one waiter to the next.

    def acquire(self, *, timeout: float) -> bool:
        if not self._waiting and not self._lock.locked():
            return await_only(self._lock.acquire())
        return timeout > 0 and await_only(self._wait(timeout))

    async def _wait(self, timeout: float) -> bool:
        self._waiting += 1
        try:
            async with asyncio.timeout(timeout):
                return await self._lock.acquire()
        except TimeoutError:
            return False
        finally:
            self._waiting -= 1

    def release(self) -> None:
        self._lock.release()


class AsyncDatabase(Database):
    def _create_engine(self, url: str, pool_size: int) -> Engine:
        options = engine_options(url, pool_size, self.timeout)
        return create_async_engine(**options, pool_reset_on_return=None).sync_engine

    def resolve(self, outcome: Any) -> Any:
        return await_only(outcome)

    def sleep(self, seconds: float) -> None:
        await_only(asyncio.sleep(seconds))

    def lock(self) -> Lock:
        return _Lock()


class Bridge(Database):
    """An AsyncDatabase as a worker thread uses it: long work computes off the loop, and only its I/O runs on it."""

    def __init__(self, database: AsyncDatabase) -> None:
        super().__init__(database.engine, database.timeout)
        self._database = database
        self._has_connected = database._has_connected
        self._takers = database._takers
        self._loop = asyncio.get_running_loop()
        self.cancelled = False

    def _on_loop(self, call: Callable[..., T], *args: Any) -> T:
        return asyncio.run_coroutine_threadsafe(greenlet_spawn(call, *args), self._loop).result()

    def take(self) -> PoolProxiedConnection:
        self._on_loop(self._database._return_spare)
        return self._on_loop(self._database.take)

    def give_back(self, pooled: PoolProxiedConnection, usable: bool) -> None:
        self._on_loop(self._database.give_back, pooled, usable)

    def wait(self, driver: Any, exchange: PQGen[T], limit: float) -> T:
        if self.cancelled:
            raise Unavailable("the call was cancelled")
        return self._on_loop(lambda: self._database.wait(driver, exchange, limit))
