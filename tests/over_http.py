"""A server for a test, and a client of it that has whichever token a call needs."""

from contextlib import closing, contextmanager

from ledger.service import credentials
from ledger.service.roles import METHODS
from ledger.service.signatures import signature_of
from ledger.store.connections.database import Database
from ledger.web.server import serve
from tests.support import PRELOADED


def _serve_and_tell(url, pipe):
    serve(url, lambda address, _: pipe.send(address), port=0)


@contextmanager
def running_server(url):
    ours, theirs = PRELOADED.Pipe()
    server = PRELOADED.Process(target=_serve_and_tell, args=(url, theirs))
    server.start()
    theirs.close()
    try:
        yield ours.recv()
    finally:
        server.kill()
        server.join()


def new_token(url, role, name=None, **confined):
    with closing(Database(url)) as database:
        return credentials.new_token(database, name or role, role, **confined)


class WithEveryToken:
    """What no server offers goes to the database."""

    def __init__(self, direct, open_with):
        self._direct, self._open_with, self._clients = direct, open_with, {}

    def __getattr__(self, name):
        role = next((role for role in ("orchestrator", "approver") if name in METHODS[role]), None)
        if not role:
            return getattr(self._direct, name)

        def call(*args, **kwargs):
            who = role, kwargs.get("by") or role if "by" in signature_of(name).parameters else role
            if who not in self._clients:
                self._clients[who] = self._open_with(new_token(self._direct.url, *who))
            return getattr(self._clients[who], name)(*args, **kwargs)

        return call
