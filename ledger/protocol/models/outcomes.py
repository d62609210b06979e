"""What the rules conclude."""

from typing import Literal

from ledger.protocol.model import Model
from ledger.protocol.models.categories import ReworkCategory
from ledger.protocol.models.policy import Method
from ledger.protocol.models.reviews import ReviewDecision

Status = Literal["reviewing", "rework", "accepted", "human_review", "failed"]
Reason = Literal[
    "checks_missing",
    "no_quorum",
    "uncalibrated",
    "uncertain",
    "panel_incomplete",
    "conflicting_review",
    "unresolved_issues",
    "rejected_before",
    "self_reviewed",
    "approval_required",
    "no_rework_target",
    "budget_exhausted",
    "no_improvement",
    "deadline",
    "human_accepted",
    "human_rework",
    "human_review_again",
    "human_rejected",
]
UncountedReason = Literal[
    "late", "stale_artifact", "not_on_panel", "self_review", "duplicate", "superseded", "not_final"
]
ExceptionKind = Literal[
    "accepted_over_dissent",
    "outweighed",
    "accepted_by_person",
    "incomplete_panel",
    "contested",
    "objection_unanswered",
    "released_unapproved",
    "released_other_artifact",
    "annotated_wrong",
    "self_approved",
    "rejected_elsewhere",
]


def panel_accepted(status: Status, reason: Reason | None) -> bool:
    """Of a round's close. A policy that wants a person's approval as well does not change what the panel decided."""
    return status == "accepted" or reason == "approval_required"


class AggregatedVerdict(Model):
    accepted: bool
    method: Literal[Method, "single"]
    disagreement: bool
    pass_votes: int
    fail_votes: int
    rework_targets: tuple[str, ...] = ()
    decisions: tuple[ReviewDecision, ...]
    summary: str
    pass_weight: float
    fail_weight: float
    score: float | None = None  # under a learned policy


class ReworkAttribution(Model):
    target_task_id: str
    rework_reason: str = ""
    root_cause: ReworkCategory = ReworkCategory.UNKNOWN
    source_task_id: str | None = None
    introduced_by_agent_id: str | None = None
    detected_by_agent_id: str | None = None
    evidence: tuple[str, ...] = ()


class RunException(Model):
    """One way in which a run was accepted, or shipped, without clean approval."""

    id: str
    kind: ExceptionKind
    round: int
    detail: str
    blocks: bool  # a release. It is false once it is waived.
    waived_by: tuple[str, ...] = ()
