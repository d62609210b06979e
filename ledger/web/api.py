"""POST /api/v1/METHOD: the library's method of that name, with its arguments as a JSON object."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import Any

import orjson
from anyio import to_thread
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ledger.errors import InvalidInput, WrongRound
from ledger.protocol.fields import check_id, quoted
from ledger.protocol.loose.json_text import json_value
from ledger.protocol.step import Step
from ledger.results import plain
from ledger.signatures import signature_of
from ledger.store.credentials import Bearer
from ledger.web.access import FOR_NOBODY, by_token, require
from ledger.web.openapi import LONGEST_WAIT, MOST_ITEMS, SERVED, document
from ledger.web.site import Site, site_of

_SCANS = ("replay_all", "what_if", "calibrate")
_WAITS = {"wait": "timeout", "consume": "wait"}


def _json(value: object) -> Response:
    return Response(orjson.dumps(value), media_type="application/json")


async def _method(request: Request) -> Response:
    name, site, body = request.path_params["method"], site_of(request), await request.body()

    def admit() -> Bearer:
        bearer = by_token(request)
        if name not in (*SERVED, *FOR_NOBODY):
            raise HTTPException(404, f"There is no method {quoted(name)}. /openapi.json lists them.")
        require(bearer, name)
        return bearer

    if name in _SCANS or name in _WAITS:
        limiter = site.scanning if name in _SCANS else site.waiting
        return await to_thread.run_sync(_call, site, await to_thread.run_sync(admit), name, body, limiter=limiter)
    return await to_thread.run_sync(lambda: _call(site, admit(), name, body))


def _call(site: Site, bearer: Bearer, name: str, body: bytes) -> Response:
    try:
        given = json_value(body.decode("utf-8-sig")) if body.strip() else {}
    except UnicodeError:
        raise InvalidInput("The request is not UTF-8 text.") from None
    if type(given) is not dict:
        raise InvalidInput("The request should be one JSON object, of the method's arguments.")
    if wait := _WAITS.get(name):
        seconds = given.get(wait, 0 if name == "consume" else None)
        given[wait] = (
            LONGEST_WAIT
            if seconds is None
            else min(seconds, LONGEST_WAIT)
            if type(seconds) in (int, float)
            else seconds
        )
    result = call_as(site, bearer, name, given)
    if isinstance(result, Iterator):
        with closing(result):  # type: ignore[type-var]
            result = list(islice(result, MOST_ITEMS))
    return _json(plain(result))


def call_as(site: Site, bearer: Bearer, name: str, given: dict[str, Any]) -> Any:
    """The pages' forms come this way too."""
    signature = signature_of(name)
    if "by" in signature.parameters:
        _sign(given, "by", bearer)
    if bearer.role != "reviewer":
        return signature.call(site.ledger, given)
    step = site.ledger._look(check_id("run_id", given.get("run_id")))
    if name != "status":
        _keep_to_its_own(given, name, bearer, step)
    return _without_the_others(
        signature.call(site.ledger, given) if name != "status" or len(given) > 1 else step, bearer
    )


def _sign(fields: dict[str, Any], key: str, bearer: Bearer) -> None:
    if fields.get(key) not in (None, bearer.name):
        raise HTTPException(403, f"{key} is {quoted(fields[key])}, but this token is of {bearer.name!r}. Leave it out.")
    fields[key] = bearer.name


def _keep_to_its_own(given: dict[str, Any], name: str, bearer: Bearer, step: Step) -> None:
    """A round that has closed still takes a review, as a late one, so that no objection is lost."""
    if name == "record_review_error":
        _sign(given, "reviewer_agent_id", bearer)
    elif type(decision := given.get("decision")) is dict:
        _sign(decision, "reviewer_agent_id", bearer)
        decision.pop("weight", None)
    round = given.get("round")
    if not step.opened or (type(round) is int and round > step.round):
        raise WrongRound(
            f"Round {round or 1} of run {step.run_id!r} has not been opened, and a reviewer opens nothing. "
            "Nothing was written. Wait for the orchestrator."
        )


def _without_the_others(step: Step, bearer: Bearer) -> Step:
    """So that nobody's vote can follow another's, or be better on the runs that will be labelled."""
    if step.status != "reviewing":
        return step
    return replace(
        step,
        reviews=tuple(review for review in step.reviews if review.reviewer_agent_id == bearer.name),
        errors=tuple(error for error in step.errors if error.reviewer_agent_id == bearer.name),
        open_issues=step.carried_issues,
        ask_next=(),
        spot_check=False,
    )


def _openapi(request: Request) -> Response:
    by_token(request)
    return _json(document())


ROUTES = [Route("/api/v1/{method}", _method, methods=["POST"]), Route("/openapi.json", _openapi)]
