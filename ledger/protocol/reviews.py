"""What reviewers and checks say."""

from collections.abc import Mapping
from typing import Any, Literal

from ledger.protocol.categories import ReworkCategory
from ledger.protocol.fields import Confidence, Flag, Id, Many, Model, Name, Text, Verdict, Weight


class ReviewIssue(Model):
    """One defect. It blocks acceptance unless it says otherwise."""

    criterion: Name
    subject: Text = ""
    severity: Id | None = None
    requested_change: Text = ""
    blocking: Flag = True
    task_id: Id | None = None
    id: Id | None = None


class ReviewDecision(Model):
    """One reviewer's vote on one round."""

    verdict: Verdict
    reviewer_agent_id: Id
    evidence: Many[Text] = ()
    failed_criteria: Many[Name] = ()
    affected_tasks: Many[Id] = ()
    recommended_rework: Many[Id] = ()
    confidence: Confidence = 1.0
    weight: Weight = 1.0
    summary: Text = ""
    issues: Many[ReviewIssue] = ()
    resolved_issue_ids: Many[Id] = ()
    missing_evidence_ids: Many[Id] = ()
    requested_changes: Many[Text] = ()
    root_cause: ReworkCategory | None = None
    source_task_id: Id | None = None
    artifact: Id | None = None
    model: Id | None = None
    prompt_id: Id | None = None
    sources: Many[Name] = ()
    mode: Literal["review", "self_reflection", "debate"] | None = None

    @classmethod
    def parse(cls, answer: str | bytes | Mapping[str, Any], reviewer_agent_id: str, **known: Any) -> "ReviewDecision":
        """Read a model's answer or a `review_decision` message; raise `UnreadableAnswer` if anything is unclear.

        Identity and weight never come from the answer. `known` sets fields that the caller vouches for.
        """
        from ledger.protocol.answers import parse_answer

        return parse_answer(answer, reviewer_agent_id, known)

    @classmethod
    def answer_schema(cls) -> dict[str, Any]:
        """The JSON Schema to give a model for structured output."""
        from ledger.protocol.answers import answer_schema

        return answer_schema()


class ReviewResult(Model):
    """A reviewer's findings, before they are tied to a reviewer."""

    approved: Flag
    issues: Many[ReviewIssue] = ()
    missing_evidence_ids: Many[Id] = ()
    requested_changes: Many[Text] = ()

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
    detail: Text = ""
    affected_tasks: Many[Id] = ()
