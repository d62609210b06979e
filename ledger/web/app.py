"""The routes, and what stands in front of them."""

from hashlib import sha256
from urllib.parse import urlsplit

from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.sessions import SessionMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ledger.errors import DatabaseError, LedgerError
from ledger.web import api, forms, pages, signing_in
from ledger.web.failures import failed
from ledger.web.site import Site, site_of

LARGEST_REQUEST = 1_200_000  # bytes: the largest command, and some room for how JSON spells it

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def adding(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = "no-cache" if scope["path"].startswith("/static/") else "no-store"
                MutableHeaders(scope=message).update(_HEADERS | {"Cache-Control": caching})
            await send(message)

        await app(scope, receive, adding)

    return guarded


def _for_our_hosts(app: ASGIApp, hosts: list[str]) -> ASGIApp:
    """A health probe may come by any address."""
    checked = TrustedHostMiddleware(app, hosts, www_redirect=False)
    return lambda scope, receive, send: (app if scope.get("path") == "/healthz" else checked)(scope, receive, send)


def _health(request: Request) -> Response:
    try:
        site_of(request).database.once("SELECT ledger.require_filled()")
    except DatabaseError:
        return JSONResponse({"ok": False}, 503)
    return JSONResponse({"ok": True})


def application(site: Site) -> ASGIApp:
    # Every process on one ledger signs alike. The key guards little: a cookie is only as good as the session in it.
    [(identity, key)] = site.database.rows(
        "SELECT CAST(id AS text), CAST(cookie_key AS text) FROM ledger_private.identity"
    )
    origin = urlsplit(site.origin)
    hosts = ["localhost", "127.0.0.1", "[::1]", origin.netloc.removesuffix(f":{origin.port}")]
    app = Starlette(
        routes=[
            *api.ROUTES,
            *pages.ROUTES,
            *forms.ROUTES,
            *signing_in.ROUTES,
            Route("/healthz", _health),
            Route("/static/page.css", pages.shared_style),
            Mount("/static", StaticFiles(packages=[("ledger.web", "static")])),
        ],
        middleware=[
            Middleware(_for_our_hosts, hosts),
            Middleware(RequestBodyLimitMiddleware, max_body_size=LARGEST_REQUEST),
            Middleware(
                SessionMiddleware,
                secret_key=key,
                session_cookie=f"ledger-{sha256(identity.encode()).hexdigest()[:8]}",  # Ports share their cookies.
                max_age=12 * 3600,
                https_only=origin.scheme == "https",
            ),
        ],
        exception_handlers=dict.fromkeys((LedgerError, HTTPException, Exception), failed),
    )
    app.router.redirect_slashes = False
    app.state.site = site
    return _with_headers(app)
