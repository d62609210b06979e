"""The benchmarks still run. What they measure is not asserted."""

from click.testing import CliRunner

from benchmarks import readers
from benchmarks.__main__ import main
from tests.support import ROOT, column, run_python


def test_compare_times_every_contender():
    result = run_python("-m", "benchmarks", "compare", "--size", "0.001", cwd=ROOT)
    assert result.returncode == 0, result.stderr
    assert all(
        name in result.stdout for name in ("AsyncLedger", "peer, cache", "floor", "command line", "replay of all")
    )


def test_scale_times_every_cookbook_query_and_command():
    result = run_python("-m", "benchmarks", "scale", "300", cwd=ROOT)
    assert result.returncode == 0, result.stderr
    assert all(name in result.stdout for name in ("cookbook 15", "one run of verdicts", "what-if", "a panel of 200"))


def test_each_file_that_readers_times_holds_the_reviews_that_it_counts(server, cli, monkeypatch):
    def imported_here(url, *words):
        result = cli(*words, "--db", url)
        assert (result.exit_code, column(url, "SELECT count(*) FROM ledger.reviews")) == (0, [30]), words
        return 1.0, 1

    monkeypatch.setattr(readers, "measured", imported_here)
    printed = CliRunner().invoke(main, ["readers", "5", "--db", server], catch_exceptions=False).stdout
    assert all(name in printed for name in ("github", "promptfoo", "mlflow", ".eval", ".xlsx", ".parquet"))


def test_calibrate_is_timed_with_and_without_a_budget():
    result = run_python("-m", "benchmarks", "calibrate", "30", cwd=ROOT)
    assert (result.returncode, result.stdout.count(" MB")) == (0, 2), result.stderr


def test_gates_times_a_clearance_through_each_interface():
    result = run_python("-m", "benchmarks", "gates", "300", cwd=ROOT)
    assert result.returncode == 0, result.stderr
    assert all(name in result.stdout for name in ("clearance, library", "clearance, HTTP", "gate check, HTTP"))


def test_serving_times_the_pages_and_the_api():
    result = run_python("-m", "benchmarks", "serving", "300", cwd=ROOT)
    assert result.returncode == 0, result.stderr
    assert all(name in result.stdout for name in ("/overview", "kind=contested", "submit_review"))
