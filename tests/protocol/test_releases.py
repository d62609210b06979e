"""Which round a release is judged by, and how labels and waivers bear on it."""

from datetime import UTC, datetime

import pytest

from ledger import Conflict, InvalidInput
from ledger.protocol import commands
from tests.protocol.given import Run
from tests.support import failed, passed

PASSES = (passed("a"), passed("b"))


def label(run, verdict, by, **fields):
    return run.when(commands.annotate(verdict=verdict, by=by, **fields))


def waive(run, exception, by):
    return run.when(commands.waive(exception_id=exception.id, by=by, reason="Known."))


def judged(release):
    return release["round"], release["approved"], release["matches_accepted"]


def test_a_rollback_is_judged_by_the_round_that_accepted_it():
    run = Run(revisions=True)
    run.round(*PASSES, artifact="v1")
    run.push("v2", *PASSES)
    assert [judged(run.ship(version)) for version in ("v2", "v1", "v9")] == [
        (2, True, True),
        (1, True, True),
        (2, True, False),
    ]
    run.push("v3", failed("a", "api"), passed("b"))
    assert [judged(run.ship(version)) for version in ("v3", "v1")] == [(3, False, False), (1, True, True)]
    run.when(commands.record_release(artifact="v1"))
    assert run.events == []


def test_a_release_after_a_revocation_is_unapproved_until_that_is_waived():
    run = Run()
    run.round(*PASSES, artifact="v1")
    [revoked] = label(run, "fail", "on-call").exceptions
    assert run.ship("v1", datetime(2020, 1, 1, tzinfo=UTC))["approved"]
    run.ship("v0")
    assert not run.ship("v1")["approved"]
    waive(run, revoked, "lead")
    assert run.ship("v1")["approved"]


@pytest.mark.parametrize("rules", [1, 2, 3])
def test_only_whoever_gave_a_fail_label_withdraws_it(rules):
    run = Run(rules=rules)
    run.round(*PASSES)
    label(run, "fail", "on-call", incident="INC-1")
    for someone_else in ("coder-1", None):
        assert [(one.detail, one.blocks) for one in label(run, "pass", someone_else).exceptions] == [("INC-1", True)]
    assert label(run, "pass", "On-Call").exceptions == ()
    assert ("exception.withdrawn" in [event.type for event in run.events]) == (rules == 3)


def test_a_fail_label_on_any_round_of_an_artifact_blocks_it():
    run = Run()
    run.round(passed("a"), artifact="v1")
    label(run, "fail", "on-call")
    assert [(one.kind, one.round) for one in run.push("v1", *PASSES).exceptions] == [("annotated_wrong", 2)]


@pytest.mark.parametrize("rules", [2, 3])
def test_a_waiver_follows_the_rules_for_accepting_and_covers_no_later_veto(rules):
    run = Run(rules=rules, approvals=2, approvers=["lead", "chief", "coder-1"])
    run.round(*PASSES)
    [veto] = run.give(failed("c", "api")).exceptions
    for person, why in (("stranger", "approvers"), ("coder-1", "self_approval")):
        with pytest.raises(Conflict, match=why):
            waive(run, veto, person)
    with pytest.raises(InvalidInput, match="has no exception 'contested:1:99'"):
        waive(run, veto.model_copy(update={"id": "contested:1:99"}), "lead")
    assert [waive(run, veto, person).exceptions for person in ("lead", "Lead")] == [(veto,)] * 2
    [waived] = waive(run, veto, "chief").exceptions
    assert (waived.id, waived.blocks, waived.waived_by) == (veto.id, False, ("lead", "chief"))
    assert [one.blocks for one in run.give(failed("c", "api", summary="And this.")).exceptions] == [False, True]


def test_only_a_veto_or_a_check_blocks():
    run = Run(vetoes=["a"])
    run.round(*PASSES)
    run.give(failed("b", "api"))
    assert [one.blocks for one in run.give(failed("a")).exceptions] == [False, True]


def test_nobody_rewrites_the_incident_of_anothers_label():
    run = Run()
    run.round(*PASSES)
    label(run, "fail", "on-call", incident="INC-1")
    assert label(run, "pass", "coder-1", incident="false-alarm").exceptions[0].detail == "INC-1"
