"""The methods that go on, or wait, for as long as their caller likes."""

from collections.abc import Generator
from contextlib import closing
from functools import partial
from typing import Unpack

from ledger.methods.audits import Audits
from ledger.methods.commands import Commands
from ledger.protocol.step import Step
from ledger.queries.listing import RunFilter, RunSummary, list_runs
from ledger.store.connections.database import Database
from ledger.store.delivery.consuming import Consumer
from ledger.store.delivery.polling import await_change
from ledger.store.delivery.subscriptions import Delivery
from ledger.store.writing.command_loop import CommandLoop


class Methods(Commands, Audits):
    """With these, it has them all."""

    def __init__(self, database: Database) -> None:
        loop = CommandLoop(database)
        Commands.__init__(self, loop)
        Audits.__init__(self, database, loop)

    def consume(self, name: str, *, wait: float = 0, lease: float = 30) -> Generator[Delivery[None]]:
        """The subscriber's unacknowledged events, in order within each run. It ends when there are no more.

        It waits up to `wait` seconds for the first. Other consumers get none of its runs until it ends or is closed,
        or has spent `lease` seconds on one event.
        """
        with closing(Consumer(self._database, name, wait, lease).events()) as events:
            for event in events:
                yield Delivery.of(event, partial(self.acknowledge, name, event))

    def runs(self, **wanted: Unpack[RunFilter]) -> Generator[RunSummary]:
        """Newest first: those with a `status` and all the `labels`, opened from `since` and before `until`.

        `after` is the last run of an earlier list, to go on from.
        """
        return list_runs(self._database, **wanted)

    def wait(self, run_id: str, *, timeout: float | None = None, since: Step | None = None) -> Step:
        """The run once its status changes, or as it stands after `timeout` seconds. One that has ended, at once.

        With `since`, any change from that step counts, also one that came before this call.
        """
        return await_change(self._loop, run_id, timeout, since)
