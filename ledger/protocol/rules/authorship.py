"""Whether anyone but its authors stood behind a piece of work."""

from ledger.protocol.rules.objections import objects
from ledger.protocol.rules.state import Round, RunState
from ledger.protocol.spelling import looks


def self_reviewed(state: RunState, round: Round) -> str | None:
    """What had no pass but its own authors', in a few words. Whoever a round names as an author wrote all of it."""
    if not (state.agents or state.authors):
        return None
    votes = (vote.facts for _, vote in round.votes.values())
    passers = {looks(vote["reviewer_agent_id"]) for vote in votes if not objects(vote, state.rules)} - state.authors
    if not passers:
        return "the work" if state.authors else None
    held = {task for task, agent in state.agents if agent in passers}
    own = [task for task in held if all((task, passer) in state.agents for passer in passers)]
    return f"task {min(own)}" if own else None
