"""Users' own engines and sessions, on each driver."""

import asyncio
import re

import pytest
from sqlalchemy import SingletonThreadPool, StaticPool, create_engine, event, exc, make_url, text
from sqlalchemy.ext.asyncio import async_scoped_session, async_sessionmaker, create_async_engine
from sqlalchemy.orm import Session

from ledger import AsyncLedger, DatabaseError, InvalidInput, Ledger, NotPermitted, SchemaError, Unavailable
from ledger.store.local.server import LocalServer
from tests.support import column, connection_to, failed, login, passed, sql

TEXT = "缺少 'quotes', \\ :colon, $1 and 100%"


def on(driver, url):
    return make_url(url).set(drivername=f"postgresql+{driver}")


@pytest.fixture(params=["psycopg", "psycopg2"])
def new_engine(request):
    engines = []

    def make(url, **options):
        engines.append(create_engine(on(request.param, url), **options))
        return engines[-1]

    yield make
    for engine in engines:
        engine.dispose()


def begin_a_transaction_on(engine, moment):
    @event.listens_for(engine, moment)
    def set_a_name(connection, *_):
        cursor = connection.cursor()
        cursor.execute("SET application_name = 'theirs'")
        cursor.close()


def use_everything(ledger, url, folder):
    (folder / "f.csv").write_text("run_id,reviewer_agent_id,verdict\nx,a,pass\nx,b,pass")
    ledger.subscribe("s", ["review.submitted"])
    assert ledger.import_file(folder / "f.csv").events_added == 6
    assert ledger.submit_review("r", failed("a", "api", summary=TEXT)).counted
    assert len([event.ack() for event in ledger.consume("s")]) == 3
    assert sql(url, "SELECT (SELECT count(*) FROM ledger.events), (SELECT count(*) FROM ledger_private.outbox)") == [
        (9, 0)
    ]
    assert ledger.replay("r").events[-1].prose == {"summary": TEXT}
    assert ledger.redact("r", by="lead", reason=TEXT).redacted
    assert (ledger.checkpoint(folder / "heads"), ledger.verify(folder / "heads").differences) == (2, ())
    assert (ledger.rebuild().rows_added, ledger.what_if(method="unanimous").flips, ledger.expire_overdue()) == (
        0,
        (),
        (),
    )
    ledger.report(folder / "report.html")


@pytest.mark.parametrize(
    ("moment", "level"), [("connect", "SERIALIZABLE"), ("checkout", None), ("checkout", "AUTOCOMMIT")]
)
def test_everything_is_stored_on_an_engine_whose_listener_runs_a_set(new_engine, url, tmp_path, moment, level):
    engine = new_engine(url, isolation_level=level)
    begin_a_transaction_on(engine, moment)
    with Ledger(engine) as ledger:
        use_everything(ledger, url, tmp_path)
    with engine.connect() as theirs:
        assert theirs.scalar(text("SHOW application_name")) == "theirs"
        assert theirs.get_isolation_level() == ("SERIALIZABLE" if moment == "connect" else "READ COMMITTED")


@pytest.mark.parametrize("connect", ["async"], indirect=True)
@pytest.mark.parametrize("driver", ["psycopg", "asyncpg"])
def test_the_same_holds_for_async_engines(connect, url, tmp_path, driver):
    engine = create_async_engine(on(driver, url))
    begin_a_transaction_on(engine.sync_engine, "checkout")
    client = connect(engine)
    use_everything(client, url, tmp_path)
    client._result(engine.dispose())


@pytest.mark.parametrize("level", ["READ COMMITTED", "AUTOCOMMIT"])
def test_a_callers_transaction_reads_and_writes_on_either_driver(ledger, url, new_engine, level):
    ledger.submit_review("r", passed("a", summary=TEXT))
    with Session(new_engine(url, isolation_level=level)) as session:
        assert ledger.using(session).submit_review("r", passed("b", summary=TEXT)).counted
        assert ledger.using(session).replay("r").matches
        session.rollback()
    assert column(url, "SELECT summary FROM ledger.reviews") == [TEXT] * (1 + (level == "AUTOCOMMIT"))


def test_a_transaction_begun_by_hand_under_autocommit_stays_the_callers(ledger, url, new_engine):
    with new_engine(url, isolation_level="AUTOCOMMIT").connect() as caller:
        caller.exec_driver_sql("BEGIN")
        assert ledger.using(caller).open_run("r").events
        caller.exec_driver_sql("ROLLBACK")
    assert sql(url, "TABLE ledger.events") == []


def test_a_callers_transaction_gets_our_errors_on_either_driver(ledger, url, empty_url, new_engine):
    with new_engine(empty_url).connect() as caller, pytest.raises(SchemaError, match="migrate"):
        ledger.using(caller).open_run("r")
    with login(url, "IN ROLE ledger_auditor") as auditor:
        engine = new_engine(auditor)
        with engine.connect() as caller, pytest.raises(NotPermitted):
            ledger.using(caller).open_run("r")
        engine.dispose()


@pytest.mark.parametrize("driver", ["psycopg", "asyncpg"])
def test_a_scoped_async_session_commits_or_rolls_back_the_record(url, driver):
    async def scenario():
        engine = create_async_engine(on(driver, url))
        session = async_scoped_session(async_sessionmaker(engine), asyncio.current_task)
        async with AsyncLedger(engine.url) as ledger:
            commands = ledger.using(session)

            async def handle(reviewer, ending):
                await commands.submit_review("r", passed(reviewer, summary=TEXT))
                assert (await commands.replay("r")).matches
                await ending()
                await session.remove()

            for reviewer, ending in (("a", session.commit), ("b", session.rollback), ("c", session.commit)):
                await asyncio.create_task(handle(reviewer, ending))
        await engine.dispose()

    asyncio.run(scenario())
    assert column(url, "SELECT reviewer_agent_id FROM ledger.reviews ORDER BY seq") == ["a", "c"]


def test_a_statement_that_fails_puts_no_text_in_the_servers_log(new_engine, open_folder):
    with LocalServer(open_folder) as server, Ledger(server.url) as ledger:
        sql(server.url, "ALTER SYSTEM SET log_min_error_statement = error")
        sql(server.url, "SELECT pg_reload_conf()")
        engine = new_engine(server.url, isolation_level="REPEATABLE READ")
        with engine.connect() as caller:
            ledger.using(caller).open_run("other")
            ledger.open_run("r")
            with pytest.raises(exc.OperationalError) as failure:
                ledger.using(caller).open_run("r", objective="SECRET")
            with pytest.raises(exc.InternalError):  # The transaction has failed.
                ledger.using(caller).open_run("third", objective="SECRET")
        engine.dispose()
        log = (server.data.parent / "postgres.log").read_text()
    assert "ledger.append(" in log
    assert not re.search(f"SECRET|{b'SECRET'.hex()}", log + str(failure.value))


@pytest.mark.parametrize("driver", ["psycopg2", "asyncpg"])
def test_the_time_limit_holds_on_every_driver(ledger, url, driver):
    async def wait_async():
        engine = create_async_engine(on(driver, url))
        try:
            await AsyncLedger(engine, timeout=0.3).close_round("r")
        finally:
            await engine.dispose()

    ledger.open_run("r")
    with connection_to(url) as holder:
        holder.execute("SELECT count(*) FROM ledger.lock_run('r', 1)")
        with pytest.raises(Unavailable, match="safe to repeat"):
            asyncio.run(wait_async()) if driver == "asyncpg" else Ledger(
                create_engine(on(driver, url)), timeout=0.3
            ).close_round("r")
    assert ledger.close_round("r").events


def test_an_engine_that_cannot_carry_every_review_is_refused_by_its_encoding(ledger, url, new_engine):
    engine = new_engine(url, client_encoding="latin1")
    with engine.connect() as caller:
        for client in (Ledger(engine), ledger.using(caller)):
            with pytest.raises(DatabaseError, match="client_encoding is LATIN1"):
                client.submit_review("r", passed("a", summary=TEXT))


def test_another_database_or_the_wrong_kind_of_engine_is_named(url):
    with pytest.raises(InvalidInput, match="pysqlite"):
        Ledger(create_engine("sqlite://"))
    with pytest.raises(InvalidInput, match="AsyncLedger"):
        Ledger(create_async_engine(on("asyncpg", url)).sync_engine)


@pytest.mark.parametrize("pool", [StaticPool, SingletonThreadPool])
def test_a_pool_that_shares_a_connection_is_refused(url, pool):
    with pytest.raises(InvalidInput, match=pool.__name__):
        Ledger(create_engine(on("psycopg", url), poolclass=pool))
