"""Splitting the history, fitting a scorecard to one part, and trying it on the other."""

import math
from typing import Any

import numpy as np

from ledger.audit.scope import Scope
from ledger.calibration.figures import Held, figures
from ledger.calibration.fitting import Fit, Flags, fit
from ledger.calibration.history import Census, History, load
from ledger.calibration.result import Calibration
from ledger.calibration.thresholds import Budget, Threshold, choose
from ledger.calibration.trials import Trial, trials_of
from ledger.errors import InvalidInput
from ledger.numbers import counted
from ledger.protocol.model import require
from ledger.protocol.models.policy import Policy
from ledger.protocol.models.scorecard import FittedOn, Scorecard
from ledger.store.session import Session

_FOLDS = 5
_TRIED_RUNS = 5000  # The real rules take a while, and more would sharpen no figure by much.
_FEWEST_ROUNDS, _FEWEST_OF_A_KIND = 20, 3
_FAIR = 0.95
_FAVOURING = {"accept_at": 0.0, "reject_at": 0.0}


def calibrate(
    session: Session, base: Policy | None, max_false_accept: float | None, confidence: float, scope: Scope
) -> Calibration:
    require("base", base := Policy() if base is None else base, Policy)
    Scorecard(max_false_accept=max_false_accept, confidence=confidence)
    history = load(session, scope, base)
    if not history.run_ids:
        raise InvalidInput(
            f"No closed round{' with these labels' if scope else ''} is annotated, so there is nothing to learn from. "
            "Record the verdicts that were right, with annotate or with import --truth."
        )
    budget = None if max_false_accept is None else Budget(max_false_accept, confidence)
    return _Study(session, history, base, budget).result()


class _Study:
    def __init__(self, session: Session, history: History, base: Policy, budget: Budget | None) -> None:
        self._session, self._history, self._budget = session, history, budget
        # These bear on the figures, so they go wherever the policy is laid over another.
        pinned = {name: getattr(base, name) for name in ("min_reviewers", "require_full_panel", "vetoes")}
        self._base = base.model_copy(update=pinned | ({"weights": {}} if base.weights else {}))
        numbers: dict[str, int] = {}
        self._run_of = np.array([numbers.setdefault(run_id, len(numbers)) for run_id in history.run_ids])
        self._runs = list(numbers)
        self._notes = list(filter(None, [_too_little(history.good)]))
        self._may_decide = not self._notes

    def result(self) -> Calibration:
        policy, parts, more = self._certified(self._budget) if self._budget else self._cross_validated()
        card = policy.scorecard or Scorecard()
        found = figures(parts, card, self._base, self._history.costs)
        is_certified = bool(self._budget) and card.accept_at is not None
        if is_certified and not policy.spot_check:
            self._notes.append(
                "Nothing will show whether the budget still holds. Set spot_check, and label those runs."
            )
        if (panel := found["panel_size"]) and panel < policy.min_reviewers:
            self._notes.append(
                f"Many rounds have fewer than {policy.min_reviewers} votes. See the policy's min_reviewers."
            )
        return Calibration(
            policy,
            is_certified,
            len(self._runs),
            len(self._run_of),
            more_labels=more,
            notes=tuple(self._notes),
            **found,
        )

    def _fit(self, rounds: Flags) -> Fit:
        history = self._history
        return fit(history.votes[np.flatnonzero(rounds)], history.good[rounds], history.unlabelled)

    def _policy(self, fitted: Fit, rounds: Flags, **terms: Any) -> Policy:
        seen = self._history.seen if "max_false_accept" in terms else {}
        card = Scorecard(
            bias=fitted.bias,
            weights=dict(zip(self._history.reviewers, fitted.weights.tolist(), strict=True)),
            default_weight=fitted.default_weight,
            fitted_on=FittedOn(runs=len(np.unique(self._run_of[rounds])), rounds=int(rounds.sum()), reviewers=seen),
            **terms,
        )
        return self._base.model_copy(update={"method": "learned", "scorecard": card})

    def _trials(self, rounds: Flags) -> list[list[Trial]]:
        run_ids = [self._runs[number] for number in np.unique(self._run_of[rounds])]
        return list(trials_of(self._session, run_ids, self._base).values())

    def _held(self, runs: list[list[Trial]], fitted: Fit, seen: Flags, policy: Policy) -> Held:
        half = seen & (np.cumsum(seen) <= seen.sum() / 2)
        return Held(
            runs, policy, *(self._policy(f, r, **_FAVOURING) for f, r in ((fitted, seen), (self._fit(half), half)))
        )

    def _cross_validated(self) -> tuple[Policy, list[Held], None]:
        terms, parts = _FAVOURING if self._may_decide else {}, []
        is_large = len(self._runs) > _TRIED_RUNS
        for fold in range(1 if is_large else min(_FOLDS, len(self._runs))):
            held = self._run_of % _FOLDS == fold
            held &= self._run_of < _TRIED_RUNS * _FOLDS
            fitted = self._fit(~held)
            parts.append(self._held(self._trials(held), fitted, ~held, self._policy(fitted, ~held, **terms)))
        everything = np.ones(len(self._run_of), bool)
        return self._policy(self._fit(everything), everything, **terms), parts, None

    def _certified(self, budget: Budget) -> tuple[Policy, list[Held], int | None]:
        census = self._history.census
        by_spot_checks, unfairness = _fair_sample(census)
        fair = self._history.is_spot_check if by_spot_checks else np.ones(len(self._run_of), bool)
        numbers = np.unique(self._run_of[fair])
        # A third of all is for the fit, and runs outside the fair sample can serve for that.
        most = min(math.ceil(len(self._runs) * 2 / 3), max(_TRIED_RUNS, math.ceil(20 * budget.fewest)))
        held = np.isin(self._run_of, numbers[:most])
        fitted, runs = self._fit(~held), self._trials(held)
        terms: dict[str, Any] = {"max_false_accept": budget.errors, "confidence": budget.confidence}
        accepting = rejecting = Threshold(None, None)
        if self._may_decide and not unfairness and not held.all():
            scores = fitted.scores(self._history.votes)[~held]
            accepting, rejecting = _thresholds(runs, self._policy(fitted, ~held, **terms, **_FAVOURING), scores, budget)
        policy = self._policy(
            fitted, ~held, accept_at=accepting.score, reject_at=rejecting.score and -rejecting.score, **terms
        )
        more = accepting.more_runs and math.ceil(accepting.more_runs * (1 if by_spot_checks else 1.5))
        if unfairness:
            self._notes.append(unfairness)
        elif not self._may_decide:
            more = max(math.ceil(7.5 * budget.fewest) - len(self._runs), _FEWEST_ROUNDS)
        elif accepting.score is None and not more:
            self._notes.append(
                f"Even its surest acceptances were wrong more often than {100 * budget.errors:g}% of the time, or were "
                "too few. More labels are unlikely to help: allow more errors, or find better reviewers."
            )
        return policy, [self._held(runs, fitted, ~held, policy)], more


def _thresholds(runs: list[list[Trial]], favouring: Policy, scores: Any, budget: Budget) -> tuple[Threshold, Threshold]:
    """The second is of the negated scores. A round with no label is an error to accept, since it may have been bad."""
    tried = [[(trial.under(favouring), trial.good) for trial in run] for run in runs]
    accepts = [[(outcome.score, good is not True) for outcome, good in run if outcome.accepts] for run in tried]
    rejects = [
        [(-outcome.score, good) for outcome, good in run if outcome.rejects and good is not None] for run in tried
    ]
    return choose(scores, accepts, budget), choose(-scores, rejects, budget)


def _too_little(good: Flags) -> str | None:
    passes, fails = int(good.sum()), int((~good).sum())
    if len(good) >= _FEWEST_ROUNDS and min(passes, fails) >= _FEWEST_OF_A_KIND:
        return None
    return (
        f"The labels are too few, or too much of one kind: {passes:,} pass and {fails:,} fail. It takes at least "
        f"{_FEWEST_ROUNDS}, with {_FEWEST_OF_A_KIND} of each. Until then, this policy leaves every score to a person."
    )


def _fair_sample(census: Census) -> tuple[bool, str | None]:
    """Whether to certify on the spot checks, or why nothing can be certified."""
    if census.annotated >= _FAIR * census.runs and not census.cut_short:
        return False, None
    if census.spot_checks and census.annotated_spot_checks >= _FAIR * census.spot_checks:
        return True, None
    if census.spot_checks:
        lack = f"only {census.annotated_spot_checks:,} of {counted(census.spot_checks, 'spot check')} are annotated"
        way_out = "Label the rest."
    else:
        lack = f"only {census.annotated:,} of {counted(census.runs, 'run')} are annotated"
        if census.annotated >= _FAIR * census.runs:
            lack = f"{counted(census.cut_short, 'run')} did not hear the whole panel"
        way_out = "Label every run, or set spot_check and label the runs that it picks."
    return False, f"A guarantee needs a fair sample, and {lack}. Whoever chose them may have left errors out. {way_out}"
