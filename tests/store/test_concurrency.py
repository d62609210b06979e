import asyncio
import multiprocessing
import os
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import create_engine, text
from sqlalchemy.ext.asyncio import create_async_engine

from ledger import AsyncLedger, Ledger, Unavailable
from tests.support import alchemy_url, column, connection_to, passed, someone_waits_for_a_lock, sql, wait_until

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def reviewers(url):
    return column(url, "SELECT reviewer_agent_id FROM ledger.reviews WHERE counted ORDER BY 1")


def test_twenty_forked_processes_on_one_new_run_lose_nothing_and_see_no_error(ledger, url):
    ledger.open_run("before the fork")  # The children inherit a used client.
    context = multiprocessing.get_context("fork")
    barrier = context.Barrier(20)

    def submit(number):
        barrier.wait(60)
        for turn in range(5):
            assert ledger.submit_review("r", passed(f"{number:02}-{turn}")).counted

    processes = [context.Process(target=submit, args=(number,)) for number in range(20)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0] * 20
    assert reviewers(url) == [f"{number:02}-{turn}" for number in range(20) for turn in range(5)]
    assert ledger.close_round("r").verdict.pass_votes == 100
    assert ledger.verify().ok


@pytest.mark.parametrize("pool_size", [1, 3])
def test_a_panel_that_answers_at_once_and_twice_closes_its_round_once(connect, url, pool_size):
    clients, panel = [connect(url, pool_size=pool_size) for _ in range(2)], [f"r{n:02}" for n in range(20)]
    for run_id in "abc":
        clients[0].open_round(run_id, 1, panel=panel)
    calls = [(client, run_id, name) for name in panel for client in clients for run_id in "abc"]
    with ThreadPoolExecutor(16) as pool:
        steps = list(pool.map(lambda call: call[0].submit_review(call[1], passed(call[2])), calls))
    assert sum(bool(step.events) for step in steps) == 60
    assert sql(url, "SELECT outcome, pass_votes FROM ledger.verdicts") == [("accepted", 20)] * 3


def test_a_serializable_default_never_surfaces_as_an_error(own_url):
    sql(
        own_url,
        f"ALTER DATABASE {column(own_url, 'SELECT current_database()')[0]} SET "
        "default_transaction_isolation = serializable",
    )

    def submit(number):
        with Ledger(own_url) as ledger:
            return [ledger.submit_review("r", passed(f"{number}-{turn}")).counted for turn in range(5)]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(submit, range(6))) == [[True] * 5] * 6


def test_a_locked_run_times_out_and_holds_up_no_other(connect, url):
    client, patient = connect(url, timeout=0.3), connect(url)
    patient.submit_review("r", passed("a"))
    with connection_to(url) as holder:
        holder.execute("SELECT count(*) FROM ledger.lock_run('r', 1)")
        assert patient.submit_review("other", passed("a")).counted
        with pytest.raises(Unavailable, match="safe to repeat") as outage:
            client.submit_review("r", passed("b"))
        wait_until(lambda: not someone_waits_for_a_lock(url))  # The abandoned statement was cancelled.
        assert patient.status("r").status == "reviewing"
    assert outage.value.safe_to_repeat
    patient.submit_review("r", passed("b"))
    assert reviewers(url) == ["a", "a", "b"]


def test_an_exhausted_pool_is_an_outage_and_the_engine_is_left_as_it_was(url):
    engine = create_engine(alchemy_url(url), pool_size=1, max_overflow=0, pool_timeout=0.1)
    with Ledger(engine) as ledger:
        with engine.connect(), pytest.raises(Unavailable, match="pool") as outage:
            ledger.submit_review("r", passed("a"))
        assert (outage.value.may_have_written, outage.value.safe_to_repeat) == (False, True)
        assert ledger.submit_review("r", passed("a")).counted
    with engine.connect() as connection:
        connection.execute(text("CREATE TABLE rolled_back ()"))
    assert column(url, "SELECT to_regclass('rolled_back')") == [None]
    engine.dispose()


def test_the_event_loop_runs_while_a_command_waits(url):
    async def scenario():
        async with AsyncLedger(url) as ledger:
            await ledger.submit_review("r", passed("a"))
            with connection_to(url) as holder:
                holder.execute("SELECT count(*) FROM ledger.lock_run('r', 1)")
                waiting = asyncio.create_task(ledger.submit_review("r", passed("b")))
                await asyncio.to_thread(wait_until, lambda: someone_waits_for_a_lock(url))
                assert (await ledger.status("r")).status == "reviewing"
                assert not waiting.done()
            assert (await waiting).counted

    asyncio.run(scenario())


@pytest.mark.parametrize("own_engine", [False, True])
def test_a_cancelled_command_is_whole_or_absent_and_leaks_no_connection(url, own_engine):
    async def scenario():
        engine, chance = create_async_engine(alchemy_url(url), pool_size=2, max_overflow=0), random.Random(1)
        async with AsyncLedger(engine if own_engine else url, pool_size=2) as ledger:
            for number in range(60):
                task = asyncio.create_task(ledger.submit_review("r", passed(f"{number:02}")))
                for _ in range(chance.randrange(30)):
                    await asyncio.sleep(0)
                task.cancel()
                await asyncio.gather(task, return_exceptions=True)
                await ledger.submit_review("r", passed(f"{number:02}"))
            assert (await ledger.verify()).ok
        await engine.dispose()

    asyncio.run(scenario())
    assert reviewers(url) == [f"{number:02}" for number in range(60)]


def test_a_child_that_closes_the_client_leaves_the_parents_connection_alone(ledger):
    backend = ledger._database.rows("SELECT pg_backend_pid()")
    if not (child := os.fork()):
        try:
            ledger.submit_review("r", passed("a"))
            ledger.close()
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    assert ledger._database.rows("SELECT pg_backend_pid()") == backend
    assert ledger.submit_review("r", passed("a")).events == ()
