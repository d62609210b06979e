"""What a guarantee rests on: whether the labels are a fair sample, and what else it takes for granted."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from scipy.special import bdtrc

from ledger.calibration.fitting import Flags
from ledger.calibration.history import Census
from ledger.calibration.result import Rate
from ledger.calibration.thresholds import Budget
from ledger.calibration.trials import Acceptance, Trial
from ledger.numbers import counted
from ledger.protocol.models.policy import Policy
from ledger.protocol.models.scorecard import Scorecard

FEWEST_ROUNDS = 20
_FEWEST_OF_A_KIND = 3
_FAIR = 0.95
_BY_CHANCE = 0.02  # that some part of the runs seems to break a budget which they all keep
_WINDOWS = (25, 50, 100, 200, 400, 800)  # runs
RECENT = _WINDOWS[-1]

K = TypeVar("K")


class Sample(NamedTuple):
    is_of_spot_checks: bool
    unfairness: str | None = None


def too_little(good: Flags) -> str | None:
    passes, fails = int(good.sum()), int((~good).sum())
    if len(good) >= FEWEST_ROUNDS and min(passes, fails) >= _FEWEST_OF_A_KIND:
        return None
    return (
        f"The labels are too few, or too much of one kind: {passes:,} pass and {fails:,} fail. It takes at least "
        f"{FEWEST_ROUNDS}, with {_FEWEST_OF_A_KIND} of each. Until then, this policy leaves every score to a person."
    )


def _unfair(lack: str, way_out: str) -> str:
    return f"A guarantee needs a fair sample, and {lack}. {way_out}"


def sample_of(census: Census) -> Sample:
    are_all_labelled = census.annotated >= _FAIR * census.runs
    if are_all_labelled and not census.cut_short:
        return Sample(False)
    if not census.spot_checks:
        lack = f"only {census.annotated:,} of {counted(census.runs, 'run')} are annotated, so errors may be left out"
        if are_all_labelled:
            lack = f"{counted(census.cut_short, 'run')} did not hear the whole panel"
        return Sample(False, _unfair(lack, "Label every run, or set spot_check and label the runs that it picks."))
    if census.annotated_spot_checks < _FAIR * census.spot_checks:
        lack = f"only {census.annotated_spot_checks:,} of {counted(census.spot_checks, 'spot check')} are annotated"
        return Sample(True, _unfair(lack, "Label the rest."))
    if census.could_be_picked < _FAIR * census.since_spot_checks:
        exempt = census.since_spot_checks - census.could_be_picked
        lack = f"since the spot checks began, {counted(exempt, 'run')} could not have been picked"
        return Sample(True, _unfair(lack, "Keep spot_check on, or choose the runs that had it by a label."))
    return Sample(True)


def hidden_errors(unlabelled: Rate, labelled: Rate, wrong: Rate, budget: Budget) -> tuple[bool, str | None]:
    """Given how many runs of each kind a policy would accept: whether the unlabelled ones undo its guarantee."""
    if not (hidden := unlabelled.count):
        return False, None
    accepted = hidden + labelled.count
    said = f"{hidden:,} of about {accepted:,} runs that it would accept have no label"
    could_break_it = hidden + (wrong.rate or 0) * labelled.count > budget.errors * accepted
    are_unlike_the_others = _is_too_many(hidden, unlabelled.of, labelled.rate or 0, 0.01)
    if _is_too_many(hidden, accepted, 1 - _FAIR, 0.05) or (could_break_it and are_unlike_the_others):
        return True, _unfair(said, "Label those.")
    return False, f"{said.capitalize()}. The guarantee takes it that they are like the others."


def _is_too_many(count: int, of: int, share: float, chance: float) -> bool:
    return count > 0 and bool(bdtrc(count - 1, of, share) < chance)


def _breaks(parts: Mapping[K, Sequence[bool]], budget: Budget) -> tuple[K, str] | None:
    """The part whose acceptances, each wrong or not, are most clearly over the budget, if any is."""

    def chance(key: K) -> float:
        return float(bdtrc(sum(parts[key]) - 1, len(parts[key]), budget.errors))

    worst = min((key for key in parts if any(parts[key])), key=chance, default=None)
    if worst is None or chance(worst) * len(parts) >= _BY_CHANCE:
        return None
    return worst, f"{sum(parts[worst]):,} of its {len(parts[worst]):,} acceptances would have been wrong"


def drift(latest: Sequence[tuple[str, Acceptance | None]], budget: Budget) -> str | None:
    """A long good record must not hide that the newest runs, each with its time, break the budget."""
    sizes = {min(size, len(latest)) for size in _WINDOWS}
    parts = {size: [one.is_wrong for _, one in latest[:size] if one] for size in sorted(sizes)}
    if not (found := _breaks(parts, budget)):
        return None
    size, said = found
    return (
        f"The reviewers or the work have changed: in the latest {size:,} annotated runs, {said}. "
        f"Learn from the runs since the change alone, as with --since {latest[size - 1][0]}."
    )


def poor_model(acceptances: Iterable[Acceptance], card: Scorecard, budget: Budget) -> str | None:
    """Nor may a reviewer's good model or prompt hide a bad one."""
    parts = defaultdict[str, list[bool]](list)
    for trial, is_wrong in acceptances:
        for ballot in trial.ballots:
            seen = card.fitted_on.reviewers[name := ballot["reviewer_agent_id"]]
            if len(seen.models) > 1 or len(seen.prompts) > 1:
                used = f"the model {ballot.get('model', '')!r} and the prompt {ballot.get('prompt_id', '')!r}"
                parts[f"{name} had {used}"].append(is_wrong)
    if not (found := _breaks(parts, budget)):
        return None
    return "Where {}, {}. Choose the runs of today's panel, with --since or --label.".format(*found)


def assumptions(runs: Sequence[list[Trial]], policy: Policy) -> Iterator[str]:
    """Of a certified policy."""
    failed = {
        check.facts["criterion"] for run in runs for trial in run for check in trial.state.rounds[-1].failed_checks()
    }
    if unrequired := sorted(failed.difference(policy.required_checks)):
        yield f"It counts on the checks {unrequired[:5]}, and does not require them. Put them in required_checks."
    seen = policy.scorecard.fitted_on.reviewers if policy.scorecard else {}
    if mixed := [name for name, used in seen.items() if len(used.models) > 1 or len(used.prompts) > 1]:
        yield f"{', '.join(mixed[:5])} used several models or prompts. It holds for that mix, and not for each alone."
    if policy.max_review_cycles and all(len(run) == 1 for run in runs):
        yield (
            "No annotated run was reworked, so it holds for first rounds. Rework gives bad work more tries: set "
            "max_review_cycles to 0, or watch ledger.guarantees."
        )
    if not policy.spot_check:
        yield "Nothing will show whether the budget still holds. Set spot_check, and label those runs."
