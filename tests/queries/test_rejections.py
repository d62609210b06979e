"""An artifact that was rejected in one place is not clean in another."""

import pytest

from ledger import Check, Conflict, InvalidInput, Policy, UnknownRun
from tests.support import failed, passed, sql

DIGEST = "ab" * 20
LEAD = {"by": "lead", "reason": "Read it."}


def accept(ledger, run_id, artifact=DIGEST, round=1):
    ledger.open_round(run_id, round, artifact=artifact, panel=["a", "b"])
    return [ledger.submit_review(run_id, passed(name), round=round) for name in "ab"][-1]


def rejections(url):
    return sql(url, "SELECT run_id, detail, blocks FROM ledger.acceptance_exceptions WHERE kind = 'rejected_elsewhere'")


WAYS = {
    "c objected": lambda ledger: ledger.submit_review("other", failed("c")),
    "lint failed": lambda ledger: ledger.record_check("other", Check(criterion="lint", passed=False)),
    "lead rejected it": lambda ledger: ledger.record_human_decision("other", "reject", **LEAD),
    "lead labelled it a fail": lambda ledger: ledger.annotate("other", "fail", by="lead"),
    "lead sent it back": lambda ledger: (
        ledger.close_round("other"),
        ledger.record_human_decision("other", "rework", targets=["api"], **LEAD),
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_each_way_to_reject_it_blocks_whether_or_not_that_round_has_ended(ledger, url, way):
    assert accept(ledger, "r").exceptions == ()
    ledger.open_round("other", 1, artifact=f"git:{DIGEST.upper()}")
    assert rejections(url) == []
    WAYS[way](ledger)
    expected = [("r", f"{way} in round 1 of run other", True)]
    assert rejections(url) == expected
    ledger.close_round("other", round=1)
    assert rejections(url) == expected
    assert [one.kind for one in ledger.explain("r").exceptions] == ["rejected_elsewhere"]


@pytest.mark.parametrize("declared", [None, "cd" * 20])
def test_an_objection_is_to_the_artifact_that_it_names(ledger, url, declared):
    accept(ledger, "r")
    ledger.open_round("other", 1, artifact=declared)
    ledger.submit_review("other", failed("c", artifact=DIGEST))
    ledger.submit_review("other", failed("d"))
    assert len(rejections(url)) == (1 if declared else 2)


def test_an_objection_that_its_own_round_outvoted_rejected_nothing(ledger, url):
    accept(ledger, "r")
    ledger.open_round("other", 1, artifact=DIGEST, panel=list("abc"))
    for review in (failed("c"), passed("a"), passed("b")):
        ledger.submit_review("other", review)
    assert rejections(url) == []


@pytest.mark.parametrize("artifact", ["v1", "ab" * 16, "xy" * 20])
def test_what_is_no_digest_is_compared_only_with_later_rounds_of_its_run(ledger, url, artifact):
    ledger.submit_review("other", failed("c", artifact=artifact))
    ledger.open_run("r", policy=Policy(revisions=True))
    accept(ledger, "r", artifact)
    ledger.open_round("r", 2, artifact="next")
    ledger.open_round("r", 3, artifact=artifact)
    ledger.submit_review("r", failed("a"), round=3)
    assert rejections(url) == [("r", "a objected in round 3 of run r", True)]


@pytest.mark.over_http_too
def test_a_waiver_covers_one_objection_that_exists(client, url):
    other = "o" * 200
    client.open_run("r", tasks={"api": "coder"})
    accept(client, "r")
    client.submit_review(other, failed("c", artifact=DIGEST))
    [found] = client.explain("r").exceptions
    with pytest.raises(InvalidInput, match="has no exception"):
        client.waive("r", found.id.replace(":3:", ":4:"), **LEAD)
    with pytest.raises(UnknownRun):
        client.waive("nowhere", found.id, **LEAD)
    with pytest.raises(Conflict, match="self_approval"):
        client.waive("r", found.id, by="coder", reason="Mine.")
    assert [len(client.waive("r", found.id, **LEAD).events) for _ in range(2)] == [1, 0]
    client.submit_review(other, failed("d"))
    assert [(one.blocks, one.waived_by) for one in client.explain("r").exceptions] == [(False, ("lead",)), (True, ())]
    assert client.verify().differences == ()
