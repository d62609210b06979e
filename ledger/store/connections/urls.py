"""From a connection URL to libpq's parameters. libpq reads it, once SQLAlchemy's own forms are put into libpq's."""

import os
import re
from typing import Any
from urllib.parse import quote, unquote

import psycopg
from psycopg import pq
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import URL

from ledger.errors import InvalidInput
from ledger.protocol.fields import quoted, storable

LOCAL_SOCKETS = "/tmp/review-ledger-"  # how the socket folder of every local server starts

# As in libpq, the login ends at an @ before the first slash. A password may hold more, up to a ?name= that follows one.
_URL = re.compile(
    r"(?P<scheme>[\w+]+)://(?:(?P<login>[^/@]*(?:@(?:[^/@?]|\?(?!\w+=))*)*)@)?"
    r"(?P<place>[^?]*)(?:\?(?P<query>.*))?",
    re.DOTALL,
)
_is_postgresql = re.compile(r"postgres(ql)?(\+(psycopg(2|_async)?|asyncpg))?").fullmatch
_FOR_ASYNCPG_ALONE = {"prepared_statement_cache_size", "statement_cache_size", "async_fallback"}

# Without these, a host that vanished is noticed after two hours.
_DEFAULTS = {"keepalives_idle": 30, "keepalives_interval": 10, "keepalives_count": 3}


def _unreadable(cause: str) -> InvalidInput:
    return InvalidInput(
        f"The database URL cannot be read: {cause}. (It is not shown, since it may hold a password.) Write it as "
        "postgresql://user:password@host:5432/database, or postgresql:///database?host=/socket/folder."
    )


_ESCAPE_IT = "If the password has a /, ? or %, write that as %2F, %3F or %25"


def connection_parameters(url: object, connect_timeout: int = 10) -> dict[str, Any]:
    if isinstance(url, URL):
        url = url.set(drivername=url.drivername + "+psycopg" * ("+" not in url.drivername)).render_as_string(False)
    parts = _URL.fullmatch(url.strip().replace(" ", "%20")) if isinstance(url, str) and storable(url) == url else None
    if not parts or not _is_postgresql(parts["scheme"]):
        raise _unreadable("it does not start with postgresql://, or with that and psycopg, psycopg2 or asyncpg")
    login = f"{parts['login'].replace('@', '%40')}@" if parts["login"] else ""
    if "?" in login.partition(":")[0]:
        raise _unreadable("it has an @ after a ?, and no / before that. Put a / after the host")
    values = _query(parts["query"] or "")
    # SQLAlchemy writes a space as +, which libpq reads as itself.
    if "+" in parts["scheme"] or values.get("options", "").startswith("-c+"):
        values = {key: value.replace("+", "%20") for key, value in values.items()}
    query = "&".join(f"{key}={value}" for key, value in values.items())
    try:
        given = conninfo_to_dict(f"postgresql://{login}{parts['place']}{'?' * bool(query)}{query}")
    except (psycopg.Error, UnicodeError):  # libpq would quote what it cannot parse.
        raise _unreadable(f"libpq finds a bad % escape, bracket or = in it. {_ESCAPE_IT}") from None
    if not re.fullmatch(r"[\d,]*", str(given.get("port", ""))):
        raise _unreadable(f"its port is not a number. {_ESCAPE_IT}")
    pinned = _without_the_environment() if str(given.get("host")).startswith(LOCAL_SOCKETS) else {}
    return pinned | _DEFAULTS | {"connect_timeout": connect_timeout} | given | {"client_encoding": "utf8"}


def _query(query: str) -> dict[str, str]:
    known = {option.keyword.decode() for option in pq.Conninfo.parse(b"")} | {"requiressl"}
    values: dict[str, list[str]] = {}
    for key, _, value in (pair.partition("=") for pair in query.split("&") if pair):
        if key == "ssl":  # asyncpg's name
            key, value = "sslmode", {"true": "require", "false": "disable"}.get(value.lower(), value)
        elif key == "host" and (with_port := re.fullmatch(r"([\w.-]+|\[.*\]):(\d+)", unquote(value))):
            value = quote(with_port[1].strip("[]"))
            ports = values.setdefault("port", [])
            ports += [""] * (len(values.get("host", ())) - len(ports)) + [with_port[2]]
        if key in known:
            values.setdefault(key, []).append(value)
        elif key not in _FOR_ASYNCPG_ALONE:
            name = quoted(key) if key.isidentifier() else "of some name"
            raise _unreadable(f"libpq has no parameter {name}. {_ESCAPE_IT}")
    if any(":" in unquote(pair) for pair in query.split("&") if pair.startswith("host=")) and "port" in values:
        values["port"] += [""] * (len(values["host"]) - len(values["port"]))
    for key, given in values.items():
        if len(set(given)) > 1 and key not in ("host", "hostaddr", "port"):
            raise _unreadable(f"it gives {key} twice")
    return {key: ",".join(given if key in ("host", "hostaddr", "port") else given[:1]) for key, given in values.items()}


def _without_the_environment() -> dict[str, str]:
    """libpq fills what a URL leaves out from PG* variables. Those are meant for another server, and can lead to it."""
    return {
        option.keyword.decode(): (option.compiled or b"").decode()
        for option in pq.Conninfo.parse(b"")
        if option.envvar and option.envvar.decode() in os.environ and option.keyword != b"service"
    }
