"""What reviewers and checks say."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from ledger.protocol.fields import (
    NO_VALUE,
    CallerOnly,
    Choice,
    Confidence,
    Flag,
    Given,
    Id,
    Many,
    Name,
    Prose,
    Provenance,
    Score,
    Tokens,
    Usage,
    Verdict,
    Weight,
)
from ledger.protocol.loose.answers import parse_answer
from ledger.protocol.model import Model
from ledger.protocol.models.answers import ReviewAnswer
from ledger.protocol.models.categories import ReworkCategory

Mode = Literal["review", "self_reflection", "debate"]


class ReviewIssue(Model):
    """One defect. It blocks acceptance unless it says otherwise."""

    criterion: Name
    subject: Prose = ""
    severity: Id | None = None
    requested_change: Prose = ""
    blocking: Flag = True
    task_id: Id | None = None
    id: Id | None = None


class ReviewDecision(Model):
    """One reviewer's vote on one round."""

    verdict: Verdict
    reviewer_agent_id: CallerOnly[Id]
    evidence: Many[Prose] = ()
    failed_criteria: Many[Name] = ()
    affected_tasks: Many[Id] = ()
    recommended_rework: Many[Id] = ()
    confidence: Confidence = 1.0
    weight: CallerOnly[Weight] = 1.0
    summary: Prose = ""
    issues: Many[ReviewIssue] = ()
    resolved_issue_ids: Many[Id] = ()
    missing_evidence_ids: Many[Id] = ()
    requested_changes: Many[Prose] = ()
    root_cause: Given[Choice[ReworkCategory] | None, str] = NO_VALUE
    source_task_id: Id | None = None
    artifact: Provenance[Id | None] = None
    model: Provenance[Id | None] = None
    prompt_id: Provenance[Id | None] = None
    sources: Provenance[Many[Name]] = ()
    mode: Provenance[Choice[Mode] | None] = None
    score: CallerOnly[Score | None] = None  # on its grader's own scale. No rule reads it.
    tokens: CallerOnly[Tokens | None] = None
    cost: CallerOnly[Usage | None] = None
    seconds: CallerOnly[Usage | None] = None

    @classmethod
    def parse(
        cls, answer: object, reviewer_agent_id: str, *, words: Mapping[str, Verdict] | None = None, **known: Any
    ) -> Self:
        """Read a model's text, a `ReviewAnswer`, an SDK's message or a peer's; raise `UnreadableAnswer` if unclear.

        Identity and weight never come from the answer. `known` sets fields that the caller vouches for.
        `words` adds a team's own words for a pass and a fail.
        """
        return parse_answer(cls, answer, reviewer_agent_id, {} if words is None else words, known)

    @classmethod
    def answer_schema(cls) -> dict[str, Any]:
        """The JSON Schema of `ReviewAnswer`, for a model's strict mode."""
        return ReviewAnswer.model_json_schema()


class ReviewResult(Model):
    """A reviewer's findings, before they are tied to a reviewer."""

    approved: Flag
    issues: Many[ReviewIssue] = ()
    missing_evidence_ids: Many[Id] = ()
    requested_changes: Many[Prose] = ()

    def to_decision(self, reviewer_agent_id: str, **fields: Any) -> ReviewDecision:
        """The vote that these findings amount to. `fields` adds other fields of a `ReviewDecision`."""
        fields.setdefault("failed_criteria", tuple(dict.fromkeys(i.criterion for i in self.issues if i.blocking)))
        return ReviewDecision(
            verdict="pass" if self.approved else "fail",
            reviewer_agent_id=reviewer_agent_id,
            issues=self.issues,
            missing_evidence_ids=self.missing_evidence_ids,
            requested_changes=self.requested_changes,
            **fields,
        )


class Check(Model):
    """The result of a deterministic rubric check."""

    criterion: Name
    passed: Flag
    detail: Prose = ""
    affected_tasks: Many[Id] = ()
