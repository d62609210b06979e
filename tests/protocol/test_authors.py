"""Nobody passes their own work, and only the right people accept."""

import pytest

from ledger import Conflict, InvalidInput, Policy
from ledger.protocol import commands
from tests.protocol.given import Run, outcome
from tests.support import failed, passed

PASSES = (passed("a"), passed("b"))
ACCEPTED = ("accepted", "human_accepted")


def kinds(step):
    return {exception.kind: exception.blocks for exception in step.exceptions}


@pytest.mark.parametrize("person", ["alice", "ALICE", "ａlice\u200b", "second", "co-author"])
def test_an_author_of_any_round_cannot_accept_however_they_are_spelt(person):
    run = Run({"api": "alice"}, require_human=True)
    run.round(failed("a", "api"), passed("b"), authors=["Co-Author"])
    run.round(*PASSES, tasks={"api": "second"})
    with pytest.raises(Conflict, match="self_approval"):
        run.rule("accept", by=person)
    assert run.rule("accept").exceptions == ()


@pytest.mark.parametrize(("terms", "blocks"), [({"self_approval": True}, False), ({"rules": 2}, True)])
def test_where_an_author_may_accept_it_is_listed(terms, blocks):
    run = Run({"api": "alice"}, require_human=True, **terms)
    run.round(*PASSES)
    assert kinds(run.rule("accept", by="alice")) == {"self_approved": blocks}


@pytest.mark.parametrize(
    ("tasks", "authors", "reviewers", "reason"),
    [
        ({"api": "a", "dummy": None}, [], "a", "self_reviewed"),
        ({"api": "A", "docs": "b"}, [], "a", "self_reviewed"),
        ({"api": "a", "docs": "b"}, [], "ab", None),
        ({"api": "a", "docs": None}, ["b"], "ab", "self_reviewed"),
        (None, ["a"], "ab", None),
    ],
)
def test_each_task_needs_a_pass_from_someone_else(tasks, authors, reviewers, reason):
    assert Run(tasks, min_reviewers=1).round(*map(passed, reviewers), authors=authors).reason == reason
    allowed = Run(tasks, min_reviewers=1, self_approval=True).round(*map(passed, reviewers), authors=authors)
    assert (allowed.status, kinds(allowed)) == ("accepted", {"self_approved": False} if reason else {})


def test_the_vote_of_someone_in_authors_makes_no_quorum():
    run = Run(None)
    assert outcome(run.round(*PASSES, authors=["A"])) == ("human_review", "no_quorum")
    assert run.give(passed("a")).uncounted_reason == "self_review"


def test_handing_a_task_on_does_not_make_its_first_agent_a_reviewer():
    assert Run({"api": "a"}, min_reviewers=1).round(passed("a"), tasks={"api": "other"}).reason == "self_reviewed"


def test_an_outvoted_fail_is_no_pass_from_someone_else():
    run = Run({"api": "a", "docs": None}, method="weighted", weights={"a": 5})
    assert run.round(passed("a"), failed("b")).reason == "self_reviewed"


def test_approvals_take_different_approvers():
    run = Run(require_human=True, approvals=2, approvers=["lead", "chief", "coder-1"])
    run.round(*PASSES)
    for person, why in (("stranger", "approvers"), ("coder-1", "self_approval")):
        with pytest.raises(Conflict, match=why):
            run.rule("accept", by=person)
    first = run.rule("accept")
    assert (outcome(first), first.approved_by) == (("human_review", "approval_required"), ("lead",))
    assert (run.rule("accept", by="LEAD").status, run.events) == ("human_review", [])
    last = run.rule("accept", by="Chief")
    assert (outcome(last), last.approved_by, last.exceptions) == (ACCEPTED, ("lead", "Chief"), ())
    assert (outcome(run.rule("accept")), run.events) == (ACCEPTED, [])


def test_one_rework_decides_and_the_approvals_lapse():
    run = Run(require_human=True, approvals=2, deadline=1)
    run.round(*PASSES)
    run.rule("accept")
    assert run.rule("rework", by="stranger", targets=["api"]).approved_by == ()
    run.when(commands.pass_deadline())
    assert run.rule("accept", by="chief").status == "human_review"


def test_a_veto_between_two_approvals_blocks():
    run = Run(require_human=True, approvals=2)
    run.round(*PASSES)
    run.give(failed("c", "api"))
    run.rule("accept")
    run.give(failed("d", "api"))
    assert [one.blocks for one in run.rule("accept", by="chief").exceptions] == [False, True]


def test_a_policy_needs_as_many_approvers_as_approvals():
    with pytest.raises(InvalidInput, match="approvals is 2"):
        Policy(approvals=2, approvers=["lead", "Lead"])


@pytest.mark.parametrize(
    ("first", "first_sender", "sender", "is_refused"),
    [
        (failed("a", "api"), "a", "ci", True),
        (passed("a", failed_criteria=["x"]), "other-ci", "ci", True),
        (failed("a"), None, "ci", True),
        (failed("a", "api"), "ci", "ci", False),
        (failed("a", "api"), "ci", "a", False),
        (failed("a", "api"), "a", None, False),
        (passed("a", summary="Fine."), "a", "ci", False),
    ],
)
def test_an_objection_is_superseded_only_by_its_sender_or_its_reviewer(first, first_sender, sender, is_refused):
    run = Run()
    run.give(first, sender=first_sender)
    if is_refused:
        with pytest.raises(Conflict, match="cannot supersede"):
            run.give(passed("a"), sender=sender, supersedes=True)
    else:
        assert run.give(passed("a"), sender=sender, supersedes=True).reviews == (passed("a"),)


def test_voting_first_in_a_reviewers_name_does_not_let_a_sender_erase_their_objection():
    run = Run()
    run.give(passed("a"), sender="ci")
    run.give(failed("a", "api"), sender="a")
    with pytest.raises(Conflict, match="cannot supersede"):
        run.give(passed("a", summary="Again."), sender="ci", supersedes=True)
    run.give(failed("a", "api"), sender="ci")
    assert run.events == []
