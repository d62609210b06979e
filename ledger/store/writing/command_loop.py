"""Commands in the ledger's own transactions. Contention and lost connections are handled here."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Protocol, TypeVar

from ledger.errors import Unavailable
from ledger.protocol.events.kinds import AnyCommand
from ledger.protocol.events.traits import NOTES
from ledger.protocol.step import Step
from ledger.retries import Interrupted, retrying
from ledger.store.connections.database import Database
from ledger.store.connections.session import Rows, Session
from ledger.store.records import records
from ledger.store.writing.appends import append_one
from ledger.store.writing.call import Call, read_status
from ledger.store.writing.run_cache import RunCache
from ledger.store.writing.shared_commits import SharedCommits
from ledger.store.writing.streams import Head, Stream

T = TypeVar("T")

_MAY_WAIT_AT_THE_SERVER = 2  # for a run's lock. Others pause and try again, so locked runs cannot drain the pool.


class Executor(Protocol):
    def execute(self, run_id: str, command: AnyCommand) -> Step: ...
    def execute_if_free(self, run_id: str, command: AnyCommand) -> Step | None: ...
    def status(self, run_id: str, by_user: bool = True) -> Step: ...
    def heed_losses(self, recorded: Mapping[str, Rows]) -> None: ...
    def require_fresh_reads(self) -> None: ...
    @property
    def session(self) -> Session: ...


class _OneTry(Session):
    """The loop below repeats a whole attempt, and not its statements."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def rows(self, sql: str, params: Sequence[Any] = (), prepare: bool = False) -> Rows:
        return self._database.once(sql, params, prepare)


class CommandLoop:
    def __init__(self, database: Database) -> None:
        self.session = database
        self._one_try = _OneTry(database)
        # A caller who was alone may be waiting too, and one connection is to stay free.
        self._may_wait = min(_MAY_WAIT_AT_THE_SERVER, database.pool_size - 2)
        self._start()

    def _start(self) -> None:
        """Also after a fork: a lock that another thread held then is never released."""
        self._runs = RunCache(self.session.runtime.lock, committed=True)
        self._shared = SharedCommits(self.session)
        self._waiting: set[Call] = set()
        self._forks = self.session.forks

    def _on(self, run_id: str, seconds: float, work: Callable[[Stream], T]) -> T | None:
        if self._forks != self.session.forks:
            self._start()
        return self._runs.on(run_id, seconds, work)

    def execute(self, run_id: str, command: AnyCommand) -> Step:
        if step := self._on(run_id, self.session.timeout, partial(self._execute, command)):
            return step
        raise Unavailable(f"earlier calls on run {run_id!r} are still waiting for it.")

    def _execute(self, command: AnyCommand, stream: Stream) -> Step:
        call, database = Call(stream, command), self.session
        try:
            return retrying(partial(self._attempts, call), database.timeout, database.runtime.sleep)
        except Unavailable as failure:
            unsure = bool(call.unanswered)
            raise Unavailable(failure.cause, unsure, not unsure or command.type not in NOTES) from None

    def _attempts(self, call: Call) -> Step:
        """First on what we hold, in one round trip. Then after catching up. Then under the run's lock."""
        step = None
        if call.command.type != "text.redacted":  # That rewrites a whole run, which nobody else should wait for.
            if call.may_skip_reading:
                step = call.attempt(self._one_try, self._shared.append, catch_up=False)
            step = step or call.attempt(self._one_try, self._shared.append, catch_up=True)
        if step := step or self._locked(call):
            return step
        raise Interrupted("the run stayed locked, or kept changing.")

    def _locked(self, call: Call) -> Step | None:
        try:
            self._waiting.add(call)
            # If this process stalls, the server frees the run for the others.
            limits = [f"idle_in_transaction_session_timeout = {int(self.session.timeout * 1000) + 1}"]
            if len(self._waiting) > self._may_wait:
                if call.command.type != "text.redacted":  # That has no other way in.
                    return None
                limits.append("lock_timeout = 20")
            with self.session.connection() as connection:
                connection.begin("ISOLATION LEVEL READ COMMITTED", *limits)
                step = call.attempt(connection, partial(append_one, connection), catch_up=True, lock=True)
                connection.commit()
                return step
        finally:
            self._waiting.discard(call)

    def execute_if_free(self, run_id: str, command: AnyCommand) -> Step | None:
        """None, without waiting, if someone holds the run or it has lost events."""

        def work(stream: Stream) -> Step | None:
            attempt = partial(Call(stream, command).attempt_if_free, self._one_try)
            return retrying(attempt, self.session.timeout, self.session.runtime.sleep)

        return self._on(run_id, 0, work)

    def status(self, run_id: str, by_user: bool = True) -> Step:
        # The cached state's holder may be waiting for our own caller, so we never wait for it.
        read = partial(read_status, self.session, by_user=by_user)
        return self._on(run_id, 0, read) or read(Stream(run_id))

    def heed_losses(self, recorded: Mapping[str, Rows]) -> None:
        """For a caller that has read these runs' events itself."""
        for run_id, rows in recorded.items():
            head, loss = self._runs.seen(run_id)
            if loss or (head and all((record.seq, record.hash) != head for record in records(rows))):
                self._catch_up(run_id)

    def require_fresh_reads(self) -> None:
        """Each of our statements sees all that was committed before it."""

    def remember(self, heads: Mapping[str, Head]) -> None:
        """For an import, which has committed these."""
        for run_id in self._runs.remember(heads):
            self._catch_up(run_id)

    def _catch_up(self, run_id: str) -> None:
        def work(stream: Stream) -> None:
            stream.catch_up(self.session)
            stream.heed_loss()

        self._on(run_id, self.session.timeout, work)
