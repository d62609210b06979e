"""A gate is a policy with a name. Here is what it must hold, and what its runs do not take."""

from ledger.errors import InvalidInput
from ledger.protocol.events import kinds
from ledger.protocol.events.kinds import AnyCommand, AnyEvent, event_for
from ledger.protocol.models.policy import Policy, recorded_policy
from ledger.protocol.rules.state import RunState
from ledger.protocol.spelling import require_one_spelling


def set_gate(state: RunState, command: kinds.SetGate) -> list[AnyEvent]:
    policy = recorded_policy(command.facts["policy"])
    if fault := _fault_of(policy):
        raise InvalidInput(f"This policy cannot be a gate's: {fault}. Nothing was written.")
    require_one_spelling(policy.reviewers_named(), {})
    policy.require_method_fits()
    return [event_for(command)]


def _fault_of(policy: Policy) -> str | None:
    if not policy.panel:
        return "it has no panel, so an author would pick the reviewers. Name them in panel"
    if not policy.require_full_panel:
        return "without require_full_panel, an author could close a round before a reviewer answers. Leave it true"
    if policy.min_reviewers > len(policy.panel):
        return f"min_reviewers is {policy.min_reviewers}, and the panel has {len(policy.panel)}. Lower it, or add seats"
    if strangers := [name for name in policy.reviewers_named() if name not in policy.panel]:
        return f"it gives {strangers[0]!r} a veto or a weight, and no seat. Spell the name as the panel does"
    return None


def require_fit_for_gate(state: RunState, command: AnyCommand, gate: str) -> None:
    """Whoever is gated chooses neither when things happened nor what a vote weighs."""
    if "occurred_at" in command.facts:
        raise InvalidInput(
            f"Run {state.run_id!r} is under gate {gate!r}, where only the database's clock tells the time. "
            "Nothing was written. Leave occurred_at out."
        )
    if command.type == "review.submitted" and command.facts["weight"] != 1:
        raise InvalidInput(
            f"Run {state.run_id!r} is under gate {gate!r}, whose policy alone gives weights, and this review has "
            f"weight {command.facts['weight']:g}. Nothing was written. Leave the weight out."
        )
