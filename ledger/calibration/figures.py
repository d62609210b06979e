"""Counting what a policy does on rounds that its fit did not see."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

from scipy.special import betaincinv

from ledger.calibration.result import Advice, Member, Rate
from ledger.calibration.trials import Trial, loop_opening
from ledger.protocol.models.policy import Policy
from ledger.protocol.models.scorecard import Scorecard
from ledger.protocol.rules.objections import is_veto

_CALLS_TRIED = 4000  # votes


class Held(NamedTuple):
    """Runs that were held out, and the policies that were fitted without them."""

    runs: list[list[Trial]]
    policy: Policy
    favouring: Policy  # It leaves no score to people.
    with_half: Policy


def figures(parts: Sequence[Held], card: Scorecard, base: Policy, costs: dict[str, float]) -> dict[str, Any]:
    labelled = [(part, trial) for part in parts for run in part.runs for trial in run if trial.good is not None]
    right = [trial.under(part.favouring).accepts == trial.good for part, trial in labelled]
    majority = base.model_copy(update={"method": "majority", "scorecard": None})
    votes = defaultdict[str, list[tuple[bool, bool]]](list)  # whether the reviewer was right, and whether the score was
    for (_, trial), is_right in zip(labelled, right, strict=True):
        for ballot in trial.ballots:
            votes[ballot["reviewer_agent_id"]].append(((ballot["verdict"] == "pass") == trial.good, is_right))
    on_bad_work = (ballot for _, trial in labelled if not trial.good for ballot in trial.ballots)
    vetoed = set(filter(base.holds_veto, (ballot["reviewer_agent_id"] for ballot in on_bad_work if is_veto(ballot))))
    accuracy = {name: Rate.among([own for own, _ in cast]) for name, cast in votes.items()}
    members = _members(card, accuracy, vetoed, base, costs)
    best = max((member for member in members if member.accuracy.of > 1), key=_surely_right, default=None)
    return {
        "accuracy": Rate.among(right),
        "majority_accuracy": Rate.among([trial.under(majority).accepts == trial.good for _, trial in labelled]),
        "accuracy_with_half_the_labels": Rate.among(
            [t.under(part.with_half).accepts == t.good for part, t in labelled]
        ),
        "best_member": best and best.reviewer_agent_id,
        "best_member_accuracy": best.accuracy if best else Rate.among([]),
        "accuracy_on_best_members_rounds": Rate.among(
            [ours for _, ours in votes[best.reviewer_agent_id]] if best else []
        ),
        "members": members,
        **_by_itself(parts),
        **_calls(parts),
    }


def _surely_right(member: Member) -> float:
    """The lower end of an interval, so that a few lucky votes do not make a best member."""
    right, votes = member.accuracy.count, member.accuracy.of
    return float(betaincinv(right, votes - right + 1, 0.001)) if right else 0


def _members(
    card: Scorecard, accuracy: dict[str, Rate], vetoed: set[str], base: Policy, costs: dict[str, float]
) -> tuple[Member, ...]:
    """`vetoed` has those whose veto was right, which no weight shows."""
    rates = {name: accuracy.get(name, Rate.among([])) for name in card.weights}
    ranked = sorted(card.weights.items(), key=lambda pair: (-pair[1], -(rates[pair[0]].rate or 0)))
    top = ranked[0][1] if ranked else 0
    members = []
    for place, (name, weight) in enumerate(ranked):
        advice: Advice = "trust" if weight >= max(0.5, top / 2) else "keep"
        if not weight:
            advice = "veto" if name in vetoed or name in (base.vetoes or ()) else "drop"
            advice = "quorum" if advice == "drop" and place < base.min_reviewers else advice
        members.append(Member(name, weight, advice, rates[name], costs.get(name)))
    return tuple(members)


def _by_itself(parts: Sequence[Held]) -> dict[str, Rate]:
    """A run counts at the first round that is accepted, or rejected. One that has no label there counts as wrong."""
    accepted, wrongly_accepted, wrongly_rejected, left = [], [], [], []
    for part in parts:
        for run in part.runs:
            tried = []
            for trial in run:
                tried.append((outcome := trial.under(part.policy), trial.good))
                left.append(not outcome.rejects and (not outcome.accepts or part.policy.require_human))
                if outcome.accepts:
                    wrongly_accepted.append(trial.good is not True)
                    break
            accepted.append(tried[-1][0].accepts)
            wrongly_rejected += [good for outcome, good in tried if outcome.rejects and good is not None][:1]
    return {
        "accepted": Rate.among(accepted),
        "false_accepts": Rate.among(wrongly_accepted),
        "false_rejects": Rate.among(wrongly_rejected),
        "left_to_people": Rate.among(left),
    }


def _calls(parts: Sequence[Held]) -> dict[str, Any]:
    sizes, own, early = list[int](), list[float](), list[int]()
    for part in parts:
        policy, room = part.policy, _CALLS_TRIED / len(parts)
        as_given, stopping = (
            loop_opening(policy),
            loop_opening(policy.model_copy(update={"vetoes": [], "stop_early": True})),
        )
        for trial in (trial for run in part.runs for trial in run if trial.ballots and not trial.skipped):
            sizes.append(size := len(trial.ballots))
            early.append(trial.calls(stopping))
            calls = size if not policy.stop_early else trial.calls(as_given) if policy.vetoes != () else early[-1]
            own.append(calls + policy.spot_check * (size - calls))
            if (room := room - size) < 0:
                break
    means = [fmean(counts) if counts else None for counts in (sizes, own, early)]
    return dict(zip(("panel_size", "calls", "calls_if_stopping_early"), means, strict=True)) | {
        "call_rounds": len(sizes)
    }
