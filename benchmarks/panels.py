"""Learned policies on public panels: trained on up to 200 annotated runs, and judged on the other half of each set."""

import json
import random
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.compare import sql
from benchmarks.scale import measured
from benchmarks.workload import PANEL, Workload
from ledger import Brief, Ledger, Policy, ReviewDecision, migrate, review_loop
from ledger.testing import throwaway_database

Row = dict[str, Any]

SETS = ("llmbar_cot", "llmbar_panel", "humaneval")
_TRAINED_ON = 200


def _read(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def _write(path: Path, rows: Iterable[Row]) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def _calls(ledger: Ledger, policy: Policy, run_id: str, panel: list[Row]) -> int:
    """The recorded answers, through the real loop. A rejection ends it."""
    asked = []

    def reviewer(row: Row) -> Any:
        async def answer(brief: Brief) -> ReviewDecision:
            asked.append(row)
            return ReviewDecision(**{key: value for key, value in row.items() if key != "run_id"})

        return answer

    reviewers = {row["reviewer_agent_id"]: reviewer(row) for row in panel}
    once = policy.model_copy(update={"max_review_cycles": 0})
    review_loop(ledger, f"loop-{run_id}", generate=lambda brief: "A draft.", reviewers=reviewers, policy=once)
    return len(asked)


def one_split(server: str, reviews: list[Row], truths: dict[str, str], seed: int) -> dict[str, float]:
    run_ids, panels = sorted(truths), defaultdict(list)
    random.Random(seed).shuffle(run_ids)
    trained, judged = run_ids[: len(run_ids) // 2][:_TRAINED_ON], run_ids[len(run_ids) // 2 :]
    for row in reviews:
        panels[row["run_id"]].append(row)

    def accuracy(accepted: Iterable[str]) -> float:
        passed = set(accepted)
        return 100 * fmean((run_id in passed) == (truths[run_id] == "pass") for run_id in judged)

    with throwaway_database(server) as url, Ledger(url) as ledger, tempfile.TemporaryDirectory() as folder:
        migrate(url)
        labels = _write(Path(folder, "truth"), ({"run_id": run_id, "verdict": truths[run_id]} for run_id in trained))
        ledger.import_file(_write(Path(folder, "a"), (row for r in trained for row in panels[r])), truth=labels)
        policy = ledger.calibrate(Policy(vetoes=[], stop_early=True)).policy
        ledger.import_file(_write(Path(folder, "b"), (row for r in judged for row in panels[r])), policy=policy)
        if sql(url, "SELECT 1 FROM ledger.verdict_mismatches") or not ledger.verify().ok:
            raise RuntimeError("The learned verdicts do not replay.")
        passes = defaultdict[str, list[str]](list)
        for row in reviews:
            passes[row["reviewer_agent_id"]] += [row["run_id"]] * (row["verdict"] == "pass")
        leads = {r: sum(1 if row["verdict"] == "pass" else -1 for row in panels[r]) for r in judged}
        return {
            "Majority": accuracy(run_id for run_id, lead in leads.items() if lead > 0),
            **{name: accuracy(accepted) for name, accepted in _by_crowd_kit(reviews, {r: truths[r] for r in trained})},
            "Best member": max(map(accuracy, passes.values())),
            "Learned": accuracy(run.run_id for run in ledger.runs(status="accepted")),
            "Calls": fmean(_calls(ledger, policy, run_id, panels[run_id]) for run_id in judged[:100]),
        }


def _by_crowd_kit(reviews: list[Row], known: dict[str, str]) -> Iterator[tuple[str, Iterable[str]]]:
    """If it is installed. It sees every vote, and those of its methods that take labels get the same ones."""
    if find_spec("crowdkit"):
        import pandas
        from crowdkit.aggregation import DawidSkene, GoldMajorityVote, Wawa

        names = {"run_id": "task", "reviewer_agent_id": "worker", "verdict": "label"}
        votes, gold = pandas.DataFrame(reviews).rename(columns=names)[list(names.values())], pandas.Series(known)
        for name, found in (
            ("Wawa", Wawa().fit_predict(votes)),
            ("Dawid-Skene", DawidSkene().fit_predict(votes, gold)),
            ("Gold majority", GoldMajorityVote().fit_predict(votes, gold)),
        ):
            yield name, found[found == "pass"].index


def figures(server: str, folder: Path, name: str, splits: int = 5) -> dict[str, float]:
    reviews = _read(folder / f"{name}.jsonl")
    truths = {row["run_id"]: row["verdict"] for row in _read(folder / f"{name}.truth.jsonl")}
    results = [one_split(server, reviews, truths, seed) for seed in range(splits)]
    return {key: fmean(result[key] for result in results) for key in results[0]}


def time_calibration(server: str, rounds: int) -> Iterator[tuple[str, str]]:
    """Six reviewers who state their confidence, so that hardly two rounds are alike."""
    workload = Workload(6)
    truths = {f"run-{number}": workload.random.random() < 0.6 for number in range(rounds)}
    reviews = (
        {"run_id": run_id} | workload.review(seat, 0.95 - 0.06 * seat if is_good else 0.1 + 0.06 * seat)
        for run_id, is_good in truths.items()
        for seat in range(PANEL)
    )
    with throwaway_database(server) as url, Ledger(url) as ledger, tempfile.TemporaryDirectory() as folder:
        migrate(url)
        labels = _write(Path(folder, "truth"), ({"run_id": run_id, "verdict": good} for run_id, good in truths.items()))
        ledger.import_file(_write(Path(folder, "reviews"), reviews), truth=labels, processes=2)
        sql(url, "VACUUM ANALYZE")
        for command in ("calibrate", "calibrate --max-false-accept 5%"):
            seconds, peak = measured(url, *command.split())
            yield command, f"{seconds:.1f} s, {peak / 1e6:.0f} MB"
