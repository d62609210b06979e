"""An incident, from the first question to the policy that would have stopped it."""

import logging
import shlex
import sys

import click

from ledger.cli import calibrate, views
from ledger.cli.gates import show_clearance
from ledger.cli.manage import show_rows
from ledger.cli.output import say
from ledger.cli.serving import port_option, serve_ledger
from ledger.cli.target import home, local_server
from ledger.errors import InvalidInput

_EXCEPTIONS = "SELECT run_id, kind, detail FROM ledger.acceptance_exceptions ORDER BY 1, 2"


def _step(question: str, *command: str) -> None:
    say()
    say(question, "heading")
    say(f"$ review-ledger {shlex.join(command)}")


@click.command()
@click.option("--serve", is_flag=True, help="Open the inbox on eight made-up weeks instead.")
@port_option
def demo(serve: bool, port: int) -> None:
    """Record a small incident, and investigate it.

    It keeps local databases of its own, so it never adds to a real ledger.
    """
    from ledger.cli.demo_gate import GATE, REFUSED, record_gate
    from ledger.cli.demo_history import record_history
    from ledger.cli.demo_weeks import BUDGET, BY_MAJORITY, record_weeks
    from ledger.client import Ledger
    from ledger.queries.user_sql import query

    logging.getLogger("ledger").addFilter(lambda record: record.funcName != "record_review_error")  # They are made up.
    folder = home() / "demo"
    if serve:
        with local_server(folder / "weeks") as server:
            with Ledger(server.url) as ledger:
                record_weeks(ledger)
                record_gate(ledger)
            return serve_ledger(server.url, port=port)
    with local_server(folder) as server, Ledger(server.url) as ledger:
        record_history(ledger)  # A second time, every command is a redelivery and nothing is added.
        say("A made-up swarm reviewed six changes, and all six shipped. Then customers were charged twice.")
        _step("1. What shipped without clean approval?", "sql", _EXCEPTIONS)
        show_rows(query(server.url, _EXCEPTIONS))
        _step("2. Why was the payment change accepted?", "explain", "retry-payments")
        views.explanation(ledger.explain("retry-payments"))
        _step("3. Would weighing votes by confidence have stopped it?", "what-if", "--method", "weighted")
        views.flips(ledger.what_if(method="weighted"))
        _step("4. What causes rework?", "sql", "SELECT * FROM ledger.rework_by_category")
        show_rows(query(server.url, "SELECT * FROM ledger.rework_by_category"))
        _step("5. Does a run with a veto and two reworks replay exactly?", "replay", "refund-api")
        views.timeline(ledger.replay("refund-api"))
    _step(
        "6. Over eight weeks of that swarm, whom should it trust?",
        "calibrate",
        "--max-false-accept",
        "5%",
        "--label",
        "gate=majority",
    )
    with local_server(folder / "weeks") as server, Ledger(server.url) as ledger:
        record_weeks(ledger)
        try:
            calibrate.show(ledger.calibrate(max_false_accept=BUDGET, labels=BY_MAJORITY))
        except InvalidInput as error:  # The extra is not installed.
            say(str(error))
        record_gate(ledger)
        _step("7. A change was vetoed, and passed on a second try. May it ship?", "gate", "check", GATE, REFUSED)
        show_clearance(REFUSED, ledger.clearance(GATE, REFUSED).to_dict())
    say()
    say("To see those weeks in the inbox, add --serve.", "heading")
    say(
        "To ask your own questions of the incident (add /weeks for the eight weeks, and leave LEDGER_URL unset):",
        "heading",
    )
    say(f"  export LEDGER_HOME={shlex.quote(str(folder))}")
    for command in ("sql 'SELECT run_id, status, reason, p_rework FROM ledger.runs'", "report -o demo.html"):
        say(f"  {'review-ledger' if sys.argv[0].endswith('.py') else shlex.quote(sys.argv[0])} {command}")
