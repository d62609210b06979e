"""The event table, its guards, the writers' functions and the subscribers' outbox."""

from alembic import op

from ledger.store.schema.migrate import refuse_downgrade, run_script

revision = "0001"
down_revision = None
downgrade = refuse_downgrade


def upgrade() -> None:
    for part in ("events", "guards", "subscriptions", "append", "read"):
        run_script(op.get_bind(), f"migrations/sql/0001_{part}.sql")
