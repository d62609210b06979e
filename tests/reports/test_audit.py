"""explain, what-if and export, on the demo's history."""

import json
from contextlib import suppress
from datetime import datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ledger import InvalidInput, Policy, UnknownRun, UnreadableRecord, explain_file, replay_file, verify_file
from ledger.cli.demo_history import record_history
from tests.fuzzing import damaged
from tests.support import STORED, column, failed, passed


@pytest.fixture(autouse=True)
def _history(ledger):
    record_history(ledger)


def flips(result):
    return [(flip.run_id, flip.round, flip.would_be, flip.would_be_reason, flip.effect) for flip in result.flips]


def test_explain_puts_the_outcome_first_then_the_votes_the_ignored_and_what_shipped(cli):
    text = cli("explain", "login-cache").stdout
    landmarks = [
        "Run login-cache: ACCEPTED, CONTESTED",
        "no vote from security-bot",
        "lint-bot: pass",
        "not counted (late)",
        "Shipped",
    ]
    assert [text.index(landmark) for landmark in landmarks] == sorted(text.index(landmark) for landmark in landmarks)
    assert len(text.splitlines()) <= 24


def test_explain_finds_a_run_by_what_was_reviewed_or_shipped(client):
    assert [client.explain(artifact).run_id for artifact in ("refund-api@v1", "export-csv@hotfix")] == [
        "refund-api",
        "export-csv",
    ]
    client.record_release("tax-rules", "export-csv@hotfix")
    with pytest.raises(InvalidInput, match="'export-csv', 'tax-rules'"):
        client.explain("export-csv@hotfix")
    with pytest.raises(UnknownRun):
        client.explain("nothing")


def test_explain_at_a_seq_or_a_time_shows_only_what_was_known(ledger, cli):
    early = ledger.explain("refund-api", at=4)
    assert (early.status, early.why, early.releases, early.later[0].seq) == (
        "reviewing",
        "waiting for logic-bot",
        [],
        5,
    )
    assert json.loads(cli("explain", "refund-api", "--at", early.as_of.isoformat(), "--json").stdout)["as_of_seq"] == 4
    assert ledger.explain("refund-api", at=5).status == "rework"
    assert ledger.explain("refund-api").issues[0].history == {1: "raised", 3: "resolved"}
    for at in (0, datetime(2020, 1, 1), early.as_of - timedelta(days=1)):
        with pytest.raises(InvalidInput):
            ledger.explain("refund-api", at=at)


def test_what_if_lists_the_flips_with_their_effect_and_writes_nothing(client, url):
    events = column(url, "SELECT count(*) FROM ledger.events")
    assert flips(client.what_if(method="weighted")) == [
        ("retry-payments", 1, "human_review", "no_rework_target", "better")
    ]
    assert flips(client.what_if(policy=Policy(require_full_panel=True))) == [
        ("login-cache", 1, "human_review", "panel_incomplete", "better")
    ]
    assert flips(client.what_if("health-check", policy=Policy(required_checks=["x"]))) == [
        ("health-check", 1, "human_review", "checks_missing", "worse")
    ]
    assert column(url, "SELECT count(*) FROM ledger.events") == events


def test_what_if_stops_at_the_first_outcome_that_differs(ledger):
    assert flips(ledger.what_if("refund-api", without_reviewer="logic-bot")) == [
        ("refund-api", 1, "accepted", None, None)
    ]
    assert flips(ledger.what_if("tax-rules", policy=Policy(max_review_cycles=1))) == [
        ("tax-rules", 2, "human_review", "budget_exhausted", None)
    ]
    hurried = ledger.what_if("health-check", policy=Policy(deadline=timedelta(microseconds=1)))
    assert flips(hurried) == [("health-check", 1, "human_review", "deadline", "worse")]


def test_what_if_without_a_deadline_counts_the_reviews_that_came_late(ledger):
    ledger.open_run("slow", policy=Policy(deadline=timedelta(microseconds=1)))
    ledger.open_round("slow", 1, panel=["a", "b"])
    ledger.submit_review("slow", passed("a"))
    ledger.submit_review("slow", passed("b"))
    assert flips(ledger.what_if("slow", policy=Policy(deadline=None))) == [("slow", 1, "accepted", None, None)]


def test_what_if_refuses_a_question_that_could_only_mislead(ledger):
    ledger.submit_review("r", failed("a"))
    for options in ({}, {"without_reviewer": "logic-bott"}, {"method": "loudest"}):
        with pytest.raises(InvalidInput):
            ledger.what_if(**options)


def test_an_export_is_audited_with_no_database(client, cli, tmp_path):
    path, heads = tmp_path / "run.jsonl", tmp_path / "heads"
    client.export("refund-api", path)
    client.checkpoint(heads)
    assert replay_file(path) == client.replay("refund-api")
    assert explain_file(path) == client.explain("refund-api")
    assert (verify_file(path, heads).ok, verify_file(path, heads).heads_checked) == (True, 1)
    for command in ("replay", "verify", "explain"):
        assert cli(command, "--file", path, "--db", "postgresql:///none?host=/nowhere").exit_code == 0

    whole = path.read_text()
    path.write_text(whole.replace("loses a cent", "is harmless"))
    assert cli("verify", "--file", path).exit_code == 1
    for cut in (
        whole.splitlines()[:-1],
        whole.splitlines()[:-2] + whole.splitlines()[-1:],
        heads.read_text().splitlines(),
    ):
        path.write_text("\n".join(cut))
        assert cli("verify", "--file", path).exit_code == 2


def test_a_checkpoint_is_never_replaced(cli, tmp_path):
    statuses = [
        cli(*words, "-o", tmp_path / "heads").exit_code for words in (["checkpoint"], ["checkpoint"], ["report"])
    ]
    assert statuses == [0, 2, 2]


def test_a_failed_write_leaves_the_earlier_file(cli, tmp_path):
    (tmp_path / "out").write_text("earlier")
    assert cli("report", "nothing", "-o", tmp_path / "out").exit_code == 2
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "earlier")]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)
@given(data=st.data(), name=st.sampled_from(["export", "checkpoint"]))
def test_a_fuzzed_export_or_checkpoint_never_passes_for_another_history(tmp_path, data, name):
    files = {each: STORED / f"0001.{each}.jsonl" for each in ("export", "checkpoint")}
    original = replay_file(files["export"]).events
    (tmp_path / name).write_bytes(data.draw(damaged(files[name].read_bytes())))
    files[name] = tmp_path / name
    with suppress(InvalidInput, UnreadableRecord):
        if verify_file(files["export"], files["checkpoint"]).ok:
            assert replay_file(files["export"]).events == original
        else:
            explain_file(files["export"])
