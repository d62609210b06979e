import asyncio
import inspect
import os
import shutil
import tempfile
import threading
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from random import Random

import httpx
import pytest
from click.testing import CliRunner
from hypothesis import settings
from sqlalchemy import make_url

from ledger import AsyncLedger, Ledger, migrate
from ledger.cli import main
from ledger.store.schema.projections import rebuilt_tables
from ledger.testing import throwaway_database, throwaway_server
from tests.over_http import WithEveryToken, new_token, running_server
from tests.support import sql, tamper

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.load_profile("seeded")

os.environ |= {"LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false"}
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Its idle threads spin, on cores that the other tests need.


def pytest_addoption(parser):
    parser.addoption("--postgres", default="local", help="local, docker, or the URL of a superuser on any server")


@pytest.fixture(scope="session")
def server(request):
    choice = request.config.getoption("--postgres")
    if choice == "docker":
        from testcontainers.postgres import PostgresContainer

        with PostgresContainer("postgres:18", driver=None) as container:
            yield container.get_connection_url()
    else:
        yield throwaway_server() if choice == "local" else choice


@pytest.fixture(scope="session")
def citus_workers(server):
    if not sql(server, "SELECT 1 FROM pg_extension WHERE extname = 'citus'"):
        return []
    return sql(server, "SELECT nodename, nodeport FROM pg_dist_node WHERE groupid > 0")


@pytest.fixture(scope="session")
def new_database(server, citus_workers):
    """Makes an empty database. On Citus it is made on every node, and the workers are added to it."""

    @contextmanager
    def make():
        with throwaway_database(server) as url, ExitStack() as stack:
            name = make_url(url).database
            if citus_workers:
                sql(url, "CREATE EXTENSION citus")
                sql(url, f"ALTER DATABASE {name} SET citus.shard_count = 4")
                sql(url, "SELECT citus_set_coordinator_host(%s)", make_url(url).host)
            for host, port in citus_workers:
                worker = make_url(server).set(host=host, port=port)
                sql(worker.render_as_string(False), f"CREATE DATABASE {name}")
                stack.callback(sql, worker.render_as_string(False), f"DROP DATABASE {name} WITH (FORCE)")
                sql(worker.set(database=name).render_as_string(False), "CREATE EXTENSION citus")
                sql(url, "SELECT citus_add_node(%s, %s)", host, port)
            yield url

    return make


@pytest.fixture(autouse=True)
def _seeded_spot_checks(monkeypatch):
    monkeypatch.setattr("ledger.store.writing.streams._DICE", Random(0))


@pytest.fixture
def empty_url(new_database):
    with new_database() as url:
        yield url


@pytest.fixture
def own_url(empty_url, citus_workers):
    """A ledger whose schema or settings the test may change."""
    migrate(empty_url, citus=bool(citus_workers))
    return empty_url


@pytest.fixture(scope="session")
def _shared_url(new_database, citus_workers):
    with new_database() as url:
        migrate(url, citus=bool(citus_workers))
        yield url


@pytest.fixture
def url(_shared_url):
    """An empty ledger."""
    private = (*rebuilt_tables(), "implied_events", "outbox", "subscriptions")
    tamper(_shared_url, "DELETE FROM ledger.events")
    sql(_shared_url, "; ".join(f"DELETE FROM ledger_private.{table}" for table in private))
    return _shared_url


@pytest.fixture
def ledger(url):
    with Ledger(url) as ledger:
        yield ledger


async def next_on_the_loop(iterator):
    """asyncio closes a dropped iterator only if it was first advanced on the loop."""
    return await anext(iterator, None)


class Awaiting:
    """An AsyncLedger behind blocking calls, so that one suite serves both clients."""

    def __init__(self, target, loop):
        self._target, self._loop = target, loop

    def _result(self, value):
        if inspect.isasyncgen(value):
            return (Awaiting(item, self._loop) for item in iter(lambda: self._result(next_on_the_loop(value)), None))
        if not inspect.isawaitable(value):
            return value

        async def awaited():
            return await value

        return asyncio.run_coroutine_threadsafe(awaited(), self._loop).result()

    def __getattr__(self, name):
        found = getattr(self._target, name)
        return (lambda *args, **kwargs: self._result(found(*args, **kwargs))) if callable(found) else found


@pytest.fixture
def address(url):
    """Of a server on an empty ledger."""
    with running_server(url) as address:
        yield address


@pytest.fixture
def token(url):
    return partial(new_token, url)


@pytest.fixture
def call(address, token):
    """`call("approver").post(…)` is a request with a new token of that role."""
    clients = []

    def client(role=None, name=None):
        headers = {"Authorization": f"Bearer {token(role, name)}"} if role else {}
        clients.append(httpx.Client(base_url=address, headers=headers, timeout=60))
        return clients[-1]

    yield client
    for one in clients:
        one.close()


def pytest_generate_tests(metafunc):
    is_chosen = any(marker.args[0] == "connect" for marker in metafunc.definition.iter_markers("parametrize"))
    if "connect" in metafunc.fixturenames and not is_chosen:
        more = ["http"] if metafunc.definition.get_closest_marker("over_http_too") else []
        metafunc.parametrize("connect", ["sync", "async", *more], indirect=True)


@pytest.fixture
def connect(request):
    """Opens clients of one kind, and closes them after the test."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    with ExitStack() as stack:

        def open_client(url, **options):
            if request.param == "http":
                server = partial(Ledger, request.getfixturevalue("address"), **options)
                return WithEveryToken(
                    stack.enter_context(Ledger(url)), lambda token: stack.enter_context(server(token=token))
                )
            client = Ledger(url, **options) if request.param == "sync" else Awaiting(AsyncLedger(url, **options), loop)
            stack.callback(client.close)
            return client

        yield open_client
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


@pytest.fixture
def client(connect, url):
    return connect(url)


@pytest.fixture
def cli(url):
    return lambda *words: CliRunner().invoke(
        main, list(map(str, words)), env={"LEDGER_URL": url}, catch_exceptions=False
    )


@pytest.fixture
def open_folder():
    """A folder that PostgreSQL can enter even when the tests run as root, which `tmp_path` is not."""
    folder = Path(tempfile.mkdtemp(prefix="review-ledger-test-", dir="/tmp"))
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder, ignore_errors=True)
