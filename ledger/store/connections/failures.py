"""What the driver's errors mean to a user of the ledger."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from sqlalchemy import exc

from ledger.errors import (
    DatabaseError,
    InvalidInput,
    LedgerError,
    NotPermitted,
    SchemaError,
    Unavailable,
    UnreadableRecord,
)
from ledger.retries import Disconnected, Interrupted, Locked, Unreachable
from ledger.store.schema.version import wrong_schema

DRIVER_ERRORS = (psycopg.Error, exc.DBAPIError)


class NoSuchFunction(DatabaseError):
    """Or no such schema."""


class DuplicateKey(DatabaseError):
    """Someone else wrote the same key first."""


class BadData(DatabaseError):
    """A value does not have the type that a statement needs."""


@contextmanager
def perhaps_written() -> Iterator[None]:
    """For writes that are safe to repeat, and that an outage may have let through."""
    try:
        yield
    except Unavailable as failure:
        raise Unavailable(failure.cause, may_have_written=True) from None


def _from_the_driver(error: BaseException) -> BaseException:
    return error.orig if isinstance(error, exc.DBAPIError) and error.orig else error


def sqlstate_of(error: BaseException) -> str:
    error = _from_the_driver(error)
    return getattr(error, "sqlstate", None) or getattr(error, "pgcode", None) or ""


def _message_of(error: BaseException) -> str:
    """The primary message alone: the detail and the context can quote a review."""
    error = _from_the_driver(error)
    of_psycopg = getattr(getattr(error, "diag", None), "message_primary", None)
    of_asyncpg = getattr(error.__cause__ or error, "message", None)
    return of_psycopg or of_asyncpg or " ".join(str(error).split()) or "the connection was lost"


# libpq gives no SQLSTATE for a failure to connect.
_is_refused_login = re.compile(
    "authentication failed|no password supplied|pg_hba.conf|permission denied for database|not permitted to log in"
    '|role ".*" does not exist|no such user'
).search
_is_unknown_database = re.compile('database ".*" does not exist|no such database').search


def failure_to_connect(error: BaseException) -> LedgerError:
    if isinstance(error, exc.TimeoutError):
        return Unavailable("every connection of the pool stayed busy. Use a larger pool or fewer calls at once.")
    message = _message_of(error)
    if sqlstate_of(error).startswith("28") or _is_refused_login(message):
        return NotPermitted(f"The server refused the login: {message}. Check the user and the password in the URL.")
    if _is_unknown_database(message):
        return DatabaseError(f"The server refused the connection: {message}. Create it, or correct the URL.")
    return Unreachable(message)


def translated(error: BaseException) -> LedgerError:
    state, message = sqlstate_of(error), _message_of(error)
    if state == "LG001":
        return wrong_schema(message)
    if state == "LG002":
        return InvalidInput(message)
    if state == "LG003":
        return UnreadableRecord(f"The record is damaged: {message}. Run `review-ledger verify`.")
    if state == "LG004":
        return SchemaError(message)
    if state == "42501":
        return NotPermitted(
            f"The database refused: {message}. Writing takes the role ledger_writer, querying and verifying "
            "ledger_auditor, and migrating and rebuilding the schema's owner."
        )
    if state.startswith("22"):
        return BadData(f"The database failed: {message}. Run `review-ledger verify`: the record may be damaged.")
    if state == "23505":
        return DuplicateKey(message)
    if state in ("3F000", "42883"):
        return NoSuchFunction(f"The database failed: {message}. Run `review-ledger migrate`.")
    if state == "25P04":
        return Disconnected(f"{message}. Raise transaction_timeout for this login.")
    if not state or state.startswith(("08", "57P", "25P03")):
        return Disconnected(message)
    if state == "55P03":
        return Locked(message)
    if state.startswith("40"):
        return Interrupted(message)
    if state.startswith(("53", "57", "58", "25006")):
        return Unavailable(message)
    return DatabaseError(f"The database failed: {message} (SQLSTATE {state})")
