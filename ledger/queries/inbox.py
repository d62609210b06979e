"""What waits for a person, oldest first."""

from typing import Any, NamedTuple

from ledger.queries import named
from ledger.queries.scope import Scope
from ledger.queries.search import summaries
from ledger.store.connections.session import Session

SHOWN = 50


class Queue(NamedTuple):
    total: int
    runs: list[dict[str, Any]]


def queue(session: Session, name: str, scope: Scope, start: int = 0) -> Queue:
    found = named.dicts(session, "queue", queue=name, most=SHOWN, start=start, **scope.values)
    if start and not found:
        return queue(session, name, scope)
    about = summaries(session, [row["run_id"] for row in found])
    return Queue(found[0]["total"] if found else 0, [run | row for run, row in zip(about, found, strict=True)])


def rounds_to_label(session: Session, run_ids: list[str]) -> dict[str, int]:
    """Of those runs that are spot checks, and wait for their label."""
    return dict(named.rows(session, "rounds_to_label", runs=run_ids))


def next_in(session: Session, name: str, scope: Scope, run_id: str) -> str | None:
    found = named.rows(session, "next_in_queue", queue=name, run=run_id, **scope.values)
    return found[0][0] if found else None


def blocking(session: Session, scope: Scope) -> list[dict[str, Any]]:
    return named.dicts(session, "blocking_exceptions", most=SHOWN, **scope.values)
