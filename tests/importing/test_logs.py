"""Inspect, promptfoo and MLflow."""

import gzip
import itertools
import json
import math
import sys

import pytest

from benchmarks import exports
from benchmarks.exports import assertion, feedback, inspect_sample, promptfoo_file, promptfoo_result, trace
from ledger import InvalidInput
from ledger.importing.source import _zstandard
from tests.support import column, public_data, sql

OUTCOMES = "SELECT status FROM ledger.runs ORDER BY run_id"


@pytest.mark.parametrize(
    ("name", "options", "runs", "accepted", "reviews"),
    [
        ("inspect_popularity.eval", {"format": "inspect"}, 10, 8, 10),
        ("inspect_popularity.json", {"format": "inspect"}, 3, 2, 3),
        ("promptfoo_results.json", {"format": "promptfoo"}, 8, 6, 16),
        ("mlflow_traces.jsonl", {"format": "mlflow", "pass_at": 0.5}, 6, 2, 18),
        ("nq301_human.tsv", {"judges": ["annotator1", "annotator2", "annotator3"]}, 1490, 816, 3196),
    ],
)
def test_real_files_give_their_own_tools_counts(ledger, url, name, options, runs, accepted, reviews):
    done = ledger.import_file(public_data(name), **options)
    assert (done.runs, column(url, OUTCOMES).count("accepted"), done.reviews_added) == (runs, accepted, reviews)
    assert ledger.import_file(public_data(name), **options).events_added == 0
    assert ledger.verify().ok


def with_zstandard(path):
    return _zstandard()[1].ZipFile(path, "w", 93)


@pytest.mark.parametrize(("name", "zips"), [("log.json", None), ("log.eval", None), ("new.eval", with_zstandard)])
def test_only_an_inspect_sample_that_every_scorer_passed_is_accepted(ledger, url, tmp_path, name, zips):
    samples = [
        inspect_sample(1, {"match": "C", "match1": {"tone": True, "depth": 0.75}}),
        inspect_sample(2, {"match": "C", "match1": "I"}),
        inspect_sample(3, {"match": "C", "match1": math.nan}),
        inspect_sample(4, {"match": "C"}),
        inspect_sample(5, {}, error={"message": "It crashed."}),
        inspect_sample(6, {"match": "C", "match1": "P"}),
        inspect_sample(7, {"match": "C", "match1": "C"}, invalidation={"author": "lead"}),
        inspect_sample(8, {}),
    ]
    path = exports.write_inspect(tmp_path / name, ["match", "inspect_ai/match"], samples, zips)
    with pytest.raises(InvalidInput, match=r"'match1/depth' is 0.75.*--pass-at"):
        ledger.import_file(path, format="inspect")
    done = ledger.import_file(path, format="inspect", pass_at=0.75)
    assert column(url, OUTCOMES) == ["accepted", "failed", *["human_review"] * 3, "failed", "human_review", "reviewing"]
    assert (done.errors_added, sorted(column(url, "SELECT score FROM ledger.reviews WHERE score > 0"))) == (
        6,
        [0.5, 0.75],
    )
    with pytest.raises(InvalidInput, match="same score"):
        ledger.import_file(path, format="inspect", pass_at=0.5)
    assert ledger.verify().ok


def test_promptfoo_runs_are_accepted_exactly_when_it_counts_a_success(ledger, url, file):
    members = [assertion("contains", False), assertion("contains", True)]
    a_set = {"pass": True, "score": 0.5, "componentResults": members}
    results = [
        promptfoo_result(0, [assertion("contains", True), assertion("contains", True)]),
        promptfoo_result(1, members),
        promptfoo_result(2, members, success=True, testCase={"threshold": 0.5}),
        promptfoo_result(3, [a_set, *members, assertion("regex", True)], success=True),
        promptfoo_result(4, [assertion("contains", True)], success=False),
        promptfoo_result(5, [], success=False, gradingResult=None, failureReason=2, error="No provider."),
    ]
    text = json.dumps(promptfoo_file(results), sort_keys=True, indent=1)
    ledger.import_file(file(gzip.compress(text.encode()), "results.json.gz"), format="promptfoo")
    assert column(url, OUTCOMES) == ["accepted", "failed", "accepted", "accepted", "failed", "human_review"]
    assert column(url, "SELECT panel FROM ledger.rounds ORDER BY run_id")[:4] == [
        ["contains", "contains#2"], ["contains", "contains#2"], ["promptfoo"], ["assert-set", "regex"]
    ]  # fmt: skip
    with pytest.raises(InvalidInput, match="cut off"):
        ledger.import_file(file(text[:-3], "cut.json"), format="promptfoo")


def test_mlflow_feedback_votes_and_a_persons_override_annotates(ledger, url, file):
    def overridden(value, by):
        first = feedback("safe", "no" if value == "yes" else "yes", valid=False)
        return [first, feedback("safe", value, 2, by, overrides="safe-1")]

    traces = [
        trace(0, [feedback("safe", True), {"assessment_name": "wanted", "create_time": exports.minute(1)}]),
        trace(1, [feedback("safe", "yes"), feedback("safe", "no", 2, "HUMAN")]),
        trace(2, [feedback("safe", "yes"), feedback("true", None, feedback={"error": {"error_code": "TIMEOUT"}})]),
        trace(3, overridden("no", "HUMAN")),
        trace(4, [*overridden("yes", "HUMAN"), feedback("true", "no")]),
        trace(5, overridden("yes", "LLM_JUDGE")),
        trace(6, []),
    ]
    ledger.import_file(file("\n".join(map(json.dumps, traces)), "t.jsonl"), format="mlflow")
    assert column(url, OUTCOMES) == [
        "accepted",
        "failed",
        "human_review",
        "accepted",
        "failed",
        "accepted",
        "reviewing",
    ]
    assert sql(url, "SELECT run_id, verdict FROM ledger.annotations ORDER BY 1") == [("tr-3", "fail"), ("tr-4", None)]
    traces[0]["info"]["assessments"].append(feedback("later", "no", 9))
    traces[6]["info"]["assessments"].append(feedback("safe", "yes", 9))
    done = ledger.import_file(file("\n".join(map(json.dumps, traces)), "t.jsonl"), format="mlflow")
    assert (done.reviews_added, done.annotations_added) == (2, 0)
    assert (ledger.status("tr-0").contested, ledger.status("tr-6").status) == (True, "accepted")


def test_a_file_in_the_wrong_format_is_told_the_right_one(ledger, file, tmp_path):
    samples = [inspect_sample(1, {"match": "C"})]
    files = [
        ("table", file("run_id,reviewer_agent_id,verdict\nr,a,pass")),
        ("github", file([exports.pull_request(1, [], "H", 1)], "prs.json")),
        ("inspect", exports.write_inspect(tmp_path / "log.eval", [], samples)),
        ("inspect", exports.write_inspect(tmp_path / "log.json", [], samples)),
        ("promptfoo", file(promptfoo_file([promptfoo_result(0, [])]), "results.json")),
        ("mlflow", file(trace(0, []), "t.jsonl")),
    ]
    for (right, path), given in itertools.product(files, dict(files)):
        if given != right:
            with pytest.raises(InvalidInput, match=f"looks like a file for --format {right}"):
                ledger.import_file(path, format=given)


@pytest.mark.parametrize(
    ("content", "module", "extra"),
    [(b"PAR1", "pyarrow", "parquet"), (b"\x28\xb5\x2f\xfd", "backports.zstd", "zstd")],
)
def test_an_absent_extra_gives_its_install_command(ledger, file, monkeypatch, content, module, extra):
    for name in (module, "backports", "compression"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(InvalidInput, match=rf'pip install ".\[{extra}\]"'):
        ledger.import_file(file(content))
