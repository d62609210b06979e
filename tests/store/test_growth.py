"""Long runs and large texts. Work is counted in pages, rows and bytes, and is not timed."""

import cProfile
import tracemalloc

import pytest

from ledger import Ledger, ReviewIssue
from ledger.store.ranges import BATCH_BYTES
from ledger.store.writing import run_cache
from tests.protocol.given import Run
from tests.support import column, connection_to, failed, passed, sql


@pytest.fixture
def ledger(own_url, citus_workers):
    """Its tables are never analysed."""
    if citus_workers:
        pytest.skip("On Citus the work is done on the workers")
    with Ledger(own_url) as ledger:
        yield ledger


def rows_visited(url, work):
    """By the ledger's functions, triggers and views alike. The work is rolled back."""
    with connection_to(url) as connection:
        work(connection)
        visited = "SELECT sum(seq_tup_read + coalesce(idx_tup_fetch, 0)) FROM pg_stat_xact_user_tables"
        [(rows,)] = connection.execute(visited)
        connection.rollback()
    return rows


def load(ledger, folder, rows):
    (folder / "f.csv").write_text("run_id,reviewer_agent_id,verdict,summary\n" + "\n".join(rows))
    ledger.import_file(folder / "f.csv")


def test_redacting_a_long_run_and_checking_its_chain_are_linear(ledger, own_url, tmp_path):
    load(ledger, tmp_path, (f"r,{n},pass,Fine." for n in range(2000)))
    redact = "SELECT ledger.append('0003', 'r', seq, hash, NULL, E'text.redacted\\n1\\n{}\\n') FROM (%s) AS head"
    head = "SELECT seq, hash FROM ledger.events ORDER BY run_id DESC, seq DESC LIMIT 1"
    assert rows_visited(own_url, lambda connection: connection.execute(redact % head)) < 10 * 2000
    ledger.redact("r", by="lead", reason="Asked to.")
    assert rows_visited(own_url, lambda connection: connection.execute("TABLE ledger.chain_breaks")) < 10 * 2000


def work_in_plan(node):
    removed = node.get("Rows Removed by Filter", 0) + node.get("Rows Removed by Join Filter", 0)
    return (node["Actual Rows"] + removed) * node["Actual Loops"] + sum(map(work_in_plan, node.get("Plans", ())))


@pytest.mark.parametrize("view", ["issues", "issue_mentions", "acceptance_exceptions"])
def test_the_views_are_linear_in_a_runs_issues(ledger, own_url, view):
    for reviewer in range(300):
        issues = [ReviewIssue(criterion="c", subject=f"{reviewer}-{n}", task_id="api") for n in range(3)]
        ledger.submit_review("r", failed(str(reviewer), issues=issues))
    ids = [issue.id for issue in ledger.close_round("r").open_issues]
    for reviewer in "ab":
        ledger.submit_review("r", passed(reviewer, resolved_issue_ids=ids), round=2)
    assert ledger.close_round("r", round=2).status == "accepted"
    [[plan]] = column(own_url, f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) TABLE ledger.{view}")
    assert work_in_plan(plan["Plan"]) < 100 * len(ids)
    assert plan["Plan"]["Shared Hit Blocks"] < 10 * len(ids)


def test_a_page_of_the_outbox_costs_by_the_page(ledger, own_url, tmp_path):
    ledger.subscribe("s", ["review.submitted"])
    load(ledger, tmp_path, (f"run-{n // 5:04},{n},pass," for n in range(5000)))
    for after in ("", "run-0500"):
        leased = f"ledger.lease_runs('s', 'me', 30, '{after}', 40)"
        page = f"SELECT ledger.pending('s', array_agg(run), array_agg(0), 200, 1000000) FROM {leased}"
        assert 200 <= rows_visited(own_url, lambda connection, page=page: connection.execute(page)) < 1000


def test_every_batch_and_cache_is_bounded_by_bytes(ledger, own_url, tmp_path, monkeypatch):
    monkeypatch.setattr(run_cache, "CACHED_BYTES", BATCH_BYTES)
    ledger.subscribe("s", ["review.submitted"])
    review = passed("a", evidence=["x" * 100_000] * 9)  # It is stored in a hundredth of that.
    (tmp_path / "f.csv").write_text("run_id,reviewer_agent_id,verdict\n" + "".join(f"{n},b,pass\n" for n in range(60)))
    works = {
        "append": lambda: [ledger.submit_review(str(n), review).counted for n in range(60)],
        "verify": lambda: ledger.verify().ok,
        "what-if": lambda: ledger.what_if(method="unanimous"),
        "consume": lambda: sum(1 for _ in ledger.consume("s")),
        "import": lambda: ledger.import_file(tmp_path / "f.csv"),
    }
    peaks = {}
    for name, work in works.items():
        tracemalloc.start()
        assert work()
        peaks[name] = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert {name: peak for name, peak in peaks.items() if peak > 5 * BATCH_BYTES} == {}
    assert sql(own_url, "SELECT sum(length(prose::text)) > %s FROM ledger.events", 12 * BATCH_BYTES) == [(True,)]


def test_open_issues_add_no_calls_to_later_rounds():
    run, calls = Run(max_review_cycles=200, patience=200), []
    for number in range(100):
        issues = [ReviewIssue(criterion="c", subject=f"{number} {one}", task_id="api") for one in range(20)]
        with cProfile.Profile() as profile:
            step = run.round(failed("a", issues=issues), passed("b"), panel=["a", "b"])
        calls.append(sum(entry.callcount for entry in profile.getstats()))
    assert len(step.open_issues) == 2000
    assert calls[-1] < 1.5 * calls[10]
