"""What is checked once on each connection, before its first use."""

from ledger.errors import DatabaseError
from ledger.store.connections.failures import NoSuchFunction
from ledger.store.connections.session import Session
from ledger.store.schema.version import SCHEMA_VERSION, wrong_schema

_ASK = "SELECT pg_catalog.pg_backend_pid(), pg_catalog.current_setting('client_encoding'), ledger.schema_version()"


def check_connection(session: Session) -> int:
    """Returns the id of the server's process."""
    try:
        [(backend, encoding, version)] = session.rows(_ASK)
    except NoSuchFunction:
        raise wrong_schema(None) from None
    if encoding != "UTF8":
        raise DatabaseError(
            f"The connection's client_encoding is {encoding}, which cannot carry every review. Nothing was written. "
            "Create the engine with client_encoding='utf8', or give the ledger a URL."
        )
    is_later = version > SCHEMA_VERSION
    if version != SCHEMA_VERSION and not (is_later and _oldest_client(session) <= SCHEMA_VERSION):
        raise wrong_schema(version)
    return int(backend)


def _oldest_client(session: Session) -> str:
    return str(session.rows("SELECT ledger.oldest_client()")[0][0])
