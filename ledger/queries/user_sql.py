"""One read-only query, with every value as PostgreSQL prints it."""

from collections.abc import Iterator

import psycopg

from ledger.errors import InvalidInput, SchemaError, Unavailable
from ledger.store.connections.database import Database
from ledger.store.connections.failures import translated
from ledger.store.connections.urls import connection_parameters

Row = list[str | None]


def query(url: str, sql: str) -> Iterator[Row]:
    """The column names, then the rows."""
    database = Database(url)
    try:
        database.rows("SELECT")  # A missing schema gets its own message.
        # A cursor takes one SELECT and nothing else, so a query cannot end the transaction and go on to write.
        with psycopg.connect(**connection_parameters(url)) as connection, connection.cursor("query") as cursor:
            connection.read_only = True
            connection.execute("SET LOCAL jit = off; SET LOCAL cursor_tuple_fraction = 1")
            cursor.execute(sql.encode(errors="replace"))
            yield [column.name for column in cursor.description or ()]
            fetching = connection.cursor()
            for _ in fetching.stream('FETCH ALL FROM "query"'):  # Row by row, since one row can be large.
                if row := fetching.pgresult:
                    values = (row.get_value(0, column) for column in range(row.nfields))
                    yield [None if value is None else bytes(value).decode() for value in values]
            connection.rollback()
    except psycopg.Error as error:
        failure = translated(error)
        if isinstance(failure, SchemaError):
            raise failure from None
        if isinstance(failure, Unavailable) and error.sqlstate != "25006":
            raise Unavailable(failure.cause) from None
        said = " ".join(filter(None, (f"{error.diag.message_primary or error}.", error.diag.message_hint)))
        raise InvalidInput(f"The query failed: {said}\nGive one SELECT; the views are in the schema ledger.") from None
    finally:
        database.close()
