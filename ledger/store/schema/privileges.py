"""Who may do what. Every migration sets it, so it also serves roles that were created later, and restored dumps."""

from collections.abc import Collection

from sqlalchemy import Connection

from ledger.store.schema.installing import run
from ledger.store.schema.projections import projections

_WRITER, _AUDITOR = ROLES = ("ledger_writer", "ledger_auditor")

# Users may have objects of their own in the schema ledger, so ours are named.
_FOR_WRITERS = (
    "append", "append_many", "append_within", "await_standbys", "run_sizes", "lock_run",
    "overdue_runs", "subscribe", "unsubscribe", "pending", "acknowledge", "lease_runs", "renew_leases", "end_leases",
    "has_reviewer", "runs_waiting_for", "add_link", "bearer", "sign_in", "sign_out",
)  # fmt: skip
_FOR_BOTH = ("read_run", "read_runs", "rejections_of", "runs_of_artifact", "list_runs", "require_filled")
_FOR_VERIFYING = ("micros", "digest", "event_hash", "size")
# They touch no data, and a view calls them with the privileges of whoever reads it.
_FOR_ANYONE = (
    "ledger.schema_version, ledger.oldest_client, ledger_private.bounded, ledger_private.list(json), "
    "ledger_private.list(jsonb), ledger_private.amount, ledger_private.moment, ledger_private.number, "
    "ledger_private.interval_end, ledger_private.learned_weight, ledger_private.weight_of_regulars, "
    "ledger_private.objects, ledger_private.artifact_key, ledger_private.refuse_unfilled, ledger_private.showable, "
    "ledger_private.starts_like"
)

_OBJECTS = """
SELECT oid, 'TABLE', oid::regclass::text, relowner, coalesce(relacl, '{{}}') FROM pg_class
WHERE relkind IN ('r', 'v')
  AND (relnamespace = to_regnamespace('ledger_private') OR oid::regclass::text = ANY ({tables}))
UNION ALL
SELECT oid, 'FUNCTION', oid::regprocedure::text, proowner, coalesce(proacl, acldefault('f', proowner)) FROM pg_proc
WHERE pronamespace = to_regnamespace('ledger_private')
   OR (pronamespace = to_regnamespace('ledger') AND proname = ANY ({functions}))
UNION ALL
SELECT oid, 'SCHEMA', nspname, nspowner, coalesce(nspacl, '{{}}') FROM pg_namespace
WHERE nspname IN ('ledger', 'ledger_private')
"""


def _tables() -> list[str]:
    return ["ledger.events", *(view for projection in projections() for view in projection.public_views)]


def _objects() -> str:
    listed = _OBJECTS.format(tables=f"ARRAY{_tables()}", functions=f"ARRAY{[*_FOR_WRITERS, *_FOR_BOTH]}")
    return f"({listed}) AS ours (id, kind, name, owner, acl)"


def our_objects(connection: Connection) -> set[int]:
    return set(run(connection, f"SELECT id FROM {_objects()}").scalars())


def set_privileges(connection: Connection, earlier_objects: Collection[int]) -> tuple[str, ...]:
    """Returns the roles that do not exist and could not be created."""
    for role in ROLES:
        run(connection, _CREATE_ROLE.format(role=role))
    _revoke_the_rest(connection, earlier_objects)
    run(connection, f"GRANT EXECUTE ON FUNCTION {_FOR_ANYONE} TO PUBLIC")
    grants = {
        _WRITER: ["USAGE ON SCHEMA ledger", _execute("ledger", *_FOR_WRITERS, *_FOR_BOTH)],
        _AUDITOR: [
            "USAGE ON SCHEMA ledger, ledger_private",
            _execute("ledger", *_FOR_BOTH),
            _execute("ledger_private", *_FOR_VERIFYING),
            f"SELECT ON {', '.join(_tables())}",
            "SELECT ON ALL TABLES IN SCHEMA ledger_private",  # Verifying compares them with the events.
        ],
    }
    missing = tuple(role for role in ROLES if not run(connection, f"SELECT to_regrole('{role}')").scalar())
    for role in (role for role in ROLES if role not in missing):
        for grant in grants[role]:
            run(connection, f"GRANT {grant} TO {role}")
    return missing


def _execute(schema: str, *functions: str) -> str:
    return f"EXECUTE ON FUNCTION {', '.join(f'{schema}.{name}' for name in functions)}"


_CREATE_ROLE = """
DO $$
BEGIN
    IF to_regrole('{role}') IS NULL THEN
        CREATE ROLE {role} NOLOGIN;
    END IF;
EXCEPTION WHEN insufficient_privilege OR duplicate_object OR unique_violation THEN
    NULL;  -- Roles belong to the whole server: we may not create them, or another database just did.
END
$$"""


def _revoke_the_rest(connection: Connection, earlier_objects: Collection[int]) -> None:
    """Default privileges reach whatever is created, and a restore applies them again.

    So on a new object nobody keeps anything. On an earlier one, a grant may be deliberate, and what only reads stays.
    """
    held = run(
        connection,
        f"""
        SELECT DISTINCT id, kind, name, privilege_type,
               CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
        FROM {_objects()},
             LATERAL (SELECT acl UNION ALL SELECT attacl FROM pg_attribute WHERE attrelid = id) AS with_columns (given),
             aclexplode(nullif(given, '{{}}'))
        WHERE grantee <> owner ORDER BY 1, 4, 5
        """,
    )
    harmless = (
        *(f"ledger.{name}(" for name in _FOR_BOTH),
        *(
            f"ledger_private.{name}("
            for name in (*_FOR_VERIFYING, "list", "bounded", "amount", "number", "moment", "interval_end")
        ),
    )
    for identity, kind, name, privilege, grantee in held.all():
        only_reads = privilege in ("SELECT", "USAGE") or name.startswith(harmless)
        if identity not in earlier_objects or not (only_reads or (name == "ledger" and grantee not in ROLES)):
            run(connection, f"REVOKE {privilege} ON {kind} {name} FROM {grantee} CASCADE")
