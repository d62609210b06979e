"""May this ship?"""

import pytest
from sqlalchemy import create_engine

from ledger import EventsLost, InvalidInput, Ledger, NotCleared, Policy, UnknownRun
from ledger.protocol import commands
from ledger.queries.scope import Scope
from ledger.queries.search import Search
from tests.gates.conftest import OWNER, POLICY
from tests.support import alchemy_url, column, failed, passed, sql, tamper

VETO = (failed("a", "api"), passed("b"))
LEAD = {"by": "lead", "reason": "Read it."}
DIGEST = "sha256:" + "ab12" * 16


def why_not(ledger, artifact, gate="prod"):
    found = ledger.clearance(gate, artifact)
    assert found.cleared == (not found.reasons)
    return " ".join(found.reasons)


def test_only_what_a_round_of_that_gate_accepted_exactly_is_cleared(client, review, ledger):
    ledger.set_gate("lax", POLICY, **OWNER)
    review("r", DIGEST)
    review("r", "v2", *VETO)
    review("elsewhere", "v3", gate="lax")
    review("ungated", "v4", gate=None)
    found = client.clearance("prod", DIGEST)
    assert (found.cleared, found.run_id, found.round, found.reasons) == (True, "r", 1, ())
    assert "Round 2 of run 'r' did not accept it" in why_not(client, "v2")
    for artifact in (DIGEST.upper(), "v3", "v4", "never"):
        assert "No run of gate 'prod' has reviewed exactly" in why_not(client, artifact)
    assert [client.clearance(None, one).cleared for one in (DIGEST, "v2", "v3", "v4")] == [False, False, False, True]
    assert "There is no gate 'pord'" in why_not(client, DIGEST, "pord")


def test_each_reason_says_what_is_missing(review, ledger):
    review("r", "v1", passed("a"))
    assert "still waits for b" in why_not(ledger, "v1")
    ledger.close_round("r")
    assert "waits for a person, since too few reviews" in why_not(ledger, "v1")
    ledger.record_human_decision("r", "reject", **LEAD)
    assert "failed it" in why_not(ledger, "v1")


BLOCKS = {
    "contested": lambda ledger, review: ledger.submit_review("r", failed("b", "api"), round=1),
    "annotated_wrong": lambda ledger, review: ledger.annotate("r", "fail", by="on-call", round=1),
    "rejected_elsewhere": lambda ledger, review: review("again", "v1", *VETO),
}


@pytest.mark.parametrize("kind", BLOCKS)
def test_an_exception_blocks_until_it_is_waived_whatever_is_accepted_since(review, ledger, url, kind):
    review("r", "v1")
    BLOCKS[kind](ledger, review)
    review("r", "v2")
    [exception_id] = column(url, "SELECT id FROM ledger.acceptance_exceptions WHERE blocks AND kind = %s", kind)
    assert f"review-ledger waive r {exception_id}" in why_not(ledger, "v1")
    with pytest.raises(NotCleared) as refused:
        ledger.release_if_cleared("prod", "v1", by="deploy")
    assert (refused.value.reasons, sql(url, "TABLE ledger.releases")) == (ledger.clearance("prod", "v1").reasons, [])
    ledger.waive("r", exception_id, **LEAD)
    assert (why_not(ledger, "v1"), why_not(ledger, "v2")) == ("", "")


def test_a_new_run_does_not_clear_what_another_has_blocked(review, ledger):
    review("r", DIGEST.upper())
    ledger.submit_review("r", failed("b", "api"))
    review("fresh", DIGEST)
    assert "Run 'r' accepted it in round 1, but that is contested" in why_not(ledger, DIGEST)


def test_a_retired_version_clears_nothing(review, ledger):
    review("r", "v1")
    ledger.set_gate("prod", POLICY.model_copy(update={"patience": 3}), **OWNER)
    assert why_not(ledger, "v1") == ""
    ledger.set_gate("prod", POLICY, retire_earlier=True, **OWNER)
    assert "under version 1 of the gate, which version 3 retired" in why_not(ledger, "v1")
    assert not ledger.clearance("prod", "v1")
    assert [one.kind for one in ledger.record_release("r", "v1").exceptions] == ["released_unapproved"]
    review("new", "v1")
    assert (ledger.clearance("prod", "v1").run_id, ledger.verify().ok) == ("new", True)


def test_a_repeat_is_found_behind_another_jobs_release_and_another_runs_acceptance(review, ledger):
    review("r", "v1")
    written = [ledger.release_if_cleared("prod", "v1", by=by).events for by in ("east", "west", "east")]
    review("later", "v1")
    written.append(ledger.release_if_cleared("prod", "v1", by="west").events)
    written.append(ledger.release_if_cleared("prod", "v1", by="west", known_as=["deploy-2"]).events)
    assert list(map(len, written)) == [1, 1, 0, 0, 1]


def test_a_run_that_only_claims_its_gate_is_not_cleared_and_verify_names_it(review, ledger):
    forged = commands.open_run(policy=Policy(min_reviewers=1, panel=["friend"]))
    forged.facts.update(gate="prod", gate_version=1)
    ledger._executor.execute("r", forged)
    assert ledger.submit_review("r", passed("friend", artifact="v1")).status == "accepted"
    assert "not decided by the policy of its gate" in why_not(ledger, "v1")
    assert [(one.run_id, one.kind) for one in ledger.verify().differences] == [("r", "gate")]


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM ledger.events WHERE run_id = 'r' AND seq = 3",
        "UPDATE ledger.events SET version = 99 WHERE run_id = 'r' AND seq = 3",
        "DELETE FROM ledger.events WHERE run_id = 'r'",
    ],
)
def test_a_damaged_run_is_not_cleared(review, url, damage):
    review("r", "v1")
    tamper(url, damage)
    with Ledger(url) as ledger:
        assert "is damaged" in why_not(ledger, "v1")


def test_an_emptied_table_of_exceptions_clears_nothing(review, ledger, url):
    review("r", "v1")
    ledger.annotate("r", "fail")
    sql(url, "DELETE FROM ledger_private.exceptions")
    assert "wrong in hindsight" in why_not(ledger, "v1")


def test_a_client_that_saw_a_veto_which_is_now_lost_clears_nothing(review, ledger, url):
    accepted = review("r", "v1")
    ledger.submit_review("r", failed("b", "api"))
    tamper(url, "DELETE FROM ledger.events WHERE run_id = 'r' AND seq > %s", accepted.seq)
    with pytest.raises(EventsLost):
        ledger.clearance("prod", "v1")


def test_a_release_is_recorded_once_and_is_found_by_any_of_its_names(client, review, ledger, url):
    review("r", DIGEST)
    merge = "cd34" * 10
    steps = [client.release_if_cleared("prod", DIGEST, by="deploy", known_as=[merge, "app:7"]) for _ in range(2)]
    assert [len(step.events) for step in steps] == [1, 0]
    assert sql(url, "SELECT approved, matches_accepted, released_by FROM ledger.releases") == [(True, True, "deploy")]
    for name in (merge, "app:7", "CD34CD3", "ab12ab1", "sha256:ab12"):
        assert client.explain(name).run_id == "r"
        assert [run["run_id"] for run in Search(Scope(), {"q": name}).page(ledger._database)[0]] == ["r"]
    review("other", "ab12" + "0" * 36)
    with pytest.raises(InvalidInput, match="several runs"):
        client.explain("ab12")
    with pytest.raises(UnknownRun):
        client.explain("app")


@pytest.mark.parametrize("is_a_repeat", [False, True])
def test_an_objection_between_the_check_and_the_record_stops_the_release(review, ledger, url, monkeypatch, is_a_repeat):
    review("r", "v1")
    if is_a_repeat:
        ledger.release_if_cleared("prod", "v1", by="deploy")
    execute = ledger._executor.execute

    def after_an_objection(run_id, command):
        with Ledger(url) as other:
            other.submit_review("r", failed("b", "api"))
        return execute(run_id, command)

    monkeypatch.setattr(ledger._executor, "execute", after_an_objection)
    with pytest.raises(NotCleared, match="b objected after acceptance"):
        ledger.release_if_cleared("prod", "v1", by="deploy")
    assert column(url, "SELECT count(*) FROM ledger.releases") == [is_a_repeat]


def test_a_transaction_that_may_not_see_the_latest_objection_gets_no_clearance(review, ledger, url):
    review("r", "v1")
    engine = create_engine(alchemy_url(url))
    with engine.execution_options(isolation_level="REPEATABLE READ").begin() as connection:
        within = ledger.using(connection)
        with pytest.raises(InvalidInput, match="repeatable read"):
            within.clearance("prod", "v1")
    with engine.begin() as connection:
        assert ledger.using(connection).release_if_cleared("prod", "v1", by="deploy").events
    engine.dispose()
