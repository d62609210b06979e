import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import httpx
import psycopg
import pytest

from benchmarks.serving import served
from ledger import Ledger, SchemaError, migrate
from ledger.store.schema import projections
from ledger.testing import throwaway_database
from tests.support import (
    ROOT,
    STORED,
    column,
    connection_to,
    empty_projections,
    passed,
    run_python,
    someone_waits_for_a_lock,
    sql,
    wait_until,
)

CATALOG = """
SELECT oid::regclass::text, relacl::text,
       CASE relkind WHEN 'v' THEN pg_get_viewdef(oid) WHEN 'i' THEN pg_get_indexdef(oid) END
FROM pg_class WHERE relnamespace::regnamespace::text LIKE 'ledger%'
UNION ALL
SELECT oid::regprocedure::text, proacl::text, pg_get_functiondef(oid) FROM pg_proc
WHERE pronamespace::regnamespace::text LIKE 'ledger%' ORDER BY 1
"""


def alembic(url, *words):
    return run_python("-m", "alembic", *words, env={"LEDGER_URL": url}, cwd=ROOT)


def test_alembic_and_migrate_give_the_same_database_even_two_at_once(new_database):
    with new_database() as first, new_database() as second, ThreadPoolExecutor(3) as pool:
        assert alembic(first, "current").returncode == 0
        assert sql(first, CATALOG) == []
        assert alembic(first, "upgrade", "head").returncode == 0
        results = pool.map(lambda _: run_python("-m", "ledger", "migrate", "--db", second), range(3))
        assert sorted(result.stdout.split()[3] for result in results) == ["already", "already", "now"]
        assert sql(first, CATALOG) == sql(second, CATALOG) != []


def test_downgrade_never_drops_events(own_url):
    with Ledger(own_url) as ledger:
        ledger.open_run("r")
        refused = alembic(own_url, "downgrade", "base")
        assert (refused.returncode, "never downgraded" in refused.stderr) == (1, True)
        assert ledger.verify().events == 1


def test_a_users_own_alembic_table_is_left_alone(empty_url):
    sql(empty_url, "CREATE TABLE alembic_version (version_num text); INSERT INTO alembic_version VALUES ('theirs')")
    migrate(empty_url)
    assert column(empty_url, "TABLE alembic_version") == ["theirs"]


def test_someone_elses_schema_is_refused_and_untouched(empty_url):
    sql(empty_url, "CREATE SCHEMA ledger; CREATE TABLE ledger.accounts ()")
    before = sql(empty_url, CATALOG)
    with pytest.raises(SchemaError, match="not review-ledger's"):
        migrate(empty_url)
    assert (sql(empty_url, CATALOG), column(empty_url, "SELECT to_regnamespace('ledger_private')")) == (before, [None])


def test_a_database_that_is_not_utf8_is_refused(server):
    with (
        throwaway_database(server, "TEMPLATE template0 ENCODING 'SQL_ASCII' LOCALE 'C'") as url,
        pytest.raises(SchemaError, match="UTF8"),
    ):
        migrate(url)


def test_an_older_schema_is_an_error_that_says_to_migrate(empty_url):
    sql(empty_url, (STORED / "0001.dump").read_text())
    with Ledger(empty_url) as ledger, pytest.raises(SchemaError, match="review-ledger migrate"):
        ledger.submit_review("r", passed("a"))


def test_installing_projections_again_keeps_a_users_views_and_grants_and_opens_no_table_of_theirs(own_url):
    sql(own_url, "CREATE VIEW mine AS SELECT * FROM ledger.runs; GRANT SELECT ON ledger.runs TO pg_monitor")
    sql(own_url, "CREATE TABLE ledger.salaries (); UPDATE ledger_private.projection_files SET digest = 'older'")
    assert migrate(own_url).changed
    assert column(own_url, "SELECT has_table_privilege('ledger_auditor', 'ledger.salaries', 'SELECT')") == [False]
    assert sql(own_url, "SELECT count(*), has_table_privilege('pg_monitor', 'ledger.runs', 'SELECT') FROM mine") == [
        (0, True)
    ]


@pytest.fixture
def added_projection(own_url, monkeypatch):
    added = projections.Projection(
        "added",
        """-- events: review.submitted
        CREATE TABLE IF NOT EXISTS ledger_private.added (
            run_id text COLLATE "C", seq integer, PRIMARY KEY (run_id, seq)
        );
        CREATE OR REPLACE VIEW ledger_private.added_source AS
        SELECT run_id, seq FROM ledger.events WHERE type = 'review.submitted'
        """,
    )
    projections.projections().append(added)
    projections.tables.cache_clear()
    yield
    projections.projections.cache_clear()
    projections.tables.cache_clear()


@pytest.mark.usefixtures("added_projection")
def test_a_projection_added_under_load_misses_no_event(own_url):
    migrated = threading.Event()

    def write(run_id):
        left = 20
        for number in range(5000):
            ledger.submit_review(run_id, passed(str(number)))
            if not (left := left - migrated.is_set()):
                return

    with Ledger(own_url) as ledger, ThreadPoolExecutor(2) as pool:
        ledger.submit_review("earlier", passed("a"))
        writers = [pool.submit(write, run_id) for run_id in "ab"]
        migrate(own_url)
        migrated.set()
        assert [writer.result() for writer in writers] == [None, None]
    assert sql(own_url, "SELECT * FROM ledger_private.added ORDER BY 1, 2") == sql(
        own_url, "SELECT run_id, seq FROM ledger.reviews ORDER BY 1, 2"
    )


def test_two_rebuilds_do_not_collide_and_a_healthy_ledger_is_not_rewritten(ledger, url):
    for number in range(30):
        ledger.submit_review(f"run-{number}", passed("a"))
    empty_projections(url)
    with ThreadPoolExecutor(2) as pool, connection_to(url) as reader:
        reader.execute("SELECT count(*) FROM ledger.reviews")  # An open reader holds up neither.
        results = list(pool.map(lambda _: ledger.rebuild(), range(2)))
    assert sorted((result.rows_removed, result.rows_added) for result in results) == [(0, 0), (0, 120)]
    with Ledger(url, pool_size=1) as narrow:
        assert narrow.rebuild().rows_added == 0


def test_every_public_view_and_column_has_a_comment(url):
    uncommented = """
    SELECT relname, attname FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid AND attnum > 0
    WHERE relnamespace = 'ledger'::regnamespace AND relkind IN ('r', 'v')
      AND (obj_description(pg_class.oid, 'pg_class') IS NULL OR col_description(pg_class.oid, attnum) IS NULL)
    """
    assert sql(url, uncommented) == []


def test_a_migration_that_waits_for_a_reader_lets_writers_through(own_url):
    sql(own_url, "UPDATE ledger_private.projection_files SET digest = 'older' WHERE name = 'reviews'")
    with ThreadPoolExecutor(1) as pool, Ledger(own_url) as ledger:
        with connection_to(own_url) as reader:
            reader.execute("SELECT count(*) FROM ledger.reviews")
            migration = pool.submit(migrate, own_url)
            wait_until(lambda: someone_waits_for_a_lock(own_url))
            assert ledger.submit_review("r", passed("a")).counted
            assert not migration.done()
        assert migration.result().changed


def test_a_migration_that_is_killed_after_its_commit_leaves_no_reader_an_answer(empty_url, citus_workers, monkeypatch):
    sql(empty_url, (STORED / "0002.dump").read_text())
    sql(empty_url, "CREATE VIEW public.mine AS SELECT kind FROM ledger.acceptance_exceptions")
    before = sql(empty_url, "SELECT count(*) FROM public.mine")
    with monkeypatch.context() as killed:
        killed.setattr("ledger.store.schema.migrate.rebuild", Mock(side_effect=KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            migrate(empty_url, citus=bool(citus_workers))

    for query in ("TABLE public.mine", "SELECT 1 FROM ledger.runs WHERE run_id = 'none'", "TABLE ledger.releases"):
        with pytest.raises(psycopg.DatabaseError, match="not filled yet"):
            sql(empty_url, query)
    with Ledger(empty_url) as ledger, served(empty_url) as link:
        readers = (lambda: list(ledger.runs()), lambda: ledger.explain("everything"), ledger.expire_overdue)
        for read in (*readers, ledger.calibrate):
            with pytest.raises(SchemaError, match="not filled yet"):
                read()
        assert httpx.get(link.partition("sign-in")[0] + "healthz").status_code == 503
        assert ledger.annotate("early", "fail").exceptions[-1].kind == "annotated_wrong"
        assert migrate(empty_url).changed
        assert sql(empty_url, "SELECT count(*) - 1 FROM public.mine") >= before
        assert ledger.verify().differences == ()
