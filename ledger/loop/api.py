"""The loop as users call it: whole, or a step at a time."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from threading import Thread
from typing import Any, Generic, Required, TypedDict, TypeVar, Unpack, cast, overload

from ledger.async_client import AsyncLedger
from ledger.client import Ledger
from ledger.errors import InvalidInput
from ledger.loop.callbacks import Callback, Callbacks, Draft, Run
from ledger.loop.driver import Driver
from ledger.protocol.models.policy import Policy
from ledger.protocol.models.terms import Tasks
from ledger.protocol.step import Step

R = TypeVar("R")
LaterStep = Coroutine[Any, Any, Step]


class LoopOptions(TypedDict, total=False):
    generate: Callback
    reviewers: Required[Callbacks]
    checks: Callbacks | None
    tasks: Tasks | None
    policy: Policy | None
    timeout: float
    retries: int


class ReviewLoop(Generic[R]):
    """Each method looks at the record first, and does only what is still to do. So any call may be repeated.

    Each callback, plain or async, takes a `Brief`. `generate` returns text or a `Draft`. `checks` maps a criterion to
    a callback that returns a bool or a `Check`. `reviewers` maps an id to a callback that returns a `ReviewDecision`,
    a `ReviewResult` or a model's answer. One that raises, is unclear or outlasts `timeout` seconds (300) is asked
    again, `retries` times (2). With an `AsyncLedger`, await each method.
    """

    @overload
    def __init__(self: "ReviewLoop[Step]", ledger: Ledger, **options: Unpack[LoopOptions]) -> None: ...
    @overload
    def __init__(self: "ReviewLoop[LaterStep]", ledger: AsyncLedger, **options: Unpack[LoopOptions]) -> None: ...
    def __init__(self, ledger: Ledger | AsyncLedger, **options: Unpack[LoopOptions]) -> None:
        self._ledger, self._driver = ledger, Driver(**options)

    def draft(self, run_id: str) -> R:
        """If the run needs a draft, generate one and open its round."""
        return self._do(self._driver.draft, run_id)

    def review(self, run_id: str) -> R:
        """If a round is open, run its missing checks, ask its missing reviewers, and close it."""
        return self._do(self._driver.review, run_id)

    def run(self, run_id: str) -> R:
        """Draft and review until the run is accepted, fails or needs a person."""
        return self._do(self._driver.finish, run_id)

    def submit(self, run_id: str, draft: Draft | str) -> R:
        """Review work that comes from outside, as the run's next round. Nobody is asked twice about one artifact."""
        return self._do(partial(self._driver.submit, draft=draft), run_id)

    def _do(self, work: Callable[[Run], LaterStep], run_id: str) -> R:
        run = Run(self._ledger, run_id)
        if isinstance(self._ledger, AsyncLedger):
            return cast(R, work(run))
        if _is_on_an_event_loop():
            raise InvalidInput(
                "With a Ledger, the loop would block this event loop. Give it an AsyncLedger and await it."
            )
        runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        try:
            return cast(R, runner.run(work(run)))
        finally:  # Closing waits for every callback that timed out, and one of them may never end.
            Thread(target=runner.close, daemon=True).start()


def _is_on_an_event_loop() -> bool:
    try:
        return bool(asyncio.get_running_loop())
    except RuntimeError:
        return False


@overload
def review_loop(ledger: Ledger, run_id: str, **options: Unpack[LoopOptions]) -> Step: ...
@overload
def review_loop(ledger: AsyncLedger, run_id: str, **options: Unpack[LoopOptions]) -> LaterStep: ...
def review_loop(ledger: Ledger | AsyncLedger, run_id: str, **options: Unpack[LoopOptions]) -> Step | LaterStep:
    """`ReviewLoop(ledger, **options).run(run_id)`. Called again, it resumes, and asks for nothing that is recorded."""
    return ReviewLoop(ledger, **options).run(run_id)
