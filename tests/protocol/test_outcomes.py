"""The table of outcomes, row by row."""

import pytest

from ledger import Check, Conflict, InvalidInput, ReviewIssue, WrongRound
from ledger.protocol import commands
from tests.protocol.given import Run, outcome, targets
from tests.support import failed, passed

PASSES = (passed("a"), passed("b"))
VETO = (passed("a"), failed("b", "api"))
LINT_FAILS = Check(criterion="lint", passed=False, affected_tasks=["docs"])
LINT_PASSES = Check(criterion="lint", passed=True)


def test_a_failed_check_rejects_without_a_quorum_and_lone_fails_still_name_targets():
    step = Run().round(LINT_FAILS, failed("a", "api"))
    assert (outcome(step), step.verdict, targets(step)) == (("rework", None), None, ["docs", "api"])


def test_a_failed_check_stands_for_its_round_and_is_required_in_every_later_one():
    run = Run()
    assert run.round(LINT_FAILS, LINT_PASSES, *PASSES).status == "rework"
    assert outcome(run.round(*PASSES)) == ("human_review", "checks_missing")


@pytest.mark.parametrize("reviews", [(), (passed("a"),), (failed("a", "api"),)])
def test_too_few_reviews_go_to_a_person(reviews):
    assert outcome(Run().round(*reviews)) == ("human_review", "no_quorum")


def test_one_reviewer_beside_required_checks_is_method_single():
    step = Run(min_reviewers=1, required_checks=["lint"]).round(LINT_PASSES, passed("a"))
    assert (step.status, step.verdict.method) == ("accepted", "single")


def test_a_missing_panel_member_stops_acceptance_unless_the_policy_allows_it():
    assert outcome(Run().round(*PASSES, panel=["a", "b", "c"])) == ("human_review", "panel_incomplete")
    assert Run(require_full_panel=False).round(*PASSES, panel=["a", "b", "c"]).status == "accepted"


def test_a_duplicate_that_objects_stops_acceptance():
    assert outcome(Run().round(*PASSES, failed("a"))) == ("human_review", "conflicting_review")
    assert Run().round(*PASSES, passed("a", summary="again")).status == "accepted"


def test_an_open_blocking_issue_stops_acceptance():
    run = Run()
    run.round(passed("a"), failed("c", issues=[ReviewIssue(criterion="c", task_id="api")]))
    assert outcome(run.round(*PASSES)) == ("human_review", "unresolved_issues")


def test_an_artifact_that_was_rejected_is_not_accepted_on_a_second_try():
    run = Run()
    run.round(*VETO, artifact="v1")
    assert outcome(run.round(*PASSES, artifact="v1")) == ("human_review", "rejected_before")


def test_a_rejection_needs_a_target_among_the_tasks():
    assert outcome(Run().round(failed("a"), failed("b"))) == ("human_review", "no_rework_target")
    assert outcome(Run().round(*PASSES, failed("c", "elsewhere"))) == ("human_review", "no_rework_target")
    assert targets(Run().round(passed("a"), failed("b", "elsewhere", "api"))) == ["api"]
    assert targets(Run(tasks=None).round(passed("a"), failed("b", "elsewhere"))) == ["elsewhere"]
    assert targets(Run(tasks=["only"]).round(failed("a"), failed("b", "elsewhere"))) == ["only"]


@pytest.mark.parametrize("on_exhausted", ["human_review", "failed"])
def test_two_reworks_make_three_rounds(on_exhausted):
    run = Run(on_exhausted=on_exhausted)
    steps = [run.round(*VETO) for _ in range(3)]
    assert list(map(outcome, steps)) == [("rework", None), ("rework", None), (on_exhausted, "budget_exhausted")]
    assert (steps[-1].rework_count, steps[-1].p_rework, steps[-1].reward_term) == (2, 100, -5)


def test_the_same_artifact_rejected_again_is_no_improvement():
    run = Run()
    run.round(*VETO, artifact="v1")
    assert outcome(run.round(*VETO, artifact="v1")) == ("human_review", "no_improvement")


@pytest.mark.parametrize(
    ("blockers", "stalled"), [((3, 3, 3), True), ((3, 4, 2, 2), False), ((3, 2, 2, 4), True), ((0, 0, 0, 0), False)]
)
def test_patience_runs_out_after_rounds_without_a_new_low(blockers, stalled):
    run = Run(max_review_cycles=9)
    steps = [run.round(passed("a"), failed("b", "api", failed_criteria=list("wxyz"[:n]))) for n in blockers]
    assert [step.reason for step in steps] == [None] * (len(steps) - 1) + ["no_improvement" if stalled else None]


def test_the_policys_weights_replace_a_reviews_own():
    step = Run(method="weighted", weights={"b": 3}).round(failed("a", weight=2), passed("b", weight=0))
    assert (step.status, step.verdict.pass_weight, step.verdict.decisions[1].weight) == ("accepted", 3, 3)


def test_closing_writes_disagreement_then_the_outcome_then_each_rework():
    run = Run()
    run.round(passed("a"), failed("b", "api", "docs"))
    assert [event.type for event in run.events] == [
        "round.close_requested", "review.disagreement", "round.closed", *["rework.requested", "rework.attributed"] * 2
    ]  # fmt: skip


def test_a_round_closes_with_the_answer_that_completes_its_panel_and_checks():
    run = Run(required_checks=["lint"])
    run.open(panel=["a", "b"])
    assert run.give(passed("a")).waiting_for == ("b",)
    assert run.give(passed("b")).status == "reviewing"
    assert run.give(LINT_PASSES).status == "accepted"


def test_an_error_answers_for_its_seat_and_a_later_vote_replaces_it():
    for later, expected in (([], ("human_review", "panel_incomplete")), ([passed("c")], ("accepted", None))):
        run = Run()
        run.open(panel=["a", "b", "c"])
        assert run.when(commands.record_review_error("c", TimeoutError())).waiting_for == ("a", "b")
        steps = [run.give(review) for review in (*later, *PASSES)]
        assert outcome(steps[-1]) == expected


def test_a_person_can_order_one_more_rework_which_counts():
    run = Run(max_review_cycles=0)
    run.round(*VETO)
    with pytest.raises(InvalidInput, match="elsewhere"):
        run.rule("rework", targets=["api", "elsewhere"])
    step = run.rule("rework", targets=["docs"], root_cause="doc")
    assert (outcome(step), step.rework_count, step.reworks[0].detected_by_agent_id) == (
        ("rework", "human_rework"),
        1,
        "lead",
    )
    assert outcome(run.round(*VETO)) == ("human_review", "budget_exhausted")
    assert outcome(run.rule("accept")) == ("accepted", "human_accepted")


def test_a_person_can_reject_any_undecided_run_but_accept_only_from_human_review():
    run = Run()
    with pytest.raises(Conflict, match="human_review"):
        run.rule("accept")
    assert outcome(run.rule("reject")) == ("failed", "human_rejected")
    with pytest.raises(Conflict, match="already failed"):
        run.rule("accept")


def test_a_decision_about_an_earlier_round_does_not_accept_a_later_one():
    run = Run()
    run.round(*VETO)
    run.round()
    with pytest.raises(WrongRound, match="round=2"):
        run.when(commands.record_human_decision(1, decision="accept", by="lead", reason="Looks fine."))


@pytest.mark.parametrize("answers", [VETO, (LINT_PASSES, failed("b"))], ids=["checks_missing", "no_quorum"])
def test_a_rejection_is_remembered_even_if_its_round_went_to_a_person(answers):
    run = Run(required_checks=["lint"])
    run.round(*answers, artifact="v1")
    run.rule("rework", targets=["api"])
    assert run.round(LINT_PASSES, *PASSES, artifact="v1").reason == "rejected_before"


def test_a_lone_reviewer_of_no_weight_is_a_tie():
    run = Run(method="weighted", min_reviewers=1, required_checks=["lint"])
    assert not run.round(LINT_PASSES, passed("a", weight=0)).verdict.accepted
