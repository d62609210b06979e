"""Eight made-up weeks of a swarm whose reviewers differ in skill. The latest runs are under a learned policy."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from random import Random
from typing import Any, NamedTuple

from ledger import Check, InvalidInput, Ledger, Policy, ReviewDecision, ReviewIssue

BUDGET = 0.05
BY_MAJORITY = {"gate": "majority"}

_EARLY, _LATE = 540, 180  # runs
_WEEKS = timedelta(weeks=8)
_WAITING = 36  # Of the latest so many runs, nobody has looked at any.


class _Reviewer(NamedTuple):
    model: str
    cost: float
    passes_good_work: float
    passes_bad_work: float


_PANEL = {
    "security-bot": _Reviewer("large-model", 0.041, 0.93, 0.08),
    "logic-bot": _Reviewer("medium-model", 0.012, 0.87, 0.3),
    "test-bot": _Reviewer("medium-model", 0.012, 0.82, 0.35),
    "style-bot": _Reviewer("small-model", 0.002, 0.78, 0.76),
    "lint-bot": _Reviewer("small-model", 0.002, 0.96, 0.95),
}
_THINGS = {
    "payments": ("invoice", "refund", "payout"),
    "identity": ("session", "member", "device"),
    "catalog": ("product", "price", "supplier"),
}


class _Change(NamedTuple):
    objective: str
    start: str
    wrong: str
    right: str
    complaint: str
    criterion: str
    cause: str


_CHANGES = (
    _Change(
        "Let customers fetch one {thing}",
        'def get_{thing}(request, {thing}_id):\n    """Return one {thing}."""\n    tenant = request.user.tenant\n',
        "    found = db.{thing}s.get(id={thing}_id)\n    return as_json(found)\n",
        "    found = db.{thing}s.get(id={thing}_id, tenant=tenant)\n    return as_json(found)\n",
        "A bug in the lookup ignores the tenant, so anyone can read any {thing}.",
        "authorization",
        "implementation",
    ),
    _Change(
        "Page through the {thing} list",
        'def list_{thing}s(page, size=50):\n    """Pages are counted from 1."""\n    rows = db.{thing}s.by_id()\n',
        "    return rows.offset(page * size).limit(size)\n",
        "    return rows.offset((page - 1) * size).limit(size)\n",
        "The spec counts pages from 1, so the first fifty {thing}s are never shown.",
        "correctness",
        "requirement",
    ),
    _Change(
        "Retry a failed {thing} sync",
        "def sync_{thing}({thing}):\n    for attempt in range(3):\n        with suppress(Timeout):\n",
        "            return send({thing})\n    raise SyncFailed({thing}.id)\n",
        "            return send({thing}, key={thing}.id)\n    raise SyncFailed({thing}.id)\n",
        "No test covers a retry after a time-out, which would send the {thing} twice.",
        "idempotency",
        "test",
    ),
    _Change(
        "Cache {thing} lookups",
        'def cached_{thing}({thing}_id):\n    """Kept for a minute, as the README says."""\n',
        "    return cache.get({thing}_id, load_{thing}, seconds=3600)\n",
        "    return cache.get({thing}_id, load_{thing}, seconds=60)\n",
        "The README promises a minute, and a changed {thing} stays stale for an hour.",
        "freshness",
        "doc",
    ),
    _Change(
        "Export each {thing} as CSV",
        "def export_{thing}s(rows, out):\n    for row in rows:\n",
        '        out.write(",".join(row) + "\\n")\n',
        "        csv.writer(out).writerow(row)\n",
        "A comma in a {thing}'s name shifts every later column.",
        "correctness",
        "implementation",
    ),
)
_PRAISE = ("It does what was asked.", "I traced the main path and found nothing wrong.", "Small, and easy to follow.")
_REMARKS = (  # what a coder adds who finds nothing to mend
    "# An empty result means that nothing matched.\n",
    "# Errors are left to the caller, which logs them.\n",
    "# Checked against the spec once more.\n",
)
_QUIBBLES = ("The docs do not say what an empty result means.", "I could not confirm the error handling.")


def record_weeks(ledger: Ledger) -> None:
    """A run that is there already is left as it is."""
    began, policy = datetime.now(UTC).replace(microsecond=0) - _WEEKS, Policy()
    recorded = {run.run_id for run in ledger.runs()}
    for number in range(_EARLY + _LATE):
        run = _Run(ledger, number, began + _WEEKS * (number / (_EARLY + _LATE)) ** 0.75)
        if run.id in recorded:
            continue
        if number == _EARLY:
            with suppress(InvalidInput):  # The extra is not installed.
                policy = ledger.calibrate(Policy(spot_check=0.4), BUDGET).policy
        run.record(policy)


class _Run:
    def __init__(self, ledger: Ledger, number: int, when: datetime) -> None:
        self._ledger, self._random, self._when = ledger, Random(number), when
        self._team = self._random.choice(list(_THINGS))
        thing = self._random.choice(_THINGS[self._team])
        self._change = _Change(*(part.format(thing=thing) for part in self._random.choice(_CHANGES)))
        self._is_seen_to = number < _EARLY + _LATE - _WAITING
        self._is_under_way = number >= _EARLY + _LATE - 2
        self._is_early = number < _EARLY
        self._remarks = 0
        self.id = f"{self._team}-{1001 + number}"

    def _tell(self, command: str, *args: Any, **kwargs: Any) -> Any:
        self._when += timedelta(seconds=self._random.randint(5, 90))
        return getattr(self._ledger, command)(self.id, *args, occurred_at=self._when, **kwargs)

    def record(self, policy: Policy) -> None:
        chance = self._random.random
        if not self._is_early and chance() < 0.12:  # a change that touches production data
            policy = policy.model_copy(update={"require_human": True})
        tasks = {"code": f"coder-{self._random.randint(1, 3)}"}
        step = self._tell(
            "open_run",
            objective=self._change.objective,
            tasks=tasks,
            policy=policy,
            labels={"team": self._team, "gate": policy.method},
        )
        truths: list[bool] = []
        while not truths or step.status == "rework":
            truths.append(chance() < (0.75 if truths else 0.62))
            self._remarks += truths[-2:-1] == truths[-1:]
            step = self._round(len(truths), truths[-1])
        if not self._is_seen_to and step.status != "accepted":
            return
        if step.status == "human_review":
            reason = "I read the change, and it is sound." if truths[-1] else self._change.complaint
            step = self._tell(
                "record_human_decision",
                "accept" if truths[-1] else "reject",
                by="team-lead",
                reason=reason,
                round=step.round,
            )
        if step.status == "accepted":
            self._tell("record_release", step.artifact if chance() < 0.985 else f"{self.id}@hotfix", by="deploy-bot")
        if self._is_early or (step.spot_check and self._is_seen_to):
            for round, is_good in enumerate(truths, 1):
                self._tell("annotate", "pass" if is_good else "fail", by="team-lead", round=round)

    def _round(self, round: int, is_good: bool) -> Any:
        change, chance = self._change, self._random.random
        draft = "".join((*_REMARKS[: self._remarks], change.start, change.right if is_good else change.wrong))
        self._tell("open_round", round, artifact=f"{self.id}@v{round}", panel=list(_PANEL), content=draft)
        step = self._tell("record_check", Check(criterion="unit-tests", passed=True), round=round)
        for name, reviewer in _PANEL.items():
            usage: Any = {"cost": reviewer.cost, "tokens": self._random.randint(900, 2400)}
            if self._is_under_way and name == "test-bot":
                break
            if chance() < (0.003 if self._is_seen_to else 0.03):
                step = self._tell("record_review_error", name, "No answer in 60 s.", round=round, **usage)
                continue
            passes = chance() < (reviewer.passes_good_work if is_good else reviewer.passes_bad_work)
            said: Any = {"verdict": "pass", "summary": self._random.choice(_PRAISE)}
            if not passes:
                said = {"verdict": "fail", "summary": self._random.choice(_QUIBBLES) if is_good else change.complaint}
                if not is_good and name == "test-bot":
                    said["summary"] = f"I wrote a test for {change.criterion}, and it fails on this draft."
                said["root_cause"] = None if is_good else change.cause
                if not is_good and name == "security-bot" and chance() < 0.3:
                    said["issues"] = [ReviewIssue(criterion=change.criterion, subject=change.complaint, task_id="code")]
            review = ReviewDecision(reviewer_agent_id=name, model=reviewer.model, **said, **usage)
            step = self._tell("submit_review", review, round=round)
        return step
