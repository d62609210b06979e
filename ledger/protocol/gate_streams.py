"""A gate's history is a stream of events like a run's, under an id that no run can have."""

from ledger.errors import InvalidInput
from ledger.protocol import limits
from ledger.protocol.fields import check_id, quoted

_MARK = "\x1f"  # An id has no control character.


def check_gate(name: object) -> str:
    if len(checked := check_id("gate", name)) > limits.GATE_LENGTH:
        raise InvalidInput(f"gate is {quoted(name)}, but a gate's name has at most {limits.GATE_LENGTH} characters.")
    return checked


def stream_of(gate: object) -> str:
    return _MARK + check_gate(gate)


def gate_of(stream: str) -> str | None:
    """None for a run."""
    return stream[1:] if stream.startswith(_MARK) else None


def check_stream(stream: str) -> str:
    gate = gate_of(stream)
    return check_id("run_id", stream) if gate is None else stream_of(gate)
