"""The command that has a panel review a change in git."""

import re
import signal
import sys
from contextlib import closing
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any

import click

from ledger.cli.options import db_option, json_option, pairs_option
from ledger.cli.output import notice, say, say_json
from ledger.cli.target import opened
from ledger.errors import InvalidInput
from ledger.escaping import escape_as_one_line
from ledger.extras import extra

if TYPE_CHECKING:
    from ledger.changes.commands import Shell
    from ledger.changes.git import Change
    from ledger.changes.reviewing import Outcome
    from ledger.loop.callbacks import Callback
    from ledger.protocol.models.reviews import ReviewIssue

_place = re.compile(r"`?([^\s:`]*[./][^\s:`]+)`?(?::\s?(?:line )?(\d{1,9})[\d-]*)?`?(?::\s*|$)").match
_LINES_OF_A_CHECK = 15


def _tell(text: str) -> None:
    notice(escape_as_one_line(text))


def _reviewers(shell: "Shell", models: tuple[str, ...], commands: dict[str, str]) -> "dict[str, Callback]":
    found: dict[str, Callback] = {seat: partial(shell.review, seat, command) for seat, command in commands.items()}
    for given in models:
        with extra("models", "--model"):
            from ledger.changes.models import ModelReviewer
        seat, _, model = given.rpartition("=")
        if (seat := seat or model) in found:
            raise click.UsageError(f"The seat {seat!r} is given twice. Name one otherwise, as in --model SEAT={model}.")
        found[seat] = ModelReviewer(seat, model).review
    return found


def _results(checked: dict[str, str]) -> dict[str, bool]:
    """`success` and `failure` are how GitHub Actions says it. A job that was skipped has no result."""
    words = {"pass": True, "success": True, "fail": False, "failure": False}
    for name, word in checked.items():
        if word.lower() not in words:
            raise click.UsageError(f"--checked {name} is {word!r}, but should be pass or fail.")
    return {name: words[word.lower()] for name, word in checked.items()}


@click.command()
@click.option("--base", metavar="BRANCH", help="What it will be merged into. Default: the gate's, else the main one.")
@click.option("--model", "models", multiple=True, metavar="[SEAT=]PROVIDER:NAME", help="It can be repeated.")
@pairs_option("--reviewer", "commands", metavar="SEAT=COMMAND", help="It reads the brief, and prints its answer.")
@pairs_option("--check", "checks", metavar="NAME=COMMAND", help="It passes by exiting with 0.")
@pairs_option("--checked", "checked", metavar="NAME=pass|fail", help="A check that ran in another job.")
@click.option("--rubric", type=click.File(encoding="utf-8-sig"), help="More criteria for the reviewers, as text.")
@click.option("--gate", metavar="NAME", help="Review it under this gate's policy.")
@click.option("--run", metavar="ID", help="Default: the repository and the branch.")
@click.option("--author", "authors", multiple=True, metavar="WHO", help="Another author. It can be repeated.")
@click.option("--timeout", type=click.FloatRange(0.1, 86400), default=900, help="Seconds for each. Default: 900.")
@db_option
@json_option
def review(db: str | None, as_json: bool, gate: str | None, base: str | None, timeout: float, **given: Any) -> None:
    """Have a panel review the change in this clone.

    Exit status: 0 exactly these files are accepted and nothing blocks them, 1 sent back, failed or blocked, 2 bad
    input, 3 no usable ledger, 4 it waits for a person or for another reviewer.
    """
    from ledger.changes.commands import Shell
    from ledger.changes.git import artifact_as_it_stands, read_change
    from ledger.changes.prompt import instructions
    from ledger.changes.reviewing import Panel, review_change

    if twice := given["checks"].keys() & given["checked"].keys():
        raise click.UsageError(f"The check {min(twice)!r} is given by both --check and --checked. Keep one.")
    for ending in (signal.SIGTERM, signal.SIGHUP):  # A job that is cancelled must end its commands.
        if signal.getsignal(ending) is signal.SIG_DFL:
            signal.signal(ending, signal.default_int_handler)
    with closing(Shell(timeout)) as shell:
        panel = Panel(
            reviewers=_reviewers(shell, given["models"], given["commands"]),
            checks={name: partial(shell.check, name, command) for name, command in given["checks"].items()},
            results=_results(given["checked"]),
            prompt=instructions(_text_of(given["rubric"])),
            timeout=timeout,
            tell=_tell,
        )
        with opened(db, may_create=gate is None) as ledger:
            terms = None if gate is None else ledger.gate(gate)
            panel.require_fit_for(terms)
            gates_base = terms and terms.policy.base
            change = read_change(gates_base or base, is_of_a_gate=bool(gates_base))
            _introduce(change)
            outcome = review_change(ledger, panel, terms, change, given["run"], given["authors"])
    if outcome.is_accepted and artifact_as_it_stands() != change.artifact:
        raise InvalidInput("Tracked files changed during the review, so what was accepted is not what is here.")
    if as_json:
        say_json(_as_json(outcome, change))
    else:
        _show(outcome, change)
    sys.exit(outcome.exit_status)


def _text_of(rubric: Any) -> str:
    try:
        return str(rubric.read()) if rubric else ""
    except UnicodeError:
        raise click.UsageError(f"The rubric {rubric.name!r} is not UTF-8 text. Save it as that.") from None


def _introduce(change: "Change") -> None:
    _tell(f"Reviewing {change.artifact}: {len(change.diff):,} characters of diff from {change.merge_base[:12]}")
    for heading, names in (("Untracked, so not reviewed", change.untracked), ("Shown by name alone", change.unshown)):
        if names:
            _tell(f"{heading}: {', '.join(names[:20])}{f' and {len(names) - 20:,} more' * (len(names) > 20)}")


def _as_json(outcome: "Outcome", change: "Change") -> dict[str, Any]:
    step = {name: value for name, value in outcome.step.to_dict().items() if name not in ("content", "events")}
    cleared = {"cleared": outcome.is_accepted, "reasons": outcome.clearance.reasons}
    return step | cleared | {"reviewed": change.artifact, "untracked": change.untracked, "unshown": change.unshown}


def _placed(issue: "ReviewIssue") -> tuple[str, int, str]:
    place = _place(issue.subject)
    file, line, subject = (
        (place[1], int(place[2] or 0), issue.subject[place.end() :]) if place else ("", 0, issue.subject)
    )
    mark = "blocks" if issue.blocking else issue.severity or "remark"
    return file, line, "; ".join(filter(None, (f"[{mark}] {subject or issue.criterion}", issue.requested_change)))


def _show_findings(outcome: "Outcome") -> None:
    step = outcome.step
    for check in step.checks:
        say(f"Check {check.criterion}: {'pass' if check.passed else 'fail'}", None if check.passed else "alarm")
        for line in check.detail.splitlines()[-_LINES_OF_A_CHECK:]:
            say(f"  {line}", fit=True)
    for one in step.reviews:
        is_conditional = one.verdict == "pass" and bool(one.failed_criteria)
        say(f"{one.reviewer_agent_id}: {one.verdict}{', with conditions' * is_conditional}")
        is_all_it_said = not one.issues and (one.verdict == "fail" or is_conditional)
        for line in [*filter(None, one.summary.splitlines()), *one.requested_changes][: 200 if is_all_it_said else 3]:
            say(f"  {line}")
    for error in step.errors:
        if error.final:
            say(f"{error.reviewer_agent_id}: no vote; {error.error}", fit=True)
    issues = {*map(_placed, (*step.open_issues, *(issue for one in step.reviews for issue in one.issues)))}
    for file, found in groupby(sorted(issues), lambda issue: issue[0]):
        say(file or "In general")
        for _, number, said in found:
            say(f"  {f'{number}: ' * bool(number)}{said}")
    for name, unit in (("tokens", "{:,} tokens"), ("cost", "${:.4f}")):
        if used := [amount for one in (*step.reviews, *step.errors) if (amount := getattr(one, name)) is not None]:
            say(f"This round used {unit.format(sum(used))}, over the {len(used)} calls that said so.")


def _show(outcome: "Outcome", change: "Change") -> None:
    step, clearance = outcome.step, outcome.clearance
    if step.artifact == change.artifact:
        _show_findings(outcome)
    if outcome.is_accepted:
        return say(
            f"Accepted, in round {clearance.round} of run {clearance.run_id}. {step.url or ''}".strip(), "accepted"
        )
    standing = {"rework": "Sent back", "failed": "Failed", "accepted": "Blocked"}.get(step.status, "Waiting")
    say(f"{standing}, in round {step.round} of run {step.run_id}.", "alarm" if outcome.exit_status == 1 else "rework")
    for reason in clearance.reasons:
        say(f"  {reason}")
    if step.reason in ("no_quorum", "panel_incomplete"):
        say("  Or run this again, which asks only the seats that gave no vote.")
