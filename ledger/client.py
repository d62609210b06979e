"""The ledger for blocking code."""

import threading
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Self, Unpack

from sqlalchemy import URL, Connection, Engine

from ledger.errors import InvalidInput
from ledger.files import FilePath
from ledger.operations import Audits, Commands
from ledger.protocol.step import Step
from ledger.queries.listing import RunFilter, RunSummary, list_runs
from ledger.store.connections.database import Database
from ledger.store.delivery.consuming import Consumer
from ledger.store.delivery.polling import await_change
from ledger.store.delivery.subscriptions import Delivery
from ledger.store.local import local_server
from ledger.store.writing.callers_transaction import callers_loop
from ledger.store.writing.command_loop import CommandLoop
from ledger.store.writing.run_cache import RunCache

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

    from ledger.store.local.server import LocalServer


class Ledger(Commands, Audits):
    """A ledger in a PostgreSQL database. It is safe across threads and after a fork.

    `timeout` bounds, in seconds, each wait for the database and the time spent reconnecting.
    `pool_size` applies to a URL; an engine brings its own pool.
    """

    def __init__(self, target: str | URL | Engine, /, *, timeout: float = 30, pool_size: int = 10) -> None:
        if isinstance(target, Engine) and target.dialect.is_async:
            raise InvalidInput("This engine is asynchronous. Give its AsyncEngine to AsyncLedger.")
        database = Database(target, timeout, pool_size)
        loop = CommandLoop(database)
        Commands.__init__(self, loop)
        Audits.__init__(self, database, loop)
        self.url = target if isinstance(target, str) else None
        self._tentative = RunCache(threading.RLock, committed=False)
        self._server: LocalServer | None = None

    @classmethod
    def local(cls, path: FilePath, *, timeout: float = 30) -> Self:
        """A ledger on a private server in a folder. The server stops when its last user closes."""
        server = local_server(path)
        ledger = cls(server.url, timeout=timeout)
        server.start()
        ledger._server = server
        return ledger

    def using(self, connection: "Connection | Session") -> Commands:
        """The commands, inside the caller's transaction. Deadlocks and serialization failures pass through."""
        return Commands(callers_loop(connection, self._tentative))

    def consume(self, name: str, *, wait: float = 0, lease: float = 30) -> Generator[Delivery[None]]:
        """The subscriber's unacknowledged events, in order within each run. It ends when there are no more.

        It waits up to `wait` seconds for the first. Other consumers get none of its runs until it ends or is closed,
        or has spent `lease` seconds on one event.
        """
        with closing(Consumer(self._database, name, wait, lease).events()) as events:
            for event in events:
                yield Delivery.of(event, partial(self.acknowledge, name, event))

    def runs(self, **wanted: Unpack[RunFilter]) -> Iterator[RunSummary]:
        """Newest first: those with a `status` and all the `labels`, opened from `since` and before `until`.

        `after` is the last run of an earlier list, to go on from.
        """
        return list_runs(self._database, **wanted)

    def wait(self, run_id: str, *, timeout: float | None = None, since: Step | None = None) -> Step:
        """The run once its status changes, or as it stands after `timeout` seconds. One that has ended, at once.

        With `since`, any change from that step counts, also one that came before this call.
        """
        return await_change(self._loop, run_id, timeout, since)

    def close(self) -> None:
        self._database.close()
        if self._server:
            self._server.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
