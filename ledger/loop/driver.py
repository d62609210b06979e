"""Taking a run through its rounds."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

from ledger.errors import Conflict, InvalidInput, UnknownRun, WrongRound
from ledger.loop.asking import ask, objects_to_it
from ledger.loop.callbacks import Brief, Callback, Callbacks, Draft, Run, call_within
from ledger.protocol.fields import check_seconds, quoted
from ledger.protocol.models.policy import Policy
from ledger.protocol.models.reviews import Check
from ledger.protocol.models.terms import Tasks
from ledger.protocol.rules.opening import LACKED_ANSWERS
from ledger.protocol.step import Step

_FROM_OUTSIDE = (
    "A run with revisions takes its drafts from outside, and this would return the last one's outcome for a new one. "
    "Call ReviewLoop.submit(run_id, draft) with each."
)


def _needs_a_draft(step: Step) -> bool:
    return step.status == "rework" or (step.status == "reviewing" and step.artifact is None and not step.content)


def _may_be_held_again(step: Step) -> bool:
    """It has ended for want of answers, or on checks alone."""
    if step.status not in ("rework", "human_review") or any(map(objects_to_it, step.reviews)):
        return False
    return step.reason in LACKED_ANSWERS or not all(c.passed for c in step.checks)


def _brief(step: Step) -> Brief:
    return Brief(
        step.run_id, step.round, step.artifact, step.content, step.open_issues, step.reworks, prompt=step.prompt
    )


def _terms_of(draft: object) -> dict[str, Any]:
    if isinstance(draft, str):
        return {"content": draft, "number_draft": True}
    if isinstance(draft, Draft) and draft.artifact:
        return asdict(draft)
    raise InvalidInput(f"The draft is a {type(draft).__name__}. It should be text, or a Draft with an artifact.")


@dataclass(frozen=True, kw_only=True)
class Driver:
    reviewers: Callbacks
    generate: Callback | None = None
    checks: Callbacks | None = None
    tasks: Tasks | None = None
    policy: Policy | None = None
    timeout: float = 300
    retries: int = 2

    def __post_init__(self) -> None:
        for name, callbacks in (("reviewers", self.reviewers), ("checks", self.checks or {})):
            if not isinstance(callbacks, Mapping) or not all(map(callable, callbacks.values())):
                raise InvalidInput(f"{name} should be a dict from names to functions.")
        if self.generate is not None and not self.reviewers:
            raise InvalidInput("reviewers is empty. Give at least one.")
        if self.generate is not None and not callable(self.generate):
            raise InvalidInput(f"generate is a {type(self.generate).__name__}, but should be a function.")
        check_seconds("timeout", self.timeout)
        if type(self.retries) is not int or not 0 <= self.retries <= 100:
            raise InvalidInput(f"retries is {quoted(self.retries)}, but should be a whole number from 0 to 100.")

    async def draft(self, run: Run) -> Step:
        step = await self._open(run)
        return await self._draft(run, step) if _needs_a_draft(step) else step

    async def review(self, run: Run) -> Step:
        step = await run.tell("_status_keeping_loss")
        return await self._judge(run, step) if step.status == "reviewing" and not _needs_a_draft(step) else step

    async def finish(self, run: Run) -> Step:
        if self.policy and self.policy.revisions:
            raise InvalidInput(_FROM_OUTSIDE)
        step = await self._open(run)
        if step.takes_revisions:
            raise InvalidInput(_FROM_OUTSIDE)
        while step.status in ("reviewing", "rework"):
            step = await (self._draft if _needs_a_draft(step) else self._judge)(run, step)
        return step

    async def submit(self, run: Run, draft: Draft | str) -> Step:
        terms, step = _terms_of(draft), await self._open(run, revisions=True)
        is_the_same = step.opened and (
            step.content == draft if isinstance(draft, str) else step.artifact == draft.artifact
        )
        if not is_the_same or _may_be_held_again(step):
            # Nobody may be dropped from a round that is held again.
            seats = [one.reviewer_agent_id for one in step.reviews] + [one.reviewer_agent_id for one in step.errors]
            panel = None if step.gate else list(dict.fromkeys((*seats * is_the_same, *self.reviewers)))
            step = await run.tell("open_round", step.round + step.opened, panel=panel, **terms)
        return await self._judge(run, step, is_submitted=True) if step.status == "reviewing" else step

    async def _open(self, run: Run, revisions: bool = False) -> Step:
        if self.tasks is None and self.policy is None:
            with suppress(UnknownRun):
                return await run.tell("_status_keeping_loss")
        if (policy := self.policy) is None:
            single = len(self.reviewers) == 1
            if single and not self.checks:
                raise InvalidInput(
                    "Give two reviewers, or one reviewer and a check. "
                    "To let one opinion be the only gate, say so: policy=Policy(min_reviewers=1)."
                )
            policy = Policy(
                min_reviewers=1 if single else 2, required_checks=tuple(self.checks or ()), revisions=revisions
            )
        return await run.tell("open_run", tasks=["draft"] if self.tasks is None else self.tasks, policy=policy)

    async def _draft(self, run: Run, step: Step) -> Step:
        round = step.round + (step.status == "rework")
        if self.generate is None:
            raise InvalidInput("This loop has no generate. Give it one, or hand it each draft with submit.")
        terms = _terms_of(
            await call_within(self.timeout, "generate", self.generate, replace(_brief(step), round=round))
        )
        try:
            return await run.tell("open_round", round, panel=list(self.reviewers), **terms)
        except (Conflict, WrongRound):
            # A deadline, a person or another process got there first.
            now = await run.tell("_status_keeping_loss")
            if (now.status, now.round, now.artifact) == (step.status, step.round, step.artifact):
                raise
            return now

    async def _judge(self, run: Run, step: Step, is_submitted: bool = False) -> Step:
        """Work that is submitted keeps the votes that it had, and may wait for reviewers who answer by themselves."""
        round = step.round
        if step.redacted:  # The draft is gone, and nobody may approve what they cannot see.
            return await run.tell("close_round", round=round)
        brief = replace(_brief(step), open_issues=step.carried_issues)
        recorded = {check.criterion for check in step.checks}
        for criterion, check in (self.checks or {}).items():
            if criterion not in recorded:
                step = await run.tell("record_check", await self._check(criterion, check, brief), round=round)
        if step.round == round and all(check.passed for check in step.checks):
            if is_submitted:
                step = await self._fill_what_is_known(run, step)
            strangers = [name for name in step.waiting_for if name not in self.reviewers]
            if strangers and not is_submitted:
                raise InvalidInput(
                    f"Round {round} waits for {strangers[0]!r}. Add it to reviewers, or close the round."
                )
            asked = set(strangers)
            while step.round == round and (seats := [name for name in step.ask_next if name not in asked]):
                await self._ask_at_once(run, step, seats, brief)
                asked.update(seats)
                if asked.issuperset(step.waiting_for):
                    break
                step = await run.tell("_status_keeping_loss")
            if strangers:
                return await run.tell("_status_keeping_loss")
        return await run.tell("close_round", round=round)

    async def _fill_what_is_known(self, run: Run, step: Step) -> Step:
        """A gate's other seats answer by themselves. Without a gate, nobody else will."""
        earlier, round = {review.reviewer_agent_id: review for review in step.earlier_reviews}, step.round
        for seat in step.waiting_for:
            if seat in earlier and (seat in self.reviewers or not step.gate):
                free = earlier[seat].model_copy(update={"tokens": None, "cost": None, "seconds": None})
                step = await run.tell("submit_review", free, round=round)
            elif seat not in self.reviewers and not step.gate:
                step = await run.tell("record_review_error", seat, "It was left out of the reviewers.", round=round)
        return step

    async def _ask_at_once(self, run: Run, step: Step, seats: list[str], brief: Brief) -> None:
        asking = (ask(run, step, name, self.reviewers[name], brief, self.timeout, self.retries) for name in seats)
        tasks = list(map(asyncio.ensure_future, asking))
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()

    async def _check(self, criterion: str, check: Callback, brief: Brief) -> Check:
        result = await call_within(self.timeout, f"Check {criterion!r}", check, brief)
        if isinstance(result, bool):
            return Check(criterion=criterion, passed=result)
        if not isinstance(result, Check):
            raise InvalidInput(f"Check {criterion!r} returned a {type(result).__name__}, not a bool or a Check.")
        return result.model_copy(update={"criterion": criterion})
