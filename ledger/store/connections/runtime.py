"""Every way in which the library waits. Its logic is blocking code, and `AsyncRuntime` replaces only these."""

import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol, TypeVar

import psycopg

T = TypeVar("T")


class Lock(Protocol):
    def acquire(self, *, timeout: float) -> bool: ...

    def release(self) -> None:
        """Raises RuntimeError for anyone but its holder."""


class Signal:
    """For one waiter, who may also wake for nothing. Only one thread at a time sets it."""

    __slots__ = ("_lock",)

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._lock.acquire()

    def set(self) -> None:
        if self._lock.locked():
            self._lock.release()

    def wait(self, seconds: float) -> None:
        self._lock.acquire(timeout=seconds)


class Runtime:
    """For threads."""

    driver: Any = psycopg.Connection

    def resolve(self, outcome: Any) -> Any:
        """The value of a call to the driver."""
        return outcome

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def lock(self) -> Lock:
        return threading.RLock()

    def signal(self) -> Signal:
        return Signal()

    def within(self, seconds: float, driver: Any, work: Callable[[], T]) -> T:
        """Cut the work off from the server if it takes longer. This is for drivers that have no time limit."""
        timer = threading.Timer(seconds, _cut_off, [driver])
        timer.daemon = True
        timer.start()
        try:
            return work()
        finally:
            timer.cancel()


def _cut_off(driver: Any) -> None:
    with (
        suppress(Exception),
        socket.socket(fileno=socket.dup(driver.fileno())) as wire,
    ):  # It may have closed meanwhile.
        wire.shutdown(socket.SHUT_RDWR)
