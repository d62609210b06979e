"""Commands inside a transaction that the caller opened, and will commit or roll back."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from sqlalchemy import Connection, exc

from ledger.errors import InvalidInput
from ledger.protocol.events.kinds import AnyCommand
from ledger.protocol.step import Step
from ledger.store.connections.alchemy import execute, require_driver
from ledger.store.connections.failures import sqlstate_of, translated
from ledger.store.connections.first_use import check_connection
from ledger.store.connections.session import Rows, Session
from ledger.store.writing.appends import append_one
from ledger.store.writing.call import Call, read_status
from ledger.store.writing.run_cache import RunCache
from ledger.store.writing.streams import Stream


class _Checked(Session):
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def rows(self, sql: str, params: Sequence[Any] = (), prepare: bool = False) -> Rows:
        try:
            return execute(self._connection, sql, params)
        except exc.DBAPIError as error:
            if sqlstate_of(error).startswith(("LG", "42501", "3F000", "42883")):
                raise translated(error) from None
            # Deadlocks and serialization failures are the caller's to retry. The parameters hold a review's text.
            error.hide_parameters = True
            raise


class CallersSession(Session):
    def __init__(self, connection: Callable[[], Connection]) -> None:
        self._connection = connection

    def rows(self, sql: str, params: Sequence[Any] = (), prepare: bool = False) -> Rows:
        connection = self._connection()
        session = _Checked(connection)
        if "ledger" not in connection.info:
            require_driver(connection.dialect)
            connection.info["ledger"] = check_connection(session)
        return session.rows(sql, params)


class CallersLoop:
    """Its states may have been rolled back since, so they stay apart from the ledger's own cache."""

    def __init__(self, connection: Callable[[], Connection], runs: RunCache) -> None:
        self.session = CallersSession(connection)
        self._runs = runs

    def _on(self, run_id: str, work: Callable[[Stream], Step]) -> Step:
        # The cached state's holder may be waiting for this very transaction, so we never wait for it.
        return self._runs.on(run_id, 0, work) or work(Stream(run_id))

    def execute(self, run_id: str, command: AnyCommand) -> Step:
        def work(stream: Stream) -> Step:
            call, send = Call(stream, command), partial(append_one, self.session)
            step = call.attempt(self.session, send, catch_up=False) if call.may_skip_reading else None
            # Under the lock this takes one pass, or two if the run did not exist yet and so had no row to lock.
            while not step:
                step = call.attempt(self.session, send, catch_up=True, lock=True)
            return step

        return self._on(run_id, work)

    def execute_if_free(self, run_id: str, command: AnyCommand) -> Step | None:
        return Call(Stream(run_id), command).attempt_if_free(self.session)

    def heed_losses(self, recorded: Mapping[str, Rows]) -> None:
        """What vanishes here may just have been rolled back."""

    def require_fresh_reads(self) -> None:
        [(level,)] = self.session.rows("SELECT current_setting('transaction_isolation')")
        if level != "read committed":
            raise InvalidInput(
                f"This transaction is {level}, so it may not see the latest objection. Nothing was written. "
                "Ask for a clearance in one that is read committed, or outside it."
            )

    def status(self, run_id: str, by_user: bool = True) -> Step:
        return self._on(run_id, partial(read_status, self.session, by_user=by_user))


def callers_loop(connection: object, runs: RunCache) -> CallersLoop:
    if isinstance(connection, Connection):
        return CallersLoop(lambda: connection, runs)
    from sqlalchemy.orm import Session, scoped_session  # The ORM takes a while to import.

    if isinstance(connection, Session | scoped_session):
        return CallersLoop(connection.connection, runs)
    raise InvalidInput(
        f"using() got a {type(connection).__name__}. Give Ledger a SQLAlchemy Connection or Session, "
        "and AsyncLedger an AsyncConnection or AsyncSession."
    )
