"""One replica's pass over a subscriber's events. It leases whole runs, so each run's events stay in order."""

import secrets
import time
from collections.abc import Generator, Iterator
from contextlib import suppress

from ledger.errors import LedgerError
from ledger.protocol.events.kinds import RecordedEvent
from ledger.protocol.fields import check_id, check_seconds
from ledger.store.connections.database import Database
from ledger.store.connections.session import Rows
from ledger.store.delivery.polling import check_wait, looks
from ledger.store.ranges import BATCH_BYTES
from ledger.store.records import COLUMNS, recorded_event, records

_PAGE = 200
_PAGE_BYTES = BATCH_BYTES // 2
_QUICK = 0.1  # seconds. While it is through its runs so soon, it takes twice as many.

_HOLDER = "CAST($1 AS text), CAST($2 AS text)"
_LEASE = f"SELECT * FROM ledger.lease_runs({_HOLDER}, CAST($3 AS float8), CAST($4 AS text), CAST($5 AS integer))"
_RENEW = f"SELECT * FROM ledger.renew_leases({_HOLDER}, CAST($3 AS float8))"
_END = f"SELECT ledger.end_leases({_HOLDER})"
_PENDING = (
    f"SELECT {COLUMNS} FROM ledger.pending("
    f"CAST($1 AS text), CAST($2 AS text[]), CAST($3 AS integer[]), {_PAGE}, {_PAGE_BYTES})"
)


class Consumer:
    def __init__(self, database: Database, name: str, wait: float, lease: float) -> None:
        self._database, self._name, self._holder = database, check_id("name", name), secrets.token_hex(16)
        self._wait = check_wait("wait", wait)
        self._lease = check_seconds("lease", lease)
        self._renewal = self._lease / 3
        self._held: dict[str, int] = {}  # each leased run, and the last seq given out
        self._has_leased = False
        self._renewed = 0.0
        database.before_closing[self] = Consumer.release

    def events(self) -> Generator[RecordedEvent]:
        for _ in looks(self._database.runtime, self._wait):
            event = None
            try:
                for event in self._one_pass():
                    yield event
            finally:
                self.release()
            if event:
                return

    def release(self) -> None:
        if self._has_leased:
            self._held = {}
            with suppress(LedgerError):  # Then they lapse.
                self._database.once(_END, (self._name, self._holder))
            self._has_leased = False

    def _call(self, sql: str, *params: object) -> Rows:
        return self._database.rows(sql, (self._name, self._holder, self._lease + self._renewal, *params), True)

    def _one_pass(self) -> Iterator[RecordedEvent]:
        """A position is kept for one pass only, so a late commit is never skipped."""
        after, most = "", 1
        self._renewed, self._has_leased = time.monotonic(), True
        while waiting := self._call(_LEASE, after, most):
            ours = [run_id for run_id, is_ours in waiting if is_ours]
            self._held |= dict.fromkeys(ours, 0)
            after, began = waiting[-1][0], time.monotonic()
            yield from self._events_of(ours)
            most = min(2 * most, _PAGE) if time.monotonic() - began < _QUICK else max(most // 2, 1)
        self._has_leased = bool(after)
        # Nobody else could take what has come for our runs meanwhile.
        if self._held:
            latest = self._renew()
            yield from self._events_of([run_id for run_id, given in self._held.items() if latest[run_id] > given])

    def _renew(self) -> dict[str, int]:
        """The latest seq of each run that is still ours. Those with nothing left are let go."""
        self._renewed = time.monotonic()
        latest: dict[str, int] = dict(self._call(_RENEW))
        self._held = {run_id: given for run_id, given in self._held.items() if run_id in latest}
        return latest

    def _events_of(self, runs: list[str]) -> Iterator[RecordedEvent]:
        while runs := [run_id for run_id in runs if run_id in self._held]:
            given = [self._held[run_id] for run_id in runs]
            page = records(self._database.rows(_PENDING, (self._name, runs, given)))
            for record in page:
                if time.monotonic() - self._renewed > self._renewal:
                    self._renew()
                if record.run_id in self._held:
                    self._held[record.run_id] = record.seq
                    yield recorded_event(record)
            # A page that cannot have been full was the last. To look again would let one busy run starve the rest.
            if len(page) < _PAGE and 4 * sum(len(r.facts) + len(r.prose or "") for r in page) < _PAGE_BYTES:
                return
            runs = runs[runs.index(page[-1].run_id) :]
