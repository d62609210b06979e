"""Checking a run's hash chain, without trusting the database to do it."""

from collections.abc import Sequence
from hashlib import sha256

from ledger.integrity.difference import Difference, Kind
from ledger.store.records import Record

_DETAILS: dict[Kind, str] = {
    "gap": "events before this {} are missing",
    "hash": "this {} does not match its hash",
    "prose_altered": "the text of this {} does not match its digest",
    "prose_missing": "the text of this {} is gone, and no redaction followed it",
}


def last_redaction(records: Sequence[Record]) -> int:
    return max([record.seq for record in records if record.type == "text.redacted"], default=0)


def chain_breaks(records: Sequence[Record], redacted_at: int) -> list[Difference]:
    breaks = []
    previous, previous_seq = b"", 0
    for run_id, seq, event_type, version, micros, facts, prose, digest, recorded_hash in records:
        hashed = (
            f"{previous.hex()}\n{run_id}\n{seq}\n{event_type}\n{version}\n{micros}\n{(digest or b'').hex()}\n{facts}"
        )
        kind: Kind | None = None
        if seq != previous_seq + 1:
            kind = "gap"
        elif sha256(hashed.encode()).digest() != recorded_hash:
            kind = "hash"
        elif prose is not None and sha256(prose.encode()).digest() != digest:
            kind = "prose_altered"
        elif prose is None and digest is not None and seq >= redacted_at:
            kind = "prose_missing"
        if kind:
            breaks.append(Difference(run_id, seq, kind, _DETAILS[kind].format(event_type)))
        previous, previous_seq = recorded_hash, seq
    return breaks
