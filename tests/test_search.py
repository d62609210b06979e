"""A search tries the newest runs before the whole ledger. That must never change what it finds."""

from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import product

from ledger.audit import search
from ledger.audit.scope import Scope
from ledger.cli import demo_weeks
from ledger.store.database import Database


def test_a_search_finds_the_same_however_few_runs_it_tries_first(ledger, url, monkeypatch):
    monkeypatch.setattr(demo_weeks, "_EARLY", 50)
    monkeypatch.setattr(demo_weeks, "_LATE", 10)
    monkeypatch.setattr(search, "PAGE", 2)
    demo_weeks.record_weeks(ledger)
    scopes = Scope(), Scope(labels={"team": "payments"}), Scope(until=datetime.now(UTC) - timedelta(weeks=3))
    quick = {}, {"status": "failed"}, {"q": "identity"}, {"reviewer": "test-bot", "vote": "fail"}, {"cause": "doc"}
    slow = {}, {"kind": "any"}, {"kind": "annotated_wrong"}, {"shipped": "clean"}

    def found(newest):
        monkeypatch.setattr(search, "_NEWEST", newest)
        with closing(Database(url)) as database, database.connection() as session:
            return [
                search.Search(scope, one | other).page(session) for scope, one, other in product(scopes, quick, slow)
            ]

    whole = found(1000)
    assert found(4) == whole
    assert {len(runs) + has_more for runs, has_more in whole} == {0, 1, 2, 3}
