"""The changes to exceptions that runs of earlier rules imply. Only Python can work them out."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from operator import itemgetter

import orjson

from ledger.protocol.rules.evolve import evolve
from ledger.protocol.rules.state import RunState
from ledger.protocol.versions import RULES
from ledger.store.connections.session import Session
from ledger.store.ranges import IN_RANGE, RunRange, within_bytes
from ledger.store.records import Record, by_run, event_of, records

Implied = tuple[int, str, str]  # a seq, a type and the facts

_LAST_TO_IMPLY = max(version for version, rules in RULES.items() if not rules.records_exceptions)
# Only a run that was accepted, or shipped, has exceptions.
_RUNS = f"""
SELECT run_id, (SELECT sum(ledger_private.size(facts)) FROM ledger.events WHERE run_id = run.run_id)
FROM ledger_private.runs AS run
WHERE {IN_RANGE} AND rules_version <= {_LAST_TO_IMPLY} AND run_id IN (
    SELECT run_id FROM ledger_private.status_changes WHERE {IN_RANGE} AND status = 'accepted'
    UNION ALL SELECT run_id FROM ledger_private.releases WHERE {IN_RANGE}
)"""
_FACTS = """
SELECT run_id, seq, type, version, 0, CAST(facts AS text), NULL, NULL, NULL FROM ledger.events
WHERE run_id = ANY ($1::text[]) ORDER BY run_id, seq"""
_HELD = f"SELECT run_id, seq, type, CAST(facts AS text) FROM ledger_private.implied_events WHERE {IN_RANGE}"
_DELETE = "DELETE FROM ledger_private.implied_events WHERE run_id = ANY ($1::text[])"
_INSERT = """
INSERT INTO ledger_private.implied_events SELECT run_id, seq, type, CAST(facts AS json)
FROM unnest($1::text[], $2::integer[], $3::text[], $4::text[]) AS due (run_id, seq, type, facts)"""


def _implied_by(run: Sequence[Record]) -> list[Implied]:
    state, implied = RunState(run[0].run_id), list[Implied]()
    for record in run:
        state.seq = record.seq - 1
        with suppress(Exception):  # A damaged event must hide no other's exceptions. `verify` names it.
            changes = evolve(state, event_of(record))
            implied += ((record.seq, change.type, orjson.dumps(change.facts).decode()) for change in changes)
    return implied


def differing(session: Session, runs: RunRange) -> dict[str, list[Implied]]:
    """The runs whose implied events are not as they are held, each with the right ones."""
    held = defaultdict[str, list[Implied]](list)
    for run_id, seq, event_type, facts in session.rows(_HELD, runs.params):
        held[run_id].append((seq, event_type, facts))
    due: dict[str, list[Implied]] = {run_id: [] for run_id in held}
    for batch in within_bytes(session.rows(_RUNS, runs.params), itemgetter(1)):
        for run in by_run(records(session.rows(_FACTS, [[run_id for run_id, _ in batch]]))):
            due[run[0].run_id] = _implied_by(run)
    return {run_id: rows for run_id, rows in due.items() if sorted(rows) != sorted(held[run_id])}


def repair(session: Session, runs: RunRange) -> None:
    """It reads the projections of runs, statuses and releases, so those come first."""
    if due := differing(session, runs):
        session.rows(_DELETE, [list(due)])
        if rows := [(run_id, *implied) for run_id, run in due.items() for implied in run]:
            session.rows(_INSERT, [list(column) for column in zip(*rows, strict=True)])
