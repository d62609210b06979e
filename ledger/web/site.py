"""What every request has to hand."""

from contextlib import AbstractContextManager
from typing import Any

from anyio import CapacityLimiter
from jinja2 import PackageLoader
from starlette.requests import Request
from starlette.responses import HTMLResponse

from ledger.client import Ledger
from ledger.queries.snapshots import snapshot
from ledger.reports.rendering import environment
from ledger.store.connections.session import Session

_PAGE_TIMEOUT = 60  # seconds, for a statement


class Site:
    def __init__(self, ledger: Ledger, origin: str) -> None:
        self.ledger, self.database, self.origin = ledger, ledger._database, origin
        self.templates = environment(PackageLoader("ledger.web"))
        # Calls that wait, and calls that read everything, each have their own threads, so they hold up nobody else.
        self.waiting, self.scanning = CapacityLimiter(200), CapacityLimiter(2)

    def snapshot(self) -> AbstractContextManager[Session]:
        return snapshot(self.database, _PAGE_TIMEOUT)


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


def page(request: Request, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    session = request.scope.get("session", {})
    around = {
        "me": getattr(request.state, "bearer", None),
        "csrf": session.get("csrf", ""),
        "flash": session.pop("flash", None) if "flash" in session and template != "queues.html" else None,
        "path": request.url.path,
    }
    html = site_of(request).templates.get_template(template).render(**around, **values)
    return HTMLResponse(html.encode(errors="replace"), status)
