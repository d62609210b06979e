"""A check, a review or an error: whether it counts, and whether its round is then complete."""

from ledger.errors import Conflict
from ledger.protocol.events import kinds
from ledger.protocol.events.facts import CheckFacts, ErrorFacts, ReviewFacts
from ledger.protocol.events.kinds import Answer, AnyEvent, event_for
from ledger.protocol.models.outcomes import UncountedReason
from ledger.protocol.rules.closing import Closing
from ledger.protocol.rules.evolve import evolve
from ledger.protocol.rules.objections import objects
from ledger.protocol.rules.state import RunState
from ledger.protocol.rules.stopping import is_settled
from ledger.protocol.spelling import looks


def record_check(state: RunState, command: kinds.RecordCheck) -> list[AnyEvent]:
    check = event_for(command)
    _count(check.facts, unless=None if state.is_open(check.facts["round"]) else "late")
    if state.status == "accepted" and not check.facts["passed"]:
        check.facts["contested"] = True
    return [check, *_closing_after(state, check)]


def submit_review(state: RunState, command: kinds.SubmitReview) -> list[AnyEvent]:
    # An uncounted review is stored too: an auditor must see what was ignored.
    submitted = event_for(command)
    review = submitted.facts
    state.require_its_spelling(review["reviewer_agent_id"])
    _count(review, unless=why_uncounted(state, review))
    if review["counted"]:
        if earlier := state.rounds[-1].votes.get(review["reviewer_agent_id"]):
            _require_may_replace(state, review, earlier[0])
            review["replaces"] = earlier[0]
        if "artifact" in review and not state.artifact and state.rules.remembers_objections:
            review["names_the_artifact"] = True
    elif state.status == "accepted" and objects(review, state.rules):
        review["contested"] = True
    return [submitted, *_closing_after(state, submitted)]


def _require_may_replace(state: RunState, review: ReviewFacts, vote_seq: int) -> None:
    """A new vote takes back all that its reviewer has said since the old one. A login has no sender, and is trusted."""
    reviewer, sender = review["reviewer_agent_id"], review.get("sender")
    if not state.rules.senders_own_votes or sender in (None, reviewer):
        return
    for word in state.rounds[-1].words:
        is_taken_back = word.seq >= vote_seq and word.speaker == ("review.submitted", reviewer)
        if is_taken_back and word.objects and word.answer.facts.get("sender") != sender:
            raise Conflict(
                f"{reviewer!r} objected in round {review['round']} of run {state.run_id!r}, and {sender!r} did not "
                f"send that objection, so it cannot supersede it. Nothing was written. {reviewer!r} can, with a token "
                "of their own."
            )


def record_review_error(state: RunState, command: kinds.RecordError) -> list[AnyEvent]:
    error = event_for(command)
    state.require_its_spelling(error.facts["reviewer_agent_id"])
    _count(error.facts, unless=why_uncounted(state, error.facts) or (None if error.facts["final"] else "not_final"))
    return [error, *_closing_after(state, error)]


def _count(answer: CheckFacts | ReviewFacts | ErrorFacts, unless: UncountedReason | None) -> None:
    answer["counted"] = not unless
    if unless:
        answer["uncounted_reason"] = unless


def why_uncounted(state: RunState, answer: ReviewFacts | ErrorFacts) -> UncountedReason | None:
    round = state.rounds[-1]
    if not state.is_open(answer["round"]):
        return "late"
    if round.artifact and answer.get("artifact", round.artifact) != round.artifact:
        return "stale_artifact"
    reviewer = answer["reviewer_agent_id"]
    if round.panel and reviewer not in round.panel:
        return "not_on_panel"
    if answer.get("mode") == "self_reflection" or _wrote_everything(state, reviewer):
        return "self_review"
    if reviewer in round.votes and "supersedes" not in answer:
        return "duplicate"
    return None


def _wrote_everything(state: RunState, reviewer: str) -> bool:
    if state.authors and looks(reviewer) in state.authors:
        return True
    if not state.tasks:
        return False
    spelt = looks if state.rules.one_spelling else str
    return all(agent and spelt(agent) == spelt(reviewer) for agent in state.tasks.values())


def _closing_after(state: RunState, answer: Answer) -> list[AnyEvent]:
    round = state.rounds[-1]
    if not round.panel or not answer.facts["counted"]:
        return []
    complete = round.unanswered.keys() <= {answer.facts.get("reviewer_agent_id")}
    if not (complete or state.stops_early) or not set(state.missing_checks()) <= {answer.facts.get("criterion")}:
        return []
    after = state.scratch()
    evolve(after, answer)
    closing = Closing(after, skipped=after.rounds[-1].unanswered)
    return closing.events() if complete or is_settled(after, closing) else []
