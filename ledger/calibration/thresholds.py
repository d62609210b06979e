"""Choosing a threshold whose errors keep a budget, by tests in a fixed order.

The order is set before the certifying runs are looked at, and the first failure ends it. So trying many thresholds
costs no confidence.
"""

import math
from collections.abc import Sequence
from itertools import dropwhile
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, expit

from ledger.calibration.fitting import DECIMALS, Floats

Try = tuple[float, bool]  # a round's score, and whether passing the threshold there would be an error

_STEP = 10.0**-DECIMALS
_NEARLY = 0.92  # The fit is too sure of itself, so a stricter start that is nearly as likely to pass is better.
_MOST_RUNS = 10_000_000


class Budget(NamedTuple):
    errors: float
    confidence: float

    @property
    def fewest(self) -> float:
        """How many cases, with no error, it takes to show that it is kept."""
        return math.log1p(-self.confidence) / math.log1p(-self.errors)

    def is_kept(self, wrong: int, cases: int) -> bool:
        return cases > 0 and bool(bdtr(wrong, cases, self.errors) <= 1 - self.confidence)


class Threshold(NamedTuple):
    score: float | None
    more_runs: int | None  # to certify on, that might give one, or a looser one


def choose(fit_scores: Floats, ways: Sequence[Sequence[Sequence[Try]]], budget: Budget) -> Threshold:
    """The lowest positive score that passes for each way in which the runs could go.

    A run counts once, at its first try that reaches the threshold.
    """
    runs = ways[0]
    steps = np.percentile(fit_scores, range(95, -1, -5), method="lower")
    candidates = sorted(
        {round(max(math.floor(round(s / _STEP, 6)) * _STEP, _STEP), DECIMALS) for s in steps}, reverse=True
    )
    share_needed = max(0.2, 1.5 * budget.fewest / max(len(runs), 1))
    wide = [score for score in candidates if np.mean(fit_scores >= score - 1e-9) >= share_needed]
    wide = wide or candidates[-1:]

    def room(score: float) -> float:
        """How likely its test is to pass, by the fit's own odds. Too strict a start has too few cases."""
        reached = fit_scores[fit_scores >= score - 1e-9]
        return float((budget.errors - expit(-reached).mean()) * math.sqrt(len(reached))) if len(reached) else 0

    chosen, enough = None, _NEARLY * max(map(room, wide))
    for score in dropwhile(lambda score: enough > 0 and room(score) < enough, wide):
        if not all(budget.is_kept(*_errors(way, score)) for way in ways):
            break
        chosen = score
    looser = (score for score in candidates if chosen is None or score < chosen)
    by_way = ([_more_runs(*_errors(way, score), len(runs), budget) for way in ways] for score in looser)
    needs = [max(filter(None, more)) for more in by_way if all(more)]
    return Threshold(chosen, min(needs, default=None))


def _errors(runs: Sequence[Sequence[Try]], threshold: float) -> tuple[int, int]:
    firsts = [next((is_wrong for score, is_wrong in tries if score >= threshold), None) for tries in runs]
    return firsts.count(True), len(runs) - firsts.count(None)


def _more_runs(wrong: int, cases: int, runs: int, budget: Budget) -> int | None:
    """If errors went on at their rate, which is taken a little higher than it was seen."""
    if cases < 5 or wrong / cases >= budget.errors:
        return None
    rate = min((wrong + 0.5) / cases, (wrong / cases + budget.errors) / 2)
    total = runs
    while (total := math.ceil(total * 1.1)) < _MOST_RUNS:
        expected = total * cases // runs
        if expected >= 1.5 * budget.fewest and budget.is_kept(round(rate * expected), expected):
            return total - runs
    return None
