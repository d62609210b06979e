"""Each query of the cookbook, as an auditor, on a history where the answer was planted."""

import re
from datetime import timedelta
from unittest.mock import ANY

import pytest

from ledger import Check, Policy, ReviewIssue
from ledger.cli.demo_history import record_history
from tests.support import ROOT, failed, login, passed, sql, tamper

QUERIES = re.findall(r"```sql\n(.*?)```", (ROOT / "docs" / "cookbook.md").read_text(), re.DOTALL)

ANSWERS = {
    1: [("accepted", None, "2 pass, 1 fail (disagreement): accepted", [], None, Policy().to_dict())],
    2: [
        *((seq, ANY, ANY, True) for seq in range(1, 9)),
        (9, "run.released", ANY, True),
        (10, "run.annotated", {"round": 1, "verdict": "fail", "by": "on-call"}, False),
        (11, "exception.raised", ANY, False),
    ],
    3: [("login-cache", 1, "security-bot", "fail", "late"), ("waits", 1, "a", "fail", "superseded")],
    4: [("export-csv", "export-csv@hotfix", True, "export-csv@v1"), ("tax-rules", "tax-rules@v3", False, None)],
    5: [(ANY, "correctness", "logic-bot", 1, "resolved", 3)],
    6: [(1, "dependent", True, None, None, None)],
    7: [("export-csv", 1, "export-csv@v1"), ("health-check", 1, "health-check@v1"), ("refund-api", 3, "refund-api@v3")],
    8: [
        ("export-csv", ["released_other_artifact"]),
        ("login-cache", ["annotated_wrong", "contested", "incomplete_panel"]),
        ("retry-payments", ["accepted_over_dissent", "annotated_wrong"]),
        ("tax-rules", ["released_unapproved"]),
    ],
    9: [("tax-rules", 3, True, False)],
    10: [("export-csv", 3, "prose_missing")],
    11: [
        (ANY, "payments", category, 1, pytest.approx(100 / 18))
        for category in ("doc", "implementation", "requirement", "test")
    ],
    12: [("coder-1", "lint-bot", 1), ("coder-1", "logic-bot", 1), ("tester-1", None, 1), ("writer-1", "lint-bot", 1)],
    13: [("yes-bot", 5, 1.0, None, None, 0)],
    14: [
        ("tax-rules", "human_review", "budget_exhausted", [], ANY, False),
        ("too late", "reviewing", None, [], ANY, True),
        ("waits", "reviewing", None, ["b"], ANY, False),
    ],
    15: [(0.6, "security-bot", 1.0, 1.0, ANY, ANY, ANY, ANY)],
}


def as_auditor(url, query):
    with login(url, "IN ROLE ledger_auditor") as auditor:
        rows = sql(auditor, query)
    return [tuple(float(value) if hasattr(value, "quantize") else value for value in row) for row in rows]


def test_every_query_gives_the_planted_answer(ledger, url):
    record_history(ledger)
    ledger.open_round("waits", 1, panel=["a", "b"])
    ledger.submit_review("waits", failed("a"))
    ledger.submit_review("waits", passed("a"), supersedes=True)
    ledger.open_run("too late", policy=Policy(deadline=timedelta(microseconds=1)))
    for number in range(5):
        ledger.submit_review(f"easy-{number}", passed("yes-bot"))
        ledger.record_human_decision(f"easy-{number}", "reject", by="lead", reason="Not wanted.")
    sql(url, "UPDATE ledger_private.verdicts SET vote_accepted = true WHERE run_id = 'tax-rules' AND round = 3")
    tamper(url, "UPDATE ledger.events SET prose = NULL WHERE run_id = 'export-csv' AND seq = 3")

    answers = {number: as_auditor(url, query) for number, query in enumerate(QUERIES, 1)}

    assert {
        number: sorted(rows, key=lambda row: row[0] if number == 2 else str(row[:3]))
        for number, rows in answers.items()
    } == ANSWERS


@pytest.mark.parametrize(
    ("first", "second", "flags"),
    [
        ({}, {}, None),
        ({}, {"model": "m1"}, ("dependent", True, False, False, False)),
        ({}, {"prompt_id": "p1"}, ("dependent", False, True, False, False)),
        ({}, {"sources": ["s2", "s1"]}, ("dependent", False, False, True, False)),
        ({}, {"evidence": ["e1"]}, ("dependent", False, False, False, True)),
        ({"evidence": []}, {"evidence": []}, ("unknown", False, False, False, None)),
        ({"model": None, "sources": []}, {}, ("unknown", None, False, None, False)),
    ],
)
def test_unknown_provenance_is_not_independence(ledger, url, first, second, flags):
    for n, changes in ((1, first), (2, second)):
        apart = {"model": f"m{n}", "prompt_id": f"p{n}", "sources": [f"s{n}"], "evidence": [f"e{n}"]}
        ledger.submit_review("r", passed(f"r{n}", **apart | changes))
    ledger.close_round("r")
    query = (
        "SELECT independence, shared_model, shared_prompt, shared_sources, no_independent_evidence "
        "FROM ledger.consensus_flags"
    )
    assert as_auditor(url, query) == ([flags] if flags else [])
    ledger.redact("r", by="lead", reason="Asked to.")
    assert as_auditor(url, query)[0][-1] is None


def test_lone_dissents_errors_shared_mistakes_and_a_persons_acceptance_are_counted(ledger, url):
    ledger.open_round("r", 1, panel=["a", "b", "c", "d"])
    ledger.record_check("r", Check(criterion="lint", passed=True))
    ledger.record_review_error("r", "d", "timed out")
    for review in (passed("a"), passed("b"), failed("c")):
        ledger.submit_review("r", review)
    ledger.submit_review("r", failed("d", issues=[ReviewIssue(criterion="x")]))
    ledger.record_human_decision("r", "accept", by="lead", reason="Urgent.")
    ledger.annotate("r", "fail")
    stats = "SELECT reviewer_agent_id, reviews, correct, lone_dissents, errors, uncounted FROM ledger.reviewer_stats"
    assert sorted(as_auditor(url, stats)) == [
        ("a", 1, 0, 0, 0, 0), ("b", 1, 0, 0, 0, 0), ("c", 1, 1, 1, 0, 0), ("d", 0, None, 0, 1, 1)
    ]  # fmt: skip
    assert as_auditor(
        url, "SELECT kappa, both_wrong FROM ledger.reviewer_agreement ORDER BY reviewer_a, reviewer_b"
    ) == [(None, 1), (0, 0), (0, 0)]
    assert as_auditor(url, "SELECT kind FROM ledger.acceptance_exceptions ORDER BY 1") == [
        ("accepted_by_person",),
        ("annotated_wrong",),
        ("contested",),
        ("incomplete_panel",),
    ]
    assert as_auditor(url, "SELECT status FROM ledger.issues") == [("uncounted",)]


def test_an_empty_ledger_has_no_signal(url):
    assert as_auditor(
        url, "SELECT alpha, panel_accuracy, best_member_accuracy, checks_accuracy FROM ledger.panel_stats"
    ) == [(None,) * 4]


def test_an_approval_after_an_imported_merge_was_not_known_at_the_time(ledger, url, tmp_path):
    rows = ("2020-01-01T00:00Z,a,pass,,", "2020-01-02T00:00Z,,,release,v1", "2020-01-07T00:00Z,b,pass,,")
    header = "run_id,occurred_at,reviewer_agent_id,verdict,type,artifact\n"
    (tmp_path / "past.csv").write_text(header + "".join(f"retry-payments,{row}\n" for row in rows))
    ledger.import_file(tmp_path / "past.csv")
    answers = as_auditor(url, QUERIES[1])
    assert [(facts["reviewer_agent_id"], known) for _, _, facts, known in answers if "weight" in facts] == [
        ("a", True),
        ("b", False),
    ]


def test_the_panel_is_judged_by_what_it_decided_when_a_person_signs_too(ledger, url):
    ledger.open_run("r", policy=Policy(require_human=True))
    ledger.open_round("r", 1, artifact="v1", panel=["a", "b"])
    for name in "ab":
        ledger.submit_review("r", passed(name, model="large-model"))
    ledger.record_human_decision("r", "accept", by="lead", reason="Read it.")
    ledger.annotate("r", "fail", by="on-call")

    assert as_auditor(url, QUERIES[6]) == [("r", 1, "v1")]
    tried = ledger.what_if(policy=Policy(required_checks=["scan"]))
    assert [(flip.would_be_reason, flip.effect) for flip in tried.flips] == [("checks_missing", "better")]
    assert [(side.accuracy, side.false_accepts) for side in (tried.before, tried.after)] == [(0, 1), (1, 0)]
    assert [flip.effect for flip in ledger.what_if(policy=Policy(require_human=False)).flips] == ["same"]


def test_dropping_the_approval_is_worse_where_a_person_stopped_bad_work(ledger):
    ledger.open_run("r", policy=Policy(require_human=True, panel=["a", "b"]))
    for name in "ab":
        ledger.submit_review("r", passed(name))
    ledger.record_human_decision("r", "reject", by="lead", reason="It is wrong.")
    ledger.annotate("r", "fail")
    assert ledger.what_if(policy=Policy(require_human=False)).worse == 1
