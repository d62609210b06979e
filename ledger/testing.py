"""A pytest fixture with a real, throwaway ledger: `from ledger.testing import review_ledger`."""

import atexit
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import psycopg
import pytest
from sqlalchemy import make_url

from ledger.client import Ledger
from ledger.store.connections.urls import connection_parameters
from ledger.store.local.server import LocalServer
from ledger.store.schema.migrate import migrate


@cache
def throwaway_server() -> str:
    """The URL of a local server that is stopped and deleted when this process ends."""
    folder = tempfile.mkdtemp(prefix="review-ledger-test-", dir="/tmp")
    os.chmod(folder, 0o711)  # As root, PostgreSQL runs under another account.
    creator = os.getpid()  # A forked child inherits the handler.
    atexit.register(lambda: shutil.rmtree(folder, ignore_errors=True) if os.getpid() == creator else None)
    server = LocalServer(folder)
    server.start()
    return server.url


@contextmanager
def throwaway_database(server_url: str, options: str = "") -> Iterator[str]:
    """The URL of a new database, which is dropped afterwards."""
    name = f"review_ledger_test_{secrets.token_hex(6)}"

    def as_admin(statement: str) -> None:
        with psycopg.connect(**connection_parameters(server_url), autocommit=True) as connection:
            connection.execute(statement.encode())

    as_admin(f"CREATE DATABASE {name} {options}")
    try:
        yield (
            make_url(server_url)
            .difference_update_query(["dbname"])
            .set(database=name)
            .render_as_string(hide_password=False)
        )
    finally:
        as_admin(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def review_ledger() -> Iterator[Ledger]:
    """An empty ledger of this test's own. Its `url` serves an AsyncLedger, or your own SQL."""
    with throwaway_database(throwaway_server()) as url:
        migrate(url)
        with Ledger(url) as ledger:
            yield ledger
