"""The command that brings in history."""

from typing import TYPE_CHECKING, Any

import click

from ledger.cli.options import db_option, json_option, method_option, pairs_option, policy_from, policy_option
from ledger.cli.output import notice, progress_bar, say, say_json
from ledger.cli.target import opened, processes
from ledger.numbers import counted

if TYPE_CHECKING:
    from ledger.protocol.models.policy import Method

FORMATS = ("table", "github", "inspect", "promptfoo", "mlflow")


@click.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--format", type=click.Choice(FORMATS, case_sensitive=False), default="table", help="Default: table.")
@click.option("--truth", metavar="FILE", help="Rows of run_id and the verdict that was right.")
@pairs_option("--column", "columns", metavar="FIELD=COLUMN", help="Read a field from this column, or from none.")
@click.option("--judges", metavar="A,B,C", help="The table has a row for each run, and these columns are its votes.")
@click.option("--pass-at", type=float, metavar="SCORE", help="The lowest score that passes.")
@click.option("--timezone", metavar="NAME", help="Of times that name none, as in UTC or Europe/Paris.")
@pairs_option("--label", "labels", help="Give new runs this label.")
@click.option("--keep-open", is_flag=True, help="Leave each run's last round open, for more rows to come.")
@method_option
@policy_option
@click.option("--encoding", default="utf-8", metavar="NAME", help="Of the files that are not UTF-8.")
@db_option
@json_option
def import_(
    files: tuple[str, ...],
    judges: str | None,
    method: "Method | None",
    policy_file: str | None,
    db: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Record files of reviews and close their rounds.

    A table is CSV, JSON, JSON Lines, xlsx or Parquet, perhaps compressed. A row has run_id, reviewer_agent_id and
    verdict, and may have round, occurred_at and the other fields of a ReviewDecision. A bad file stores nothing.
    Importing again adds only what is missing.

    \b
    For --format github, export with:
    gh pr list --state all --limit 100000 \\
      --json number,title,url,author,createdAt,mergedAt,mergedBy,headRefOid,labels,state,reviews
    """
    options |= {"policy": policy_from(policy_file, method), "processes": processes()}
    if judges is not None:
        options["judges"] = [judge.strip() for judge in judges.split(",")]
    with opened(db, may_create=True) as ledger, progress_bar("Checking, then storing", "rows") as progress:
        done = ledger.import_file(files, progress=progress, **options)
    for said in done.notices:
        notice(said)
    if done.ignored_columns:
        notice(f"These columns are not ours, and were not stored: {', '.join(map(repr, done.ignored_columns))}.")
    if done.reviews_uncounted:
        reviews = counted(done.reviews_uncounted, "review")
        notice(f"Stored but not counted: {reviews}, such as late ones, or an author's own.")
        notice("SELECT run_id, uncounted_reason FROM ledger.reviews WHERE NOT counted lists them.")
    if as_json:
        return say_json(done.to_dict())
    others = {"check": done.checks_added, "error": done.errors_added, "release": done.releases_added}
    added = [counted(done.reviews_added, "review"), *(counted(n, noun) for noun, n in others.items() if n)]
    say(
        f"{counted(done.runs, 'run')}: added {', '.join(added)} and {counted(done.annotations_added, 'annotation')}; "
        f"{done.reviews_already_recorded:,} already recorded."
    )
