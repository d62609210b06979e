"""What each role can do, and what append itself refuses."""

import psycopg
import pytest
from sqlalchemy import make_url

from ledger import Ledger, NotPermitted, Policy, migrate
from ledger.store.local.server import LocalServer
from ledger.testing import throwaway_database
from tests.support import column, connection_to, login, passed, sql

CHANGES = [
    "UPDATE ledger.events SET recorded_at = '2001-01-01'",
    "UPDATE ledger.events SET facts = '{}'",
    "UPDATE ledger.events SET prose = NULL WHERE prose IS NOT NULL",
    "DELETE FROM ledger.events",
    "TRUNCATE ledger.events",
]
OTHER_WRITES = [
    "INSERT INTO ledger.events VALUES ('x', 1, 'run.opened', 1, '2001-01-01', '{}', NULL, NULL, '')",
    "DELETE FROM ledger_private.reviews",
    "UPDATE ledger.status_changes SET status = 'accepted'",
    "SELECT ledger_private.fill_run('r', 0, '{run.opened}')",
    "CREATE TABLE ledger.mine ()",
    "ALTER TABLE ledger.events DISABLE TRIGGER ALL",
]


def refused(url, statement):
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        sql(url, statement)


@pytest.mark.parametrize("statement", CHANGES)
def test_even_the_owner_cannot_change_events(ledger, url, statement):
    ledger.submit_review("r", passed("a", summary="Fine."))
    refused(url, statement)


def test_a_writer_has_every_command_and_no_way_to_alter_backdate_or_delete(url, tmp_path):
    (tmp_path / "f.csv").write_text("run_id,reviewer_agent_id,verdict\nx,a,pass")
    with login(url, "IN ROLE ledger_writer") as writer, Ledger(writer) as ledger:
        ledger.subscribe("s", ["review.submitted"])
        ledger.open_run("r", policy=Policy(deadline=1e-6))
        assert len(ledger.expire_overdue()) == 1
        ledger.submit_review("r", passed("a", summary="Fine."))
        ledger.redact("r", by="lead", reason="Asked to.")
        assert ledger.import_file(tmp_path / "f.csv").reviews_added == 1
        assert [event.ack() for event in ledger.consume("s")] == [None, None]
        assert ledger.replay("r").matches
        for statement in CHANGES + OTHER_WRITES:
            refused(writer, statement)


def test_an_auditor_reads_everything_and_writes_by_no_route(ledger, url, tmp_path):
    ledger.submit_review("r", passed("a", summary="Fine."))
    with login(url, "IN ROLE ledger_auditor") as auditor, Ledger(auditor) as audit:
        for view in column(url, "SELECT viewname FROM pg_views WHERE schemaname = 'ledger'"):
            assert sql(auditor, f"SELECT count(*) FROM ledger.{view}") == sql(
                url, f"SELECT count(*) FROM ledger.{view}"
            )
        assert (audit.verify().ok, audit.checkpoint(tmp_path / "heads"), audit.explain("r").status) == (
            True,
            1,
            "reviewing",
        )
        for statement in CHANGES + OTHER_WRITES:
            refused(auditor, statement)
        for call in (lambda: audit.close_round("r"), lambda: audit.subscribe("s", ["run.opened"]), audit.rebuild):
            with pytest.raises(NotPermitted):
                call()
    callable_definers = """
    SELECT proname FROM pg_proc WHERE pronamespace::regnamespace::text LIKE 'ledger%%' AND prosecdef
      AND has_function_privilege(%s, oid, 'EXECUTE')
    """
    assert sorted(column(url, callable_definers, "ledger_auditor")) == [
        "list_runs",
        "read_run",
        "read_runs",
        "rejections_of",
        "require_filled",
        "runs_of_artifact",
    ]
    assert column(url, callable_definers, "public") == []


def test_an_owner_who_is_no_superuser_and_cannot_create_roles_can_do_everything(empty_url, citus_workers):
    if citus_workers:
        pytest.skip("Citus needs a superuser to migrate")
    with login(empty_url) as owner:
        sql(empty_url, f"GRANT CREATE ON DATABASE {make_url(owner).database} TO {make_url(owner).username}")
        migrate(owner)
        with Ledger(owner) as ledger:
            ledger.submit_review("r", passed("a", summary="Fine."))
            ledger.redact("r", by="lead", reason="Asked to.")
            assert (ledger.rebuild().rows_added, ledger.verify().ok) == (0, True)


def test_a_callers_search_path_does_not_reach_into_append(url):
    with connection_to(url) as connection:
        connection.execute(
            "CREATE FUNCTION public.clock_timestamp() RETURNS timestamptz RETURN timestamptz '2001-01-01'"
        )
        connection.execute("SET search_path = public, pg_catalog")
        [reply] = connection.execute(
            "SELECT ledger.append('0003', 'r', 0, NULL, NULL, E'run.opened\\n3\\n{}\\n')"
        ).fetchone()
        connection.rollback()
    assert int(reply[64:]) > 1_600_000_000_000_000


@pytest.mark.parametrize("head", ["NULL, NULL", "1, NULL", "1, 'wrong'", "0, NULL", "5, NULL"])
def test_append_needs_the_true_head(ledger, url, head):
    ledger.open_run("r")
    assert column(url, f"SELECT ledger.append('0003', 'r', {head}, NULL, E'run.annotated\\n1\\n{{}}\\n')") == [
        "conflict"
    ]


@pytest.mark.parametrize(("facts", "prose"), [('{"x": "\\u0000"}', ""), ("{}", '{"x": "\\u0000"}'), ("{", "")])
def test_append_refuses_json_that_would_fail_every_reader(url, facts, prose):
    batch = f"round.close_requested\n1\n{facts}\n{prose}"
    for call in (
        "ledger.append('0003', 'r', 0, NULL, NULL, %s)",
        "ledger.append_many('0003', 0, E'1\\nr\\n0\\n\\n\\n1\\n' || %s)",
    ):
        with pytest.raises(psycopg.DataError):
            sql(url, f"SELECT {call}", batch)


def test_roles_that_could_not_be_created_are_named_and_granted_once_they_exist(open_folder):
    with LocalServer(open_folder) as server, throwaway_database(server.url) as url:
        sql(server.url, "DROP OWNED BY ledger_writer, ledger_auditor; DROP ROLE ledger_writer, ledger_auditor")
        with login(url) as owner:
            sql(url, f"GRANT CREATE ON DATABASE {make_url(owner).database} TO {make_url(owner).username}")
            assert migrate(owner).missing_roles == ("ledger_writer", "ledger_auditor")
            sql(url, "CREATE ROLE ledger_writer; CREATE ROLE ledger_auditor")
            assert migrate(owner).missing_roles == ()
            assert column(url, "SELECT has_table_privilege('ledger_auditor', 'ledger.runs', 'SELECT')") == [True]


def test_migrating_takes_back_every_grant_that_writes_and_keeps_those_that_read(own_url):
    grants = {
        "INSERT (run_id, seq) ON ledger.events": "has_any_column_privilege('pg_monitor', 'ledger.events', 'INSERT')",
        "CREATE ON SCHEMA ledger_private": "has_schema_privilege('pg_monitor', 'ledger_private', 'CREATE')",
        "SELECT (run_id) ON ledger.events": "has_any_column_privilege('pg_monitor', 'ledger.events', 'SELECT')",
        "EXECUTE ON FUNCTION ledger.read_run": (
            "has_function_privilege('pg_monitor', 'ledger.read_run'::regproc, 'EXECUTE')"
        ),
    }
    for grant in grants:
        sql(own_url, f"GRANT {grant} TO pg_monitor")
    migrate(own_url)
    assert sql(own_url, f"SELECT {', '.join(grants.values())}") == [(False, False, True, True)]
