"""Splitting the history, fitting a scorecard to one part, and trying it on the other."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from ledger.calibration.fairness import (
    FEWEST_ROUNDS,
    RECENT,
    assumptions,
    drift,
    hidden_errors,
    poor_model,
    sample_of,
    too_little,
)
from ledger.calibration.figures import Held, cautions, figures
from ledger.calibration.fitting import Fit, Flags, Floats, fit
from ledger.calibration.history import History, latest_runs, load, unlabelled_runs
from ledger.calibration.result import Calibration, Rate
from ledger.calibration.thresholds import Budget, Threshold, Try, choose
from ledger.calibration.trials import Acceptance, Outcome, Trial, acceptance, reached, trials_of
from ledger.errors import InvalidInput
from ledger.protocol.model import require
from ledger.protocol.models.policy import Policy
from ledger.protocol.models.scorecard import FittedOn, Scorecard
from ledger.queries.scope import Scope
from ledger.store.connections.session import Session

_FOLDS = 5
_CERTIFYING = 2 / 3  # of the runs
_COVERED = 0.2  # of those, by the strictest threshold that is tried
_TRIED_RUNS = 5000  # The real rules take a while, and more would sharpen no figure by much.
_OUT_OF_REACH = (
    "Even its surest acceptances were wrong more often than {:g}% of the time, or there were hardly any. More labels "
    "are unlikely to help: allow more errors, or find better reviewers."
)
_FAVOURING = {"accept_at": 0.0, "reject_at": 0.0}


def calibrate(
    session: Session, base: Policy | None, max_false_accept: float | None, confidence: float, scope: Scope
) -> Calibration:
    require("base", base := Policy() if base is None else base, Policy)
    Scorecard(max_false_accept=max_false_accept, confidence=confidence or 0)  # It checks them.
    history = load(session, scope, base)
    if not history.run_ids:
        raise InvalidInput(
            f"No closed round{' among these runs' if scope else ''} is annotated, so there is nothing to learn from. "
            "Record the verdicts that were right, with annotate or with import --truth."
        )
    budget = None if max_false_accept is None else Budget(max_false_accept, confidence)
    return _Study(session, scope, history, base, budget).result()


class _Study:
    def __init__(self, session: Session, scope: Scope, history: History, base: Policy, budget: Budget | None) -> None:
        self._session, self._scope, self._history, self._budget = session, scope, history, budget
        # These bear on the figures, so they go wherever the policy is laid over another.
        pinned = {name: getattr(base, name) for name in ("min_reviewers", "require_full_panel", "vetoes")}
        self._base = base.model_copy(update=pinned | ({"weights": {}} if base.weights else {}))
        numbers: dict[str, int] = {}
        self._run_of = np.array([numbers.setdefault(run_id, len(numbers)) for run_id in history.run_ids])
        self._runs = list(numbers)
        self._notes = list(filter(None, [too_little(history.good)]))
        self._may_decide = not self._notes

    def result(self) -> Calibration:
        policy, parts, more = self._certified(self._budget) if self._budget else self._cross_validated()
        card = policy.scorecard or Scorecard()
        found = figures(parts, card, self._base, self._history.costs)
        is_certified = bool(self._budget) and card.accept_at is not None
        self._notes += cautions(found, policy, self._history.votes)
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
        history = self._history
        panel: Any = {"reviewers": history.seen, "regulars": history.regulars} if "max_false_accept" in terms else {}
        card = Scorecard(
            bias=fitted.bias,
            weights=dict(zip(history.reviewers, fitted.weights.tolist(), strict=True)),
            default_weight=fitted.default_weight,
            fitted_on=FittedOn(runs=len(np.unique(self._run_of[rounds])), rounds=int(rounds.sum()), **panel),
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
        sample = sample_of(self._history.census)
        is_by_spot_checks = sample.is_of_spot_checks and not sample.unfairness
        fair = np.unique(self._run_of[self._history.is_spot_check] if is_by_spot_checks else self._run_of)
        # A third of all is for the fit, and runs outside the fair sample can serve for that.
        most = min(math.ceil(len(self._runs) * _CERTIFYING), max(_TRIED_RUNS, math.ceil(20 * budget.fewest)))
        held = np.isin(self._run_of, fair[:most])
        fitted, runs = self._fit(~held), self._trials(held)
        with_thresholds = partial(
            self._policy, fitted, ~held, max_false_accept=budget.errors, confidence=budget.confidence
        )
        policy, more = with_thresholds(), None
        if sample.unfairness:
            self._notes.append(sample.unfairness)
        elif not self._may_decide:
            more = max(math.ceil(budget.fewest / _COVERED / _CERTIFYING) - len(self._runs), FEWEST_ROUNDS)
        else:
            accepting, reject_at = _thresholds(runs, with_thresholds, fitted.scores(self._history.votes)[~held], budget)
            policy = with_thresholds(accept_at=accepting.score, reject_at=reject_at)
            more = accepting.more_runs and math.ceil(
                accepting.more_runs * (1 if is_by_spot_checks else 1 / _CERTIFYING)
            )
            if is_by_spot_checks:
                self._notes.append(f"Only spot checks can certify it, and {len(fair):,} are labelled.")
            if accepting.score is None:
                self._notes += [] if more else [_OUT_OF_REACH.format(100 * budget.errors)]
            elif self._is_undone(policy, budget, runs, len(fair), is_by_spot_checks):
                policy, more = with_thresholds(), None
            else:
                self._notes += assumptions(runs, policy)
        return policy, [self._held(runs, fitted, ~held, policy)], more

    def _is_undone(
        self, policy: Policy, budget: Budget, runs: list[list[Trial]], labelled: int, is_by_spot_checks: bool
    ) -> bool:
        """A budget that is kept on the whole may not be by the latest runs, by one model, or by those with no label."""

        def tried(run_ids: list[str]) -> list[Acceptance | None]:
            return [acceptance(run, policy) for run in trials_of(self._session, run_ids, self._base).values()]

        def scaled(some: list[Acceptance | None], of: int) -> Rate:
            rate = Rate.among([bool(one) for one in some]).rate
            return Rate(round((rate or 0) * of), of, rate)

        held = [acceptance(run, policy) for run in runs]
        latest = latest_runs(self._session, self._scope, is_by_spot_checks, RECENT)
        if reason := drift(list(zip(latest.values(), tried(list(latest)), strict=True)), budget) or poor_model(
            filter(None, held), policy.scorecard or Scorecard(), budget
        ):
            self._notes.append(reason)
            return True
        unlabelled = unlabelled_runs(self._session, self._scope, is_by_spot_checks)
        wrong = Rate.among([one.is_wrong for one in held if one])
        hidden = scaled(tried(unlabelled[: _TRIED_RUNS // 10]), len(unlabelled))
        is_unfair, note = hidden_errors(hidden, scaled(held, labelled), wrong, budget)
        self._notes += filter(None, [note])
        return is_unfair


def _thresholds(
    runs: list[list[Trial]], with_thresholds: Callable[..., Policy], scores: Floats, budget: Budget
) -> tuple[Threshold, float | None]:
    """To accept, and to reject. A round with no label is an error to accept, since it may have been bad."""

    def acceptances(run: Iterable[tuple[Outcome, bool | None]]) -> list[Try]:
        return [(outcome.score, good is not True) for outcome, good in run if outcome.accepts]

    favouring = with_thresholds(**_FAVOURING)
    tried = [[(trial.under(favouring), trial.good) for trial in run] for run in runs]
    rejections = [[(-one.score, good) for one, good in run if one.rejects and good is not None] for run in tried]
    reject_at = (negated := choose(-scores, [rejections], budget).score) and -negated
    # Whether a run goes on after a person has seen it is up to them, so the budget must hold either way.
    unaided = with_thresholds(accept_at=0.0, reject_at=reject_at)
    ways = [[acceptances(reached(run, unaided)) for run in runs], list(map(acceptances, tried))]
    return choose(scores, ways, budget), reject_at
