"""The commands with which a shell script does what a page can."""

import json

from click.testing import CliRunner

from ledger.cli import main
from tests.support import failed, run_python, sql


def test_a_script_records_a_run_from_its_opening_to_its_release(cli, url, tmp_path):
    def step(*words, text=None):
        done = CliRunner().invoke(main, [*map(str, words), "--json"], input=text, env={"LEDGER_URL": url})
        assert done.exit_code == 0, done.output
        return json.loads(done.stdout)

    (tmp_path / "p.toml").write_text("require_human = true")
    step("open", "r", "--task", "api=coder", "--task", "docs", "--label", "team=x", "--policy", tmp_path / "p.toml")
    step("round", "r", 1, "--panel", "a", "--panel", "b", "--occurred-at", "2020-01-01T00:00Z")
    step("check", "r", "lint", "PASS", "--detail", "Clean.")
    step("submit", "r", text='{"reviewer_agent_id": "a", "verdict": "pass", "weight": 2}')
    seen = step("submit", "r", "-", "--reviewer", "b", text="It is fine.\nVERDICT: PASS")
    assert [run["run_id"] for run in step("runs", "--status", "human_review", "--label", "team=x")] == ["r"]
    person = ("--by", "lead", "--reason", "Not yet.")
    assert "Look at it again" in cli("decide", "r", "accept", *person, "--as-of-seq", seen["seq"] - 1).stderr
    assert step("decide", "r", "rework", *person, "--target", "api", "--as-of-seq", seen["seq"])["status"] == "rework"
    step("reattribute", "r", "api", "doc", *person)
    step("annotate", "r", "fail", "--note", "It was.")
    assert step("release", "r", "v1")["events"][0]["facts"]["approved"] is False
    assert "To rework: api" in cli("status", "r").stdout
    assert sql(url, "SELECT root_cause, introduced_by_agent_id FROM ledger.rework_attributions") == [("doc", "coder")]


def test_status_names_every_objection_and_release_says_what_it_was(cli, ledger):
    ledger.open_round("r", 1, panel=["a", "b"])
    ledger.submit_review("r", failed("outsider", requested_changes=["Escape the name."]))
    assert "check lint FAILED" in cli("check", "r", "lint", "fail").stdout
    assert "outsider: fail; not counted (not_on_panel); Escape the name." in cli("status", "r").stdout
    assert "WITHOUT APPROVAL" in cli("release", "r", "v1").stdout


def test_a_review_that_is_unclear_records_nothing(cli, url, tmp_path):
    for text, options, message in (
        ("I cannot review this.", ("--reviewer", "a"), "answer"),
        ("VERDICT: PASS", (), "--reviewer"),
        ('{"reviewer_agent_id": "a", "verdict": "pass", "objection": "It leaks."}', (), "no field 'objection'"),
    ):
        (tmp_path / "review").write_text(text)
        refused = cli("submit", "r", tmp_path / "review", *options)
        assert (refused.exit_code, message in refused.stderr) == (2, True), refused.stderr
    assert sql(url, "TABLE ledger.events") == []


def test_listing_the_commands_imports_no_database_library():
    code = "import sys, ledger.cli as c; c.main(['--help'], standalone_mode=False); print('psycopg' in sys.modules)"
    printed = run_python("-c", code).stdout
    assert ("decide" in printed, printed.split()[-1]) == (True, "False")
