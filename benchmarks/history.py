"""A large ledger with a realistic mix of runs: reworks, checks, issues, errors, people, releases and open runs."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import chain

from benchmarks.workload import Workload
from ledger import Check, Policy, ReviewDecision
from ledger.importing.plan import Plan
from ledger.parallel import map_ahead
from ledger.protocol import commands
from ledger.protocol.events.kinds import AnyCommand, AnyEvent
from ledger.protocol.rules.state import RunState
from ledger.store.connections.database import Database
from ledger.store.ranges import within_bytes
from ledger.store.writing.appends import REFUSALS, Append, append_many

_TASKS = {"api": "coder-1", "tests": "tester-1", "docs": "writer-1"}


@dataclass
class _DatedPlan(Plan):
    when: datetime | None = None

    def take(self, command: AnyCommand) -> None:
        super().take(commands.at(self.when, command))


def _round(workload: Workload, plan: Plan, number: int, seats: list[int]) -> None:
    chance = workload.random.random
    panel = [f"reviewer-{seat}" for seat in seats]
    plan.take(commands.open_round(number, f"sha256:{workload.random.getrandbits(128):032x}", panel))
    if chance() < 0.5 or plan.state.required_checks:
        passed = chance() < 0.9
        plan.take(commands.record_check(Check(criterion="tests", passed=passed, affected_tasks=["tests"]), number))
        if not passed:
            plan.take(commands.close_round(number))
            return
    for seat in seats:
        review = workload.review(seat, pass_rate=0.88)
        if review["verdict"] == "fail" and chance() < 0.7:
            task = workload.random.choice(list(_TASKS))
            review["issues"] = [{"criterion": "correctness", "subject": f"{task} module", "task_id": task}]
        if chance() < 0.003:
            return  # The run is left waiting.
        if chance() < 0.003:
            plan.take(commands.record_review_error(panel[seats.index(seat)], "No answer in time.", number))
        else:
            plan.take(commands.submit_review(ReviewDecision(**review), number))


def _one_run(workload: Workload, when: datetime | None) -> list[AnyEvent]:
    random, plan = workload.random, _DatedPlan(RunState("template"), when=when)
    policy = Policy(method=random.choice(["majority", "majority", "weighted"]))
    plan.take(commands.open_run("Ship a change", _TASKS, policy, {"team": f"team-{random.randrange(8)}"}))
    seats = sorted(random.sample(range(12), random.choice([3, 3, 4, 6])))
    _round(workload, plan, 1, seats)
    while plan.state.status == "rework":
        _round(workload, plan, plan.state.round + 1, seats)
    if plan.state.status == "human_review" and random.random() < 0.9:
        decision = random.choice(["accept", "reject"])
        plan.take(commands.record_human_decision(plan.state.round, decision=decision, by="lead", reason="Read it."))
    if plan.state.status == "accepted" and random.random() < 0.6:
        plan.take(commands.record_release(artifact=plan.state.artifact, by="deploy", note=""))
    if random.random() < 0.2:
        plan.take(commands.annotate(verdict="pass" if random.random() < 0.8 else "fail"))
    return plan.events


def load(url: str, events: int, seed: int, year: int | None = None) -> list[str]:
    """Add about so many events through the bulk append, and return some of the new runs' ids.

    Two thousand runs are decided, and each is stored many times under new ids, and with digests of its own.
    They are dated through `year`, if given.
    """
    shapes, count = Workload(0), min(2000, events // 10)
    times = (datetime(year, 1, 1, tzinfo=UTC) + timedelta(365 * n / count) if year else None for n in range(count))
    templates = [_one_run(shapes, when) for when in times]
    random = Workload(seed).random

    def appends() -> Iterator[Append]:
        left = events
        while left > 0:
            template = random.choice(templates)
            append = Append(f"run-{random.getrandbits(64):016x}", 0, b"", None).of(template, {})
            append.lines = append.lines.replace(b"sha256:", b"sha256:%032x" % random.getrandbits(128))
            yield append
            left -= len(template)

    def store(batch: list[Append]) -> list[str]:
        with database.connection() as connection:
            if not set(append_many(connection, batch, 30)).isdisjoint(REFUSALS):
                raise RuntimeError("A batch was not stored.")
        return [append.run_id for append in batch[:5]]

    with closing(Database(url)) as database, ThreadPoolExecutor(2) as pool:
        batches = within_bytes(appends(), lambda append: len(append.lines), 1_000_000)
        sample = sorted(chain.from_iterable(map_ahead(pool, store, batches, 3)))
    return random.sample(sample, min(len(sample), 200))
