"""Failed tries, what calls cost, and what a step shows of them."""

import json
import pickle
from decimal import Decimal

import pytest
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from ledger import STEP_TYPES, Check, InvalidInput, ReviewIssue, Step
from tests.support import failed, passed, sql

pytestmark = pytest.mark.over_http_too


def test_only_a_final_error_answers_for_its_seat(client):
    assert not client.open_run("r").opened
    client.open_round("r", 1, panel=["a", "b"])
    client.submit_review("r", passed("a"))
    for attempt, events in ((1, 1), (1, 0), (2, 1)):
        step = client.record_review_error("r", "b", "429", attempt=attempt, final=False)
        assert (step.waiting_for, step.uncounted_reason, len(step.events)) == (("b",), "not_final", events)
    step = client.record_review_error("r", "b", "429", attempt=3)
    assert (step.reason, step.verdict, step.opened, step.reviews) == ("no_quorum", None, True, (passed("a"),))
    assert [(error.attempt, error.final) for error in step.errors] == [(1, False), (2, False), (3, True)]


def test_the_views_give_cost_by_run_by_reviewer_and_by_defect(ledger, url):
    for run_id in ("right", "wrong"):
        ledger.record_review_error(run_id, "a", "429", final=False, cost=0.1, seconds=2)
        ledger.submit_review(run_id, failed("a", "api", tokens=100, cost=0.2, seconds=1.5))
        assert not ledger.submit_review(run_id, failed("a", "api", seconds=9)).events  # It is a repeat.
        ledger.submit_review(run_id, passed("b"))
        ledger.close_round(run_id)
    ledger.annotate("wrong", "pass")
    assert sql(url, "SELECT * FROM ledger.run_costs ORDER BY 1") == [
        ("right", 3, 2, 100, Decimal("0.3"), 3.5, 1, Decimal("0.3")),
        ("wrong", 3, 2, 100, Decimal("0.3"), 3.5, 0, None),
    ]
    assert sql(url, "SELECT * FROM ledger.reviewer_costs ORDER BY 1") == [
        ("a", 4, 4, 200, Decimal("0.6"), 7, 1, Decimal("0.6")),
        ("b", 2, 0, None, None, None, 0, None),
    ]
    assert ledger.verify().differences == ()


def test_a_fail_that_a_person_overrules_caught_nothing(ledger, url):
    ledger.submit_review("r", failed("a"))
    ledger.close_round("r")
    assert sql(url, "SELECT defects_caught FROM ledger.run_costs") == [(1,)]
    ledger.record_human_decision("r", "accept", by="lead", reason="A false alarm.")
    assert sql(url, "SELECT defects_caught FROM ledger.run_costs") == [(0,)]


def test_a_step_survives_a_checkpointer(ledger):
    ledger.open_round("r", 1, panel=["a", "b", "c"], content="Draft.")
    ledger.record_check("r", Check(criterion="lint", passed=True))
    ledger.record_review_error("r", "c", "Timed out.")
    ledger.submit_review("r", passed("a"))
    step = ledger.submit_review("r", failed("b", "api", root_cause="test", issues=[ReviewIssue(criterion="R1")]))
    assert all((step.verdict, step.reworks, step.open_issues, step.events))
    langgraph = JsonPlusSerializer(allowed_msgpack_modules=STEP_TYPES)
    assert langgraph.loads_typed(langgraph.dumps_typed(step)) == step
    assert pickle.loads(pickle.dumps(step)) == step
    assert Step.from_dict(json.loads(json.dumps(step.to_dict()))) == step


@pytest.mark.parametrize("tokens", ["1,000", "1.000"])
def test_imported_tokens_with_a_separator_are_not_taken_for_one(ledger, tmp_path, tokens):
    (tmp_path / "f.csv").write_text(f"run_id;reviewer_agent_id;verdict;tokens\nr;a;pass;{tokens}")
    with pytest.raises(InvalidInput, match="only its digits"):
        ledger.import_file(tmp_path / "f.csv")
