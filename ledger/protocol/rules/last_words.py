"""The objections of earlier rounds that nothing has answered."""

from ledger.protocol.rules.objections import is_only_issues, objects
from ledger.protocol.rules.state import Round, RunState, Word


def unheard(state: RunState) -> list[str]:
    """The reviewers whose last word, in an earlier round, objects; and the checks that a later round lacks."""
    if len(state.rounds) < 2 or not state.rules.names_the_unheard:
        return []
    votes = state.rounds[-1].votes
    if all(kind == "check.recorded" or name in votes for kind, name in state.ever_objected):
        return state.missing_checks()
    last_words = {reviewer: word for round in state.rounds[:-1] for reviewer, word in round.last_words.items()}
    objectors = (reviewer for reviewer, word in last_words.items() if objects(word.facts, state.rules))
    return [reviewer for reviewer in objectors if reviewer not in votes] + state.missing_checks()


def standing_objections(state: RunState, accepted: Round) -> list[Word]:
    """Each objection that is its speaker's last word up to this round. Last is by round, and then by seq."""
    unseen, standing = set(state.ever_objected), []
    words = (word for round in reversed(state.rounds[: accepted.number]) for word in reversed(round.words))
    for word in words:
        if not unseen:
            break
        if word.speaker not in unseen:
            continue
        stands = word.objects and not _is_settled(state, word, accepted)
        if stands:
            standing.append(word)
        if stands or word.answer.facts["counted"]:  # One that was not counted withdraws nothing.
            unseen.remove(word.speaker)
    return standing[::-1]


def _is_settled(state: RunState, word: Word, accepted: Round) -> bool:
    """Whether it consisted of blocking issues, which later rounds up to this one have all resolved."""
    if word.answer.type != "review.submitted" or not is_only_issues(review := word.answer.facts):
        return False
    left = {one for one, issue in zip(review["issue_ids"], review["issues"], strict=True) if issue["blocking"]}
    if any(map(state.issues.ids.is_shared, left)):
        return False
    for round in state.rounds[review["round"] - 1 : accepted.number]:
        if round.closing and round.closed_at > word.seq:
            resolved = left.intersection(round.closing.get("resolved_issue_ids", ()))
            if resolved and round.number == review["round"]:  # That was in spite of this review.
                return False
            left -= resolved
    return not left
