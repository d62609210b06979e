"""Real judgements, against figures that were worked out independently."""

import json

import pytest

from tests.support import empty_projections, projection_rows, public_data, sql


@pytest.mark.parametrize("name", ["llmbar_cot", "llmbar_panel", "devai"])
def test_a_public_set_gives_its_reference_figures(cli, url, name):
    expected = json.loads(public_data("expected.json").read_text())[name]
    assert cli("import", public_data(f"{name}.jsonl"), "--truth", public_data(f"{name}.truth.jsonl")).exit_code == 0

    def near(figure):
        return pytest.approx(figure["value"], abs=1e-9)

    assert sql(url, "SELECT count(*), sum(disagreement::integer), sum(accepted::integer) FROM ledger.verdicts") == [
        (expected["runs"], expected["disagreements"], expected["majority_accepted"])
    ]
    assert sql(url, "SELECT alpha, panel_correct, panel_accuracy, unanimous_wrong FROM ledger.panel_stats") == [
        (
            near(expected["alpha"]),
            expected["majority_right"],
            near(expected["majority_accuracy"]),
            expected["unanimous_wrong"],
        )
    ]
    stats = {
        row[0]: row[1:]
        for row in sql(url, "SELECT reviewer_agent_id, reviews, correct, accuracy FROM ledger.reviewer_stats")
    }
    assert stats == {who: (it["reviews"], it["right"], near(it)) for who, it in expected["reviewer_accuracy"].items()}
    pairs = {
        row[:2]: row[2:]
        for row in sql(url, "SELECT reviewer_a, reviewer_b, shared_rounds, kappa FROM ledger.reviewer_agreement")
    }
    for pair in expected.get("kappa", ()):
        assert pairs[tuple(sorted(pair["reviewers"]))] == (pair["shared_runs"], near(pair))
    if name == "llmbar_panel":
        published = json.loads(public_data("llmbar_panel.published.json").read_text())
        assert {who: row[1] for who, row in stats.items()} == {who: it["correct"] for who, it in published.items()}

    assert cli("replay", "--all").exit_code == 0
    rows = projection_rows(url)
    empty_projections(url)
    assert cli("rebuild").exit_code == 0
    assert projection_rows(url) == rows
