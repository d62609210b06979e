import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger import InvalidInput, ReviewDecision, UnreadableAnswer
from tests.fuzzing import json_values
from tests.support import ROOT, failed, passed


def parse(answer, **known):
    return ReviewDecision.parse(answer, reviewer_agent_id="a", **known)


@pytest.mark.parametrize(
    ("answer", "decision"),
    [
        ({"verdict": "Pass "}, passed("a")),
        ({"verdict": "approved", "approved": True, "evidence": None}, passed("a")),
        ('{"Approved": false, "affectedTasks": ["api", 7]}', failed("a", "api", "7")),
        (
            'Here you go:\n```json\n{"verdict": "pass", "confidence": "85%"}\n```\nThanks',
            passed("a", confidence=0.85, summary="Here you go: Thanks"),
        ),
        ('```\n{"verdict": "fail", "summary": "see ```x```"}\n```', failed("a", summary="see ```x```")),
        (b'{"verdict": "pass", "summary": "\\ud800"}', passed("a", summary="\ufffd")),
        ({"verdict": "fail", "reasoning": "Why.", "affected_tasks": "api"}, failed("a", "api", summary="Why.")),
        ({"type": "review_decision", "run_id": "r", "round": 2, "verdict": "pass"}, passed("a")),
        ({"verdict": "pass", "reviewer_agent_id": "boss", "weight": "huge"}, passed("a")),
        (
            {"verdict": "pass", "issues": [{"criterion": "c", "blocking": "No"}]},
            passed("a", issues=[{"criterion": "c", "blocking": False}]),
        ),
    ],
)
def test_an_untidy_answer_is_read_by_whole_tokens(answer, decision):
    assert parse(answer) == decision


@pytest.mark.parametrize(
    "answer",
    [
        *({"verdict": word} for word in ("not approved", "PASS or FAIL", "passable", "", None, 1, ["pass"])),
        *({"verdict": "pass", "confidence": value} for value in (85, "150%", "high", True, -1, "nan")),
        {"verdict": "pass", "approved": False},
        {"verdict": "fail", "afected_tasks": ["api"]},
        {"verdict": "pass", "blockers": ["SQL injection"]},
        {"verdict": "fail", "affected_tasks": "api, docs"},
        {"type": "task_update", "verdict": "pass"},
        '{"verdict": "fail", "verdict": "pass"}',
        '{"verdict": "fail", "Verdict": "pass"}',
        '```json\n{"verdict": "pass"}\n```\nor\n```json\n{"verdict": "fail"}\n```',
        '```json\n{"verdict": "pass"}\n```\nActually {"verdict": "fail"}',
        '{"verdict": "pass", "summary": "cut o',
        '```json\n{"verdict": "pass"}\n```\nCorrection: I missed one. Verdict: FAIL.',
        "PASS",
        '[{"verdict": "pass"}]',
        "[" * 100_000,
        " " * 2_000_000,
        None,
    ],
    ids=lambda answer: str(answer)[:60],
)
def test_anything_unclear_is_an_error(answer):
    with pytest.raises(UnreadableAnswer, match="The answer of 'a' is unclear"):
        parse(answer)


def test_the_caller_vouches_for_provenance_but_cannot_make_a_stale_answer_fresh():
    decision = parse({"verdict": "pass", "model": "best", "artifact": "v1"}, model="small", weight=2, artifact="v2")
    assert (decision.model, decision.weight, decision.artifact) == ("small", 2, "v1")


def test_the_callers_own_mistake_is_not_blamed_on_the_reviewer():
    with pytest.raises(InvalidInput) as refused:
        parse({"verdict": "pass"}, weight=-1)
    assert not isinstance(refused.value, UnreadableAnswer)


def test_the_published_schema_is_current_and_asks_for_no_identity():
    schema = ReviewDecision.answer_schema()
    assert json.loads((ROOT / "docs" / "review-answer.schema.json").read_text()) == schema
    assert not {"reviewer_agent_id", "weight"} & set(schema["properties"])


FIELDS = st.sampled_from([*ReviewDecision.model_fields, "approved", "reasoning", "type"]) | st.text(max_size=8)


@given(st.dictionaries(FIELDS, json_values, max_size=3), st.sampled_from(["{}", "```json\n{}\n```", "{} x"]))
def test_fuzzed_fields_give_an_error_or_keep_the_verdict(fields, frame):
    with suppress(UnreadableAnswer):
        decision = parse(frame.format(json.dumps(fields | {"verdict": "fail"})))
        assert (decision.verdict, decision.reviewer_agent_id, decision.weight) == ("fail", "a", 1)


@given(st.text() | st.binary())
def test_noise_is_never_a_vote(noise):
    with pytest.raises(UnreadableAnswer):
        parse(noise)
