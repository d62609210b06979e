"""The projection files.

A file starts with `-- after: NAMES` if it builds on other files, and `-- events: TYPES` if it has a table. That
table is `ledger_private.NAME`, keyed by event and filled from the view `ledger_private.NAME_source`.
"""

import re
from functools import cache
from graphlib import TopologicalSorter
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from ledger.errors import SchemaError

_PACKAGE = Path(__file__).resolve().parents[2]
# A wheel has migrations/ and projections/ inside the package; a checkout has them beside it.
ROOT = _PACKAGE if (_PACKAGE / "projections").is_dir() else _PACKAGE.parent


class Projection(NamedTuple):
    name: str
    sql: str

    def listed(self, header: str) -> list[str]:
        return " ".join(re.findall(f"^-- {header}: (.*)$", self.sql, re.MULTILINE)).split()

    @property
    def public_views(self) -> list[str]:
        return re.findall(r"^CREATE OR REPLACE VIEW (ledger\.\w+)", self.sql, re.MULTILINE)

    @property
    def columns(self) -> str:
        """The body of its CREATE TABLE."""
        table = rf"CREATE TABLE IF NOT EXISTS ledger_private\.{self.name} (\(.*?\));"
        if found := re.search(table, self.sql, re.DOTALL):
            return found[1]
        raise SchemaError(f"projections/{self.name}.sql needs CREATE TABLE IF NOT EXISTS ledger_private.{self.name}.")

    @property
    def key(self) -> str:
        return str(re.findall(r"PRIMARY KEY \((.*?)\)", self.columns)[0])

    @property
    def digest(self) -> str:
        return sha256(self.sql.encode()).hexdigest()


@cache
def projections() -> list[Projection]:
    """Every file, each after those that it builds on."""
    files = {p.stem: Projection(p.stem, p.read_text("utf-8")) for p in sorted((ROOT / "projections").glob("*.sql"))}
    order = TopologicalSorter({name: file.listed("after") for name, file in files.items()}).static_order()
    return [files[name] for name in order]


@cache
def tables() -> dict[str, frozenset[str]]:
    """Each table, with the types of event that fill it."""
    return {p.name: frozenset(types) for p in projections() if (types := p.listed("events"))}


def rebuilt_tables() -> list[str]:
    """Every table that the events give. The work list comes last, since its source reads the others."""
    return [*tables(), "undecided"]


def key_of(table: str) -> str:
    return next(file.key for file in projections() if file.name == table)
