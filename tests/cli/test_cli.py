import csv
import io
import json
import signal
import subprocess
import sys

import httpx
import pytest

from tests.support import column, failed, passed, run_python, sql

HOSTILE = "=cmd|' /C calc'!A0 \x1b[2J\x1b]0;title\x07\u202e\r\nRun fake: ACCEPTED"


@pytest.mark.parametrize(
    "words",
    [
        ("replay", "nothing"), ("replay",), ("replay", "r", "--all"), ("explain", "nothing"), ("what-if",),
        ("explain", "r", "--at", "yesterday"), ("import", "/no/such/file"), ("import", "/"),
        ("sql", "SELEC 1"), ("sql", ""), ("sql", "SELECT * FROM ledger.nothing"),
        ("verify", "--checkpoint", "/no/such/file"), ("export", "r", "-o", "/no/such/x"),
        ("redact", "nothing", "--by", "me", "--reason", "x"), ("rebuild", "--db", "mysql://x"), ("rebuild", "--db", ""),
    ],
    ids=" ".join,
)  # fmt: skip
def test_a_users_mistake_is_a_message_and_status_2(cli, ledger, words):
    ledger.open_run("r")
    result = cli(*words)
    assert (result.exit_code, result.stdout, "Error: " in result.stderr) == (2, "", True)


@pytest.mark.parametrize("words", [("migrate",), ("verify",), ("sql", "SELECT 1")], ids=" ".join)
def test_no_database_is_status_3_and_the_password_is_never_shown(cli, tmp_path, words):
    result = cli(*words, "--db", f"postgresql://me:hun@ter%252@/db?host={tmp_path}")
    assert (result.exit_code, "unavailable" in result.stderr) == (3, True)
    assert "hun" not in result.output
    assert "ter%2" not in result.output


def test_a_missing_schema_names_migrate_which_then_creates_it(cli, empty_url):
    missing = cli("sql", "SELECT 1", "--db", empty_url)
    assert (missing.exit_code, "review-ledger migrate" in missing.stderr) == (3, True)
    assert "now at" in cli("migrate", "--db", empty_url).stdout
    assert "already at" in cli("migrate", "--db", empty_url).stdout
    assert cli("verify", "--db", empty_url).exit_code == 0


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM ledger_private.reviews",
        "SELECT 1; COMMIT; DELETE FROM ledger_private.reviews",
        "WITH gone AS (DELETE FROM ledger_private.reviews RETURNING 1) SELECT * FROM gone",
        "SELECT ledger.subscribe('s', '{run.opened}')",
    ],
)
def test_sql_cannot_write_even_as_the_owner(cli, ledger, url, query):
    ledger.submit_review("r", passed("a"))
    assert cli("sql", query).exit_code == 2
    assert column(url, "SELECT count(*) FROM ledger.reviews") == [1]


def test_sql_prints_values_as_postgresql_does_and_streams_long_results(cli):
    assert (
        cli("sql", "SELECT '007' AS id, NULL AS n, -1.50 AS x, ARRAY['a%'] AS l;", "--csv").stdout
        == "id,n,x,l\n007,,-1.50,{a%}\n"
    )
    assert len(cli("sql", "SELECT generate_series(1, 12000)").stdout.splitlines()) == 12001


def test_review_text_stays_inert_in_every_output(cli, ledger):
    ledger.open_run("r", objective=HOSTILE)
    ledger.submit_review("r", failed("a", "api", summary=HOSTILE, failed_criteria=[HOSTILE]))
    query = "SELECT summary FROM ledger.reviews"
    for words in (("explain", "r"), ("replay", "r"), ("sql", query), ("explain", "r", "--json")):
        output = cli(*words).stdout
        assert "calc" in output
        assert not set("\x1b\x07\u202e\r") & set(output)
        assert "\nRun fake" not in output
    _, [cell] = csv.reader(io.StringIO(cli("sql", query, "--csv").stdout))
    assert (cell[:5], "\x1b" in cell) == ("'=cmd", False)
    assert json.loads(cli("replay", "r", "--json").stdout)["events"][-1]["prose"]["summary"] == HOSTILE


def test_the_demo_keeps_to_its_own_ledger_and_can_be_run_twice(open_folder, url):
    env = {"LEDGER_HOME": str(open_folder), "LEDGER_URL": url}
    first, second = (run_python("-m", "ledger", "demo", env=env) for _ in range(2))
    assert (first.returncode, second.stdout) == (0, first.stdout)
    assert "1 of 6 runs would flip: 1 for the better" in first.stdout
    assert column(url, "SELECT count(*) FROM ledger.events") == [0]
    assert [path.name for path in open_folder.iterdir()] == ["demo"]


def test_local_prints_a_url_that_works_until_it_is_stopped(open_folder):
    command = [sys.executable, "-m", "ledger", "local"]
    with subprocess.Popen(
        command, env={"LEDGER_HOME": str(open_folder), "LANG": "xx_XX"}, stdout=subprocess.PIPE, text=True
    ) as local:
        assert sql(local.stdout.readline().strip(), "SELECT count(*) FROM ledger.runs") == [(0,)]
        other = run_python("-m", "ledger", "verify", env={"LEDGER_HOME": str(open_folder)})
        assert (other.returncode, other.stderr) == (0, f"Using the local ledger in {open_folder}\n")
        local.send_signal(signal.SIGTERM)
    assert (local.returncode, list(open_folder.glob("server/data/postmaster.pid"))) == (0, [])


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP])
def test_a_server_that_is_told_to_end_stops_its_local_database(open_folder, ending):
    command = [sys.executable, "-m", "ledger", "serve", "--port", "0"]
    with subprocess.Popen(
        command,
        env={"LEDGER_HOME": str(open_folder)},
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(ending, signal.SIG_DFL),  # The tests may be under nohup.
    ) as server:
        assert httpx.get(server.stdout.readline().partition("sign-in")[0] + "healthz").status_code == 200
        server.send_signal(ending)
    assert (server.returncode, list(open_folder.glob("server/data/postmaster.pid"))) == (0, [])


def test_verify_does_not_vouch_for_a_local_ledger_that_does_not_exist(tmp_path):
    result = run_python("-m", "ledger", "verify", env={"LEDGER_HOME": str(tmp_path / "typo")})
    assert (result.returncode, list(tmp_path.iterdir())) == (3, [])


@pytest.mark.parametrize(
    "text", ["ok;=1+2;", "＝1+2", '=1+2";=1+2', "\t=1", "a\n@SUM(1)", "a;-cmd|x!A0", "a,=1", "a\t=1"]
)
@pytest.mark.parametrize("before", ["", "1, "])
def test_no_cell_of_a_csv_starts_a_formula_whatever_separator_its_reader_expects(cli, text, before):
    printed = cli("sql", f"SELECT {before}$${text}$$", "--csv").stdout
    for separator in ",;\t":
        cells = [cell for row in csv.reader(io.StringIO(printed), delimiter=separator) for cell in row]
        assert [cell for cell in cells if cell.strip().startswith(tuple("=+-@＝＋－＠"))] == []


def test_csv_leaves_harmless_text_as_it_is(cli):
    text = 'Points:\n- one; two\n- "three"'
    assert list(csv.reader(io.StringIO(cli("sql", f"SELECT -1, $${text}$$", "--csv").stdout)))[1] == ["-1", text]
