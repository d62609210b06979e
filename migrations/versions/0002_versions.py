"""Clients of several releases at once, shared commits, bounded reads, leases, listing, credentials and an identity."""

from alembic import op

from ledger.store.schema.migrate import refuse_downgrade, run_script

revision = "0002"
down_revision = "0001"
downgrade = refuse_downgrade


def upgrade() -> None:
    for part in ("append", "growth", "subscriptions", "leases", "listing", "credentials"):
        run_script(op.get_bind(), f"migrations/sql/0002_{part}.sql")
    op.execute("CREATE TABLE ledger_private.identity (id uuid NOT NULL, cookie_key uuid NOT NULL)")
