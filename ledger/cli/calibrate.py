"""The command that learns a policy, and its result in plain words."""

import json
from typing import TYPE_CHECKING, Any

import click

from ledger.cli.options import db_option, json_option, label_option, policy_from, since_option
from ledger.cli.output import say, say_json, table
from ledger.cli.target import opened
from ledger.numbers import counted, share

if TYPE_CHECKING:
    from ledger.calibration.result import Calibration, Rate

_MEMBERS_SHOWN = 12
_ADVICE = {
    "trust": "trust",
    "keep": "keep",
    "veto": "keep, for its vetoes",
    "quorum": "keep, only for the quorum",
    "drop": "stop paying: adds nothing",
}


def _fraction(context: click.Context, option: click.Parameter, given: str | None) -> float | None:
    from ledger.protocol.loose.values import quantity

    if given is not None and not (isinstance(number := quantity("", given), float) and 0 <= number <= 1):
        raise click.BadParameter(f"{given[:60]!r} should be a share, such as 5% or 0.05.")
    return None if given is None else number


@click.command()
@click.option("-o", "--output", metavar="FILE", help="Save the policy, for --policy.")
@click.option("--max-false-accept", metavar="SHARE", callback=_fraction, help="Of acceptances, how many may be wrong.")
@click.option("--confidence", metavar="SHARE", callback=_fraction, default="90%", help="In that budget. Default: 90%.")
@click.option("--policy", "--base", "policy_file", metavar="FILE", help="The other fields of the policy.")
@click.option("--spot-check", metavar="SHARE", callback=_fraction, help="Of runs, how many are picked to be labelled.")
@click.option("--stop-early", is_flag=True, help="Ask only the reviewers who can still change the verdict.")
@click.option("--no-vetoes", is_flag=True, help="Weigh every objection, and let none stand against the score.")
@label_option
@since_option
@db_option
@json_option
def calibrate(
    output: str | None,
    policy_file: str | None,
    spot_check: float | None,
    stop_early: bool,
    no_vetoes: bool,
    db: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Learn from the annotated rounds whom to trust, and how far."""
    from ledger.files import writing
    from ledger.protocol.models.policy import Policy

    changes: dict[str, object] = {
        "spot_check": spot_check,
        "stop_early": stop_early or None,
        "vetoes": [] if no_vetoes else None,
    }
    base = policy_from(policy_file, None) or Policy()
    with opened(db) as ledger:
        result = ledger.calibrate(
            base.model_copy(update={k: v for k, v in changes.items() if v is not None}), **options
        )
    if output is not None:
        with writing(output) as file:
            file.write(json.dumps(result.policy.model_dump(mode="json", exclude_unset=True), indent=2).encode() + b"\n")
    if as_json:
        return say_json(result.to_dict())
    show(result)
    say(f"Saved the policy to {output}. Try it with what-if --policy." if output else "Save the policy with -o FILE.")


def _said(rate: "Rate") -> str:
    return share(rate.count, rate.of)


def show(result: "Calibration") -> None:
    say(f"{counted(result.annotated_rounds, 'annotated round')}. Every figure is of rounds that the fit did not see.")
    say()
    _members(result)
    say()
    rows = [("the learned policy", _said(result.accuracy)), ("the majority", _said(result.majority_accuracy))]
    if result.best_member:
        rows.append((f"{result.best_member} alone", _said(result.best_member_accuracy)))
        if result.best_member_accuracy.of != result.accuracy.of:
            rows.append(("the learned policy, on the same rounds", _said(result.accuracy_on_best_members_rounds)))
    table(("deciding by", "is right in"), rows)
    say()
    _promise(result)
    say(f"Accepts by itself: {_said(result.accepted)}. Of those, wrong: {_said(result.false_accepts)}.")
    say(f"Of those that it rejects, vetoes included, wrong: {_said(result.false_rejects)}.")
    say(f"Left to people as doubtful: {_said(result.left_to_people)}.")
    if result.rejected_to_people.count:
        say(f"Rejected, and left to people for want of a task or a rework: {_said(result.rejected_to_people)}.")
    if result.calls and result.calls_if_stopping_early:
        stops_early = result.policy.stop_early and result.policy.vetoes == ()
        saving = result.calls - result.calls_if_stopping_early >= 0.1 and not stops_early
        tried = counted(result.call_rounds, "round")
        hint = f", or {result.calls_if_stopping_early:.1f} with --stop-early --no-vetoes" if saving else ""
        say(f"Reviewer calls a round: {result.calls:.1f} of {result.panel_size:.1f}{hint}, on {tried}.")
    _labels(result)
    for note in result.notes:
        say(note)


def _members(result: "Calibration") -> None:
    shown, rest = result.members[:_MEMBERS_SHOWN], result.members[_MEMBERS_SHOWN:]
    costs = any(member.cost is not None for member in shown)
    rows = [
        (
            m.reviewer_agent_id,
            f"{m.weight:.2f}",
            _said(m.accuracy),
            *[m.cost and f"{m.cost:.3g}"] * costs,
            _ADVICE[m.advice],
        )
        for m in shown
    ]
    table(("reviewer", "weight", "is right in", *["cost a call"] * costs, "advice"), rows)
    if rest:
        idle = sum(member.advice == "drop" for member in rest)
        say(f"and {len(rest):,} more, of whom {idle:,} add nothing. --json lists them.")


def _promise(result: "Calibration") -> None:
    card = result.policy.scorecard
    if not (card and card.max_false_accept and card.confidence):
        return say("No guarantee was asked for. To bound wrong acceptances, give --max-false-accept 5%.")
    budget = f"at most {100 * card.max_false_accept:g}% of its acceptances are wrong"
    if result.certified:
        return say(f"Certified, with {100 * card.confidence:g}% confidence: {budget}, on work like this.", "accepted")
    say(f"Not certified: the labels do not show that {budget}. So it accepts nothing by itself.", "rework")


def _labels(result: "Calibration") -> None:
    whole, half = result.accuracy, result.accuracy_with_half_the_labels
    if result.more_labels:
        gain = "let it accept more by itself" if result.certified else "certify it"
        say(f"More labels: about {counted(result.more_labels, 'more annotated run')} might {gain}.")
    elif whole.of and result.policy.scorecard and result.policy.scorecard.accept_at is not None:
        # A gain of a few rounds is luck.
        is_gaining = whole.count - half.count > max(0.01 * whole.of, 0.25 * whole.of**0.5)
        outlook = "More should still help" if is_gaining else "More would add little accuracy"
        say(f"More labels: with half of them it was right in {_said(half)}. {outlook}.")
