"""The commands that read the record."""

import sys
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from ledger.cli import views
from ledger.cli.options import (
    db_option,
    json_option,
    label_option,
    method_option,
    policy_from,
    policy_option,
    since_option,
    until_option,
)
from ledger.cli.output import notice, progress_bar, say, say_json, table
from ledger.cli.target import opened, processes
from ledger.errors import InvalidInput
from ledger.numbers import counted

if TYPE_CHECKING:
    from ledger.protocol.models.policy import Method

file_option = click.option("--file", metavar="FILE", help="Read an export, and no database.")
output_option = click.option("-o", "--output", required=True, metavar="FILE")


def _exactly_one(**given: object) -> None:
    if sum(value not in (None, False) for value in given.values()) != 1:
        raise click.UsageError(f"Give exactly one of: {', '.join(n if n.isupper() else f'--{n}' for n in given)}.")


def _seq_or_time(text: str | None) -> int | datetime | None:
    if text is None:
        return None
    try:
        return int(text) if text.isdecimal() else datetime.fromisoformat(text)
    except ValueError:
        raise InvalidInput(f"--at is {text[:60]!r}. Give a seq, or a time such as 2026-03-01T14:30Z.") from None


@click.command()
@click.argument("run", required=False)
@click.option("--all", "every", is_flag=True, help="Replay every run, and list the differences.")
@file_option
@db_option
@json_option
def replay(run: str | None, every: bool, file: str | None, db: str | None, as_json: bool) -> None:
    """Decide a run again, and compare with the record."""
    from ledger.offline import replay_file

    _exactly_one(RUN=run, all=every, file=file)
    if every:
        with opened(db) as ledger, progress_bar("Replaying", url=ledger.url) as progress:
            summary = ledger.replay_all(processes=processes(), progress=progress)
        views.show(summary, as_json, views.replays)
        sys.exit(not summary.ok)
    if run is None:
        result = replay_file(str(file))
    else:
        with opened(db) as ledger:
            result = ledger.replay(run)
    views.show(result, as_json, views.timeline)
    sys.exit(not result.matches)


@click.command()
@click.argument("run_or_artifact", required=False)
@click.option("--at", metavar="SEQ_OR_TIME", help="As it stood then. A time needs its zone, as in 2026-03-01T14:30Z.")
@file_option
@db_option
@json_option
def explain(run_or_artifact: str | None, at: str | None, file: str | None, db: str | None, as_json: bool) -> None:
    """Say why a run ended as it did, and what shipped."""
    from ledger.offline import explain_file

    _exactly_one(RUN_OR_ARTIFACT=run_or_artifact, file=file)
    moment = _seq_or_time(at)
    if run_or_artifact is None:
        story = explain_file(str(file), moment)
    else:
        with opened(db) as ledger:
            story = ledger.explain(run_or_artifact, at=moment)
    views.show(story, as_json, views.explanation)
    sys.exit(bool(story.differences))


@click.command("what-if")
@click.argument("run", required=False)
@method_option
@policy_option
@click.option("--without-reviewer", multiple=True, metavar="ID", help="Leave this reviewer out. It can be repeated.")
@click.option("--rules", type=int, metavar="VERSION", help="Decide every run under this version of the rules.")
@db_option
@json_option
def what_if(
    run: str | None,
    method: "Method | None",
    policy_file: str | None,
    without_reviewer: tuple[str, ...],
    rules: int | None,
    db: str | None,
    as_json: bool,
) -> None:
    """List the runs that another policy, or other rules, would have flipped.

    It takes one RUN or all history, and writes nothing. Only the fields that are given replace each run's own.
    """
    policy = policy_from(policy_file, method)
    with opened(db) as ledger, progress_bar("Replaying", url=ledger.url) as progress:
        result = ledger.what_if(
            run, policy=policy, without_reviewer=without_reviewer, rules=rules, processes=processes(), progress=progress
        )
    views.show(result, as_json, views.flips)


@click.command()
@click.option("--checkpoint", metavar="FILE", help="Also look for tails and runs removed since this checkpoint.")
@file_option
@db_option
@json_option
def verify(checkpoint: str | None, file: str | None, db: str | None, as_json: bool) -> None:
    """Check every chain, decision and projection."""
    from ledger.offline import verify_file

    if file is not None:
        result = verify_file(file, checkpoint)
    else:
        with opened(db) as ledger, progress_bar("Verifying", url=ledger.url) as progress:
            result = ledger.verify(checkpoint, processes=processes(), progress=progress)
    views.show(result, as_json, views.verification)
    sys.exit(not result.ok)


def _saved(as_json: bool, output: str, what: str, **counts: int) -> None:
    if as_json:
        say_json({"file": output, **counts})
    else:
        say(f"Saved {what} to {output}")


@click.command()
@output_option
@click.option("--despite-breaks", is_flag=True, help="Write it even if a hash chain is broken.")
@db_option
@json_option
def checkpoint(output: str, despite_breaks: bool, db: str | None, as_json: bool) -> None:
    """Check the chains, and save every run's head to keep elsewhere."""
    with opened(db) as ledger, progress_bar("Reading heads", url=ledger.url) as progress:
        runs = ledger.checkpoint(output, despite_breaks=despite_breaks, progress=progress)
    _saved(as_json, output, f"the heads of {counted(runs, 'run')}", runs=runs)


@click.command()
@click.argument("run")
@output_option
@db_option
@json_option
def export(run: str, output: str, db: str | None, as_json: bool) -> None:
    """Save a run, to replay or verify with no database."""
    with opened(db) as ledger:
        events = ledger.export(run, output)
    _saved(as_json, output, counted(events, "event"), events=events)


@click.command()
@click.argument("run", required=False)
@output_option
@since_option
@until_option
@label_option
@click.option("--all-exceptions", is_flag=True, help="List every exception, and not the latest hundred.")
@click.option("--only-open", is_flag=True, help="Leave out the exceptions that were waived.")
@db_option
@json_option
def report(run: str | None, output: str, db: str | None, as_json: bool, **options: Any) -> None:
    """Check the chains, and write one HTML page on a run or on the ledger."""
    with opened(db) as ledger:
        altered = ledger.report(output, run, **options)
    _saved(as_json, output, "the report", altered_runs=altered)
    if altered:
        notice(f"The record was altered, in {counted(altered, 'run')}. Run `review-ledger verify`.")
        sys.exit(1)


@click.command()
@click.option("--status", multiple=True, help="Only runs with this status. It can be repeated.")
@label_option
@since_option
@until_option
@click.option("--limit", type=click.IntRange(0), default=100, help="Default: 100. 0 lists all.")
@db_option
@json_option
def runs(status: Any, limit: int, db: str | None, as_json: bool, **wanted: Any) -> None:
    """List runs, newest first. Those that wait for a person have --status human_review."""
    with opened(db) as ledger:
        found = list(islice(ledger.runs(status=status or None, **wanted), limit + 1 if limit else None))
    if limit and len(found) > limit:
        found.pop()
        notice(f"These are the newest {limit:,}. --limit 0 lists all.")
    if as_json:
        return say_json([run.to_dict() for run in found])
    rows = ((r.run_id, r.status, r.reason, r.round, f"{r.occurred_at:%Y-%m-%d %H:%M}") for r in found)
    table(("run", "status", "reason", "round", "opened (UTC)"), rows)


COMMANDS = (runs, replay, explain, what_if, verify, checkpoint, export, report)
