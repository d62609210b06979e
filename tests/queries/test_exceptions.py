"""Which acceptances ledger.acceptance_exceptions lists, and which it leaves out."""

from contextlib import closing

import pytest

from ledger import Check, InvalidInput, Ledger, Policy, ReviewIssue
from ledger.queries import overview, search
from ledger.queries.scope import Scope
from ledger.store.connections.database import Database
from tests.queries.test_cookbook import QUERIES
from tests.support import column, empty_projections, failed, passed, sql, tamper

PASSES = (passed("a"), passed("b"))
LEAD = {"by": "lead", "reason": "Read it."}


@pytest.fixture
def play(ledger, url):
    def play(round, *reviews, **terms):
        ledger.open_round("r", round, artifact=f"v{round}", **terms)
        for review in reviews:
            ledger.submit_review("r", review, round=round)
        return ledger.close_round("r", round=round)

    return play


def exceptions(url):
    return sql(url, "SELECT kind, round, detail FROM ledger.acceptance_exceptions ORDER BY 1, 2, 3")


def test_a_veto_that_is_never_heard_again_is_unanswered(ledger, url, play):
    play(1, passed("a"), failed("c", "api"))
    assert play(2, *PASSES, passed("c", mode="self_reflection")).status == "accepted"
    assert exceptions(url) == [("objection_unanswered", 1, "c objected in round 1, and was not heard again")]


def test_an_objection_that_its_reviewer_withdraws_leaves_no_exception(url, play):
    play(1, passed("a"), failed("b", "api"))
    assert (play(2, *PASSES).status, exceptions(url)) == ("accepted", [])


@pytest.mark.parametrize(
    ("more", "listed"), [({}, 0), ({"missing_evidence_ids": ["E1"]}, 1), ({"affected_tasks": ["api", "docs"]}, 1)]
)
def test_resolving_its_issues_answers_an_objection_that_had_nothing_else(url, play, more, listed):
    play(
        1,
        passed("a"),
        failed("c", "api", issues=[ReviewIssue(criterion="R1", id="1", task_id="api")]).model_copy(update=more),
    )
    assert play(2, passed("a", resolved_issue_ids=["1"]), passed("b")).status == "accepted"
    assert len(exceptions(url)) == listed


def test_an_uncounted_objection_before_the_close_is_listed_as_contested(url, play):
    play(1, failed("stranger", "api"), *PASSES, panel=["a", "b"])
    assert exceptions(url) == [("contested", 1, "stranger objected, not counted: not_on_panel")]
    assert sql(url, "SELECT status, contested FROM ledger.runs") == [("accepted", True)]


@pytest.mark.parametrize(
    ("policy", "reviews", "kinds"),
    [
        ({"stop_early": True, "vetoes": []}, PASSES, []),
        ({}, (*PASSES, failed("c")), ["accepted_over_dissent"]),
        ({"require_full_panel": False}, PASSES, ["incomplete_panel"]),
        ({}, PASSES, ["accepted_by_person", "incomplete_panel"]),
    ],
)
def test_a_required_approval_is_no_exception_and_hides_none(ledger, url, play, policy, reviews, kinds):
    ledger.open_run("r", policy=Policy(require_human=True, **policy))
    play(1, *reviews, panel=list("abc"))
    assert exceptions(url) == []
    ledger.record_human_decision("r", "accept", **LEAD)
    assert [kind for kind, *_ in exceptions(url)] == kinds


def test_a_late_check_of_an_earlier_round_is_not_lost_behind_an_approval(ledger, url, play):
    ledger.open_run("r", policy=Policy(require_human=True))
    play(1, passed("a"), failed("b", "api"))
    play(2, *PASSES)
    ledger.record_check("r", Check(criterion="scan", passed=False), round=1)
    ledger.record_human_decision("r", "accept", round=2, **LEAD)
    assert exceptions(url) == [("objection_unanswered", 1, "scan failed in round 1, and was not heard again")]


@pytest.mark.parametrize("shipped", [False, True])
def test_a_revised_acceptance_keeps_its_exceptions_only_if_it_shipped(ledger, url, play, shipped):
    ledger.open_run("r", policy=Policy(revisions=True))
    play(1, *PASSES, failed("c"))
    if shipped:
        ledger.record_release("r", "v1")
    ledger.open_round("r", 2, artifact="v2")
    assert not shipped or ledger.record_release("r", "v1").events == ()
    assert sql(url, "SELECT status, round FROM ledger.waiting_runs") == [("reviewing", 2)]
    play(2, *PASSES, passed("c"))
    assert exceptions(url) == [("accepted_over_dissent", 1, "1 of 3 failed it")] * shipped
    assert (sql(url, "TABLE ledger.waiting_runs"), ledger.verify().ok) == ([], True)


def test_accepting_what_another_person_sent_back_is_no_approval(ledger, url, play):
    ledger.open_run("r", policy=Policy(require_human=True, deadline=3600))
    play(1, *PASSES)
    ledger.record_human_decision("r", "rework", targets=["api"], **LEAD)
    tamper(url, "UPDATE ledger.events SET recorded_at = '2020-01-01Z'")
    with Ledger(url) as later:
        assert later.record_human_decision("r", "accept", round=1, **LEAD).status == "accepted"
    assert [kind for kind, *_ in exceptions(url)] == ["accepted_by_person"]


def test_what_if_hears_the_seats_that_were_skipped_and_stops_at_what_the_rules_do_not_know(ledger, play):
    ledger.open_run("r", policy=Policy(stop_early=True, vetoes=[], require_human=True))
    play(1, *PASSES, failed("c", "api"), panel=list("abc"))
    assert ledger.what_if(policy=Policy(stop_early=False)).flips == ()
    assert [flip.would_be for flip in ledger.what_if(policy=Policy(vetoes=None)).flips] == ["rework"]
    with pytest.raises(InvalidInput, match="'nobody' took no part"):
        ledger.what_if(policy=Policy(vetoes=["nobody"]))
    ledger.record_human_decision("r", "review_again", **LEAD)
    assert [flip.would_be for flip in ledger.what_if(rules=1).flips] == ["human_review"]


def test_a_release_of_something_else_revives_no_earlier_acceptance(ledger, url, play):
    ledger.open_run("r", policy=Policy(revisions=True))
    play(1, *PASSES, failed("c"))
    assert len(exceptions(url)) == 1
    play(2, *PASSES, passed("c"))
    ledger.record_release("r", "v2")
    assert (exceptions(url), len(ledger.status("r").exceptions)) == ([], 1)
    ledger.record_release("r", "v1")
    assert sql(url, "SELECT artifact, kind FROM ledger.release_exceptions") == [("v1", "accepted_over_dissent")]


def test_the_cookbook_and_the_pages_agree_that_a_clean_release_is_clean(ledger, url, play):
    ledger.open_run("r", policy=Policy(revisions=True))
    play(1, *PASSES)
    ledger.record_release("r", "v1")
    play(2, *PASSES, failed("c"))
    with closing(Database(url)) as database, database.transaction() as session:
        assert overview.activity(session, Scope(), 8)["shipped"] == {"clean": 1}
        assert search.Search(Scope(), {"shipped": "unclean"}).page(session) == ([], False)
    assert (sql(url, QUERIES[7]), len(exceptions(url))) == ([], 1)


def test_a_waived_exception_stays_listed_with_its_id_also_across_a_rebuild(client, url, cli, tmp_path):
    for review in PASSES:
        client.submit_review("r", review)
    client.close_round("r")
    [veto] = client.submit_review("r", failed("c", "api")).exceptions
    assert f"{veto.id}  c objected after acceptance; blocks a release" in cli("status", "r").stdout

    def found(only):
        with closing(Database(url)) as database:
            return len(search.Search(Scope(), {"only": only}).page(database)[0])

    assert (found("open"), found("blocking")) == (1, 1)
    assert "waived by lead" in cli("waive", "r", veto.id, "--by", "lead", "--reason", "Out of scope.").stdout
    empty_projections(url)
    client.rebuild()
    assert sql(url, "SELECT id, blocks, waived_by FROM ledger.acceptance_exceptions") == [(veto.id, False, ["lead"])]
    assert sql(url, "SELECT person, reason, is_enough FROM ledger.waivers") == [("lead", "Out of scope.", True)]
    assert (found("open"), found("blocking")) == (0, 0)
    for only_open in (False, True):
        client.report(tmp_path / "report.html", only_open=only_open)
        assert ("waived by lead" in (tmp_path / "report.html").read_text()) != only_open


def test_a_clean_run_writes_nothing_for_exceptions(ledger, url, play):
    assert [event.type for event in play(1, *PASSES).events] == ["round.close_requested", "round.closed"]
    assert column(url, "SELECT count(*) FROM ledger_private.exceptions") == [0]
