"""One run that cannot be ended holds up no other."""

from datetime import timedelta

import pytest
from sqlalchemy import create_engine

from ledger import EventsLost, Ledger, Policy
from ledger.store.records import moment
from ledger.store.writing.streams import Stream
from tests.support import alchemy_url, connection_to, passed, sql, tamper


@pytest.fixture
def overdue(client):
    for run_id in "abc":
        client.open_run(run_id, policy=Policy(deadline=1e-6))
    return client


def ended(client):
    return [step.run_id for step in client.expire_overdue()]


def test_a_locked_run_is_left_for_the_next_call(overdue, url):
    with connection_to(url) as holder:
        holder.execute("SELECT FROM ledger.lock_run('b', 1)")
        assert ended(overdue) == ["a", "c"]
    assert ended(overdue) == ["b"]


def test_a_locked_run_does_not_spoil_a_callers_transaction(ledger, url):
    for run_id in "ab":
        ledger.open_run(run_id, policy=Policy(deadline=1e-6))
    engine = create_engine(alchemy_url(url))
    with connection_to(url) as holder, engine.begin() as connection:
        holder.execute("SELECT FROM ledger.lock_run('a', 1)")
        assert ended(ledger.using(connection)) == ["b"]
    engine.dispose()
    assert ledger.status("b").reason == "deadline"


def test_a_run_with_lost_events_is_passed_over_and_its_loss_is_still_reported(overdue, url):
    overdue.submit_review("b", passed("x"))
    tamper(url, "DELETE FROM ledger.events WHERE run_id = 'b' AND seq > 1")
    with Ledger(url) as owner:
        owner.rebuild()
    assert sql(url, "SELECT count(*) FROM ledger.waiting_runs WHERE overdue") == [(3,)]
    assert ended(overdue) == ["a", "c"]
    with pytest.raises(EventsLost):
        overdue.status("b")


def test_holding_a_round_again_restarts_the_deadline(ledger, url):
    ledger.open_run("r", policy=Policy(deadline=3600))
    ledger.close_round("r")
    [opened] = ledger.open_round("r", 2).events
    assert sql(url, "SELECT deadline_at FROM ledger.runs") == [(opened.recorded_at + timedelta(hours=1),)]
    stream = Stream("r")
    stream.take_in(ledger.replay("r").records)
    assert moment(stream.state.deadline) == opened.recorded_at + timedelta(hours=1)
