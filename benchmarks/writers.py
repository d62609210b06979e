"""Each contender behind the same three calls: open a run, submit a review, close the round."""

import asyncio
import multiprocessing
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from multiprocessing.synchronize import Barrier, Lock
from time import perf_counter
from typing import Protocol

import orjson
import psycopg

from benchmarks.peer import BLIND_CACHE, CACHE, Peer
from benchmarks.workload import Review, Workload
from ledger import AsyncLedger, Ledger, ReviewDecision
from ledger.store.connections.urls import connection_parameters

Runs = list[tuple[str, list[Review]]]
Timer = Callable[[Runs], tuple[float, float]]  # the seconds spent on reviews, and on whole runs


class Writer(Protocol):
    def open_run(self, run_id: str) -> object: ...
    def submit(self, run_id: str, review: Review) -> object: ...
    def close_round(self, run_id: str) -> object: ...
    def close(self) -> None: ...


class Ours(Ledger):
    def submit(self, run_id: str, review: Review) -> object:
        return self.submit_review(run_id, ReviewDecision(**review))


class Floor:
    """One prepared INSERT a call."""

    TABLE = "CREATE TABLE IF NOT EXISTS floor (run_id text, seq integer, body text, PRIMARY KEY (run_id, seq))"

    def __init__(self, url: str) -> None:
        self._cursor = psycopg.connect(**connection_parameters(url), autocommit=True).cursor()
        self._cursor.execute(self.TABLE)
        self._seq = 0

    def submit(self, run_id: str, review: Review) -> None:
        self._seq += 1
        row = (run_id, self._seq, orjson.dumps(review).decode())
        self._cursor.execute("INSERT INTO floor VALUES (%s, %s, %s)", row, prepare=True)

    def open_run(self, run_id: str) -> None:
        self.submit(run_id, {})

    close_round = open_run

    def close(self) -> None:
        self._cursor.connection.close()


WRITERS: dict[str, Callable[[str], Writer]] = {
    "ledger": Ours,
    "peer": Peer,
    "peer, no stored functions": lambda url: Peer(url, {"POSTGRES_ENABLE_DB_FUNCTIONS": "n"}),
    "peer, cache": lambda url: Peer(url, CACHE),
    "peer, blind cache": lambda url: Peer(url, BLIND_CACHE),
    "floor": Floor,
}


def write_runs(writer: Writer, runs: Runs) -> tuple[float, float]:
    reviewing, began = 0.0, perf_counter()
    for run_id, reviews in runs:
        writer.open_run(run_id)
        start = perf_counter()
        for review in reviews:
            writer.submit(run_id, review)
        reviewing += perf_counter() - start
        writer.close_round(run_id)
    return reviewing, perf_counter() - began


@contextmanager
def async_timer(url: str, tasks: int = 1) -> Iterator[Timer]:
    async def write(runs: Runs) -> float:
        reviewing = 0.0
        for run_id, reviews in runs:
            await ledger.open_run(run_id)
            start = perf_counter()
            for review in reviews:
                await ledger.submit_review(run_id, ReviewDecision(**review))
            reviewing += perf_counter() - start
            await ledger.close_round(run_id)
        return reviewing

    async def write_at_once(runs: Runs) -> tuple[float, float]:
        began = perf_counter()
        reviewing = await asyncio.gather(*(write(runs[first::tasks]) for first in range(tasks)))
        return sum(reviewing), perf_counter() - began

    with asyncio.Runner() as runner:
        ledger = AsyncLedger(url)
        yield lambda runs: runner.run(write_at_once(runs))
        runner.run(ledger.close())


def time_threads(writer: Writer, threads: int, runs: Runs) -> float:
    """The seconds that so many threads, sharing one client, take for these runs."""
    with ThreadPoolExecutor(threads) as pool:
        start = perf_counter()
        list(pool.map(partial(write_runs, writer), (runs[first::threads] for first in range(threads))))
        return perf_counter() - start


def _one_of_many(name: str, url: str, seed: int, runs: int, barrier: Barrier, turn: Lock) -> None:
    workload = Workload(seed)
    with turn:  # The peer creates its tables as it starts.
        writer = WRITERS[name](url)
    with closing(writer):
        write_runs(writer, list(workload.runs(10)))
        work = list(workload.runs(runs))
        barrier.wait(120)
        write_runs(writer, work)
        barrier.wait(600)


def time_processes(name: str, url: str, seed: int, processes: int, runs: int) -> float:
    """The seconds from all being ready to all being done."""
    context = multiprocessing.get_context("spawn")
    barrier, turn = context.Barrier(processes + 1), context.Lock()
    workers = [
        context.Process(target=_one_of_many, args=(name, url, seed + n, runs, barrier, turn)) for n in range(processes)
    ]
    for worker in workers:
        worker.start()
    barrier.wait(120)
    start = perf_counter()
    barrier.wait(600)
    seconds = perf_counter() - start
    for worker in workers:
        worker.join()
    return seconds
