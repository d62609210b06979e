"""The queries in sql/, by name. Each file is one whole statement, with parameters such as %(since)s."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from ledger.store.connections.session import Rows, Session

_PARAMETER = re.compile(r"%\((\w+)\)s")


@cache
def text_of(name: str) -> str:
    return (Path(__file__).parent / "sql" / f"{name}.sql").read_text("utf-8")


def rows_of(session: Session, sql: str, /, **values: object) -> Rows:
    """It is planned with its values, so a filter that is NULL costs nothing. Values that it lacks are left out."""
    names = list(dict.fromkeys(_PARAMETER.findall(sql)))
    numbered = _PARAMETER.sub(lambda found: f"${names.index(found[1]) + 1}", sql)
    return session.rows(numbered, [values[name] for name in names])


def rows(session: Session, name: str, /, **values: object) -> Rows:
    return rows_of(session, text_of(name), **values)


def as_dicts(columns: tuple[str, ...], found: Rows) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in found]


def dicts(session: Session, name: str, /, **values: object) -> list[dict[str, Any]]:
    """For a file whose line `-- gives:` names its columns."""
    columns = " ".join(re.findall("^-- gives: (.*)$", text_of(name), re.MULTILINE)).split()
    return as_dicts(tuple(columns), rows(session, name, **values))
