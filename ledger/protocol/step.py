"""A run as its orchestrator sees it."""

from dataclasses import dataclass, fields, is_dataclass
from datetime import datetime
from typing import Any

from ledger.protocol import metrics
from ledger.protocol.arbitration import AggregatedVerdict
from ledger.protocol.commands import review_from_parts
from ledger.protocol.events import Event, Facts
from ledger.protocol.fields import Model
from ledger.protocol.issues import as_last_stated
from ledger.protocol.reviews import Check, ReviewIssue
from ledger.protocol.rework import ReworkAttribution
from ledger.protocol.state import Rework, RunState, Status


def _plain(value: Any) -> Any:
    if isinstance(value, Model):
        return value.to_dict()
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value) if field.repr}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    return value.isoformat() if isinstance(value, datetime) else value


class Result:
    """A dataclass that the library returns."""

    __slots__ = ()

    def to_dict(self) -> dict[str, Any]:
        """Every field, as JSON would hold it."""
        return _plain(self)  # type: ignore[no-any-return]


@dataclass(slots=True)
class RecordedEvent(Result):
    run_id: str
    seq: int
    type: str
    version: int
    recorded_at: datetime
    facts: Facts
    prose: Facts


@dataclass(slots=True)
class Step(Result):
    """The run as it stands now, and what this call did. Acceptance approves an artifact; it permits no action."""

    run_id: str
    status: Status
    reason: str | None
    round: int
    artifact: str | None
    content: str
    verdict: AggregatedVerdict | None
    reworks: tuple[ReworkAttribution, ...]
    open_issues: tuple[ReviewIssue, ...]
    carried_issues: tuple[ReviewIssue, ...]  # the open issues as this round began, which its reviewers may be shown
    checks: tuple[Check, ...]
    waiting_for: tuple[str, ...]
    contested: bool
    redacted: bool  # the latest round's text was erased
    rework_count: int
    total_tasks: int
    closed_rounds: int
    events: tuple[RecordedEvent, ...]
    counted: bool | None
    uncounted_reason: str | None

    @property
    def p_rework(self) -> float:
        """Reworks per hundred tasks. NaN with no declared tasks or no closed round."""
        return metrics.p_rework(self.rework_count, self.total_tasks if self.closed_rounds else 0)

    @property
    def reward_term(self) -> float:
        return metrics.reward_term(self.p_rework)


def step_of(state: RunState, events: tuple[RecordedEvent, ...] = (), answer: Event | None = None) -> Step:
    """`answer` is the review, check or error that the call recorded or repeated."""
    round = state.rounds[-1] if state.rounds else None
    standing = answer.facts if answer else {}
    if answer and not events and _superseded(state, answer):
        standing = {"counted": False, "uncounted_reason": "superseded"}
    return Step(
        state.run_id,
        state.status,
        state.reason,
        state.round,
        state.artifact,
        round.opening.prose.get("content", "") if round else "",
        _verdict(state) if round and round.closing else None,
        tuple(map(attribution_of, state.reworks[state.outstanding_from :])) if state.status == "rework" else (),
        state.issues.shown(),
        _carried_issues(state) if round and round.carried else (),
        _checks(state) if round and round.checks else (),
        tuple(round.unanswered) if round and state.status == "reviewing" else (),
        state.contested,
        state.redacted_at > (round.seq if round else 0),
        len(state.reworks),
        len(state.tasks),
        state.closed_rounds,
        events,
        standing.get("counted"),
        standing.get("uncounted_reason"),
    )


def _superseded(state: RunState, answer: Event) -> bool:
    if answer.type != "review.submitted" or not answer.facts["counted"]:
        return False
    _, vote = state.rounds[answer.facts["round"] - 1].votes[answer.facts["reviewer_agent_id"]]
    return vote is not answer


def _carried_issues(state: RunState) -> tuple[ReviewIssue, ...]:
    round = state.rounds[-1]
    if not round.shown_carried:
        round.shown_carried = tuple(as_last_stated(issue_id, mentions) for issue_id, mentions in round.carried.items())
    return round.shown_carried


def _checks(state: RunState) -> tuple[Check, ...]:
    round = state.rounds[-1]
    for check in round.checks[len(round.shown_checks) :]:
        round.shown_checks += (Check(**_fields_of(Check, check.facts | check.prose)),)
    return round.shown_checks


def _verdict(state: RunState) -> AggregatedVerdict | None:
    round, weights = state.rounds[-1], state.policy.weights
    if round.shown_verdict is None and round.closing and "verdict" in round.closing:
        decisions = tuple(
            review_from_parts(review.facts | {"weight": weights.get(reviewer, review.facts["weight"])}, review.prose)
            for reviewer, (_, review) in round.votes.items()
        )
        round.shown_verdict = AggregatedVerdict(decisions=decisions, **round.closing["verdict"])
    return round.shown_verdict


def attribution_of(rework: Rework) -> ReworkAttribution:
    known = rework.attribution.facts | rework.attribution.prose | {"introduced_by_agent_id": None} | rework.blame
    return ReworkAttribution(**_fields_of(ReworkAttribution, known))


def _fields_of(model: type[Model], known: Facts) -> Facts:
    return {name: known[name] for name in model.model_fields if name in known}
