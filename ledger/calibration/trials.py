"""Recorded rounds, closed again by the real rules under a policy that is on trial."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ledger.protocol import commands
from ledger.protocol.events.facts import ReviewFacts
from ledger.protocol.events.kinds import AnyCommand, Command, OpenRun, SubmitReview
from ledger.protocol.models.outcomes import Status
from ledger.protocol.models.policy import Policy
from ledger.protocol.rules.closing import Closing
from ledger.protocol.rules.decide import decide
from ledger.protocol.rules.evolve import evolve
from ledger.protocol.rules.state import RunState
from ledger.protocol.rules.stopping import ask_next
from ledger.protocol.versions import RULES, RULES_VERSION
from ledger.store.connections.session import Session
from ledger.store.ranges import within_bytes
from ledger.store.records import COLUMNS, Record, by_run, records
from ledger.store.writing.streams import Stream

_OF_RUNS = "FROM ledger.events WHERE run_id = ANY (CAST($1 AS text[]))"


class Outcome(NamedTuple):
    score: float  # what is held against the threshold
    accepts: bool  # or would, but for `require_human`
    rejects: bool
    status: Status


@dataclass(frozen=True)
class Trial:
    """A round as it stood just before it closed."""

    state: RunState
    good: bool | None

    @property
    def ballots(self) -> list[ReviewFacts]:
        return [review.facts for _, review in self.state.rounds[-1].votes.values()]

    def under(self, policy: Policy) -> Outcome:
        self.state.policy = policy
        closing = Closing(self.state, self.skipped)
        status, reason, blockers = closing.outcome()
        accepts = status == "accepted" or reason == "approval_required"
        score = closing.tally.assured_score(policy.card) if accepts and policy.card else closing.tally.score
        return Outcome(score or 0.0, accepts, blockers is not None, status)

    @property
    def skipped(self) -> Sequence[str]:
        closing = self.state.rounds[-1].closing
        return closing.get("skipped_reviewers", ()) if closing else ()

    def calls(self, opening: OpenRun) -> int:
        """How many of its reviewers the loop would ask, in a run with these terms."""
        state, asked = RunState("trial"), 0
        ballots = {ballot["reviewer_agent_id"]: ballot for ballot in self.ballots}

        def take(command: AnyCommand) -> None:
            for event in decide(state, command):
                evolve(state, event)

        take(opening)
        take(commands.open_round(1, panel=list(ballots)))
        while state.status == "reviewing" and (seats := ask_next(state)):
            asked += len(seats)
            for seat in seats:
                review: SubmitReview = Command("review.submitted", {**ballots[seat], "round": 1}, {})
                take(review)
        return asked


def reached(run: list[Trial], policy: Policy) -> Iterator[tuple[Outcome, bool | None]]:
    """The rounds that a run would have under the policy with no person's help, each with whether it was good."""
    for trial in run:
        yield (outcome := trial.under(policy)), trial.good
        if outcome.status != "rework":
            return


class Acceptance(NamedTuple):
    trial: Trial
    is_wrong: bool  # or has no label


def acceptance(run: list[Trial], policy: Policy) -> Acceptance | None:
    """If the policy accepts the run with no person's help."""
    ends = zip(run, reached(run, policy), strict=False)
    return next((Acceptance(trial, good is not True) for trial, (outcome, good) in ends if outcome.accepts), None)


def loop_opening(policy: Policy) -> OpenRun:
    return commands.open_run(tasks=["draft"], policy=policy.model_copy(update={"spot_check": 0, "required_checks": ()}))


def trials_of(session: Session, run_ids: Sequence[str], base: Policy) -> dict[str, list[Trial]]:
    sizes: dict[str, int] = dict(
        session.rows(f"SELECT run_id, sum(ledger_private.size(facts)) {_OF_RUNS} GROUP BY 1", [list(run_ids)])
    )
    facts_only = COLUMNS.replace("CAST(prose AS text)", "CAST(NULL AS text)")  # No outcome depends on prose.
    found = {}
    for batch in within_bytes(run_ids, sizes.__getitem__):
        for run in by_run(records(session.rows(f"SELECT {facts_only} {_OF_RUNS} ORDER BY run_id, seq", [batch]))):
            found[run[0].run_id] = list(_trials(run, base))
    return {run_id: found[run_id] for run_id in run_ids}


def _trials(run: list[Record], base: Policy) -> Iterator[Trial]:
    stream, states, taken = Stream(run[0].run_id), [], 0
    for place, record in enumerate(run):
        if record.type == "round.closed":
            stream.take_in(run[taken:place])
            states.append(state := stream.state.scratch())
            stream.take_in([record])
            taken = place + 1
            state.rounds[-1].closing = stream.state.rounds[-1].closing
            state.rules = RULES[RULES_VERSION]
            failed_before = {name: since for name, since in state.required_checks.items() if since > 1}
            state.required_checks = failed_before | dict.fromkeys(base.required_checks, 1)
    stream.take_in(run[taken:])
    notes = [
        event.facts for event in stream.state.history if event.type == "run.annotated" and "verdict" in event.facts
    ]
    truths = {note["round"]: note["verdict"] == "pass" for note in notes}
    return (Trial(state, truths.get(state.round)) for state in states)
