"""Replicas of one subscriber, and waiting for events or a status."""

import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest

from ledger import InvalidInput, Ledger, Policy, UnknownRun
from ledger.store.delivery import polling
from tests.support import column, passed, sql


def places(events):
    return [(event.run_id, event.facts["reviewer_agent_id"]) for event in events]


@pytest.fixture
def backlog(ledger):
    ledger.subscribe("s", ["review.submitted"])
    for run_id in "xy":
        for reviewer in "ab":
            ledger.submit_review(run_id, passed(reviewer))


@pytest.fixture
def meanwhile(monkeypatch):
    """Has something happen during a waiter's first pause, and counts its looks."""
    made = []

    def arrange(action):
        def looks(runtime, seconds, real=polling.looks):
            for _ in real(runtime, seconds):
                made.append(1)
                yield
                if len(made) == 1:
                    action()

        monkeypatch.setattr("ledger.store.delivery.polling.looks", looks)
        monkeypatch.setattr("ledger.store.delivery.consuming.looks", looks)
        return made

    return arrange


def test_a_consumer_has_its_runs_to_itself_with_what_comes_for_them_later(backlog, client, ledger):
    mine = client.consume("s")
    assert places([next(mine), next(mine)]) == [("x", "a"), ("x", "b")]
    ledger.submit_review("x", passed("c"))
    assert places(ledger.consume("s")) == [("y", "a"), ("y", "b")]
    assert places([next(mine)]) == [("y", "a")]
    ledger.submit_review("x", passed("d"))
    assert places(ledger.consume("s")) == []
    assert places(mine) == [("y", "b"), ("x", "c"), ("x", "d")]
    assert len(places(ledger.consume("s"))) == 6


def test_leases_end_with_an_iterator_that_is_dropped_or_its_client(backlog, client, url):
    for _ in range(3):
        assert places([next(client.consume("s"))]) == [("x", "a")]
    unfinished = client.consume("s")
    next(unfinished)
    client.close()
    assert column(url, "SELECT count(*) FROM ledger_private.leases") == [0]


def test_a_stalled_consumers_runs_go_to_another_and_it_gives_no_more_of_them(backlog, ledger, url):
    stalled = ledger.consume("s", lease=1e-6)
    assert places([next(stalled)]) == [("x", "a")]
    other = ledger.consume("s")
    assert places([next(other)]) == [("x", "a")]
    assert places(stalled) == [("y", "a"), ("y", "b")]
    assert places(other) == [("x", "b"), ("y", "a"), ("y", "b")]


def test_replicas_share_a_backlog_once_and_in_order(ledger, url, tmp_path):
    rows = "".join(f"run-{run},{reviewer},pass\n" for run in range(100) for reviewer in "abc")
    (tmp_path / "f.csv").write_text(f"run_id,reviewer_agent_id,verdict\n{rows}")
    ledger.subscribe("s", ["review.submitted"])
    ledger.import_file(tmp_path / "f.csv")
    handled, all_have_one = defaultdict(list), threading.Barrier(3)

    def replica(number):
        with Ledger(url) as client:
            for count, event in enumerate(client.consume("s")):
                if not count:
                    all_have_one.wait(30)
                handled[event.run_id].append((number, event.facts["reviewer_agent_id"]))
                event.ack()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(replica, range(3)))
    assert len(handled) == 100
    assert {tuple(run) for run in handled.values()} == {tuple((n, r) for r in "abc") for n in range(3)}


def test_a_consumer_waits_for_its_first_event_and_no_longer(client, ledger, meanwhile):
    client.subscribe("s", ["review.submitted"])
    assert list(client.consume("s", wait=0.02)) == []
    looks = meanwhile(lambda: ledger.submit_review("r", passed("a")))
    assert (places(client.consume("s", wait=600)), len(looks)) == ([("r", "a")], 2)


def test_wait_returns_at_a_change_and_misses_none_since_a_step(client, ledger, meanwhile):
    ledger.open_run("r", policy=Policy(require_human=True), tasks=["t"])
    ledger.submit_review("r", passed("a"))
    waiting = ledger.close_round("r")
    assert client.wait("r", timeout=0.02).status == "human_review"
    meanwhile(lambda: ledger.record_human_decision("r", "rework", by="lead", reason="No.", targets=["t"]))
    assert client.wait("r").status == "rework"
    ledger.submit_review("r", passed("a"), round=2)
    ledger.close_round("r", round=2)
    assert client.wait("r", since=waiting).round == 2
    ledger.record_human_decision("r", "reject", by="lead", reason="No.", round=2)
    assert client.wait("r").status == "failed"


def test_mistakes_in_waiting_are_named(client, url):
    for error, call in (
        (UnknownRun, lambda: client.wait("absent", timeout=600)),
        (InvalidInput, lambda: client.wait("r", timeout=-1)),
        (InvalidInput, lambda: client.wait("r", since="reviewing")),
        (InvalidInput, lambda: list(client.consume("s", wait="5"))),
        (InvalidInput, lambda: list(client.consume("s", lease=0))),
    ):
        with pytest.raises(error):
            call()
    assert sql(url, "TABLE ledger_private.leases") == []
