"""A run's `rejected_elsewhere` exceptions. Its own events cannot tell those, though they do tell their waivers."""

from collections.abc import Iterable

from ledger.protocol.models.outcomes import RunException
from ledger.protocol.rules.state import RunState
from ledger.store.connections.session import Session

Rejection = tuple[str, int, str]  # its id, the accepted round, and its detail


def rejections_of(session: Session, run_id: str) -> list[Rejection]:
    return session.rows("SELECT * FROM ledger.rejections_of(CAST($1 AS text)) ORDER BY 2, 1", [run_id], True)


def as_exceptions(state: RunState, rejections: Iterable[Rejection]) -> list[RunException]:
    return [
        RunException(
            id=exception_id,
            kind="rejected_elsewhere",
            round=round,
            detail=detail,
            blocks=not state.waived_by(exception_id),
            waived_by=tuple(state.waived_by(exception_id)),
        )
        for exception_id, round, detail in rejections
    ]
