"""The commands that set up, maintain and query a ledger."""

import signal
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import chain, islice

import click

from ledger.cli.options import db_option, json_option
from ledger.cli.output import notice, progress_bar, say, say_json, table
from ledger.cli.target import database_url, home, local_server, opened
from ledger.errors import NotPermitted
from ledger.escaping import csv_line, escape_as_one_line
from ledger.numbers import counted

_ALIGNED_ROWS = 5000
_ALIGNED_CHARACTERS = 4_000_000


@click.command()
@db_option
@click.option("--citus", is_flag=True, help="Distribute the ledger by run over the Citus workers.")
def migrate(db: str | None, citus: bool) -> None:
    """Create or upgrade the schema."""
    from ledger.store.schema.migrate import migrate

    with database_url(db, may_create=True) as url:
        done = migrate(url, citus)
    say(f"The schema is {'now' if done.changed else 'already'} at version {done.schema_version}.")
    for role in done.missing_roles:
        notice(f"This account may not create roles. Have an administrator run CREATE ROLE {role}, then migrate again.")


@click.command()
@db_option
@json_option
def rebuild(db: str | None, as_json: bool) -> None:
    """Rebuild the projections from the events."""
    with opened(db) as ledger, progress_bar("Rebuilding", url=ledger.url) as progress:
        done = ledger.rebuild(progress=progress)
    if as_json:
        return say_json(done.to_dict())
    say(f"The projections match the events: {counted(done.rows_removed, 'row')} removed, {done.rows_added:,} added.")


def show_rows(rows: Iterator[list[str | None]]) -> None:
    names = next(rows)
    first, size = [], 0
    for row in rows:
        first.append(row)
        size += sum(len(value) for value in row if value)
        if len(first) > _ALIGNED_ROWS or size > _ALIGNED_CHARACTERS:
            break
    else:
        return table([str(name) for name in names], first)
    for row in chain([names], first, rows):  # Too many to hold and align.
        sys.stdout.write("\t".join(escape_as_one_line(value or "") for value in row) + "\n")


@click.command()
@click.argument("query")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV. Text that starts like a formula gets a leading '.")
@db_option
def sql(query: str, as_csv: bool, db: str | None) -> None:
    """Run one read-only query."""
    from ledger.queries.never_recorded import absences_behind
    from ledger.queries.user_sql import query as run
    from ledger.store.connections.database import Database

    with database_url(db) as url:
        rows = run(url, query)
        top = list(islice(rows, 2))
        if as_csv:
            sys.stdout.writelines(map(csv_line, chain(top, rows)))
        else:
            show_rows(chain(top, rows))
        if len(top) < 2 or set(top[1]) <= {None, "0"}:
            with closing(Database(url)) as database, suppress(NotPermitted):
                for absence in absences_behind(database, query):
                    notice(absence)


@click.command()
def local() -> None:
    """Keep the local server up, and print its URL."""
    with local_server(home()) as server:
        endings = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
        signal.pthread_sigmask(signal.SIG_BLOCK, endings)
        notice(f"The local ledger in {home()} is up, for this account only. Press Ctrl-C to let it stop.")
        say(server.url)
        signal.sigwait(endings)


@click.command()
@click.argument("run")
@click.option("--by", required=True, metavar="WHO")
@click.option("--reason", required=True, metavar="WHY")
@db_option
@json_option
def redact(run: str, by: str, reason: str, db: str | None, as_json: bool) -> None:
    """Erase a run's free text for good."""
    with opened(db) as ledger:
        step = ledger.redact(run, by=by, reason=reason)
    if as_json:
        return say_json(step.to_dict())
    say(f"The free text of run {run!r} {'is' if step.events else 'was already'} erased.")
    notice("Ids, criteria, sources and labels stay. So do earlier exports, reports and backups.")


COMMANDS = (migrate, rebuild, sql, local, redact)
