"""No objection ends as a clean acceptance. Each case shows rules 1 beside rules 2."""

import pytest

from ledger import Check, Conflict, ReviewIssue, aggregate_reviews
from ledger.protocol import commands
from tests.protocol.given import Run, outcome
from tests.support import failed, passed

PASSES = (passed("a"), passed("b"))


@pytest.mark.parametrize("field", ["failed_criteria", "recommended_rework", "missing_evidence_ids"])
def test_a_pass_that_objects_goes_to_a_person(field):
    reviews = (passed("a", **{field: ["api"]}), passed("b"))
    assert outcome(Run().round(*reviews)) == ("human_review", "conflicting_review")
    assert outcome(Run().round(*PASSES, passed("a", **{field: ["api"]}))) == ("human_review", "conflicting_review")
    assert not aggregate_reviews(reviews).accepted
    assert Run(rules=1).round(*reviews).status == "accepted"


def test_a_pass_may_name_tasks_and_ask_for_changes():
    assert (
        Run().round(passed("a", affected_tasks=["api"], requested_changes=["Tidy."]), passed("b")).status == "accepted"
    )


def change_mind(run, *reviews):
    return [run.give(review, round=1, supersedes=True) for review in reviews][-1]


@pytest.mark.parametrize(("rules", "status"), [(1, "accepted"), (2, "rework")])
def test_a_vote_that_is_changed_back_to_fail_stands(rules, status):
    run = Run(rules=rules)
    change_mind(run, failed("a", "api"), passed("a"), failed("a", "api"))
    assert run.round(passed("b")).status == status


def test_a_repeat_never_turns_an_objection_into_a_pass_or_lifts_a_veto():
    for mild in (passed("a"), failed("a")):
        run = Run()
        assert change_mind(run, mild, failed("a", "api"), mild).uncounted_reason == "superseded"
        assert run.round(passed("b"), passed("c")).status == "rework"


def test_a_vote_that_is_changed_back_after_the_close_contests_it_once():
    run = Run()
    change_mind(run, failed("a"), passed("a"))
    run.round(passed("b"))
    assert change_mind(run, failed("a")).contested
    change_mind(run, failed("a"))
    assert run.events == []


@pytest.mark.parametrize(
    "ignored",
    [failed("stranger", "api"), failed("b", artifact="v0"), passed("a", mode="self_reflection", failed_criteria=["c"])],
)
def test_an_uncounted_objection_before_the_close_contests_the_acceptance(ignored):
    for rules in (1, 2):
        step = Run(rules=rules).round(ignored, *PASSES, artifact="v1", panel=["a", "b"])
        assert (step.status, step.contested) == ("accepted", rules == 2)


@pytest.mark.parametrize("late", [failed("c"), Check(criterion="c", passed=False)])
def test_an_objection_while_a_person_thinks_contests_their_acceptance(late):
    run = Run(require_human=True)
    run.round(*PASSES)
    assert not run.give(late).contested
    assert run.rule("accept").contested


@pytest.mark.parametrize(
    "other", ["Alice-Bot", "ａlice-bot", "alice\u200b-bot", "alice-bot ", "alice-bot\u3164", "alice-bot\ufe0f"]
)
def test_a_second_spelling_of_a_reviewer_is_refused_by_both_names(other):
    run = Run()
    run.give(passed("alice-bot"))
    for second in (
        lambda: run.give(passed(other)),
        lambda: run.when(commands.record_review_error(other, "Timed out.")),
        lambda: Run().open(panel=["alice-bot", other]),
        lambda: Run().round(passed(other), panel=["alice-bot", "b"]),
        lambda: Run(vetoes=["alice-bot"]).give(failed(other, "api")),
        lambda: Run(vetoes=["alice-bot"], weights={other: 2}),
        lambda: aggregate_reviews([passed("alice-bot"), passed(other)]),
    ):
        with pytest.raises(Conflict, match="'alice-bot'") as refused:
            second()
        assert repr(other) in str(refused.value) or ascii(other) in str(refused.value)
    assert Run(rules=1).round(passed("alice-bot"), passed(other)).status == "accepted"


def test_ids_that_look_different_are_different_reviewers():
    assert Run().round(*map(passed, ("a b", "ab", "é", "e", "审查员", "審查員"))).verdict.pass_votes == 6


def test_an_author_cannot_vote_under_another_spelling():
    assert Run(tasks={"api": "coder"}).give(passed("Coder")).uncounted_reason == "self_review"


@pytest.mark.parametrize("details", [{}, {"subject": "api.py"}, {"id": "1"}])
def test_two_issues_of_one_review_are_two_and_resolving_one_leaves_the_other(details):
    issues = [ReviewIssue(criterion="security", requested_change=change, **details) for change in ("XSS", "SQL")]
    run = Run()
    xss, _ = run.round(failed("a", "api", issues=issues), passed("b")).open_issues
    step = run.round(passed("b", resolved_issue_ids=[xss.id]), passed("c"))
    assert step.reason == "unresolved_issues"
    assert "SQL" in [issue.requested_change for issue in step.open_issues]
    assert len(Run(rules=1).round(failed("a", "api", issues=issues), passed("b")).open_issues) == 1


def test_reusing_anothers_id_raises_a_new_issue_and_the_id_then_resolves_only_ones_own():
    run = Run(max_review_cycles=9, patience=9)
    run.round(failed("a", "api", issues=[ReviewIssue(criterion="security", id="1")]), passed("b"))
    step = run.round(failed("b", "api", issues=[ReviewIssue(criterion="style", id="1")]), passed("c"))
    assert [(issue.id, issue.criterion) for issue in step.open_issues] == [("1", "security"), ("i-2", "style")]
    step = run.round(failed("b", "api", resolved_issue_ids=["1"]), passed("c", resolved_issue_ids=["1"]))
    assert [issue.criterion for issue in step.open_issues] == ["security"]


def test_another_reviewer_can_repeat_an_issue_but_not_change_it():
    issue = ReviewIssue(criterion="R1", subject="claim", requested_change="Cite it.", severity="high")
    echo, changed = ReviewIssue(criterion="R1", subject="claim"), issue.model_copy(update={"severity": "low"})
    step = Run().round(*(failed(name, issues=[said]) for name, said in zip("abc", (issue, echo, changed), strict=True)))
    assert [(i.requested_change, i.severity) for i in step.open_issues] == [("Cite it.", "high"), ("Cite it.", "low")]


def test_issues_with_different_ids_are_two():
    step = Run().round(*(failed(name, issues=[ReviewIssue(criterion="c", subject="s", id=name)]) for name in "ab"))
    assert [issue.id for issue in step.open_issues] == ["a", "b"]


def test_a_reviewer_who_numbers_from_1_again_does_not_overwrite_its_earlier_issue():
    run = Run()
    run.round(failed("a", "api", issues=[ReviewIssue(criterion="security", subject="SQL", id="1")]), passed("b"))
    nit, reworded = ReviewIssue(criterion="style", id="1", blocking=False), ReviewIssue(criterion="security", id="1")
    step = run.round(failed("a", "api", issues=[nit]), passed("b"))
    assert [(issue.criterion, issue.blocking) for issue in step.open_issues] == [("security", True), ("style", False)]
    assert len(run.round(failed("a", "api", issues=[reworded]), passed("b")).open_issues) == 2


def test_a_pass_that_objects_names_targets_for_a_rejection_and_is_no_rejection_itself():
    assert Run(vetoes=[]).round(passed("a", recommended_rework=["api"]), passed("b")).status == "rework"
    run = Run(rules=2)
    run.round(passed("a", missing_evidence_ids=["E1"]), passed("b"), artifact="v1", panel=list("abc"))
    run.rule("review_again")
    assert [run.give(passed(name)).status for name in "abc"][-1] == "accepted"
