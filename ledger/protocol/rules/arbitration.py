"""Turning votes into a verdict."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ledger.errors import InvalidInput
from ledger.protocol import limits
from ledger.protocol.events.codec import joined, split_review
from ledger.protocol.events.facts import ReviewFacts, VoteFacts, present
from ledger.protocol.fields import quoted
from ledger.protocol.model import require
from ledger.protocol.models.outcomes import AggregatedVerdict
from ledger.protocol.models.policy import Method, Policy
from ledger.protocol.models.reviews import ReviewDecision
from ledger.protocol.models.scorecard import Scorecard
from ledger.protocol.rules.methods import CARRIES, Result, Side, result_of, score_of, strength
from ledger.protocol.rules.objections import has_blocking_issue, is_veto, objects, targets_of
from ledger.protocol.spelling import require_one_spelling
from ledger.protocol.versions import LATEST_RULES, Rules

_NAMED = 3  # reviewers, in the sentence on a score


class Tally:
    """The counted reviews of a round, by side, with what stands against the vote."""

    def __init__(self, reviews: Sequence[ReviewFacts], policy: Policy, rules: Rules) -> None:
        self._reviews, self._policy, self._rules = reviews, policy, rules
        self.passes, self.fails = Side([]), Side([])
        self.vetoes: list[ReviewFacts] = []
        self.conflicted = False  # one who holds a veto passed with a reservation
        for review in reviews:
            reviewer, side = review["reviewer_agent_id"], self.passes
            if objects(review, rules):
                holds_veto = policy.holds_veto(reviewer)
                if review["verdict"] == "fail" or not holds_veto:
                    side = self.fails
                if holds_veto and is_veto(review):
                    self.vetoes.append(review)
                elif side is self.passes:
                    self.conflicted = True
            side.add(reviewer, strength(policy, reviewer, review["weight"], review["confidence"]))
        card = policy.card
        self.score = float(score_of(card, self.passes, self.fails)) if card else None
        self._strangers = _strangers(reviews, card) if card else []
        self.result = self._result(self.passes, self.fails)

    def _result(self, passes: Side, fails: Side) -> Result:
        if self._strangers:
            return "uncalibrated"
        result, card = result_of(self._policy, passes, fails), self._policy.card
        if card and card.fitted_on.regulars and result == "accept":
            # The budget was not shown without them, so it must not matter what they would have said.
            fails = self._joined(fails, _absent_regulars(card, passes, fails))
            return result if result_of(self._policy, passes, fails) == "accept" else "uncalibrated"
        return result

    def _joined(self, side: Side, reviewers: Iterable[str]) -> Side:
        side = replace(side, reviewers=side.reviewers.copy())
        for reviewer in reviewers:
            side.add(reviewer, strength(self._policy, reviewer, limits.WEIGHT, 1.0))
        return side

    def assured_score(self, card: Scorecard) -> float:
        """If its absent regulars had all failed it."""
        fails = self._joined(self.fails, _absent_regulars(card, self.passes, self.fails))
        return float(score_of(card, self.passes, fails))

    @property
    def rejects(self) -> bool:
        return bool(self.vetoes) or self.result == "reject"

    def result_with(self, passing: Iterable[str] = (), failing: Iterable[str] = ()) -> Result:
        """If these reviewers voted too, as strongly as they can."""
        return self._result(self._joined(self.passes, passing), self._joined(self.fails, failing))

    def verdict(self) -> VoteFacts:
        rejects = self.rejects
        vote = VoteFacts(
            accepted=self.result == "accept" and not rejects and not self.conflicted,
            method=self._policy.method if len(self._reviews) > 1 else "single",
            disagreement=bool(self.passes.reviewers and self.fails.reviewers),
            pass_votes=len(self.passes.reviewers),
            fail_votes=len(self.fails.reviewers),
            pass_weight=float(self.passes.weight),
            fail_weight=float(self.fails.weight),
            rework_targets=targets_of(self._reviews, self._rules) if rejects else [],
            summary=self._summary(),
        )
        if self.score is not None:
            vote["score"] = self.score
        return present(vote)

    def _summary(self) -> str:
        if self.result == "reject":
            result = "rejected"
        elif self.vetoes:
            result = f"rejected by a {'blocking issue' if any(map(has_blocking_issue, self.vetoes)) else 'veto'}"
        elif self.result != "accept":
            result = "left to a person"
        else:
            result = "not accepted, since a pass objects" if self.conflicted else "accepted"
        tally = f"{len(self.passes.reviewers)} pass, {len(self.fails.reviewers)} fail"
        if self._policy.method == "weighted":
            tally += f", weighing {float(self.passes.weight):g} against {float(self.fails.weight):g}"
        if card := self._policy.card:
            result += f". {self._why_this_score(card)}"
        return f"{tally}{' (disagreement)' if self.passes.reviewers and self.fails.reviewers else ''}: {result}"

    def _why_this_score(self, card: Scorecard) -> str:
        if self._strangers:
            return f"Calibration never saw {', '.join(self._strangers[:_NAMED])}, or not with this model and prompt"
        if self.result == "uncalibrated":
            absent = ", ".join(_absent_regulars(card, self.passes, self.fails)[:_NAMED])
            return f"The score is {self.score:+.2f} without {absent}, whom calibration counted on"
        parts = []
        for review in self._reviews:
            name = review["reviewer_agent_id"]
            size = float(strength(self._policy, name, 1, review["confidence"]))
            parts.append((size, f"{name}'s pass") if name in self.passes.reviewers else (-size, f"{name}'s fail"))
        largest = sorted((part for part in parts if part[0]), key=lambda part: -abs(part[0]))[:_NAMED]
        rest = round((self.score or 0) - sum(size for size, _ in largest), 2)
        terms = [f"{what} ({size:+.2f})" for size, what in [*largest, (rest, "all else")] if size]
        needs = "nothing is accepted" if card.accept_at is None else f"accepting takes {card.accept_at:+.2f}"
        needs += "" if self.passes.weight or card.accept_at is None else " and a pass that has weight"
        return f"The score is {self.score:+.2f}{', from ' * bool(terms)}{', '.join(terms)}, where {needs}"


def _absent_regulars(card: Scorecard, passes: Side, fails: Side) -> list[str]:
    heard = {*passes.reviewers, *fails.reviewers}
    return [name for name in dict.fromkeys(card.fitted_on.regulars) if name not in heard and card.weight_of(name)]


def _strangers(reviews: Sequence[ReviewFacts], card: Scorecard) -> list[str]:
    said = ((review["reviewer_agent_id"], review.get("model", ""), review.get("prompt_id", "")) for review in reviews)
    return [vote[0] for vote in said if not card.covers_vote(*vote)]


def aggregate_reviews(decisions: Iterable[ReviewDecision], method: Method = "majority") -> AggregatedVerdict:
    """Arbitrate between two or more reviewers. A tie rejects, and one fail that names a task is a veto."""
    if method not in tuple(CARRIES):
        raise InvalidInput(f"method is {quoted(method)}, but should be one of: {', '.join(CARRIES)}.")
    decisions = tuple(decisions)
    for decision in decisions:
        require("A review", decision, ReviewDecision)
    reviewers = Counter(decision.reviewer_agent_id for decision in decisions)
    if len(reviewers) < len(decisions):
        raise InvalidInput(f"Reviewer {reviewers.most_common(1)[0][0]!r} votes more than once. Keep one review each.")
    if len(reviewers) < 2:
        raise InvalidInput(f"A verdict needs at least two distinct reviewers, and there are {len(reviewers)}.")
    require_one_spelling(reviewers, {})
    reviews = [split_review(decision, {})[0] for decision in decisions]
    vote = Tally(reviews, Policy(method=method), LATEST_RULES).verdict()
    return joined(AggregatedVerdict, vote, {"decisions": decisions})
