"""One run in a file, with the exact text that was hashed."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import AwareDatetime, Field

from ledger.errors import InvalidInput
from ledger.files import FilePath
from ledger.integrity.checkpoint import Digest
from ledger.integrity.envelope import read_enveloped, write_enveloped
from ledger.protocol import limits
from ledger.protocol.fields import Id
from ledger.protocol.model import Model
from ledger.store.records import Record, micros_of, moment

# A run may pass its limits by what it takes to end it.
_MOST_EVENTS = 10 * limits.EVENTS_PER_RUN
_MOST_CHARACTERS = 4 * limits.BYTES_PER_RUN

_Json = Annotated[str, Field(strict=True, min_length=1)]
_Number = Annotated[int, Field(strict=True, ge=-(2**31), lt=2**31)]


class ExportedEvent(Model):
    run_id: Id
    seq: _Number
    type: Id
    version: _Number
    recorded_at: AwareDatetime
    facts: _Json
    prose: _Json | None = None
    prose_digest: Digest | None = None
    hash: Digest


def write_export(run: Sequence[Record], path: FilePath) -> int:
    rows = (
        {
            "run_id": record.run_id,
            "seq": record.seq,
            "type": record.type,
            "version": record.version,
            "recorded_at": moment(record.micros),
            "facts": record.facts,
            "prose": record.prose,
            "prose_digest": record.prose_digest and record.prose_digest.hex(),
            "hash": record.hash.hex(),
        }
        for record in run
    )
    return write_enveloped(path, "export", rows)


def read_export(path: FilePath) -> list[Record]:
    run: list[Record] = []
    size = 0
    for row in read_enveloped(path, "export", ExportedEvent, longest_line=16_000_000):
        digest = None if row.prose_digest is None else bytes.fromhex(row.prose_digest)
        micros, hash = micros_of(row.recorded_at), bytes.fromhex(row.hash)
        run.append(Record(row.run_id, row.seq, row.type, row.version, micros, row.facts, row.prose, digest, hash))
        size += len(row.facts) + len(row.prose or "")
        if len(run) > _MOST_EVENTS or size > _MOST_CHARACTERS:
            raise InvalidInput(
                f"{path} is larger than any run: over {_MOST_EVENTS:,} events or {_MOST_CHARACTERS:,} bytes."
            )
    if not run:
        raise InvalidInput(f"{path} holds no events. Export the run again.")
    return run
