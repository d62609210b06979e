import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage

from ledger import AnswerIssue, InvalidInput, ReviewAnswer, ReviewDecision, ReviewIssue, UnreadableAnswer
from ledger.protocol.events.codec import split_review
from ledger.protocol.fields import Trait
from ledger.protocol.model import fields_with
from tests.fuzzing import json_values
from tests.support import ROOT, failed, passed

PASS = '{"verdict": "pass"}'
PASSES = [
    PASS,
    f"```json\n{PASS}\n```",
    f"42 passed, 0 failed.\n<answer>{PASS}</answer>",
    f"<think>VERDICT: FAIL? No.</think>\n{PASS}",
    "{'approved': True,}",
    "It holds up.\n\n**Verdict:** PASS",
    "<verdict>pass</verdict>",
    "没有发现问题。\n结论：通过",
    "PASS",
]


def parse(answer, **known):
    return ReviewDecision.parse(answer, reviewer_agent_id="a", **known)


def verdict_in(answer):
    with suppress(UnreadableAnswer):
        return parse(answer).verdict


def chat(finish_reason="stop", **message):
    return {"choices": [{"finish_reason": finish_reason, "message": {"role": "assistant", **message}}]}


@pytest.mark.parametrize(
    "answer",
    [
        *PASSES,
        ReviewAnswer(verdict="pass"),
        AIMessage(PASS),
        AIMessage("", tool_calls=[{"name": "review", "args": {"verdict": "pass"}, "id": "1"}]),
        chat(content=PASS),
        chat("tool_calls", tool_calls=[{"type": "function", "function": {"name": "review", "arguments": PASS}}]),
        [{"type": "thinking", "thinking": "FAIL"}, {"type": "tool_use", "name": "r", "input": {"approved": True}}],
        {"candidates": [{"finishReason": "STOP", "content": {"parts": [{"text": PASS}]}}]},
    ],
    ids=lambda answer: str(answer)[:40],
)
def test_each_shape_of_a_pass_is_read(answer):
    assert verdict_in(answer) == "pass"


UNLABELLED = [answer for answer in PASSES if "Verdict:" not in answer and "结论" not in answer]


@given(st.sampled_from(UNLABELLED), st.sampled_from(["", " ", "\n", "\n\n"]), st.text() | st.sampled_from(UNLABELLED))
def test_nothing_appended_after_a_pass_without_a_label_leaves_it_a_pass(answer, gap, more):
    # Straight after a bare word, more letters make another word, and a full stop only ends it.
    if any(map(str.isalnum, more)) and (gap or not answer[-1].isalnum()) and not (answer == "PASS" and "{" in more):
        assert verdict_in(answer + gap + more) != "pass"


@pytest.mark.parametrize(
    ("answer", "decision"),
    [
        ({"verdict": "approved", "approved": True, "evidence": None}, passed("a")),
        ('{"Approved": false, "affectedTasks": ["api", 7]}', failed("a", "api", "7")),
        (
            'Here:\n```json\n{"verdict": "pass", "confidence": "85%"}\n```',
            passed("a", confidence=0.85, summary="Here:"),
        ),
        ('```\n{"verdict": "fail", "summary": "see ```x```"}\n```', failed("a", summary="see ```x```")),
        (b'{"verdict": "pass", "summary": "\\ud800"}', passed("a", summary="\ufffd")),
        ({"verdict": "fail", "reasoning": "Why.", "affected_tasks": "api"}, failed("a", "api", summary="Why.")),
        (
            {"verdict": "fail", "critique": "Leaks.", "affected_tasks": ["api"]},
            failed("a", "api", summary="critique: Leaks."),
        ),
        ({"verdict": "pass", "analysis": "Sound.", "score": 9}, passed("a", summary="Sound.\nscore: 9")),
        ({"type": "review_decision", "run_id": "r", "round": 2, "verdict": "pass"}, passed("a")),
        ({"verdict": "pass", "reviewer_agent_id": "boss", "weight": "huge", "cost": 0}, passed("a")),
        ({"verdict": "fail", "artifact": "old"}, failed("a", summary="artifact: old")),
        (f"{PASS}\nCorrection: I missed one. Verdict: FAIL.", None),
        (f"```json\n{PASS}\n```\nDo not merge.", None),
        (
            {"verdict": "pass", "issues": [{"criterion": "c", "severity": "nit"}]},
            passed("a", issues=[{"criterion": "c", "severity": "nit", "blocking": False}]),
        ),
        (
            {"verdict": "fail", "issues": [{"file": "a.py", "line": 3, "description": "Leaks."}]},
            failed("a", issues=[{"criterion": "(see text)", "subject": "a.py: line 3: Leaks."}]),
        ),
    ],
    ids=lambda value: str(value)[:50],
)
def test_what_comes_with_a_verdict_finds_its_field(answer, decision):
    assert parse(answer) == decision if decision else verdict_in(answer) == "fail"


@pytest.mark.parametrize(
    "answer",
    [
        *({"verdict": word} for word in ("PASS or FAIL", "passable", "", None, 1, ["pass"])),
        *({"verdict": "pass", "confidence": value} for value in ("150%", "high", True, -1, "nan")),
        {"verdict": "pass", "approved": False},
        {"verdict": "pass", "blockers": ["SQL injection"]},
        {"type": "task_update", "verdict": "pass"},
        '{"verdict": "fail", "verdict": "pass"}',
        '{"verdict": "fail", "Verdict": "pass"}',
        '{"verdict": "pass", "summary": "cut o',
        f"```json\n{PASS}\n```\nThanks",
        f"```json\n{PASS}",
        f"<think>So far, {PASS}",
        f"VERDICT: FAIL\n{PASS}",
        f"I cannot review this.\n{PASS}",
        f"If it had tests, I would answer:\n{PASS}",
        "Security verdict: FAIL\nVERDICT: PASS",
        "The other reviewer wrote:\nVERDICT: PASS",
        f"> {PASS}",
        "> VERDICT: PASS",
        "- [ ] Verdict: PASS",
        "<example><verdict>pass</verdict></example>",
        f"<|channel|>analysis<|message|>Perhaps {PASS}",
        "Does it leak?\nAnswer: Yes",
        f"[THINK]So far\n{PASS}",
        {"verdict": "pass", "comments": [{"blocking": True, "body": "It leaks."}]},
        {"status": "failed", "error": "rate limit"},
        AIMessage(PASS, response_metadata={"stopReason": "max_tokens"}),
        chat("length", content=PASS),
        chat(content=PASS, refusal="No."),
        "[" * 100_000,
        " " * 2_000_000,
        None,
    ],
    ids=lambda answer: str(answer)[:60],
)
def test_anything_unclear_is_an_error(answer):
    with pytest.raises(UnreadableAnswer, match="The answer of 'a' is unclear"):
        parse(answer)


@pytest.mark.parametrize(
    "answer",
    [
        '{"verdict": "fail", "affected_tasks": ["api"]}\n{"verdict": "fail", "summary": "See above."}',
        '{"issues": [{"description": "It leaks.", "blocking": true}]}\n- Verdict: FAIL',
        '{"verdict": "fail", "affected_tasks": ["api"], "summary": "It prints "ok" here."}',
        "VERDICT: FAIL\naffected_tasks: api\n\n## Decision\nThe lock must go.",
        "<verdict>fail</verdict><affected_tasks>api</affected_tasks>",
        {"evaluation": {"verdict": "fail", "affected_tasks": ["api"]}, "model": "m"},
        {"verdict": "FAIL - no tests", "affected_tasks": ["api"]},
        {"verdict": "fail", "decision": "Send it back", "affected_tasks": ["api"]},
    ],
    ids=str,
)
def test_a_veto_is_kept_in_whatever_form_it_comes(answer):
    assert (parse(answer).verdict, bool(parse(answer).affected_tasks)) == ("fail", True)


def test_the_shared_samples_are_read_rightly():
    if not (path := ROOT.parent / "shared" / "cases" / "answers.jsonl").exists():
        pytest.skip("the sample answers are not beside this checkout")
    for case in map(json.loads, path.read_text().splitlines()):
        assert verdict_in(case["answer"]) in (("fail", None) if case["right"] == "not pass" else (case["right"],)), case


def test_a_sentence_in_place_of_a_name_is_prose_and_still_objects():
    sentence = "The login page of Jo Example leaks her password."
    names = ("failed_criteria", "affected_tasks", "sources")
    decision = parse({"verdict": "fail", "issues": [{"criterion": sentence}]} | {name: [sentence] for name in names})
    facts, prose = split_review(decision, {})
    assert (decision.affected_tasks, "Jo" in str(facts), sentence in prose["summary"]) == (("(see text)",), False, True)


def test_the_caller_vouches_for_provenance_but_cannot_make_a_stale_answer_fresh():
    decision = parse({"verdict": "pass", "model": "best", "artifact": "v1"}, model="small", weight=2, artifact="v2")
    assert (decision.model, decision.weight, decision.artifact) == ("small", 2, "v1")


def test_an_sdks_count_of_tokens_is_kept_also_for_an_unreadable_answer():
    usage = {"input_tokens": 5, "output_tokens": 2, "total_tokens": 7}
    assert parse(AIMessage(PASS, usage_metadata=usage)).tokens == 7
    with pytest.raises(UnreadableAnswer) as unreadable:
        parse(AIMessage("Hm.", usage_metadata=usage), cost=0.5)
    assert unreadable.value.usage == {"tokens": 7, "cost": 0.5}


def test_the_callers_own_mistake_is_not_blamed_on_the_reviewer():
    with pytest.raises(InvalidInput) as refused:
        parse({"verdict": "pass"}, weight=-1)
    assert not isinstance(refused.value, UnreadableAnswer)


def test_the_schema_is_published_asks_for_all_that_a_model_may_say_and_is_strict():
    schema = ReviewDecision.answer_schema()
    assert json.loads((ROOT / "docs" / "review-answer.schema.json").read_text()) == schema
    withheld = fields_with(Trait.CALLER_ONLY, ReviewDecision) | fields_with(Trait.PROVENANCE, ReviewDecision)
    assert set(schema["properties"]) == set(ReviewDecision.model_fields) - withheld
    assert set(AnswerIssue.model_fields) == set(ReviewIssue.model_fields)
    for shape in (schema, *schema["$defs"].values()):
        assert (shape["required"], shape["additionalProperties"]) == (list(shape["properties"]), False)
        for field in shape["properties"].values():
            assert set(field) <= {"type", "description", "items", "enum", "anyOf"}


FIELDS = st.sampled_from([*ReviewDecision.model_fields, "reasoning", "type", "critique"])


@given(st.dictionaries(FIELDS, json_values, max_size=3), st.sampled_from(["{}", "```json\n{}\n```", "{} x"]))
def test_a_clear_fail_is_never_refused_for_what_comes_with_it(fields, frame):
    decision = parse(frame.format(json.dumps(fields | {"verdict": "fail"})))
    assert (decision.verdict, decision.reviewer_agent_id, decision.weight) == ("fail", "a", 1)


@given(st.text() | st.binary())
def test_noise_is_never_a_pass(noise):
    assert verdict_in(noise) != "pass" or "pass" in str(noise).lower()
