"""Which database a command works on."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.addresses import is_server
from ledger.cli.output import notice
from ledger.errors import DatabaseError, InvalidInput
from ledger.store import local

if TYPE_CHECKING:
    from ledger.client import Ledger
    from ledger.store.local.server import LocalServer


def home() -> Path:
    if given := os.environ.get("LEDGER_HOME"):
        return Path(given)
    from platformdirs import user_data_path

    return user_data_path("review-ledger")


def local_server(folder: Path) -> "LocalServer":
    """This process talks to no other server, so the variables that are meant for one can go."""
    for name in [name for name in os.environ if name.startswith("PG")]:
        del os.environ[name]
    return local.local_server(folder)


def _given_url(db: str | None) -> str | None:
    url = db if db is not None else os.environ.get("LEDGER_URL")
    if url == "":  # Most likely an unset variable in a script, which must not quietly reach another ledger.
        raise InvalidInput(
            f"{'LEDGER_URL' if db is None else '--db'} is empty. Give a URL, or leave it out altogether."
        )
    return url


def server_and_token(db: str | None) -> tuple[str, str | None] | None:
    """None if the command is to work on a database."""
    url = _given_url(db)
    return (url, os.environ.get("LEDGER_TOKEN")) if url and is_server(url) else None


@contextmanager
def database_url(db: str | None, may_create: bool = False) -> Iterator[str]:
    if is_server(url := _given_url(db)):
        raise InvalidInput("This command takes a login to the database, and no server. Give that URL as --db.")
    if db is None and os.environ.get("LEDGER_TOKEN"):  # It would act with more rights than were meant, or elsewhere.
        raise InvalidInput(
            "LEDGER_TOKEN is set, and LEDGER_URL names no server. Set that, or name a database with --db."
        )
    if url:
        yield url
        return
    server = local_server(home())
    if not may_create and not os.path.exists(server.data):  # A new, empty ledger would pass any check.
        raise DatabaseError(
            f"There is no local ledger in {home()}. Set --db, LEDGER_URL or LEDGER_HOME, or import into it."
        )
    notice(f"Using the local ledger in {home()}")
    with server:
        yield server.url


@contextmanager
def opened(db: str | None, may_create: bool = False) -> Iterator["Ledger"]:
    from ledger.client import Ledger

    if server := server_and_token(db):
        with Ledger(server[0], token=server[1]) as ledger:
            yield ledger
        return
    with database_url(db, may_create) as url, Ledger(url) as ledger:
        yield ledger


def processes() -> int:
    """More than four would wait for the one connection that holds the snapshot."""
    return min(os.cpu_count() or 1, 4)
