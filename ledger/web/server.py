"""Listening."""

import getpass
import socket
from collections.abc import Callable
from urllib.parse import urlsplit

import uvicorn

from ledger.client import Ledger
from ledger.errors import InvalidInput
from ledger.service import credentials
from ledger.web.app import application
from ledger.web.site import Site

_DATABASE_TIMEOUT = 5  # seconds, after which an outage is a 503
_ANY_ADDRESS = ("0.0.0.0", "::")


def _public(url: str) -> str:
    try:
        parts = urlsplit(url)
        has_more = parts.path.strip("/") or parts.query or parts.username
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not has_more:
            return f"{parts.scheme}://{parts.netloc.lower()}".removesuffix(":443" if parts.scheme == "https" else ":80")
    except ValueError:
        pass
    raise InvalidInput("--url should be a scheme and a host, with no path, as in https://ledger.example.org.")


def _listener(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, UnicodeError) as error:
        raise InvalidInput(f"Cannot listen on {host!r}, port {port}: {error}. Give another --port or --host.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(
    database: str,
    announce: Callable[[str, str | None], None],
    port: int,
    host: str = "127.0.0.1",
    url: str | None = None,
    link: bool = True,
) -> None:
    """Until it is interrupted. `announce` gets its address and a sign-in link."""
    public = url and _public(url)
    with Ledger(database, timeout=_DATABASE_TIMEOUT, pool_size=20) as ledger, _listener(host, port) as listener:
        name = "localhost" if host in _ANY_ADDRESS else f"[{host}]" if ":" in host else host
        site = Site(ledger, public or f"http://{name}:{listener.getsockname()[1]}")
        app = application(site)
        code = credentials.new_link(site.database, getpass.getuser()) if link else None
        announce(site.origin, code and f"{site.origin}/sign-in?code={code}")
        # There is no access log, since a request's address can hold a sign-in code, or what someone searched for.
        settings = uvicorn.Config(
            app, access_log=False, log_level="warning", server_header=False, ws="none", timeout_graceful_shutdown=5
        )
        uvicorn.Server(settings).run([listener])
