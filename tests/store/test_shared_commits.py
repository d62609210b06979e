"""Concurrent callers share a commit, and none of them can harm the others."""

import asyncio
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from random import Random

import pytest
from sqlalchemy import create_engine

from ledger import AsyncLedger, DatabaseError, Ledger, Policy, Unavailable
from ledger.store.writing import shared_commits
from tests.support import alchemy_url, column, connection_to, failed, passed, sql


@pytest.fixture
def groups(monkeypatch):
    """The size of each statement that was shared."""
    sizes = []

    def noting(session, appends, *more, send=shared_commits.append_many):
        sizes.append(len(appends))
        return send(session, appends, *more)

    monkeypatch.setattr(shared_commits, "append_many", noting)
    return sizes


def at_once(url, work, count=40, **options):
    """Each task's result or exception."""

    async def scenario():
        async with AsyncLedger(url, **options) as ledger:
            return await asyncio.gather(*(work(ledger, f"run-{n:02}") for n in range(count)), return_exceptions=True)

    return asyncio.run(scenario())


async def whole_run(ledger, run_id):
    await ledger.open_run(run_id, policy=Policy(revisions=True))
    await ledger.open_round(run_id, 1, artifact="v1", panel=["a", "b"])
    await ledger.submit_review(run_id, passed("a", summary=run_id))
    step = await ledger.submit_review(run_id, failed("b", "api") if run_id.endswith("0") else passed("b"))
    return (await ledger.open_round(run_id, 2, artifact="v2") if run_id.endswith("1") else step).status


def test_tasks_share_commits_and_every_view_and_subscriber_gets_its_rows(ledger, url, groups, citus_workers):
    ledger.subscribe("s", ["round.closed"])
    assert at_once(url, whole_run) == ["rework", "reviewing", *["accepted"] * 8] * 4
    assert groups == [] if citus_workers else len(groups) < sum(groups) / 4
    assert column(url, "SELECT count(*) FROM ledger.reviews WHERE summary = run_id") == [40]
    assert (len(list(ledger.consume("s"))), column(url, "SELECT count(*) FROM ledger.waiting_runs")) == (40, [8])
    assert ledger.verify().differences == ()


def test_threads_share_commits_and_each_is_answered_after_its_own(ledger, url, groups, citus_workers):
    def write(run_id):
        with connection_to(url, autocommit=True) as reader:
            for number in range(30):
                [*_, event] = ledger.submit_review(run_id, passed(str(number))).events
                assert reader.execute("SELECT max(seq) FROM ledger.events WHERE run_id = %s", [run_id]).fetchone() == (
                    event.seq,
                )

    with ThreadPoolExecutor(10) as pool:
        list(pool.map(write, "abcdefghij"))
    assert groups == [] if citus_workers else max(groups) > 1
    assert ledger.verify().differences == ()


def test_a_lone_caller_joins_no_group(client, groups):
    assert client.submit_review("r", passed("a")).counted
    assert groups == []


@pytest.mark.parametrize("pool_size", [2, 6])
@pytest.mark.parametrize("exists", [True, False], ids=["locked", "being created"])
def test_more_locked_runs_than_connections_hold_up_nobody_else(ledger, url, exists, pool_size):
    held = [f"run-{n:02}" for n in range(0, 40, 3)]
    others_left = [40 - len(held)]
    for run_id in held if exists else ():
        ledger.open_run(run_id)
    engine = create_engine(alchemy_url(url))
    with engine.connect() as holder:
        for run_id in held:
            ledger.using(holder).submit_review(run_id, passed("holder"))

        async def work(client, run_id):
            for number in range(5):
                step = await client.submit_review(run_id, passed(str(number)))
            if run_id not in held:
                await client.redact(run_id, by="lead", reason="Asked.")
                others_left[0] -= 1
            if not others_left[0]:  # Only now can the rest go on.
                holder.commit()
            return step.counted

        assert at_once(url, work, pool_size=pool_size) == [True] * 40
    engine.dispose()
    assert column(url, "SELECT count(*) FROM ledger.reviews") == [200 + len(held)]


def test_a_command_that_the_server_refuses_fails_alone(own_url):
    sql(own_url, "ALTER TABLE ledger_private.reviews ADD CHECK (run_id <> 'run-17')")
    results = at_once(own_url, whole_run)
    assert [place for place, result in enumerate(results) if isinstance(result, Exception)] == [17]
    assert type(results[17]) is DatabaseError


def test_stale_heads_and_deadlines_are_told_apart_within_a_group(ledger, url):
    async def work(client, run_id):
        await client.open_run(run_id, policy=Policy(deadline=1e-6 if run_id.endswith("1") else 3600))
        if run_id.endswith("2"):
            ledger.submit_review(run_id, passed("a"))
        step = await client.submit_review(run_id, passed("a"))
        return step.reason, bool(step.events)

    assert at_once(url, work)[:3] == [(None, True), ("deadline", True), (None, False)]
    assert ledger.verify().differences == ()


def test_cancelled_callers_fail_nobody_and_double_nothing(ledger, url):
    chance = Random(1)

    async def work(client, run_id):
        for number in range(15):
            if run_id < "run-20":
                task = asyncio.create_task(client.submit_review(run_id, passed(str(number), summary="Fine.")))
                for _ in range(chance.randrange(12)):
                    await asyncio.sleep(0)
                task.cancel()
                await asyncio.gather(task, return_exceptions=True)
            step = await client.submit_review(run_id, passed(str(number), summary="Fine."))
            assert step.counted
            assert step.events or run_id < "run-20"

    assert at_once(url, work) == [None] * 40
    assert column(url, "SELECT count(*) FROM ledger.reviews") == [600]


def test_under_serializable_one_client_alone_reports_a_review_as_its_own(own_url):
    name = column(own_url, "SELECT current_database()")[0]
    sql(own_url, f"ALTER DATABASE {name} SET default_transaction_isolation = serializable")
    barrier = threading.Barrier(6)

    def submit(_):
        with Ledger(own_url) as ledger:
            ledger.open_round("r", 1)
            written = 0
            for number in range(25):
                barrier.wait(60)
                written += len(ledger.submit_review("r", passed(str(number))).events)
            return written

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(submit, range(6))) == 25


def test_an_interrupt_at_any_call_leaves_no_lock_or_connection_held(url):
    """Python delivers a signal as a function begins or returns, so that is where this raises."""

    def interrupt(frame, happening, argument):
        nonlocal calls_left
        if getattr(argument, "__name__", None) == "__enter__":
            return  # Python 3.14 alone can raise here, and then leaves any lock held: python/cpython#148874.
        if happening in ("call", "c_return") and "/ledger/" in frame.f_code.co_filename:
            calls_left -= 1
            if not calls_left:
                raise KeyboardInterrupt

    with (
        Ledger(url, timeout=5, pool_size=1) as ledger,
        Ledger(url, timeout=5) as other,
        ThreadPoolExecutor(1) as thread,
    ):
        for point in range(1, 2000):
            run_id = f"run-{point}"
            ledger.open_run(run_id)
            calls_left = point
            with suppress(KeyboardInterrupt):
                sys.setprofile(interrupt)
                ledger.redact(run_id, by="lead", reason="It takes the run's lock.")
            sys.setprofile(None)
            assert other.submit_review(run_id, passed("a")).counted
            assert thread.submit(ledger.submit_review, run_id, passed("b")).result().counted
            if calls_left > 0:
                break
        assert 50 < point < 1999
        assert ledger.verify().ok


def test_a_server_that_stays_locked_is_an_outage_for_every_task(ledger, url):
    with connection_to(url) as holder:
        holder.execute("LOCK ledger.events")
        results = at_once(url, whole_run, timeout=0.3)
    assert all(isinstance(result, Unavailable) and result.safe_to_repeat for result in results)
