"""An absent standby, and a failover that loses commits."""

import asyncio
from contextlib import closing

import pytest

from ledger import AsyncLedger, EventsLost, Ledger, Policy, Unavailable, UnknownRun, review_loop
from ledger.store.writing import run_cache
from tests.faults.cluster import Cluster
from tests.faults.proxy import Proxy
from tests.support import column, failed, passed, wait_until


def test_nothing_is_reported_as_stored_while_the_synchronous_standby_is_absent(open_folder, connect, tmp_path):
    (tmp_path / "f.csv").write_text("run_id,reviewer_agent_id,verdict\nx,a,pass")
    with closing(Cluster(open_folder, synchronous=True)) as cluster:
        cluster.add_standby()
        first = connect(cluster.url)
        first.subscribe("earlier", ["run.opened"])
        [opened] = first.open_run("earlier").events
        cluster.control(cluster.standby, "stop")
        calls = (
            lambda client: client.submit_review("r", passed("a")),
            lambda client: client.import_file(tmp_path / "f.csv"),
            lambda client: client.subscribe("s", ["run.opened"]),
            lambda client: client.acknowledge("earlier", opened),
            lambda client: client.unsubscribe("earlier"),
        )
        client = connect(cluster.url, timeout=0.2)
        for call in calls:
            tried = False
            for caller in (client, client, connect(cluster.url, timeout=0.2)):
                with pytest.raises(Unavailable) as raised:
                    call(caller)
                assert raised.value.may_have_written or tried
                tried = True
        # Our own time-out cut the wait short, so they are visible on the primary alone.
        assert column(cluster.url, "SELECT run_id FROM ledger.reviews ORDER BY 1") == ["r", "x"]
        cluster.control(cluster.standby, "start")
        cluster.await_standby()
        patient = connect(cluster.url)
        assert (calls[0](patient).events, calls[1](patient).reviews_already_recorded) == ((), 1)


@pytest.fixture
def lossy(open_folder):
    """A URL, a function after which commits will be lost, and one that loses them."""
    with closing(Cluster(open_folder, synchronous=False)) as cluster, closing(Proxy(open_folder, cluster)) as proxy:

        def fail_over():
            cluster.control(cluster.standby, "start")
            cluster.fail_over()

        def fall_behind():
            cluster.add_standby()
            cluster.control(cluster.standby, "stop")
            (cluster.standby / "data" / "postgresql.auto.conf").write_text("")  # It will not reconnect.

        yield proxy.url, fall_behind, fail_over


def test_a_client_says_what_a_failover_lost_and_decides_nothing_without_it(lossy, connect, monkeypatch):
    url, fall_behind, fail_over = lossy
    client, strict = connect(url), Policy(min_reviewers=3)
    client.subscribe("s", ["review.submitted"])
    for run_id in ("vetoed", "looked at", "evicted"):
        client.submit_review(run_id, passed("a"))
    fall_behind()
    client.submit_review("evicted", failed("b", "api"))
    monkeypatch.setattr(run_cache, "CACHED_RUNS", 3)
    for run_id in ("vetoed", "looked at"):
        client.submit_review(run_id, failed("b", "api"))
    client.open_run("strict", policy=strict)
    lost = next(event for event in client.consume("s") if (event.run_id, event.facts["verdict"]) == ("vetoed", "fail"))
    fail_over()

    for run_id in ("vetoed", "vetoed", "strict", "strict", "looked at"):
        with pytest.raises(EventsLost, match=f"lost events of run '{run_id}'"):
            client.submit_review(run_id, passed("c"))
    assert client.open_run("strict", policy=strict).events
    assert client.submit_review("strict", passed("c")).counted
    assert client.status("looked at").status == "reviewing"
    assert client.submit_review("looked at", passed("c")).counted

    assert client.submit_review("vetoed", failed("b", "api")).events[0].seq == lost.seq
    lost.ack()
    assert ("vetoed", lost.seq) in [(event.run_id, event.seq) for event in client.consume("s")]
    assert client.close_round("vetoed").status == "rework"
    with pytest.raises(EventsLost):
        client.close_round("evicted")


def test_a_loss_shows_after_an_import_to_an_import_and_after_eviction(lossy, connect, monkeypatch, tmp_path):
    url, fall_behind, fail_over = lossy
    monkeypatch.setattr(run_cache, "CACHED_RUNS", 3)
    client = connect(url)

    team = {"generate": lambda brief: "x", "reviewers": dict.fromkeys("cd", lambda brief: "PASS")}

    def import_row(row):
        (tmp_path / "f.csv").write_text(f"run_id,reviewer_agent_id,verdict\n{row}")
        return client.import_file(tmp_path / "f.csv")

    client.submit_review("vetoed", passed("a"))
    fall_behind()
    import_row("imported,a,fail")
    client.submit_review("vetoed", failed("b", "api"))
    fail_over()
    for attempt in range(2):
        for call in (
            lambda: import_row("vetoed,c,pass"),
            lambda: client.wait("vetoed", timeout=0),
            lambda: review_loop(getattr(client, "_target", client), "vetoed", **team),
            lambda: client.close_round("vetoed"),
            lambda: client.submit_review("imported", passed("c")),
        ):
            with pytest.raises(EventsLost):
                client._result(call()) if hasattr(client, "_target") else call()
        for other in range(5):
            client.open_run(f"other-{attempt}-{other}")
    assert client.submit_review("vetoed", failed("b", "api")).counted
    assert client.close_round("vetoed").status == "rework"


def test_more_runs_in_use_than_the_cache_holds_lose_no_head(lossy, monkeypatch):
    url, fall_behind, fail_over = lossy
    monkeypatch.setattr(run_cache, "CACHED_RUNS", 3)

    async def scenario():
        async with AsyncLedger(url) as ledger:
            await asyncio.gather(*(ledger.submit_review(f"r{n}", failed("b", "api")) for n in range(40)))
            fail_over()
            again = (ledger.submit_review(f"r{n}", passed("c")) for n in range(40))
            return await asyncio.gather(*again, return_exceptions=True)

    fall_behind()
    assert {type(outcome) for outcome in asyncio.run(scenario())} == {EventsLost}


def test_reading_a_run_that_was_lost_says_so_once(lossy):
    url, fall_behind, fail_over = lossy
    with Ledger(url) as ledger:
        fall_behind()
        ledger.open_run("r")
        fail_over()
        for error in (EventsLost, UnknownRun):
            with pytest.raises(error):
                ledger.status("r")
        assert wait_until(lambda: ledger.open_run("r").events)
