"""A gate's versions, read from its chain."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from ledger.errors import InvalidInput, UnreadableRecord
from ledger.integrity.chain import chain_breaks
from ledger.protocol.gate_streams import gate_of, stream_of
from ledger.protocol.models.policy import Policy, recorded_policy
from ledger.results import Result
from ledger.store.connections.session import Session
from ledger.store.records import Record, recorded_event
from ledger.store.writing.streams import read_stream


@dataclass(frozen=True)
class Gate(Result):
    """One version of a gate."""

    name: str
    version: int
    policy: Policy
    by: str
    reason: str
    retire_earlier: bool
    recorded_at: datetime


def versions_of(stream: Sequence[Record]) -> list[Gate]:
    """From the first. None is given unless all are sound."""
    if not stream:
        return []
    name = gate_of(stream[0].run_id) or ""
    damaged = UnreadableRecord(f"The history of gate {name!r} is damaged. Run `review-ledger verify`.")
    if chain_breaks(stream, 0) or any(record.type != "gate.set" for record in stream):
        raise damaged
    versions = []
    for event in map(recorded_event, stream):
        facts = event.facts
        try:
            terms = recorded_policy(facts["policy"]), facts["by"], event.prose["reason"], facts["retire_earlier"]
        except (InvalidInput, KeyError):
            raise damaged from None
        versions.append(Gate(name, event.seq, *terms, event.recorded_at))
    return versions


def gives(versions: Sequence[Gate], version: int | None, policy: Policy) -> bool:
    """Whether that version of the gate has this policy."""
    return any(gate.version == version and gate.policy == policy for gate in versions)


def no_such_gate(name: str) -> str:
    return f"There is no gate {name!r}; check the name, or have the ledger's owner run `review-ledger gate set`."


def read_gate(session: Session, name: str, version: int | None = None) -> Gate:
    """By default, its current version."""
    if not (versions := versions_of(read_stream(session, stream_of(name)))):
        raise InvalidInput(no_such_gate(name))
    return versions[-1 if version is None else version - 1]
