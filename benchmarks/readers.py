"""Each reader, through the command line, on a generated file with six reviews a run."""

import csv
import gzip
import json
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet
from openpyxl import Workbook

from benchmarks import exports
from benchmarks.scale import measured
from benchmarks.workload import PANEL, Review, Workload
from ledger import migrate
from ledger.testing import throwaway_database

Runs = list[tuple[int, list[Review]]]

_JUDGES = [f"reviewer-{seat}" for seat in range(PANEL)]


def _rows(runs: Runs) -> Iterator[Review]:
    return ({"run_id": f"run-{number}"} | review for number, panel in runs for review in panel)


def _lines(path: Path, items: Iterable[Any]) -> None:
    with gzip.open(path, "wt", compresslevel=1) if path.suffix == ".gz" else path.open("w") as file:
        file.writelines(json.dumps(item) + "\n" for item in items)


def _cells(rows: Iterable[Review]) -> Iterator[list[Any]]:
    for number, row in enumerate(rows):
        yield from [list(row)] if not number else ()
        yield list(row.values())


def _csv(path: Path, rows: Iterable[Review]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(_cells(rows))


def _xlsx(path: Path, runs: Runs) -> None:
    sheet = (book := Workbook(write_only=True)).create_sheet()
    for cells in _cells(_rows(runs)):
        sheet.append(cells)
    book.save(path)


def _github(path: Path, runs: Runs) -> None:
    def review(seat: int, said: Review) -> tuple[str, str, str, int]:
        return (
            _JUDGES[seat % 3],
            "APPROVED" if said["verdict"] == "pass" else "CHANGES_REQUESTED",
            f"c{seat // 3}",
            seat,
        )

    _lines(path, [[exports.pull_request(n, map(review, range(PANEL), panel), "c1", 9) for n, panel in runs]])


def _inspect(path: Path, runs: Runs) -> None:
    def sample(number: int, panel: list[Review]) -> exports.Json:
        grades = {said["reviewer_agent_id"]: "C" if said["verdict"] == "pass" else "I" for said in panel}
        return exports.inspect_sample(number, grades, panel[0]["summary"])

    exports.write_inspect(path, _JUDGES, (sample(*run) for run in runs))


def _promptfoo(path: Path, runs: Runs) -> None:
    def assertions(panel: list[Review]) -> list[exports.Json]:
        return [exports.assertion("llm-rubric", said["verdict"] == "pass", said["summary"]) for said in panel]

    _lines(path, [exports.promptfoo_file(exports.promptfoo_result(n, assertions(panel)) for n, panel in runs)])


def _mlflow(path: Path, runs: Runs) -> None:
    def feedback(said: Review) -> exports.Json:
        return exports.feedback(said["reviewer_agent_id"], said["verdict"] == "pass", rationale=said["summary"])

    _lines(path, (exports.trace(number, list(map(feedback, panel))) for number, panel in runs))


def _wide(path: Path, runs: Runs) -> None:
    _csv(path, ({said["reviewer_agent_id"]: said["verdict"] for said in panel} for _, panel in runs))


_FILES: dict[str, Callable[[Path, Runs], object]] = {
    "t.jsonl": lambda path, runs: _lines(path, _rows(runs)),
    "t.jsonl.gz": lambda path, runs: _lines(path, _rows(runs)),
    "t.csv": lambda path, runs: _csv(path, _rows(runs)),
    "dated.csv": lambda path, runs: _csv(
        path, (row | {"created_at": exports.minute(n), "author": "writer"} for n, row in enumerate(_rows(runs)))
    ),
    "t.parquet": lambda path, runs: pyarrow.parquet.write_table(pyarrow.Table.from_pylist(list(_rows(runs))), path),
    "t.xlsx": _xlsx,
    f"wide.csv --judges {','.join(_JUDGES)}": _wide,
    "prs.json --format github": _github,
    "log.eval --format inspect": _inspect,
    "log.json --format inspect": _inspect,
    "results.json --format promptfoo": _promptfoo,
    "traces.jsonl --format mlflow": _mlflow,
}


def time_readers(server: str, count: int) -> Iterator[tuple[str, ...]]:
    runs = [(number, panel) for number, (_, panel) in enumerate(Workload(5).runs(count))]
    for command, write in _FILES.items():
        name, *options = command.split()
        with tempfile.TemporaryDirectory() as folder, throwaway_database(server) as url:
            write(path := Path(folder, name), runs)
            migrate(url)
            seconds, peak = measured(url, "import", path, *options)
            figures = path.stat().st_size / 1e6, count * PANEL, seconds, 1e6 * seconds / (count * PANEL), peak / 1e6
            yield command.partition(" reviewer")[0], *(f"{figure:,.0f}" for figure in figures)
