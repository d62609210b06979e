"""Events that a client saw committed, and that a failover or a restore has since lost."""

from collections import Counter
from collections.abc import Iterable, Sequence

from ledger.errors import EventsLost
from ledger.protocol.events.kinds import AnyEvent
from ledger.protocol.events.traits import command_behind, is_consequence
from ledger.protocol.rules.redelivery import asked


def _inputs(events: Iterable[AnyEvent]) -> list[bytes]:
    return [asked(command_behind(event)) for event in events if not is_consequence(event)]


class Loss:
    """Until it is made good or looked at, a run takes nothing but its lost commands, in their order.

    Otherwise a caller who merely tries again would have the run accepted without the veto that was lost.
    """

    def __init__(self, run_id: str, seq: int, seen: Sequence[AnyEvent]) -> None:
        """`seen` is the run up to `seq` as this client knew it, or nothing if it has kept only the head."""
        self._run_id, self._seq, self._seen = run_id, seq, _inputs(seen)
        self.is_reported = False

    def _missing(self, history: Sequence[AnyEvent]) -> list[bytes]:
        held, missing = Counter(_inputs(history)), []
        for given in self._seen:
            held[given] -= 1
            if held[given] < 0:
                missing.append(given)
        return missing

    def is_made_good(self, history: Sequence[AnyEvent]) -> bool:
        return bool(self._seen) and not self._missing(history)

    def is_lessened_by(self, events: Sequence[AnyEvent], history: Sequence[AnyEvent]) -> bool:
        sent = _inputs(events)
        return sent == self._missing(history)[: len(sent)]

    def error(self) -> EventsLost:
        self.is_reported = True
        resend = "Send the lost commands again, in their order; or call" if self._seen else "Call"
        return EventsLost(
            f"The database has lost events of run {self._run_id!r}: this client saw event {self._seq} committed, and "
            f"it is gone, as after a failover or a restore. Nothing was written. {resend} status({self._run_id!r}), "
            "and go on from what is left."
        )
