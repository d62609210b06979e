"""From a token, or a link that works once, to a session."""

import re
import secrets

from anyio import to_thread
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from ledger.service import credentials
from ledger.service.credentials import Kind
from ledger.service.roles import METHODS
from ledger.web.access import require_own_form, require_own_site
from ledger.web.forms import read_form
from ledger.web.site import page, site_of

_is_our_page = re.compile(r"/[a-z]*(\?[!-~]*)?").fullmatch
_REFUSALS: dict[Kind, str] = {
    "link": "This link was used already, or is over an hour old. Sign in with a token, or start the server again.",
    "token": "That token is not valid. It may have been revoked.",
}


def _start(request: Request, credential: str, kind: Kind, wanted: str) -> Response:
    database = site_of(request).database
    started = credentials.sign_in(database, credential.strip(), kind)
    if not (bearer := credentials.bearer_of(database, started, "session")):
        if kind == "link" and credentials.bearer_of(database, request.session.get("id", ""), "session"):
            return RedirectResponse("/", 303)
        return page(request, "sign_in.html", 401, problem=_REFUSALS[kind], next=wanted)
    if "explain" not in METHODS[bearer.role]:
        credentials.sign_out(database, started)
        problem = f"The role {bearer.role} is for the API. The pages take an approver's or an auditor's token."
        return page(request, "sign_in.html", 403, problem=problem, next=wanted)
    request.session.clear()
    request.session.update(id=started, csrf=secrets.token_urlsafe(16))
    return RedirectResponse(wanted if _is_our_page(wanted) else "/", 303)


def _ask(request: Request) -> Response:
    wanted = request.query_params.get("next", "")
    if (code := request.query_params.get("code")) and request.method == "GET":
        return _start(request, code, "link", wanted)
    return page(request, "sign_in.html", problem=None, next=wanted)


async def _sign_in(request: Request) -> Response:
    require_own_site(request)
    form = await read_form(request)
    return await to_thread.run_sync(_start, request, form.get("token", ""), "token", form.get("next", ""))


async def _sign_out(request: Request) -> Response:
    if started := request.session.get("id"):
        require_own_form(request, await read_form(request))
        await to_thread.run_sync(credentials.sign_out, site_of(request).database, started)
        request.session.clear()
    return RedirectResponse("/sign-in", 303)


ROUTES = [
    Route("/sign-in", _ask),
    Route("/sign-in", _sign_in, methods=["POST"]),
    Route("/sign-out", _sign_out, methods=["POST"]),
]
