"""Something in the record that is not as it should be."""

from dataclasses import dataclass
from typing import Literal

from ledger.protocol.events.facts import Json
from ledger.protocol.gate_streams import gate_of
from ledger.results import Result

Kind = Literal[
    "gap",
    "hash",
    "prose_altered",
    "prose_missing",
    "decision",
    "unreadable",
    "projection",
    "run_removed",
    "tail_removed",
    "rewritten",
    "other_ledger",
    "gate",
]


@dataclass(frozen=True)
class Difference(Result):
    run_id: str
    seq: int | None
    kind: Kind
    detail: str
    recorded: Json | None = None
    recomputed: Json | None = None

    def __str__(self) -> str:
        if self.kind == "other_ledger":  # It is about no run.
            return self.detail
        stream = f"run {self.run_id!r}" if (gate := gate_of(self.run_id)) is None else f"gate {gate!r}"
        return f"{stream}{f', event {self.seq}' if self.seq is not None else ''}: {self.detail}"
