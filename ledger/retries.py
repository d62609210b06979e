"""The failures that another try may get past, and the one policy for trying again."""

import logging
import random
import time
from collections.abc import Callable
from typing import TypeVar

from ledger.errors import Unavailable

T = TypeVar("T")

_log = logging.getLogger("ledger")

_FIRST_PAUSE = 0.002
_LONGEST_PAUSE = 0.25
_jitter = random.SystemRandom()  # It leaves the caller's seed alone, and differs after a fork.


class Interrupted(Unavailable):
    """A failure that another try may get past: a deadlock, a serialization failure, or one of the next three."""


class Disconnected(Interrupted):
    """No reply came, so a statement may or may not have committed. After any other failure, it has not."""


class Unreachable(Interrupted):
    """No connection could be made."""


class Locked(Interrupted):
    """A statement gave up waiting for a lock."""


def retrying(work: Callable[[], T], seconds: float, sleep: Callable[[float], None] = time.sleep) -> T:
    """Do work that is safe to repeat until nothing interrupts it, with pauses that double, for so many seconds."""
    give_up, pause = time.monotonic() + seconds, _FIRST_PAUSE
    while True:
        try:
            return work()
        except Interrupted as failure:
            if (left := give_up - time.monotonic()) <= 0:
                _log.error("The database stayed unavailable for %g s: %s", seconds, failure.cause)
                raise Unavailable(failure.cause) from None
            is_news = pause == _FIRST_PAUSE and isinstance(failure, Disconnected | Unreachable)
            _log.log(logging.WARNING if is_news else logging.INFO, "Trying the database again: %s", failure.cause)
        sleep(min(pause * _jitter.uniform(0.5, 1), left))
        pause = min(2 * pause, _LONGEST_PAUSE)
