"""One run's stream: reading it, and appending to it."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter
from random import SystemRandom

import orjson

from ledger.errors import InvalidInput, UnknownRun, UnreadableRecord
from ledger.protocol.events.kinds import AnyCommand, AnyEvent, RecordedEvent
from ledger.protocol.events.traits import TRAITS
from ledger.protocol.fields import check_id
from ledger.protocol.gate_streams import stream_of
from ledger.protocol.rules.admission import Admitted, admit
from ledger.protocol.rules.evolve import evolve
from ledger.protocol.rules.replay import blame
from ledger.protocol.rules.state import RunState
from ledger.protocol.step import Step, step_of
from ledger.store.connections.session import Rows, Session
from ledger.store.records import COLUMNS, Record, event_of, moment, recorded_event, records
from ledger.store.writing.appends import Append
from ledger.store.writing.losses import Loss

Head = tuple[int, bytes]  # a seq and its hash
Seen = tuple[Head | None, Loss | None]  # the latest head seen committed, and any loss that is still open
NOTHING_SEEN: Seen = (None, None)

_READ = f"SELECT {COLUMNS} FROM ledger.read_run(CAST($1 AS text), CAST($2 AS integer))"
_READ_MANY = f"SELECT {COLUMNS} FROM ledger.read_runs(CAST($1 AS text[]))"
_LOCK_AND_READ = f"SELECT {COLUMNS} FROM ledger.lock_run(CAST($1 AS text), CAST($2 AS integer))"
_NOW = "SELECT CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS bigint)"
_DICE = SystemRandom()


def read_stream(session: Session, stream: str) -> list[Record]:
    return records(session.rows(_READ, (stream, 1), True))


def is_retired(session: Session, state: RunState) -> bool:
    """Whether a later version of the run's gate has retired its own."""
    later = read_stream(session, stream_of(state.gate))[state.gate_version :] if state.gate else ()
    return any(recorded_event(version).facts.get("retire_earlier") for version in later)


def read_streams(session: Session, streams: Sequence[str]) -> dict[str, Rows]:
    """Those that exist."""
    events = session.rows(_READ_MANY, [list(streams)], True) if streams else []
    return {stream: list(rows) for stream, rows in groupby(events, itemgetter(0))}


def read_run(session: Session, run_id: str) -> list[Record]:
    if found := read_stream(session, check_id("run_id", run_id)):
        return found
    raise UnknownRun.named(run_id)


def admit_to(state: RunState, command: AnyCommand) -> Admitted:
    """`admit`, on a state that was read from the record. The rules have no dice, so spot checks are drawn here."""
    if command.type == "run.opened" and command.facts["policy"]["spot_check"]:
        command = command._replace(facts={**command.facts, "draw": _DICE.random()})
    try:
        return admit(state, command)
    except InvalidInput:
        raise
    except Exception as error:
        raise blame(error, state.run_id, state.history) from None


class Stream:
    """A run's state at a head. Nothing is decided on it without the database confirming that head.

    If it is `committed`, a head that vanishes was lost. Otherwise it may just have been rolled back.
    """

    __slots__ = ("_committed", "_earlier_head", "acknowledged", "hash", "loss", "state")

    def __init__(self, run_id: str, committed: bool = False, seen: Seen = NOTHING_SEEN) -> None:
        self._committed = committed
        self._earlier_head, self.loss = seen
        self._reset(run_id)

    def _reset(self, run_id: str) -> None:
        self.hash = b""
        self.state = RunState(run_id)
        self.acknowledged = 0  # the seq up to which a commit of our own has vouched for it

    @property
    def seen(self) -> Seen:
        return self._earlier_head or ((self.state.seq, self.hash) if self._committed and self.hash else None), self.loss

    @property
    def is_unread(self) -> bool:
        """It is known to have events, and holds none."""
        return self._earlier_head is not None

    def is_overdue(self, session: Session) -> bool:
        return self.state.deadline is not None and self.state.is_overdue(session.rows(_NOW)[0][0])

    def catch_up(self, session: Session, lock: bool = False) -> list[Record]:
        """Take in what others appended, and return it."""
        run_id, seq = self.state.run_id, self.state.seq
        found = records(session.rows(_LOCK_AND_READ if lock else _READ, (run_id, seq), True))
        # The same position is not enough: what we hold may have been rolled back, or lost.
        if seq and (not found or found[0].hash != self.hash):
            if self.seen[0] and not self.loss:
                self.loss = Loss(run_id, seq, self.state.history)
            self._reset(run_id)
            return self.catch_up(session, lock)
        self.take_in(found := found[1:] if seq else found)
        if head := self._earlier_head:
            self._earlier_head = None
            if not self.loss and all((record.seq, record.hash) != head for record in found):
                self.loss = Loss(run_id, head[0], ())
        return found

    def heed_loss(self, about_to_write: Sequence[AnyEvent] = ()) -> None:
        if self.loss and self.loss.is_made_good(self.state.history):
            self.loss = None
        elif self.loss and not (about_to_write and self.loss.is_lessened_by(about_to_write, self.state.history)):
            raise self.loss.error()

    def take_in(self, found: Iterable[Record]) -> None:
        state = self.state
        try:
            for record in found:
                if record.seq != state.seq + 1:
                    raise UnreadableRecord(
                        f"Run {state.run_id!r} is damaged before event {record.seq}. Run `review-ledger verify`."
                    )
                event = event_of(record)
                try:
                    evolve(state, event, record.micros)
                except Exception as error:
                    raise blame(error, state.run_id, [*state.history[: record.seq - 1], event]) from None
                state.size += len(record.facts) + len(record.prose or "")
                self.hash = record.hash
        except BaseException:
            self._reset(state.run_id)
            raise

    def take_in_own(self, append: Append, events: Sequence[AnyEvent], reply: str) -> tuple[RecordedEvent, ...]:
        state = self.state
        self.hash = b""  # Should we be interrupted half way, no head has this hash, and the run is read again.
        micros = int(reply[64:])
        when = moment(micros)
        recorded = []
        for event in events:
            # The caller gets a copy, so that nothing it does can reach the cached state.
            facts, prose = orjson.loads(orjson.dumps((event.facts, event.prose)))
            evolve(state, event, micros)
            version = TRAITS[event.type].version
            recorded.append(RecordedEvent(state.run_id, state.seq, event.type, version, when, facts, prose))
        state.size += len(append.lines)
        self.hash, self.acknowledged = bytes.fromhex(reply[:64]), state.seq
        return tuple(recorded)

    def step(self, events: tuple[RecordedEvent, ...] = (), own: AnyEvent | None = None) -> Step:
        try:
            return step_of(self.state, events, own)
        except Exception as error:
            raise blame(error, self.state.run_id, self.state.history) from None
