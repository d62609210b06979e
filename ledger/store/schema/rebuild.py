"""Comparing the projections with the events, and repairing them."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from ledger.parallel import map_ahead
from ledger.results import Result
from ledger.retries import Interrupted
from ledger.store.connections.database import Database
from ledger.store.connections.failures import BadData, DuplicateKey
from ledger.store.connections.session import Session
from ledger.store.ranges import IN_RANGE, Progress, RunRange, no_progress, run_ranges
from ledger.store.schema import implied_events
from ledger.store.schema.projections import key_of, rebuilt_tables, tables

_RANGE_EVENTS = 10_000
_WORKERS = 2


@dataclass(frozen=True)
class Rebuilt(Result):
    rows_removed: int
    rows_added: int


def _tables_in_use(session: Session, runs: RunRange) -> Iterator[tuple[str, bool]]:
    """Each table that has rows in the range, or may have to; and whether it has. The others need no look."""
    probes = ", ".join(f"EXISTS (SELECT 1 FROM ledger_private.{table} WHERE {IN_RANGE})" for table in rebuilt_tables())
    [(types, *filled)] = session.rows(
        f"SELECT ARRAY(SELECT DISTINCT type FROM ledger.events WHERE {IN_RANGE}), {probes}", runs.params
    )
    for table, has_rows in zip(rebuilt_tables(), filled, strict=True):
        if has_rows or table in ("undecided", "exceptions") or not tables()[table].isdisjoint(types):
            yield table, has_rows


def _differing_runs(session: Session, table: str, runs: RunRange) -> list[str]:
    rows = session.rows(
        f"""
        SELECT DISTINCT run_id
        FROM (SELECT * FROM ledger_private.{table} WHERE {IN_RANGE}) AS held
        FULL JOIN (SELECT * FROM ledger_private.{table}_source WHERE {IN_RANGE}) AS due USING ({key_of(table)})
        WHERE ROW(held.*) IS DISTINCT FROM ROW(due.*)
        """,
        runs.params,
    )
    return [run_id for (run_id,) in rows]


def stale_projections(session: Session, runs: RunRange) -> list[tuple[str, str]]:
    """Each run whose rows are not what its events give, with the table that holds them."""
    session.rows("SAVEPOINT comparing")
    try:
        tables_in_use = _tables_in_use(session, runs)
        stale = [(run_id, table) for table, _ in tables_in_use for run_id in _differing_runs(session, table, runs)]
        stale += [(run_id, "exceptions") for run_id in implied_events.differing(session, runs)]
    except BadData:
        session.rows("ROLLBACK TO comparing")
    else:
        session.rows("RELEASE comparing")
        return list(dict.fromkeys(stale))
    # An altered event made a projection's SELECT fail. Halve the range until its run stands alone.
    rows = session.rows(f"SELECT DISTINCT run_id FROM ledger.events WHERE {IN_RANGE} ORDER BY 1", runs.params)
    if len(rows) <= 1:
        return [(run_id, "one of them") for (run_id,) in rows]
    [middle] = rows[len(rows) // 2 - 1]
    halves = (runs._replace(through=middle), runs._replace(after=middle))
    return [stale for half in halves for stale in stale_projections(session, half)]


def _count(session: Session, statement: str, params: Sequence[object]) -> int:
    return int(session.rows(f"WITH changed AS ({statement} RETURNING 1) SELECT count(*) FROM changed", params)[0][0])


def _repair(database: Database, names: Sequence[str], runs: RunRange) -> tuple[int, int, int]:
    """Only the runs that differ are written, so a healthy ledger gains no dead rows."""
    removed = added = 0
    with database.transaction("ISOLATION LEVEL REPEATABLE READ") as session:
        for table, has_rows in _tables_in_use(session, runs):
            if table not in names:
                continue
            if table == "exceptions":
                implied_events.repair(session, runs)
            where = IN_RANGE
            params: Sequence[object] = runs.params
            if has_rows:
                where, params = "run_id = ANY ($1::text[])", [_differing_runs(session, table, runs)]
                if not params[0]:
                    continue
                removed += _count(session, f"DELETE FROM ledger_private.{table} WHERE {where}", params)
            source = f"SELECT * FROM ledger_private.{table}_source WHERE {where}"
            added += _count(session, f"INSERT INTO ledger_private.{table} {source}", params)
    return removed, added, runs.events


def rebuild(database: Database, progress: Progress = no_progress, only: Sequence[str] | None = None) -> Rebuilt:
    """Each range of runs is repaired in one snapshot, which blocks neither readers nor writers.

    Of two rebuilds that meet in a range, one waits for the other's rows, fails, and then finds nothing left to do.
    """
    names = rebuilt_tables() if only is None else only
    removed = added = 0

    def repair(runs: RunRange) -> tuple[int, int, int]:
        def once() -> tuple[int, int, int]:
            try:
                return _repair(database, names, runs)
            except DuplicateKey:
                raise Interrupted("another rebuild is repairing the same runs.") from None

        return database.retrying(once)

    with ThreadPoolExecutor(_WORKERS) as pool:
        for gone, new, events in map_ahead(pool, repair, run_ranges(database, _RANGE_EVENTS), _WORKERS):
            removed, added = removed + gone, added + new
            progress(events)
    return Rebuilt(removed, added)
