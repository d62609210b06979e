"""Events and outcomes in plain words, for the terminal and the report alike."""

from collections.abc import Callable, Iterable

from ledger.protocol.events import Facts
from ledger.protocol.step import RecordedEvent

_REASONS = {
    "checks_missing": "a required check was never recorded",
    "no_quorum": "too few reviews were counted",
    "panel_incomplete": "the vote accepted, but a panel member gave no vote",
    "conflicting_review": "the vote accepted, but a reviewer also sent an objection",
    "unresolved_issues": "the vote accepted, but an earlier blocking issue is open",
    "rejected_before": "the vote accepted an artifact that an earlier round rejected",
    "no_rework_target": "it was rejected, and no task of this run was named for rework",
    "budget_exhausted": "it was rejected, and the rework budget is spent",
    "no_improvement": "it was rejected, and rework is not improving it",
    "deadline": "the deadline passed",
}
_DECISIONS = {"accept": "accepted it", "rework": "sent it back", "reject": "rejected it"}


def _listed(label: str, items: Iterable[str] | None) -> str:
    return f"{label} {', '.join(items)}" if items else ""


def _clauses(*parts: object) -> str:
    return "; ".join(str(part) for part in parts if part)


def why(event: RecordedEvent) -> str:
    """The grounds of an event that changed the status."""
    facts = event.facts
    if event.type == "human.decided":
        return _clauses(f"{facts['by']} {_DECISIONS[facts['decision']]}", event.prose.get("reason"))
    verdict = facts.get("verdict")
    return _clauses(
        _REASONS.get(facts.get("reason", "")),
        _listed("failed check", facts.get("failed_checks")),
        _listed("missing check", facts.get("missing_checks")),
        verdict and f"{verdict['method']} vote, {verdict['summary']}",
        _listed("no vote from", facts.get("missing_reviewers")),
    )


def findings(event: RecordedEvent) -> str:
    """What a review said besides its verdict."""
    facts, prose = event.facts, event.prose
    return _clauses(
        _listed("rework", dict.fromkeys((*facts.get("recommended_rework", ()), *facts.get("affected_tasks", ())))),
        _listed("failed", facts.get("failed_criteria")),
        _listed("issue", [issue["criterion"] for issue in facts.get("issues", ())]),
        prose.get("summary"),
    )


def _standing(facts: Facts) -> str:
    return _clauses(
        "uncounted_reason" in facts and f"not counted ({facts['uncounted_reason']})",
        "replaces" in facts and f"replaces event {facts['replaces']}",
        "contested" in facts and "contests the acceptance",
    )


def _release(facts: Facts) -> str:
    if not facts["approved"]:
        return "WITHOUT APPROVAL"
    if "matches_accepted" not in facts:
        return "the accepted round recorded no artifact to compare"
    return "the accepted artifact" if facts["matches_accepted"] else f"NOT THE ACCEPTED {facts['accepted_artifact']}"


_Words = Callable[[RecordedEvent, Facts, Facts], tuple[object, ...]]
_WORDS: dict[str, _Words] = {
    "run.opened": lambda e, f, p: (
        f"{f['policy']['method']} policy",
        _listed("tasks", f.get("tasks")),
        p.get("objective"),
    ),
    "round.opened": lambda e, f, p: (f"round {f['round']}", f.get("artifact"), _listed("panel", f.get("panel"))),
    "check.recorded": lambda e, f, p: (
        f"check {f['criterion']} {'passed' if f['passed'] else 'FAILED'}",
        _standing(f),
        p.get("detail"),
    ),
    "review.submitted": lambda e, f, p: (f"{f['reviewer_agent_id']}: {f['verdict']}", _standing(f), findings(e)),
    "review.errored": lambda e, f, p: (f"{f['reviewer_agent_id']}: no vote", _standing(f), p.get("error")),
    "round.close_requested": lambda e, f, p: (f"round {f['round']}",),
    "review.disagreement": lambda e, f, p: (_listed("pass:", f["passed"]), _listed("fail:", f["failed"])),
    "round.closed": lambda e, f, p: (f"round {f['round']} {f['status']}", why(e)),
    "rework.requested": lambda e, f, p: (f["target_task_id"], "agent_id" in f and f"back to {f['agent_id']}"),
    "rework.attributed": lambda e, f, p: (
        f"{f['target_task_id']}: {f['root_cause']} ({f['basis']})",
        "introduced_by_agent_id" in f and f"introduced by {f['introduced_by_agent_id']}",
        "detected_by_agent_id" in f and f"detected by {f['detected_by_agent_id']}",
    ),
    "deadline.passed": lambda e, f, p: (f["status"], why(e)),
    "human.decided": lambda e, f, p: (why(e),),
    "run.released": lambda e, f, p: (f["artifact"], _release(f), "by" in f and f"by {f['by']}", p.get("note")),
    "run.annotated": lambda e, f, p: (
        "verdict" in f and f"the right verdict for round {f['round']} was {f['verdict']}",
        f.get("incident"),
        p.get("note"),
    ),
    "rework.reattributed": lambda e, f, p: (
        f"{f['target_task_id']}: {f['root_cause']}, says {f['by']}",
        p.get("reason"),
    ),
    "text.redacted": lambda e, f, p: (f"{f['by']} erased the free text", p.get("reason")),
}


def describe(event: RecordedEvent) -> str:
    try:
        return _clauses(*_WORDS[event.type](event, event.facts, event.prose))
    except (LookupError, TypeError):  # A damaged run must still show its timeline.
        return "(not a well-formed event)"
