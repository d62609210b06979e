"""A ledger of 300 random runs, as release 0.1 wrote and dumped it."""

import lzma
from collections import Counter

import pytest

from ledger import Ledger, migrate
from tests import oracle
from tests.support import STORED, column, passed, sql

COLUMNS = """
SELECT table_name, string_agg(column_name, ', ' ORDER BY ordinal_position) FROM information_schema.columns
WHERE table_schema = 'ledger' GROUP BY table_name
"""


def rows(url, views):
    return {view: Counter(map(repr, sql(url, f"SELECT {columns} FROM {view}"))) for view, columns in views.items()}


@pytest.fixture(scope="module")
def upgraded(new_database, citus_workers):
    """Its URL, and the rows of each view before and after the migration."""
    with new_database() as url:
        sql(url, lzma.decompress((STORED / "0001-random.sql.xz").read_bytes()).decode())
        runs = "(SELECT * FROM ledger.runs OFFSET 0) AS runs" if citus_workers else "ledger.runs"
        on_top = f"{runs} JOIN ledger.acceptance_exceptions USING (run_id) WHERE kind = 'accepted_by_person'"
        sql(url, f"CREATE VIEW public.mine AS SELECT run_id, status, detail FROM {on_top}; ANALYZE")
        views = {f"ledger.{view}": columns for view, columns in sql(url, COLUMNS)} | {"mine": "*"}
        before = rows(url, views)
        migrate(url, citus=bool(citus_workers))
        yield url, before, rows(url, views)


def test_its_views_keep_their_rows_and_it_verifies_against_its_checkpoint(upgraded):
    url, before, after = upgraded
    exceptions = "ledger.acceptance_exceptions"
    corrected = ["ledger.consensus_flags", "ledger.panel_stats"]  # The changelog says how.
    assert after[exceptions] > before[exceptions]
    assert [view for view in before if before[view] != after[view]] == [exceptions, *corrected]
    with Ledger(url) as ledger:
        verified = ledger.verify(STORED / "0001-random.checkpoint.jsonl")
    assert (verified.differences, verified.heads_checked) == ((), 300)


def test_each_acceptance_with_a_standing_objection_is_now_an_exception(upgraded):
    url, *_ = upgraded
    kinds = ["accepted_over_dissent", "accepted_by_person", "contested", "objection_unanswered"]
    listed = set(column(url, "SELECT run_id FROM ledger.acceptance_exceptions WHERE kind = ANY (%s)", kinds))
    with Ledger(url) as ledger:
        accepted = column(url, "SELECT run_id FROM ledger.runs WHERE status = 'accepted'")
        objected = {run_id for run_id in accepted if oracle.standing_objections(ledger.replay(run_id).events)}
    assert set() < objected <= listed < set(accepted)


def test_what_if_lists_the_acceptances_that_rules_2_would_stop(upgraded, cli):
    url, *_ = upgraded
    with_an_objecting_pass = """
    SELECT DISTINCT run_id FROM ledger.reviews JOIN ledger.verdicts USING (run_id, round)
    WHERE accepted AND counted AND verdict = 'pass'
      AND failed_criteria || recommended_rework || missing_evidence_ids <> '{}'
    """
    with Ledger(url) as ledger:
        assert ledger.what_if(rules=1).flips == ()
        flips = ledger.what_if(rules=2).flips
    assert set() < set(column(url, with_an_objecting_pass)) <= {flip.run_id for flip in flips}
    assert f"{len(flips)} of 300 runs would flip" in cli("what-if", "--rules", "2", "--db", url).stdout


def test_its_open_runs_finish_under_rules_1(upgraded):
    url, *_ = upgraded
    accepted = 0
    with Ledger(url) as ledger:
        ledger.expire_overdue()
        for run_id in column(url, "SELECT run_id FROM ledger.waiting_runs WHERE status = 'reviewing'"):
            step = ledger.status(run_id)
            for name in step.waiting_for or ("x", "X", "y"):
                ledger.submit_review(run_id, passed(name, failed_criteria=["style"]), round=step.round)
            accepted += ledger.close_round(run_id, round=step.round).status == "accepted"
        assert ledger.verify(STORED / "0001-random.checkpoint.jsonl").differences == ()
    assert accepted > 10
    assert sql(url, "SELECT DISTINCT rules_version FROM ledger.runs") == [(1,)]
    assert sql(url, "TABLE ledger.verdict_mismatches") == []
