"""Working through a long stream of batches on more than one core, in bounded memory."""

import gc
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from itertools import chain, islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_BATCHES_WORTH_A_POOL = 15  # Starting a process takes as long as about so many.


def map_ahead(pool: Executor, work: Callable[[T], R], items: Iterable[T], ahead: int) -> Iterator[R]:
    """Like `pool.map`, but it takes an item only when there is room for it."""
    running: deque[Future[R]] = deque()
    try:
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > ahead:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()


def in_processes(work: Callable[[T], R], batches: Iterable[T], processes: int) -> Iterator[R]:
    """The results in order. Short work never leaves this process."""
    batches = iter(batches)
    yield from map(work, islice(batches, _BATCHES_WORTH_A_POOL if processes > 1 else None))
    if (following := next(batches, None)) is not None:
        # Never fork: the caller may have threads.
        with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _serve_parent) as pool:
            yield from map_ahead(pool, work, chain([following], batches), 2 * processes)


def _serve_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it does, however it does."""
    gc.freeze()
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
