"""Seeded sequences of every command, sensible or not."""

from datetime import UTC, datetime, timedelta
from hashlib import sha256
from random import Random

from ledger import Check, Policy, ReviewDecision, ReviewIssue

REVIEWERS = ["a", "b", "c", "coder"]
TASKS = ["api", "docs", "undeclared"]
PEOPLE = ["lead", "lead", "lead", "chief", "Lead", "coder", "a"]
TIMES = [None] * 4 + [datetime(2020, 1, day, tzinfo=UTC) for day in (1, 2)]
TEXTS = ["", "a crash", "a typo in the README", "缺少单元测试"]


def some(random, items, most=2):
    return random.sample(items, random.randint(0, most))


def random_scorecard(random):
    known = {name: {} for name in random.choice(["abcd", "abc"])}
    return {
        "bias": random.choice([-0.3, 0, 0.1, 4]),
        "weights": {name: random.choice([0, 0.1, 0.3, 1, 2.5]) for name in "abc"},
        "default_weight": 0.2,
        "accept_at": random.choice([None, 0, 0, 0.1, 1]),
        "reject_at": random.choice([None, 0, 0, -1]),
        **random.choice(
            [{}, {"max_false_accept": 0.1, "fitted_on": {"reviewers": known, "regulars": some(random, "abc", 3)}}]
        ),
    }


def random_policy(random):
    single = random.random() < 0.15
    method = random.choice(["majority", "weighted", "unanimous", "learned"])
    weights = random.choice([{}, {"a": 1.5, "b": 2}, {"a": 4, "b": 1, "c": 1, "d": 0.5}])
    return Policy(
        method=method,
        min_reviewers=1 if single else random.choice([2, 2, 3]),
        require_full_panel=random.random() < 0.7,
        max_review_cycles=random.randint(0, 4),
        weights=weights if method == "weighted" else {},
        required_checks=["lint"] if random.random() < 0.15 else [],
        deadline=random.choice([None] * 8 + [timedelta(days=1), timedelta(microseconds=1)]),
        patience=random.randint(1, 2),
        on_exhausted=random.choice(["human_review", "failed"]),
        keywords=random.choice(["v1", {"doc": ["typo"]}]),
        require_human=random.random() < 0.2,
        revisions=random.random() < 0.3,
        vetoes=random.choice([None, None, [], ["a"]]),
        stop_early=random.random() < 0.4,
        scorecard=random_scorecard(random) if method == "learned" else None,
        spot_check=random.choice([0, 0, 0.5]),
        panel=random.choice([None] * 8 + [["a", "b"]]),
        approvals=random.choice([1, 1, 1, 2]),
        approvers=random.choice([None, None, None, ["lead", "Coder", "chief"]]),
        self_approval=random.random() < 0.15,
        base=random.choice([None, "main"]),
    )


def random_review(random):
    fails = random.random() < 0.25
    issues = [
        ReviewIssue(
            criterion=random.choice("xy"),
            subject=random.choice(["", "line 7"]),
            requested_change=random.choice(TEXTS),
            blocking=random.random() < 0.7,
            task_id=random.choice([None, *TASKS]),
            id=random.choice([None, None, "1", "2", "i-1"]),
        )
        for _ in range(random.choice([0, 0, 1, 2] if fails else [0] * 9 + [1]))
    ]
    return ReviewDecision(
        verdict="fail" if fails else "pass",
        reviewer_agent_id=random.choice(REVIEWERS * 15 + ["A"]),
        affected_tasks=some(random, TASKS),
        failed_criteria=some(random, ["x", "y"]) if random.random() < (0.5 if fails else 0.05) else [],
        recommended_rework=some(random, TASKS) if random.random() < 0.04 else [],
        missing_evidence_ids=["E1"] if random.random() < 0.02 else [],
        confidence=random.choice([0, 0.6, 0.8, 1]),
        weight=random.choice([0, 1, 1.5, 2]),
        summary=random.choice(TEXTS),
        evidence=some(random, TEXTS, 1),
        issues=issues,
        resolved_issue_ids=some(random, ["1", "2", "i-1", "i-2"]),
        artifact=random.choice([None] * 8 + ["v1", "v2"]),
        mode=random.choice([None] * 15 + ["self_reflection"]),
    )


def call(name, *args, **kwargs):
    return lambda ledger, run_id: getattr(ledger, name)(run_id, *args, **kwargs)


def random_opening(random):
    tasks = random.choice([None, {"api": "coder"}, {"api": "coder", "docs": None}, {"api": "a", "docs": "b"}])
    return call("open_run", tasks=tasks, policy=random_policy(random), objective=random.choice(TEXTS))


def random_command(random, step):
    """A function of a ledger and a run id. Most are for the round that the run is in."""
    round = random.choice([step.round + (step.status == "rework")] * 12 + [None, 1, step.round + 1])
    person = {"by": random.choice(PEOPLE), "reason": random.choice(TEXTS[1:])}
    decision = random.choice(["accept", "accept", "rework", "rework", "review_again", "reject"])
    terms = {
        "artifact": random.choice([None, "v1", "v2", "v3"]),
        "panel": random.choice([None, ["a", "b"], ["a", "b", "c"]]),
        "tasks": random.choice([None, None, {"docs": "writer"}]),
        "authors": random.choice([[]] * 8 + [["a"], ["chief"]]),
    }
    if random.random() < 0.1:
        terms |= {"artifact": None, "number_draft": True, "content": random.choice(TEXTS)}
    check = Check(criterion="lint", passed=random.random() < 0.8, affected_tasks=some(random, TASKS))
    targets = some(random, TASKS[:2]) if decision == "rework" else ()
    review = random_review(random)
    if random.random() < Random(step.run_id).choice([0, 0.7, 0.9]):  # Some runs are calm enough to end cleanly.
        review = ReviewDecision(verdict="pass", reviewer_agent_id=random.choice(step.waiting_for or REVIEWERS[:3]))
    exception = random.choice([one.id for one in step.exceptions] or ["contested:1:1"])
    choices = (
        (
            20,
            call(
                "submit_review", review, round=round, supersedes=random.random() < 0.2, occurred_at=random.choice(TIMES)
            ),
        ),
        (20 if step.status == "rework" or not step.artifact else 1, call("open_round", round or 1, **terms)),
        (1, call("open_round", step.round + 1, **terms)),
        (3, call("record_check", check, round=round)),
        (1, call("record_review_error", random.choice(REVIEWERS), "timed out", round=round)),
        (3, call("close_round", round=round)),
        (
            20 if step.status == "human_review" else 0.2,
            call("record_human_decision", decision, targets=targets, round=round, **person),
        ),
        (0.5, call("record_release", random.choice(["v1", "v2"]), occurred_at=random.choice(TIMES))),
        (0.5, call("annotate", random.choice(["pass", "fail"]), by=random.choice([None, *PEOPLE]))),
        (3 if step.exceptions else 0.1, call("waive", exception, **person)),
        (
            1,
            call(
                "reattribute",
                "api",
                "requirement",
                source_task_id=random.choice([None, "docs"]),
                round=random.choice([None, 1]),
                **person,
            ),
        ),
        (0.5, call("redact", **person)),
        (0.3, lambda ledger, run_id: (ledger.expire_overdue(), ledger.status(run_id))[1]),
    )
    return random.choices([command for _, command in choices], [weight for weight, _ in choices])[0]


def shared_artifacts(name):
    """Two digests that are this name's own, each in several spellings, and names that are not digests."""
    long = sha256(name.encode()).hexdigest()
    short = long[:40]
    return [long, f"sha256:{long}", long.upper(), short, f"git:{short.upper()}", long[:39], "v1", "v2"]


def lively_opening(random):
    """A run that tends to be accepted, and to go on after that. It has no deadline, so no clock plays a part."""
    learned = random.random() < 0.25
    policy = Policy(
        method="learned" if learned else random.choice(["majority"] * 5 + ["unanimous"]),
        scorecard={"bias": 0, "weights": dict.fromkeys("abc", 1), "accept_at": 0, "reject_at": 0} if learned else None,
        min_reviewers=random.choice([1, 2, 2]),
        require_full_panel=random.random() < 0.7,
        max_review_cycles=random.choice([0, 1, 2, 5, 5, 5]),
        patience=random.choice([1, 1, 2]),
        require_human=random.random() < 0.15,
        revisions=random.random() < 0.85,
        vetoes=[] if learned else random.choice([None, None, None, [], ["a"], ["c"]]),
        stop_early=random.random() < 0.2,
        approvals=random.choice([1, 1, 2]),
        approvers=random.choice([None, None, None, ["lead", "Coder", "chief"]]),
        self_approval=random.random() < 0.35,
    )
    tasks = random.choice([None, {"api": "coder"}, {"api": "coder"}, {"api": "a", "docs": "b"}])
    if policy.min_reviewers == 1 and random.random() < 0.5:  # Then a lone pass may be an author's own.
        tasks = {"api": "a", "docs": "coder"}
    return call("open_run", tasks=tasks, policy=policy)


def random_person(random):
    return random.choice(["lead", "lead", "chief", "chief", "Lead", "ｃhief", "Coder", "co\u200bder", "a"])


def lively_review(random, reviewer, artifacts, objects):
    fields = {"verdict": "pass"}
    if objects:
        issue = ReviewIssue(criterion=random.choice("xy"), task_id=random.choice([None, "api"]))
        fields = random.choice(
            [
                {"verdict": "fail"},
                {"verdict": "fail"},
                {"verdict": "fail", "affected_tasks": ["api"], "failed_criteria": some(random, "xyz", 3)},
                {"verdict": "fail", "affected_tasks": ["api"], "failed_criteria": ["x"]},
                {"verdict": "fail", "issues": [issue]},
                {"verdict": "pass", "issues": [issue]},
                {"verdict": "pass", "failed_criteria": ["x"]},
            ]
        )
    return ReviewDecision(
        reviewer_agent_id=reviewer,
        artifact=random.choice(artifacts) if random.random() < 0.08 else None,
        resolved_issue_ids=["i-1", "i-2"] if random.random() < 0.2 else [],
        **fields,
    )


def lively_command(random, step, artifacts, accepted):
    """Like `random_command`, but most lead somewhere. `accepted` has the artifacts that the run has accepted."""
    reviewing, waiting = step.opened and step.status == "reviewing", step.status == "human_review"
    when = {"occurred_at": random.choice(TIMES)}
    now, any_round = {"round": step.round, **when}, {"round": random.randint(1, step.round), **when}
    terms = {
        "artifact": random.choice([*artifacts, *artifacts, None]),
        "panel": random.choice([["a", "b"]] * 2 + [["a", "b", "c"]] * 4 + [["a"]]),
        "tasks": random.choice([None] * 9 + [{"api": "b"}]),
        "authors": random.choice([[]] * 12 + [["A", "c"], ["a", "b", "c"], ["Chief"]]),
    }
    temper = Random(step.run_id).choice([0.1, 0.2, 0.3, 0.7])  # Some runs go from one rejection to the next.
    vote = lively_review(random, random.choice(step.waiting_for or "abc"), artifacts, random.random() < temper)
    aside = lively_review(random, random.choice(REVIEWERS), artifacts, random.random() < 0.6)
    check = Check(criterion="lint", passed=random.random() < 0.5, affected_tasks=some(random, ["api"], 1))
    decision = random.choice(["accept"] * 12 + ["rework", "rework", "review_again", "review_again", "reject"])
    by = {"by": random_person(random), "reason": "Seen.", "targets": ["api"] if decision == "rework" else ()}
    label = random.choice(["fail", "fail", "pass"])
    labeller, labelled = random.choice([None, "lead", "Lead", "chief"]), random.choice(TIMES)
    next_round = step.round + step.opened
    choices = (
        (40 * reviewing, call("submit_review", vote, **now)),
        (4 * reviewing, call("submit_review", aside, supersedes=random.random() < 0.7, **now)),
        (2, call("submit_review", aside, **any_round)),
        (3 * reviewing, call("record_check", check, **now)),
        (0.5, call("record_check", check, **any_round)),
        (1 * reviewing, call("record_review_error", vote.reviewer_agent_id, "timed out", **now)),
        (3 * reviewing, call("close_round", **now)),
        (40 if step.status == "rework" or not step.opened else 1, call("open_round", next_round, **terms)),
        (5 * (step.status == "accepted"), call("open_round", next_round, **terms)),
        (25 if waiting else 0.2, call("record_human_decision", decision, **by, **now)),
        (1.5, call("record_release", random.choice(artifacts), **when)),
        (3 * bool(accepted), call("record_release", random.choice(accepted or artifacts), **when)),
        (4 if accepted else 1, call("annotate", label, by=labeller, round=any_round["round"], occurred_at=labelled)),
    )
    return random.choices([command for _, command in choices], [weight for weight, _ in choices])[0]
