"""What counts as an objection, and which tasks it sends back."""

from collections.abc import Iterable

from ledger.protocol.events.facts import ReviewFacts
from ledger.protocol.events.kinds import AnyCommand, AnyEvent
from ledger.protocol.fields import RESERVATIONS
from ledger.protocol.versions import Rules

_MAY_NAME_TASKS = frozenset({"affected_tasks", "recommended_rework", "issues"})


def rejects(review: ReviewFacts) -> bool:
    return review["verdict"] == "fail" or has_blocking_issue(review)


def objects(review: ReviewFacts, rules: Rules) -> bool:
    """It rejects, or it passes with a reservation."""
    return rejects(review) or (rules.passes_can_object and not RESERVATIONS.isdisjoint(review))


def is_only_issues(review: ReviewFacts) -> bool:
    """Whether resolving its blocking issues would leave nothing of its objection."""
    tasks = {issue.get("task_id") for issue in review.get("issues", ()) if issue["blocking"]}
    if not tasks or not RESERVATIONS.isdisjoint(review):
        return False
    # A fail that names a task, to which none of its issues can belong, is a veto of its own.
    return review["verdict"] == "pass" or None in tasks or tasks.issuperset(review.get("affected_tasks", ()))


def has_blocking_issue(review: ReviewFacts) -> bool:
    return "issues" in review and any(issue["blocking"] for issue in review["issues"])


def is_veto(review: ReviewFacts) -> bool:
    """A blocking issue, or a fail that names a task. From one who holds a veto, it stands against any vote."""
    names_a_task = "affected_tasks" in review or "recommended_rework" in review
    return (names_a_task and review["verdict"] == "fail") or has_blocking_issue(review)


def targets_of(reviews: Iterable[ReviewFacts], rules: Rules) -> list[str]:
    named: list[str] = []
    of_issues: list[str] = []
    for review in reviews:
        if review["verdict"] == "fail" or rules.passes_can_object:
            named += review.get("recommended_rework", ())
        if review["verdict"] == "fail":
            named += review.get("affected_tasks", ())
        if "issues" in review:
            of_issues += [issue["task_id"] for issue in review["issues"] if issue["blocking"] and "task_id" in issue]
    return list(dict.fromkeys(named + of_issues))


def tasks_named(answer: AnyEvent | AnyCommand, rules: Rules) -> list[str]:
    """The tasks that a review or a check would send back."""
    if _MAY_NAME_TASKS.isdisjoint(answer.facts):
        return []
    if answer.type == "review.submitted":
        return targets_of([answer.facts], rules)
    if answer.type == "check.recorded" and not answer.facts["passed"]:
        return answer.facts.get("affected_tasks", [])
    return []
