"""Exceptions as events, waivers, gates and their tokens, and no answer from a projection that is not filled."""

from alembic import op

from ledger.store.schema.migrate import refuse_downgrade, run_script

revision = "0003"
down_revision = "0002"
downgrade = refuse_downgrade


def upgrade() -> None:
    for part in ("append", "unfilled", "gates", "tokens"):
        run_script(op.get_bind(), f"migrations/sql/0003_{part}.sql")
