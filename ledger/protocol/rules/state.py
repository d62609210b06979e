"""What a run's events add up to. Only `evolve` changes it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from datetime import timedelta
from operator import attrgetter
from typing import NamedTuple

from ledger.protocol.events.facts import Blame, ClosingFacts, ExceptionFacts, RoundFacts
from ledger.protocol.events.kinds import (
    AnyEvent,
    CheckRecorded,
    ExceptionWaived,
    HumanDecided,
    ReviewErrored,
    ReviewSubmitted,
    ReworkAttributed,
    RoundOpened,
)
from ledger.protocol.models.outcomes import AggregatedVerdict, Reason, RunException, Status
from ledger.protocol.models.policy import DEFAULT_POLICY, Policy
from ledger.protocol.models.reviews import Check, ReviewDecision
from ledger.protocol.models.terms import ReviewError
from ledger.protocol.rules.issue_ids import NumberedIds
from ledger.protocol.rules.issues import Issues
from ledger.protocol.spelling import identity_of, looks, require_one_spelling
from ledger.protocol.versions import LATEST_RULES, Rules

Agents = dict[str, str | None]  # by task

_MICROSECOND = timedelta(microseconds=1)


def reassigned(tasks: Agents, opening: RoundOpened) -> Agents:
    """The tasks after a round's opening. Listing a task again without its agent does not make the agent unknown."""
    return tasks | {task: agent or tasks.get(task) for task, agent in opening.facts.get("tasks", {}).items()}


Speaker = tuple[str, str]  # the type of an answer, and its reviewer or criterion


class Word(NamedTuple):
    """What a reviewer or a check said. An error, or a pass that was not counted, says nothing."""

    seq: int
    answer: ReviewSubmitted | CheckRecorded
    objects: bool  # by the latest rules, whatever those of its run

    @property
    def speaker(self) -> Speaker:
        answer = self.answer
        name = answer.facts["criterion"] if answer.type == "check.recorded" else answer.facts["reviewer_agent_id"]
        return answer.type, name


class FailLabel(NamedTuple):
    seq: int  # of that person's latest
    incident: str | None  # the latest that came with one of those
    since: str  # the earliest time that they claimed for one. With none, it is later than any release that claims one.


class Acceptance(NamedTuple):
    seq: int
    occurred_at: str | None
    waited_for: Reason | None  # why the round had gone to a person


@dataclass(slots=True)
class Round:
    number: int
    seq: int
    content_seq: int  # of the opening that first held its content, which a repeated round copies
    opening: RoundOpened
    artifact: str | None
    panel: dict[str, None]
    unanswered: dict[str, None]
    votes: dict[str, tuple[int, ReviewSubmitted]] = field(default_factory=dict)  # reviewer: seq and review
    objectors: set[str] = field(default_factory=set)  # reviewers whose uncounted duplicate objects
    last_words: dict[str, ReviewSubmitted] = field(default_factory=dict)  # the latest vote or uncounted objection
    words: list[Word] = field(default_factory=list)
    disputed: frozenset[str | None] = frozenset()  # the artifacts objected to or sent back. None is its own
    ignored_objection: bool = False  # it would contest an acceptance
    errors: list[ReviewErrored] = field(default_factory=list)
    checks: list[CheckRecorded] = field(default_factory=list)
    named_tasks: frozenset[str] = frozenset()
    closing: ClosingFacts | None = None
    closed_at: int = 0  # a seq
    approvals: dict[str, tuple[int, HumanDecided]] = field(default_factory=dict)  # by the looks of the person's name
    acceptance: Acceptance | None = None
    # Built once for the steps that show them.
    shown_verdict: AggregatedVerdict | None = None
    shown_checks: tuple[Check, ...] = ()
    shown_reviews: tuple[ReviewDecision, ...] = ()
    shown_errors: tuple[ReviewError, ...] = ()

    def copy(self) -> "Round":
        other = Round(*_ROUND(self))
        other.unanswered = self.unanswered.copy()
        other.votes = self.votes.copy()
        other.last_words = self.last_words.copy()
        other.words = self.words.copy()
        other.objectors = self.objectors.copy()
        other.checks = self.checks.copy()
        other.errors = self.errors.copy()
        return other

    @property
    def approved_by(self) -> list[str]:
        return [approval.facts["by"] for _, approval in self.approvals.values()]

    def is_about(self, artifact: str) -> bool:
        return self.artifact is not None and identity_of(self.artifact) == identity_of(artifact)

    def disputes(self, artifact: str) -> bool:
        return identity_of(artifact) in self.disputed or (None in self.disputed and self.is_about(artifact))

    def retried(self) -> list[str]:
        """The reviewers who voted, and also had a try that failed. That try may have been an objection."""
        failed = {error.facts["reviewer_agent_id"] for error in self.errors}
        return [reviewer for reviewer in self.votes if reviewer in failed]

    def failed_checks(self) -> list[CheckRecorded]:
        return [check for check in self.checks if not check.facts["passed"]]


@dataclass(slots=True)
class Rework:
    seq: int
    attribution: ReworkAttributed
    blame: Blame  # as last corrected


@dataclass(slots=True)
class RunState:
    run_id: str
    seq: int = 0
    size: int = 0  # of the stored events, as the store counts it
    status: Status = "reviewing"
    reason: Reason | None = None
    contested: bool = False
    rules: Rules = LATEST_RULES
    policy: Policy = field(default_factory=lambda: DEFAULT_POLICY)
    gate: str | None = None
    gate_version: int | None = None
    is_spot_check: bool = False
    first_tasks: Agents = field(default_factory=dict)  # as the run was opened
    tasks: Agents = field(default_factory=dict)
    agents: frozenset[tuple[str, str]] = frozenset()  # each task with everyone who ever held it, by their looks
    authors: frozenset[str] = frozenset()  # those that rounds named, by their looks
    rounds: list[Round] = field(default_factory=list)
    required_checks: dict[str, int] = field(default_factory=dict)  # criterion: the first round that needs it
    issues: Issues = field(default_factory=lambda: Issues(NumberedIds()))
    cycles: int = 0  # the reworks that count against the budget
    budget_from: int = 0  # the index in `rounds` from which they are counted
    closed_rounds: int = 0
    reworks: list[Rework] = field(default_factory=list)
    outstanding_from: int = 0  # the index in `reworks` at which the latest order starts
    was_accepted: bool = False
    ever_objected: frozenset[Speaker] = frozenset()
    fail_labels: dict[tuple[int, str], FailLabel] = field(default_factory=dict)  # by round, and by who
    waivers: dict[str, dict[str, ExceptionWaived]] = field(default_factory=dict)  # by exception, and by who
    incident: str | None = None  # the latest that an annotation named
    exceptions: dict[str, ExceptionFacts] = field(default_factory=dict)
    shown_exceptions: dict[str, RunException] = field(default_factory=dict)
    now: int = 0  # when the latest event was recorded, in microseconds
    clock_started: int = 0  # and the one from which the deadline runs
    redacted_at: int = 0
    history: list[AnyEvent] = field(default_factory=list)
    spellings: dict[str, str] = field(default_factory=dict)  # each reviewer's id, by its looks
    heard_from: set[tuple[str, int]] = field(default_factory=set)  # a reviewer and a round
    redeliveries: dict[bytes, dict[tuple[bytes | None, str | None], AnyEvent]] = field(default_factory=dict)
    indexed: int = 0  # how much of `history` is in `redeliveries`

    @property
    def round(self) -> int:
        return len(self.rounds) or 1

    @property
    def artifact(self) -> str | None:
        return self.rounds[-1].artifact if self.rounds else None

    @property
    def has_several_rounds(self) -> bool:
        """Or is about to, so that a command must name its own."""
        return bool(self.reworks) or len(self.rounds) > 1

    @property
    def stops_early(self) -> bool:
        return self.policy.stop_early and not self.is_spot_check

    @property
    def deadline(self) -> int | None:
        """In microseconds, while it runs."""
        if self.policy.deadline is None or self.status not in ("reviewing", "rework"):
            return None
        return self.clock_started + self.policy.deadline // _MICROSECOND

    def is_overdue(self, micros: int) -> bool:
        deadline = self.deadline
        return deadline is not None and micros > deadline

    def is_erased(self, round: Round) -> bool:
        return round.content_seq < self.redacted_at

    def is_revised_by(self, opening: RoundFacts) -> bool:
        is_next = self.policy.revisions and opening["round"] == len(self.rounds) + 1
        return is_next and opening.get("artifact") not in (None, self.artifact)

    def require_one_spelling(self, reviewers: Iterable[str]) -> None:
        if self.rules.one_spelling:
            require_one_spelling(reviewers, self.spellings)

    def require_its_spelling(self, reviewer: str) -> None:
        if self.spellings.get(looks(reviewer), reviewer) != reviewer:
            self.require_one_spelling([reviewer])

    def is_author(self, person: str) -> bool:
        return looks(person) in self.authors or any(agent == looks(person) for _, agent in self.agents)

    def waived_by(self, exception_id: str) -> list[str]:
        """Nobody, until they are enough."""
        waivers = list(self.waivers.get(exception_id, {}).values())
        return waivers[-1].facts.get("waived_by", []) if waivers else []

    def absent_vetoes(self, round: Round) -> list[str]:
        named = self.policy.vetoes if self.rules.vetoes_must_vote else None
        return [name for name in named if name not in round.votes] if named else []

    def is_open(self, round: int) -> bool:
        return self.status == "reviewing" and round == len(self.rounds)

    def missing_checks(self) -> list[str]:
        if not self.required_checks:
            return []
        recorded = {check.facts["criterion"] for check in self.rounds[-1].checks}
        return [name for name, since in self.required_checks.items() if since <= self.round and name not in recorded]

    def scratch(self, round: int | None = None) -> "RunState":
        """A copy on which to try events of the latest round, of a later one, or of this one. Not a redaction."""
        other = RunState(*_RUN(self))
        other.rounds = self.rounds.copy()
        for number in {len(self.rounds), round}:
            if number and number <= len(self.rounds):
                other.rounds[number - 1] = self.rounds[number - 1].copy()
        other.required_checks = self.required_checks.copy()
        other.issues = self.issues.copy()
        other.spellings = self.spellings.copy()
        other.reworks = self.reworks.copy()
        other.exceptions = self.exceptions.copy()
        other.shown_exceptions = {}
        other.history = []
        other.heard_from = set()
        return other


# Each gives an object's fields in order, several times sooner than `copy` does.
_ROUND = attrgetter(*(one.name for one in fields(Round)))
_RUN = attrgetter(*(one.name for one in fields(RunState)))
