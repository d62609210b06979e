"""What each role may do."""

from ledger.errors import Forbidden
from ledger.service.credentials import Bearer, Role

_READING = ("status", "runs", "wait")
_AUDITING = (*_READING, "explain", "replay", "replay_all", "what_if", "calibrate")
_ANSWERING = ("submit_review", "record_review_error")
_DELIVERING = ("subscribe", "unsubscribe", "consume", "acknowledge")
_RUNNING = ("open_run", "open_round", "record_check", "close_round", "expire_overdue", "record_release")

METHODS: dict[Role, tuple[str, ...]] = {
    "auditor": _AUDITING,
    "approver": (*_AUDITING, "record_human_decision", "waive", "annotate", "reattribute"),
    "reviewer": ("status", *_ANSWERING),
    "orchestrator": (*_READING, *_RUNNING, *_ANSWERING, *_DELIVERING),
}
FOR_NOBODY = ("redact", "rebuild")  # These take a login to the database.
SERVED = tuple(sorted({method for methods in METHODS.values() for method in methods}))


def require(bearer: Bearer, method: str) -> None:
    if method not in METHODS[bearer.role]:
        roles = " or ".join(role for role, methods in METHODS.items() if method in methods)
        way_out = f"That takes the role {roles}." if roles else "That is done on the command line."
        raise Forbidden(f"{bearer.name!r} has the role {bearer.role}, which may not call {method}. {way_out}")
