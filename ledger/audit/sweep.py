"""Running a function over every event of a snapshot, on more than one core if asked."""

import multiprocessing
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import chain, islice
from typing import TypeVar

from ledger.store.connection import Rows
from ledger.store.ranges import map_ahead

R = TypeVar("R")

RANGE_EVENTS = 4_000
_RANGES_WORTH_A_POOL = 25  # Starting a process takes as long as replaying about so many.


def sweep(work: Callable[[Rows], R], batches: Iterable[Rows], processes: int) -> Iterator[R]:
    batches = iter(batches)
    yield from map(work, islice(batches, _RANGES_WORTH_A_POOL if processes > 1 else None))
    if (following := next(batches, None)) is not None:
        # Never fork: the caller may have threads.
        with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
            yield from map_ahead(pool, work, chain([following], batches), processes + 1)
