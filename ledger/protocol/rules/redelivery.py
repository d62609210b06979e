"""Recognising a command that the run has already recorded."""

from itertools import product

import orjson

from ledger.protocol.events.facts import Json, ReleaseFacts, RulingFacts
from ledger.protocol.events.kinds import AnyCommand, AnyEvent, OpenRound, OpenRun, ReviewSubmitted, untyped
from ledger.protocol.events.traits import NOTES, ONCE, TRAITS, command_behind
from ledger.protocol.fields import Trait
from ledger.protocol.model import fields_with
from ledger.protocol.models.policy import recorded_policy
from ledger.protocol.models.reviews import ReviewDecision
from ledger.protocol.rules.objections import is_veto, objects
from ledger.protocol.rules.releases import judged
from ledger.protocol.rules.state import RunState
from ledger.protocol.spelling import looks
from ledger.protocol.times import may_be_same

_APART = fields_with(Trait.USAGE, ReviewDecision) | {"score", "occurred_at", "sender"}
_ANY_TIME = ""


def original_of(state: RunState, command: AnyCommand) -> AnyEvent | None:
    """The recorded event that this command repeats."""
    if command.type == "exception.waived":
        return state.waivers.get(command.facts["exception_id"], {}).get(looks(command.facts["by"]))
    if command.type == "human.decided" and (approval := _own_approval(state, command.facts)):
        return approval
    if command.type == "human.decided" and (state.status, state.round) == ("human_review", command.facts["round"]):
        return None  # Any decision ends the wait, so the run has come back since the last one.
    if command.type in ONCE:
        original = recorded_like(state, command)
        return None if original and original.type == "review.submitted" and _returns(state, original) else original
    if command.type == "run.opened":
        return _same_run(state, command) if state.seq else None
    if command.type == "round.opened":
        return _same_round(state, command)
    if command.type == "gate.set":
        return _same_terms(state, command, state.seq) if state.seq else None
    if command.type == "text.redacted":
        nothing_new = state.redacted_at and not any(event.prose for event in state.history[state.redacted_at :])
        return _same_terms(state, command, state.redacted_at) if nothing_new else None
    if command.type in NOTES:
        return _same_as_latest(state, command)
    return None


def _own_approval(state: RunState, ruling: RulingFacts) -> AnyEvent | None:
    """A person accepts a round once, in whatever words."""
    if ruling["decision"] != "accept" or ruling["round"] > len(state.rounds):
        return None
    earlier = state.rounds[ruling["round"] - 1].approvals.get(looks(ruling["by"]))
    return earlier[1] if earlier else None


def fingerprint(part: object) -> bytes:
    return orjson.dumps(part, option=orjson.OPT_SORT_KEYS)


def asked(command: AnyCommand) -> bytes:
    """What the command says, whatever it cost and whenever it was said."""
    return fingerprint((command.type, _without(command.facts, _APART)))


def recorded_like(state: RunState, command: AnyCommand) -> AnyEvent | None:
    """The latest answer or human decision that was asked for in the same way."""
    reviewer = command.facts.get("reviewer_agent_id")
    if reviewer is not None and (reviewer, command.facts.get("round")) not in state.heard_from:
        return None  # The usual case, and it spares building the index.
    for seq, event in enumerate(state.history[state.indexed :], state.indexed + 1):
        if event.type in ONCE:
            recorded = state.redeliveries.setdefault(asked(command_behind(event)), {})
            prose = None if seq < state.redacted_at else fingerprint(event.prose)
            recorded[prose, event.facts.get("occurred_at")] = recorded[prose, _ANY_TIME] = event
    state.indexed = len(state.history)
    recorded = state.redeliveries.get(asked(command), {})
    when = command.facts.get("occurred_at", _ANY_TIME)
    keys = product((fingerprint(command.prose), None), (when, None))
    return next((recorded[key] for key in keys if key in recorded), None)


def _returns(state: RunState, earlier: ReviewSubmitted) -> bool:
    """Whether sending this review again is a change of mind. A redelivery looks the same, so it may only harden."""
    review, rules = earlier.facts, state.rules
    if not (rules.votes_can_return and "supersedes" in review and objects(review, rules)):
        return False
    round, reviewer = state.rounds[review["round"] - 1], review["reviewer_agent_id"]
    last_word = round.last_words[reviewer]
    if last_word is earlier:
        return False
    if not objects(last_word.facts, rules):
        return True
    may_replace = review["counted"] and state.is_open(round.number)
    return may_replace and is_veto(review) and not is_veto(round.votes[reviewer][1].facts)


def _without(facts: object, keys: frozenset[str]) -> Json:
    return {key: value for key, value in untyped(facts).items() if key not in keys}


def _same_terms(state: RunState, command: AnyCommand, seq: int, ignoring: tuple[str, ...] = ()) -> AnyEvent | None:
    event = state.history[seq - 1]
    skipped = TRAITS[event.type].derived.union(ignoring, ["occurred_at", "sender"])
    if not may_be_same(event.facts.get("occurred_at"), command.facts.get("occurred_at")):
        return None
    same_prose = seq < state.redacted_at or event.prose == command.prose
    return event if same_prose and _without(event.facts, skipped) == _without(command.facts, skipped) else None


def is_recorded(state: RunState, note: AnyCommand, through: int) -> bool:
    """Whether any event up to this seq says the same."""
    earlier = enumerate(state.history[:through], 1)
    return any(event.type == note.type and _same_terms(state, note, seq) for seq, event in earlier)


def _same_run(state: RunState, command: OpenRun) -> AnyEvent | None:
    # Parsed, since a policy that was stored by another release has other keys.
    same_policy = state.gate or recorded_policy(command.facts["policy"]) == state.policy  # A gate may have moved on.
    return (
        _same_terms(state, command, 1, ("policy", "trace_id", "rules_version", "draw", "gate_version"))
        if same_policy
        else None
    )


def _same_round(state: RunState, command: OpenRound) -> AnyEvent | None:
    if command.facts["round"] > len(state.rounds):
        return None
    round = state.rounds[command.facts["round"] - 1]
    # The order of a panel is no term, and an artifact that the round took from a review is as good as declared.
    same_panel = set(command.facts.get("panel", ())) == round.panel.keys()
    same_artifact = command.facts.get("artifact") in (round.artifact, round.opening.facts.get("artifact"))
    if state.is_erased(round):
        command = command._replace(prose=round.opening.prose)
    return (
        _same_terms(state, command, round.seq, ("panel", "artifact", "imported"))
        if same_panel and same_artifact
        else None
    )


def _same_as_latest(state: RunState, command: AnyCommand) -> AnyEvent | None:
    if when := command.facts.get("occurred_at"):  # Its time tells a redelivery from a change back.
        for seq, event in enumerate(state.history, 1):
            is_comparable = event.type == command.type and not (command.prose and seq < state.redacted_at)
            if is_comparable and event.facts.get("occurred_at") == when and _same_terms(state, command, seq):
                return event
    target = command.facts.get("target_task_id")
    round = command.facts.get("round", state.round)
    for seq in range(state.seq, 0, -1):
        event = state.history[seq - 1]
        if event.type != command.type or event.facts.get("target_task_id") != target:
            continue
        if event.type == "run.released" and command.type == "run.released" and state.rules.releases_find_their_round:
            is_news = _approving(judged(state, command).facts) not in (None, _approving(event.facts))
        elif event.facts.get("round") == round or (event.facts.get("approved") and state.status != "accepted"):
            # What shipped before acceptance may ship again after it.
            is_news = event.facts.get("approved") is False and state.status == "accepted"
        else:
            continue
        nothing_to_compare = command.prose and seq < state.redacted_at
        same = None if is_news or nothing_to_compare else _same_terms(state, command, seq)
        # Two jobs may ship one artifact of a gate, and either may then ask again.
        ships_the_same = event.type == "run.released" and event.facts["artifact"] == command.facts.get("artifact")
        if same or is_news or not (state.gate and ships_the_same):
            return same
    return None


def _approving(release: ReleaseFacts) -> int | None:
    return release["round"] if release["approved"] else None
