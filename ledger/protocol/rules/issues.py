"""The open issues of a run, and what resolves them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ledger.protocol.events.codec import issue_text, joined
from ledger.protocol.events.facts import IssueFacts, ReviewFacts
from ledger.protocol.events.kinds import ReviewSubmitted
from ledger.protocol.models.policy import Policy
from ledger.protocol.models.reviews import ReviewIssue
from ledger.protocol.rules.issue_ids import DigestIds, NumberedIds


class Mention(NamedTuple):
    round: int
    reviewer: str
    review: ReviewSubmitted
    position: int

    @property
    def issue(self) -> IssueFacts:
        return self.review.facts["issues"][self.position]


Mentions = tuple[Mention, ...]


class OpenIssue:
    """What the counted reviews that raised or restated an issue add up to. A further one makes a new object."""

    __slots__ = ("blocks", "last_round", "mentions", "raisers", "shown")

    def __init__(self, mentions: Mentions, policy: Policy) -> None:
        with_a_veto = [mention for mention in mentions if policy.holds_veto(mention.reviewer)]
        # Restating an issue as harmless does not lift someone else's block.
        blockers = {mention.reviewer for mention in with_a_veto if mention.issue["blocking"]}
        self.mentions = mentions
        self.blocks = bool(blockers)
        self.raisers = blockers or {mentions[0].reviewer}
        # Without a veto, one cannot keep an issue open that blocks.
        self.last_round = (with_a_veto if blockers else mentions)[-1].round
        self.shown: ReviewIssue | None = None


@dataclass(slots=True)
class Issues:
    ids: NumberedIds | DigestIds
    open: dict[str, OpenIssue] = field(default_factory=dict)
    carried: dict[str, OpenIssue] = field(default_factory=dict)  # those that were open as the latest round began
    # Built once for the steps that show them.
    _shown_open: tuple[ReviewIssue, ...] | None = ()
    _shown_carried: tuple[ReviewIssue, ...] | None = ()

    def copy(self) -> "Issues":
        return Issues(self.ids.copy(), self.open.copy(), self.carried, self._shown_open, self._shown_carried)

    def begin_round(self) -> None:
        self.carried, self._shown_carried = self.open.copy(), self._shown_open

    def add(self, review: ReviewSubmitted, policy: Policy) -> None:
        facts = review.facts
        self.ids.note(facts, review.prose)
        for position, issue_id in enumerate(facts["issue_ids"] if facts["counted"] else ()):
            earlier = self.open[issue_id].mentions if issue_id in self.open else ()
            mention = Mention(facts["round"], facts["reviewer_agent_id"], review, position)
            self.open[issue_id] = OpenIssue((*earlier, mention), policy)
            self._shown_open = None

    def withdraw(self, review: ReviewSubmitted, policy: Policy) -> None:
        for issue_id in dict.fromkeys(review.facts.get("issue_ids", ())):
            if others := tuple(mention for mention in self.open[issue_id].mentions if mention.review is not review):
                self.open[issue_id] = OpenIssue(others, policy)
                self._shown_open = None
            else:
                self.close(issue_id)

    def close(self, issue_id: str) -> None:
        del self.open[issue_id]
        self._shown_open = None

    def forget_text(self) -> None:
        self.ids.forget_text()
        for issue in (*self.open.values(), *self.carried.values()):
            issue.shown = None
        self._shown_open = self._shown_carried = None

    def resolved_by(self, votes: Sequence[ReviewFacts], round: int) -> list[str]:
        """The earlier issues that a round's counted reviews resolve. Silence from others resolves nothing."""
        if not self.open:
            return []
        listed = {
            self.ids.meant(given, vote["reviewer_agent_id"])
            for vote in votes
            for given in vote.get("resolved_issue_ids", ())
        }
        passed = {vote["reviewer_agent_id"] for vote in votes if vote["verdict"] == "pass"}
        return [
            issue_id
            for issue_id, issue in self.open.items()
            if (issue.raisers <= passed or issue_id in listed) and issue.last_round < round
        ]

    def blocking_without(self, resolved: Sequence[str]) -> int:
        return sum([issue.blocks for issue in self.open.values()]) - sum(self.open[one].blocks for one in resolved)

    def shown_open(self) -> tuple[ReviewIssue, ...]:
        if self._shown_open is None:
            self._shown_open = self._shown(self.open)
        return self._shown_open

    def shown_carried(self) -> tuple[ReviewIssue, ...]:
        if self._shown_carried is None:
            self._shown_carried = self._shown(self.carried)
        return self._shown_carried

    def _shown(self, issues: dict[str, OpenIssue]) -> tuple[ReviewIssue, ...]:
        return tuple([issue.shown or self._as_stated(issue_id, issue) for issue_id, issue in issues.items()])

    def _as_stated(self, issue_id: str, issue: OpenIssue) -> ReviewIssue:
        """In its first raiser's latest words, so that nobody overwrites it. Rules 1 has anyone's."""
        mentions, stated = issue.mentions, issue.mentions[-1]
        if isinstance(self.ids, NumberedIds):
            stated = next(mention for mention in reversed(mentions) if mention.reviewer == mentions[0].reviewer)
        standing = {"id": issue_id, "blocking": any(mention.issue["blocking"] for mention in mentions)}
        issue.shown = joined(ReviewIssue, stated.issue, issue_text(stated.review.prose, stated.position), standing)
        return issue.shown
