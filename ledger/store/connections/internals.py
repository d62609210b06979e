"""All that we use of psycopg and SQLAlchemy beyond their documented interfaces. pyproject.toml pins both for it."""

from collections.abc import Callable
from typing import Any

from psycopg import errors, generators, pq
from sqlalchemy.util import await_only as block_on
from sqlalchemy.util import greenlet_spawn as run_blocking

# `run_blocking` runs blocking code on the event loop, and `block_on` suspends that code for an awaitable.
__all__ = ["block_on", "result_of", "run_blocking"]

_ERROR = pq.ExecStatus.FATAL_ERROR


def result_of(driver: Any, limit: float, resolve: Callable[[Any], Any]) -> Any:
    """The last result of what was sent on a psycopg connection. A cursor would have no time limit, and is slower."""
    result = resolve(driver.wait(generators.execute(driver.pgconn), timeout=limit))[-1]
    if result.status == _ERROR:
        raise errors.error_from_result(result)
    return result
