"""One self-contained HTML page, for a run or for the ledger. It has no script and loads nothing."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ledger.audit import overview, wording
from ledger.audit.breaks import broken_chains
from ledger.audit.explain import explain
from ledger.audit.scope import Scope
from ledger.escaping import escape_controls
from ledger.numbers import counted
from ledger.store.records import Record, recorded_event
from ledger.store.session import Session


def _render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("ledger.audit"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: (
            escape_controls(value) if isinstance(value, str) and not isinstance(value, Markup) else value
        ),
    )
    environment.filters |= {
        "describe": wording.describe,
        "findings": wording.findings,
        "why": wording.why,
        "plain": wording.plain,
        "counted": counted,
        "total": Counter.total,
        "utc": lambda moment: f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S}",
        "percent": lambda share: "–" if share is None else f"{share:.0%}",
        "decimal": lambda number: "–" if number is None else f"{number:.2f}",
        "thousands": lambda number: "–" if number is None else f"{number:,}",
    }
    return environment.get_template(template).render(**values)


def run_report(run: Sequence[Record]) -> tuple[str, int]:
    """The page, and whether the run was altered."""
    story = explain(run)
    return _render("run.html", run=story, events=[recorded_event(record) for record in run]), bool(story.differences)


def ledger_report(session: Session, scope: Scope, all_exceptions: bool) -> tuple[str, int]:
    """The page, and how many runs were altered. That is of all runs, since an altered one can lie about its date."""
    breaks, now = broken_chains(session), session.rows("SELECT now()")[0][0]
    figures = overview.activity(session, scope, all_exceptions) | overview.reviewers(session, scope)
    return _render("ledger.html", now=now, breaks=breaks, **figures), breaks.runs
