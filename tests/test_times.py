"""`occurred_at`: the caller's claim of when something happened."""

from datetime import UTC, datetime, timedelta, timezone

import pytest

from ledger import Conflict, InvalidInput, Policy
from tests.support import column, failed, passed, sql, tamper

THEN = datetime(2020, 2, 29, 23, 30, tzinfo=UTC)
LATER = THEN + timedelta(days=1, microseconds=5)

pytestmark = pytest.mark.over_http_too


def test_consequences_and_openings_inherit_it_and_the_deadline_does_not(client, url):
    client.open_run("r", policy=Policy(deadline=3600), occurred_at=THEN)
    client.submit_review("r", passed("a"), occurred_at=THEN)
    client.submit_review("r", failed("b", "api"))
    step = client.close_round("r", occurred_at=LATER.astimezone(timezone(timedelta(hours=8))))
    assert (step.status, {event.occurred_at for event in step.events}) == ("rework", {LATER})
    for view, expected in (("rounds", THEN), ("verdicts", LATER), ("rework_attributions", LATER)):
        assert column(url, f"SELECT occurred_at FROM ledger.{view}") == [expected]
    assert column(url, "SELECT occurred_at = recorded_at FROM ledger.reviews ORDER BY seq") == [False, True]
    assert [run.occurred_at for run in client.runs(until=LATER)] == [THEN]
    assert client.verify().ok
    tamper(url, "UPDATE ledger.events SET facts = replace(facts::text, '02-29', '02-30')::json")
    assert {"hash", "decision"} <= {difference.kind for difference in client.verify().differences}


def test_different_times_are_two_commands_and_no_time_matches_any(ledger):
    def wrote(run_id, *times):
        return [bool(ledger.submit_review(run_id, passed("a"), occurred_at=when).events) for when in times]

    assert wrote("timed", THEN, LATER, THEN, None) == [True, True, False, False]
    assert wrote("untimed", None, THEN) == [True, False]
    notes = [("pass", THEN), ("fail", LATER), ("pass", THEN), ("pass", LATER)]
    assert [bool(ledger.annotate("timed", v, occurred_at=when).events) for v, when in notes] == [
        True,
        True,
        False,
        True,
    ]
    with pytest.raises(Conflict, match="time"):
        ledger.open_run("timed", occurred_at=LATER)
    assert ledger.verify().ok


@pytest.mark.parametrize("when", [datetime(2020, 1, 1), "2020-01-01T00:00Z", 5, datetime(1900, 1, 1, tzinfo=UTC)])
def test_it_is_a_time_with_a_zone(ledger, when):
    with pytest.raises(InvalidInput, match="occurred_at is"):
        ledger.record_release("r", "v1", occurred_at=when)


def test_each_view_with_recorded_at_has_it(url):
    views = "SELECT table_name FROM information_schema.columns WHERE table_schema = 'ledger' AND column_name ="
    assert sql(url, f"{views} 'recorded_at' EXCEPT {views} 'occurred_at' ORDER BY 1") == [("events",), ("gates",)]


def test_a_live_command_cannot_be_dated_over_a_day_ahead(client):
    soon, later = (datetime.now(UTC) + timedelta(hours=hours) for hours in (23, 25))
    assert client.open_run("r", occurred_at=soon).events
    with pytest.raises(InvalidInput, match="over a day ahead"):
        client.record_release("r", "v1", occurred_at=later)
