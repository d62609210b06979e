"""Backups, poolers and replicas, on servers of their own."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from ledger import Ledger, Unavailable, migrate
from ledger.cli.demo_history import record_history
from ledger.store.local import account
from ledger.store.local.server import LocalServer
from ledger.testing import throwaway_database
from tests.support import column, passed, program, projection_rows, sql, wait_until


@pytest.fixture
def primary(open_folder):
    with LocalServer(open_folder / "primary") as server:
        with Ledger(server.url) as ledger:
            ledger.subscribe("s", ["run.released"])
            record_history(ledger)
        yield server


def test_a_dump_restores_into_a_new_cluster_with_another_time_zone_and_locale(primary, open_folder, tmp_path):
    with Ledger(primary.url) as ledger:
        next(ledger.consume("s")).ack()
        ledger.checkpoint(tmp_path / "heads")
    programs = primary.programs()
    subprocess.run([programs / "pg_dump", "-Fc", "-f", tmp_path / "dump", primary.url], check=True)
    turkish = "TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'tr-TR'"
    with LocalServer(open_folder / "new") as cluster, throwaway_database(cluster.url, turkish) as url:
        name = column(url, "SELECT current_database()")[0]
        sql(
            url,
            f"ALTER DATABASE {name} SET timezone = 'Asia/Kathmandu'; ALTER DATABASE {name} SET datestyle = 'German'",
        )
        subprocess.run(
            [programs / "pg_restore", "--exit-on-error", "--no-acl", "-d", url, tmp_path / "dump"], check=True
        )
        migrate(url)
        assert column(
            url,
            "SELECT has_function_privilege('ledger_auditor', "
            "'ledger.append(text,text,int,bytea,bigint,text)', 'EXECUTE')",
        ) == [False]
        with Ledger(url) as ledger:
            ledger.record_release("health-check", "after the restore")
            assert len(list(ledger.consume("s"))) == 6
            assert ledger.verify(tmp_path / "heads").ok
            ledger.report(tmp_path / "report.html")
        assert column(url, "SELECT run_id FROM ledger.chain_breaks") == []


def test_everything_works_behind_pgbouncer_in_transaction_mode(primary, open_folder, connect, tmp_path):
    folder = open_folder / "pooler"
    account.own_folder(folder)
    (folder / "users").write_text('"ledger" ""\n')
    (folder / "ini").write_text(
        f"[databases]\npostgres = host={primary.socket_folder} port=5432\n[pgbouncer]\npool_mode = transaction\n"
        f"default_pool_size = 4\nserver_round_robin = 1\nserver_reset_query_always = 1\nunix_socket_dir = {folder}\n"
        f"auth_type = trust\nauth_file = {folder}/users\n"
    )
    url = f"postgresql://ledger@/postgres?host={folder}&port=6432"
    (tmp_path / "f.csv").write_text("run_id,reviewer_agent_id,verdict\nx,a,pass")
    with subprocess.Popen([program("pgbouncer"), "-q", folder / "ini"], user=account.uid()) as pooler:
        try:
            wait_until((folder / ".s.PGSQL.6432").exists)
            assert not migrate(url).changed
            clients = [connect(url), connect(url)]
            for number in range(30):
                assert clients[number % 2].submit_review("r", passed(str(number))).counted
            with ThreadPoolExecutor(12) as pool:
                shared = pool.map(lambda n: clients[0].submit_review(f"run-{n % 12}", passed(str(n))), range(120))
                assert all(step.counted for step in shared)
            assert clients[0].close_round("r").verdict.pass_votes == 30
            assert clients[0].import_file(tmp_path / "f.csv").reviews_added == 1
            assert len([event.ack() for event in clients[1].consume("s", wait=60)]) == 6
            assert clients[1].wait("run-0", timeout=0.03).run_id in [run.run_id for run in clients[1].runs()]
            assert (clients[1].rebuild().rows_added, clients[1].verify().ok) == (0, True)
        finally:
            pooler.kill()


def test_every_read_only_command_works_on_a_streaming_replica(primary, open_folder, cli, tmp_path):
    folder, programs = open_folder / "replica", primary.programs()
    account.own_folder(folder)
    account.run(
        programs / "pg_basebackup", "-d", primary.url, "-D", folder / "data", "-R", "-c", "fast", "-N"
    ).check_returncode()
    account.run(
        programs / "pg_ctl", "start", "-D", folder / "data", "-o", f"-k {folder}", "-l", folder / "log"
    ).check_returncode()
    url = f"postgresql://ledger@/postgres?host={folder}&port=5432"
    try:
        with closing(Ledger(primary.url)) as writer:
            writer.submit_review("streamed", passed("a"))
        wait_until(lambda: projection_rows(url) == projection_rows(primary.url))
        out = tmp_path / "out"
        for words in (
            ("replay", "streamed"), ("replay", "--all"), ("explain", "refund-api@v1"),
            ("what-if", "--method", "weighted"),
            ("sql", "TABLE ledger.waiting_runs"), ("export", "streamed", "-o", out), ("report", "-o", out),
            ("report", "streamed", "-o", out), ("checkpoint", "-o", out), ("verify", "--checkpoint", out),
        ):  # fmt: skip
            assert cli(*words, "--db", url).exit_code == 0, words
        with Ledger(url) as replica:
            assert replica.status("streamed").status == "reviewing"
            with pytest.raises(Unavailable, match="read-only"):
                replica.submit_review("streamed", passed("b"))
    finally:
        account.run(programs / "pg_ctl", "stop", "-D", folder / "data", "-m", "immediate")
