"""The figures on a whole ledger, or on a part of it."""

from collections import Counter
from typing import Any

from ledger.protocol.models.categories import ReworkCategory
from ledger.queries import named
from ledger.queries.scope import Scope
from ledger.queries.trends import Calendar, Day
from ledger.store.connections.session import Session

_REVIEWERS = 30
LISTED = 100  # exceptions
_REVIEWER = (
    "reviewer_agent_id", "reviews", "pass_rate", "annotated", "correct", "accuracy", "accuracy_low", "accuracy_high",
    "should_fail", "false_accepts", "false_accept_rate", "false_accept_low", "false_accept_high", "should_pass",
    "false_rejects", "false_reject_rate", "false_reject_low", "false_reject_high", "lone_dissents", "errors",
)  # fmt: skip
_PANEL = (
    "alpha", "annotated_rounds", "panel_correct", "panel_accuracy", "best_member", "best_member_rounds",
    "best_member_correct", "best_member_accuracy", "panel_correct_on_same_rounds", "panel_accuracy_on_same_rounds",
)  # fmt: skip


def _total(days: list[Day]) -> Counter[str]:
    total = Counter[str]()
    for _, kind, count in days:
        total[kind] += count
    return total


def activity(session: Session, scope: Scope, listed: int | None, only_open: bool = False) -> dict[str, Any]:
    """Runs, releases, exceptions and rework, each by its own date."""
    days: dict[str, list[Day]] = {"runs": [], "releases": [], "rework": []}
    for what, day, kind, count in named.rows(session, "activity_by_day", **scope.values):
        days[what].append((day, kind, count))
    runs, releases, rework = days.values()
    calendar = Calendar(day for day, _, _ in runs + releases + rework)
    exceptions = named.dicts(session, "exceptions_in_period", most=listed, only_open=only_open, **scope.values)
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
        "only_open": only_open,
        "exception_counts": [row for row in exceptions if row["runs"]],
        "exceptions": [row for row in exceptions if not row["runs"]],
        "spent": named.dicts(session, "spent", **scope.values)[0],
        "guarantees": named.dicts(session, "latest_guarantees"),
    }


def reviewers(session: Session, scope: Scope) -> dict[str, Any]:
    """Over the runs that opened in the scope."""
    every = [row for row in _summed(session, scope, "reviewer_stats", _REVIEWER) if row["reviewer_agent_id"]]
    busiest = sorted(every, key=lambda row: (-row["reviews"], row["reviewer_agent_id"]))[:_REVIEWERS]
    pairs = _summed(session, scope, "reviewer_agreement", ("reviewer_a", "reviewer_b", "kappa", "shared_rounds"))
    costs = _summed(session, scope, "reviewer_costs", ("reviewer_agent_id", "cost"))
    return {
        "reviewers": sorted(busiest, key=lambda reviewer: reviewer["reviewer_agent_id"]),
        "all_reviewers": len(every),
        "kappas": {
            pair: (kappa, shared) for a, b, kappa, shared in map(dict.values, pairs) for pair in ((a, b), (b, a))
        },
        "costs": {row["reviewer_agent_id"]: row["cost"] for row in costs},
        "panel": _summed(session, scope, "panel_stats", _PANEL)[0],
    }


def _summed(session: Session, scope: Scope, view: str, columns: tuple[str, ...]) -> list[dict[str, Any]]:
    """The rows of a view that sums over the whole ledger, as they are over the scope alone. It needs a transaction."""
    if not scope:
        return named.as_dicts(columns, session.rows(f"SELECT {', '.join(columns)} FROM ledger.{view}"))
    session.rows("SET LOCAL search_path = ledger_private")  # So the definition names them without their schema.
    [(definition,)] = session.rows(f"SELECT pg_get_viewdef('ledger.{view}')")
    query = named.text_of("narrowed").format(columns=", ".join(columns), definition=definition.rstrip(";"))
    return named.as_dicts(columns, named.rows_of(session, query, **scope.values))
