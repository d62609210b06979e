"""What waits for a person, oldest first."""

from typing import Any, NamedTuple

from ledger.queries.pieces import WHEN, named_rows
from ledger.queries.scope import Scope
from ledger.queries.search import summaries
from ledger.store.connections.session import Session

SHOWN = 50

_DECISIONS = """
SELECT run_id, occurred_at FROM ledger_private.status_changes AS waiting JOIN ledger_private.undecided USING (run_id)
WHERE status = 'human_review'
  AND NOT EXISTS (SELECT FROM ledger_private.status_changes WHERE run_id = waiting.run_id AND seq > waiting.seq)"""
# One that is in rework is labelled when it has come to rest, or when some round of it was accepted.
_LABELS = """
SELECT run_id, occurred_at, round FROM ledger.spot_checks AS picked WHERE truth IS NULL AND (accepted OR (
    SELECT status FROM ledger_private.status_changes WHERE run_id = picked.run_id ORDER BY seq DESC LIMIT 1
) IN ('accepted', 'failed', 'human_review'))"""
_QUEUES = {"decisions": _DECISIONS, "spot_checks": _LABELS}


class Queue(NamedTuple):
    total: int
    runs: list[dict[str, Any]]


def queue(session: Session, name: str, scope: Scope, start: int = 0) -> Queue:
    order = f"ORDER BY occurred_at, run_id LIMIT {SHOWN} OFFSET {start:d}"
    rest = f"FROM ({_QUEUES[name]}) AS queued WHERE {scope.by_own_date} {order}"
    found = named_rows(session, ("run_id", f"{WHEN} AS since", "count(*) OVER () AS total"), rest)
    if start and not found:
        return queue(session, name, scope)
    about = summaries(session, [row["run_id"] for row in found])
    return Queue(found[0]["total"] if found else 0, [run | row for run, row in zip(about, found, strict=True)])


def unlabelled(session: Session, runs: list[dict[str, Any]]) -> set[str]:
    """Those of these runs that are spot checks, and wait for their label."""
    among = f"SELECT run_id FROM ({_LABELS}) AS queued WHERE run_id = ANY (CAST($1 AS text[]))"
    return {run_id for (run_id,) in session.rows(among, [[run["run_id"] for run in runs]])}


def next_in(session: Session, name: str, scope: Scope, run_id: str) -> str | None:
    """The run that began to wait after this one did, or else the oldest."""
    began = (
        "ledger_private.status_changes WHERE status = 'human_review' AND"
        if name == "decisions"
        else "ledger.spot_checks WHERE"
    )
    [(since,)] = session.rows(f"SELECT CAST(max(occurred_at) AS text) FROM {began} run_id = $1", [run_id])
    found = session.rows(
        f"""SELECT run_id FROM ({_QUEUES[name]}) AS queued WHERE {scope.by_own_date} AND run_id <> $1
            ORDER BY (occurred_at, run_id) < (CAST(CAST($2 AS text) AS timestamptz), $1), occurred_at, run_id
            LIMIT 1""",
        (run_id, since),
    )
    return found[0][0] if found else None


def round_to_label(session: Session, run_id: str) -> int | None:
    """If the run is a spot check that waits for its label."""
    found = session.rows(f"SELECT round FROM ({_LABELS}) AS queued WHERE run_id = $1", [run_id])
    return found[0][0] if found else None
