"""Waiting for what others write. It polls, since NOTIFY would cost every append and does not pass PgBouncer."""

import math
import time
from collections.abc import Iterator

from ledger.errors import InvalidInput
from ledger.protocol.fields import check_id, check_seconds
from ledger.protocol.step import Step
from ledger.store.connections.runtime import Runtime
from ledger.store.writing.command_loop import CommandLoop

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.01, 0.2


def check_wait(name: str, seconds: float) -> float:
    return seconds if seconds in (0, math.inf) else check_seconds(name, seconds)


def looks(runtime: Runtime, seconds: float) -> Iterator[None]:
    """One at once, and more until the time is up. A pause is a tenth of the wait so far."""
    began = time.monotonic()
    yield
    while (waited := time.monotonic() - began) < seconds:
        runtime.sleep(min(max(waited / 10, _SHORTEST_PAUSE), _LONGEST_PAUSE, seconds - waited))
        yield


def await_change(loop: CommandLoop, run_id: str, timeout: float | None, since: Step | None) -> Step:
    check_id("run_id", run_id)
    if since is not None and not (isinstance(since, Step) and since.run_id == run_id):
        raise InvalidInput(f"since should be a Step of run {run_id!r}.")
    for _ in looks(loop.session.runtime, math.inf if timeout is None else check_wait("timeout", timeout)):
        step = loop.status(run_id, by_user=False)
        since = since or step
        if has_changed(step, since):
            break
    return step


def has_changed(step: Step, since: Step) -> bool:
    """Or has ended. A status that has changed and come back shows in the round."""
    if step.status in ("accepted", "failed"):
        return True
    return (step.status, step.reason, step.round) != (since.status, since.reason, since.round)
