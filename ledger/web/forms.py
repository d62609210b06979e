"""What a person records from a run's page, and where they go next."""

from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import unquote

from anyio import to_thread
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from ledger.addresses import address
from ledger.errors import EventsLost, InvalidInput, RunMoved
from ledger.protocol.fields import check_id
from ledger.queries import inbox
from ledger.queries.scope import Scope
from ledger.service.calling_as_bearer import call_as
from ledger.web.access import person, require_own_form
from ledger.web.failures import status_of
from ledger.web.pages import labels_in, run_page
from ledger.web.site import Site, site_of

Form = dict[str, Any]

_DONE = {"accept": "Accepted", "rework": "Sent back", "review_again": "Asked for a new review of", "reject": "Rejected"}
_MOVED = (
    "This run changed while you were reading, so nothing was recorded. It is shown as it stands now, and what you "
    "typed is kept."
)
_LOST = (
    "The database has lost some of this run's events, as after a failover or a restore, so nothing was recorded. "
    "This is what is left. An objection may be missing from it."
)


async def read_form(request: Request) -> Form:
    async with request.form(max_files=0, max_fields=1100) as form:
        fields = {name: str(value).replace("\r\n", "\n") for name, value in form.items()}
        return fields | {"targets": [unquote(str(value)) for value in form.getlist("targets")]}


def _number(form: Form, name: str) -> int:
    if not ((text := form.get(name, "")).isdecimal() and len(text) < 10):
        raise InvalidInput(f"The form has no {name}. Load the page again.")
    return int(text)


def _decision(form: Form) -> Form:
    if not (reason := form.get("reason", "").strip()):
        raise InvalidInput("Give a reason, so that whoever comes after you knows why. Nothing was recorded.")
    given = {"decision": form.get("decision"), "reason": reason}
    if given["decision"] != "rework":
        return given
    targets = form["targets"] + [name.strip() for name in form.get("named", "").split(",") if name.strip()]
    if not targets:
        raise InvalidInput("Say which task is to be done again. Nothing was recorded.")
    return given | {"targets": targets, "root_cause": form.get("root_cause") or None}


def _annotation(form: Form) -> Form:
    said = {name: text for name in ("verdict", "note", "incident") if (text := form.get(name, "").strip())}
    if not said:
        raise InvalidInput("Give a verdict, a note or a link. Nothing was recorded.")
    return said


def _correction(form: Form) -> Form:
    if not (reason := form.get("why", "").strip()):
        raise InvalidInput("Give a reason for the correction. Nothing was recorded.")
    return {"target_task_id": unquote(form.get("task", "")), "root_cause": form.get("cause"), "reason": reason}


def _waiver(form: Form) -> Form:
    if not (reason := form.get("why", "").strip()):
        raise InvalidInput("Give a reason for the waiver. Nothing was recorded.")
    return {"exception_id": unquote(form.get("exception", "")), "reason": reason}


def _record(request: Request, method: str, arguments: Callable[[Form], Form], form: Form) -> Response:
    request.state.typed = form.get("reason") or form.get("note") or form.get("why") or ""
    bearer, site, asked = person(request, method), site_of(request), request.query_params
    require_own_form(request, form)
    run_id, label, is_blind = check_id("id", asked.get("id")), asked.get("label", ""), "blind" in form
    try:
        where: Form = {"run_id": run_id}
        if method != "waive":
            where |= {"round": _number(form, "round"), "as_of_seq": _number(form, "seq")}
        step = call_as(site.ledger, site.origin, bearer, method, arguments(form) | where)
    except (InvalidInput, EventsLost) as error:
        problem = _MOVED if isinstance(error, RunMoved) else str(error)
        if isinstance(error, EventsLost):  # They are about to see what is left, so the run may go on from there.
            site.ledger.status(run_id)
            problem = _LOST
        return run_page(request, run_id, label, not is_blind, status_of(error), problem=problem, typed=form)
    if method == "record_human_decision":
        done = _DONE[form["decision"]] if step.status != "human_review" else "Others must still accept"
        request.session["flash"] = [done, run_id]
        return _onwards(site, "decisions", run_id, label)
    if method == "waive":
        is_short = any(event.type == "exception.waived" and "waived_by" not in event.facts for event in step.events)
        done = "Others must still waive that exception of" if is_short else "Waived an exception of"
        request.session["flash"] = [done if step.events else "You had already waived that exception of", run_id]
        back = address("", label=label) if "inbox" in asked else address("run", id=run_id, label=label, reveal=1)
        return RedirectResponse(back, 303)
    request.session["flash"] = [
        "Labelled" if is_blind else "Annotated" if method == "annotate" else "Corrected",
        run_id,
    ]
    if is_blind and step.status != "human_review":
        return _onwards(site, "spot_checks", run_id, label)
    return RedirectResponse(address("run", id=run_id, label=label, reveal=1), 303)


def _onwards(site: Site, queue: str, run_id: str, label: str) -> Response:
    with site.snapshot() as session:
        following = inbox.next_in(session, queue, Scope(labels=labels_in(label)), run_id)
    return RedirectResponse(address("run", id=following, label=label) if following else address("", label=label), 303)


def _skip(request: Request) -> Response:
    person(request)
    asked = request.query_params
    queue = "spot_checks" if "blind" in asked else "decisions"
    return _onwards(site_of(request), queue, check_id("id", asked.get("id")), asked.get("label", ""))


def _route(path: str, method: str, arguments: Callable[[Form], Form]) -> Route:
    async def submit(request: Request) -> Response:
        if request.method != "POST":  # A form that was refused leaves this address in the browser.
            return RedirectResponse(f"/run?{request.url.query}", 303)
        return await to_thread.run_sync(partial(_record, request, method, arguments, await read_form(request)))

    return Route(path, submit, methods=["GET", "POST"])


ROUTES = [
    _route("/decide", "record_human_decision", _decision),
    _route("/annotate", "annotate", _annotation),
    _route("/reattribute", "reattribute", _correction),
    _route("/waive", "waive", _waiver),
    Route("/next", _skip),
]
