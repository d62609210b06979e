"""When an artifact may be tried again, and what that costs."""

import pytest

from ledger import Check, Conflict, InvalidInput, WrongRound
from ledger.protocol import commands
from tests.protocol.given import Run, outcome
from tests.support import failed, passed

PASSES = (passed("a"), passed("b"))
VETO = (failed("a", "api"), passed("b"))
RED, GREEN = (Check(criterion="tests", passed=result, affected_tasks=["api"]) for result in (False, True))
DIGEST = "ab" * 20
TO_A_PERSON = ("human_review", "rejected_before")


def test_an_artifact_that_a_person_sent_back_goes_to_a_person():
    run = Run()
    run.round(passed("a"), artifact=DIGEST)
    run.rule("rework", targets=["api"])
    assert outcome(run.round(*PASSES, artifact=f"git:{DIGEST.upper()}")) == TO_A_PERSON


@pytest.mark.parametrize(("round", "named"), [(1, None), (2, "v1")], ids=["late", "stale"])
def test_a_late_veto_outlasts_the_next_push(round, named):
    run = Run(revisions=True)
    run.round(*PASSES, artifact="v1")
    run.push("v2")
    run.give(failed("a", "api", artifact=named), round=round)
    assert outcome(run.push("v1", *PASSES)) == TO_A_PERSON


def test_a_revision_withdraws_no_exception():
    run = Run(revisions=True)
    run.round(*PASSES, artifact="v1")
    [contested] = run.give(failed("a", "api")).exceptions
    assert (contested.blocks, run.push("v2", *PASSES).exceptions) == (True, (contested,))


def test_a_reviewer_who_changes_their_mind_within_a_round_holds_nothing_up():
    run = Run()
    run.open(artifact="v1", panel=["a", "b"])
    run.give(failed("a", "api"))
    run.give(passed("a"), supersedes=True)
    assert run.give(passed("b")).status == "accepted"


def test_a_misspelt_veto_sends_the_run_to_a_person():
    run = Run(vetoes=["secuirty"], require_full_panel=False)
    assert outcome(run.round(*PASSES, failed("security", "api"))) == ("human_review", "panel_incomplete")
    assert run.rule("accept").exceptions[-1].detail == "no vote from secuirty"


@pytest.mark.parametrize("idle", [{"weights": {"a": 2}}, {"scorecard": {"accept_at": 1}}])
def test_a_run_does_not_open_with_what_its_method_ignores(idle):
    with pytest.raises(InvalidInput, match="does not use"):
        Run(**idle)


def test_the_policys_panel_is_every_rounds():
    run = Run(panel=["a", "b"])
    with pytest.raises(Conflict, match="Leave the panel out"):
        run.open(panel=["a"])
    assert run.give(passed("a")).waiting_for == ("b",)


def test_a_round_that_lacked_votes_is_held_again_by_the_same_panel_and_spends_nothing():
    run = Run()
    run.round(passed("a"), artifact="v1", panel=list("abc"))
    for terms in ({"artifact": "v2"}, {"artifact": None}, {"artifact": "v1", "panel": ["a", "b"]}):
        with pytest.raises(WrongRound, match="keep its panel"):
            run.push(**terms)
    assert outcome(run.push("v1", *VETO)) == ("rework", None)


@pytest.mark.parametrize("objection", [failed("a"), failed("stranger")])
def test_a_round_in_which_anyone_objected_is_not_held_again(objection):
    run = Run()
    run.round(objection, artifact="v1", panel=["a", "b"])
    with pytest.raises(WrongRound):
        run.push("v1")


def test_failed_checks_spend_no_budget_and_a_pass_of_the_same_artifact_goes_to_a_person():
    run = Run(revisions=True, max_review_cycles=1)
    assert [outcome(run.round(RED, artifact="v1")) for _ in range(4)] == [("rework", None)] * 4
    assert outcome(run.round(GREEN, *VETO, artifact="v1")) == ("rework", None)
    assert outcome(run.round(RED, *VETO, artifact="v2")) == ("human_review", "budget_exhausted")
    flaky = Run(revisions=True)
    assert flaky.round(Check(criterion="tests", passed=False), artifact="v1").reason == "no_rework_target"
    assert outcome(flaky.push("v1", GREEN, *PASSES)) == TO_A_PERSON
    assert Run(max_review_cycles=0).round(RED).reason == "budget_exhausted"


@pytest.mark.parametrize(("rules", "status"), [(2, "human_review"), (3, "rework")])
def test_an_acceptance_renews_the_budget(rules, status):
    run = Run(rules=rules, revisions=True, max_review_cycles=1)
    run.round(*VETO, artifact="v1")
    run.round(*PASSES, artifact="v2")
    assert run.push("v3", *VETO).status == status


def test_a_repeated_round_is_the_same_work_although_it_names_no_artifact():
    run = Run()
    run.round(failed("a"), failed("b"))
    for _ in range(2):
        run.rule("review_again", by="coder-1")
        for review in PASSES:
            run.give(review)
        assert outcome(run.when(commands.close_round(run.number))) == TO_A_PERSON


def test_leaving_the_artifact_out_does_not_approve_one_that_was_vetoed():
    run = Run()
    run.round(*VETO, artifact="v1")
    run.round(*PASSES)
    assert [run.ship(artifact)["approved"] for artifact in ("v2", "v1")] == [True, False]


def test_an_objection_that_comes_for_an_earlier_round_while_people_decide_is_listed():
    run = Run(require_human=True)
    run.round(*VETO, artifact="v1")
    run.round(*PASSES, artifact="v2")
    run.give(failed("b", "api", artifact="v2"), round=1)
    assert [(one.kind, one.blocks) for one in run.rule("accept").exceptions] == [("contested", False)]
