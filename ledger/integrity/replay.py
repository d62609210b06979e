"""Checking one run: its chain, and that the rules give each of its events."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ledger.errors import UnreadableRecord
from ledger.integrity.chain import chain_breaks, last_redaction
from ledger.integrity.difference import Difference
from ledger.protocol.events.kinds import RecordedEvent
from ledger.protocol.gate_streams import gate_of
from ledger.protocol.models.outcomes import Status
from ledger.protocol.rules.replay import discrepancies
from ledger.protocol.rules.state import RunState
from ledger.results import Result
from ledger.store.records import Record, by_run, event_of, recorded_event, records

_ends_in_a_salt = re.compile(r'"salt": ?"[0-9a-f]{32}"}$').search


@dataclass(frozen=True)
class Replay(Result):
    """After a redaction (`redacted`), the categories that came from the erased text are taken as recorded."""

    run_id: str
    status: Status
    matches: bool
    redacted: bool
    differences: tuple[Difference, ...]
    records: Sequence[Record | RecordedEvent] = field(repr=False)  # as stored, or as a server sent them

    @property
    def events(self) -> tuple[RecordedEvent, ...]:
        return tuple(one if isinstance(one, RecordedEvent) else recorded_event(one) for one in self.records)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"events": [event.to_dict() for event in self.events]}


def replay(run: Sequence[Record]) -> Replay:
    return replay_into(RunState(run[0].run_id), run)


def replay_into(state: RunState, run: Sequence[Record]) -> Replay:
    """`state` starts empty, and ends as the record has it."""
    redacted_at = last_redaction(run)
    differences = chain_breaks(run, redacted_at)
    for found in discrepancies(state, [event_of(record) for record in run], [record.micros for record in run]):
        record = run[found.position]
        differences.append(Difference(record.run_id, record.seq, "decision", *found[1:]))
    differences += (
        Difference(record.run_id, record.seq, "decision", f"the text of this {record.type} has no salt")
        for record in run
        if record.prose and not _ends_in_a_salt(record.prose[-44:])
    )
    differences.sort(key=lambda difference: difference.seq or 0)
    return Replay(state.run_id, state.status, not differences, bool(redacted_at), tuple(differences), run)


def replay_rows(rows: Sequence[Sequence[object]]) -> tuple[int, int, list[Difference]]:
    """The number of runs and of events, and their differences. One unreadable run does not hide the others."""
    runs, differences = 0, list[Difference]()
    for run in by_run(records(rows)):
        runs += gate_of(run[0].run_id) is None
        try:
            differences += replay(run).differences
        except UnreadableRecord as error:
            differences += chain_breaks(run, last_redaction(run))
            differences.append(Difference(run[0].run_id, None, "unreadable", str(error)))
    return runs, len(rows), differences
