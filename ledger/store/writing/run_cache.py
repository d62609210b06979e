"""The runs that a client used last, within a limit on their number and their bytes."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from ledger.store.connections.runtime import Lock
from ledger.store.writing.streams import NOTHING_SEEN, Head, Seen, Stream

T = TypeVar("T")

CACHED_RUNS = 1024
CACHED_BYTES = 64_000_000
REMEMBERED_HEADS = 50_000  # of runs that have left the cache, so that their loss in a failover still shows
_BYTES_AN_EVENT = 1000  # beyond its text
_MOST_PASSED_OVER = 8  # in use, and so not to be evicted
_ROOM = 20_000  # A run is charged in steps, so that most commands need no bookkeeping.


@dataclass(slots=True)
class _Slot:
    lock: Lock
    stream: Stream
    size: int = 0
    users: set[object] = field(default_factory=set)


class RunCache:
    """With `committed`, it holds only what was seen committed, so a head that vanishes was lost."""

    def __init__(self, new_lock: Callable[[], Lock], committed: bool) -> None:
        self._new_lock, self._committed = new_lock, committed
        self._guard = threading.Lock()
        self._slots: OrderedDict[str, _Slot] = OrderedDict()
        self._seen: OrderedDict[str, Seen] = OrderedDict()
        self.size = 0

    def _enter(self, run_id: str, user: object) -> _Slot:
        with self._guard:
            if not (slot := self._slots.get(run_id)):
                stream = Stream(run_id, self._committed, self._seen.pop(run_id, NOTHING_SEEN))
                slot = self._slots[run_id] = _Slot(self._new_lock(), stream)
            slot.users.add(user)
            self._evict()
            return slot

    def on(self, run_id: str, seconds: float, work: Callable[[Stream], T]) -> T | None:
        """Work on the run's state, once it is free. None if that takes more than so many seconds."""
        user, slot = object(), self._slots.get(run_id)
        try:
            if slot:
                slot.users.add(user)
            if not slot or not self._touch(run_id, slot):
                slot = self._enter(run_id, user)
            if not seconds and len(slot.users) > 1:
                return None
            try:  # Taking the lock comes within this, and releasing it first after it, so no interrupt falls between.
                return work(slot.stream) if slot.lock.acquire(timeout=seconds) else None
            finally:
                try:  # noqa: SIM105
                    slot.lock.release()
                except RuntimeError:
                    pass
        finally:
            if slot:
                slot.users.discard(user)
                state = slot.stream.state
                if (size := state.size + _BYTES_AN_EVENT * state.seq) > slot.size:
                    self._grown(run_id, slot, size + _ROOM)

    def _touch(self, run_id: str, slot: _Slot) -> bool:
        """Whether it is still cached. Eviction takes a slot out before it looks for users, so one sees the other."""
        try:
            self._slots.move_to_end(run_id)
            return self._slots[run_id] is slot
        except KeyError:
            return False

    def seen(self, run_id: str) -> Seen:
        """A glance, without the run's lock."""
        slot = self._slots.get(run_id)
        return slot.stream.seen if slot else self._seen.get(run_id, NOTHING_SEEN)

    def remember(self, heads: Mapping[str, Head]) -> list[str]:
        """Note heads that were committed by another way. Returns the runs that are cached, and so must catch up."""
        with self._guard:
            for run_id, head in heads.items():
                if run_id not in self._slots:
                    self._keep(run_id, (head, self._seen.pop(run_id, NOTHING_SEEN)[1]))
            return [run_id for run_id in heads if run_id in self._slots]

    def _keep(self, run_id: str, seen: Seen) -> None:
        self._seen[run_id] = seen
        if len(self._seen) > REMEMBERED_HEADS:
            self._seen.popitem(last=False)

    def _grown(self, run_id: str, slot: _Slot, size: int) -> None:
        with self._guard:
            if self._slots.get(run_id) is slot:
                self.size, slot.size = self.size + size - slot.size, size
                self._evict()

    def _evict(self) -> None:
        patience = _MOST_PASSED_OVER
        while patience and (len(self._slots) > CACHED_RUNS or (self.size > CACHED_BYTES and len(self._slots) > 1)):
            oldest, slot = self._slots.popitem(last=False)
            if slot.users:
                self._slots[oldest], patience = slot, patience - 1
                continue
            self.size -= slot.size
            if any(seen := slot.stream.seen):
                self._keep(oldest, seen)
