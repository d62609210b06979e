"""One command on its way into one run: read, decide, append."""

from contextlib import suppress
from typing import cast

from ledger.errors import Forbidden, InvalidInput, RunMoved, UnknownRun
from ledger.protocol import commands
from ledger.protocol.events.kinds import AnyCommand, AnyEvent, Command, RecordedEvent, typed, untyped
from ledger.protocol.events.traits import IN_A_KNOWN_RUN, command_behind
from ledger.protocol.rules.admission import Admitted
from ledger.protocol.rules.evolve import implied_by
from ledger.protocol.step import Step
from ledger.retries import Locked
from ledger.store.connections.failures import DuplicateKey
from ledger.store.connections.session import Session
from ledger.store.records import Record, recorded_event
from ledger.store.writing.appends import REFUSALS, Append, Send, append_many, await_standbys
from ledger.store.writing.streams import Stream, admit_to, is_retired

_CONDITIONS = ("as_of_seq", "only_within")
_BRIEFLY = 0.1  # seconds


class _HeadMoved(Exception):
    """The run is no longer as the caller saw it, or someone holds it."""


class _Overdue(Exception):
    """The run's deadline has passed, by the database's clock."""


class Call:
    __slots__ = (
        "_as_of",
        "_gates",
        "_has_sent",
        "_recovered",
        "_stream",
        "_written",
        "command",
        "may_skip_reading",
        "unanswered",
    )

    def __init__(self, stream: Stream, command: AnyCommand) -> None:
        self._stream = stream
        self._as_of: int | None = untyped(command.facts).get("as_of_seq")
        self._gates: tuple[str | None, ...] | None = untyped(command.facts).get("only_within")
        if self._as_of or self._gates is not None:
            facts = {key: value for key, value in untyped(command.facts).items() if key not in _CONDITIONS}
            command = cast(AnyCommand, Command(command.type, facts, command.prose))
        self.command = command
        self.may_skip_reading = bool(stream.state.seq) or (command.type == "run.opened" and not stream.is_unread)
        self._has_sent = False
        self._written: tuple[RecordedEvent, ...] = ()
        self._recovered: Step | None = None
        self.unanswered: list[Append] = []  # They may or may not have committed.

    def attempt(self, session: Session, send: Send, catch_up: bool, lock: bool = False) -> Step | None:
        """The step, or None if the run has moved, or may have, since we last read it."""
        stream, self.may_skip_reading = self._stream, False
        if catch_up and not self._recovered:
            # It is kept, since a later catch-up would not show those events again.
            self._recovered = self._own_among(stream.catch_up(session, lock))
        if self._recovered:
            await_standbys(session, [stream.state.run_id])
            return self._recovered
        try:
            try:
                return self._decide(session, send, confirmed=catch_up)
            except _Overdue:
                self._append(send, admit_to(stream.state, commands.pass_deadline()).events)
                return self._decide(session, send, confirmed=True)
        except _HeadMoved:
            return None

    def attempt_if_free(self, session: Session) -> Step | None:
        """A loss is left unreported, since it is for whoever runs the run to hear of it."""
        self._recovered = self._recovered or self._own_among(self._stream.catch_up(session))
        if self._stream.loss and not self._stream.loss.is_made_good(self._stream.state.history):
            return None
        try:
            return self.attempt(session, lambda append: append_many(session, [append], _BRIEFLY)[0], catch_up=True)
        except (Locked, DuplicateKey):
            return None

    def _decide(self, session: Session, send: Send, confirmed: bool) -> Step | None:
        stream, command = self._stream, self.command
        if self._gates is not None and (stream.state.seq or command.type not in IN_A_KNOWN_RUN):
            # The head check holds us to this state, so no run can come under a gate between this and the append.
            gate = stream.state.gate if stream.state.seq else command.facts.get("gate")
            if gate not in self._gates:
                if confirmed:
                    run = f"Run {stream.state.run_id!r}" + ", which is not open yet," * (not stream.state.seq)
                    raise Forbidden.outside(run, gate, self._gates)
                return None
        if command.type == "run.released" and is_retired(session, stream.state):
            command.facts["retired"] = True
        if command.type == "deadline.passed" and not stream.is_overdue(session):
            return stream.step() if confirmed else None
        try:
            events, original = self._admit(command)
        except InvalidInput:
            if not confirmed:
                return None
            stream.heed_loss()
            if stream.is_overdue(session):
                raise _Overdue from None
            raise
        if events:
            own = events[0] if len(events) == 1 else next(event for event in events if event.type == command.type)
            self._append(send, events, own)
            return stream.step(self._written, own)
        if not confirmed:
            return None
        if stream.loss and not stream.loss.is_reported:
            stream.heed_loss()
        if stream.acknowledged < stream.state.seq:
            await_standbys(session, [stream.state.run_id])
        return stream.step(self._written, original)

    def _admit(self, command: AnyCommand) -> Admitted:
        state = self._stream.state
        if not self._as_of or not state.seq or self._as_of == state.seq:
            return admit_to(state, command)
        with suppress(InvalidInput):
            if not (admitted := admit_to(state, command)).events:  # It is a repeat, so it is what moved the run.
                return admitted
        raise RunMoved(
            f"Run {state.run_id!r} is at event {state.seq}, and this was decided as of event {self._as_of}. "
            "Nothing was written. Look at it again."
        )

    def _append(self, send: Send, events: list[AnyEvent], own: AnyEvent | None = None) -> None:
        stream = self._stream
        if stream.loss:
            stream.heed_loss(events if stream.loss.is_reported else ())
        append = Append.after(stream.state, stream.hash).of(events, implied_by(stream.state, events))
        append.is_retry, self._has_sent = self._has_sent, True
        try:
            reply = send(append)
        finally:
            if append.in_doubt:
                self.unanswered.append(append)
                if own:  # The retry is for the round that this try was for.
                    self.command = command_behind(own)
        if reply in REFUSALS:
            raise _Overdue if reply == "overdue" else _HeadMoved
        self._written += stream.take_in_own(append, events, reply)

    def _own_among(self, news: list[Record]) -> Step | None:
        """The step of an append whose reply was lost, if it did commit."""
        for append in self.unanswered:
            if ours := append.stored_among(news):
                self._written += tuple(map(recorded_event, ours))
                for event in self._written:
                    if event.type == self.command.type:
                        return self._stream.step(self._written, typed(event))
        return None


def read_status(session: Session, stream: Stream, by_user: bool = True) -> Step:
    """Once a loss has been reported, the user's own look at what is left lets the run go on."""
    stream.catch_up(session)
    if stream.loss and not (by_user and stream.loss.is_reported):
        stream.heed_loss()
    stream.loss = None
    if not stream.state.seq:
        raise UnknownRun.named(stream.state.run_id)
    return stream.step()
