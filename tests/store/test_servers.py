"""Servers, URLs and machines that are not set up as ours are."""

import subprocess
import sys

import pytest
from sqlalchemy import URL, make_url

from ledger import DatabaseError, InvalidInput, Ledger, NotPermitted, Policy, Unavailable, migrate
from ledger.store.connections.urls import connection_parameters
from ledger.store.local.programs import find_programs
from ledger.store.local.server import LocalServer
from tests.support import ROOT, STORED, column, login, passed, run_python, sql, tamper


def configure(url, setting):
    sql(url, f"ALTER DATABASE {column(url, 'SELECT current_database()')[0]} SET {setting}")


@pytest.mark.parametrize(
    "scheme", ["postgres", "postgresql", "postgresql+psycopg", "postgresql+psycopg2", "postgresql+asyncpg"]
)
def test_every_spelling_of_the_scheme_connects(connect, url, scheme):
    assert connect(f"{scheme}://{url.partition('://')[2]}").open_run("r").status == "reviewing"


@pytest.mark.parametrize(
    ("url", "parts"),
    [
        ("me:p%40ss%25@db:6432/x?sslmode=require", {"password": "p@ss%", "port": "6432", "sslmode": "require"}),
        ("me:p@ss?#@db/x", {"password": "p@ss?#", "host": "db", "dbname": "x"}),
        ("me@corp:secret@db/x", {"user": "me@corp", "password": "secret"}),
        ("me:pw@db/a@b", {"password": "pw", "host": "db", "dbname": "a@b"}),
        ("db:5432/x?application_name=a@b", {"host": "db", "application_name": "a@b"}),
        ("me:pw@db?application_name=a@b", {"password": "pw", "host": "db", "application_name": "a@b"}),
        ("db/x?options=-c+work_mem%3D5MB&password=a+b", {"options": "-c work_mem=5MB"}),
        ("db/x?password=a+b", {"password": "a+b"}),
        ("%2Frun%2Fpostgresql/x", {"host": "/run/postgresql"}),
        ("h1:1,h2:2/x", {"host": "h1,h2", "port": "1,2"}),
        ("/x?host=h1&host=h2&port=7", {"host": "h1,h2", "port": "7"}),
        ("/x?host=h1&host=h2:2&host=h3", {"host": "h1,h2,h3", "port": ",2,"}),
        ("db/x?ssl=verify-full&prepared_statement_cache_size=0", {"sslmode": "verify-full"}),
    ],
)
def test_a_url_is_read_as_libpq_or_sqlalchemy_reads_it(url, parts):
    assert connection_parameters(f"postgresql://{url}").items() >= parts.items()


@pytest.mark.parametrize("text", ["two words", "a+b c%20", "p@ss/?#:&=", "é"])
def test_a_url_object_keeps_every_character(text):
    url = URL.create("postgresql", text, text, "db", 5432, "x", {"application_name": text})
    assert connection_parameters(url).items() >= dict.fromkeys(("user", "password", "application_name"), text).items()


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("mysql://me:hunter@db/x", "does not start with"),
        ("postgresql://me:hunter%@db/x", "%25"),
        ("postgresql://me:hunter/2@db/x", "%2F"),
        ("postgresql://me:hunter@db/x?sslmod=require", "no parameter 'sslmod'"),
        ("postgresql://me:hunter@db/x?sslmode=require&sslmode=disable", "sslmode twice"),
    ],
)
def test_a_url_that_cannot_be_read_is_refused_by_its_cause_and_not_shown(url, cause):
    with pytest.raises(InvalidInput, match=cause) as refused:
        Ledger(url)
    assert "hunter" not in str(refused.value)


def test_a_refused_login_and_an_unknown_database_are_no_outage(connect, url):
    with login(url, "IN ROLE ledger_writer") as writer:
        client, name = connect(writer), make_url(writer).username
        client.open_run("r")
        sql(url, f"ALTER ROLE {name} NOLOGIN")
        sql(url, "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE usename = %s", name)
        for call in (lambda: client.close_round("r"), lambda: connect(writer).status("r"), lambda: migrate(writer)):
            with pytest.raises(NotPermitted, match="refused the login"):
                call()
    with pytest.raises(DatabaseError, match="Create it") as refused:
        connect(make_url(url).set(database="absent")).status("r")
    assert not isinstance(refused.value, Unavailable)


def test_backslashes_are_safe_without_standard_conforming_strings(empty_url, citus_workers, cli):
    if citus_workers:
        pytest.skip("Citus's workers would need the setting too")
    configure(empty_url, "standard_conforming_strings = off")
    migrate(empty_url)
    with Ledger(empty_url) as ledger:
        ledger.submit_review("a\\'b", passed("\\u0041", summary="\\x \x01"))
        assert ledger.redact("a\\'b", by="lead", reason="\\").redacted
        assert (ledger.verify().ok, ledger.rebuild().rows_added) == (True, 0)


def test_a_dump_of_the_schema_alone_becomes_an_empty_ledger(own_url, new_database, citus_workers):
    if citus_workers:
        pytest.skip("A dump does not hold how Citus has distributed it")
    programs = find_programs(int(column(own_url, "SHOW server_version_num")[0]) // 10000)
    dump = subprocess.run([programs / "pg_dump", "--schema-only", own_url], check=True, capture_output=True).stdout
    with new_database() as url:
        subprocess.run([programs / "psql", "-qv", "ON_ERROR_STOP=1", url], input=dump, check=True, capture_output=True)
        migrate(url)
        with Ledger(url) as ledger:
            assert ledger.submit_review("r", passed("a")).counted
            assert ledger.verify().ok


def test_a_transaction_timeout_is_an_outage_that_names_the_setting(own_url):
    if not sql(own_url, "SELECT 1 FROM pg_settings WHERE name = 'transaction_timeout'"):
        pytest.skip("transaction_timeout came with PostgreSQL 17")
    with Ledger(own_url) as ledger:
        ledger.open_run("r")
    configure(own_url, "transaction_timeout = '200ms'")
    outlast = lambda done: sql(make_url(own_url).set(database="postgres"), "SELECT pg_sleep(0.4)")  # noqa: E731
    with Ledger(own_url) as ledger, pytest.raises(Unavailable, match="transaction_timeout"):
        ledger.verify(progress=outlast)


def test_a_clock_that_stepped_back_hides_no_overdue_run(ledger, url):
    ledger.open_run("r", policy=Policy(deadline=1e-6))
    for _ in range(2):
        ledger.expire_overdue()
        ledger.record_human_decision("r", "rework", targets=["api"], by="lead", reason="Again.", round=1)
    first = "SELECT min(seq) FROM ledger.human_decisions"
    tamper(url, "UPDATE ledger.events SET recorded_at = now() + '1 day' WHERE seq <= %s", *column(url, first))
    ledger.rebuild()
    with Ledger(url) as restarted:
        assert [step.reason for step in restarted.expire_overdue()] == ["deadline"]


@pytest.mark.parametrize("restored", [False, True])
def test_default_privileges_let_nobody_write(empty_url, citus_workers, restored):
    with login(empty_url) as other:
        name = make_url(other).username
        sql(empty_url, "DO $$ BEGIN CREATE ROLE ledger_auditor; EXCEPTION WHEN duplicate_object THEN END $$")
        for kind in ("TABLES", "FUNCTIONS", "SCHEMAS"):
            sql(empty_url, f"ALTER DEFAULT PRIVILEGES GRANT ALL ON {kind} TO ledger_auditor, {name}")
        if restored:
            sql(empty_url, (STORED / "0001.dump").read_text())
        migrate(empty_url, citus=bool(citus_workers))
        writable = """
        SELECT relname FROM pg_class WHERE relnamespace::regnamespace::text LIKE 'ledger%%' AND relkind IN ('r', 'v')
          AND has_table_privilege(%s, oid, 'INSERT, UPDATE, DELETE, TRUNCATE, TRIGGER')
        UNION ALL
        SELECT proname FROM pg_proc WHERE pronamespace::regnamespace::text LIKE 'ledger%%' AND provolatile = 'v'
          AND has_function_privilege(%s, oid, 'EXECUTE')
        """
        assert [sql(empty_url, writable, role, role) for role in ("ledger_auditor", name)] == [[], []]
        assert column(empty_url, "SELECT has_table_privilege(%s, 'ledger.events', 'SELECT')", name) == [restored]


STRAY = {
    "PGHOSTADDR": "127.0.0.1", "PGPORT": "1", "PGUSER": "nobody", "PGOPTIONS": "-c default_transaction_read_only=on",
    "PGTARGETSESSIONATTRS": "standby", "PGCHANNELBINDING": "require", "PGREQUIREPEER": "x", "PGSSLMODE": "x",
    "PGGSSENCMODE": "require", "PGCLIENTENCODING": "latin1", "PGCONNECT_TIMEOUT": "x", "PGREQUIREAUTH": "password",
    "PGLOADBALANCEHOSTS": "x", "PGSSLNEGOTIATION": "direct", "PGSSLROOTCERT": "system",
}  # fmt: skip


def test_variables_for_another_server_do_not_reach_the_local_one(open_folder, monkeypatch):
    environment = STRAY | {"PGSERVICE": "absent", "PGTZ": "nowhere", "LEDGER_HOME": str(open_folder)}
    assert run_python("-m", "ledger", "migrate", env=environment).returncode == 0
    assert run_python("-m", "ledger", "sql", "SELECT 41 + 1", env=environment).stdout.split()[-1] == "42"
    for name, value in STRAY.items():
        monkeypatch.setenv(name, value)
    with Ledger.local(open_folder) as ledger:
        assert ledger.submit_review("r", passed("a", summary="好")).counted
    monkeypatch.setenv("PGSERVICE", "absent")
    with pytest.raises(DatabaseError, match=r"PGSERVICE.*Unset it"):
        Ledger.local(open_folder)
    assert not (LocalServer(open_folder).data / "postmaster.pid").exists()


@pytest.mark.skipif(sys.platform == "darwin", reason="There, every test of the local server shows it")
def test_on_macos_the_local_server_flushes_through_the_drives_cache(open_folder, monkeypatch):
    with Ledger.local(open_folder):
        pass
    monkeypatch.setattr("sys.platform", "darwin")
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with pytest.raises(DatabaseError, match="fsync_writethrough"):  # Only macOS has it.
        Ledger.local(open_folder)


WITHOUT_POSIX = """
import os, select, signal, sys
sys.modules.update(dict.fromkeys(["fcntl", "pwd", "grp", "termios", "resource"]))
for module, names in ((os, "fork register_at_fork geteuid getuid chown"), (signal, "SIGHUP sigwait pthread_sigmask")):
    for name in names.split():
        delattr(module, name)
from ledger import *
from ledger.cli import main
url, folder = sys.argv[1:]
migrate(url)
with Ledger(url) as ledger:
    ledger.open_run("r")
    ledger.export("r", f"{folder}/r.jsonl")
    ledger.report(f"{folder}/r.html")
print(verify_file(f"{folder}/r.jsonl").ok)
for words in (["verify", "--db", url], ["explain", "--file", f"{folder}/r.jsonl"], ["demo"], ["local"]):
    try:
        main(words)
    except SystemExit as ended:
        print(f"status={int(ended.code)}")
"""


def test_all_but_the_local_server_needs_nothing_from_posix(empty_url, tmp_path):
    done = run_python("-c", WITHOUT_POSIX, empty_url, tmp_path, cwd=ROOT, env={"LEDGER_HOME": str(tmp_path)})
    said = [word for word in done.stdout.split() if word.startswith(("True", "status="))]
    assert said == ["True", "status=0", "status=0", "status=3", "status=3"], done.stderr
    assert done.stderr.count("needs Linux or macOS") == 2
