"""Judging what shipped."""

from ledger.protocol.events import kinds
from ledger.protocol.events.facts import ReleaseFacts
from ledger.protocol.events.kinds import AnyEvent, event_for
from ledger.protocol.rules.exceptions import id_of, revoking_labels
from ledger.protocol.rules.state import Round, RunState
from ledger.protocol.times import END_OF_TIME


def record_release(state: RunState, command: kinds.RecordRelease) -> list[AnyEvent]:
    return [judged(state, command)]


def judged(state: RunState, command: kinds.RecordRelease) -> kinds.RunReleased:
    released = event_for(command)
    release = released.facts
    accepted = _approving_round(state, release)
    release["round"] = accepted.number if accepted else state.round
    if not accepted or _is_revoked(state, accepted, release):
        release.update({"approved": False, "matches_accepted": False})
        return released
    release["approved"] = True
    if artifact := accepted.artifact:
        release.update({"accepted_artifact": artifact, "matches_accepted": artifact == release["artifact"]})
    return released


def _approving_round(state: RunState, release: ReleaseFacts) -> Round | None:
    """The latest that had accepted this artifact when it shipped; or else the latest round, if that had accepted."""
    rounds = state.rounds[-1:]
    if state.rules.releases_find_their_round and "merged" not in release:
        rounds += (round for round in state.rounds if round.artifact == release["artifact"])
    for round in reversed(rounds):
        if round.acceptance and not _came_before(release, round.acceptance.occurred_at or ""):
            return round
    return None


def _came_before(release: ReleaseFacts, occurred_at: str) -> bool:
    return "occurred_at" in release and release["occurred_at"] < occurred_at


def _is_revoked(state: RunState, accepted: Round, release: ReleaseFacts) -> bool:
    """A label without a time of its own was given just now, so a release with one came before it."""
    return state.rules.releases_find_their_round and any(
        not _came_before(release, occurred_at or END_OF_TIME.isoformat())
        and not state.waived_by(id_of("annotated_wrong", accepted.number, seq))
        for seq, occurred_at in revoking_labels(state, accepted)
    )
