"""A small, made-up history of a coding swarm, recorded through the public API."""

from typing import Any

from ledger import Check, Ledger, Policy, ReviewDecision, ReviewIssue

_PANEL = ["lint-bot", "logic-bot", "security-bot"]
_MODELS = {"lint-bot": "small-model", "logic-bot": "small-model", "security-bot": "large-model"}


class _Run:
    def __init__(self, ledger: Ledger, run_id: str, objective: str, **policy: Any) -> None:
        self.ledger, self.id, self.round = ledger, run_id, 0
        tasks = {"api": "coder-1", "tests": "tester-1", "docs": "writer-1"}
        ledger.open_run(run_id, objective=objective, tasks=tasks, policy=Policy(**policy), labels={"team": "payments"})

    def next_round(self) -> "_Run":
        self.round += 1
        self.ledger.open_round(self.id, self.round, artifact=self.artifact, panel=_PANEL)
        return self

    @property
    def artifact(self) -> str:
        return f"{self.id}@v{self.round}"

    def vote(self, reviewer: str, verdict: Any, summary: str, **fields: Any) -> "_Run":
        review = ReviewDecision(
            verdict=verdict, reviewer_agent_id=reviewer, summary=summary, model=_MODELS[reviewer], **fields
        )
        self.ledger.submit_review(self.id, review, round=self.round)
        return self

    def passes(self, *reviewers: str, confidence: float = 0.9) -> "_Run":
        for reviewer in reviewers or _PANEL:
            self.vote(reviewer, "pass", "Looks right.", confidence=confidence)
        return self

    def ship(self, artifact: str | None = None, incident: str | None = None) -> None:
        self.ledger.record_release(self.id, artifact or self.artifact, by="deploy-bot")
        self.ledger.annotate(self.id, "fail" if incident else "pass", note=incident or "", by="on-call")


def record_history(ledger: Ledger) -> None:
    _Run(ledger, "health-check", "Add a health endpoint").next_round().passes().ship()

    run = _Run(ledger, "refund-api", "Add partial refunds").next_round().passes("lint-bot", "security-bot")
    issue = ReviewIssue(criterion="correctness", subject="refund()", requested_change="Round once.", task_id="api")
    run.vote("logic-bot", "fail", "A rounding bug in the refund logic loses a cent.", issues=[issue])
    run.next_round()
    ledger.record_check(run.id, Check(criterion="coverage", passed=False, affected_tasks=("tests",)), round=2)
    ledger.close_round(run.id, round=2)
    run.next_round()
    ledger.record_check(run.id, Check(criterion="coverage", passed=True), round=3)
    run.passes().ship()

    run = _Run(ledger, "tax-rules", "Apply regional tax rules")
    for summary, task in (
        ("The spec asks for three regions; two are not implemented.", "api"),
        ("The README and docs still describe one region.", "docs"),
        ("The requirement for the third region is still unmet.", "api"),
    ):
        run.next_round()
        for reviewer in _PANEL:
            run.vote(reviewer, "fail", summary, affected_tasks=[task])
    ledger.record_release(run.id, run.artifact, by="deploy-bot", note="Nightly job took the newest build.")

    run = _Run(ledger, "retry-payments", "Retry payments that time out").next_round()
    run.passes("lint-bot", "logic-bot", confidence=0.4)
    run.vote("security-bot", "fail", "A retry has no idempotency key, so it can charge twice.", confidence=0.95)
    run.ship(incident="212 customers were charged twice.")

    run = _Run(ledger, "export-csv", "Export invoices as CSV").next_round().passes()
    run.ship(artifact="export-csv@hotfix")

    run = _Run(ledger, "login-cache", "Cache session lookups", require_full_panel=False).next_round()
    run.passes("lint-bot", "logic-bot")
    ledger.record_review_error(run.id, "security-bot", "No answer in 60 s.")
    run.vote("security-bot", "fail", "The cache key leaves out the tenant.", affected_tasks=["api"])
    run.ship(incident="Sessions leaked between tenants.")
