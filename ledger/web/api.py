"""POST /api/v1/METHOD: the library's method of that name, with its arguments as a JSON object."""

from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import Any

import orjson
from anyio import to_thread
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ledger.errors import InvalidInput
from ledger.protocol import limits
from ledger.protocol.fields import quoted
from ledger.protocol.loose.json_text import json_value
from ledger.results import Result, plain
from ledger.service.calling_as_bearer import call_as
from ledger.service.credentials import Bearer
from ledger.service.roles import FOR_NOBODY, SERVED, methods_of, require
from ledger.service.signatures import LONGEST_WAIT, MOST_ITEMS, SCANS, signature_of
from ledger.web.access import by_token
from ledger.web.openapi import document
from ledger.web.site import Site, site_of

_WAITS = {"wait": "timeout", "consume": "wait"}


def _json(value: object) -> Response:
    return Response(orjson.dumps(value, option=orjson.OPT_NON_STR_KEYS), media_type="application/json")


async def _method(request: Request) -> Response:
    name, site, body = request.path_params.get("method", "open_round"), site_of(request), await request.body()

    def admit() -> Bearer:
        bearer = by_token(request)
        if name not in (*SERVED, *FOR_NOBODY):
            raise HTTPException(404, f"There is no method {quoted(name)}. /openapi.json lists them.")
        require(bearer, name)
        return bearer

    if name in SCANS or name in _WAITS:
        limiter = site.scanning if name in SCANS else site.waiting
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
        _shorten(given, wait, default=signature_of(name).parameters[wait].default)
    result = call_as(site.ledger, site.origin, bearer, name, given)
    if isinstance(result, Iterator):
        with closing(result):  # type: ignore[type-var]
            result = list(islice(result, MOST_ITEMS))
    return _json(result.to_dict() if isinstance(result, Result) else plain(result))


def _shorten(given: dict[str, Any], wait: str, default: float | None) -> None:
    seconds = given.get(wait, default)
    if seconds is None or (isinstance(seconds, int | float) and seconds > LONGEST_WAIT):
        given[wait] = LONGEST_WAIT


def _openapi(request: Request) -> Response:
    return _json(document() | {"x-methods-of-this-token": methods_of(by_token(request))})


ROUTES = [
    Route("/api/v1/open_round", _method, methods=["POST"], max_body_size=limits.ROUND_BYTES + 200_000),
    Route("/api/v1/{method}", _method, methods=["POST"]),
    Route("/openapi.json", _openapi),
]
