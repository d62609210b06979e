"""Admitting and deciding a run's recorded inputs again, and comparing every event."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from ledger.errors import InvalidInput, UnreadableRecord
from ledger.protocol.events.codec import joined
from ledger.protocol.events.facts import Json
from ledger.protocol.events.kinds import AnyEvent, untyped
from ledger.protocol.events.traits import is_consequence
from ledger.protocol.fields import ById, Many, Text, quoted
from ledger.protocol.gate_streams import check_stream, gate_of
from ledger.protocol.model import Model
from ledger.protocol.models.categories import ReworkCategory
from ledger.protocol.rules.admission import completed, decide_with_openings
from ledger.protocol.rules.evolve import evolve
from ledger.protocol.rules.recheck import rechecked
from ledger.protocol.rules.redelivery import fingerprint, original_of
from ledger.protocol.rules.state import RunState


class Discrepancy(NamedTuple):
    position: int  # among the events, from 0
    detail: str
    recorded: Json | None = None
    recomputed: Json | None = None


class _Classification(Model):
    """The facts of `rework.attributed` that were read from free text, so that a redacted run cannot recompute them."""

    root_cause: ReworkCategory
    basis: Literal["disagreement", "keywords", "none"]
    keywords: ById[Many[Text]] | None = None
    category_without_disagreement: ReworkCategory


def discrepancies(state: RunState, events: Sequence[AnyEvent], times: Sequence[int] | None) -> Iterator[Discrepancy]:
    """`state` starts empty, and goes on from what the record says, so that one altered event is one discrepancy."""
    redacted_at = max((position for position, event in enumerate(events) if event.type == "text.redacted"), default=-1)
    due: list[AnyEvent] = []  # what the rules gave and the record has not shown yet, last first
    damaged = False
    for position, event in enumerate(events):
        micros, erased = times[position] if times else 0, position < redacted_at
        found: list[Discrepancy] = []
        try:
            try:
                if not is_consequence(event):
                    found += _unrecorded(position, due, "before")
                    due = []
                    if times:
                        _check_time(state, event, micros)
                    due = _decided_again(state, event, erased, may_repeat=position <= redacted_at)[::-1]
                if due and due[-1] == event and fingerprint(due[-1].facts) == fingerprint(event.facts):
                    due.pop()
                else:
                    found += _compare(position, event, due, erased)
            except InvalidInput as error:
                refusal = str(error).partition(" Nothing was written.")[0]
                detail = f"the library would have refused this {event.type}. {refusal}"
                found.append(Discrepancy(position, detail, untyped(event.facts)))
            evolve(state, event, micros)
        except Exception:
            if not (damaged or found):  # The record is sound so far, so the fault is ours.
                raise
            yield from found
            yield Discrepancy(position, f"the replay cannot go on past this {event.type}")
            return
        if found:
            damaged = True
            yield from found
    yield from _unrecorded(len(events) - 1, due, "after")


def blame(error: Exception, run_id: str, events: Sequence[AnyEvent]) -> Exception:
    """What to raise when the rules fail on these events. Only a record that replay faults is called damaged."""
    for found in discrepancies(RunState(run_id), events, None):
        if found.recorded is not None or found.recomputed is None:  # The events may end in the middle of a command.
            return UnreadableRecord(
                f"Run {run_id!r} is damaged at event {found.position + 1}. Run `review-ledger verify`."
            )
    return error


def _check_time(state: RunState, event: AnyEvent, micros: int) -> None:
    if event.type == "deadline.passed":
        if not state.is_overdue(micros):
            raise InvalidInput("The run was not overdue.")
    elif micros != state.now and state.is_overdue(micros):  # What shares a time was checked as one command.
        raise InvalidInput("The run was overdue, and its deadline comes first.")


def _decided_again(state: RunState, event: AnyEvent, erased: bool, may_repeat: bool) -> list[AnyEvent]:
    """Events that differed only in text that is now erased `may_repeat` each other."""
    if not state.seq:
        check_stream(state.run_id)
    if (event.type == "gate.set") != (gate_of(state.run_id) is not None):
        raise InvalidInput("A gate has only gate.set, and a run has none.")
    command = completed(state, rechecked(event, erased, state.rules))
    if not may_repeat and original_of(state, command):
        raise InvalidInput("It repeats an earlier event.")
    return decide_with_openings(state, command)


def _are_same(recomputed: object, recorded: object) -> bool:
    """In Python, 1 equals 1.0 and True. To a query they differ."""
    return recomputed == recorded and fingerprint(recomputed) == fingerprint(recorded)


def _unrecorded(position: int, due: list[AnyEvent], place: str) -> list[Discrepancy]:
    return [Discrepancy(position, f"a {e.type} is missing {place} it", None, untyped(e.facts)) for e in reversed(due)]


def _compare(position: int, event: AnyEvent, due: list[AnyEvent], erased: bool) -> Iterator[Discrepancy]:
    facts = untyped(event.facts)
    if all(expected.type != event.type for expected in due):
        yield Discrepancy(position, f"the rules give no {event.type} here", facts)
        return
    while due[-1].type != event.type:
        yield from _unrecorded(position, [due.pop()], "before")
    expected = due.pop()
    skipped = {"verdict.summary"} if _is_reworded(facts, untyped(expected.facts), "verdict", "summary") else set()
    if erased and expected.type == "rework.attributed":
        is_declared = expected.facts["basis"] == "declared"
        joined(_Classification, facts, {"basis": "none"} if is_declared else {})
        skipped = {"keywords"} if is_declared else set(_Classification.model_fields)
    changes = list(_changes(facts, untyped(expected.facts), skipped))
    prose, due_prose = untyped(event.prose), untyped(expected.prose)
    if _is_reworded(prose, due_prose, "rework_reason"):
        due_prose = due_prose | {"rework_reason": prose["rework_reason"]}
    if not erased and prose != due_prose:
        changes.append("its text differs")
    if changes:
        yield Discrepancy(position, f"{event.type} differs: {'; '.join(changes)}", facts, untyped(expected.facts))


def _is_reworded(recorded: object, recomputed: object, *path: str) -> bool:
    """Whether both have a sentence here. The library words it, and another release may word it otherwise."""
    for key in path:
        recorded, recomputed = (part.get(key) if isinstance(part, dict) else None for part in (recorded, recomputed))
    return isinstance(recorded, str) and isinstance(recomputed, str)


def _changes(recorded: Json, recomputed: Json, skipped: set[str], path: str = "") -> Iterator[str]:
    for key in recorded | recomputed:
        was, should = recorded.get(key), recomputed.get(key)
        if path + key in skipped:
            continue
        if isinstance(was, dict) and isinstance(should, dict):
            yield from _changes(was, should, skipped, f"{path}{key}.")
        elif key not in recomputed:
            yield f"{path}{key[:60]} recorded {quoted(was)}, and the library writes none"
        elif key not in recorded or not _are_same(should, was):
            yield f"{path}{key} recorded {quoted(was)}, recomputed {quoted(should)}"
