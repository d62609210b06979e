"""Calling a server's methods, with JSON in and out. It imports little, so that `gate check` starts quickly."""

import asyncio
import ipaddress
import json
import os
import re
import time
from collections.abc import Callable, Mapping
from typing import Any

import httpx

from ledger import errors
from ledger.errors import DatabaseError, InvalidInput, LedgerError, NotCleared, Unavailable
from ledger.retries import Disconnected, Interrupted, Unreachable, retrying

Await = Callable[[Any], Any]  # From blocking code on an event loop, it waits for an awaitable.

_is_token = re.compile("[!-~]{1,200}").fullmatch
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)
_OUTAGES = (429, 502, 503, 504)  # from a proxy


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _origin(url: str) -> httpx.URL:
    """No message quotes it, since it may hold a password."""
    try:
        origin = httpx.URL(url)
    except httpx.InvalidURL:
        origin = httpx.URL()
    if not origin.host or origin.userinfo or origin.query or origin.path.strip("/") or (origin.port or 0) > 65535:
        raise InvalidInput("A server's URL is a scheme and a host, as in https://ledger.example.org, and nothing more.")
    if origin.scheme == "http" and not _is_loopback(origin.host):
        raise InvalidInput(f"A token goes over plain HTTP only to this machine, and not to {origin.host!r}. Use https.")
    return origin


class Transport:
    def __init__(self, url: str, token: object, timeout: float, wait_for: Await | None = None) -> None:
        self._origin, self.timeout, self._wait_for = _origin(url), timeout, wait_for
        if not isinstance(token, str) or not _is_token(token.strip()):
            raise InvalidInput(
                "A server takes a token, as token= or in LEDGER_TOKEN, and there is no usable one. "
                "The ledger's owner makes one with `review-ledger token`."
            )
        self._headers = {"Authorization": f"Bearer {token.strip()}", "Content-Type": "application/json"}
        self._clients: dict[int, Any] = {}  # by process, since a child must not use its parent's connections
        self._has_connected = False

    def _client(self) -> Any:
        if (process := os.getpid()) not in self._clients:
            # Plain HTTP goes by no proxy, which would see the token; and it needs no certificates, which load slowly.
            is_tls = self._origin.scheme == "https"
            kind = httpx.AsyncClient if self._wait_for else httpx.Client
            self._clients.setdefault(process, kind(headers=self._headers, trust_env=is_tls, verify=is_tls))
        return self._clients[process]

    def close(self) -> None:
        if client := self._clients.pop(os.getpid(), None):
            self._wait_for(client.aclose()) if self._wait_for else client.close()

    def call(self, method: str, arguments: Mapping[str, Any], patience: float = 0) -> Any:
        """Any method may be sent again, since a repeat writes nothing. `patience` is for one that takes a while."""
        body = json.dumps(arguments, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")
        may_have_written = False

        def once() -> Any:
            nonlocal may_have_written
            try:
                return _result(self._request("POST", f"/api/v1/{method}", body, self.timeout + patience))
            except Unavailable as failure:
                may_have_written |= failure.may_have_written
                raise

        try:
            return retrying(once, self.timeout, self._sleep)
        except Unavailable as failure:
            raise Unavailable(failure.cause, may_have_written, failure.safe_to_repeat) from None

    def description(self) -> Any:
        """The OpenAPI document, which also lists the methods that this token may call."""
        return retrying(
            lambda: _result(self._request("GET", "/openapi.json", None, self.timeout)), self.timeout, self._sleep
        )

    def _sleep(self, seconds: float) -> None:
        self._wait_for(asyncio.sleep(seconds)) if self._wait_for else time.sleep(seconds)

    def _request(self, verb: str, path: str, body: bytes | None, seconds: float) -> httpx.Response:
        try:
            sent = self._client().request(verb, self._origin.copy_with(path=path), content=body, timeout=seconds)
            response: httpx.Response = self._wait_for(sent) if self._wait_for else sent
        except httpx.RequestError as error:
            cause = f"the server at {self._origin.netloc.decode()} gave no answer ({error or type(error).__name__})."
            if not isinstance(error, _NEVER_SENT):
                raise Disconnected(cause, may_have_written=True) from None
            if not self._has_connected:  # More likely a wrong URL than an outage.
                raise Unavailable(f"{cause} Check the URL, and that the server is up.") from None
            raise Unreachable(cause) from None
        self._has_connected = True
        return response


def _result(response: httpx.Response) -> Any:
    status = response.status_code
    try:
        body = response.json()
    except ValueError:
        raise _failure_of_a_proxy(status) from None
    if status == 200:
        return body
    kind = getattr(errors, str(body.get("error")), None) if isinstance(body, dict) else None
    if kind is Unavailable:
        outage = Interrupted if body.get("safe_to_repeat") else Unavailable
        raise outage(body["message"], bool(body.get("may_have_written")), bool(body.get("safe_to_repeat")))
    if kind is NotCleared:
        raise NotCleared(body["reasons"])
    if isinstance(kind, type) and issubclass(kind, LedgerError):
        raise kind(body["message"])
    raise _failure_of_a_proxy(status)


def _failure_of_a_proxy(status: int) -> LedgerError:
    """Or of anything else that does not answer as our server does."""
    if status in _OUTAGES:
        return Disconnected(f"the server answered with status {status}.", may_have_written=True)
    if status == 413:
        return InvalidInput("This request is larger than the server takes. Nothing was written. Send less text.")
    if 300 <= status < 400:
        return DatabaseError("The server redirects, and a token follows no redirect. Give the URL that it leads to.")
    return DatabaseError(
        f"The server answered with status {status}, and not as review-ledger does. Check the URL, that it is the one "
        "which `serve --url` names, and the server's log."
    )
