"""The ledger for asyncio: the same methods, awaited."""

import asyncio
import threading
import weakref
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Coroutine, Generator
from contextlib import aclosing
from functools import partial, wraps
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar, Unpack, cast

from sqlalchemy import URL
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, AsyncSession, async_scoped_session

from ledger.errors import InvalidInput
from ledger.files import FilePath
from ledger.methods.audits import Audits
from ledger.methods.commands import Commands
from ledger.methods.feeds import Methods
from ledger.protocol.events.kinds import RecordedEvent
from ledger.protocol.step import Step
from ledger.queries.listing import RunFilter, RunSummary
from ledger.service.remote import Remote, not_served, transport_for
from ledger.store.connections.async_runtime import AsyncRuntime, Bridge
from ledger.store.connections.database import Database
from ledger.store.connections.internals import block_on, run_blocking
from ledger.store.delivery.consuming import Consumer
from ledger.store.delivery.subscriptions import Delivery
from ledger.store.local import local_server
from ledger.store.writing.callers_transaction import CallersLoop, callers_loop
from ledger.store.writing.run_cache import RunCache

if TYPE_CHECKING:
    from ledger.store.local.server import LocalServer

P = ParamSpec("P")
R = TypeVar("R")
Later = Coroutine[Any, Any, R]


def _on_the_loop(method: Callable[Concatenate[Commands, P], R]) -> Callable[Concatenate["AsyncCommands", P], Later[R]]:
    name = method.__name__

    @wraps(method)
    async def awaited(self: "AsyncCommands", /, *args: P.args, **kwargs: P.kwargs) -> R:
        if self._unstarted:
            await self._start()
        call: Callable[..., R] = getattr(self._commands, name)
        return await run_blocking(partial(call, *args, **kwargs))

    return awaited


def _in_a_thread(method: Callable[Concatenate[Audits, P], R]) -> Callable[Concatenate["AsyncLedger", P], Later[R]]:
    @wraps(method)
    async def awaited(self: "AsyncLedger", /, *args: P.args, **kwargs: P.kwargs) -> R:
        if self._is_remote:
            call: Callable[..., R] = getattr(self._methods, method.__name__)
            return await run_blocking(partial(call, *args, **kwargs))
        await self._start()
        bridge = Bridge(self._methods._database)
        try:
            return await asyncio.to_thread(method, Audits(bridge, self._methods._loop), *args, **kwargs)
        finally:
            bridge.cancelled = True  # The thread stops at its next statement.

    return awaited


class AsyncCommands:
    """A cancelled command is recorded whole or not at all."""

    def __init__(self, commands: Commands) -> None:
        self._commands = commands
        self._unstarted: LocalServer | None = None

    async def _start(self) -> None:
        if server := self._unstarted:
            await asyncio.to_thread(server.start)
            self._unstarted = None

    open_run = _on_the_loop(Commands.open_run)
    open_round = _on_the_loop(Commands.open_round)
    record_check = _on_the_loop(Commands.record_check)
    submit_review = _on_the_loop(Commands.submit_review)
    record_review_error = _on_the_loop(Commands.record_review_error)
    close_round = _on_the_loop(Commands.close_round)
    expire_overdue = _on_the_loop(Commands.expire_overdue)
    record_human_decision = _on_the_loop(Commands.record_human_decision)
    waive = _on_the_loop(Commands.waive)
    record_release = _on_the_loop(Commands.record_release)
    set_gate = _on_the_loop(Commands.set_gate)
    gate = _on_the_loop(Commands.gate)
    clearance = _on_the_loop(Commands.clearance)
    release_if_cleared = _on_the_loop(Commands.release_if_cleared)
    queue = _on_the_loop(Commands.queue)
    annotate = _on_the_loop(Commands.annotate)
    reattribute = _on_the_loop(Commands.reattribute)
    redact = _on_the_loop(Commands.redact)
    status = _on_the_loop(Commands.status)
    _status_keeping_loss = _on_the_loop(Commands._status_keeping_loss)
    replay = _on_the_loop(Commands.replay)
    subscribe = _on_the_loop(Commands.subscribe)
    unsubscribe = _on_the_loop(Commands.unsubscribe)
    acknowledge = _on_the_loop(Commands.acknowledge)


class AsyncLedger(AsyncCommands):
    """`Ledger` for one event loop. It takes a URL or an AsyncEngine, or a server's URL and a token."""

    def __init__(
        self, target: str | URL | AsyncEngine, /, *, token: str | None = None, timeout: float = 30, pool_size: int = 10
    ) -> None:
        if not isinstance(target, str | URL | AsyncEngine):
            raise InvalidInput(f"AsyncLedger got a {type(target).__name__}. Give it a URL or an AsyncEngine.")
        transport = transport_for(target, token, timeout, block_on)
        self._is_remote = transport is not None
        if transport:
            self._methods = cast(Methods, SimpleNamespace(**Remote(transport).methods()))
            self._disconnect = transport.close
        else:
            source = target.sync_engine if isinstance(target, AsyncEngine) else target
            self._methods = Methods(Database(source, timeout, pool_size, AsyncRuntime()))
            self._disconnect = self._methods._database.close
        super().__init__(self._methods)
        self.url = target if isinstance(target, str) else None
        self._tentative = RunCache(threading.RLock, committed=False)
        self._server: LocalServer | None = None
        self._dropped: list[Consumer] = []

    @classmethod
    def local(cls, path: FilePath, *, timeout: float = 30) -> Self:
        """A ledger on a private server in a folder. The server starts, off the loop, on entry or first use."""
        server = local_server(path)
        ledger = cls(server.url, timeout=timeout)
        ledger._server = ledger._unstarted = server
        return ledger

    def using(self, connection: AsyncConnection | AsyncSession | async_scoped_session[Any]) -> AsyncCommands:
        """The commands, inside the caller's transaction. Deadlocks and serialization failures pass through."""
        if self._is_remote:
            raise not_served("using")
        if isinstance(connection, async_scoped_session):
            scoped = connection  # Each call takes the session of the task that makes it.
            return AsyncCommands(Commands(CallersLoop(lambda: scoped().sync_session.connection(), self._tentative)))
        inner = getattr(connection, "sync_session", None) or getattr(connection, "sync_connection", None)
        if inner is None:
            raise InvalidInput(
                f"using() got a {type(connection).__name__}. Give an AsyncSession or an open AsyncConnection."
            )
        return AsyncCommands(Commands(callers_loop(inner, self._tentative)))

    def consume(self, name: str, *, wait: float = 0, lease: float = 30) -> AsyncGenerator[Delivery[Later[None]]]:
        """As `Ledger.consume`. Await each event's `ack()`."""
        consumer = None if self._is_remote else Consumer(self._methods._database, name, wait, lease)
        source: Generator[RecordedEvent] = consumer.events() if consumer else self._methods.consume(name, wait=wait)

        async def deliveries() -> AsyncGenerator[Delivery[Later[None]]]:
            await self._end_dropped_leases()
            async with aclosing(self._iterate(source)) as events:
                async for event in events:
                    yield Delivery.of(event, partial(self.acknowledge, name, event))

        iterator = deliveries()
        if consumer:
            weakref.finalize(iterator, self._dropped.append, consumer)
        return iterator

    async def _end_dropped_leases(self) -> None:
        """After a `break`, asyncio closes the iterator in its own time, which is too late for the next one."""
        while self._dropped:
            await run_blocking(self._dropped.pop().release)

    def runs(self, **wanted: Unpack[RunFilter]) -> AsyncIterator[RunSummary]:
        """As `Ledger.runs`."""
        return self._iterate(self._methods.runs(**wanted))

    async def wait(self, run_id: str, *, timeout: float | None = None, since: Step | None = None) -> Step:
        """As `Ledger.wait`."""
        await self._start()
        return await run_blocking(self._methods.wait, run_id, timeout=timeout, since=since)

    async def _iterate(self, items: Generator[R]) -> AsyncGenerator[R]:
        await self._start()
        try:
            while (item := await run_blocking(next, items, None)) is not None:
                yield item
        finally:
            await run_blocking(items.close)

    explain = _in_a_thread(Audits.explain)
    what_if = _in_a_thread(Audits.what_if)
    calibrate = _in_a_thread(Audits.calibrate)
    replay_all = _in_a_thread(Audits.replay_all)
    verify = _in_a_thread(Audits.verify)
    checkpoint = _in_a_thread(Audits.checkpoint)
    export = _in_a_thread(Audits.export)
    report = _in_a_thread(Audits.report)
    import_file = _in_a_thread(Audits.import_file)
    rebuild = _in_a_thread(Audits.rebuild)

    async def close(self) -> None:
        await run_blocking(self._disconnect)
        if self._server:
            await asyncio.to_thread(self._server.close)

    async def __aenter__(self) -> Self:
        await self._start()
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()
