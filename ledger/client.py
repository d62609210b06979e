"""The ledger for blocking code."""

import threading
from typing import TYPE_CHECKING, Self

from sqlalchemy import URL, Connection, Engine

from ledger.errors import InvalidInput
from ledger.files import FilePath
from ledger.methods.commands import Commands
from ledger.methods.feeds import Methods
from ledger.service.remote import Remote, transport_for
from ledger.store.connections.database import Database
from ledger.store.local import local_server
from ledger.store.writing.callers_transaction import callers_loop
from ledger.store.writing.run_cache import RunCache

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

    from ledger.store.local.server import LocalServer


class Ledger(Methods):
    """A ledger in a PostgreSQL database, or behind a server. It is safe across threads and after a fork.

    `timeout` bounds, in seconds, each wait for an answer and the time spent reconnecting.
    `pool_size` applies to a URL; an engine brings its own pool. A server takes a `token`.
    """

    def __init__(
        self, target: str | URL | Engine, /, *, token: str | None = None, timeout: float = 30, pool_size: int = 10
    ) -> None:
        self.url = target if isinstance(target, str) else None
        self._server: LocalServer | None = None
        self._tentative = RunCache(threading.RLock, committed=False)
        if transport := transport_for(target, token, timeout):
            vars(self).update(Remote(transport).methods())
            self._disconnect = transport.close
            return
        if isinstance(target, Engine) and target.dialect.is_async:
            raise InvalidInput("This engine is asynchronous. Give its AsyncEngine to AsyncLedger.")
        super().__init__(Database(target, timeout, pool_size))
        self._disconnect = self._database.close

    @classmethod
    def local(cls, path: FilePath, *, timeout: float = 30) -> Self:
        """A ledger on a private server in a folder. The server stops when its last user closes."""
        server = local_server(path)
        ledger = cls(server.url, timeout=timeout)
        server.start()
        ledger._server = server
        return ledger

    def using(self, connection: "Connection | Session") -> Commands:
        """The commands, inside the caller's transaction. Deadlocks and serialization failures pass through."""
        return Commands(callers_loop(connection, self._tentative))

    def close(self) -> None:
        self._disconnect()
        if self._server:
            self._server.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
