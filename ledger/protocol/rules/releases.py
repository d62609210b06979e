"""Judging what shipped."""

from ledger.protocol.events import kinds
from ledger.protocol.events.facts import ReleaseFacts
from ledger.protocol.events.kinds import AnyEvent, event_for
from ledger.protocol.rules.exceptions import id_of, revoking_labels
from ledger.protocol.rules.state import Round, RunState


def record_release(state: RunState, command: kinds.RecordRelease) -> list[AnyEvent]:
    return [judged(state, command)]


def judged(state: RunState, command: kinds.RecordRelease) -> kinds.RunReleased:
    released = event_for(command)
    release = released.facts
    round = _judging_round(state, release)
    release["round"] = round.number if round else state.round
    if not round or not _approves(state, round, release):
        release.update({"approved": False, "matches_accepted": False})
        return released
    release["approved"] = True
    if artifact := round.artifact:
        release.update({"accepted_artifact": artifact, "matches_accepted": artifact == release["artifact"]})
    return released


def _judging_round(state: RunState, release: ReleaseFacts) -> Round | None:
    if state.rules.releases_find_their_round and "merged" not in release:
        for round in reversed(state.rounds):
            if round.acceptance and round.artifact == release["artifact"]:
                return round
    return state.rounds[-1] if state.rounds else None


def _approves(state: RunState, round: Round, release: ReleaseFacts) -> bool:
    if not round.acceptance or "retired" in release or _came_before(release, round.acceptance.occurred_at or ""):
        return False
    is_unnamed = round.artifact is None and state.rules.remembers_objections
    if is_unnamed and any(earlier.disputes(release["artifact"]) for earlier in state.rounds[: round.number - 1]):
        return False  # Leaving the artifact out of a round must not undo an objection to it.
    return not _is_revoked(state, round, release)


def _came_before(release: ReleaseFacts, occurred_at: str) -> bool:
    return "occurred_at" in release and release["occurred_at"] < occurred_at


def _is_revoked(state: RunState, accepted: Round, release: ReleaseFacts) -> bool:
    return state.rules.releases_find_their_round and any(
        not _came_before(release, label.since)
        and not state.waived_by(id_of("annotated_wrong", accepted.number, label.seq))
        for label in revoking_labels(state, accepted)
    )
