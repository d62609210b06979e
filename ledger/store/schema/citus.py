"""Distributing the ledger by run on Citus."""

from sqlalchemy import Connection, text

from ledger.errors import SchemaError


def _value(connection: Connection, sql: str) -> object:
    return connection.execute(text(sql)).scalar()


def prepare(connection: Connection, wanted: bool) -> bool:
    """Whether the ledger is, or is to be, distributed. If so, the transaction is set up for it."""
    installed = _value(connection, "SELECT 1 FROM pg_extension WHERE extname = 'citus'")
    if wanted and not installed:
        raise SchemaError(
            "This database has no Citus. Run CREATE EXTENSION citus and add the workers, then migrate again. "
            "Nothing was changed."
        )
    distributed = installed and _value(
        connection, "SELECT 1 FROM pg_dist_partition WHERE logicalrelid = to_regclass('ledger.events')"
    )
    if installed:
        # The guards are triggers, and one connection a worker lets a transaction mix views and tables.
        connection.execute(text("SET LOCAL citus.enable_unsafe_triggers = on"))
        connection.execute(text("SET LOCAL citus.multi_shard_modify_mode = 'sequential'"))
    return bool(wanted or distributed)


def distribute(connection: Connection) -> bool:
    """Distribute every table that is keyed by run and is still local. Returns whether there was one."""
    local = connection.scalars(
        text("""
        SELECT oid::regclass::text FROM pg_class
        WHERE relkind = 'r' AND relnamespace IN ('ledger'::regnamespace, 'ledger_private'::regnamespace)
          AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = pg_class.oid AND attname = 'run_id')
          AND (relname = 'events' OR relnamespace = 'ledger_private'::regnamespace)
          AND oid NOT IN (SELECT logicalrelid FROM pg_dist_partition WHERE partmethod = 'h')
        ORDER BY relname <> 'events', relname
        """)
    ).all()
    for table in local:
        first = table == "ledger.events"
        connection.execute(
            text("SELECT create_distributed_table(CAST(:table AS regclass), 'run_id', colocate_with => :beside)"),
            {"table": table, "beside": "none" if first else "ledger.events"},
        )
        if first:
            connection.execute(text("SELECT create_reference_table('ledger_private.subscriptions')"))
    # Citus leaves the coordinator's copy behind, where no redaction would reach it. The guard would refuse this.
    connection.execute(text("SET LOCAL session_replication_role = replica"))
    for table in local:
        connection.execute(
            text("SELECT truncate_local_data_after_distributing_table(CAST(:t AS regclass))"), {"t": table}
        )
    connection.execute(text("SET LOCAL session_replication_role = DEFAULT"))
    # Citus plans a statement only once it has its values.
    for function in ("append_many", "rejections_of", "runs_of_artifact"):
        connection.execute(text(f"ALTER FUNCTION ledger.{function} SET plan_cache_mode = auto"))
    return bool(local)
