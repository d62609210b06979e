import multiprocessing
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
from sqlalchemy import make_url

from ledger import ReviewDecision
from ledger.store.connections.urls import connection_parameters
from ledger.store.schema.projections import rebuilt_tables, tables

ROOT = Path(__file__).parent.parent
STORED = ROOT / "tests" / "stored"

PRELOADED = multiprocessing.get_context("forkserver")  # Its processes start at once.
PRELOADED.set_forkserver_preload(
    ["tests.faults.releasing", "tests.over_http", "alembic.command", "sqlalchemy.dialects.postgresql.psycopg"]
)


def passed(reviewer, **fields):
    return ReviewDecision(verdict="pass", reviewer_agent_id=reviewer, **fields)


def failed(reviewer, *tasks, **fields):
    return ReviewDecision(verdict="fail", reviewer_agent_id=reviewer, affected_tasks=tasks, **fields)


def connection_to(url, **options):
    return psycopg.connect(**connection_parameters(url), **options)


def sql(url, statement, *params):
    with connection_to(url, autocommit=True) as connection:
        cursor = connection.execute(statement, params or None)
        return cursor.fetchall() if cursor.description else None


def column(url, statement, *params):
    return [row[0] for row in sql(url, statement, *params)]


def tamper(url, statement, *params):
    """Run a statement as a superuser who has switched the guards off."""
    with connection_to(url) as connection:
        connection.execute("SET LOCAL citus.propagate_set_commands = 'local'")
        connection.execute("SET LOCAL session_replication_role = replica")
        connection.execute(statement, params or None)


@contextmanager
def login(url, options=""):
    name, password = f"user_{secrets.token_hex(4)}", "p@ss%word"
    sql(url, f"CREATE ROLE {name} LOGIN PASSWORD '{password}' {options}")
    try:
        yield make_url(url).set(username=name, password=password).render_as_string(hide_password=False)
    finally:
        sql(url, f"DROP OWNED BY {name} CASCADE")
        sql(url, f"DROP ROLE {name}")


def projection_rows(url):
    return {table: sql(url, f"SELECT * FROM ledger_private.{table} ORDER BY run_id") for table in ("undecided",)} | {
        table: sql(url, f"SELECT * FROM ledger_private.{table} ORDER BY 1, 2, 3") for table in tables()
    }


def empty_projections(url):
    sql(url, "; ".join(f"DELETE FROM ledger_private.{table}" for table in (*rebuilt_tables(), "implied_events")))


def alchemy_url(url):
    return make_url(url).set(drivername="postgresql+psycopg")


def public_data(name):
    path = Path(os.environ.get("LEDGER_DATA", ROOT.parent / "shared" / "data"), name)
    if not path.exists():
        pytest.skip("set LEDGER_DATA to the folder of the public data")
    return path


def program(*names):
    """An optional program. CI installs them all, so there a missing one fails the test."""
    for name in names:
        if found := shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"])):
            return found
    (pytest.fail if os.environ.get("REQUIRE_PROGRAMS") else pytest.skip)(f"{names[0]} is not installed")


def run_python(*arguments, env=None, **options):
    environment = {key: value for key, value in os.environ.items() if key != "LEDGER_URL"} | (env or {})
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=200, env=environment, **options)


def wait_until(condition):
    for _ in range(3000):
        if result := condition():
            return result
        time.sleep(0.02)
    raise AssertionError("the condition never held")


def someone_waits_for_a_lock(url):
    """On Citus the wait is on a worker, so this looks for any statement that has been running for a while."""
    return sql(
        url,
        "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend' "
        "AND state = 'active' AND pid <> pg_backend_pid() AND query_start < now() - interval '50 ms'",
    )
