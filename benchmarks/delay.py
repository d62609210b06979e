"""A proxy, in a process of its own, that makes every round trip to a server take longer."""

import multiprocessing
import select
import socket
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import perf_counter

from sqlalchemy import make_url

from ledger.store.connections.urls import connection_parameters


def _connect(host: str, port: str) -> socket.socket:
    if not host.startswith("/"):
        return socket.create_connection((host, int(port)))
    server = socket.socket(socket.AF_UNIX)
    server.connect(f"{host}/.s.PGSQL.{port}")
    return server


def _relay(listener: socket.socket, host: str, port: str, seconds: float) -> None:
    """Replies are held back. It uses select, whose time limit is finer than a millisecond."""
    peers: dict[socket.socket, socket.socket] = {}
    clients: set[socket.socket] = set()
    held: deque[tuple[float, socket.socket, bytes]] = deque()
    while True:
        limit = max(held[0][0] - perf_counter(), 0) if held else None
        for source in select.select([listener, *peers], [], [], limit)[0]:
            if source is listener:
                client, server = listener.accept()[0], _connect(host, port)
                peers |= {client: server, server: client}
                clients.add(client)
            elif source in peers:
                data = b""
                with suppress(OSError):
                    data = source.recv(1 << 20)
                if not data:
                    del peers[peers.pop(source)]
                    clients.discard(source)
                elif source in clients:
                    peers[source].sendall(data)
                else:
                    held.append((perf_counter() + seconds, peers[source], data))
        while held and held[0][0] <= perf_counter():
            _, client, data = held.popleft()
            with suppress(OSError):
                client.sendall(data)


@contextmanager
def delayed(url: str, seconds: float) -> Iterator[str]:
    """The URL of the same database, behind the proxy."""
    given = connection_parameters(url)
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        listener = socket.create_server(f"{folder}/.s.PGSQL.5432", family=socket.AF_UNIX)
        arguments = (listener, given["host"], given.get("port", "5432"), seconds)
        process = multiprocessing.get_context("spawn").Process(target=_relay, args=arguments, daemon=True)
        process.start()
        try:
            behind = make_url(url)._replace(host=None, port=None).set(query={"host": folder, "port": "5432"})
            yield behind.render_as_string(hide_password=False)
        finally:
            process.kill()
            process.join()
            listener.close()
