"""Counting what a policy does on rounds that its fit did not see."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from scipy.sparse import csr_array
from scipy.special import betaincinv

from ledger.calibration.result import Advice, Member, Rate
from ledger.calibration.trials import Trial, loop_opening, reached
from ledger.protocol.events.facts import ReviewFacts
from ledger.protocol.models.policy import Policy
from ledger.protocol.models.scorecard import Scorecard
from ledger.protocol.rules.objections import is_veto, objects
from ledger.protocol.versions import RULES, RULES_VERSION

_CALLS_TRIED = 4000  # votes
_FEWEST_VOTES = 10  # of one who is to be trusted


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
    vetoed = set(filter(base.holds_veto, (ballot["reviewer_agent_id"] for ballot in on_bad_work if _stands(ballot))))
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


def cautions(found: dict[str, Any], policy: Policy, votes: csr_array) -> Iterator[str]:
    if (panel := found["panel_size"]) and panel < policy.min_reviewers:
        yield f"Many rounds have fewer than {policy.min_reviewers} votes. See the policy's min_reviewers."
    if 2 * (mute := int((votes.data == 0).sum())) > votes.nnz:
        yield f"{mute:,} of {votes.nnz:,} votes have a confidence of 50% or less, so they count for nothing."
    ours, theirs = found["accuracy"].count, found["majority_accuracy"].count
    if theirs - ours > max(2, 0.01 * found["accuracy"].of):
        yield "The majority was right more often. Unless you need an error budget, keep the majority."


def _stands(ballot: ReviewFacts) -> bool:
    """Against any score, if its reviewer holds a veto."""
    return is_veto(ballot) or (ballot["verdict"] == "pass" and objects(ballot, RULES[RULES_VERSION]))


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
        advice: Advice = "trust" if weight >= max(0.5, top / 2) and rates[name].of >= _FEWEST_VOTES else "keep"
        if not weight:
            advice = "veto" if name in vetoed or name in (base.vetoes or ()) else "drop"
            advice = "quorum" if advice == "drop" and place < base.min_reviewers else advice
        members.append(Member(name, weight, advice, rates[name], costs.get(name)))
    return tuple(members)


def _by_itself(parts: Sequence[Held]) -> dict[str, Rate]:
    """An accepted round that has no label counts as wrong."""
    runs = [list(reached(run, part.policy)) for part in parts for run in part.runs]
    ends = [run[-1] for run in runs]
    first_rejections = (next((good for outcome, good in run if outcome.rejects), None) for run in runs)
    return {
        "accepted": Rate.among([end.accepts for end, _ in ends]),
        "false_accepts": Rate.among([good is not True for end, good in ends if end.accepts]),
        "false_rejects": Rate.among([good for good in first_rejections if good is not None]),
        "left_to_people": Rate.among([end.status == "human_review" and not end.rejects for end, _ in ends]),
        "rejected_to_people": Rate.among([end.status == "human_review" and end.rejects for end, _ in ends]),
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
