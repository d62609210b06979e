import json

import pytest
from sqlalchemy import create_engine

from ledger import Conflict, InvalidInput
from tests.support import alchemy_url, failed, passed


def pending(client, name="s"):
    return [(event.run_id, event.facts.get("reviewer_agent_id")) for event in client.consume(name)]


def test_only_registered_types_are_delivered_in_order_until_acknowledged(client):
    client.submit_review("r", passed("before"))
    client.subscribe("s", ["review.submitted", "rework.attributed"])
    client.subscribe("other", ["round.closed"])
    client.submit_review("r", failed("a", "api", summary="A crash."))
    client.close_round("r")

    review, rework = client.consume("s")
    assert (review.type, rework.type) == ("review.submitted", "rework.attributed")
    payload = json.loads(json.dumps(review.to_dict()))
    assert list(payload) == ["run_id", "seq", "type", "version", "recorded_at", "facts", "prose"]
    assert payload["prose"] == {"summary": "A crash."}
    review.ack()
    assert [event.seq for event in client.consume("s")] == [rework.seq]
    assert [event.type for event in client.consume("other")] == ["round.closed"]


def test_an_event_that_commits_late_is_not_skipped(ledger, url):
    ledger.subscribe("s", ["review.submitted"])
    engine = create_engine(alchemy_url(url))
    with engine.begin() as slow:
        ledger.using(slow).submit_review("a-first", passed("a"))
        ledger.submit_review("b-second", passed("b"))
        [event] = ledger.consume("s")
        ledger.using(slow).acknowledge("s", event)
    engine.dispose()
    assert pending(ledger) == [("a-first", "a")]


def test_an_import_reaches_subscribers_across_pages(client, tmp_path):
    rows = [(f"run-{run}", f"reviewer-{seat:03}") for run in range(3) for seat in range(150)]
    (tmp_path / "f.csv").write_text("run_id,reviewer_agent_id,verdict\n" + "".join(f"{r},{a},pass\n" for r, a in rows))
    client.subscribe("s", ["review.submitted"])
    client.import_file(tmp_path / "f.csv")
    assert pending(client) == rows


def test_a_subscribers_name_and_types_are_checked(client):
    for types in ([], "round.closed", ["round.close"]):
        with pytest.raises(InvalidInput, match=r"round\.closed"):
            client.subscribe("s", types)
    client.subscribe("s", ["run.opened", "round.closed"])
    client.subscribe("s", ["round.closed", "run.opened"])
    with pytest.raises(Conflict):
        client.subscribe("s", ["run.opened"])
    client.open_run("r")
    client.unsubscribe("s")
    with pytest.raises(InvalidInput, match="no subscriber"):
        pending(client)
    client.subscribe("s", ["run.opened"])
    assert pending(client) == []
