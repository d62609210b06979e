"""What a search finds, and in which order."""

from contextlib import closing
from datetime import UTC, datetime, timedelta
from random import Random

from ledger import Policy
from ledger.queries import search
from ledger.queries.scope import Scope
from ledger.store.connections.database import Database
from tests.support import failed, passed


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
