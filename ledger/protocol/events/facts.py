"""The facts of each type of event, and the prose beside them.

The dictionaries are closed, so that a misspelt key fails the type check. A field of a model that no rule reads is
stored without being listed here.
"""

from typing import Annotated, Any, Literal, Required, TypeVar

from typing_extensions import TypedDict

from ledger.protocol.fields import Verdict
from ledger.protocol.models.outcomes import ExceptionKind, Reason, Status, UncountedReason
from ledger.protocol.models.policy import Method
from ledger.protocol.models.reviews import Mode
from ledger.protocol.models.terms import HumanDecision

T = TypeVar("T")

Json = dict[str, Any]

DERIVED = "derived"
Derived = Annotated[T, DERIVED]  # the rules add it to an input, and replay works it out again

_EMPTY: tuple[Any, ...] = (None, "", [], (), {})


def present(fields: T) -> T:
    """The fields that are stored: all but the null and the empty. False and 0 stay."""
    return {key: value for key, value in fields.items() if value or value not in _EMPTY}  # type: ignore[attr-defined, return-value]


class IssueProse(TypedDict, total=False, closed=True):
    subject: str
    requested_change: str


class Prose(TypedDict, total=False, closed=True):
    prompt: str
    """Of any event."""

    objective: str
    content: str
    detail: str
    summary: str
    evidence: list[str]
    requested_changes: list[str]
    issues: list[IssueProse]
    error: str
    rework_reason: str
    reason: str
    note: str


class Sent(TypedDict, total=False):
    sender: str  # the name of the token by which an input came
    gate: str  # Every event of a gated run names its gate. Only its opening is given that.


class Timed(Sent, total=False):
    occurred_at: str  # A consequence has its input's.


class RunFacts(Timed, total=False, closed=True):
    policy: Required[Json]
    rules_version: Required[int]
    tasks: dict[str, str | None]
    labels: dict[str, str]
    trace_id: str
    gate_version: int
    draw: float  # in a command only: a random number from 0 to 1, which picks spot checks
    spot_check: Derived[bool]
    status: Derived[Status]
    total_tasks: Derived[int]


class RoundFacts(Timed, total=False, closed=True):
    round: Required[int]
    artifact: str
    panel: list[str]
    tasks: dict[str, str | None]
    authors: list[str]
    base: str  # what the content is a change from
    imported: bool  # so a later import may close it
    number_draft: bool  # in a command only: admission puts an artifact in its place
    status: Derived[Status]
    total_tasks: Derived[int]
    repeats: Derived[int]
    retries: Derived[int]


class CheckFacts(Timed, total=False, closed=True):
    round: int
    criterion: Required[str]
    passed: Required[bool]
    affected_tasks: list[str]
    counted: Derived[bool]
    uncounted_reason: Derived[UncountedReason]
    contested: Derived[bool]


class IssueFacts(TypedDict, total=False, closed=True):
    criterion: Required[str]
    severity: str
    blocking: Required[bool]
    task_id: str
    id: str
    subject_digest: str  # under rules 1


class ReviewFacts(Timed, total=False, closed=True):
    round: int
    verdict: Required[Verdict]
    reviewer_agent_id: Required[str]
    failed_criteria: list[str]
    affected_tasks: list[str]
    recommended_rework: list[str]
    confidence: Required[float]
    weight: Required[float]
    issues: list[IssueFacts]
    resolved_issue_ids: list[str]
    missing_evidence_ids: list[str]
    root_cause: str
    source_task_id: str
    artifact: str
    model: str
    prompt_id: str
    mode: Mode
    score: float
    evidence_count: int
    supersedes: bool
    counted: Derived[bool]
    uncounted_reason: Derived[UncountedReason]
    issue_ids: Derived[list[str]]
    replaces: Derived[int]
    names_the_artifact: Derived[bool]  # of a round that had none
    contested: Derived[bool]


class ErrorFacts(Timed, total=False, closed=True):
    round: int
    reviewer_agent_id: Required[str]
    attempt: Required[int]
    final: Required[bool]
    counted: Derived[bool]
    uncounted_reason: Derived[UncountedReason]


class CloseRequestFacts(Timed, total=False, closed=True):
    round: int


class DisagreementFacts(Timed, closed=True):
    round: int
    passed: list[str]
    failed: list[str]


class VoteFacts(TypedDict, total=False, closed=True):
    """An `AggregatedVerdict`, without its decisions."""

    accepted: Required[bool]
    method: Required[Literal[Method, "single"]]
    disagreement: Required[bool]
    pass_votes: Required[int]
    fail_votes: Required[int]
    pass_weight: Required[float]
    fail_weight: Required[float]
    score: float
    rework_targets: list[str]
    summary: Required[str]


class ClosingFacts(Timed, total=False, closed=True):
    round: Required[int]
    artifact: str | None
    status: Required[Status]
    reason: Reason | None
    verdict: VoteFacts | None
    review_seqs: list[int]
    missing_reviewers: list[str]
    skipped_reviewers: list[str]
    failed_checks: list[str]
    missing_checks: list[str]
    resolved_issue_ids: list[str]
    blockers: int | None
    only_checks: bool
    unheard: list[str]
    contested: bool


class ReworkFacts(Timed, total=False, closed=True):
    round: Required[int]
    artifact: str | None
    target_task_id: Required[str]
    agent_id: str | None


class AttributionFacts(Timed, total=False, closed=True):
    round: Required[int]
    artifact: str | None
    target_task_id: Required[str]
    root_cause: Required[str]
    basis: Required[Literal["declared", "disagreement", "keywords", "none"]]
    keywords: dict[str, list[str]]
    category_without_disagreement: Required[str]
    source_task_id: Required[str]
    introduced_by_agent_id: str | None
    detected_by_agent_id: str | None
    failed_checks: list[str]


class DeadlineFacts(Sent, total=False, closed=True):
    round: Derived[int]
    artifact: Derived[str | None]
    status: Derived[Status]
    reason: Derived[Reason]


class RulingFacts(Timed, total=False, closed=True):
    round: int
    decision: Required[HumanDecision]
    by: Required[str]
    targets: list[str]
    root_cause: str
    artifact: Derived[str]
    approvals_missing: Derived[int]  # Then it has no status.
    status: Derived[Status]
    reason: Derived[Reason]
    contested: Derived[bool]
    unheard: Derived[list[str]]


class ReleaseFacts(Timed, total=False, closed=True):
    artifact: Required[str]
    by: str
    known_as: list[str]
    retired: bool  # The version of its run's gate had been retired.
    merged: bool  # It was a pull request, on which a request for changes stands whatever commit it named.
    round: Derived[int]
    approved: Derived[bool]
    accepted_artifact: Derived[str]
    matches_accepted: Derived[bool]


class AnnotationFacts(Timed, total=False, closed=True):
    round: int
    verdict: Verdict
    by: str
    incident: str


class Blame(TypedDict, total=False, closed=True):
    root_cause: Required[str]
    source_task_id: Required[str]
    introduced_by_agent_id: str | None


class CorrectionFacts(Timed, total=False, closed=True):
    round: int
    target_task_id: Required[str]
    root_cause: Required[str]
    source_task_id: str
    introduced_by_agent_id: str
    by: Required[str]
    corrects: Derived[int]
    attribution: Derived[Blame]


class RedactionFacts(Timed, closed=True):
    by: str


class ExceptionFacts(Timed, total=False, closed=True):
    id: Required[str]
    kind: Required[ExceptionKind]
    round: Required[int]
    detail: Required[str]
    blocks: Required[bool]
    cause: Required[int]  # the seq of the event with which it arose
    accepted_round: int  # of the acceptance that it is about. One about a release has none.
    listed_until: Status  # a later round comes to this status, unless something ships on that acceptance
    restated: bool  # It stood already, with another detail.


class WithdrawalFacts(Timed, closed=True):
    id: str
    kind: ExceptionKind
    round: int


class WaiverFacts(Timed, total=False, closed=True):
    exception_id: Required[str]
    by: Required[str]
    waived_by: Derived[list[str]]  # once they are enough


class GateFacts(Timed, total=False, closed=True):
    policy: Required[Json]
    by: Required[str]
    retire_earlier: Required[bool]
