"""Events as they are stored: reading rows, and writing the batches that append takes."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import orjson

from ledger.errors import InvalidInput, UnreadableRecord
from ledger.protocol.events.facts import Json
from ledger.protocol.events.kinds import AnyEvent, Event, EventType, RecordedEvent
from ledger.protocol.events.traits import TRAITS
from ledger.protocol.events.upcasters import OPTIONS_OFF
from ledger.protocol.fields import quoted
from ledger.protocol.models.policy import recorded_policy
from ledger.protocol.versions import RULES, RULES_VERSION

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_LAST_MICROS = (datetime.max.replace(tzinfo=UTC) - _EPOCH) // _MICROSECOND
_HEADS = {event_type: f"{event_type}\n{traits.version}".encode() for event_type, traits in TRAITS.items()}


class Record(NamedTuple):
    """A row of ledger.events, with its JSON as the text that was hashed."""

    run_id: str
    seq: int
    type: str
    version: int
    micros: int
    facts: str
    prose: str | None
    prose_digest: bytes | None
    hash: bytes


# The time is converted here because writers may not call ledger_private.micros.
COLUMNS = (
    "run_id, seq, type, version, "
    "CASE WHEN isfinite(recorded_at) THEN CAST(extract(epoch FROM recorded_at) * 1000000 AS bigint) ELSE 0 END, "
    "CAST(facts AS text), CAST(prose AS text), prose_digest, hash"
)


def records(rows: Iterable[Iterable[object]]) -> list[Record]:
    return [tuple.__new__(Record, row) for row in rows]


def by_run(records: Iterable[Record]) -> Iterator[list[Record]]:
    return (list(run) for _, run in groupby(records, itemgetter(0)))


def moment(micros: int) -> datetime:
    return _EPOCH + timedelta(0, 0, micros if 0 <= micros <= _LAST_MICROS else 0)


def micros_of(when: datetime) -> int:
    return (when - _EPOCH) // _MICROSECOND


def _parsed(record: Record) -> tuple[EventType, Json, Json]:
    run_id, seq, event_type, version, _, facts_text, prose_text, _, _ = record
    if event_type not in TRAITS or not 1 <= version <= TRAITS[event_type].version:
        raise _unknown(record, f"is a {quoted(event_type)} of version {version}")
    try:
        facts = orjson.loads(facts_text)
        prose = orjson.loads(prose_text) if prose_text else {}
    except orjson.JSONDecodeError:
        facts = prose = None
    if type(facts) is not dict or type(prose) is not dict:
        raise UnreadableRecord(f"Event {seq} of run {run_id!r} is no JSON object. Run `review-ledger verify`.")
    if prose:
        prose.pop("salt", None)
    return event_type, facts, prose


def event_of(record: Record) -> AnyEvent:
    """As the rules read it: in the latest version of its type."""
    event_type, facts, prose = _parsed(record)
    for upcast in TRAITS[event_type].upcasters[record.version - 1 :]:
        facts = upcast(facts)
    if event_type == "run.opened":
        _require_known_terms(record, facts)
    return tuple.__new__(Event, (event_type, facts, prose))


def _require_known_terms(record: Record, facts: Json) -> None:
    version, policy = facts.get("rules_version"), facts.get("policy")
    if type(version) is not int or version not in RULES:
        raise _unknown(record, f"was decided under rules version {quoted(version)}")
    try:
        parsed = recorded_policy(policy)
    except InvalidInput as error:
        raise _unknown(record, f"has a policy ({str(error).partition(': ')[2].rstrip('.')})") from None
    # Each version of the rules came with the same version of this event.
    later = {name: off for since, options in OPTIONS_OFF.items() if since > version for name, off in options.items()}
    if version < RULES_VERSION and (record.version > version or any(getattr(parsed, n) != later[n] for n in later)):
        raise _unknown(record, f"mixes rules {version} with later terms")


def _unknown(record: Record, what: str) -> UnreadableRecord:
    return UnreadableRecord(
        f"Event {record.seq} of run {record.run_id!r} {what}, which this release does not know. "
        "Upgrade review-ledger. If it is the latest, then the library did not write this event."
    )


def recorded_event(record: Record) -> RecordedEvent:
    """As a user reads it: in the version in which it was stored."""
    event_type, facts, prose = _parsed(record)
    return RecordedEvent(record.run_id, record.seq, event_type, record.version, moment(record.micros), facts, prose)


_salts: list[str] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_salts.clear)


def _salt() -> str:
    """It keeps redacted text from being guessed. Salts are drawn in bulk, since a draw lets other threads in."""
    while True:
        try:
            return _salts.pop()
        except IndexError:
            _salts.extend(os.urandom(16 * 256).hex(" ", 16).split())


def batch_lines(events: Sequence[AnyEvent], implied: Mapping[int, Sequence[AnyEvent]]) -> bytes:
    """Four lines an event. Those that an event only implies follow it, with version 0."""
    lines: list[bytes] = []
    for position, (event_type, facts, prose) in enumerate(events):
        lines += (_HEADS[event_type], orjson.dumps(facts), orjson.dumps({**prose, "salt": _salt()}) if prose else b"")
        for change in implied.get(position, ()):
            lines += (change.type.encode(), b"0", orjson.dumps(change.facts), b"")
    return b"\n".join(lines)
