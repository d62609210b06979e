import asyncio
import threading

import pytest
from sqlalchemy import create_engine, exc, text
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import Session

from ledger import AsyncLedger, InvalidInput, Ledger, SchemaError, WrongRound
from ledger.store.writing.run_cache import RunCache
from tests.support import alchemy_url, column, failed, passed, sql


@pytest.fixture
def engine(url):
    sql(url, "DROP TABLE IF EXISTS public.tasks; CREATE TABLE public.tasks (name text)")
    engine = create_engine(alchemy_url(url))
    yield engine
    engine.dispose()


def stored(url):
    return column(url, "SELECT name FROM tasks"), column(
        url, "SELECT reviewer_agent_id FROM ledger.reviews ORDER BY seq"
    )


@pytest.mark.parametrize("kind", ["connection", "session"])
def test_the_callers_rows_and_the_record_commit_or_roll_back_together(ledger, url, engine, kind):
    for ending, expected in (("rollback", ([], [])), ("commit", (["api"], ["a"]))):
        with engine.connect() if kind == "connection" else Session(engine) as caller:
            caller.execute(text("INSERT INTO tasks VALUES ('api')"))
            assert ledger.using(caller).submit_review("r", passed("a")).events
            assert ledger.using(caller).status("r").status == "reviewing"
            getattr(caller, ending)()
        assert stored(url) == expected


def test_callers_who_meet_on_a_run_never_share_its_state():
    cache = RunCache(threading.RLock, committed=False)  # Tasks share a thread, so the lock would let each of them in.
    meanwhile = cache.on("r", 0, lambda stream: [cache.on("r", 0, lambda stream: "got in") for _ in range(3)])
    assert (meanwhile, cache.on("r", 0, lambda stream: "got in")) == ([None] * 3, "got in")


@pytest.mark.parametrize("kind", ["connection", "session"])
def test_the_same_holds_for_async_callers(url, engine, kind):
    async def scenario(ending):
        engine = create_async_engine(alchemy_url(url))
        async with (
            AsyncLedger(url) as ledger,
            engine.connect() if kind == "connection" else AsyncSession(engine) as caller,
        ):
            await ledger.using(caller).submit_review("r", passed("a"))
            await caller.execute(text("INSERT INTO tasks VALUES ('api')"))
            await getattr(caller, ending)()
        await engine.dispose()
        return stored(url)

    assert asyncio.run(scenario("rollback")) == ([], [])
    assert asyncio.run(scenario("commit")) == (["api"], ["a"])


def test_nothing_is_decided_on_a_review_that_was_rolled_back(ledger, url, engine):
    ledger.submit_review("r", passed("a"))
    with engine.connect() as caller:
        ledger.using(caller).submit_review("r", failed("b", "api"))
        caller.rollback()
        ledger.submit_review("r", passed("c"))  # It takes the same seq.
        assert ledger.using(caller).close_round("r").status == "accepted"
        caller.commit()
    assert ledger.verify().ok


def test_a_review_lost_with_a_savepoint_is_not_taken_for_a_redelivery(ledger, url, engine):
    with engine.begin() as caller:
        joined = ledger.using(caller)
        joined.submit_review("r", passed("a"))
        savepoint = caller.begin_nested()
        joined.submit_review("r", passed("b"))
        savepoint.rollback()
        with pytest.raises(WrongRound):  # A refusal leaves the transaction usable.
            joined.submit_review("r", passed("b"), round=3)
        assert joined.submit_review("r", passed("b")).events
    assert stored(url)[1] == ["a", "b"]


def test_a_serialization_failure_passes_through_without_the_reviews_text(ledger, engine):
    ledger.submit_review("r", passed("a"))
    with engine.connect().execution_options(isolation_level="REPEATABLE READ") as caller:
        ledger.using(caller).status("r")
        ledger.submit_review("r", passed("b"))
        with pytest.raises(exc.OperationalError) as failure:
            ledger.using(caller).submit_review("r", passed("c", summary="SECRET"))
    assert failure.value.orig.sqlstate == "40001"
    assert "SECRET" not in str(failure.value)


def test_locking_runs_takes_nothing_from_the_servers_lock_table(ledger, engine):
    def locks():
        return caller.scalar(text("SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid()"))

    with engine.begin() as caller:
        counts = []
        for number in range(60):
            ledger.using(caller).submit_review(f"run-{number}", passed("a"))
            ledger.using(caller).submit_review(f"run-{number}", passed("b"))
            counts.append(locks())
    assert counts[-1] == counts[30]


def test_the_wrong_kind_of_connection_and_a_missing_schema_are_named(ledger, empty_url):
    with pytest.raises(InvalidInput, match="Connection or Session"):
        ledger.using("postgresql://")
    engine = create_engine(alchemy_url(empty_url))
    with engine.connect() as caller, pytest.raises(SchemaError, match="review-ledger migrate"):
        Ledger(engine).using(caller).submit_review("r", passed("a"))
    engine.dispose()
