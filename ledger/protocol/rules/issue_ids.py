"""Which issue a review means: giving each an id, and reading the ids that reviewers give."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import count
from typing import NamedTuple, Self, TypeVar

from ledger.protocol.events.codec import issue_text
from ledger.protocol.events.facts import IssueFacts, Prose, ReviewFacts

T = TypeVar("T")


class _Statement(NamedTuple):
    about: tuple[str, str]  # the criterion and the subject
    details: tuple[str | None, ...]


def _statements(review: ReviewFacts, prose: Prose) -> Iterator[_Statement]:
    for position, issue in enumerate(review["issues"]):
        text = issue_text(prose, position)
        subject = issue.get("subject_digest") or text.get("subject", "")
        details = (text.get("requested_change"), issue.get("task_id"), issue.get("severity"))
        yield _Statement((issue["criterion"], subject), details)


class _Known(NamedTuple):
    raisers: tuple[str, ...]
    criterion: str
    statement: _Statement | None  # as its first raiser last put it, until that is erased

    def is_restated(self, reviewer: str, statement: _Statement, by_own_id: bool, by_number: bool) -> bool:
        """One may reword an issue that is one's own alone. Otherwise nothing may be added to it, or changed.

        Models number their issues from 1 in every round, so an id of their own proves less than one of ours.
        """
        alone = self.raisers == (reviewer,)
        criterion, subject = statement.about
        same_subject = bool(subject and self.statement and self.statement.about[1] == subject)
        if alone and (by_number or (by_own_id and (same_subject or criterion == self.criterion))):
            return True
        if not (self.statement and same_subject and criterion == self.criterion):
            return False
        pairs = zip(statement.details, self.statement.details, strict=True)
        return alone or all(new in (None, old) for new, old in pairs)


@dataclass(slots=True)
class NumberedIds:
    """An issue is new unless it plainly restates another. It keeps its own id if that is free, else gets a number."""

    taken: set[str] = field(default_factory=set)
    numbers: set[str] = field(default_factory=set)  # the ids that no reviewer chose
    known: dict[str, _Known] = field(default_factory=dict)  # those that a counted review raised
    by_statement: dict[_Statement, tuple[str, ...]] = field(default_factory=dict)
    by_subject: dict[tuple[str, str], tuple[str, ...]] = field(default_factory=dict)
    given: dict[str, tuple[tuple[str, str], ...]] = field(default_factory=dict)  # who gave this id, and to which issue

    def copy(self) -> Self:
        indexes = self.by_statement.copy(), self.by_subject.copy(), self.given.copy()
        return type(self)(self.taken.copy(), self.numbers.copy(), self.known.copy(), *indexes)

    def _called(self, given: str, reviewer: str) -> tuple[list[str], list[str]]:
        """The issues that go by an id: those that are the reviewer's own, and all of them."""
        uses = [(raiser, given) for raiser in self.known[given].raisers] if given in self.known else []
        uses += self.given.get(given, ())
        own = (issue_id for who, issue_id in uses if who == reviewer)
        return list(dict.fromkeys(own)), list(dict.fromkeys(issue_id for _, issue_id in uses))

    def meant(self, given: str, reviewer: str) -> str | None:
        """Reviewers do not see each other, so several may give one id. Then it means only one's own."""
        own, every = self._called(given, reviewer)
        choices = own or every
        return given if given in own else choices[0] if len(choices) == 1 else None

    def is_shared(self, issue_id: str) -> bool:
        return False

    def _candidates(self, reviewer: str, issue: IssueFacts, statement: _Statement, exactly: bool) -> Iterator[str]:
        if "id" in issue:
            own, every = self._called(issue["id"], reviewer)
            found = tuple(own + every)
        else:
            found = self.by_statement.get(statement, ()) if exactly else self.by_subject.get(statement.about, ())
        for issue_id in found:
            known, by_number = self.known.get(issue_id), issue.get("id") == issue_id and issue_id in self.numbers
            if known and (
                known.statement == statement
                or (not exactly and known.is_restated(reviewer, statement, "id" in issue, by_number))
            ):
                yield issue_id

    def identify(self, review: ReviewFacts, prose: Prose, counted: bool) -> list[str]:
        """No two issues of a review get one id. Ids that it was once recorded with are kept where they are free."""
        issues, reviewer = review["issues"], review["reviewer_agent_id"]
        statements = list(_statements(review, prose))
        ids: dict[int, str] = {}
        used: set[str] = set()

        def assign(position: int, choices: Iterator[str | None]) -> None:
            if position not in ids and (found := next((c for c in choices if c and c not in used), None)):
                ids[position] = found
                used.add(found)

        for exactly in (True, False):
            for position, issue in enumerate(issues):
                assign(position, self._candidates(reviewer, issue, statements[position], exactly))
        for position, issue in enumerate(issues):
            wanted = issue.get("id") if counted else None, *review.get("issue_ids", [])[position : position + 1]
            assign(position, (issue_id for issue_id in wanted if issue_id not in self.taken))
        numbers = (f"i-{number}" for number in count(len(self.taken) + 1) if f"i-{number}" not in self.taken)
        for position in range(len(issues)):
            assign(position, numbers)
        return [ids[position] for position in range(len(issues))]

    def note(self, review: ReviewFacts, prose: Prose) -> None:
        reviewer = review["reviewer_agent_id"]
        for issue_id, issue, statement in zip(
            review["issue_ids"], review["issues"], _statements(review, prose), strict=True
        ):
            if issue_id not in self.taken and issue_id != issue.get("id"):
                self.numbers.add(issue_id)
            self.taken.add(issue_id)
            if "id" in issue:
                self.given[issue["id"]] = _with(self.given.get(issue["id"], ()), (reviewer, issue_id))
            if not review["counted"]:
                continue
            raisers, criterion, stated = self.known.get(issue_id, _Known((), "", None))
            if raisers in ((), (reviewer,)):
                criterion, stated = issue["criterion"], statement
                self.by_statement[stated] = _with(self.by_statement.get(stated, ()), issue_id)
                if stated.about[1]:
                    self.by_subject[stated.about] = _with(self.by_subject.get(stated.about, ()), issue_id)
            self.known[issue_id] = _Known(_with(raisers, reviewer), criterion, stated)

    def forget_text(self) -> None:
        self.known = {issue_id: known._replace(statement=None) for issue_id, known in self.known.items()}
        self.by_statement, self.by_subject = {}, {}


def _with(items: tuple[T, ...], item: T) -> tuple[T, ...]:
    return items if item in items else (*items, item)


def with_subject_digests(review: ReviewFacts, prose: Prose) -> ReviewFacts:
    issues = [issue.copy() for issue in review["issues"]]
    for position, issue in enumerate(issues):
        if subject := issue_text(prose, position).get("subject"):
            issue["subject_digest"] = sha256(subject.encode()).hexdigest()[:16]
    return {**review, "issues": issues}


@dataclass(slots=True)
class DigestIds:
    """Rules 1: one criterion and subject are one issue, and so is an id of an earlier round, whoever gives it."""

    by_subject: dict[tuple[str, str], str] = field(default_factory=dict)
    first_rounds: dict[str, int] = field(default_factory=dict)
    renamed: dict[tuple[str, str], str] = field(default_factory=dict)  # by the id that was given, and by whom
    stated_as: dict[str, tuple[str, ...] | None] = field(default_factory=dict)  # by whom and about what, if alike

    def copy(self) -> Self:
        return type(self)(self.by_subject.copy(), self.first_rounds.copy(), self.renamed.copy(), self.stated_as.copy())

    def is_shared(self, issue_id: str) -> bool:
        """Whether it may stand for several issues. Resolving it then shows nothing about any one of them."""
        return self.stated_as[issue_id] is None

    def meant(self, given: str, reviewer: str) -> str:
        return self.renamed.get((given, reviewer), given)

    def identify(self, review: ReviewFacts, prose: Prose, counted: bool) -> list[str]:
        new: dict[tuple[str, str], str] = {}
        ids = []
        for issue, (key, _) in zip(review["issues"], _statements(review, prose), strict=True):
            given = self.meant(issue.get("id", ""), review["reviewer_agent_id"])
            if self.first_rounds.get(given, review["round"]) < review["round"]:
                ids.append(given)
                continue
            if key not in self.by_subject and key not in new:
                free = counted and given and given not in self.first_rounds and given not in new.values()
                new[key] = given if free else "i-" + sha256("\0".join(key).encode()).hexdigest()[:10]
            ids.append(self.by_subject.get(key) or new[key])
        return ids

    def note(self, review: ReviewFacts, prose: Prose) -> None:
        uses = Counter(review["issue_ids"])
        for issue_id, issue in zip(review["issue_ids"], review["issues"], strict=True):
            about = review["reviewer_agent_id"], issue["criterion"], issue.get("subject_digest", "")
            is_alike = self.stated_as.get(issue_id, about) == about and uses[issue_id] == 1
            self.stated_as[issue_id] = about if is_alike else None
        if not review["counted"]:
            return
        for issue_id, issue, (key, _) in zip(
            review["issue_ids"], review["issues"], _statements(review, prose), strict=True
        ):
            self.by_subject.setdefault(key, issue_id)
            self.first_rounds.setdefault(issue_id, review["round"])
            if issue.get("id", issue_id) != issue_id:
                self.renamed[issue["id"], review["reviewer_agent_id"]] = issue_id

    def forget_text(self) -> None:
        """The digests outlive a redaction."""
