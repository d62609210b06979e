"""A run as its orchestrator sees it."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache
from itertools import islice
from typing import Any

from pydantic import TypeAdapter

from ledger.protocol.events.codec import joined, joined_review
from ledger.protocol.events.kinds import AnyEvent, RecordedEvent, ReviewSubmitted
from ledger.protocol.events.traits import is_answer
from ledger.protocol.models.categories import ReworkCategory
from ledger.protocol.models.outcomes import (
    AggregatedVerdict,
    Reason,
    ReworkAttribution,
    RunException,
    Status,
    UncountedReason,
)
from ledger.protocol.models.reviews import Check, ReviewDecision, ReviewIssue
from ledger.protocol.models.terms import ReviewError
from ledger.protocol.rules import metrics
from ledger.protocol.rules.state import Rework, RunState
from ledger.protocol.rules.stopping import ask_next
from ledger.results import Result


@dataclass(slots=True)
class Step(Result):
    """The run as it stands now, and what this call did. Acceptance approves an artifact; it permits no action."""

    run_id: str
    seq: int  # of its latest event
    status: Status
    reason: Reason | None
    round: int
    opened: bool  # False until round 1 has opened
    artifact: str | None
    content: str
    verdict: AggregatedVerdict | None
    reworks: tuple[ReworkAttribution, ...]
    open_issues: tuple[ReviewIssue, ...]
    carried_issues: tuple[ReviewIssue, ...]  # the open issues as this round began, which its reviewers may be shown
    checks: tuple[Check, ...]
    reviews: tuple[ReviewDecision, ...]  # those that count in the latest round, with or without a quorum
    errors: tuple[ReviewError, ...]
    waiting_for: tuple[str, ...]
    ask_next: tuple[str, ...]  # of those, the fewest that could settle the round
    spot_check: bool
    contested: bool
    redacted: bool  # the latest round's text was erased
    rework_count: int
    total_tasks: int
    closed_rounds: int
    events: tuple[RecordedEvent, ...]
    counted: bool | None
    uncounted_reason: UncountedReason | None
    exceptions: tuple[RunException, ...] = ()  # the run's own, which leaves out `rejected_elsewhere`
    approved_by: tuple[str, ...] = ()  # the people who have accepted the latest round so far
    retried: tuple[str, ...] = ()  # its reviewers who voted, and also had a failed try
    gate: str | None = None
    gate_version: int | None = None
    takes_revisions: bool = False  # its policy's `revisions`
    prompt: str = ""
    earlier_reviews: tuple[ReviewDecision, ...] = ()  # what the seats that it waits for last said of this very artifact
    url: str | None = None  # of its page, if this came from a server

    def __post_init__(self) -> None:
        if type(self.events) is not tuple:  # A checkpointer gives lists back for tuples.
            for field in fields(self):
                if type(value := getattr(self, field.name)) is list:
                    setattr(self, field.name, tuple(value))

    @classmethod
    def from_dict(cls, step: Mapping[str, Any]) -> "Step":
        """The inverse of `to_dict`, for state that is kept as JSON."""
        return _adapter().validate_python(step)

    @property
    def p_rework(self) -> float:
        """Reworks per hundred tasks. NaN with no declared tasks or no closed round."""
        return metrics.p_rework(self.rework_count, self.total_tasks if self.closed_rounds else 0)

    @property
    def reward_term(self) -> float:
        return metrics.reward_term(self.p_rework)


# For a checkpointer that restores only the classes that it is told of.
STEP_TYPES = (
    Step, AggregatedVerdict, Check, RecordedEvent, ReviewDecision, ReviewError, ReviewIssue, ReworkAttribution,
    ReworkCategory, RunException,
)  # fmt: skip


@cache
def _adapter() -> TypeAdapter[Step]:
    return TypeAdapter(Step)


def step_of(state: RunState, events: tuple[RecordedEvent, ...] = (), own: AnyEvent | None = None) -> Step:
    """`own` is the event that the call recorded or repeated."""
    round = state.rounds[-1] if state.rounds else None
    counted, uncounted_reason = None, None
    if own and is_answer(own):
        counted, uncounted_reason = own.facts["counted"], own.facts.get("uncounted_reason")
        if not events and _superseded(state, own):
            counted, uncounted_reason = False, "superseded"
    waiting_for = tuple(round.unanswered) if round and state.status == "reviewing" else ()
    return Step(
        state.run_id,
        state.seq,
        state.status,
        state.reason,
        state.round,
        round is not None,
        state.artifact,
        round.opening.prose.get("content", "") if round else "",
        _verdict(state) if round and round.closing else None,
        tuple(map(attribution_of, state.reworks[state.outstanding_from :])) if state.status == "rework" else (),
        state.issues.shown_open(),
        state.issues.shown_carried(),
        _checks(state) if round and round.checks else (),
        _reviews(state) if round else (),
        _errors(state) if round and round.errors else (),
        waiting_for,
        ask_next(state) if waiting_for and state.policy.stop_early else waiting_for,
        state.is_spot_check,
        state.contested,
        state.is_erased(round) if round else bool(state.redacted_at),
        len(state.reworks),
        len(state.tasks),
        state.closed_rounds,
        events,
        counted,
        uncounted_reason,
        exceptions_of(state) if state.exceptions else (),
        tuple(round.approved_by) if round and round.approvals else (),
        tuple(round.retried()) if round and round.errors else (),
        state.gate,
        state.gate_version,
        state.policy.revisions,
        round.opening.prose.get("prompt", "") if round else "",
        _earlier_reviews(state) if waiting_for and state.round > 1 and state.artifact else (),
    )


def _earlier_reviews(state: RunState) -> tuple[ReviewDecision, ...]:
    """When a person has a round reviewed again, they want new answers."""
    latest: dict[str, ReviewSubmitted] = {}
    content = state.rounds[-1].opening.prose.get("content")
    for round in state.rounds:
        if round.artifact == state.artifact and round.opening.prose.get("content") == content:
            latest = {} if "repeats" in round.opening.facts else latest
            latest |= {reviewer: review for reviewer, (_, review) in round.votes.items()}
    return tuple(joined_review(*latest[seat][1:]) for seat in state.rounds[-1].unanswered if seat in latest)


def _superseded(state: RunState, answer: AnyEvent) -> bool:
    if answer.type != "review.submitted" or not answer.facts["counted"]:
        return False
    _, vote = state.rounds[answer.facts["round"] - 1].votes[answer.facts["reviewer_agent_id"]]
    return vote is not answer


def exceptions_of(state: RunState) -> tuple[RunException, ...]:
    return tuple([state.shown_exceptions.get(one) or _exception(state, one) for one in state.exceptions])


def _exception(state: RunState, exception_id: str) -> RunException:
    facts, waived_by = state.exceptions[exception_id], state.waived_by(exception_id)
    shown = joined(RunException, facts, {"blocks": facts["blocks"] and not waived_by, "waived_by": waived_by})
    state.shown_exceptions[exception_id] = shown
    return shown


def _checks(state: RunState) -> tuple[Check, ...]:
    round = state.rounds[-1]
    for check in round.checks[len(round.shown_checks) :]:
        round.shown_checks += (joined(Check, check.facts, check.prose),)
    return round.shown_checks


def _errors(state: RunState) -> tuple[ReviewError, ...]:
    round = state.rounds[-1]
    round.shown_errors += tuple(joined(ReviewError, *error[1:]) for error in round.errors[len(round.shown_errors) :])
    return round.shown_errors


def _reviews(state: RunState) -> tuple[ReviewDecision, ...]:
    """Each with the weight that it has in the vote."""
    round, policy = state.rounds[-1], state.policy
    if len(round.shown_reviews) < len(round.votes):
        unshown = []
        for reviewer, (_, (_, facts, prose)) in islice(round.votes.items(), len(round.shown_reviews), None):
            weight = policy.weight_of(reviewer, facts["weight"])
            unshown.append(joined_review(facts if weight == facts["weight"] else facts | {"weight": weight}, prose))
        round.shown_reviews += tuple(unshown)
    return round.shown_reviews


def _verdict(state: RunState) -> AggregatedVerdict | None:
    round = state.rounds[-1]
    if round.shown_verdict is None and round.closing and (vote := round.closing.get("verdict")):
        round.shown_verdict = joined(AggregatedVerdict, vote, {"decisions": _reviews(state)})
    return round.shown_verdict


def attribution_of(rework: Rework) -> ReworkAttribution:
    _, facts, prose = rework.attribution
    return joined(ReworkAttribution, facts, prose, {"introduced_by_agent_id": None}, rework.blame)
