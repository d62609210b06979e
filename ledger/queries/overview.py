"""The figures on a whole ledger, or on a part of it."""

from collections import Counter
from typing import Any

from ledger.protocol.models.categories import ReworkCategory
from ledger.queries.pieces import IS_LISTED, STATUS, WHEN, exceptions_in, judged_releases, named_rows, runs_with_status
from ledger.queries.scope import Scope
from ledger.queries.trends import Calendar, Day
from ledger.store.connections.session import Session

_REVIEWERS = 30
LISTED = 100  # exceptions
_DAY = f"CAST({WHEN} AT TIME ZONE 'UTC' AS date)"
_REVIEWER = (
    "reviewer_agent_id", "reviews", "pass_rate", "annotated", "correct", "accuracy", "accuracy_low", "accuracy_high",
    "should_fail", "false_accepts", "false_accept_rate", "false_accept_low", "false_accept_high", "should_pass",
    "false_rejects", "false_reject_rate", "false_reject_low", "false_reject_high", "lone_dissents", "errors",
)  # fmt: skip
_SPENT = ("count(*) AS calls", "count(cost) AS priced", "sum(cost) AS cost")
_GUARANTEE = (
    "scorecard_id", "status", "max_false_accept", "runs", "spot_checks", "labelled", "false_accepts",
    "false_accept_low", "false_accept_high",
)  # fmt: skip
_PANEL = (
    "alpha", "annotated_rounds", "panel_correct", "panel_accuracy", "best_member", "best_member_rounds",
    "best_member_correct", "best_member_accuracy", "panel_correct_on_same_rounds", "panel_accuracy_on_same_rounds",
)  # fmt: skip


def _by_day(session: Session, scope: Scope, kind: str, rows: str) -> list[Day]:
    return session.rows(f"SELECT {_DAY}, {kind}, count(*) FROM {rows} WHERE {scope.by_own_date} GROUP BY 1, 2")


def _total(days: list[Day]) -> Counter[str]:
    total = Counter[str]()
    for _, kind, count in days:
        total[kind] += count
    return total


def activity(session: Session, scope: Scope, listed: int | None) -> dict[str, Any]:
    """Runs, releases, exceptions and rework, each by its own date."""
    runs = _by_day(session, scope, STATUS, runs_with_status())
    releases = _by_day(session, scope, "standing", judged_releases())
    rework = _by_day(session, scope, "root_cause", "ledger.rework_attributions")
    calendar = Calendar(day for day, _, _ in runs + releases + rework)
    exceptions = session.rows(
        f"""WITH found AS MATERIALIZED (SELECT run_id, kind, detail, occurred_at {exceptions_in(scope)})
            SELECT NULL, kind, NULL, NULL, count(DISTINCT run_id), count(*) FROM found GROUP BY kind UNION ALL (
                SELECT run_id, kind, detail, {WHEN}, NULL, NULL FROM found
                WHERE {IS_LISTED} ORDER BY occurred_at DESC, run_id, kind LIMIT {listed or "ALL"}
            ) ORDER BY 5 DESC, 4 DESC, 1, 2"""
    )
    return {
        "scope": scope,
        "unit": calendar.unit,
        "categories": [category.value for category in ReworkCategory],
        "statuses": _total(runs),
        "shipped": _total(releases),
        "causes": _total(rework),
        "runs": calendar.periods(runs),
        "releases": calendar.periods(releases),
        "rework": calendar.periods(rework),
        "exception_counts": [(row[1], *row[4:]) for row in exceptions if row[4]],
        "exceptions": [row[:4] for row in exceptions if not row[4]],
        "spent": named_rows(session, _SPENT, f"FROM ledger_private.calls WHERE {scope.by_opening}")[0],
        "guarantees": named_rows(session, _GUARANTEE, "FROM ledger.guarantees ORDER BY last_used DESC LIMIT 20"),
    }


def reviewers(session: Session, scope: Scope) -> dict[str, Any]:
    """Over the runs that opened in the scope."""
    listed = named_rows(
        session,
        (*_REVIEWER, "count(*) OVER () AS of_all"),
        f"FROM {scope.view('reviewer_stats')} WHERE reviewer_agent_id IS NOT NULL "
        f"ORDER BY reviews DESC, reviewer_agent_id LIMIT {_REVIEWERS}",
    )
    pairs = session.rows(
        f"SELECT reviewer_a, reviewer_b, kappa, shared_rounds FROM {scope.view('reviewer_agreement')} "
        "WHERE reviewer_a = ANY ($1::text[]) AND reviewer_b = ANY ($1::text[])",
        [[reviewer["reviewer_agent_id"] for reviewer in listed]],
    )
    return {
        "reviewers": sorted(listed, key=lambda reviewer: reviewer["reviewer_agent_id"]),
        "kappas": {pair: (kappa, shared) for a, b, kappa, shared in pairs for pair in ((a, b), (b, a))},
        "costs": dict(session.rows(f"SELECT reviewer_agent_id, cost FROM {scope.view('reviewer_costs')}")),
        "panel": named_rows(session, _PANEL, f"FROM {scope.view('panel_stats')}")[0],
    }
