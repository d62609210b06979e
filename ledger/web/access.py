"""Who is asking, and from where."""

import secrets
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request

from ledger.errors import Unauthorized
from ledger.service import credentials
from ledger.service.credentials import Bearer
from ledger.service.roles import require
from ledger.web.site import site_of


def by_token(request: Request) -> Bearer:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    bearer = scheme.lower() == "bearer" and credentials.bearer_of(site_of(request).database, token.strip(), "token")
    if not bearer:
        raise Unauthorized("Send a token that is valid, as Authorization: Bearer TOKEN. It may have been revoked.")
    return bearer


def person(request: Request, method: str = "explain") -> Bearer:
    """Whoever may see the pages, and call this method."""
    if "authorization" in request.headers:
        bearer: Bearer | None = by_token(request)
    else:
        session = request.session.get("id")
        bearer = credentials.bearer_of(site_of(request).database, session, "session") if session else None
    if not bearer:
        raise HTTPException(401, "You are not signed in, or your session has ended. Nothing was recorded.")
    require(bearer, "explain")
    request.state.bearer = bearer
    require(bearer, method)
    return bearer


def require_own_site(request: Request) -> None:
    """A browser says where a request comes from. Other ports and subdomains are other sites too."""
    origin, sites = request.headers.get("origin"), (site_of(request).origin, f"http://{request.headers.get('host')}")
    if origin not in (None, *sites) or request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        raise HTTPException(403, "This came from another site, so nothing was done. Behind a proxy, give serve --url.")


def require_own_form(request: Request, form: dict[str, Any]) -> None:
    require_own_site(request)
    expected = request.session.get("csrf", "")
    is_ours = expected and secrets.compare_digest(str(form.get("csrf", "")).encode(errors="replace"), expected.encode())
    if not is_ours and "authorization" not in request.headers:
        raise HTTPException(403, "This form is not from your session, so nothing was done. Load the page again.")
