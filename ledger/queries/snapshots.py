"""Reading the projections as of one moment."""

from collections.abc import Iterator
from contextlib import contextmanager

from ledger.store.connections.database import LONG_STATEMENT, Database
from ledger.store.connections.session import Session


@contextmanager
def snapshot(database: Database, limit: float = LONG_STATEMENT) -> Iterator[Session]:
    """It is refused while `migrate` has yet to fill them. `limit` is on each statement, in seconds."""
    with database.transaction() as connection:
        connection.limit = limit
        connection.rows("SELECT ledger.require_filled()")
        yield connection
