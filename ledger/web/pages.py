"""The pages that only read."""

from datetime import UTC, date, datetime, time, timedelta
from itertools import zip_longest
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ledger.errors import InvalidInput
from ledger.integrity.breaks import broken_chains
from ledger.protocol.fields import quoted
from ledger.protocol.models.categories import ReworkCategory
from ledger.protocol.models.policy import DEFAULT_POLICY
from ledger.queries import inbox, named, overview, search
from ledger.queries.rejections import rejections_of
from ledger.queries.scope import Scope
from ledger.reports.explain import explain, find_run
from ledger.store.records import recorded_event
from ledger.web.access import person
from ledger.web.site import page, site_of


def _day(request: Request, name: str) -> date | None:
    if not (given := request.query_params.get(name, "").strip()):
        return None
    try:
        return date.fromisoformat(given)
    except ValueError:
        raise InvalidInput(f"{name} is {quoted(given)}, but should be a date such as 2026-03-01.") from None


def labels_in(text: str) -> dict[str, str]:
    name, equals, value = (part.strip() for part in text.partition("="))
    return {name: value if equals else "true"} if name else {}


def _scope(request: Request) -> tuple[Scope, dict[str, str]]:
    """With the parameters that ask for it, which links carry on."""
    label, first, last = request.query_params.get("label", "").strip(), _day(request, "from"), _day(request, "to")
    # A person who picks two dates means both. `date.max` has no next day, and `Scope` refuses it.
    after_last = last + timedelta(days=1) if last and last < date.max else last
    since, until = (datetime.combine(day, time(), UTC) if day else None for day in (first, after_last))
    return Scope(since, until, labels_in(label)), {"label": label, "from": str(first or ""), "to": str(last or "")}


def _inbox(request: Request) -> Response:
    person(request)
    label, skipped = request.query_params.get("label", "").strip(), request.query_params.get("skip", "0")
    scope, start = Scope(labels=labels_in(label)), int(skipped) if skipped.isdecimal() and len(skipped) < 10 else 0
    with site_of(request).snapshot() as session:
        queues = {
            name: inbox.queue(session, name, scope, start * (name == "decisions"))
            for name in ("decisions", "spot_checks")
        }
        blind = inbox.rounds_to_label(session, [run["run_id"] for run in queues["decisions"].runs])
        is_fragment = "fragment" in request.query_params
        blocking = [] if is_fragment else inbox.blocking(session, scope)
        is_empty = not session.rows("SELECT 1 FROM ledger_private.runs LIMIT 1")
    template = "queues.html" if is_fragment else "inbox.html"
    return page(
        request,
        template,
        label=label,
        start=start,
        shown=inbox.SHOWN,
        is_empty=is_empty,
        blind=blind,
        blocking=blocking,
        **queues,
    )


def run_page(request: Request, wanted: str, label: str, reveal: bool, status: int = 200, **form: Any) -> Response:
    with site_of(request).snapshot() as session:
        records = find_run(session, wanted)
        run = explain(records, None, rejections_of(session, records[0].run_id))
        may_decide = request.state.bearer.role == "approver"
        is_blind = run.spot_check and may_decide and not reveal
        to_label = inbox.rounds_to_label(session, [run.run_id]).get(run.run_id) if is_blind else None
    shown = {"run": run, "label": label, "problem": None, "typed": {}, "may_decide": may_decide} | form
    if to_label:
        return page(request, "blind.html", status, round=run.rounds[to_label - 1], **shown)
    events, causes = [recorded_event(record) for record in records], [cause.value for cause in ReworkCategory]
    return page(request, "run.html", status, events=events, causes=causes, **shown)


def _run(request: Request) -> Response:
    person(request)
    asked = request.query_params
    return run_page(request, asked.get("id", ""), asked.get("label", ""), "reveal" in asked)


def _search(request: Request) -> Response:
    person(request)
    scope, asked = _scope(request)
    given = {**request.query_params, "q": request.query_params.get("q", "").strip()}
    wanted = {name: given[name] for name in (*search.TEXTS, *search.CHOICES) if given.get(name)}
    with site_of(request).snapshot() as session:
        runs, has_more = search.Search(scope, wanted).page(session)
        run_ids = [run["run_id"] for run in runs]
        blind = inbox.rounds_to_label(session, run_ids) if request.state.bearer.role == "approver" else ()
        kinds = search.kinds_of(session, run_ids)
        unrecorded = bool(wanted.get("shipped") or wanted.get("kind")) and not session.rows(
            "SELECT 1 FROM ledger_private.releases LIMIT 1"
        )
    found = {"runs": runs, "has_more": has_more, "kinds": kinds, "blind": blind, "no_releases": unrecorded}
    return page(request, "search.html", asked=asked | wanted, choices=search.CHOICES, **found)


def _overview(request: Request) -> Response:
    person(request)
    scope, asked = _scope(request)
    with site_of(request).snapshot() as session:
        figures = overview.activity(session, scope, listed=8)
    return page(request, "overview.html", asked=asked, **figures)


def _reviewers(request: Request) -> Response:
    person(request)
    scope, asked = _scope(request)
    with site_of(request).snapshot() as session:
        figures = overview.reviewers(session, scope)
    return page(request, "reviewers.html", asked=asked, **figures)


def _gates(request: Request) -> Response:
    person(request)
    with site_of(request).snapshot() as session:
        versions = named.dicts(session, "gate_versions")
    for version, earlier in zip_longest(versions, versions[1:]):
        before = earlier["policy"] if earlier and earlier["name"] == version["name"] else DEFAULT_POLICY.to_dict()
        version["changes"] = [
            (key, before.get(key), new) for key, new in version["policy"].items() if new != before.get(key)
        ]
    return page(request, "gates.html", versions=versions)


def _integrity(request: Request) -> Response:
    person(request)
    with site_of(request).snapshot() as session:
        breaks, [(events,)] = broken_chains(session), session.rows("SELECT count(*) FROM ledger.events")
    return page(request, "integrity.html", breaks=breaks, events=events)


def shared_style(request: Request) -> Response:
    return Response(site_of(request).templates.get_template("page.css").render(), media_type="text/css")


ROUTES = [
    Route("/", _inbox),
    Route("/run", _run),
    Route("/search", _search),
    Route("/overview", _overview),
    Route("/reviewers", _reviewers),
    Route("/gates", _gates),
    Route("/integrity", _integrity),
]
