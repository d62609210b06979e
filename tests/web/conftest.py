from contextlib import closing

import httpx
import pytest

from ledger.service import credentials
from ledger.store.connections.database import Database
from ledger.web.server import serve
from tests.support import PRELOADED, failed, passed


def serve_and_tell(url, pipe):
    serve(url, lambda address, _: pipe.send(address), port=0)


@pytest.fixture
def address(url):
    """Of a server on an empty ledger."""
    ours, theirs = PRELOADED.Pipe()
    server = PRELOADED.Process(target=serve_and_tell, args=(url, theirs))
    server.start()
    theirs.close()
    yield ours.recv()
    server.terminate()
    server.join()


@pytest.fixture
def token(url):
    with closing(Database(url)) as database:
        yield lambda role, name=None: credentials.new_token(database, name or role, role)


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


@pytest.fixture
def waiting(ledger):
    """Makes a run of two rounds that waits for a person."""

    def make(run_id, text="Needs a test.", **terms):
        ledger.open_run(run_id, objective=text, tasks={"api": "coder", "docs": "writer"}, **terms)
        for round, review in enumerate((failed("b", "api", summary=text), failed("b", summary=text)), 1):
            ledger.open_round(run_id, round, artifact=f"v{round}", panel=["a", "b"], content=f"{text}\nreturn {round}")
            ledger.submit_review(run_id, passed("a", issues=[{"criterion": "style", "blocking": False}]), round=round)
            step = ledger.submit_review(run_id, review, round=round)
        assert step.status == "human_review"
        return step

    return make
