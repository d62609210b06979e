"""Letting the appends of concurrent callers share a statement and a commit.

There is no background worker. A caller who finds a free lane leads: it sends its own append with those that are
queued, hands out the replies, and passes the lane on. A caller with no company skips all this.
"""

import threading
import time
from collections.abc import Iterable, Sequence
from copy import copy
from itertools import count

from ledger.errors import LedgerError
from ledger.retries import Disconnected, Locked
from ledger.store.connections.database import Database
from ledger.store.connections.failures import DuplicateKey
from ledger.store.connections.runtime import Signal
from ledger.store.writing.appends import Append, append_many, append_one

# With two lanes, the server works on one group while the client prepares the next. A longer round trip gets more.
_FEWEST_LANES, _MOST_LANES = 2, 5
_SECONDS_A_LANE = 0.0003
_GROUP = 32
_GROUP_BYTES = 250_000
_LOCK_SECONDS = 0.02  # for the one wait that cannot be skipped: a run that someone's open transaction is creating
_CITUS_LOCK_SECONDS = 0.1


class _Ticket:
    __slots__ = ("append", "outcome", "signal")

    def __init__(self, append: Append, signal: Signal) -> None:
        self.append, self.signal = append, signal
        self.outcome: str | LedgerError | None = None


_GO_ALONE = "the group failed"


class SharedCommits:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._guard = threading.Lock()  # It is never held while waiting, so tasks can use it too.
        # Sets and not counts, so that leaving is right wherever an interrupt struck.
        self._present: set[int] = set()
        self._groups: dict[_Ticket, list[_Ticket]] = {}  # those on their way, by leader
        self._queue: dict[_Ticket, None] = {}
        self._lanes = _MOST_LANES  # by the quickest append so far
        self._has_citus: bool | None = None
        self._crowd = 0.0  # the most callers at once, of late

    def append(self, append: Append) -> str:
        try:
            self._present.add(id(append))
            if len(self._present) == 1:
                with self._database.connection() as connection:
                    return append_one(connection, append)
            if self._is_on_citus():
                with self._database.connection() as connection:
                    return append_one(connection, append, _CITUS_LOCK_SECONDS)
            # If it held up its group once, it would again.
            may_share = not append.is_retry and len(append.lines) < _GROUP_BYTES
            if may_share and (reply := self._in_company(append)) != _GO_ALONE:
                return reply
            return self._send([append])[0]
        except (Locked, DuplicateKey):
            return "busy"
        finally:
            self._present.discard(id(append))

    def _is_on_citus(self) -> bool:
        """There a group would need whole shards to itself, and so would wait for any open transaction."""
        if self._has_citus is None:
            [(self._has_citus,)] = self._database.once("SELECT to_regclass('pg_catalog.pg_dist_node') IS NOT NULL")
        return bool(self._has_citus)

    def _send(self, appends: list[Append]) -> list[str]:
        with self._database.connection() as connection:
            began = time.monotonic()
            replies = append_many(connection, appends, _LOCK_SECONDS)
        self._lanes = min(self._lanes, max(_FEWEST_LANES, int((time.monotonic() - began) / _SECONDS_A_LANE)))
        return replies

    def _in_company(self, append: Append) -> str:
        ticket = _Ticket(append, self._database.runtime.signal())
        give_up = time.monotonic() + self._database.timeout
        try:
            self._queue_up(ticket)
            while ticket.outcome is None and (left := give_up - time.monotonic()) > 0:
                if group := self._take_a_lane(ticket):
                    self._lead(group)
                else:
                    ticket.signal.wait(left)
        finally:
            if ticket.outcome is None or ticket in self._groups:
                self._leave(ticket)
        if isinstance(ticket.outcome, str):
            return ticket.outcome
        raise ticket.outcome or Disconnected("no reply came in time.")

    def _queue_up(self, ticket: _Ticket) -> None:
        with self._guard:
            self._queue[ticket] = None
            self._crowd = max(len(self._present), self._crowd * 0.999)

    def _a_lane_is_due(self) -> bool:
        """Beside a group that is on its way, another goes once its share of the crowd is queued."""
        share = min(round(self._crowd / self._lanes), _GROUP) if self._groups else 1
        return len(self._groups) < self._lanes and len(self._queue) >= max(share, 1)

    def _take_a_lane(self, leader: _Ticket) -> list[_Ticket] | None:
        """Whoever is running takes it. A caller who had to be woken for it would leave the server idle meanwhile."""
        if not self._a_lane_is_due():
            return None
        with self._guard:
            if leader not in self._queue or not self._a_lane_is_due():
                return None
            group = self._groups[leader] = [leader]
            size = 0
            for ticket in self._queue:
                if len(group) == _GROUP or (size := size + len(ticket.append.lines)) > _GROUP_BYTES:
                    break
                if ticket is not leader:
                    group.append(ticket)
            for ticket in group:
                del self._queue[ticket]
            self._offer_a_lane()
        return group

    def _offer_a_lane(self) -> None:
        if self._a_lane_is_due():
            next(iter(self._queue)).signal.set()

    def _lead(self, group: list[_Ticket]) -> None:
        outcomes: Sequence[str | LedgerError]
        try:
            outcomes = self._send([ticket.append for ticket in group])
        except LedgerError as failure:
            # If the server refused it, then nothing was written, and one of them may be the cause.
            outcomes = [copy(failure) if group[0].append.in_doubt else _GO_ALONE for _ in group]
        with self._guard:
            self._hand_out(group[0], outcomes)

    def _hand_out(self, leader: _Ticket, outcomes: Iterable[str | LedgerError]) -> None:
        for ticket, outcome in zip(self._groups[leader], outcomes, strict=False):
            self._queue.pop(ticket, None)
            ticket.outcome = ticket.outcome or outcome
        ended = self._groups.pop(leader)
        self._offer_a_lane()
        for ticket in ended:
            ticket.signal.set()

    def _leave(self, ticket: _Ticket) -> None:
        """For a caller who was cancelled, or has waited too long."""
        with self._guard:
            if ticket in self._groups:
                for follower in self._groups[ticket]:
                    follower.append.in_doubt = True
                self._hand_out(ticket, (Disconnected("the caller who sent it was cancelled.") for _ in count()))
            elif ticket in self._queue:
                del self._queue[ticket]
                self._offer_a_lane()
            else:
                ticket.append.in_doubt = True  # Its leader is sending it.
