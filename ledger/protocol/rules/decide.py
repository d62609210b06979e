"""What follows from a command. Each function returns events and changes nothing."""

from collections.abc import Callable
from typing import Any

from ledger.errors import InvalidInput, WrongRound
from ledger.protocol.events import kinds
from ledger.protocol.events.facts import DeadlineFacts, present
from ledger.protocol.events.kinds import AnyCommand, AnyEvent, InputType, event_for, untyped
from ledger.protocol.rules import answering, gates, opening, people, releases
from ledger.protocol.rules.closing import Closing
from ledger.protocol.rules.evolve import evolve
from ledger.protocol.rules.exceptions import exception_changes, may_change_exceptions
from ledger.protocol.rules.rework import corrected
from ledger.protocol.rules.state import RunState

Events = list[AnyEvent]


def decide(state: RunState, command: AnyCommand) -> Events:
    """The input event and its consequences. The command names its round, which exists: `admit` sees to that."""
    events = _DECIDE[command.type](state, command)
    if events and state.rules.records_exceptions and may_change_exceptions(state, events[-1]):
        after = state.scratch(events[-1].facts.get("round"))
        for event in events:
            evolve(after, event)
        events += exception_changes(after, events[-1])
    if state.gate:
        for event in events:
            untyped(event.facts)["gate"] = state.gate
    if "occurred_at" in command.facts:
        for consequence in events[1:]:
            untyped(consequence.facts)["occurred_at"] = command.facts["occurred_at"]
    return events


def _close_round(state: RunState, command: kinds.CloseRound) -> Events:
    return [event_for(command), *Closing(state).events()] if state.is_open(command.facts["round"]) else []


def _pass_deadline(state: RunState, command: kinds.PassDeadline) -> Events:
    if state.deadline is None:
        return []
    ended = DeadlineFacts(
        round=state.round, artifact=state.artifact, status=state.policy.on_exhausted, reason="deadline"
    )
    passed = event_for(command)
    passed.facts.update(present(ended))
    return [passed]


def _annotate(state: RunState, command: kinds.Annotate) -> Events:
    if command.facts["round"] > state.round:
        raise WrongRound(
            f"Run {state.run_id!r} has no round {command.facts['round']}. Nothing was written. "
            f"Leave the round out to annotate the latest, round {state.round}."
        )
    return [event_for(command)]


def _reattribute(state: RunState, command: kinds.Reattribute) -> Events:
    target, round = command.facts["target_task_id"], command.facts["round"]
    for rework in reversed(state.reworks):
        if (rework.attribution.facts["target_task_id"], rework.attribution.facts["round"]) == (target, round):
            correction = event_for(command)
            correction.facts.update({"corrects": rework.seq, "attribution": corrected(state, rework, command.facts)})
            return [correction]
    raise InvalidInput(
        f"Run {state.run_id!r} ordered no rework of {target!r} in round {round}. Nothing was written. "
        "ledger.rework_attributions lists its reworks."
    )


def _redact(state: RunState, command: kinds.Redact) -> Events:
    return [event_for(command)]


_DECIDE: dict[InputType, Callable[[RunState, Any], Events]] = {
    "run.opened": opening.open_run,
    "round.opened": opening.open_round,
    "check.recorded": answering.record_check,
    "review.submitted": answering.submit_review,
    "review.errored": answering.record_review_error,
    "round.close_requested": _close_round,
    "deadline.passed": _pass_deadline,
    "human.decided": people.record_human_decision,
    "run.released": releases.record_release,
    "run.annotated": _annotate,
    "rework.reattributed": _reattribute,
    "exception.waived": people.waive,
    "text.redacted": _redact,
    "gate.set": gates.set_gate,
}
