"""One self-contained HTML page, for a run or for the ledger. It has no script and loads nothing."""

from collections.abc import Sequence

from ledger.integrity.breaks import broken_chains
from ledger.queries import overview
from ledger.queries.rejections import rejections_of
from ledger.queries.scope import Scope
from ledger.reports.explain import explain
from ledger.reports.rendering import environment
from ledger.store.connections.session import Session
from ledger.store.records import Record, recorded_event


def run_report(session: Session, run: Sequence[Record]) -> tuple[str, int]:
    """The page, and whether the run was altered."""
    story, events = (
        explain(run, None, rejections_of(session, run[0].run_id)),
        [recorded_event(record) for record in run],
    )
    return environment().get_template("run_report.html").render(run=story, events=events), bool(story.differences)


def ledger_report(session: Session, scope: Scope, all_exceptions: bool, only_open: bool) -> tuple[str, int]:
    """The page, and how many runs were altered. That is of all runs, since an altered one can lie about its date."""
    breaks, now = broken_chains(session), session.rows("SELECT now()")[0][0]
    figures = overview.activity(session, scope, None if all_exceptions else overview.LISTED, only_open)
    figures |= overview.reviewers(session, scope)
    return environment().get_template("ledger_report.html").render(now=now, breaks=breaks, **figures), breaks.runs
