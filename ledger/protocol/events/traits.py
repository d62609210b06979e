"""What is particular to each type of event, in one table."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import TypeGuard, cast, get_args, get_type_hints

from ledger.protocol.events import facts as f
from ledger.protocol.events.kinds import Answer, AnyCommand, AnyEvent, Command, EventType, Outcome, untyped
from ledger.protocol.events.upcasters import Upcaster, as_the_only_try, same_facts, with_options_off
from ledger.protocol.model import Model
from ledger.protocol.models import terms
from ledger.protocol.models.reviews import Check, ReviewDecision


class Is(Enum):
    CONSEQUENCE = auto()  # `decide` adds it after an input
    ANSWER = auto()  # it is counted in its round or set aside, and a full run refuses it
    STATUS = auto()  # it may move the status, which nothing else does
    OUTCOME = auto()  # it ends a round, or overrules its end
    DECISIVE = auto()  # an input that bears on an outcome, and not on the clock alone
    IN_A_ROUND = auto()  # it needs its round, which is opened for it
    IN_A_KNOWN_RUN = auto()  # it opens no run
    ONCE = auto()  # equal to any earlier one of its round, it is a repeat
    NOTE = auto()  # it is a repeat only while no other of its kind has come between


class Traits:
    """`model` checks the caller's part of an input. `upcasters` lead from version 1 to each later one."""

    __slots__ = ("derived", "given", "marks", "model", "upcasters", "version")

    def __init__(
        self,
        facts: type,
        model: type[Model] | None,
        *marks: Is,
        upcasters: Sequence[Upcaster] = (same_facts, same_facts),
    ) -> None:
        self.model, self.marks, self.upcasters = model, marks, upcasters
        self.version = len(upcasters) + 1
        hints = get_type_hints(facts, include_extras=True)
        self.derived = frozenset(key for key, hint in hints.items() if f.DERIVED in get_args(hint))
        if facts is not f.RunFacts:
            self.derived |= {"gate"}
        self.given = hints.keys() - self.derived


_ANSWER = (Is.ANSWER, Is.DECISIVE, Is.IN_A_ROUND, Is.ONCE)
_RULING = (Is.STATUS, Is.OUTCOME, Is.DECISIVE, Is.IN_A_ROUND, Is.IN_A_KNOWN_RUN, Is.ONCE)

TRAITS: dict[EventType, Traits] = {
    "run.opened": Traits(f.RunFacts, terms.RunTerms, Is.DECISIVE, upcasters=[with_options_off(2), with_options_off(3)]),
    "round.opened": Traits(f.RoundFacts, terms.RoundTerms, Is.STATUS, Is.DECISIVE),
    "check.recorded": Traits(f.CheckFacts, Check, *_ANSWER),
    "review.submitted": Traits(f.ReviewFacts, ReviewDecision, *_ANSWER),
    "review.errored": Traits(f.ErrorFacts, terms.ReviewError, *_ANSWER, upcasters=[as_the_only_try, same_facts]),
    "round.close_requested": Traits(f.CloseRequestFacts, None, Is.DECISIVE, Is.IN_A_ROUND, Is.IN_A_KNOWN_RUN),
    "review.disagreement": Traits(f.DisagreementFacts, None, Is.CONSEQUENCE),
    "round.closed": Traits(f.ClosingFacts, None, Is.CONSEQUENCE, Is.STATUS, Is.OUTCOME),
    "rework.requested": Traits(f.ReworkFacts, None, Is.CONSEQUENCE),
    "rework.attributed": Traits(f.AttributionFacts, None, Is.CONSEQUENCE),
    "deadline.passed": Traits(f.DeadlineFacts, None, Is.STATUS, Is.OUTCOME, Is.IN_A_KNOWN_RUN, upcasters=[same_facts]),
    "human.decided": Traits(f.RulingFacts, terms.Ruling, *_RULING),
    "run.released": Traits(f.ReleaseFacts, terms.Release, Is.NOTE),
    "run.annotated": Traits(f.AnnotationFacts, terms.Annotation, Is.NOTE, Is.IN_A_KNOWN_RUN),
    "rework.reattributed": Traits(f.CorrectionFacts, terms.Correction, Is.NOTE, Is.IN_A_KNOWN_RUN),
    "exception.raised": Traits(f.ExceptionFacts, None, Is.CONSEQUENCE, upcasters=()),
    "exception.withdrawn": Traits(f.WithdrawalFacts, None, Is.CONSEQUENCE, upcasters=()),
    "exception.waived": Traits(f.WaiverFacts, terms.Waiver, Is.IN_A_KNOWN_RUN, upcasters=()),
    "text.redacted": Traits(f.RedactionFacts, terms.Redaction, Is.IN_A_KNOWN_RUN),
    "gate.set": Traits(f.GateFacts, terms.GateChange, upcasters=()),
}


def _types(mark: Is) -> frozenset[EventType]:
    return frozenset(event_type for event_type, traits in TRAITS.items() if mark in traits.marks)


_CONSEQUENCES = _types(Is.CONSEQUENCE)
MOVE_THE_STATUS = _types(Is.STATUS)
ANSWERS = _types(Is.ANSWER)
OUTCOMES = _types(Is.OUTCOME)
DECISIVE = _types(Is.DECISIVE)
IN_A_ROUND = _types(Is.IN_A_ROUND)
IN_A_KNOWN_RUN = _types(Is.IN_A_KNOWN_RUN)
ONCE = _types(Is.ONCE)
NOTES = _types(Is.NOTE)


def is_consequence(event: AnyEvent) -> bool:
    """A round that a person had repeated is opened by that decision, and not by a command of its own."""
    return event.type in _CONSEQUENCES or (event.type == "round.opened" and "repeats" in event.facts)


def is_answer(event: AnyEvent) -> TypeGuard[Answer]:
    return event.type in ANSWERS


def is_outcome(event: AnyEvent) -> TypeGuard[Outcome]:
    """An approval that still needs others is none."""
    return event.type in OUTCOMES and "status" in event.facts


def command_behind(event: AnyEvent) -> AnyCommand:
    """What an input event was asked for with."""
    facts = untyped(event.facts).copy()
    for key in TRAITS[event.type].derived:
        if key in facts:
            del facts[key]
    return cast(AnyCommand, tuple.__new__(Command, (event.type, facts, event.prose)))
