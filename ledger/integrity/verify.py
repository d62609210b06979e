"""Checking the whole ledger in one snapshot."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime

import orjson

from ledger.errors import UnreadableRecord
from ledger.files import FilePath
from ledger.integrity.checkpoint import check_heads, check_origin, origin_of, read_checkpoint
from ledger.integrity.difference import Difference
from ledger.integrity.gates import gives, versions_of
from ledger.integrity.replay import replay_rows
from ledger.parallel import Workers
from ledger.protocol.gate_streams import gate_of, stream_of
from ledger.protocol.models.policy import Policy
from ledger.results import Result
from ledger.store.connections.database import Database
from ledger.store.connections.session import Rows, Session
from ledger.store.ranges import BATCH_BYTES, Progress, is_large, read_range, readable_ranges
from ledger.store.schema.rebuild import stale_projections
from ledger.store.writing.streams import read_stream

LISTED = 10_000


@dataclass(frozen=True)
class Verification(Result):
    """Unless `heads_checked` is set, removed tails and removed runs were not looked for."""

    ok: bool
    runs: int
    events: int
    heads_checked: int | None
    difference_count: int
    differences: tuple[Difference, ...]  # the first 10,000; past a few megabytes, without their facts
    checkpoint_taken_at: datetime | None = None


class Tally:
    def __init__(self) -> None:
        self.runs = self.events = self._count = self._bytes = 0
        self.heads_checked: int | None = None
        self.taken_at: datetime | None = None
        self._listed: list[Difference] = []

    def note(self, differences: Iterable[Difference]) -> None:
        for difference in differences:
            self._count += 1
            if self._count <= LISTED:
                self._bytes += len(repr(difference.recorded)) + len(repr(difference.recomputed))
                brief = replace(difference, recorded=None, recomputed=None, detail=difference.detail[:1000])
                self._listed.append(difference if self._bytes < BATCH_BYTES else brief)

    def add_replays(self, runs: int, events: int, differences: list[Difference]) -> None:
        self.runs += runs
        self.events += events
        self.note(differences)

    def result(self) -> Verification:
        listed = tuple(sorted(self._listed, key=lambda difference: difference.run_id))
        return Verification(
            not self._count, self.runs, self.events, self.heads_checked, self._count, listed, self.taken_at
        )


def _not_of_their_gate(session: Session) -> Iterator[Difference]:
    """Replay sees one stream, so it takes a run's word for what its gate said."""
    claims = session.rows(
        """SELECT gate, gate_version, CAST(facts -> 'policy' AS text), array_agg(run_id)
           FROM ledger_private.runs JOIN ledger.events USING (run_id, seq) WHERE gate IS NOT NULL GROUP BY 1, 2, 3"""
    )
    for gate, version, policy, run_ids in claims:
        try:
            is_true = gives(versions_of(read_stream(session, stream_of(gate))), version, Policy(**orjson.loads(policy)))
        except (ValueError, UnreadableRecord, TypeError):
            is_true = False
        for run_id in () if is_true else run_ids:
            yield Difference(run_id, 1, "gate", f"its policy is not that of version {version} of gate {gate!r}")


def verify(
    database: Database, checkpoint: FilePath | None, projections: bool, processes: int, progress: Progress
) -> Verification:
    tally = Tally()
    with database.transaction() as snapshot:
        if checkpoint is not None:
            origin = origin_of(checkpoint)
            tally.heads_checked, tally.taken_at = 0, origin.taken_at
            tally.note(check_origin(snapshot, origin))
            for heads in read_checkpoint(checkpoint):
                tally.heads_checked += sum(gate_of(head.run_id) is None for head in heads)
                tally.note(check_heads(snapshot, heads))

        def batches() -> Iterator[Rows]:
            for runs in readable_ranges(snapshot):
                if projections:
                    tally.note(
                        Difference(run_id, None, "projection", f"its projections differ from its events ({table})")
                        for run_id, table in stale_projections(snapshot, runs)
                    )
                yield read_range(snapshot, runs)

        if projections:
            tally.note(_not_of_their_gate(snapshot))
        with Workers(processes) as workers:
            for runs, events, differences in workers.map(replay_rows, batches(), is_large):
                tally.add_replays(runs, events, differences)
                progress(events)
    return tally.result()
