"""Asking one reviewer until there is a vote, or no try is left. Every try is recorded."""

import asyncio
import random
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ledger.errors import InvalidInput
from ledger.loop.callbacks import Brief, Callback, Run, call_within
from ledger.protocol import commands
from ledger.protocol.models.reviews import ReviewDecision, ReviewResult
from ledger.protocol.rules.objections import objects
from ledger.protocol.step import Step
from ledger.protocol.versions import LATEST_RULES

_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 60.0
_ERROR_SHOWN = 1000  # characters
_jitter = random.SystemRandom()


async def ask(run: Run, step: Step, name: str, reviewer: Callback, brief: Brief, timeout: float, retries: int) -> None:
    while step.round == brief.round and name in step.waiting_for and not step.redacted:
        # The tries are counted in the record, so a restart does not get new ones.
        if tries := [error for error in step.errors if error.reviewer_agent_id == name]:
            brief = replace(brief, attempt=tries[-1].attempt + 1, previous_error=tries[-1].error[:_ERROR_SHOWN])
        began, is_final = time.monotonic(), brief.attempt > retries
        try:
            answer = await call_within(timeout, "The reviewer", reviewer, brief)
            decision = _decision(answer, name, brief, _since(began))
        except Exception as error:
            failure = error
        else:
            try:
                await run.tell("submit_review", decision, round=brief.round)
                return
            except InvalidInput as error:  # It is past a limit, and asking again would give the same.
                failure, is_final = error, True
        said = {"attempt": brief.attempt, "final": is_final, "seconds": _since(began)}
        step = await run.tell("record_review_error", name, failure, round=brief.round, **said)
        if is_final:
            return
        await asyncio.sleep(_pause(brief.attempt, failure))
        step = await run.tell("_status_keeping_loss")


def _since(began: float) -> float:
    return round(time.monotonic() - began, 6)


def _decision(answer: Any, name: str, brief: Brief, seconds: float) -> ReviewDecision:
    if isinstance(answer, ReviewResult):
        answer = answer.to_decision(name)
    decision = answer if isinstance(answer, ReviewDecision) else ReviewDecision.parse(answer, name)
    # We know who was asked, and about what. An answer can neither weigh itself nor set itself aside.
    known = {
        "reviewer_agent_id": name,
        "artifact": brief.artifact,
        "weight": 1.0,
        "mode": None if decision.mode == "self_reflection" and objects_to_it(decision) else decision.mode,
        "seconds": seconds if decision.seconds is None else decision.seconds,
    }
    return decision.model_copy(update=known)


def objects_to_it(decision: ReviewDecision) -> bool:
    return objects(commands.submit_review(decision).facts, LATEST_RULES)


def _pause(attempt: int, failure: Any) -> float:
    """It doubles with each try, and is no shorter than an SDK's error asks with Retry-After."""
    pause: float = _FIRST_PAUSE * 2 ** min(attempt - 1, 10) * _jitter.uniform(1, 1.5)
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        pause = max(pause, float(getattr(failure, "response", failure).headers["retry-after"]))
    return min(pause, _LONGEST_PAUSE)
