"""What one run's commands add to the ledger, decided exactly as live commands are."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ledger.protocol import commands
from ledger.protocol.events.kinds import AnyCommand, AnyEvent, OpenRound
from ledger.protocol.rules.evolve import evolve
from ledger.protocol.rules.state import RunState
from ledger.store.writing.streams import admit_to


class Counts(NamedTuple):
    commands: int = 0
    runs: int = 0
    reviews_given: int = 0
    events: int = 0
    reviews: int = 0
    uncounted: int = 0
    annotations: int = 0
    checks: int = 0
    errors: int = 0
    releases: int = 0
    late_errors: int = 0
    outdated_truths: int = 0


@dataclass
class Plan:
    state: RunState
    place: int = 0  # of the command in hand, for an error to name
    commands: list[AnyCommand] = field(default_factory=list)  # those that add something
    events: list[AnyEvent] = field(default_factory=list)
    implied: dict[int, Sequence[AnyEvent]] = field(default_factory=dict)  # by the position among `events`
    outdated_truths: int = 0

    def take(self, command: AnyCommand) -> None:
        if events := admit_to(self.state, command).events:
            for position, event in enumerate(events, len(self.events)):
                if implied := evolve(self.state, event):
                    self.implied[position] = implied
            self.commands.append(command)
            self.events += events

    def open(self, opening: OpenRound, occurred_at: str | None) -> None:
        opening.facts["imported"] = True
        self.take(commands.timed(occurred_at, opening))

    def close(self) -> None:
        """The open round, if an import opened it, at the time of its last answer."""
        state = self.state
        if state.rounds and state.status == "reviewing" and "imported" in state.rounds[-1].opening.facts:
            since = state.history[state.rounds[-1].seq - 1 :]
            times = [e.facts["occurred_at"] for e in since if "occurred_at" in e.facts and e.type != "run.annotated"]
            self.take(commands.timed(max(times, default=None), commands.close_round(state.round)))

    def counts(self, given: list[tuple[int, AnyCommand]]) -> Counts:
        added = [command.type for command in self.commands]
        return Counts(
            commands=len(given),
            runs=1,
            reviews_given=[command.type for _, command in given].count("review.submitted"),
            events=len(self.events),
            reviews=added.count("review.submitted"),
            uncounted=sum([not e.facts["counted"] for e in self.events if e.type == "review.submitted"]),
            annotations=added.count("run.annotated"),
            checks=added.count("check.recorded"),
            errors=(errors := added.count("review.errored")),
            releases=added.count("run.released"),
            late_errors=errors
            and sum(e.type == "review.errored" and e.facts.get("uncounted_reason") == "late" for e in self.events),
            outdated_truths=self.outdated_truths,
        )
