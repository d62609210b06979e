"""The commands that serve the pages and the API, and say who may use them."""

import signal
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any

import click

from ledger.cli.options import db_option
from ledger.cli.output import notice, say, table
from ledger.cli.target import database_url, server_and_token
from ledger.errors import InvalidInput
from ledger.extras import extra
from ledger.numbers import counted

if TYPE_CHECKING:
    from ledger.service.credentials import Role

port_option = click.option("--port", type=click.IntRange(0, 65535), default=8420, help="Default: 8420. 0 takes any.")


def serve_ledger(database: str, **options: Any) -> None:
    with extra("web", "Serving"):
        from ledger.web.server import serve

    def announce(address: str, link: str | None) -> None:
        notice(f"Serving on {address}. Press Ctrl-C to stop.")
        if link:
            notice("Sign in with this link. It works once, within an hour:")
            say(link)

    # However it is told to end, it unwinds, so that a local server stops with it. A hang-up goes the way of SIGTERM,
    # which uvicorn takes over while it runs: an exception raised within its loop could be swallowed.
    if signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    with suppress(KeyboardInterrupt):
        serve(database, announce, **options)


@click.command()
@port_option
@click.option("--host", default="127.0.0.1", help="The address to listen on. Default: loopback.")
@click.option("--url", metavar="URL", help="Where people reach it, if that is through a proxy or by another name.")
@click.option("--link/--no-link", default=True, help="Print a sign-in link for you, as an approver.")
@db_option
def serve(db: str | None, **options: Any) -> None:
    """Serve the inbox and the HTTP API."""
    with database_url(db, may_create=True) as url:
        serve_ledger(url, **options)


@click.command()
@click.argument("name", required=False)
@click.option(
    "--role", type=click.Choice(["auditor", "approver", "reviewer", "orchestrator", "deployer"], case_sensitive=False)
)
@click.option("--gate", "gates", multiple=True, metavar="NAME", help="Confine it to this gate. It can be repeated.")
@click.option("--speaks-for", "seats", multiple=True, metavar="SEAT", help="Let it answer for this seat there, too.")
@click.option("--revoke", is_flag=True, help="End this name's tokens and sessions.")
@db_option
def token(
    name: str | None, role: "Role | None", gates: tuple[str, ...], seats: tuple[str, ...], revoke: bool, db: str | None
) -> None:
    """Print a new token, revoke a name's, or list the names.

    NAME is recorded as the author of whatever the token does. This takes the login that owns the ledger.
    """
    from ledger.protocol.gate_streams import stream_of
    from ledger.service import credentials
    from ledger.store.connections.database import Database
    from ledger.store.writing.streams import read_stream

    if (role is not None) + revoke != (name is not None) or ((gates or seats) and not role):
        raise click.UsageError("Give NAME with either --role or --revoke, or nothing to list the names.")
    with database_url(db, may_create=role is not None) as url, closing(Database(url)) as database:
        if name is None:
            table(("name", "role", "gates", "speaks for", "made (UTC)"), credentials.tokens(database))
        elif role:
            say(credentials.new_token(database, name, role, gates, seats))
            for gate in (gate for gate in gates if not read_stream(database, stream_of(gate))):
                notice(f"There is no gate {gate!r} yet, so the token can do nothing there.")
        elif ended := credentials.revoke(database, name):
            notice(f"Ended {counted(ended, 'credential')} of {name!r}.")
        else:
            raise InvalidInput(f"{name!r} has no token or session. `review-ledger token` lists the names.")


@click.command()
@db_option
def mcp(db: str | None) -> None:
    """Give an agent its token's methods as MCP tools.

    It speaks over standard input and output, and needs a server's URL and LEDGER_TOKEN.
    """
    import asyncio

    with extra("mcp", "MCP"):
        from ledger.service import mcp_server
    from ledger.service.transport import Transport

    if not (server := server_and_token(db)):
        raise InvalidInput("An agent gets a token, and no database. Set LEDGER_URL to a server, and LEDGER_TOKEN.")
    with closing(Transport(*server, timeout=30)) as transport:
        asyncio.run(mcp_server.serve(transport))


COMMANDS = (serve, token, mcp)
