"""Having a panel review a change, in the run that it belongs to."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from itertools import count
from typing import Any

from ledger.changes import git
from ledger.client import Ledger
from ledger.errors import Forbidden, InvalidInput, UnknownRun, WrongRound
from ledger.integrity.gates import Gate
from ledger.loop.api import ReviewLoop
from ledger.loop.callbacks import Brief, Callbacks, Draft, call
from ledger.protocol.models.policy import Policy
from ledger.protocol.models.reviews import Check, ReviewDecision
from ledger.protocol.step import Step
from ledger.reports.clearance import Clearance

_TASK = "change"
# Every seat of a round must vote, and its checks come first. So this need name neither, and a push may add some.
_UNGATED = Policy(min_reviewers=1, method="unanimous", revisions=True, max_review_cycles=10, patience=10)


@dataclass(frozen=True)
class Outcome:
    step: Step
    clearance: Clearance
    is_accepted: bool  # as this change, and nothing blocks it

    @property
    def exit_status(self) -> int:
        return 0 if self.is_accepted else 4 if self.step.status in ("human_review", "reviewing") else 1


@dataclass(frozen=True, kw_only=True)
class Panel:
    reviewers: Callbacks  # each gives a ReviewDecision
    checks: Callbacks  # each gives a Check
    results: Mapping[str, bool]  # of checks that ran elsewhere
    prompt: str
    timeout: float
    tell: Callable[[str], None]  # of progress
    done: set[str] = field(default_factory=set)  # the checks that this call has run

    def require_fit_for(self, gate: Gate | None) -> None:
        if gate is None and not self.reviewers:
            raise InvalidInput("There is no reviewer. Give --model or --reviewer.")
        if gate is None:
            return
        seats = gate.policy.panel or ()
        if strangers := [name for name in self.reviewers if name not in seats]:
            raise InvalidInput(f"Gate {gate.name!r} has no seat {strangers[0]!r}. Its seats are {', '.join(seats)}.")
        if absent := [name for name in gate.policy.required_checks if name not in {*self.checks, *self.results}]:
            raise InvalidInput(f"Gate {gate.name!r} needs the check {absent[0]!r}. Give it by --check or --checked.")

    def _all_checks(self) -> Callbacks:
        given = {name: partial(_given, name, passed) for name, passed in self.results.items()}
        return {name: partial(self._told, name, check) for name, check in (given | dict(self.checks)).items()}

    def loop(self, ledger: Ledger) -> "ReviewLoop[Step]":
        reviewers = {name: partial(self._told, name, reviewer) for name, reviewer in self.reviewers.items()}
        # A command has its own limit, which must come first.
        return ReviewLoop(ledger, reviewers=reviewers, checks=self._all_checks(), timeout=self.timeout + 2)

    async def _told(self, name: str, callback: Callable[[Brief], Any], brief: Brief) -> Check | ReviewDecision:
        self.tell(f"{name}: started{f', try {brief.attempt}' * (brief.attempt > 1)}")
        answer: Check | ReviewDecision = await call(callback, brief)
        self.tell(f"{name}: {('pass' if answer.passed else 'fail') if isinstance(answer, Check) else answer.verdict}")
        if not isinstance(answer, Check):
            return _about_the_change(answer, brief)
        self.done.add(name)
        return answer

    def check_again(self, ledger: Ledger, run_id: str, round: int, draft: Draft) -> None:
        """A check that fails now counts against a round that has had its checks, and may have ended."""
        brief = Brief(run_id, round, draft.artifact, draft.content, ())
        for name, check in self._all_checks().items():
            if name in self.done or (result := asyncio.run(check(brief))).passed:
                continue
            if (step := ledger.record_check(run_id, result, round=round)).status == "reviewing" and step.round == round:
                ledger.close_round(run_id, round=round)


def _given(criterion: str, passed: bool, brief: Brief) -> Check:
    return Check(criterion=criterion, passed=passed)


def _about_the_change(review: ReviewDecision, brief: Brief) -> ReviewDecision:
    """A model names files or anything else as tasks, and there is only one."""
    tasks = {name: (_TASK,) for name in ("affected_tasks", "recommended_rework") if getattr(review, name)}
    issues = tuple(issue.model_copy(update={"task_id": None}) for issue in review.issues)
    prompt_id = f"sha256:{sha256(brief.prompt.encode()).hexdigest()[:16]}"
    return review.model_copy(update={**tasks, "issues": issues, "source_task_id": None, "prompt_id": prompt_id})


def _is_under(gate: Gate | None, step: Step) -> bool:
    return (step.gate, step.gate_version) == ((gate.name, gate.version) if gate else (None, None))


def _shows_less(step: Step, change: git.Change) -> bool:
    """Whether its reviewers may pass these files, or have, on another diff: one from another base."""
    is_another_diff = step.artifact == change.artifact and step.content != change.diff
    return is_another_diff and step.status in ("accepted", "reviewing")


def _run_of(ledger: Ledger, name: str, gate: Gate | None, change: git.Change) -> str:
    """The first of NAME, NAME~2 and so on that can take another push. It is opened if it is new."""
    for number in count(1):
        run_id = name if number == 1 else f"{name}~{number}"
        try:
            step = ledger.status(run_id)
        except UnknownRun:
            ledger.open_run(run_id, tasks=[_TASK], gate=gate.name if gate else None, policy=None if gate else _UNGATED)
            break
        except Forbidden:  # It is under another gate.
            continue
        takes_a_push = step.takes_revisions or step.status == "rework" or step.artifact in (None, change.artifact)
        if step.status != "failed" and _is_under(gate, step) and takes_a_push and not _shows_less(step, change):
            break
    return run_id


def review_change(
    ledger: Ledger, panel: Panel, gate: Gate | None, change: git.Change, run: str | None, authors: Sequence[str]
) -> Outcome:
    ask = partial(ledger.clearance, gate.name if gate else None, change.artifact)
    draft = Draft(change.artifact, change.diff, (*change.authors, *authors), change.merge_base, panel.prompt)
    # Whichever run has reviewed this very tree goes on with it, so that another branch's name gives no new dice.
    known = ask()
    earlier = ledger.status(known.run_id) if known.run_id else None
    if earlier and known and known.round and git.has_the_same_files(known.base or change.merge_base, change.merge_base):
        panel.tell(f"Run {earlier.run_id} accepted this change in round {known.round}, so no reviewer is asked.")
        panel.check_again(ledger, earlier.run_id, known.round, draft)
        return Outcome(ledger.status(earlier.run_id), now := ask(), now.cleared)
    goes_on = (
        earlier
        and earlier.artifact == change.artifact
        and _is_under(gate, earlier)
        and not _shows_less(earlier, change)
    )
    run_id = earlier.run_id if earlier and goes_on else _run_of(ledger, run or git.branch_name(), gate, change)
    try:
        step = panel.loop(ledger).submit(run_id, draft)
    except WrongRound:
        step = ledger.status(run_id)
        if step.status == "failed" and not goes_on:  # Closing its open round ended it.
            return review_change(ledger, panel, gate, change, run, authors)
        if step.status != "human_review":
            raise
        panel.tell(f"Run {run_id} takes no more pushes until a person has decided it. For other work, use --run.")
    if (
        step.artifact == change.artifact
        and step.status not in ("rework", "failed")
        and all(c.passed for c in step.checks)
    ):
        panel.check_again(ledger, run_id, step.round, draft)
    step, now = ledger.status(run_id), ask()
    return Outcome(step, now, now.cleared and (step.status, step.content) == ("accepted", change.diff))
