"""Writes docs/views.md from the comments in the database: python -m tests.view_reference"""

from itertools import groupby

from ledger.testing import throwaway_server
from tests.support import ROOT, sql

PAGE = ROOT / "docs" / "views.md"
_INTRODUCTION = """# Views

The schema `ledger` is the public surface. Its views only ever gain columns, at the end, so build your own on them.
This page repeats their comments, which `\\d+ ledger.runs` shows in psql.
"""
_COLUMNS = """
SELECT relname, obj_description(pg_class.oid, 'pg_class'), attname,
       replace(format_type(atttypid, NULL), 'timestamp with time zone', 'timestamptz'),
       col_description(pg_class.oid, attnum)
FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid AND attnum > 0
WHERE relnamespace = 'ledger'::regnamespace AND relkind IN ('r', 'v') ORDER BY relname, attnum
"""


def view_reference(url):
    parts = [_INTRODUCTION]
    for (view, about), columns in groupby(sql(url, _COLUMNS), lambda row: row[:2]):
        rows = "".join(f"| `{name}` | {kind} | {text} |\n" for *_, name, kind, text in columns)
        parts.append(f"## {view}\n\n{about}\n\n| Column | Type | Meaning |\n|---|---|---|\n{rows}")
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(view_reference(throwaway_server()))
