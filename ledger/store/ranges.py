"""Going through the whole ledger a range of runs at a time, so that memory does not grow with it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from operator import itemgetter
from typing import NamedTuple, TypeVar

from ledger.store.connections.database import Database
from ledger.store.connections.session import Rows, Session
from ledger.store.records import COLUMNS

T = TypeVar("T")

# Of what is read into memory at once. A run is never split, so one that is larger is a batch of its own.
_BATCH_EVENTS = 4_000
BATCH_BYTES = 4_000_000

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


def within_bytes(items: Iterable[T], size: Callable[[T], int], limit: int = BATCH_BYTES) -> Iterator[list[T]]:
    """The items in order, in lists that pass the limit only if one item does."""
    batch, total = list[T](), 0
    for item in items:
        if (total := total + size(item)) > limit and batch:
            yield batch
            batch, total = [], size(item)
        batch.append(item)
    if batch:
        yield batch


def readable_ranges(session: Session) -> Iterator[RunRange]:
    """Consecutive ranges that fit into memory."""
    sizes = f"""SELECT run_id, sum(ledger_private.size(facts) + ledger_private.size(prose))
                FROM ledger.events WHERE {IN_RANGE} GROUP BY run_id ORDER BY run_id"""
    for runs in run_ranges(session, _BATCH_EVENTS):
        for part in list(within_bytes(session.rows(sizes, runs.params), itemgetter(1)))[:-1]:
            yield runs._replace(through=part[-1][0])
            runs = runs._replace(after=part[-1][0])
        yield runs


def read_range(session: Session, runs: RunRange) -> Rows:
    return session.rows(f"SELECT {COLUMNS} FROM ledger.events WHERE {IN_RANGE} ORDER BY run_id, seq", runs.params)


def is_large(rows: Rows) -> bool:
    """Whether these events are one run past the limit, which should not be held in several copies."""
    return (
        bool(rows) and rows[0][0] == rows[-1][0] and sum(len(row[5]) + len(row[6] or "") for row in rows) > BATCH_BYTES
    )


def estimated_events(url: str) -> int | None:
    """For a progress bar. Counting would take as long as some of the work."""
    with closing(Database(url)) as database:
        [(estimate,)] = database.rows("SELECT reltuples FROM pg_class WHERE oid = 'ledger.events'::regclass")
    return int(estimate) if estimate > 0 else None
