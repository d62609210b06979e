"""A gate for the demo: it clears one artifact, and refuses one that its author tried twice."""

from hashlib import sha256

from ledger import Ledger, Policy, ReviewDecision

GATE = "production"
CLEARED, REFUSED = (f"sha256:{sha256(name).hexdigest()}" for name in (b"payout limits", b"skip the tenant check"))

_PANEL = ["logic-bot", "security-bot"]


def _review(ledger: Ledger, run_id: str, objective: str, artifact: str, veto: str = "") -> None:
    ledger.open_run(run_id, objective=objective, tasks={"code": "coder-1"}, gate=GATE)
    ledger.open_round(run_id, 1, artifact=artifact)
    for reviewer in _PANEL:
        review = ReviewDecision(verdict="pass", reviewer_agent_id=reviewer, summary="Looks right.")
        if veto and reviewer == "security-bot":
            review = ReviewDecision(verdict="fail", reviewer_agent_id=reviewer, summary=veto, affected_tasks=["code"])
        ledger.submit_review(run_id, review, round=1)


def record_gate(ledger: Ledger) -> None:
    """A second time, every command is a repeat."""
    ledger.set_gate(
        GATE, Policy(panel=_PANEL, revisions=True), by="platform-team", reason="Two reviews before a deploy."
    )
    _review(ledger, "payout-limits", "Limit each day's payouts", CLEARED)
    ledger.release_if_cleared(GATE, CLEARED, by="deploy-bot")
    _review(ledger, "faster-lookup", "Speed up lookups", REFUSED, "It no longer checks the tenant.")
    _review(ledger, "faster-lookup-again", "Speed up lookups", REFUSED)
