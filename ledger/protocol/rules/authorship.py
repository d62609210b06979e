"""Whether anyone but its authors stood behind a piece of work."""

from ledger.protocol.rules.objections import objects
from ledger.protocol.rules.state import Round, RunState
from ledger.protocol.spelling import looks


def self_reviewed(state: RunState, round: Round) -> str | None:
    """A task that was passed only by those who have held it. A round's `authors` have no vote at all."""
    if not state.agents:
        return None
    votes = (vote.facts for _, vote in round.votes.values())
    passers = {looks(vote["reviewer_agent_id"]) for vote in votes if not objects(vote, state.rules)}
    held = {task for task, agent in state.agents if agent in passers}
    own = [task for task in held if all((task, passer) in state.agents for passer in passers)]
    return min(own, default=None)
