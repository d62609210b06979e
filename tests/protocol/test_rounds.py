"""Which answers count, which round they belong to, and which are repeats."""

import pytest

from ledger import Check, Conflict, InvalidInput, Policy, WrongRound
from ledger.protocol import commands, limits
from tests.protocol.given import TASKS, Run
from tests.support import failed, passed


@pytest.mark.parametrize(
    ("review", "reason"),
    [
        (passed("b", artifact="v0"), "stale_artifact"),
        (passed("stranger"), "not_on_panel"),
        (passed("b", mode="self_reflection"), "self_review"),
        (passed("author"), "self_review"),
        (passed("a", summary="other words"), "duplicate"),
    ],
)
def test_an_uncounted_review_is_stored_and_leaves_its_seat_as_it_was(review, reason):
    run = Run(tasks={"api": "author", "docs": "author"})
    run.open(artifact="v1", panel=["a", "b", "author"])
    run.give(passed("a"))
    step = run.give(review)
    assert (step.counted, step.uncounted_reason, step.waiting_for, len(run.events)) == (
        False,
        reason,
        ("b", "author"),
        1,
    )


def test_a_peer_who_wrote_some_of_the_tasks_counts():
    assert Run().give(passed("coder-1")).counted


def test_a_round_takes_the_artifact_that_its_first_counted_review_names():
    run = Run()
    run.give(passed("x", artifact="v0", mode="self_reflection"))
    assert run.give(passed("a", artifact="v1")).artifact == "v1"
    assert run.give(passed("b", artifact="v2")).uncounted_reason == "stale_artifact"


def test_superseding_replaces_the_vote_and_a_redelivery_does_not_bring_it_back():
    run = Run()
    run.give(failed("a", "api"))
    assert run.give(passed("a"), supersedes=True).counted
    assert run.round(failed("a", "api"), passed("b")).status == "accepted"


@pytest.mark.parametrize(
    ("late", "contested"), [(passed("c"), False), (failed("c"), True), (Check(criterion="c", passed=False), True)]
)
def test_an_objection_after_acceptance_contests_the_run(late, contested):
    run = Run()
    run.round(passed("a"), passed("b"))
    step = run.give(late)
    assert (step.status, step.uncounted_reason, step.contested) == ("accepted", "late", contested)


def test_after_a_rework_the_round_must_be_named_and_must_be_able_to_open():
    run = Run()
    run.round(passed("a"), failed("b", "api"), panel=["a", "b"])
    with pytest.raises(WrongRound, match="round=2"):
        run.when(commands.submit_review(passed("a")))
    with pytest.raises(WrongRound, match="cannot open"):
        run.give(passed("a"), round=3)
    step = run.give(passed("a"), round=2)
    assert (step.round, step.reworks, step.verdict, step.waiting_for) == (2, (), None, ("b",))


def test_opening_again_is_a_repeat_on_the_same_terms_and_a_conflict_on_others():
    run = Run()
    run.open(artifact="v1", panel=["a", "b"])
    for same in (commands.open_run(tasks=TASKS, trace_id="other"), commands.open_round(1, "v1", ["b", "a"])):
        run.when(same)
        assert run.events == []
    for other in (
        commands.open_run(tasks=TASKS, policy=Policy(patience=3)),
        commands.open_run(tasks=TASKS, objective="other"),
        commands.open_round(1, "v2", ["a", "b"]),
        commands.open_round(1, "v1", ["a", "c"]),
    ):
        with pytest.raises(Conflict):
            run.when(other)


def test_only_the_latest_annotation_or_release_is_a_repeat():
    for build in (
        lambda value: commands.annotate(verdict=value),
        lambda value: commands.record_release(artifact=value, by=None, note=""),
    ):
        run, written = Run(), []
        for value in ("pass", "pass", "fail", "pass"):
            run.when(build(value))
            written.append(len(run.events[:1]))
        assert written == [1, 0, 1, 1]


def test_after_a_redaction_a_repeat_is_known_by_its_facts_and_cannot_restore_the_text():
    run = Run()
    run.give(passed("a", summary="secret"))
    run.when(commands.redact("lead", "personal data"))
    assert run.give(passed("a", summary="secret")).counted
    assert run.events == []


def test_a_full_run_takes_no_more_answers_but_can_still_be_ended(monkeypatch):
    monkeypatch.setattr(limits, "EVENTS_PER_RUN", 4)
    run = Run()
    run.give(passed("a"))
    run.give(passed("b"))
    with pytest.raises(InvalidInput, match="is full"):
        run.give(passed("c"))
    assert run.when(commands.close_round()).status == "accepted"


def test_listing_a_task_again_does_not_let_its_author_vote():
    run = Run(tasks={"api": "author"})
    run.open(tasks=["api"])
    assert run.give(passed("author")).uncounted_reason == "self_review"


def test_a_repeat_of_a_superseded_review_says_that_it_does_not_count():
    run = Run()
    run.give(failed("a"))
    run.give(passed("a"), supersedes=True)
    assert run.give(failed("a")).uncounted_reason == "superseded"


def test_what_shipped_before_acceptance_is_recorded_again_after_it():
    run, release = Run(), commands.record_release(artifact="v1", by=None, note="")
    run.when(release)
    run.round(passed("a"), passed("b"))
    run.when(release)
    assert run.events[0].facts["approved"]


def test_a_round_cannot_be_made_to_send_back_more_tasks_than_the_limit():
    run = Run(tasks=None)
    run.give(failed("a", *map(str, range(limits.LIST_LENGTH))))
    assert run.give(failed("b", "0")).counted
    with pytest.raises(InvalidInput, match="over 1,000 tasks"):
        run.give(Check(criterion="c", passed=False, affected_tasks=["one more"]))
