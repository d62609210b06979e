"""Alembic's entry point, for `alembic` and `review-ledger migrate` alike."""

import os

from alembic import context
from sqlalchemy import Connection

from ledger.errors import InvalidInput, LedgerError
from ledger.store.schema.migrate import migrate_with


def run_revisions(connection: Connection) -> None:
    context.configure(connection=connection, version_table="ledger_version", version_table_schema="ledger_private")
    context.run_migrations()


def run_from_alembic() -> None:
    url = os.environ.get("LEDGER_URL") or context.config.get_main_option("sqlalchemy.url")
    if not url or context.is_offline_mode():
        raise InvalidInput("Migrations read the database, so set LEDGER_URL and leave out --sql.")
    try:
        context.get_revision_argument()
    except KeyError:  # a command that only looks, such as `alembic current`
        migrate_with(url, run_revisions, look_only=True)
    else:
        migrate_with(url, run_revisions)


if given := context.config.attributes.get("connection"):
    run_revisions(given)
else:
    try:
        run_from_alembic()
    except LedgerError as error:
        raise SystemExit(str(error)) from None
