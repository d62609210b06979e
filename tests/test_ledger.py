"""The public methods on a real database, through both clients and over HTTP."""

import json
import math
import time
from datetime import timedelta

import pytest

from ledger import AsyncLedger, Check, Conflict, InvalidInput, Ledger, Policy, ReviewIssue, UnknownRun, WrongRound
from ledger.store.schema.projections import tables
from tests.support import column, empty_projections, failed, passed, sql, tamper

pytestmark = pytest.mark.over_http_too

TASKS = {"api": "coder-1", "docs": "writer-1"}


def types(step):
    return [event.type for event in step.events]


def test_both_clients_have_the_same_methods():
    assert {name for name in dir(Ledger) if name[0] != "_"} == {name for name in dir(AsyncLedger) if name[0] != "_"}


def test_submit_and_close_are_all_that_a_caller_needs(client):
    assert types(client.submit_review("r", passed("a"))) == ["run.opened", "round.opened", "review.submitted"]
    client.submit_review("r", passed("b"))
    step = client.close_round("r")
    assert (step.status, step.verdict.decisions) == ("accepted", (passed("a"), passed("b")))
    assert math.isnan(step.p_rework)
    assert json.loads(json.dumps(step.to_dict()))["events"][-1]["seq"] == 6


def test_a_new_client_resumes_where_the_old_one_stood(client, connect, url):
    client.open_run("r", tasks=TASKS)
    client.open_round("r", 1, artifact="v1", panel=["a", "b"])
    client.record_check("r", Check(criterion="lint", passed=True, detail="clean"))
    client.submit_review("r", passed("a"))
    step = client.submit_review(
        "r", failed("b", issues=[ReviewIssue(criterion="c", requested_change="Fix.", task_id="api")])
    )
    assert (step.status, step.reworks[0].introduced_by_agent_id, step.open_issues[0].requested_change) == (
        "rework",
        "coder-1",
        "Fix.",
    )
    assert connect(url).status("r").to_dict() == step.to_dict() | {"events": [], "counted": None}
    assert sql(url, "SELECT status, rework_count, p_rework, reward_term FROM ledger.runs") == [("rework", 1, 50, -2.5)]


def test_a_redelivery_writes_nothing_and_returns_the_run_as_it_stands_now(client, connect, url):
    other = connect(url)
    client.submit_review("r", passed("a"), round=1)
    other.submit_review("r", passed("b"))
    other.close_round("r")
    step = client.submit_review("r", passed("a"), round=1)
    assert (step.status, step.events, step.counted) == ("accepted", (), True)
    assert client.close_round("r").events == ()


def test_a_stale_cache_neither_refuses_a_good_command_nor_admits_an_ambiguous_one(client, connect, url):
    other, third = connect(url), connect(url)
    client.submit_review("r", passed("a"))
    third.status("r")
    other.submit_review("r", failed("b", "api"))
    other.close_round("r")
    with pytest.raises(WrongRound):
        third.submit_review("r", passed("c"))
    assert client.submit_review("r", passed("a"), round=2).counted


def test_changing_a_step_does_not_change_the_run(client):
    client.submit_review("r", failed("a", "api")).events[-1].facts["affected_tasks"].clear()
    client.submit_review("r", passed("b"))
    assert client.close_round("r").status == "rework"


def test_a_refused_command_writes_nothing(client, url):
    for error, call in (
        (WrongRound, lambda: client.submit_review("r", passed("a"), round=2)),
        (InvalidInput, lambda: client.submit_review("r", passed("a"), round=True)),
        (InvalidInput, lambda: client.submit_review("r", {"verdict": "pass"})),
        (InvalidInput, lambda: client.submit_review("r\n", passed("a"))),
        (InvalidInput, lambda: client.open_round("r", 1, panel="ab")),
        (InvalidInput, lambda: client.open_run("r", tasks="api")),
        (UnknownRun, lambda: client.annotate("r", "pass")),
        (UnknownRun, lambda: client.status("r")),
        (UnknownRun, lambda: client.replay("r")),
    ):
        with pytest.raises(error):
            call()
    assert column(url, "SELECT count(*) FROM ledger.events") == [0]


def test_a_release_is_never_refused_and_says_whether_it_was_approved(client, url):
    client.record_release("r", "v0")
    client.submit_review("r", passed("a", artifact="v1"))
    client.submit_review("r", passed("b"))
    client.close_round("r")
    client.record_release("r", "v1")
    client.record_release("r", "v2")
    assert sql(url, "SELECT artifact, approved, matches_accepted FROM ledger.releases ORDER BY seq") == [
        ("v0", False, False), ("v1", True, True), ("v2", True, False)
    ]  # fmt: skip


def test_a_correction_moves_the_count_between_categories(client, url):
    client.submit_review("r", failed("a", "api", summary="A crash."))
    client.submit_review("r", failed("b"))
    client.close_round("r")
    client.reattribute("r", "api", "requirement", by="lead", reason="The spec was wrong.")
    assert sql(url, "SELECT root_cause, basis, original_root_cause FROM ledger.rework_attributions") == [
        ("requirement", "human", "implementation")
    ]
    assert column(url, "SELECT rework_count FROM ledger.rework_by_category") == [1, 0, 0, 0, 0, 0]


def test_redaction_erases_the_text_from_every_table_and_every_cache(client, connect, url):
    other = connect(url)
    client.subscribe("s", ["review.submitted"])
    client.open_run("r", objective="SECRET", tasks=TASKS)
    client.open_round("r", 1, content="SECRET")
    client.record_check("r", Check(criterion="lint", passed=False, detail="SECRET", affected_tasks=["docs"]))
    client.record_review_error("r", "c", "SECRET")
    issue = ReviewIssue(criterion="c", subject="SECRET", requested_change="SECRET")
    client.submit_review(
        "r",
        failed("a", "api", summary="SECRET crash", evidence=["SECRET"], requested_changes=["SECRET"], issues=[issue]),
    )
    client.submit_review("r", failed("b"))
    client.close_round("r")
    client.annotate("r", note="SECRET")
    assert "SECRET" in repr(other.status("r"))

    step = client.redact("r", by="lead", reason="personal data")

    everything = [sql(url, f"SELECT * FROM ledger_private.{table}") for table in (*tables(), "outbox")]
    everything += [
        sql(url, "SELECT * FROM ledger.events"),
        step,
        other.status("r"),
        [e.prose for e in client.consume("s")],
    ]
    assert "SECRET" not in repr(everything)
    assert step.reworks[1].root_cause == "implementation"
    assert client.replay("r").redacted
    assert client.verify().ok
    assert client.redact("r", by="lead", reason="personal data").events == ()


def test_equal_text_has_unequal_digests(client, url):
    for run_id in "ab":
        client.submit_review(run_id, passed("a", summary="yes"))
    assert column(url, "SELECT count(DISTINCT prose_digest) FROM ledger.events") == [2]


def test_awkward_text_is_stored_as_text(client, url):
    text = "'; DROP TABLE x; -- %s $1 :p1 \\u0000 \\ \n\t\u2028 中文 🙂"
    run_id = "'\\\"{,} %s 中文"
    client.submit_review(run_id, passed("a", summary=text, failed_criteria=[text]))
    assert sql(url, "SELECT run_id, summary, failed_criteria FROM ledger.reviews") == [(run_id, text, [text])]
    assert client.verify().ok


PASSED_AT_ONCE = Policy(deadline=timedelta(microseconds=1))


def test_past_the_deadline_the_run_ends_first_and_the_review_is_late(client):
    client.open_run("r", policy=PASSED_AT_ONCE)
    step = client.submit_review("r", passed("a"))
    assert types(step) == ["deadline.passed", "round.opened", "review.submitted"]
    assert (step.status, step.reason, step.uncounted_reason) == ("human_review", "deadline", "late")
    assert client.replay("r").matches


def test_expire_overdue_ends_only_the_overdue_runs_and_only_once(client, url):
    client.open_run("late", policy=Policy(deadline=timedelta(microseconds=1), on_exhausted="failed"))
    client.open_run("in time", policy=Policy(deadline=timedelta(days=1)))
    client.open_run("no deadline")
    assert column(url, "SELECT run_id FROM ledger.waiting_runs WHERE overdue") == ["late"]
    assert [(step.run_id, step.status) for step in client.expire_overdue()] == [("late", "failed")]
    assert client.expire_overdue() == ()
    with pytest.raises(Conflict):
        client.record_human_decision("late", "accept", by="lead", reason="Fine.")


def test_a_persons_rework_restarts_the_deadline(client, url):
    client.open_run("r", tasks=["api"], policy=Policy(deadline=timedelta(milliseconds=1)))
    time.sleep(0.002)
    step = client.record_human_decision("r", "rework", by="lead", reason="Try again.")
    assert (types(step)[0], step.status) == ("deadline.passed", "rework")
    assert column(url, "SELECT deadline_at FROM ledger.runs") == [
        step.events[-1].recorded_at + timedelta(milliseconds=1)
    ]


def test_closing_an_overdue_run_that_has_no_round_passes_its_deadline(client):
    client.open_run("r", policy=Policy(deadline=1e-6))
    step = client.close_round("r")
    assert (step.reason, [event.type for event in step.events]) == ("deadline", ["deadline.passed"])


def test_closing_a_round_of_an_unknown_run_creates_nothing(client):
    with pytest.raises(UnknownRun):
        client.close_round("typo")
    assert list(client.runs()) == []


def test_a_runs_id_does_not_tell_whether_it_will_be_a_spot_check(ledger, url):
    def picked():
        opened = [ledger.open_run(f"run-{number}", policy=Policy(spot_check=0.25)) for number in range(200)]
        return {step.run_id for step in opened if step.spot_check}

    first = picked()
    assert (picked(), ledger.verify().ok) == (first, True)
    tamper(url, "DELETE FROM ledger.events")
    empty_projections(url)
    with Ledger(url) as ledger:
        second = picked()
    assert (30 < len(first) < 70, 30 < len(second) < 70, len(first & second) < 25) == (True, True, True)


def test_a_pass_after_an_unreadable_try_shows(client, cli, tmp_path):
    client.open_round("r", 1, panel=["a", "b"])
    client.record_review_error("r", "a", "UnreadableAnswer: not unless", final=False)
    step = [client.submit_review("r", passed(name)) for name in "ab"][-1]
    assert (step.status, step.retried) == ("accepted", ("a",))
    assert "a try of a failed" in client.explain("r").why
    assert "also had a failed try: a" in cli("status", "r").stdout
    client.report(tmp_path / "run.html", "r")
    assert "Another try of theirs failed" in (tmp_path / "run.html").read_text()
