"""Every run's head, kept outside the database. A chain alone cannot show a removed tail or run."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC
from itertools import islice
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, Field

from ledger.errors import InvalidInput, UnreadableRecord
from ledger.files import FilePath, fault
from ledger.integrity.breaks import broken_chains
from ledger.integrity.difference import Difference
from ledger.integrity.envelope import read_enveloped, read_header, write_enveloped
from ledger.protocol.events.codec import joined
from ledger.protocol.fields import Id
from ledger.protocol.gate_streams import check_stream
from ledger.protocol.model import Model
from ledger.store.connections.database import Database
from ledger.store.connections.session import Session
from ledger.store.ranges import IN_RANGE, Progress, run_ranges

Digest = Annotated[str, Field(strict=True, pattern="^([0-9a-fA-F]{2})*$")]

_IDENTITY = "SELECT max(CAST(id AS text)), now() FROM ledger_private.identity"


class Head(Model):
    run_id: Annotated[str, Field(strict=True), AfterValidator(check_stream)]
    seq: Annotated[int, Field(strict=True, ge=1, lt=2**31)]
    hash: Digest


class Origin(Model):
    """Checkpoints of 0.1 have neither."""

    ledger: Id | None = None
    taken_at: AwareDatetime | None = None


def write_checkpoint(database: Database, path: FilePath, despite_breaks: bool, progress: Progress) -> int:
    def heads(snapshot: Session) -> Iterator[dict[str, object]]:
        for runs in run_ranges(snapshot, 50_000):
            rows = snapshot.rows(
                f"SELECT DISTINCT ON (run_id) run_id, seq, hash FROM ledger.events WHERE {IN_RANGE} "
                "ORDER BY run_id DESC, seq DESC",
                runs.params,
            )
            yield from ({"run_id": run_id, "seq": seq, "hash": hash.hex()} for run_id, seq, hash in reversed(rows))
            progress(runs.events)

    with database.transaction() as snapshot:
        if not despite_breaks and (breaks := broken_chains(snapshot)).runs:
            raise UnreadableRecord(
                f"The record was altered, so no checkpoint was written. {breaks} "
                "Once that is accounted for, --despite-breaks writes one."
            )
        [(identity, now)] = snapshot.rows(_IDENTITY)
        [(gates,)] = snapshot.rows("SELECT count(DISTINCT run_id) FROM ledger.events WHERE run_id < ' '")
        written = write_enveloped(path, "checkpoint", heads(snapshot), ledger=identity, taken_at=now.astimezone(UTC))
    return written - int(gates)


def origin_of(path: FilePath) -> Origin:
    header = read_header(path, "checkpoint")
    try:
        return joined(Origin, header)
    except InvalidInput as error:
        raise fault(path, 1, error) from None


def check_origin(session: Session, origin: Origin) -> Iterator[Difference]:
    if origin.ledger not in (None, identity := session.rows(_IDENTITY)[0][0]):
        yield Difference(
            "", None, "other_ledger", f"The checkpoint is of ledger {origin.ledger}, and this is {identity}"
        )


def read_checkpoint(path: FilePath) -> Iterator[list[Head]]:
    heads = read_enveloped(path, "checkpoint", Head, longest_line=10_000)
    while batch := list(islice(heads, 2000)):
        yield batch


def check_heads(session: Session, heads: list[Head]) -> Iterator[Difference]:
    rows = session.rows(
        """
        SELECT run_id, max(events.seq), (array_agg(hash) FILTER (WHERE events.seq = head.seq))[1]
        FROM ledger.events JOIN unnest($1::text[], $2::integer[]) AS head (run_id, seq) USING (run_id)
        WHERE events.run_id = ANY ($1::text[]) GROUP BY run_id
        """,
        ([head.run_id for head in heads], [head.seq for head in heads]),
    )
    return compare_heads(heads, {run_id: (last, hash) for run_id, last, hash in rows})


def compare_heads(heads: Iterable[Head], found: Mapping[str, tuple[int, bytes | None]]) -> Iterator[Difference]:
    """`found` has each run's last seq, and its hash at the checkpoint's seq."""
    for head in heads:
        last, hash = found.get(head.run_id, (0, None))
        if not last:
            yield Difference(head.run_id, None, "run_removed", "it is in the checkpoint, and gone from the ledger")
        elif last < head.seq:
            yield Difference(
                head.run_id, head.seq, "tail_removed", f"it is in the checkpoint, but the run ends at {last}"
            )
        elif hash != bytes.fromhex(head.hash):
            yield Difference(head.run_id, head.seq, "rewritten", "the run up to here is not the one in the checkpoint")
