"""Erased text cannot be recovered from what stays, and what is new after a redaction is recorded."""

from ledger import Policy, ReviewIssue, review_loop
from tests.support import column, failed, passed

LEAD = {"by": "lead", "reason": "Read it."}


def facts(url, run_id):
    return [text.replace(run_id, "") for text in column(url, "SELECT facts::text FROM ledger.read_run(%s, 1)", run_id)]


def test_no_fact_depends_on_a_subject_or_a_draft(ledger, url):
    for run_id, secret in (("run-a", "4711"), ("run-b", "0815")):
        objection = failed("b", issues=[ReviewIssue(criterion="leak", subject=secret)], seconds=1)
        reviewers = {"a": lambda brief, objection=objection: objection}
        step = review_loop(
            ledger,
            run_id,
            generate=lambda brief, text=secret: text,
            reviewers=reviewers,
            policy=Policy(min_reviewers=1),
        )
        assert (step.reason, step.artifact, len(step.open_issues)) == ("no_improvement", f"{run_id}@draft-1", 1)
        ledger.redact(run_id, **LEAD)
    assert facts(url, "run-a") == facts(url, "run-b")
    assert ledger.verify().ok


def test_a_numbered_draft_is_a_repeat_before_and_after_a_redaction(ledger):
    def opened():
        return ledger.open_round("r", 1, content="Draft.", number_draft=True)

    assert (opened().artifact, opened().events) == ("r@draft-1", ())
    ledger.redact("r", **LEAD)
    assert (opened().events, opened().content) == ((), "")


def test_a_note_is_new_after_a_redaction_and_a_review_is_not(ledger, url):
    def say(text):
        ledger.submit_review("r", passed("a", summary=text))
        ledger.annotate("r", note=text)
        ledger.record_release("r", "v1", note=text)

    say("Old.")
    ledger.redact("r", **LEAD)
    say("New.")
    say("New.")
    for view, field, expected in (
        ("reviews", "summary", []),
        ("annotations", "note", ["New."]),
        ("releases", "note", ["New."]),
    ):
        assert column(url, f"SELECT {field} FROM ledger.{view} ORDER BY seq") == [None, *expected]
    assert ledger.verify().ok


def test_the_same_decision_is_new_whenever_the_run_has_come_back(ledger):
    ledger.open_run("r", policy=Policy(deadline=1e-6))
    for reworks in (1, 2, 3):
        assert [step.reason for step in ledger.expire_overdue()] == ["deadline"]
        step = ledger.record_human_decision("r", "rework", targets=["api"], round=1, **LEAD)
        assert (step.status, step.rework_count) == ("rework", reworks)
    assert ledger.verify().ok
