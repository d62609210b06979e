"""The ledger beside `eventsourcing` and the floor: one server, taking turns, with the median of the turns."""

import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import psycopg

from benchmarks.delay import delayed
from benchmarks.peer import CACHE, Peer
from benchmarks.workload import PANEL, Workload
from benchmarks.writers import WRITERS, Floor, Ours, Timer, async_timer, time_processes, time_threads, write_runs
from ledger import Ledger, migrate
from ledger.store.connections.urls import connection_parameters
from ledger.store.schema.projections import rebuilt_tables
from ledger.testing import throwaway_database

Samples = dict[str, dict[str, list[float]]]  # microseconds, by work and contender


def seconds(work: Callable[[], object]) -> float:
    start = perf_counter()
    work()
    return perf_counter() - start


def sql(url: str, statement: str) -> list[tuple[Any, ...]]:
    with psycopg.connect(**connection_parameters(url), autocommit=True) as connection:
        cursor = connection.execute(statement.encode())
        return cursor.fetchall() if cursor.description else []


def appends(server: str, samples: Samples, size: float) -> None:
    workload, runs = Workload(1), max(2, int(40 * size))
    with throwaway_database(server) as url, ExitStack() as stack:
        migrate(url)
        timers: dict[str, Timer] = {
            name: partial(write_runs, stack.enter_context(closing(make(url)))) for name, make in WRITERS.items()
        }
        timers["AsyncLedger"] = stack.enter_context(async_timer(url))
        for turn in range(max(2, int(21 * size))):
            for name, timer in timers.items():
                reviewing, whole = timer(list(workload.runs(runs)))
                if turn:  # The first warms up.
                    samples["one review"][name].append(1e6 * reviewing / runs / PANEL)
                    samples["a whole run"][name].append(1e6 * whole / runs)


def concurrent(server: str, samples: Samples, size: float) -> None:
    """Each caller writes whole runs of its own. The peer has ten threads, and a connection for each."""
    workload, runs = Workload(3), max(64, int(640 * size))
    for delay, behind in ((0, ""), (0.001, ", 1 ms round trip")):
        with throwaway_database(server) as direct, ExitStack() as stack:
            migrate(direct)
            url = stack.enter_context(delayed(direct, delay)) if delay else direct
            ours = stack.enter_context(closing(Ours(url)))
            peer = stack.enter_context(closing(Peer(url, CACHE | {"POSTGRES_POOL_SIZE": "10"})))
            in_tasks = stack.enter_context(async_timer(url, tasks=64))
            for turn in range(8 if size >= 1 else 2):
                tasks = in_tasks(list(workload.runs(runs)))[1]
                threads, peers = (time_threads(writer, 10, list(workload.runs(runs))) for writer in (ours, peer))
                for work, taken in (("64 tasks", tasks), ("10 threads", threads)) if turn else ():
                    samples[f"{work}{behind}, a run"]["ledger"].append(1e6 * taken / runs)
                    samples[f"{work}{behind}, a run"]["peer, cache"].append(1e6 * peers / runs)


def processes(server: str, samples: Samples, size: float) -> None:
    count, runs = (8, int(100 * size)) if size >= 1 else (2, 2)
    with throwaway_database(server) as url:
        migrate(url)
        for turn in range(3 if size >= 1 else 1):
            for place, name in enumerate(("ledger", "peer", "peer, cache", "floor")):
                taken = time_processes(name, url, 1000 * turn + 100 * place, count, runs)
                samples[f"{count} processes, a run"][name].append(1e6 * taken / runs / count)


def _copy(url: str, path: Path) -> None:
    with psycopg.connect(**connection_parameters(url)) as connection, path.open() as file:
        connection.execute(Floor.TABLE)
        with connection.cursor().copy("COPY floor FROM STDIN") as copy:
            for number, line in enumerate(file):
                copy.write_row((line[11:31], number, line))


def _bulk_turn(server: str, samples: Samples, path: Path, run_ids: list[str]) -> None:
    def note(work: str, name: str, job: Callable[[], object], units: int = len(run_ids) * PANEL) -> None:
        sql(server, "CHECKPOINT")  # Nobody pays for writing out another's pages.
        samples[work][name].append(1e6 * seconds(job) / units)

    with throwaway_database(server) as url:
        migrate(url)
        command = [sys.executable, "-m", "ledger", "import", str(path), "--db", url]
        note("import, a review", "command line", lambda: subprocess.run(command, check=True, capture_output=True))
    with throwaway_database(server) as url:
        migrate(url)
        with Ledger(url) as ledger, closing(Peer(url)) as peer:
            cores = os.cpu_count() or 1
            note("import, a review", "ledger", lambda: ledger.import_file(path, processes=cores))
            note("import, a review", "peer", lambda: peer.import_file(path))
            note("import, a review", "floor", lambda: _copy(url, path))
            sql(url, "VACUUM ANALYZE")
            note("rebuild when healthy, a review", "ledger", ledger.rebuild)
            sql(url, "TRUNCATE " + ", ".join(f"ledger_private.{table}" for table in rebuilt_tables()))
            note("rebuild, a review", "ledger", ledger.rebuild)
            note("rebuild, a review", "peer", peer.rebuild)
            note("replay of all, a run", "ledger", lambda: ledger.replay_all(processes=cores), len(run_ids))
            note("replay of all, a run", "peer", lambda: sum(1 for _ in map(peer.load, run_ids)), len(run_ids))
            for start in range(0, min(len(run_ids), 3000), 300):
                some = run_ids[start : start + 300]
                for name, read in (("ledger", ledger.replay), ("peer", peer.load)):
                    samples["replay of one run"][name].append(1e6 * seconds(partial(list, map(read, some))) / len(some))


def bulk(server: str, samples: Samples, size: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "reviews.jsonl")
        run_ids = Workload(2).write_file(path, int(200_000 * size))
        for _ in range(3 if size >= 1 else 1):
            _bulk_turn(server, samples, path, run_ids)


PARTS = {"append": appends, "concurrent": concurrent, "processes": processes, "bulk": bulk}


def compare(server: str, parts: tuple[str, ...], size: float) -> list[tuple[str, str, str, str]]:
    samples: Samples = defaultdict(lambda: defaultdict(list))
    for part in parts:
        PARTS[part](server, samples, size)
    return [
        (work, name, f"{median(times):,.1f}", f"{median(times) / median(contenders['ledger']):.2f}")
        for work, contenders in samples.items()
        for name, times in contenders.items()
    ]
