"""What each role may do."""

from collections.abc import Sequence

from ledger.errors import Forbidden
from ledger.service.credentials import Bearer, Role

_READING = ("status", "runs", "wait", "gate", "clearance")
_AUDITING = (*_READING, "explain", "replay", "replay_all", "what_if", "calibrate")
ANSWERING = ("submit_review", "record_review_error")
_RUNNING = ("open_run", "open_round", "record_check", "close_round")
_RELEASING = ("record_release", "release_if_cleared")
DELIVERING = ("subscribe", "unsubscribe", "consume", "acknowledge")

METHODS: dict[Role, tuple[str, ...]] = {
    "auditor": _AUDITING,
    "approver": (*_AUDITING, "record_human_decision", "waive", "annotate", "reattribute"),
    "reviewer": ("status", "queue", *ANSWERING),
    "orchestrator": (*_READING, *_RUNNING, *_RELEASING, *ANSWERING, *DELIVERING, "expire_overdue"),
    "deployer": ("clearance", *_RELEASING),
}
_ACROSS_RUNS = ("runs", "expire_overdue", *DELIVERING)  # A token that is confined to gates has none of these.
FOR_NOBODY = ("redact", "rebuild", "set_gate")  # These take a login to the database.
SERVED = tuple(sorted({method for methods in METHODS.values() for method in methods}))
SERVERS_OWN = "review-ledger:"  # how the names of the server's own subscriptions begin


def methods_of(bearer: Bearer) -> tuple[str, ...]:
    if not bearer.gates:
        return METHODS[bearer.role]
    barred = _ACROSS_RUNS if bearer.seats else (*_ACROSS_RUNS, *ANSWERING)
    return tuple(method for method in METHODS[bearer.role] if method not in barred)


def writes_within(bearer: Bearer) -> Sequence[str | None] | None:
    """The gates in whose runs it may write, where None stands for the runs with no gate. None alone is anywhere."""
    return bearer.gates or ([None] if bearer.role == "orchestrator" else None)


def require(bearer: Bearer, method: str) -> None:
    if method in methods_of(bearer):
        return
    if method in METHODS[bearer.role]:
        way_out = "That takes --speaks-for." if method in ANSWERING else "That takes a token without --gate."
        raise Forbidden(f"{bearer.name!r} is confined to a gate, and may not call {method}. {way_out}")
    roles = " or ".join(role for role, methods in METHODS.items() if method in methods)
    way_out = f"That takes the role {roles}." if roles else "That is done on the command line."
    raise Forbidden(f"{bearer.name!r} has the role {bearer.role}, which may not call {method}. {way_out}")
