"""What a guarantee rests on: whether the labels are a fair sample, and what else it takes for granted."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scipy.special import bdtrc

from ledger.calibration.fitting import Flags
from ledger.calibration.history import Census
from ledger.calibration.trials import Trial
from ledger.numbers import counted
from ledger.protocol.models.policy import Policy

FEWEST_ROUNDS = 20
_FEWEST_OF_A_KIND = 3
_FAIR = 0.95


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


def hidden_errors(unlabelled: int, labelled: int) -> tuple[bool, str | None]:
    """Of the runs that a policy would accept: whether too many have no label, and what to say of them."""
    if not unlabelled:
        return False, None
    said = f"{unlabelled:,} of about {unlabelled + labelled:,} runs that it would accept have no label"
    if bdtrc(unlabelled - 1, unlabelled + labelled, 1 - _FAIR) < 0.05:
        return True, _unfair(said, "Label those.")
    return False, f"{said.capitalize()}. The guarantee takes it that they are like the others."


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
