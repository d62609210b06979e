import asyncio
import threading
from collections import Counter

import pytest

from ledger import AsyncLedger, Check, Draft, InvalidInput, Policy, ReviewIssue, ReviewResult, review_loop
from tests.support import column, passed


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
    step = review_loop(ledger, "r", generate=lambda brief: "x", reviewers=reviewers, timeout=1)
    release.set()
    assert (step.status, step.reason) == ("human_review", "no_quorum")
    fails, hangs, rambles = column(url, "SELECT error FROM ledger.review_errors ORDER BY reviewer_agent_id")
    assert (fails, hangs) == ("ZeroDivisionError: division by zero", "No answer in 1 s.")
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


@pytest.mark.parametrize("mistake", [{"timeout": "30"}, {"generate": "x"}, {"reviewers": {"a": print}}], ids=str)
def test_the_callers_mistake_is_refused_before_any_write(ledger, url, mistake):
    with pytest.raises(InvalidInput):
        review_loop(ledger, "r", **{"generate": print, "reviewers": dict.fromkeys("ab", print)} | mistake)
    assert column(url, "SELECT count(*) FROM ledger.events") == [0]
