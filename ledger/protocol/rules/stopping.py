"""Stopping early: when the rest of a panel can no longer matter, and whom to ask so that this comes soon."""

from bisect import bisect_left
from hashlib import sha256

from ledger.protocol import limits
from ledger.protocol.models.policy import Policy
from ledger.protocol.rules.arbitration import Tally
from ledger.protocol.rules.closing import Closing
from ledger.protocol.rules.state import RunState


def draw_by_id(run_id: str) -> float:
    """A number from 0 to 1, by which rules 2 picks its spot checks."""
    return int.from_bytes(sha256(run_id.encode()).digest()[:6]) / 2**48


def _must_be_heard(policy: Policy, seat: str) -> bool:
    return policy.holds_veto(seat) or (policy.card is not None and not policy.card.covers(seat))


def is_settled(state: RunState, closing: Closing) -> bool:
    """Whether the round may close: nothing that its other seats could say would change whether it accepts."""
    round, tally = state.rounds[-1], closing.tally
    absent = [seat for seat in round.panel if seat not in round.votes]  # A seat that erred may yet vote.
    if not closing.has_quorum or any(_must_be_heard(state.policy, seat) for seat in absent):
        return False
    at_best = tally.result_with(passing=absent)
    if closing.failed_checks or tally.vetoes or at_best == "reject":
        return bool(closing.targets())
    if at_best != tally.result_with(failing=absent):
        return False
    return at_best != "accept" or closing.doubt() in (None, "approval_required")


def ask_next(state: RunState) -> tuple[str, ...]:
    """Of the open round's unanswered seats, the fewest that could settle it, by falling weight."""
    round, policy = state.rounds[-1], state.policy
    if not (state.stops_early or (state.gate and policy.stop_early)):  # Under a gate, it must not betray a spot check.
        return tuple(round.unanswered)

    def urgency(seat: str) -> tuple[bool, float]:
        return _must_be_heard(policy, seat), policy.weight_of(seat, limits.WEIGHT)

    seats = sorted(round.unanswered, key=urgency, reverse=True)
    tally = Tally([review.facts for _, review in round.votes.values()], policy, state.rules)

    def could_settle(count: int) -> bool:
        asked, rest = seats[:count], seats[count:]
        if tally.vetoes or tally.result_with(passing=asked, failing=rest) == "accept":
            return True
        return tally.result_with(passing=rest, failing=asked) == "reject"

    fewest = max(1, sum(_must_be_heard(policy, seat) for seat in seats), policy.min_reviewers - len(round.votes))
    return tuple(seats[: bisect_left(range(len(seats)), True, lo=fewest, key=could_settle)])
