"""How costs grow with the ledger: one database, loaded to each size in turn."""

import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median

import psutil
import psycopg

from benchmarks.compare import seconds, sql
from benchmarks.history import load
from benchmarks.workload import Workload
from benchmarks.writers import Ours, write_runs
from ledger import Ledger, ReviewDecision, migrate
from ledger.cli.demo_history import record_history
from ledger.store.connections.urls import connection_parameters
from ledger.testing import throwaway_database

Figures = Iterator[tuple[str, str]]

_COOKBOOK = Path(__file__).parent.parent / "docs" / "cookbook.md"
_BASELINE = "SELECT count(*) FROM ledger.events WHERE facts ->> 'round' IS NOT NULL"
_EVENTS_PER_IMPORTED_REVIEW = 1.8


def _each(call: Callable[[str], object], run_ids: list[str]) -> str:
    return f"{1000 * median(seconds(partial(call, run_id)) for run_id in run_ids):.2f} ms"


def _one_run(url: str, run_ids: list[str], seed: int) -> Figures:
    with Ours(url) as ledger, psycopg.connect(**connection_parameters(url), autocommit=True) as connection:
        turns = [write_runs(ledger, [run])[0] / len(run[1]) for run in Workload(seed).runs(len(run_ids) + 100)]
        yield "append", f"{1000 * median(turns):.2f} ms"
        yield "status", _each(ledger.status, run_ids)
        yield "explain", _each(ledger.explain, run_ids)
        yield "expire_overdue", _each(lambda _: ledger.expire_overdue(), run_ids[:3])

        def read(view: str, run_id: str) -> None:
            connection.execute(f"SELECT * FROM ledger.{view} WHERE run_id = %s".encode(), [run_id], prepare=False)

        views = (
            "SELECT table_name FROM information_schema.columns WHERE (table_schema, column_name) = ('ledger', 'run_id')"
        )
        for (view,) in sql(url, f"{views} ORDER BY 1"):
            yield f"one run of {view}", _each(partial(read, view), run_ids[:60])


def _cookbook(url: str) -> Figures:
    def best(query: str) -> float:
        return min(seconds(partial(sql, url, query)) for _ in range(2))

    baseline = best(_BASELINE)
    yield "count(*) over every event's facts", f"{baseline:.2f} s"
    for number, query in enumerate(re.findall(r"```sql\n(.*?)```", _COOKBOOK.read_text(), re.DOTALL), 1):
        taken = best(query)
        yield f"cookbook {number}", f"{taken:.2f} s, {taken / baseline:.1f}x"


def measured(url: str, *arguments: str | Path) -> tuple[float, int]:
    """A command's time, and the peak of the memory that it and its workers held together."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [sys.executable, "-m", "ledger", *map(str, arguments), "--db", url], stdout=subprocess.DEVNULL
    )
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children())))
        time.sleep(0.1)
    if process.returncode:
        raise RuntimeError(f"{arguments[0]} ended with status {process.returncode}.")
    return time.perf_counter() - start, peak


def _command(url: str, *arguments: str | Path) -> str:
    taken, peak = measured(url, *arguments)
    return f"{taken:.1f} s, {peak / 1e6:.0f} MB"


def _commands(server: str, url: str, events: int) -> Figures:
    def size() -> int:
        return int(sql(url, "SELECT pg_database_size(current_database())")[0][0])

    before = size()
    yield "bytes stored per event", f"{before / events:.0f}"
    yield "rebuild", _command(url, "rebuild")
    yield "bytes added by that rebuild", f"{size() - before:,}"
    yield "verify", _command(url, "verify")
    yield "replay --all", _command(url, "replay", "--all")
    yield "what-if", _command(url, "what-if", "--without-reviewer", "reviewer-0")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "file")
        yield "checkpoint", _command(url, "checkpoint", "-o", Path(folder, "heads"))
        yield "report", _command(url, "report", "-o", path)
        Workload(3).write_file(path, int(events / _EVENTS_PER_IMPORTED_REVIEW))
        with throwaway_database(server) as empty:
            migrate(empty)
            yield "import", _command(empty, "import", path)


def scale(server: str, sizes: list[int], tell: Callable[[str], None]) -> list[list[str]]:
    table = defaultdict(list)
    with throwaway_database(server) as url:
        migrate(url)
        with Ledger(url) as ledger:
            record_history(ledger)  # The runs that the cookbook names.
        loaded = 0
        for events in sizes:
            run_ids = load(url, events - loaded, seed=events)
            loaded = events
            sql(url, "VACUUM ANALYZE")
            sql(url, "CHECKPOINT")
            for figures in (_one_run(url, run_ids, events + 1), _cookbook(url), _commands(server, url, events)):
                for name, figure in figures:
                    tell(f"{events:,} events: {name}: {figure}")
                    table[name].append(figure)
    return [[name, *figures] for name, figures in table.items()]


def long_runs(server: str, reviews: int) -> list[tuple[str, str, str]]:
    """The cost of a review early and late in one long run. A quadratic cost would show as a rise."""
    rows = []
    with throwaway_database(server) as url:
        migrate(url)
        with Ledger(url) as first, Ledger(url) as second:
            for name, count, panel, writers in (
                (f"{reviews:,} reviews", reviews, False, [first]),
                (f"{reviews:,} reviews, two clients in turn", reviews, False, [first, second]),
                ("a panel of 200", 200, True, [first]),
            ):
                decisions = [ReviewDecision(**review) for review in map(Workload(4).review, range(count))]
                first.open_round(name, 1, panel=[each.reviewer_agent_id for each in decisions] if panel else None)
                times = [
                    seconds(partial(writers[place % len(writers)].submit_review, name, decision))
                    for place, decision in enumerate(decisions)
                ]
                early, late = times[: count // 10], times[-(count // 10) :]
                rows.append((name, f"{1000 * median(early):.2f} ms", f"{1000 * median(late):.2f} ms"))
    return rows
