"""Installing the projection files that changed, and bringing each table to the shape of its file."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection

from ledger.errors import SchemaError
from ledger.store.schema.fill_functions import installables
from ledger.store.schema.projections import Projection, projections, rebuilt_tables


class Installed(NamedTuple):
    changed: bool
    recreated: list[str]  # the tables that are empty until `fill_recreated`


class _Shape(NamedTuple):
    columns: list[tuple[str, str]]  # each one's name, and its type with its collation
    constraints: list[str]


def run(connection: Connection, sql: str) -> Any:
    return connection.exec_driver_sql(sql, execution_options={"no_parameters": True})


def run_many(connection: Connection, script: str) -> None:
    """An index goes by itself, since Citus hands its workers the whole text that it came in."""
    for part in re.split(r"^((?:CREATE|CREATE UNIQUE|DROP) INDEX [^;]*;)", script, flags=re.MULTILINE):
        run(connection, part)


def _shape(connection: Connection, relation: str) -> _Shape:
    """It has no columns if there is no such table or view."""
    columns = run(
        connection,
        f"""
        SELECT quote_ident(attname),
               concat(format_type(atttypid, atttypmod), ' COLLATE ' || nullif(attcollation, 0)::regcollation)
        FROM pg_attribute WHERE attrelid = to_regclass('{relation}') AND attnum > 0 AND NOT attisdropped ORDER BY attnum
        """,
    )
    constraints = f"SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = to_regclass('{relation}')"
    return _Shape([(name, kind) for name, kind in columns], sorted(run(connection, constraints).scalars()))


def _shape_in_file(connection: Connection, projection: Projection) -> _Shape:
    run(connection, f"CREATE TABLE ledger_private.shape_in_file {projection.columns}")
    shape = _shape(connection, "ledger_private.shape_in_file")
    run(connection, "DROP TABLE ledger_private.shape_in_file")
    return shape


def install_projections(connection: Connection, distribute: Callable[[Connection], object] | None) -> Installed:
    """Columns at the end of a table are added at once. For any other change, the table is made anew."""
    names = [file.name for file in installables()]
    connection.exec_driver_sql("DELETE FROM ledger_private.projection_files WHERE name <> ALL (%s)", (names,))
    digests = dict(run(connection, "SELECT name, digest FROM ledger_private.projection_files").all())
    changed = {file.name for file in installables() if digests.get(file.name) != file.digest}
    extended: dict[str, list[tuple[str, str]]] = {}
    recreated = []
    for file in projections():
        if file.name in rebuilt_tables() and (held := _shape(connection, f"ledger_private.{file.name}")).columns:
            due = _shape_in_file(connection, file)
            if due.constraints != held.constraints or due.columns[: len(held.columns)] != held.columns:
                recreated.append(file.name)
            elif added := due.columns[len(held.columns) :]:
                extended[file.name] = added
    changed.update(extended)
    if changed or recreated:
        # Appends in flight finish first, and later ones use the new fill, so the rebuild that follows misses no event.
        run(connection, "LOCK ledger.events IN SHARE MODE")
        for table, columns in extended.items():
            additions = ", ".join(f"ADD COLUMN {name} {kind}" for name, kind in columns)
            run(connection, f"ALTER TABLE ledger_private.{table} {additions}")
        if recreated:
            _drop_tables(connection, recreated)
        if distribute and digests:
            # Citus refuses to point a view that its workers know at a table that they do not.
            for file in projections():
                if file.name in rebuilt_tables() and not _shape(connection, f"ledger_private.{file.name}").columns:
                    run(connection, f"CREATE TABLE ledger_private.{file.name} {file.columns}")
            distribute(connection)
        empty = not run(connection, "SELECT 1 FROM ledger.events LIMIT 1").all()
        for file in installables():
            if recreated or file.name in changed:
                run_many(connection, file.sql)
            if file.name in changed:
                _note(connection, file, filled=empty or file.name in recreated or file.name not in rebuilt_tables())
        if _is_unfilled(connection):
            _stand_in_for_public_views(connection, "WHERE ledger_private.refuse_unfilled()")
    _check_shapes(connection)
    return Installed(bool(changed or recreated), recreated)


def _note(connection: Connection, file: Projection, filled: bool) -> None:
    connection.exec_driver_sql(
        "INSERT INTO ledger_private.projection_files VALUES (%s, %s, %s) "
        "ON CONFLICT (name) DO UPDATE SET digest = excluded.digest, filled = excluded.filled",
        (file.name, file.digest, filled),
    )


def _is_unfilled(connection: Connection) -> bool:
    return bool(run(connection, "SELECT 1 FROM ledger_private.projection_files WHERE NOT filled").all())


def reopen_views(connection: Connection, filled: Sequence[str]) -> None:
    """Once the files with these digests are filled."""
    run(connection, "LOCK ledger.events IN SHARE MODE")
    connection.exec_driver_sql(
        "UPDATE ledger_private.projection_files SET filled = true WHERE digest = ANY (%s)", (list(filled),)
    )
    if not _is_unfilled(connection):
        for file in projections():
            run_many(connection, file.sql)


def _stand_in_for_public_views(connection: Connection, condition: str = "") -> None:
    """Users' views and grants hang on the public views. So those stay, emptied of all but their columns."""
    for view in (view for file in projections() for view in file.public_views):
        if columns := _shape(connection, view).columns:
            nulls = ", ".join(f"NULL::{kind} AS {name}" for name, kind in columns)
            run(connection, f"CREATE OR REPLACE VIEW {view} AS SELECT {nulls} {condition}")


def _drop_tables(connection: Connection, tables: Sequence[str]) -> None:
    _stand_in_for_public_views(connection)
    private = (
        "SELECT oid::regclass::text FROM pg_class WHERE relnamespace = 'ledger_private'::regnamespace AND relkind = 'v'"
    )
    run(connection, f"DROP VIEW {', '.join(run(connection, private).scalars())}")
    run(connection, f"DROP TABLE {', '.join(f'ledger_private.{table}' for table in tables)}")


def fill_recreated(connection: Connection, recreated: Sequence[str]) -> None:
    """Before the commit, so that no reader sees them empty."""
    for table in rebuilt_tables():
        if table in recreated:
            run(connection, f"INSERT INTO ledger_private.{table} SELECT * FROM ledger_private.{table}_source")


def _check_shapes(connection: Connection) -> None:
    """Every append copies rows from a source to its table by position, so a difference would fail them all."""
    for table in rebuilt_tables():
        held, given = (
            [(name, kind.partition(" COLLATE ")[0]) for name, kind in _shape(connection, relation).columns]
            for relation in (f"ledger_private.{table}", f"ledger_private.{table}_source")
        )
        if held != given:
            odd = sorted(" ".join(column) for column in set(held) ^ set(given))
            raise SchemaError(
                f"In projections/{table}.sql, the table and its _source view differ in "
                f"{', '.join(odd) or 'the order of their columns'}. Nothing was changed. Give both the same columns."
            )
