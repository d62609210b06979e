"""Everything that the command line prints goes through here, so that recorded text stays text."""

import json
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import click

from ledger.addresses import is_server
from ledger.escaping import escape_as_one_line, escape_controls

_COLOURS = {"accepted": "green", "failed": "red", "alarm": "red", "rework": "yellow", "human_review": "yellow"}


def say(text: str = "", mood: str | None = None, fit: bool = False) -> None:
    """One line. With `fit` it is cut to the terminal's width, or to 200 characters in a pipe."""
    line = escape_as_one_line(text)
    if fit:
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 200
        line = line if len(line) <= width else line[: width - 1] + "…"
    click.secho(line, fg=_COLOURS.get(mood or ""), bold=bool(mood) or None)


def notice(text: str) -> None:
    click.echo(escape_controls(text), err=True)


def say_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from tabulate import tabulate

    cells = [["" if value is None else escape_as_one_line(str(value)) for value in row] for row in rows]
    click.echo(tabulate(cells, [escape_as_one_line(name) for name in header], disable_numparse=True))


@contextmanager
def progress_bar(label: str, unit: str = "events", url: str | None = None) -> Iterator[Callable[[int], object]]:
    """A bar on a terminal's stderr, and nothing elsewhere. With a URL, its end is that ledger's size."""
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    from tqdm import tqdm

    from ledger.store.ranges import estimated_events

    total = estimated_events(url) if url and not is_server(url) else None
    with tqdm(desc=label, total=total, unit=f" {unit}", unit_scale=True, leave=False, delay=0.5) as bar:
        yield bar.update
