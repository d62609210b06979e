import os
import platform
from pathlib import Path

import click
from tabulate import tabulate

from benchmarks.compare import PARTS, compare, sql
from benchmarks.gates import time_gates
from benchmarks.panels import SETS, figures, time_calibration
from benchmarks.readers import time_readers
from benchmarks.scale import long_runs, scale
from benchmarks.serving import time_serving
from ledger.testing import throwaway_server

server_option = click.option("--db", metavar="URL", help="A server on which to create databases. Default: a local one.")


def _server(db: str | None) -> str:
    url = db or throwaway_server()
    [(version, fsync, commits)] = sql(
        url, "SELECT current_setting('server_version'), current_setting('fsync'), current_setting('synchronous_commit')"
    )
    if "off" in (fsync, commits):
        raise click.UsageError("These figures mean nothing without fsync and synchronous_commit. Turn both on.")
    click.echo(f"PostgreSQL {version}, fsync on; Python {platform.python_version()}; {os.cpu_count()} cores\n")
    return url


@click.group()
def main() -> None:
    """Time review-ledger."""


@main.command("compare")
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--size", default=1.0, help="Scales the work. At 1, the import has 200,000 reviews.")
@server_option
def compare_command(parts: tuple[str, ...], size: float, db: str | None) -> None:
    """Beside `eventsourcing`, and beside a bare INSERT or COPY."""
    rows = compare(_server(db), parts or tuple(PARTS), size)
    click.echo(tabulate(rows, ("Work", "Contender", "µs", "Times the ledger's"), "github", disable_numparse=True))


@main.command("scale")
@click.argument("sizes", nargs=-1, type=int, required=True)
@server_option
def scale_command(sizes: tuple[int, ...], db: str | None) -> None:
    """At each of these numbers of events."""
    server, rising = _server(db), sorted(sizes)
    rows = scale(server, rising, lambda line: click.echo(line, err=True))
    click.echo(tabulate(rows, ("Events", *(f"{size:,}" for size in rising)), "github", disable_numparse=True))
    rows_of_runs = long_runs(server, min(5000, rising[-1] // 10))
    click.echo("\n" + tabulate(rows_of_runs, ("One run", "A review in its first tenth", "In its last"), "github"))


@main.command("readers")
@click.argument("runs", type=int, default=50_000)
@server_option
def readers_command(runs: int, db: str | None) -> None:
    """Import so many runs from a file of each kind."""
    header = ("File", "MB", "Reviews", "Seconds", "µs a review", "Peak MB")
    click.echo(tabulate(time_readers(_server(db), runs), header, "github", disable_numparse=True))


@main.command("panels")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@server_option
def panels_command(folder: Path, db: str | None) -> None:
    """Accuracy of learned policies on the public sets in this folder."""
    server = db or throwaway_server()
    click.echo(tabulate([{"Set": name} | figures(server, folder, name) for name in SETS], "keys", "github", ".1f"))


@main.command("calibrate")
@click.argument("rounds", type=int, default=100_000)
@server_option
def calibrate_command(rounds: int, db: str | None) -> None:
    """On so many annotated rounds."""
    click.echo(tabulate(time_calibration(_server(db), rounds), ("Command", "Time and memory"), "github"))


@main.command("serving")
@click.argument("events", type=int, default=1_000_000)
@server_option
def serving_command(events: int, db: str | None) -> None:
    """The pages and the API, on a ledger of so many events."""
    click.echo(tabulate(time_serving(_server(db), events), ("Request", "ms"), "github", disable_numparse=True))


@main.command("gates")
@click.argument("sizes", nargs=-1, type=int, required=True)
@server_option
def gates_command(sizes: tuple[int, ...], db: str | None) -> None:
    """A clearance through each interface, at each of these numbers of events."""
    header = ("ms", *(f"{size:,}" for size in sorted(sizes)))
    click.echo(tabulate(time_gates(_server(db), sorted(sizes)), header, "github", disable_numparse=True))


if __name__ == "__main__":
    main()
