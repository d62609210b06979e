"""The ways to count votes: what a vote weighs, and what the two sides come to."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import MAX_PREC, Context, Decimal
from functools import lru_cache
from typing import Literal

from ledger.protocol.models.policy import Method, Policy
from ledger.protocol.models.scorecard import Scorecard

Result = Literal["accept", "reject", "uncertain", "uncalibrated"]

# Sums are of the numbers as written: in floats 1.5 * 0.8 would beat 2 * 0.6.
_EXACT = Context(prec=MAX_PREC)


@lru_cache(maxsize=4096)
def _written(number: float) -> Decimal:
    return Decimal(repr(number))


@lru_cache(maxsize=4096)
def _strength(weight: float, confidence: float, is_learned: bool) -> Decimal:
    sureness = _written(confidence)
    if is_learned:  # A coin is right half of the time.
        sureness = max(_EXACT.fma(sureness, 2, -1), Decimal(0))
    return _EXACT.multiply(_written(weight), sureness)


def strength(policy: Policy, reviewer: str, own_weight: float, confidence: float) -> Decimal:
    return _strength(policy.weight_of(reviewer, own_weight), confidence, policy.method == "learned")


@dataclass(slots=True)
class Side:
    reviewers: list[str]
    weight: Decimal = Decimal(0)

    def add(self, reviewer: str, weight: Decimal) -> None:
        self.reviewers.append(reviewer)
        self.weight = _EXACT.add(self.weight, weight)


def score_of(card: Scorecard, passes: Side, fails: Side) -> Decimal:
    return _EXACT.add(_written(card.bias), _EXACT.subtract(passes.weight, fails.weight))


def _by_score(card: Scorecard, passes: Side, fails: Side) -> Result:
    score = score_of(card, passes, fails)
    if card.reject_at is not None and score <= _written(card.reject_at):
        return "reject"
    # The bias alone could accept what everyone failed.
    is_enough = card.accept_at is not None and score >= _written(card.accept_at) and passes.weight > 0
    return "accept" if is_enough else "uncertain"


CARRIES: dict[Method, Callable[[Side, Side], bool]] = {
    "majority": lambda passes, fails: len(passes.reviewers) > len(fails.reviewers),
    "weighted": lambda passes, fails: passes.weight > fails.weight,
    "unanimous": lambda passes, fails: bool(passes.reviewers) and not fails.reviewers,
}


def result_of(policy: Policy, passes: Side, fails: Side) -> Result:
    if card := policy.card:
        return _by_score(card, passes, fails)
    return "accept" if CARRIES[policy.method](passes, fails) else "reject"
