"""Going through the whole ledger a range of runs at a time, so that memory does not grow with it."""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import NamedTuple

from ledger.store.connection import Rows, Session
from ledger.store.database import Database
from ledger.store.records import COLUMNS

REPLAY_EVENTS = 4_000  # in a range that is read into memory

# Told how many units of work were just finished.
Progress = Callable[[int], object]


def no_progress(done: int) -> None:
    pass


class RunRange(NamedTuple):
    """The runs after one id, up to and including another. The outermost ranges are open, so none misses a stray row."""

    after: str | None
    through: str | None
    events: int

    @property
    def params(self) -> tuple[str | None, str | None]:
        return self.after, self.through


# Each statement is planned with its values, so the open ends fold away.
IN_RANGE = "($1::text IS NULL OR run_id > $1) AND ($2::text IS NULL OR run_id <= $2)"


def run_ranges(session: Session, events: int) -> Iterator[RunRange]:
    """Consecutive ranges of about so many events."""
    rest = RunRange(None, None, 0)
    while found := session.rows(
        f"SELECT run_id FROM ledger.events WHERE {IN_RANGE} ORDER BY run_id OFFSET {events} LIMIT 1", rest.params
    ):
        yield RunRange(rest.after, found[0][0], events)
        rest = RunRange(found[0][0], None, 0)
    yield rest


def read_range(session: Session, runs: RunRange) -> Rows:
    return session.rows(f"SELECT {COLUMNS} FROM ledger.events WHERE {IN_RANGE} ORDER BY run_id, seq", runs.params)


def estimated_events(url: str) -> int | None:
    """For a progress bar. Counting would take as long as some of the work."""
    with closing(Database(url)) as database:
        [(estimate,)] = database.rows("SELECT reltuples FROM pg_class WHERE oid = 'ledger.events'::regclass")
    return int(estimate) if estimate > 0 else None
