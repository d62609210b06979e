"""Commands, which ask, and events, which happened. Comparing `type` narrows either to its facts."""

from dataclasses import dataclass
from datetime import datetime
from typing import Generic, Literal, NamedTuple, TypeVar, cast

from ledger.protocol.events import facts as f
from ledger.protocol.times import from_fact
from ledger.results import Result

InputType = Literal[
    "run.opened",
    "round.opened",
    "check.recorded",
    "review.submitted",
    "review.errored",
    "round.close_requested",
    "deadline.passed",
    "human.decided",
    "run.released",
    "run.annotated",
    "rework.reattributed",
    "exception.waived",
    "text.redacted",
    "gate.set",
]
EventType = Literal[
    InputType,
    "review.disagreement",
    "round.closed",
    "rework.requested",
    "rework.attributed",
    "exception.raised",
    "exception.withdrawn",
]

Asked = TypeVar("Asked", bound=InputType, covariant=True)
Type = TypeVar("Type", bound=EventType, covariant=True)
Facts = TypeVar("Facts", covariant=True)


class Command(NamedTuple, Generic[Asked, Facts]):
    """A request for an input event. It has none of that event's derived facts, and the rules may refuse it."""

    type: Asked
    facts: Facts
    prose: f.Prose


class Event(NamedTuple, Generic[Type, Facts]):
    type: Type
    facts: Facts
    prose: f.Prose


OpenRun = Command[Literal["run.opened"], f.RunFacts]
OpenRound = Command[Literal["round.opened"], f.RoundFacts]
RecordCheck = Command[Literal["check.recorded"], f.CheckFacts]
SubmitReview = Command[Literal["review.submitted"], f.ReviewFacts]
RecordError = Command[Literal["review.errored"], f.ErrorFacts]
CloseRound = Command[Literal["round.close_requested"], f.CloseRequestFacts]
PassDeadline = Command[Literal["deadline.passed"], f.DeadlineFacts]
RecordDecision = Command[Literal["human.decided"], f.RulingFacts]
RecordRelease = Command[Literal["run.released"], f.ReleaseFacts]
Annotate = Command[Literal["run.annotated"], f.AnnotationFacts]
Reattribute = Command[Literal["rework.reattributed"], f.CorrectionFacts]
Waive = Command[Literal["exception.waived"], f.WaiverFacts]
Redact = Command[Literal["text.redacted"], f.RedactionFacts]
SetGate = Command[Literal["gate.set"], f.GateFacts]

RunOpened = Event[Literal["run.opened"], f.RunFacts]
RoundOpened = Event[Literal["round.opened"], f.RoundFacts]
CheckRecorded = Event[Literal["check.recorded"], f.CheckFacts]
ReviewSubmitted = Event[Literal["review.submitted"], f.ReviewFacts]
ReviewErrored = Event[Literal["review.errored"], f.ErrorFacts]
CloseRequested = Event[Literal["round.close_requested"], f.CloseRequestFacts]
Disagreed = Event[Literal["review.disagreement"], f.DisagreementFacts]
RoundClosed = Event[Literal["round.closed"], f.ClosingFacts]
ReworkRequested = Event[Literal["rework.requested"], f.ReworkFacts]
ReworkAttributed = Event[Literal["rework.attributed"], f.AttributionFacts]
DeadlinePassed = Event[Literal["deadline.passed"], f.DeadlineFacts]
HumanDecided = Event[Literal["human.decided"], f.RulingFacts]
RunReleased = Event[Literal["run.released"], f.ReleaseFacts]
RunAnnotated = Event[Literal["run.annotated"], f.AnnotationFacts]
ReworkReattributed = Event[Literal["rework.reattributed"], f.CorrectionFacts]
ExceptionRaised = Event[Literal["exception.raised"], f.ExceptionFacts]
ExceptionWithdrawn = Event[Literal["exception.withdrawn"], f.WithdrawalFacts]
ExceptionWaived = Event[Literal["exception.waived"], f.WaiverFacts]
TextRedacted = Event[Literal["text.redacted"], f.RedactionFacts]
GateSet = Event[Literal["gate.set"], f.GateFacts]

AnyCommand = (
    OpenRun | OpenRound | RecordCheck | SubmitReview | RecordError | CloseRound | PassDeadline | RecordDecision
    | RecordRelease | Annotate | Reattribute | Waive | Redact | SetGate
)  # fmt: skip
Answer = CheckRecorded | ReviewSubmitted | ReviewErrored
Outcome = RoundClosed | DeadlinePassed | HumanDecided
ExceptionChange = ExceptionRaised | ExceptionWithdrawn
AnyEvent = (
    RunOpened | RoundOpened | Answer | CloseRequested | Disagreed | Outcome | ReworkRequested | ReworkAttributed
    | RunReleased | RunAnnotated | ReworkReattributed | ExceptionChange | ExceptionWaived | TextRedacted | GateSet
)  # fmt: skip


def event_for(command: Command[Asked, Facts]) -> Event[Asked, Facts]:
    """The command's event, with facts of its own to add the derived ones to."""
    return tuple.__new__(Event, (command.type, untyped(command.facts).copy(), command.prose))


@dataclass(slots=True)
class RecordedEvent(Result):
    run_id: str
    seq: int
    type: EventType
    version: int
    recorded_at: datetime
    facts: f.Json
    prose: f.Json

    @property
    def occurred_at(self) -> datetime:
        """As its caller claimed, or else `recorded_at`."""
        return from_fact(self.facts.get("occurred_at")) or self.recorded_at


def typed(recorded: RecordedEvent) -> AnyEvent:
    return cast(AnyEvent, Event(recorded.type, recorded.facts, cast(f.Prose, recorded.prose)))


def untyped(part: object) -> f.Json:
    """Facts or prose, for code that treats every type of event alike."""
    return part  # type: ignore[return-value]
