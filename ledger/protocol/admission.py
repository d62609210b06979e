"""What a live command goes through before `decide`, and a recorded one does not.

Here a command gets its round, is recognised as a redelivery, and opens the run and round that it needs.
"""

from functools import cache
from typing import NamedTuple

from ledger.errors import InvalidInput, UnknownRun, WrongRound
from ledger.protocol import commands, limits
from ledger.protocol.arbitration import NAMING_TASKS, tasks_named
from ledger.protocol.decide import decide
from ledger.protocol.events import Command, Event
from ledger.protocol.evolve import evolve
from ledger.protocol.redelivery import original_of
from ledger.protocol.state import RunState

_ANSWERS = frozenset({"check.recorded", "review.submitted", "review.errored"})
_NEED_THEIR_ROUND = _ANSWERS | {"round.close_requested", "human.decided"}
_NEED_A_KNOWN_RUN = frozenset(
    {"human.decided", "run.annotated", "rework.reattributed", "text.redacted", "deadline.passed"}
)


class Admitted(NamedTuple):
    events: list[Event]
    original: Event | None = None  # what a redelivery repeats


@cache
def _default_opening() -> Command:
    return commands.open_run()


def admit(state: RunState, command: Command) -> Admitted:
    if not state.seq and command.type in _NEED_A_KNOWN_RUN:
        raise UnknownRun.named(state.run_id)
    command = _completed(state, command)
    if original := original_of(state, command):
        return Admitted([], original)
    if command.type in _ANSWERS and (state.seq >= limits.EVENTS_PER_RUN or state.size >= limits.BYTES_PER_RUN):
        raise InvalidInput(
            f"Run {state.run_id!r} is full: the limit is {limits.EVENTS_PER_RUN:,} events or "
            f"{limits.BYTES_PER_RUN:,} bytes. Nothing was written. Close or reject it, and go on in a new run."
        )
    if command.type in _ANSWERS and not NAMING_TASKS.isdisjoint(command.facts):
        _limit_targets(state, command)

    openings = []
    if not state.seq and command.type != "run.opened":
        openings.append(_default_opening())
    if command.type in _NEED_THEIR_ROUND and command.facts["round"] > len(state.rounds):
        number = 1 if command.type == "human.decided" else command.facts["round"]
        if number > len(state.rounds):
            openings.append(_completed(state, Command("round.opened", {"round": number}, {})))
    events: list[Event] = []
    if openings:
        state = state.scratch()
        for opening in openings:
            events += decide(state, opening)
            evolve(state, events[-1])
    return Admitted(events + decide(state, command))


def _limit_targets(state: RunState, command: Command) -> None:
    so_far = state.rounds[-1].named_tasks if state.is_open(command.facts["round"]) else frozenset()
    if len(so_far | tasks_named(command.facts)) > limits.LIST_LENGTH:
        raise InvalidInput(
            f"With this {command.type}, a round of run {state.run_id!r} would send back over {limits.LIST_LENGTH:,} "
            "tasks. Nothing was written. Name fewer, or split the work into several runs."
        )


def _with(command: Command, **facts: object) -> Command:
    return Command(command.type, facts | command.facts, command.prose)


def _completed(state: RunState, command: Command) -> Command:
    """The command with what its caller may leave out."""
    facts = command.facts
    if command.type == "round.opened":
        earlier = state.rounds[: facts["round"] - 1]
        return _with(command, panel=list(earlier[-1].panel)) if earlier and earlier[-1].panel else command
    if "round" in facts:
        return command
    if command.type in _NEED_THEIR_ROUND:
        if state.cycles:
            raise _ambiguous(state, command)
        return _with(command, round=1)
    if command.type == "run.annotated":
        return _with(command, round=state.round)
    if command.type == "rework.reattributed":
        return _with(command, round=_only_rework_round(state, facts["target_task_id"]))
    return command


def _ambiguous(state: RunState, command: Command) -> WrongRound:
    latest = state.round + (state.status == "rework")
    by = command.facts.get("reviewer_agent_id") or command.facts.get("by")
    return WrongRound(
        f"Run {state.run_id!r} went back for rework, so this {command.type}{f' by {by!r}' if by else ''} could be for "
        f"more than one round. Nothing was written. Pass round={latest} if it is about the latest artifact, "
        "else the earlier round that it is about."
    )


def _only_rework_round(state: RunState, target: str) -> int:
    attributions = [rework.attribution.facts for rework in state.reworks]
    rounds = sorted({facts["round"] for facts in attributions if facts["target_task_id"] == target})
    if len(rounds) > 1:
        raise WrongRound(
            f"Run {state.run_id!r} reworked {target!r} after each of the rounds {rounds}. Nothing was written. "
            "Pass round= to say which rework to correct."
        )
    return rounds[0] if rounds else state.round
