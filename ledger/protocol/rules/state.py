"""What a run's events add up to. Only `evolve` changes it."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import timedelta

from ledger.protocol.events.facts import Blame, ClosingFacts, RoundFacts
from ledger.protocol.events.kinds import (
    AnyEvent,
    CheckRecorded,
    ReviewErrored,
    ReviewSubmitted,
    ReworkAttributed,
    RoundOpened,
)
from ledger.protocol.models.outcomes import AggregatedVerdict, Reason, Status
from ledger.protocol.models.policy import DEFAULT_POLICY, Policy
from ledger.protocol.models.reviews import Check, ReviewDecision, ReviewIssue
from ledger.protocol.models.terms import ReviewError
from ledger.protocol.rules.issue_ids import NumberedIds
from ledger.protocol.rules.issues import Issues, Mentions
from ledger.protocol.rules.spelling import looks, require_one_spelling
from ledger.protocol.versions import RULES, RULES_VERSION, Rules

Agents = dict[str, str | None]  # by task

_MICROSECOND = timedelta(microseconds=1)


def reassigned(tasks: Agents, opening: RoundOpened) -> Agents:
    """The tasks after a round's opening. Listing a task again without its agent does not make the agent unknown."""
    return tasks | {task: agent or tasks.get(task) for task, agent in opening.facts.get("tasks", {}).items()}


@dataclass(slots=True)
class Round:
    number: int
    seq: int
    content_seq: int  # of the opening that first held its content, which a repeated round copies
    opening: RoundOpened
    artifact: str | None
    panel: dict[str, None]
    unanswered: dict[str, None]
    carried: dict[str, Mentions]  # the issues that were open as it began
    votes: dict[str, tuple[int, ReviewSubmitted]] = field(default_factory=dict)  # reviewer: seq and review
    objectors: set[str] = field(default_factory=set)  # reviewers whose uncounted duplicate objects
    last_words: dict[str, ReviewSubmitted] = field(default_factory=dict)  # the latest vote or uncounted objection
    ignored_objection: bool = False  # it would contest an acceptance
    errors: list[ReviewErrored] = field(default_factory=list)
    checks: list[CheckRecorded] = field(default_factory=list)
    named_tasks: frozenset[str] = frozenset()
    closing: ClosingFacts | None = None
    # Built once for the steps that show them.
    shown_carried: tuple[ReviewIssue, ...] = ()
    shown_verdict: AggregatedVerdict | None = None
    shown_checks: tuple[Check, ...] = ()
    shown_reviews: tuple[ReviewDecision, ...] = ()
    shown_errors: tuple[ReviewError, ...] = ()

    def copy(self) -> "Round":
        return replace(
            self,
            unanswered=self.unanswered.copy(),
            votes=self.votes.copy(),
            last_words=self.last_words.copy(),
            objectors=self.objectors.copy(),
            checks=self.checks.copy(),
            errors=self.errors.copy(),
        )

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
    status_since: str | None = None  # if its caller said when that happened
    rules: Rules = RULES[RULES_VERSION]
    policy: Policy = field(default_factory=lambda: DEFAULT_POLICY)
    is_spot_check: bool = False
    first_tasks: Agents = field(default_factory=dict)  # as the run was opened
    tasks: Agents = field(default_factory=dict)
    rounds: list[Round] = field(default_factory=list)
    required_checks: dict[str, int] = field(default_factory=dict)  # criterion: the first round that needs it
    issues: Issues = field(default_factory=lambda: Issues(NumberedIds()))
    cycles: int = 0
    closed_rounds: int = 0
    reworks: list[Rework] = field(default_factory=list)
    outstanding_from: int = 0  # the index in `reworks` at which the latest order starts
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
        return bool(self.cycles) or len(self.rounds) > 1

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

    def is_open(self, round: int) -> bool:
        return self.status == "reviewing" and round == len(self.rounds)

    def missing_checks(self) -> list[str]:
        if not self.required_checks:
            return []
        recorded = {check.facts["criterion"] for check in self.rounds[-1].checks}
        return [name for name, since in self.required_checks.items() if since <= self.round and name not in recorded]

    def scratch(self) -> "RunState":
        """A copy on which `decide` can try events that open, complete or close a round."""
        other = copy(self)
        other.rounds = [*self.rounds[:-1], self.rounds[-1].copy()] if self.rounds else []
        other.required_checks = self.required_checks.copy()
        other.issues = self.issues.copy()
        other.spellings = self.spellings.copy()
        other.reworks = self.reworks.copy()
        other.history = []
        other.heard_from = set()
        return other
