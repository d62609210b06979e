"""The library's methods, carried out by a server. Each comes from the signature of the method itself."""

import inspect
import math
import time
from collections.abc import Callable, Generator, Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter, ValidationError

from ledger.addresses import is_server
from ledger.errors import DatabaseError, InvalidInput
from ledger.methods.feeds import Methods
from ledger.protocol import commands
from ledger.protocol.events.kinds import RecordedEvent
from ledger.protocol.fields import check_seconds
from ledger.protocol.model import Model, require
from ledger.protocol.step import Step
from ledger.results import Result
from ledger.service.roles import SERVED
from ledger.service.signatures import LONGEST_WAIT, MOST_ITEMS, SCANS, alternatives, signature_of
from ledger.store.connections.database import LONG_STATEMENT
from ledger.store.delivery.polling import check_wait, has_changed
from ledger.store.delivery.subscriptions import Delivery

if TYPE_CHECKING:
    from ledger.service.transport import Await, Transport


def transport_for(
    target: object, token: str | None, timeout: float, wait_for: "Await | None" = None
) -> "Transport | None":
    """None if the target is a database."""
    if not is_server(target):
        if token is not None:
            raise InvalidInput("A token is for a server, whose URL starts with https://. Leave it out for a database.")
        return None
    from ledger.service.transport import Transport  # A client of the database is spared the import.

    return Transport(str(target), token, check_seconds("timeout", timeout), wait_for)


def not_served(name: str) -> InvalidInput:
    return InvalidInput(f"No server offers {name}. It takes a login to the database, so give that URL instead.")


def _refuse(name: str, *args: object, **kwargs: object) -> None:
    raise not_served(name)


def _as_json(name: str, value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Model):
        return value.model_dump(mode="json", exclude_unset=True)  # `what_if` goes by which fields are set.
    if isinstance(value, Result):
        return value.to_dict()
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return {key: _as_json(name, item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, bytes | Mapping):
        return [_as_json(name, item) for item in value]
    raise InvalidInput(f"{name} holds a {type(value).__name__}, which it cannot take. Nothing was written.")


@cache
def _adapter(name: str) -> TypeAdapter[Any]:
    return TypeAdapter(signature_of(name).returns)


_python_signature = cache(inspect.signature)


class Remote:
    def __init__(self, transport: "Transport") -> None:
        self._transport = transport

    def methods(self) -> dict[str, Callable[..., Any]]:
        """One for each of the library's. Those that no server offers say so."""
        names = [name for name in dir(Methods) if not name.startswith("_")]
        found: dict[str, Callable[..., Any]] = {
            name: partial(self._call if name in SERVED else _refuse, name) for name in (*names, "using")
        }
        return found | {
            "runs": self._runs,
            "wait": self._wait,
            "consume": self._consume,
            "_status_keeping_loss": partial(self._wait, timeout=0),
        }

    def _call(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        """What is left out, such as `by`, is the server's to fill in or to miss."""
        signature = signature_of(name)
        given = dict(_python_signature(signature.method).bind_partial(None, *args, **kwargs).arguments)
        if name == "record_review_error" and "error" in given:
            given = commands.failed_try(given["error"], given)
        arguments = {key: value for key, value in given.items() if key in signature.parameters}
        for key, value in arguments.items():
            kind = alternatives(signature.parameters[key].type)[0]
            if value is not None and isinstance(kind, type) and issubclass(kind, Model):
                require(key, value, kind)
        return self._send(name, arguments, LONG_STATEMENT if name in SCANS else 0)

    def _send(self, name: str, arguments: Mapping[str, Any], patience: float = 0) -> Any:
        answer = self._transport.call(name, {key: _as_json(key, value) for key, value in arguments.items()}, patience)
        try:
            return _adapter(name).validate_python(
                answer | {"records": answer["events"]} if name == "replay" else answer
            )
        except ValidationError:
            raise DatabaseError(
                f"The server's answer to {name} is not of this release. Use the same on both."
            ) from None

    def _runs(self, **wanted: Any) -> Generator[Any]:
        while True:
            yield from (page := self._send("runs", wanted))
            if len(page) < MOST_ITEMS:
                return
            wanted["after"] = page[-1].run_id

    def _wait(self, run_id: str, *, timeout: float | None = None, since: Step | None = None) -> Step:
        """A server waits only so long at a time."""
        end = time.monotonic() + (math.inf if timeout is None else check_wait("timeout", timeout))
        while True:
            seconds = min(max(end - time.monotonic(), 0), LONGEST_WAIT) if since else 0
            step: Step = self._send("wait", {"run_id": run_id, "timeout": seconds, "since": _slim(since)}, seconds)
            since = since or step
            if has_changed(step, since) or time.monotonic() >= end:
                return step

    def _consume(self, name: str, *, wait: float = 0, lease: float = 30) -> Generator[Delivery[None]]:
        """A server keeps no lease, and sends again what is not acknowledged. Each event is yielded once."""
        end, seen = time.monotonic() + check_wait("wait", wait), set[tuple[str, int]]()
        while True:
            seconds = 0 if seen else min(max(end - time.monotonic(), 0), LONGEST_WAIT)
            sent: list[RecordedEvent] = self._send("consume", {"name": name, "wait": seconds, "lease": lease}, seconds)
            new = [event for event in sent if (event.run_id, event.seq) not in seen]
            if not new and (seen or time.monotonic() >= end):
                return
            for event in new:
                seen.add((event.run_id, event.seq))
                yield Delivery.of(event, partial(self._call, "acknowledge", name, event))


def _slim(step: Step | None) -> Step | None:
    """Only its status counts, and its text could be more than a request may hold."""
    if not isinstance(step, Step):
        return step
    lists = ("reworks", "open_issues", "carried_issues", "checks", "reviews", "errors", "events", "exceptions")
    nothing: dict[str, Any] = dict.fromkeys(lists, ())
    return replace(step, content="", verdict=None, **nothing)
