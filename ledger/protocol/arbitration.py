"""Turning votes into a verdict."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from decimal import MAX_PREC, Context, Decimal
from functools import lru_cache
from typing import Literal

from ledger.errors import InvalidInput
from ledger.protocol.commands import review_parts
from ledger.protocol.events import Facts, present
from ledger.protocol.fields import Model, quoted
from ledger.protocol.policy import Method
from ledger.protocol.reviews import ReviewDecision

_EXACT = Context(prec=MAX_PREC)


class AggregatedVerdict(Model):
    accepted: bool
    method: Literal["majority", "weighted", "single"]
    disagreement: bool
    pass_votes: int
    fail_votes: int
    rework_targets: tuple[str, ...] = ()
    decisions: tuple[ReviewDecision, ...]
    summary: str
    pass_weight: float
    fail_weight: float


@lru_cache(maxsize=4096)
def _strength(weight: float, confidence: float) -> Decimal:
    # Of the numbers as written: in floats 1.5 * 0.8 would beat 2 * 0.6.
    return _EXACT.multiply(Decimal(repr(weight)), Decimal(repr(confidence)))


def has_blocking_issue(review: Facts) -> bool:
    return "issues" in review and any(issue["blocking"] for issue in review["issues"])


def objects(review: Facts) -> bool:
    return review["verdict"] == "fail" or has_blocking_issue(review)


def targets_of(reviews: Sequence[Facts]) -> list[str]:
    named: list[str] = []
    of_issues: list[str] = []
    for review in reviews:
        if review["verdict"] == "fail":
            named += review.get("recommended_rework", ())
            named += review.get("affected_tasks", ())
        if "issues" in review:
            of_issues += [issue["task_id"] for issue in review["issues"] if issue["blocking"] and "task_id" in issue]
    return list(dict.fromkeys(named + of_issues))


NAMING_TASKS = frozenset({"affected_tasks", "recommended_rework", "issues"})


def tasks_named(answer: Facts) -> set[str]:
    """The tasks that a review or a check would send back."""
    if "verdict" in answer:
        return set(targets_of([answer]))
    return set() if answer.get("passed", True) else set(answer.get("affected_tasks", ()))


def arbitrate(reviews: Sequence[Facts], method: str, weights: Mapping[str, float]) -> Facts:
    """The fields of an `AggregatedVerdict`, without its decisions."""
    passes = 0
    pass_weight = fail_weight = Decimal(0)
    blocked = False
    for review in reviews:
        strength = _strength(weights.get(review["reviewer_agent_id"], review["weight"]), review["confidence"])
        if review["verdict"] == "pass":
            passes += 1
            pass_weight = _EXACT.add(pass_weight, strength)
        else:
            fail_weight = _EXACT.add(fail_weight, strength)
        blocked = blocked or has_blocking_issue(review)
    fails = len(reviews) - passes
    carried = pass_weight > fail_weight if method == "weighted" else passes > fails
    targets = targets_of(reviews)
    accepted = carried and not targets and not blocked
    disagreement = passes > 0 and fails > 0

    if accepted or not carried:
        result = "accepted" if accepted else "rejected"
    else:
        result = "rejected by a blocking issue" if blocked else "rejected by a veto"
    tally = f"{passes} pass, {fails} fail"
    if method == "weighted":
        tally += f", weighing {float(pass_weight):g} against {float(fail_weight):g}"
    return present(
        accepted=accepted,
        method=method if len(reviews) > 1 else "single",
        disagreement=disagreement,
        pass_votes=passes,
        fail_votes=fails,
        pass_weight=float(pass_weight),
        fail_weight=float(fail_weight),
        rework_targets=targets,
        summary=f"{tally}{' (disagreement)' if disagreement else ''}: {result}",
    )


def aggregate_reviews(decisions: Iterable[ReviewDecision], method: Method = "majority") -> AggregatedVerdict:
    """Arbitrate between two or more reviewers. A tie rejects, and one fail that names a task is a veto."""
    if method not in ("majority", "weighted"):
        raise InvalidInput(f"method is {quoted(method)}, but should be 'majority' or 'weighted'.")
    decisions = tuple(decisions)
    reviews = [review_parts(decision, {})[0] for decision in decisions]
    reviewers = Counter(decision.reviewer_agent_id for decision in decisions)
    if len(reviewers) < len(decisions):
        raise InvalidInput(f"Reviewer {reviewers.most_common(1)[0][0]!r} votes more than once. Keep one review each.")
    if len(reviewers) < 2:
        raise InvalidInput(f"A verdict needs at least two distinct reviewers, and there are {len(reviewers)}.")
    return AggregatedVerdict(decisions=decisions, **arbitrate(reviews, method, {}))
