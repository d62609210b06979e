"""A search tries the newest runs before the whole ledger. That must never change what it finds."""

from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import product
from random import Random

from ledger import Policy
from ledger.cli import demo_weeks
from ledger.queries import search
from ledger.queries.scope import Scope
from ledger.store.connections.database import Database
from tests.support import failed, passed


def test_a_search_finds_the_same_however_few_runs_it_tries_first(ledger, url, monkeypatch):
    monkeypatch.setattr(demo_weeks, "_EARLY", 50)
    monkeypatch.setattr(demo_weeks, "_LATE", 10)
    monkeypatch.setattr(search, "PAGE", 2)
    demo_weeks.record_weeks(ledger)
    ago = [datetime.now(UTC) - timedelta(weeks=weeks) for weeks in range(6)]
    scopes = Scope(), Scope(labels={"team": "payments"}), Scope(until=ago[3]), Scope(ago[2], ago[1])
    for run_id, third in (("old", failed("c")), ("unnamed", passed("c"))):  # Only the releases are in the last period.
        for review in (passed("a"), passed("b"), third):
            ledger.submit_review(run_id, review, occurred_at=ago[5])
        ledger.close_round(run_id, occurred_at=ago[5])
        ledger.record_release(run_id, "v1", occurred_at=ago[2])
    quick = {}, {"status": "failed"}, {"q": "old"}, {"reviewer": "test-bot", "vote": "fail"}, {"cause": "doc"}
    slow = {}, {"kind": "any"}, {"kind": "annotated_wrong"}, {"shipped": "unclean"}, {"shipped": "unmatched"}

    def found(newest, likely):
        monkeypatch.setattr(search, "_NEWEST", newest)
        monkeypatch.setattr(search, "_LIKELY", likely)
        with closing(Database(url)) as database, database.connection() as session:
            return [
                search.Search(scope, one | other).page(session) for scope, one, other in product(scopes, quick, slow)
            ]

    whole = found(1000, 4000)
    assert found(2, 8) == whole
    assert {len(runs) + has_more for runs, has_more in whole} == {0, 1, 2, 3}
    assert {"old", "unnamed"} <= {run["run_id"] for runs, _ in whole for run in runs}


def test_a_search_by_status_goes_by_the_latest_one(ledger, url):
    for run_id in ("reviewing", "accepted", "rework"):
        ledger.open_run(run_id, tasks={"api": "coder"}, policy=Policy(min_reviewers=1))
        ledger.submit_review(run_id, failed("a", "api"))
        ledger.close_round(run_id)
    ledger.open_round("reviewing", 2)
    ledger.open_round("accepted", 2, panel=["a"])
    ledger.submit_review("accepted", passed("a"), round=2)
    with closing(Database(url)) as database, database.connection() as session:
        for status in ("reviewing", "accepted", "rework"):
            runs, _ = search.Search(Scope(), {"status": status}).page(session)
            assert [run["run_id"] for run in runs] == [status]


def test_paging_gives_each_matching_run_once_in_order(ledger, url, monkeypatch):
    monkeypatch.setattr(search, "PAGE", 2)
    monkeypatch.setattr(search, "_NEWEST", 3)
    chance, start = Random(1), datetime(2025, 1, 1, tzinfo=UTC)
    runs = [(start + timedelta(chance.randrange(4)), f"r{number}", chance.random() < 0.5) for number in range(24)]
    for when, run_id, is_shipped in runs:
        ledger.open_run(run_id, occurred_at=when)
        if is_shipped:
            ledger.record_release(run_id, "v1")
    found, has_more = [], True
    with closing(Database(url)) as database, database.connection() as session:
        while has_more:
            place = {"after": found[-1]} if found else {}
            page, has_more = search.Search(Scope(), {"shipped": "unclean"} | place).page(session)
            found += [run["run_id"] for run in page]
    assert found == [run_id for _, run_id, is_shipped in sorted(runs, reverse=True) if is_shipped]
