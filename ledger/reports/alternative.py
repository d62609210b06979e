"""The history that a run would have had under another policy, or other rules."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ledger.errors import Conflict, WrongRound
from ledger.protocol import commands
from ledger.protocol.events.facts import Json
from ledger.protocol.events.kinds import AnyCommand, AnyEvent
from ledger.protocol.events.traits import DECISIVE, MOVE_THE_STATUS, command_behind, is_consequence
from ledger.protocol.rules.admission import numbered
from ledger.protocol.rules.decide import decide
from ledger.protocol.rules.evolve import evolve
from ledger.protocol.rules.recheck import recorded_draw
from ledger.protocol.rules.state import RunState
from ledger.protocol.rules.stopping import draw_by_id
from ledger.protocol.spelling import looks
from ledger.protocol.versions import RULES
from ledger.store.records import Record


@dataclass(frozen=True)
class Change:
    policy: Json  # the fields that replace each run's own
    without: frozenset[str]
    rules: int | None

    @property
    def named(self) -> frozenset[str]:
        return self.without.union(
            self.policy.get("vetoes") or (), self.policy.get("panel") or (), self.policy.get("weights", ())
        )

    @property
    def weighed(self) -> frozenset[str]:
        """By a scorecard. Some of those may have left."""
        return frozenset((self.policy.get("scorecard") or {}).get("weights", ()))


def reviewers_in(events: Iterable[AnyEvent]) -> Iterator[str]:
    for event in events:
        yield from event.facts.get("panel", ())
        if reviewer := event.facts.get("reviewer_agent_id"):
            yield reviewer


def _with_skipped_seats_heard(run: Sequence[Record], events: list[AnyEvent]) -> Iterator[tuple[Record, AnyEvent]]:
    """Where a round stopped early, the answers that it did not wait for come before its close, at the time of that."""
    moved = set[int]()
    for position, (record, event) in enumerate(zip(run, events, strict=True)):
        if event.type == "round.closed" and (skipped := event.facts.get("skipped_reviewers")):
            for later, answer in enumerate(events[position:], position):
                if (
                    answer.facts.get("reviewer_agent_id") in skipped
                    and answer.facts.get("round") == event.facts["round"]
                ):
                    moved.add(later)
                    yield record, answer
        if position not in moved:
            yield record, event


class Alternative:
    """A run's recorded inputs, decided under a change."""

    def __init__(self, run_id: str, events: list[AnyEvent], change: Change) -> None:
        self.state = RunState(run_id)
        self._change = change
        recorded = events[0].facts.get("rules_version", 0)
        self._version = change.rules or recorded
        # Numbers are taken as recorded: the text that they were given by may be gone, and later reviews cite them.
        self._renumber = not RULES[recorded].numbered_issues
        # A second spelling would have been refused, and then sent again under the first.
        self._respell = RULES[self._version].one_spelling and not RULES[recorded].one_spelling
        self._spellings = {looks(name): name for name in reversed(list(reviewers_in(events)))} if self._respell else {}

    def _spelt(self, reviewer: str) -> str:
        return self._spellings.setdefault(looks(reviewer), reviewer) if self._respell else reviewer

    def _changed(self, event: AnyEvent) -> AnyCommand | None:
        command = command_behind(event)
        if command.type == "review.submitted" or command.type == "review.errored":
            if command.facts["reviewer_agent_id"] in self._change.without:
                return None
            command.facts["reviewer_agent_id"] = self._spelt(command.facts["reviewer_agent_id"])
        if command.type == "run.opened" and event.type == "run.opened":
            own = command.facts["policy"]
            weights = {self._spelt(name): weight for name, weight in own.get("weights", {}).items()}
            policy = own | {"weights": weights} | self._change.policy
            command.facts["policy"] = self._without_the_idle(policy)
            command.facts["rules_version"] = self._version
            keeps_its_share = policy["spot_check"] == own["spot_check"]
            command.facts["draw"] = recorded_draw(event.facts) if keeps_its_share else draw_by_id(self.state.run_id)
        elif command.type == "round.opened" and self.state.policy.panel:
            command.facts["panel"] = list(self.state.policy.panel)
        elif command.type == "round.opened" and "panel" in command.facts:
            seats = (seat for seat in command.facts["panel"] if seat not in self._change.without)
            command.facts["panel"] = list(map(self._spelt, seats))
        elif command.type == "review.submitted" and "issue_ids" in event.facts:
            command.facts["issue_ids"] = event.facts["issue_ids"]
            return numbered(self.state, command) if self._renumber else command
        return command

    def _without_the_idle(self, policy: Json) -> Json:
        """What its method does not use had no effect, and would now be refused. Nor does whoever is left out count."""
        used = {"weights": policy["weights"] if policy["method"] == "weighted" else {}}
        used["scorecard"] = policy["scorecard"] if policy["method"] == "learned" else None
        for name in ("vetoes", "panel"):
            if policy[name]:
                used[name] = [one for one in policy[name] if one not in self._change.without]
        return policy | used | {"panel": used.get("panel") or None}

    def _apply(self, command: AnyCommand, micros: int) -> list[AnyEvent]:
        decided = decide(self.state, command)
        for event in decided:
            evolve(self.state, event, micros)
        return decided

    def _can_follow(self, event: AnyEvent, recorded_status: str) -> bool:
        """Whether a person, or the next round, would have met the run as it was."""
        state = self.state
        if event.type != "human.decided" and not (event.type == "round.opened" and "status" in event.facts):
            return True
        if event.facts.get("decision") == "review_again" and not state.rules.review_again:
            return False
        return (state.status, state.round) == (recorded_status, event.facts["round"] - (event.type == "round.opened"))

    def events(self, run: Sequence[Record], events: list[AnyEvent]) -> Iterator[AnyEvent]:
        """For as long as the recorded inputs can apply."""
        state, recorded_status = self.state, "reviewing"
        for record, event in _with_skipped_seats_heard(run, events):
            if record.micros != state.now and state.is_overdue(record.micros):
                yield from self._apply(commands.pass_deadline(), record.micros)
            if event.type == "round.closed":
                # The answer that completed the round may not complete it now. Nothing else came, so it closes as it is.
                yield from self._apply(commands.close_round(event.facts["round"]), record.micros)
            elif event.type in DECISIVE and not is_consequence(event):
                if event.type == "human.decided" and state.status == "accepted" and "approvals" in self._change.policy:
                    pass  # Fewer people were enough.
                elif not self._can_follow(event, recorded_status):
                    return
                else:
                    try:
                        yield from self._apply(command, record.micros) if (command := self._changed(event)) else ()
                    except WrongRound:  # a round that the policy or the rules would not allow
                        return
                    except Conflict:  # someone who would not be allowed to accept, or to supersede
                        if event.type == "run.opened":
                            raise
            if event.type in MOVE_THE_STATUS:
                recorded_status = event.facts.get("status", recorded_status)
