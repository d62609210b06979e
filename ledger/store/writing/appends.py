"""Sending events to the server: for one run, or for many in one statement."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from ledger.errors import LedgerError
from ledger.protocol.events.kinds import AnyEvent
from ledger.protocol.rules.state import RunState
from ledger.retries import Disconnected
from ledger.store.connections.session import Session
from ledger.store.records import Record, batch_lines
from ledger.store.schema.version import SCHEMA_VERSION

_HEAD = f"'{SCHEMA_VERSION}', CAST($1 AS text), CAST($2 AS integer), decode($3, 'hex'), CAST($4 AS bigint)"
_ONE = f"SELECT ledger.append({_HEAD}, CAST($5 AS text))"
_ONE_WITHIN = f"SELECT ledger.append_within({_HEAD}, CAST($5 AS integer), CAST($6 AS text))"
_MANY = f"SELECT ledger.append_many('{SCHEMA_VERSION}', CAST($1 AS integer), CAST($2 AS text))"


@dataclass(slots=True)
class Append:
    """Events for one run, which are stored only if its head is still the one that they were decided on."""

    run_id: str
    head_seq: int
    head_hash: bytes
    deadline: int | None
    count: int = 0
    implied: int = 0  # how many further events the lines hold, which take no place in the run
    lines: bytes = b""
    is_retry: bool = False
    in_doubt: bool = False  # It was sent, and neither a reply nor an error came.

    @classmethod
    def after(cls, head: RunState, head_hash: bytes) -> "Append":
        return cls(head.run_id, head.seq, head_hash, head.deadline)

    def of(self, events: Sequence[AnyEvent], implied: Mapping[int, Sequence[AnyEvent]]) -> "Append":
        self.count, self.lines = len(events), batch_lines(events, implied)
        if implied:
            self.implied = sum(map(len, implied.values()))
        return self

    def stored_among(self, found: Sequence[Record]) -> list[Record]:
        """Its events, if it did commit."""
        ours = [record for record in found if self.head_seq < record.seq <= self.head_seq + self.count]
        stored = "\n".join(part for r in ours for part in (r.type, str(r.version), r.facts, r.prose or ""))
        sent = (event for event in zip(*[iter(self.lines.split(b"\n"))] * 4, strict=True) if event[1] != b"0")
        return ours if stored.encode() == b"\n".join(chain.from_iterable(sent)) else []


# A reply is the new head's hash in hex and then the time in microseconds, or one of these.
REFUSALS = ("conflict", "overdue", "early", "busy")
Send = Callable[[Append], str]


def append_one(session: Session, append: Append, lock_seconds: float | None = None) -> str:
    """It waits for the run's lock: for as long as the session allows, or for `lock_seconds`."""
    params = (append.run_id, append.head_seq, append.head_hash.hex(), append.deadline)
    if lock_seconds is None:
        return _sent(session, (append,), _ONE, params, append.lines)
    return _sent(session, (append,), _ONE_WITHIN, (*params, int(lock_seconds * 1000)), append.lines)


def append_many(session: Session, appends: Sequence[Append], lock_seconds: float) -> list[str]:
    """A run that is locked is passed over, as `busy`. Any other wait fails them all after `lock_seconds`."""
    heads = [
        f"{a.run_id}\n{a.head_seq}\n{a.head_hash.hex()}\n{a.deadline or ''}\n{a.count + a.implied}".encode()
        for a in appends
    ]
    batch = b"\n".join([b"%d" % len(appends), *heads, *(append.lines for append in appends)])
    return _sent(session, appends, _MANY, (int(lock_seconds * 1000),), batch).split(",")


def _sent(session: Session, appends: Sequence[Append], sql: str, params: Sequence[Any], batch: bytes) -> str:
    in_doubt = True
    try:
        reply = session.call(sql, params, batch)
        session.commit()
        in_doubt = False
    except LedgerError as failure:
        in_doubt = isinstance(failure, Disconnected)
        raise
    finally:
        for append in appends if in_doubt else ():
            append.in_doubt = True
    return reply


def await_standbys(session: Session, run_ids: Sequence[str]) -> None:
    """Events can be visible here and on no standby, if the wait for one was cut short. This waits for it again."""
    session.rows("SELECT ledger.await_standbys(CAST($1 AS text[]))", (list(run_ids),), True)
    session.commit()
