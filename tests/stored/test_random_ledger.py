"""Ledgers of 300 random runs, as releases 0.1 and 0.2 wrote and dumped them."""

import lzma
from collections import Counter

import pytest

from ledger import Ledger, migrate
from tests import oracle
from tests.support import STORED, column, failed, passed, projection_rows, sql

COLUMNS = """
SELECT table_name, string_agg(column_name, ', ' ORDER BY ordinal_position) FROM information_schema.columns
WHERE table_schema = 'ledger' GROUP BY table_name
"""


def rows(url, views):
    return {view: Counter(map(repr, sql(url, f"SELECT {columns} FROM {view}"))) for view, columns in views.items()}


EXCEPTIONS = "SELECT run_id, kind, round, detail, recorded_at FROM ledger.acceptance_exceptions"
GAINED = {"annotated_wrong", "rejected_elsewhere", "self_approved"}


@pytest.fixture(scope="module", params=[1, 2])
def rules(request):
    return request.param


@pytest.fixture(scope="module")
def upgraded(rules, new_database, citus_workers):
    """Its URL, and the rows of each view before and after the migration."""
    with new_database() as url:
        sql(url, lzma.decompress((STORED / f"000{rules}-random.sql.xz").read_bytes()).decode())
        runs = "(SELECT * FROM ledger.runs OFFSET 0) AS runs" if citus_workers else "ledger.runs"
        on_top = f"{runs} JOIN ledger.acceptance_exceptions USING (run_id) WHERE kind = 'accepted_by_person'"
        sql(url, f"CREATE VIEW public.mine AS SELECT run_id, status, detail FROM {on_top}; ANALYZE")
        views = {f"ledger.{view}": columns for view, columns in sql(url, COLUMNS)} | {"mine": "*"}
        before = rows(url, views) | {"exceptions": Counter(sql(url, EXCEPTIONS))}
        migrate(url, citus=bool(citus_workers))
        yield url, before, rows(url, views) | {"exceptions": Counter(sql(url, EXCEPTIONS))}


def test_its_views_keep_their_rows_and_it_verifies_against_its_checkpoint(upgraded, rules):
    url, before, after = upgraded
    corrected = {"ledger.consensus_flags", "ledger.panel_stats"} if rules == 1 else set()  # The changelog says how.
    differing = {view for view in before if before[view] != after[view]}
    assert differing == {"exceptions", "ledger.acceptance_exceptions", *corrected}
    assert after["exceptions"] > before["exceptions"]
    if rules == 2:
        assert {kind for _, kind, *_ in after["exceptions"] - before["exceptions"]} <= GAINED
    with Ledger(url) as ledger:
        verified = ledger.verify(STORED / f"000{rules}-random.checkpoint.jsonl")
    assert (verified.differences, verified.heads_checked) == ((), 300)


def test_each_acceptance_with_a_standing_objection_is_now_an_exception(upgraded):
    url, *_ = upgraded
    kinds = ["accepted_over_dissent", "accepted_by_person", "contested", "objection_unanswered"]
    listed = set(column(url, "SELECT run_id FROM ledger.acceptance_exceptions WHERE kind = ANY (%s)", kinds))
    with Ledger(url) as ledger:
        accepted = column(url, "SELECT run_id FROM ledger.runs WHERE status = 'accepted'")
        objected = {run_id for run_id in accepted if oracle.standing_objections(ledger.replay(run_id).events)}
    assert set() < objected <= listed & set(accepted) < set(accepted)


def test_what_if_lists_the_acceptances_that_the_latest_rules_would_stop(upgraded, rules, cli):
    url, *_ = upgraded
    with_an_objecting_pass = """
    SELECT DISTINCT run_id FROM ledger.reviews JOIN ledger.verdicts USING (run_id, round)
    WHERE accepted AND counted AND verdict = 'pass'
      AND failed_criteria || recommended_rework || missing_evidence_ids <> '{}'
    """
    self_approved = "SELECT run_id FROM ledger.acceptance_exceptions WHERE kind = 'self_approved'"
    with Ledger(url) as ledger:
        assert ledger.what_if(rules=rules).flips == ()
        flips = ledger.what_if(rules=3).flips
    stopped = set(column(url, with_an_objecting_pass if rules == 1 else self_approved))
    assert set() < stopped <= {flip.run_id for flip in flips}
    assert f"{len(flips)} of 300 runs would flip" in cli("what-if", "--rules", "3", "--db", url).stdout


def test_its_open_runs_finish_under_their_own_rules_and_keep_their_exceptions_current(upgraded, rules, tmp_path):
    url, *_ = upgraded
    accepted = []
    with Ledger(url) as ledger:
        ledger.expire_overdue()
        for run_id in column(url, "SELECT run_id FROM ledger.waiting_runs WHERE status = 'reviewing'"):
            step = ledger.status(run_id)
            for name in step.waiting_for or ("x", "y", "z"):
                review = passed(name, failed_criteria=["style"] if rules == 1 else [])
                ledger.submit_review(run_id, review, round=step.round)
            if ledger.close_round(run_id, round=step.round).status == "accepted":
                accepted.append(run_id)
        assert len(accepted) > 10
        (tmp_path / "truth.csv").write_text("run_id,verdict,by\n" + "".join(f"{one},fail,x\n" for one in accepted))
        (tmp_path / "new.csv").write_text("run_id,reviewer_agent_id,verdict\nnew,a,pass\n")
        ledger.import_file(tmp_path / "new.csv", truth=tmp_path / "truth.csv")
        for run_id in accepted:
            step = ledger.submit_review(run_id, failed("latecomer"), round=ledger.status(run_id).round)
            assert [event.type for event in step.events] == ["review.submitted"]
            ledger.waive(run_id, step.exceptions[-1].id, by="auditor", reason="Known.")
        answered = "SELECT DISTINCT run_id FROM ledger.acceptance_exceptions WHERE {} ORDER BY 1"
        assert column(url, answered.format("waived_by = '{auditor}'")) == sorted(accepted)
        assert set(column(url, answered.format("kind = 'annotated_wrong'"))) >= set(accepted)
        assert ledger.verify(STORED / f"000{rules}-random.checkpoint.jsonl").differences == ()

        held = projection_rows(url)
        sql(url, "DELETE FROM ledger_private.implied_events; DELETE FROM ledger_private.exceptions")
        assert {difference.kind for difference in ledger.verify().differences} == {"projection"}
        ledger.rebuild()
        assert projection_rows(url) == held
    assert sql(url, "SELECT DISTINCT rules_version FROM ledger.runs WHERE run_id <> 'new'") == [(rules,)]
    assert sql(url, "TABLE ledger.verdict_mismatches") == []
