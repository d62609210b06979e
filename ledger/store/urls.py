"""From a connection URL to libpq's parameters."""

import re
from typing import Any
from urllib.parse import unquote

import psycopg
from psycopg.conninfo import conninfo_to_dict

from ledger.errors import InvalidInput
from ledger.protocol.fields import storable

_URL = re.compile(r"postgres(?:ql)?(?:\+psycopg)?://(?P<place>.*?)(?P<query>\?\w+=.*)?", re.DOTALL)
_WITH_PASSWORD = re.compile(r"(?P<user>[^:/]*):(?P<password>.*)@(?P<rest>[^@]*)", re.DOTALL)

# Without these, a host that vanished is noticed after two hours.
_DEFAULTS = {"keepalives_idle": 30, "keepalives_interval": 10, "keepalives_count": 3}


def connection_parameters(url: object, connect_timeout: int = 10) -> dict[str, Any]:
    parts = _URL.fullmatch(url.strip()) if isinstance(url, str) and storable(url) == url else None
    if parts:
        place, secret = parts["place"], {}
        # The password is cut out first. It may hold a bare @ or %, and libpq quotes what it cannot parse.
        if login := _WITH_PASSWORD.fullmatch(place):
            place, secret = (
                f"{login['user'].replace('@', '%40')}@{login['rest']}",
                {"password": unquote(login["password"])},
            )
        try:
            given = conninfo_to_dict(f"postgresql://{place}{parts['query'] or ''}")
        except (psycopg.Error, UnicodeError):
            pass
        else:
            if re.fullmatch(r"[\d,]*", str(given.get("port", ""))):
                return _DEFAULTS | {"connect_timeout": connect_timeout} | given | secret | {"client_encoding": "utf8"}
    raise InvalidInput(
        "The database URL cannot be read (it is not shown, since it may hold a password). Write it as "
        "postgresql://user:password@host:5432/database, or postgresql:///database?host=/socket/folder."
    )
