"""What the loop's callbacks take and give, and calling them."""

import asyncio
import inspect
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError, Future
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from threading import Thread
from typing import Any

from ledger.async_client import AsyncLedger
from ledger.client import Ledger
from ledger.errors import CallbackTimeout
from ledger.protocol.models.outcomes import ReworkAttribution
from ledger.protocol.models.reviews import ReviewIssue
from ledger.protocol.step import Step


@dataclass(frozen=True)
class Draft:
    """What a generator made. `content` is stored with the round, so that a restart need not generate it again."""

    artifact: str
    content: str = ""
    authors: Sequence[str] = ()
    base: str | None = None
    prompt: str = ""


@dataclass(frozen=True)
class Brief:
    """What a callback is given. A generator sees the draft that was sent back, or none in round 1."""

    run_id: str
    round: int
    artifact: str | None
    content: str
    open_issues: tuple[ReviewIssue, ...]  # from earlier rounds only
    reworks: tuple[ReworkAttribution, ...] = ()
    attempt: int = 1
    previous_error: str = ""  # what was wrong with this reviewer's last try
    prompt: str = ""  # the draft's


Callback = Callable[[Brief], Any]
Callbacks = Mapping[str, Callback]


def _in_a_daemon_thread(work: Callable[[], Any]) -> Future[Any]:
    """A reviewer that hangs must hold up neither the others nor the process's exit, as a pool's thread would."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()
    context = copy_context()

    def run() -> None:
        try:
            try:
                future.set_result(context.run(work))
            except (StopIteration, CancelledError) as error:  # asyncio would hang on the one, and stop at the other.
                raise RuntimeError(f"The callback raised {type(error).__name__}.") from error
        except BaseException as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future


async def call(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    result = await asyncio.wrap_future(_in_a_daemon_thread(partial(function, *args, **kwargs)))
    return await result if inspect.isawaitable(result) else result


async def call_within(seconds: float, who: str, callback: Callback, brief: Brief) -> Any:
    """In a task of its own, so that the limit holds whatever the callback does about being cancelled."""
    task = asyncio.ensure_future(call(callback, brief))
    task.add_done_callback(lambda task: task.cancelled() or task.exception())  # A late error is not for the log.
    try:
        done, _ = await asyncio.wait([task], timeout=seconds)
    finally:
        task.cancel()
    if not done:
        raise CallbackTimeout(f"{who} gave no answer in {seconds:g} s.")
    if task.cancelled():
        raise RuntimeError("The callback raised CancelledError.")
    return task.result()


@dataclass(frozen=True)
class Run:
    """One run's commands, awaited on either kind of client."""

    ledger: Ledger | AsyncLedger
    id: str

    async def tell(self, command: str, *args: Any, **kwargs: Any) -> Step:
        step: Step = await call(getattr(self.ledger, command), self.id, *args, **kwargs)
        return step
