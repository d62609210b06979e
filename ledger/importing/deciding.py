"""From runs' rows to the appends that they come to. Like checking, this is a part that other processes can share."""

import pickle
from typing import NamedTuple

from ledger.importing.plan import Counts
from ledger.importing.planner import Planner
from ledger.importing.spool import commands_in
from ledger.store.connections.session import Rows
from ledger.store.records import records
from ledger.store.writing.appends import Append
from ledger.store.writing.streams import Stream


class Undecided(NamedTuple):
    run_id: str
    rows: bytes
    recorded: Rows  # the events that the ledger holds already


class Decided(NamedTuple):
    append: Append  # It has no events if all of the run's rows are recorded.
    counts: Counts


def decide_runs(planner: Planner, runs: list[Undecided]) -> bytes:
    """A list of `Decided`, pickled: its next stop is a file."""
    decided = []
    for run_id, rows, recorded in runs:
        stream = Stream(run_id)
        stream.take_in(records(recorded))
        append = Append.after(stream.state, stream.hash)
        plan = planner.plan(stream.state, given := commands_in(rows))
        decided.append(Decided(append.of(plan.events, plan.implied), plan.counts(given)))
    return pickle.dumps(decided)
