"""Logistic regression on the votes, with weights that cannot be negative.

Judges err together, which a regression allows for and a count of agreement does not. Yet in a large crowd most
reviewers meet few labels. So each weight is drawn towards m + k·d, where d is how well its reviewer agrees with the
rest, and the labels decide m and k. Where agreement misleads, k comes out as 0.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_array, vstack
from scipy.special import expit, logit

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

DECIMALS = 3
_FOLDS = 5
_FAINT = 1 / 25
_PLENTY = 3000  # rounds, beyond which the prior hardly matters


class Prior(NamedTuple):
    pull: float  # towards m + k·d
    toll: float  # on each unit of weight


_PRIORS = (Prior(1, 0), Prior(10, 0), Prior(0.3, 3))  # for a mixed panel, a crowd, and a panel with few good members


class Fit(NamedTuple):
    bias: float
    weights: Floats
    default_weight: float

    def scores(self, votes: csr_array) -> Floats:
        return np.asarray(votes @ self.weights + self.bias)


def fit(votes: csr_array, good: Flags, unlabelled: csr_array) -> Fit:
    agreement = _agreement(csr_array(vstack([votes[:20_000], unlabelled])))

    def loss_on_unseen_rounds(prior: Prior) -> float:
        folds = np.arange(len(good)) * _FOLDS // len(good)
        parts = ((folds == fold, np.flatnonzero(folds != fold)) for fold in range(_FOLDS))
        scores = (_regress(votes[rest], good[rest], agreement, prior).scores(votes)[held] for held, rest in parts)
        return _log_loss(np.concatenate(list(scores)), good)

    prior = min(_PRIORS, key=loss_on_unseen_rounds) if _FOLDS <= len(good) < _PLENTY else _PRIORS[0]
    bias, weights, default = _regress(votes, good, agreement, prior)
    weights[weights < weights.max(initial=0) * _FAINT] = 0  # So that its reviewer can go, and no score changes.
    return Fit(round(bias, DECIMALS) + 0.0, weights.round(DECIMALS), round(default, DECIMALS))


def _log_loss(scores: Floats, good: Flags) -> float:
    return float(np.logaddexp(0, np.where(good, -scores, scores)).sum())


def _agreement(votes: csr_array) -> Floats:
    """Each reviewer's log odds of being right, as Dawid and Skene's method finds them with no label."""
    given, believed = abs(votes).sum(axis=0), expit(votes.sum(axis=1))
    odds = np.zeros(votes.shape[1])
    for _ in range(20 if given.any() else 0):
        right = (given + votes.T @ (2 * believed - 1)) / 2
        odds = logit(np.clip((right + 4 * right.sum() / given.sum()) / (given + 4), 0.001, 0.999))
        believed = expit(votes @ odds + logit(np.clip(believed.mean(), 0.001, 0.999)))
    return np.maximum(odds, 0)


def _blind(votes: csr_array, good: Flags) -> Flags:
    """Those who vote on good work as they do on bad. One who always passes would otherwise take over the bias."""
    given = [abs(votes).sign().T @ side.astype(float) for side in (good, ~good)]
    leans = [
        votes.T @ side.astype(float) / np.maximum(count, 1) for side, count in zip((good, ~good), given, strict=True)
    ]
    return np.asarray((np.minimum(*given) >= 15) & (leans[0] - leans[1] < 0.02))


def _regress(votes: csr_array, good: Flags, agreement: Floats, prior: Prior) -> Fit:
    by_reviewer, (pull, toll) = votes.T, prior

    def loss_and_slope(point: Floats) -> tuple[float, Floats]:
        (bias, m, k), weights = point[:3], point[3:]
        scores, apart = votes @ weights + bias, weights - m - k * agreement
        errors = expit(scores) - good
        penalty = (pull * apart @ apart + m * m + k * k) / 2 + 0.05 * bias * bias + toll * weights.sum()
        slopes = [errors.sum() + 0.1 * bias, m - pull * apart.sum(), k - pull * apart @ agreement]
        return _log_loss(scores, good) + penalty, np.concatenate([slopes, by_reviewer @ errors + pull * apart + toll])

    bounds = [
        (-np.inf, np.inf),
        *((0.0, 0 if is_blind else np.inf) for is_blind in (False, False, *_blind(votes, good))),
    ]
    best = minimize(loss_and_slope, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-8).x
    return Fit(float(best[0]), best[3:], float(best[1] + best[2] * np.median(agreement)))
