"""Events and outcomes in plain words, for the terminal and the report alike."""

from collections.abc import Iterable
from typing import Any, assert_never

from ledger.protocol.events.facts import ReleaseFacts
from ledger.protocol.events.kinds import Answer, AnyEvent, RecordedEvent, typed
from ledger.protocol.models.outcomes import Reason, RunException
from ledger.protocol.models.terms import HumanDecision

_REASONS: dict[Reason | None, str] = {
    "checks_missing": "a required check was never recorded",
    "no_quorum": "too few reviews were counted",
    "uncalibrated": "a reviewer is absent or new, or has a new model or prompt, so the error budget does not cover it",
    "uncertain": "the score is too close to call",
    "panel_incomplete": "the vote accepted, but a panel member or the holder of a veto gave no vote",
    "conflicting_review": "the vote would accept, but a reviewer who passed it also objected",
    "unresolved_issues": "the vote accepted, but an earlier blocking issue is open",
    "rejected_before": "the vote accepted an artifact that was objected to, or sent back, earlier",
    "self_reviewed": "the vote accepted, but some of the work was passed only by its own author",
    "approval_required": "the vote accepted, and the policy wants a person's approval",
    "no_rework_target": "it was rejected, and no task of this run was named for rework",
    "budget_exhausted": "it was rejected, and the rework budget is spent",
    "no_improvement": "it was rejected, and rework is not improving it",
    "deadline": "the deadline passed",
}
_DECISIONS: dict[HumanDecision, str] = {
    "accept": "accepted it",
    "rework": "sent it back",
    "review_again": "had it reviewed again",
    "reject": "rejected it",
}
_UNHEARD = "not heard again since an earlier round:"
_CONTESTED = "an objection that was not counted contests it"


EXCEPTIONS = {
    "accepted_over_dissent": "accepted over an objection",
    "outweighed": "objection outweighed",
    "accepted_by_person": "accepted by a person",
    "incomplete_panel": "panel incomplete",
    "contested": "contested",
    "objection_unanswered": "objection unanswered",
    "released_unapproved": "shipped unapproved",
    "released_other_artifact": "shipped another version",
    "annotated_wrong": "wrong in hindsight",
    "self_approved": "approved by its author",
    "rejected_elsewhere": "rejected elsewhere",
}
_NAMES: dict[Any, str] = {
    **_REASONS,
    **EXCEPTIONS,
    "late": "it came after the round had closed",
    "stale_artifact": "it is about another artifact",
    "not_on_panel": "its reviewer is not on the panel",
    "self_review": "it is the author's own",
    "duplicate": "its reviewer had voted already",
    "human_review": "needs a person",
    "clean": "cleanly approved",
    "unmatched": "no artifact to compare",
    "unclean": "without clean approval",
}


def plain(name: str) -> str:
    """A status, a reason, a kind of exception or any other of our names."""
    return _NAMES.get(name) or name.replace("_", " ")


def _listed(label: str, items: Iterable[str] | None) -> str:
    return f"{label} {', '.join(items)}" if items else ""


def _said(label: str, value: object) -> str:
    return "" if value is None else f"{label} {value}"


def _clauses(*parts: object) -> str:
    return "; ".join(str(part) for part in parts if part)


def why(recorded: RecordedEvent) -> str:
    """The grounds of an event that changed the status."""
    return _why(typed(recorded))


def _why(event: AnyEvent) -> str:
    if event.type == "human.decided":
        decided = f"{event.facts['by']} {_DECISIONS[event.facts['decision']]}"
        return _clauses(
            decided,
            "approvals_missing" in event.facts and f"{event.facts['approvals_missing']} more must accept",
            event.prose.get("reason"),
            _listed(_UNHEARD, event.facts.get("unheard")),
            "contested" in event.facts and _CONTESTED,
        )
    facts = event.facts
    verdict = event.facts.get("verdict") if event.type == "round.closed" else None
    return _clauses(
        _REASONS.get(facts.get("reason")),
        _listed("failed check", facts.get("failed_checks")),
        _listed("missing check", facts.get("missing_checks")),
        verdict and f"{verdict['method']} vote, {verdict['summary']}",
        _listed("no vote from", facts.get("missing_reviewers")),
        _listed("not asked, or not waited for:", facts.get("skipped_reviewers")),
        _listed(_UNHEARD, facts.get("unheard")),
        "contested" in facts and _CONTESTED,
    )


def _findings(review: AnyEvent) -> str:
    """What a review said besides its verdict."""
    facts, prose = review.facts, review.prose
    subjects = (issue.get("subject") for issue in prose.get("issues", ()))
    return _clauses(
        _listed("rework", dict.fromkeys((*facts.get("recommended_rework", ()), *facts.get("affected_tasks", ())))),
        _listed("failed", facts.get("failed_criteria")),
        _listed("missing evidence", facts.get("missing_evidence_ids")),
        _listed("issue", [issue["criterion"] for issue in facts.get("issues", ())]),
        prose.get("summary") or _clauses(*subjects, *prose.get("requested_changes", ())),
    )


def _standing(answer: Answer) -> str:
    facts = answer.facts
    return _clauses(
        "uncounted_reason" in facts and f"not counted ({facts['uncounted_reason']})",
        _said("replaces event", facts.get("replaces")),
        "contested" in facts and "contests the acceptance",
    )


def _release(facts: ReleaseFacts) -> str:
    if not facts["approved"]:
        return "WITHOUT APPROVAL"
    if "matches_accepted" not in facts:
        return "the accepted round recorded no artifact to compare"
    return "the accepted artifact" if facts["matches_accepted"] else f"NOT THE ACCEPTED {facts['accepted_artifact']}"


def _words(event: AnyEvent) -> tuple[object, ...]:
    prose = event.prose
    match event.type:
        case "run.opened":
            run = event.facts
            return (
                f"{run['policy']['method']} policy",
                _said("of gate", run.get("gate")),
                _listed("tasks", run.get("tasks")),
                prose.get("objective"),
            )
        case "round.opened":
            round = event.facts
            return (
                f"round {round['round']}",
                round.get("artifact"),
                _listed("panel", round.get("panel")),
                _listed("by", round.get("authors")),
                _said("repeats round", round.get("repeats") or round.get("retries")),
            )
        case "check.recorded":
            result = "passed" if event.facts["passed"] else "FAILED"
            return f"check {event.facts['criterion']} {result}", _standing(event), prose.get("detail")
        case "review.submitted":
            return f"{event.facts['reviewer_agent_id']}: {event.facts['verdict']}", _standing(event), _findings(event)
        case "review.errored":
            return f"{event.facts['reviewer_agent_id']}: no vote", _standing(event), prose.get("error")
        case "round.close_requested":
            return (f"round {event.facts['round']}",)
        case "review.disagreement":
            return _listed("pass:", event.facts["passed"]), _listed("fail:", event.facts["failed"])
        case "round.closed":
            return f"round {event.facts['round']} {event.facts['status']}", _why(event)
        case "rework.requested":
            return event.facts["target_task_id"], _said("back to", event.facts.get("agent_id"))
        case "rework.attributed":
            blame = event.facts
            return (
                f"{blame['target_task_id']}: {blame['root_cause']} ({blame['basis']})",
                _said("introduced by", blame.get("introduced_by_agent_id")),
                _said("detected by", blame.get("detected_by_agent_id")),
            )
        case "deadline.passed":
            return event.facts["status"], _why(event)
        case "human.decided":
            return (_why(event),)
        case "run.released":
            release = event.facts
            return (
                release["artifact"],
                _release(release),
                _listed("known as", release.get("known_as")),
                _said("by", release.get("by")),
                prose.get("note"),
            )
        case "run.annotated":
            truth = _said(f"the right verdict for round {event.facts['round']} was", event.facts.get("verdict"))
            return truth, event.facts.get("incident"), prose.get("note")
        case "rework.reattributed":
            cause = event.facts
            return f"{cause['target_task_id']}: {cause['root_cause']}, says {cause['by']}", prose.get("reason")
        case "exception.raised":
            return event.facts["id"], event.facts["detail"], event.facts["blocks"] and "it blocks a release"
        case "exception.withdrawn":
            return (event.facts["id"],)
        case "exception.waived":
            waived = f"{event.facts['by']} waived {event.facts['exception_id']}"
            return waived, "waived_by" not in event.facts and "others must too", prose.get("reason")
        case "gate.set":
            return f"{event.facts['by']} set the gate", prose.get("reason")
        case "text.redacted":
            return f"{event.facts['by']} erased the free text", prose.get("reason")
    assert_never(event)


def other_sender(event: RecordedEvent) -> str:
    """Whose token it came by, unless that is whom it speaks for."""
    sender = event.facts.get("sender")
    return "" if sender in (None, event.facts.get("reviewer_agent_id"), event.facts.get("by")) else f"sent by {sender}"


def standing_of(exception: RunException) -> str:
    if exception.waived_by:
        return f"waived by {', '.join(exception.waived_by)}"
    return "blocks a release" if exception.blocks else ""


def describe(event: RecordedEvent) -> str:
    try:
        first, *rest = _words(typed(event))
        return _clauses(first, other_sender(event), *rest)
    except (LookupError, TypeError, AttributeError):  # A damaged run must still show its timeline.
        return "(not a well-formed event)"
