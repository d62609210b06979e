import asyncio
import threading
from collections import Counter
from concurrent.futures import CancelledError
from contextlib import suppress
from types import SimpleNamespace

import pytest

from ledger import (
    AsyncLedger,
    CallbackTimeout,
    Check,
    Draft,
    InvalidInput,
    Policy,
    ReviewIssue,
    ReviewLoop,
    ReviewResult,
    review_loop,
)
from ledger.loop import asking
from tests.support import column, failed, passed, sql


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """Those that the loop would have made between tries."""
    made = []
    monkeypatch.setattr(asking, "_pause", lambda *args, pause=asking._pause: made.append(pause(*args)) or 0)
    return made


class Crash(BaseException):
    pass


class Team:
    """The first draft fails a check, the second has an issue, the third is fine."""

    def __init__(self, crash_at=None):
        self.calls, self.briefs, self.crash_at = Counter(), {}, crash_at

    def called(self, name, brief):
        if (name, brief.round) == self.crash_at:
            self.crash_at = None
            raise Crash
        self.calls[name, brief.round] += 1
        self.briefs[name, brief.round] = brief

    def generate(self, brief):
        self.called("generate", brief)
        return f"draft {brief.round}"

    def lint(self, brief):
        self.called("lint", brief)
        return brief.content != "draft 1"

    def strict(self, brief):
        self.called("strict", brief)
        issues = [ReviewIssue(criterion="R2", requested_change="Hedge it.")] * (brief.content == "draft 2")
        return ReviewResult(approved=not issues, issues=issues)

    def easy(self, brief):
        self.called("easy", brief)
        return '```json\n{"verdict": "PASS"}\n```'

    def run(self, ledger):
        reviewers = {"strict": self.strict, "easy": self.easy}
        return review_loop(ledger, "r", generate=self.generate, checks={"lint": self.lint}, reviewers=reviewers)


def test_checks_spare_the_reviewers_and_open_issues_go_back_to_the_generator(ledger):
    team = Team()
    step = team.run(ledger)
    assert (step.status, step.round, step.content, step.rework_count) == ("accepted", 3, "draft 3", 2)
    assert ("strict", 1) not in team.calls
    revision = team.briefs["generate", 3]
    assert (revision.content, revision.open_issues[0].requested_change) == ("draft 2", "Hedge it.")


def test_the_same_loop_is_awaited_with_an_async_ledger_and_async_callbacks(url):
    async def approve(brief):
        return {"approved": True}

    async def scenario():
        async with AsyncLedger(url) as ledger:
            return await review_loop(
                ledger, "r", generate=lambda brief: Draft("commit-1"), reviewers={"a": approve, "b": approve}
            )

    step = asyncio.run(scenario())
    assert (step.status, step.artifact) == ("accepted", "commit-1")


@pytest.mark.parametrize(
    "crash_at", [("generate", 1), ("lint", 1), ("generate", 2), ("lint", 2), ("generate", 3)], ids=str
)
def test_a_restarted_loop_asks_for_nothing_twice(ledger, crash_at):
    team = Team(crash_at)
    with pytest.raises(Crash):
        team.run(ledger)
    assert [team.run(ledger).status for _ in range(2)] == ["accepted"] * 2
    assert set(team.calls.values()) == {1}


def test_after_a_restart_a_reviewer_still_does_not_see_the_others_answer(ledger):
    team = Team()
    ledger.open_run("r", tasks=["draft"])
    ledger.open_round("r", 1, artifact="v1", content="draft 0", panel=["strict", "easy"])
    ledger.submit_review("r", passed("strict", issues=[ReviewIssue(criterion="style", blocking=False)]))
    assert team.run(ledger).status == "accepted"
    assert (set(team.calls), team.briefs["easy", 1].open_issues) == ({("lint", 1), ("easy", 1)}, ())


def test_reviewers_run_side_by_side_and_cannot_speak_for_each_other(ledger, url):
    together = threading.Barrier(3)

    def reviewer(brief):
        together.wait(30)
        return passed("someone else")

    assert (
        review_loop(ledger, "r", generate=lambda brief: "x", reviewers=dict.fromkeys("abc", reviewer)).status
        == "accepted"
    )
    assert column(url, "SELECT reviewer_agent_id FROM ledger.reviews ORDER BY 1") == ["a", "b", "c"]


def test_a_reviewer_that_fails_hangs_or_rambles_is_an_error_and_never_a_pass(ledger, url):
    release = threading.Event()
    reviewers = {
        "fails": lambda brief: 1 / 0,
        "hangs": lambda brief: release.wait(60),
        "rambles": lambda brief: "I approve",
    }
    step = review_loop(ledger, "r", generate=lambda brief: "x", reviewers=reviewers, timeout=1, retries=0)
    release.set()
    assert (step.status, step.reason) == ("human_review", "no_quorum")
    fails, hangs, rambles = column(url, "SELECT error FROM ledger.review_errors ORDER BY reviewer_agent_id")
    assert (fails, hangs) == (
        "ZeroDivisionError: division by zero",
        "CallbackTimeout: The reviewer gave no answer in 1 s.",
    )
    assert rambles.endswith("The answer: I approve")


def test_the_ledger_ends_a_loop_that_makes_no_progress_or_runs_out_of_time(ledger):
    never = {"checks": {"c": lambda brief: Check(criterion="c", passed=False)}, "reviewers": dict.fromkeys("ab", print)}
    assert review_loop(ledger, "same", generate=lambda brief: "x", **never).reason == "no_improvement"
    assert (
        review_loop(ledger, "slow", generate=lambda brief: "x", policy=Policy(deadline=1e-6), **never).reason
        == "deadline"
    )


def test_a_check_that_returns_no_bool_is_a_mistake_not_a_pass(ledger):
    with pytest.raises(InvalidInput, match="'c' returned a str"):
        review_loop(ledger, "r", generate=lambda brief: "x", checks={"c": lambda brief: "ok"}, reviewers={"a": print})


def test_nobody_is_asked_to_approve_a_draft_that_was_erased(ledger):
    ledger.open_round("r", 1, artifact="v1", content="secret", panel=["strict", "easy"])
    ledger.redact("r", by="lead", reason="Asked to.")
    team = Team()
    assert (team.run(ledger).status, team.calls) == ("human_review", {})


def test_an_answer_past_the_size_limit_is_that_reviewers_error(ledger):
    reviewers = dict.fromkeys("ab", lambda brief: passed("a", evidence=["x" * 100_000] * 11))
    assert review_loop(ledger, "r", generate=lambda brief: "x", reviewers=reviewers).reason == "no_quorum"


def test_an_answer_cannot_void_its_own_veto_by_naming_another_artifact(ledger):
    reviewers = dict.fromkeys("ab", lambda brief: {"approved": True})
    reviewers["c"] = lambda brief: {"approved": False, "artifact": "draft.md", "affected_tasks": ["draft"]}
    policy = Policy(require_full_panel=False, max_review_cycles=0)
    assert review_loop(ledger, "r", generate=lambda brief: "x", reviewers=reviewers, policy=policy).status != "accepted"


@pytest.mark.parametrize(
    "mistake", [{"timeout": "30"}, {"retries": -1}, {"generate": "x"}, {"reviewers": {"a": print}}], ids=str
)
def test_the_callers_mistake_is_refused_before_any_write(ledger, url, mistake):
    with pytest.raises(InvalidInput):
        review_loop(ledger, "r", **{"generate": print, "reviewers": dict.fromkeys("ab", print)} | mistake)
    assert column(url, "SELECT count(*) FROM ledger.events") == [0]


class RateLimited(Exception):
    response = SimpleNamespace(headers={"retry-after": "7"})


def test_a_reviewer_is_asked_again_after_a_pause_and_told_what_was_wrong(ledger, url, pauses):
    briefs, answers = [], iter([RateLimited("429"), "Hm.", "PASS"])

    def flaky(brief):
        briefs.append(brief)
        if isinstance(answer := next(answers), Exception):
            raise answer
        return answer

    step = review_loop(ledger, "r", generate=lambda brief: "x", reviewers={"a": flaky, "b": lambda brief: "PASS"})
    assert (step.status, [brief.attempt for brief in briefs]) == ("accepted", [1, 2, 3])
    assert [brief.previous_error[:17] for brief in briefs] == ["", "RateLimited: 429", "UnreadableAnswer:"]
    assert (pauses[0], 1 <= pauses[1] <= 1.5) == (7, True)
    tries = "SELECT attempt, final, seconds > 0 FROM ledger.review_errors ORDER BY seq"
    assert sql(url, tries) == [(1, False, True), (2, False, True)]
    assert all(review.seconds > 0 for review in step.reviews)


def test_a_restart_goes_on_counting_the_tries(ledger):
    ledger.open_round("r", 1, artifact="v1", panel=["a", "b"])
    ledger.record_review_error("r", "a", "429", attempt=2, final=False)
    step = review_loop(ledger, "r", generate=print, reviewers={"a": lambda brief: 1 / 0, "b": lambda brief: "PASS"})
    assert [(error.attempt, error.final) for error in step.errors] == [(2, False), (3, True)]


@pytest.mark.parametrize("error", [StopIteration, asyncio.CancelledError, CancelledError])
def test_no_exception_of_a_callback_hangs_or_cancels_the_loop(ledger, error):
    def raising(brief):
        raise error

    async def awaited(brief):
        raise error

    step = review_loop(ledger, "r", generate=lambda brief: "x", reviewers={"a": raising, "b": awaited}, retries=0)
    assert (step.reason, len(step.errors)) == ("no_quorum", 2)
    with pytest.raises(RuntimeError, match=error.__name__):
        review_loop(ledger, "other", generate=raising, reviewers=dict.fromkeys("ab", print))


def test_a_generator_or_check_that_hangs_leaves_the_run_to_be_resumed(ledger):
    release = threading.Event()
    sound = {"generate": lambda brief: "x", "checks": {"c": lambda brief: True}, "reviewers": {"a": lambda b: "PASS"}}
    for who, stuck in (("generate", lambda brief: release.wait(60)), ("checks", {"c": lambda brief: release.wait(60)})):
        with pytest.raises(CallbackTimeout, match=who[1:5]):
            review_loop(ledger, "r", timeout=0.3, **sound | {who: stuck})
    release.set()
    assert review_loop(ledger, "r", **sound).status == "accepted"


def test_an_answer_can_neither_weigh_itself_nor_set_itself_aside(ledger):
    reviewers = {
        "a": lambda brief: passed("a", weight=100),
        "b": lambda brief: failed("b", mode="self_reflection"),
        "c": lambda brief: failed("c"),
    }
    policy = Policy(method="weighted", max_review_cycles=0)
    verdict = review_loop(ledger, "r", generate=lambda brief: "x", reviewers=reviewers, policy=policy).verdict
    assert (verdict.accepted, verdict.pass_weight, verdict.fail_weight) == (False, 1, 2)


def test_each_step_of_the_loop_may_be_repeated(ledger):
    team = Team()
    loop = ReviewLoop(ledger, generate=team.generate, reviewers={"strict": team.strict, "easy": team.easy})
    statuses = [step("r").status for step in (loop.draft, loop.draft, loop.review, loop.review, loop.draft)]
    assert statuses == ["reviewing"] * 2 + ["accepted"] * 3
    assert list(team.calls.values()) == [1, 1, 1]


def test_the_limit_holds_for_an_async_reviewer_that_uses_a_thread_or_ignores_it(ledger):
    release = threading.Event()

    async def threaded(brief):
        await asyncio.to_thread(release.wait)

    async def stubborn(brief):
        while not release.is_set():
            with suppress(asyncio.CancelledError):
                await asyncio.sleep(0.01)
        return "PASS"

    reviewers = {"a": threaded, "b": stubborn}
    step = review_loop(ledger, "r", generate=lambda brief: "x", reviewers=reviewers, timeout=0.3, retries=0)
    release.set()
    assert (step.reason, len(step.errors)) == ("no_quorum", 2)


def test_a_draft_that_is_erased_during_the_checks_goes_to_no_reviewer(ledger):
    team, checks = Team(), {"c": lambda brief: ledger.redact("r", by="lead", reason="Asked to.").redacted}
    step = review_loop(ledger, "r", generate=lambda brief: "secret", checks=checks, reviewers={"a": team.easy})
    assert (step.status, team.calls) == ("human_review", {})
