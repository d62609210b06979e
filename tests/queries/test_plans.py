"""One run, or a few, cost by those runs and not by the ledger. Counted in rows, not timed."""

import pytest

from benchmarks.history import load
from tests.support import column, sql

EVENTS = 40_000


def rows_read(node):
    own = (
        (node["Actual Rows"] + node.get("Rows Removed by Filter", 0)) * node["Actual Loops"]
        if "Relation Name" in node
        else 0
    )
    return own + sum(map(rows_read, node.get("Plans", ())))


def test_a_view_filtered_to_a_few_runs_reads_only_those(own_url, citus_workers):
    if citus_workers:
        pytest.skip("Citus plans each shard on its worker")
    run_ids = load(own_url, EVENTS, seed=1)
    sql(own_url, "ANALYZE")
    views = column(
        own_url,
        "SELECT table_name FROM information_schema.columns WHERE (table_schema, column_name) = ('ledger', 'run_id')",
    )

    def read(view, condition):
        return rows_read(
            column(own_url, f"EXPLAIN (ANALYZE, FORMAT JSON) SELECT * FROM ledger.{view} WHERE {condition}")[0][0][
                "Plan"
            ]
        )

    assert {view: rows for view in views if (rows := read(view, f"run_id = '{run_ids[0]}'")) > 400} == {}
    assert {view: rows for view in views if (rows := read(view, f"run_id IN {tuple(run_ids[:3])}")) > 1200} == {}
    assert read("runs", "run_id IN (SELECT run_id FROM ledger.releases ORDER BY run_id LIMIT 20)") < 2000
    [waiting] = column(own_url, "SELECT count(*) FROM ledger.waiting_runs")
    assert 0 < read("waiting_runs", "true") < 60 * waiting < EVENTS / 5
