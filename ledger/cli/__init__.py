"""The command line. Each command imports what it needs when it runs, so that `--help` is instant."""

import logging
import sys

import click

from ledger.cli import audit, calibrate, manage, recording, serving
from ledger.cli.demo import demo
from ledger.cli.gates import gate
from ledger.cli.importing import import_
from ledger.cli.output import notice
from ledger.cli.review import review
from ledger.errors import DatabaseError, LedgerError, UnreadableRecord


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except LedgerError as error:
            notice(f"Error: {error}")
            sys.exit(3 if isinstance(error, DatabaseError) else 1 if isinstance(error, UnreadableRecord) else 2)
        except KeyboardInterrupt:
            notice("Interrupted. Part of the work may be stored; it is safe to run the command again.")
            sys.exit(130)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="review-ledger")
def main() -> None:
    """Record agents' reviews in PostgreSQL, and find out why something shipped.

    Each command uses --db URL, else LEDGER_URL, else a private local server in LEDGER_HOME. The URL of a
    server needs LEDGER_TOKEN.

    Exit status: 0 fine, 1 a discrepancy or a refusal, 2 bad input, 3 no usable database.
    """
    logging.getLogger("psycopg").setLevel(logging.ERROR)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]


for _command in (
    demo,
    review,
    import_,
    gate,
    calibrate.calibrate,
    *manage.COMMANDS,
    *audit.COMMANDS,
    *recording.COMMANDS,
    *serving.COMMANDS,
):
    main.add_command(_command)
