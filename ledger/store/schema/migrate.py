"""Creating and upgrading the schema: revisions first, then the projection files that changed."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from typing import TypeVar

from sqlalchemy import Connection, NullPool, create_engine

from ledger.errors import SchemaError, Unavailable
from ledger.results import Result
from ledger.retries import Disconnected, retrying
from ledger.store.connections.database import Database
from ledger.store.connections.failures import DRIVER_ERRORS, failure_to_connect, translated
from ledger.store.connections.urls import connection_parameters
from ledger.store.schema import citus as sharding
from ledger.store.schema.fill_functions import installables
from ledger.store.schema.installing import fill_recreated, install_projections, reopen_views, run, run_many
from ledger.store.schema.privileges import our_objects, set_privileges
from ledger.store.schema.projections import ROOT
from ledger.store.schema.rebuild import rebuild
from ledger.store.schema.version import OLDEST_CLIENT, SCHEMA_VERSION, wrong_schema

T = TypeVar("T")

_MIGRATION_LOCK = 0x7265_7669_6577  # "review"
_NAME_THE_LEDGER = (  # so that a checkpoint can say which one it is of
    "INSERT INTO ledger_private.identity SELECT gen_random_uuid(), gen_random_uuid() "
    "WHERE NOT EXISTS (SELECT FROM ledger_private.identity)"
)
_PATIENCE = 60  # seconds, behind a long reader


@dataclass(frozen=True)
class Migrated(Result):
    schema_version: str
    changed: bool
    missing_roles: tuple[str, ...]


def run_script(connection: Connection, path: str) -> None:
    run_many(connection, (ROOT / path).read_text("utf-8"))


def refuse_downgrade() -> None:
    raise SchemaError("The ledger is never downgraded, since that could drop recorded events. Nothing was changed.")


def migrate(url: str, citus: bool = False) -> Migrated:
    """Create or upgrade the schema. With `citus`, also distribute it by run."""
    from alembic import command
    from alembic.config import Config

    def upgrade(connection: Connection) -> None:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(ROOT / "migrations").replace("%", "%%"))
        command.upgrade(config, "head")

    return migrate_with(url, upgrade, citus=citus)


def is_current(url: str) -> bool:
    """Whether `migrate` has nothing to do. This is quicker than importing Alembic to find out."""
    with closing(Database(url)) as database:
        try:
            if database.rows("SELECT ledger.schema_version()") != [(SCHEMA_VERSION,)]:
                return True  # A later release migrated it, and accepts us.
            installed = database.rows("SELECT name, digest FROM ledger_private.projection_files WHERE filled")
        except SchemaError:
            return False
    return {(projection.name, projection.digest) for projection in installables()} <= set(installed)


def migrate_with(
    url: str, run_revisions: Callable[[Connection], None], citus: bool = False, look_only: bool = False
) -> Migrated:
    migrated = _in_a_transaction(url, lambda connection: _migrate(connection, run_revisions, citus, look_only))
    return migrated if look_only or not _fill_changed_projections(url) else replace(migrated, changed=True)


def _in_a_transaction(url: str, work: Callable[[Connection], T]) -> T:
    """So a migration that is killed leaves the schema as it was. The work commits."""
    engine = create_engine(
        "postgresql+psycopg://",
        connect_args=connection_parameters(url) | {"prepare_threshold": None},
        poolclass=NullPool,
        isolation_level="READ COMMITTED",
        use_native_hstore=False,
    )

    def once() -> T:
        try:
            connection = engine.connect()
        except DRIVER_ERRORS as error:
            failure = failure_to_connect(error)
            raise (Unavailable(failure.cause) if isinstance(failure, Unavailable) else failure) from None
        try:
            with connection:
                _take_the_lock(connection)
                return work(connection)
        except DRIVER_ERRORS as error:
            failure = translated(error)
            raise (Unavailable(failure.cause) if isinstance(failure, Disconnected) else failure) from None

    # Writers queue behind each try, so the pauses between them are long.
    return retrying(once, _PATIENCE, lambda seconds: time.sleep(4 * seconds))


def _take_the_lock(connection: Connection) -> None:
    run(connection, "SET LOCAL search_path = pg_catalog, pg_temp; SET LOCAL standard_conforming_strings = on")
    run(connection, "SET LOCAL lock_timeout = '10min'")
    # Writers queue behind our locks, so we give way to a long reader after a second, and try again.
    run(connection, f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK}); SET LOCAL lock_timeout = '1s'")


def _migrate(
    connection: Connection, run_revisions: Callable[[Connection], None], citus: bool, look_only: bool
) -> Migrated:
    before = _installed_version(connection)
    distributed = sharding.prepare(connection, citus)
    earlier_objects = our_objects(connection)
    if before is None:
        run(connection, "CREATE SCHEMA ledger_private")
    run_revisions(connection)
    if look_only:
        return Migrated(before or "", False, ())
    _name_the_versions(connection)
    run(connection, _NAME_THE_LEDGER)
    installed = install_projections(connection, sharding.distribute if distributed else None)
    changed = installed.changed or before != SCHEMA_VERSION
    if distributed:
        changed |= sharding.distribute(connection)
    fill_recreated(connection, installed.recreated)
    missing_roles = set_privileges(connection, earlier_objects)
    connection.commit()
    return Migrated(SCHEMA_VERSION, changed, missing_roles)


def _fill_changed_projections(url: str) -> bool:
    with closing(Database(url)) as database:
        unfilled: dict[str, str] = dict(
            database.rows("SELECT name, digest FROM ledger_private.projection_files WHERE NOT filled")
        )
        if not unfilled:
            return False
        rebuild(database, only=list(unfilled))

    def reopen(connection: Connection) -> None:
        sharding.prepare(connection, wanted=False)
        reopen_views(connection, list(unfilled.values()))
        connection.commit()

    _in_a_transaction(url, reopen)
    return True


def _installed_version(connection: Connection) -> str | None:
    """Also refuses a database that the ledger must not touch."""
    encoding, server, ours, schemas = run(
        connection,
        """
        SELECT current_setting('server_encoding'), current_setting('server_version_num')::integer,
               to_regclass('ledger_private.ledger_version') IS NOT NULL,
               ARRAY(SELECT nspname::text FROM pg_namespace WHERE nspname IN ('ledger', 'ledger_private'))
        """,
    ).one()
    if encoding != "UTF8":
        raise SchemaError(f"The database's encoding is {encoding}. Create one with ENCODING 'UTF8' for the ledger.")
    if server < 150000:
        raise SchemaError(f"The server runs PostgreSQL {server // 10000}, and the ledger needs 15 or later.")
    if not ours:
        if schemas:
            raise SchemaError(
                f"The schema {schemas[0]!r} exists and is not review-ledger's. Nothing was changed. "
                "Use another database."
            )
        return None
    # A dump of the schema alone has no rows, and so none that gives the version.
    run(
        connection,
        "INSERT INTO ledger_private.ledger_version SELECT ledger.schema_version() "
        "WHERE NOT EXISTS (SELECT FROM ledger_private.ledger_version)",
    )
    version: str = run(connection, "SELECT max(version_num) FROM ledger_private.ledger_version").scalar_one()
    if version > SCHEMA_VERSION:
        raise wrong_schema(version)
    return version


def _name_the_versions(connection: Connection) -> None:
    version = run(connection, "SELECT max(version_num) FROM ledger_private.ledger_version").scalar_one()
    if version != SCHEMA_VERSION:
        raise SchemaError(f"The projections need revision {SCHEMA_VERSION}. Nothing was changed. Upgrade to head.")
    for name, value in (("schema_version", SCHEMA_VERSION), ("oldest_client", OLDEST_CLIENT)):
        run(connection, f"CREATE OR REPLACE FUNCTION ledger.{name}() RETURNS text LANGUAGE sql STABLE RETURN '{value}'")
