"""The addresses of a server and of its pages."""

from typing import Any
from urllib.parse import urlencode


def is_server(target: object) -> bool:
    """Otherwise it is a database."""
    return isinstance(target, str) and target.lower().startswith(("http://", "https://"))


def address(page: str, **query: Any) -> str:
    given = urlencode({name: value for name, value in query.items() if value}, doseq=True, errors="replace")
    return f"/{page}?{given}" if given else f"/{page}"


def run_url(origin: str | None, run_id: str) -> str | None:
    return origin + address("run", id=run_id) if origin else None
