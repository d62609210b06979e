"""${message}"""

from alembic import op

from ledger.store.schema.migrate import refuse_downgrade, run_script

revision = ${repr(up_revision)}
down_revision = ${repr(down_revision)}
downgrade = refuse_downgrade


def upgrade() -> None:
    run_script(op.get_bind(), "migrations/sql/${up_revision}_change.sql")
