"""Subscribers, whose events wait in the outbox that append fills."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from ledger.errors import Conflict, InvalidInput
from ledger.protocol.events.kinds import RecordedEvent
from ledger.protocol.events.traits import TRAITS
from ledger.protocol.fields import check_id, quoted
from ledger.store.connections.failures import perhaps_written
from ledger.store.connections.session import Rows, Session
from ledger.store.records import micros_of

T = TypeVar("T")

_OF_RUNS = sorted(TRAITS.keys() - {"gate.set"})


@dataclass(slots=True)
class Delivery(RecordedEvent, Generic[T]):
    """An event for a subscriber. It is delivered again until `ack()` is called."""

    ack: Callable[[], T] = field(repr=False, compare=False)

    @classmethod
    def of(cls, event: RecordedEvent, ack: Callable[[], T]) -> "Delivery[T]":
        return cls(event.run_id, event.seq, event.type, event.version, event.recorded_at, event.facts, event.prose, ack)


def _write(session: Session, sql: str, params: Sequence[Any]) -> Rows:
    with perhaps_written():
        return session.rows(sql, params, True)


def subscribe(session: Session, name: str, types: Iterable[str]) -> None:
    wanted = sorted(set(map(str, types))) if isinstance(types, Iterable) else []
    if not wanted or set(wanted).difference(_OF_RUNS):
        raise InvalidInput(f"types is {quoted(types)}, but should list some of: {', '.join(_OF_RUNS)}.")
    [(registered,)] = _write(
        session, "SELECT ledger.subscribe(CAST($1 AS text), CAST($2 AS text[]))", (check_id("name", name), wanted)
    )
    if not registered:
        raise Conflict(
            f"Subscriber {name!r} is registered for other types. Use another name, or unsubscribe first, "
            "which drops what it has not acknowledged."
        )


def unsubscribe(session: Session, name: str) -> None:
    _write(session, "SELECT ledger.unsubscribe(CAST($1 AS text))", (check_id("name", name),))


def acknowledge(session: Session, name: str, event: RecordedEvent) -> None:
    if not isinstance(event, RecordedEvent):
        raise InvalidInput(f"event is a {type(event).__name__}, but should be one that consume gave.")
    _write(
        session,
        "SELECT ledger.acknowledge(CAST($1 AS text), CAST($2 AS text), CAST($3 AS integer), CAST($4 AS bigint))",
        (check_id("name", name), event.run_id, event.seq, micros_of(event.recorded_at)),
    )
