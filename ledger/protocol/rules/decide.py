"""What follows from a command. Each function returns events and changes nothing."""

from collections.abc import Callable
from typing import Any

from ledger.errors import Conflict, InvalidInput, WrongRound
from ledger.protocol.events import kinds
from ledger.protocol.events.facts import DeadlineFacts, RoundFacts, present
from ledger.protocol.events.kinds import AnyCommand, AnyEvent, Event, InputType, event_for, untyped
from ledger.protocol.models.outcomes import Reason, Status
from ledger.protocol.models.policy import recorded_policy
from ledger.protocol.models.terms import HumanDecision
from ledger.protocol.rules import answering
from ledger.protocol.rules.closing import Closing, unheard
from ledger.protocol.rules.rework import corrected, rework_by_a_person, usable_targets
from ledger.protocol.rules.spelling import require_one_spelling
from ledger.protocol.rules.state import RunState
from ledger.protocol.rules.stopping import is_spot_check
from ledger.protocol.versions import RULES

Events = list[AnyEvent]


def decide(state: RunState, command: AnyCommand) -> Events:
    """The input event and its consequences. The command names its round, which exists: `admit` sees to that."""
    events = _DECIDE[command.type](state, command)
    if "occurred_at" in command.facts:
        for consequence in events[1:]:
            untyped(consequence.facts)["occurred_at"] = command.facts["occurred_at"]
    return events


def _open_run(state: RunState, command: kinds.OpenRun) -> Events:
    if state.seq:
        raise Conflict(
            f"Run {state.run_id!r} is already open on other terms (objective, tasks, policy, labels or time). "
            "Nothing was written. Open a run before its first review, or use a new run id."
        )
    policy = recorded_policy(command.facts["policy"])
    if RULES[command.facts["rules_version"]].one_spelling:
        require_one_spelling(policy.reviewers_named(), {})
    opened = event_for(command)
    if is_spot_check(state.run_id, policy.spot_check):
        opened.facts["spot_check"] = True
    opened.facts.update({"status": "reviewing", "total_tasks": len(command.facts.get("tasks", ()))})
    return [opened]


_ROUNDS_NEED = (
    "A round opens only after a rework, and that takes a rejection that names a task, as in affected_tasks. "
    "Under Policy(revisions=True), a new artifact opens one too."
)
_REVISIONS_NEED = (
    "Without a rework, the next round needs a new artifact, in a run that has not failed, stalled or run out of "
    "reworks or time. If closing the open round would end it so, call close_round."
)
_RUN_OUT: frozenset[Reason] = frozenset({"budget_exhausted", "no_improvement", "deadline"})


def _may_be_revised(state: RunState, opening: RoundFacts) -> bool:
    return (
        state.is_revised_by(opening) and state.status in ("accepted", "human_review") and state.reason not in _RUN_OUT
    )


def _open_round(state: RunState, command: kinds.OpenRound) -> Events:
    number, opened = command.facts["round"], len(state.rounds)
    if number <= opened:
        raise Conflict(
            f"Round {number} of run {state.run_id!r} is already open on other terms (artifact, panel, "
            "tasks, content or time). Nothing was written. Open a round before its first review, and again only on "
            "the same terms."
        )
    if number > opened + 1 or (opened and state.status != "rework" and not _may_be_revised(state, command.facts)):
        raise WrongRound(
            f"Round {number} of run {state.run_id!r} cannot open: round {state.round} leaves the run with status "
            f"{state.status!r}{f' ({state.reason})' if state.reason else ''}. Nothing was written. "
            + (_REVISIONS_NEED if state.policy.revisions else _ROUNDS_NEED)
        )
    state.require_one_spelling(command.facts.get("panel", ()))
    opening = event_for(command)
    if opened:
        opening.facts["status"] = "reviewing"
    if "tasks" in command.facts:
        opening.facts["total_tasks"] = len(state.tasks | command.facts["tasks"])
    return [opening]


def _close_round(state: RunState, command: kinds.CloseRound) -> Events:
    return [event_for(command), *Closing(state).events()] if state.is_open(command.facts["round"]) else []


def _pass_deadline(state: RunState, command: kinds.PassDeadline) -> Events:
    if state.deadline is None:
        return []
    ended = DeadlineFacts(
        round=state.round, artifact=state.artifact, status=state.policy.on_exhausted, reason="deadline"
    )
    passed = event_for(command)
    passed.facts.update(present(ended))
    return [passed]


_RULINGS: dict[HumanDecision, tuple[Status, Reason]] = {
    "accept": ("accepted", "human_accepted"),
    "rework": ("rework", "human_rework"),
    "review_again": ("reviewing", "human_review_again"),
    "reject": ("failed", "human_rejected"),
}


def _record_human_decision(state: RunState, command: kinds.RecordDecision) -> Events:
    decision = command.facts["decision"]
    if state.status in ("accepted", "failed"):
        raise Conflict(
            f"Run {state.run_id!r} is already {state.status}. Nothing was written. "
            "Annotate it to record that the outcome was wrong."
        )
    if command.facts["round"] != state.round:
        raise WrongRound(
            f"This decision is about round {command.facts['round']}, but run {state.run_id!r} is in round "
            f"{state.round}. Nothing was written. Look at that round, then pass round={state.round}."
        )
    if decision != "reject" and state.status != "human_review":
        raise Conflict(
            f"Run {state.run_id!r} has status {state.status!r}, and a person can decide {decision!r} only from "
            "'human_review'. Nothing was written. Let the round close first, or reject the run."
        )
    decided = event_for(command)
    if state.artifact:
        decided.facts["artifact"] = state.artifact
    decided.facts["status"], decided.facts["reason"] = _RULINGS[decision]
    if decision == "accept" and state.rounds[-1].ignored_objection:
        decided.facts["contested"] = True
    if decision == "accept" and (names := unheard(state)):
        decided.facts["unheard"] = names
    if decision == "review_again":
        return [decided, _repetition(state)]
    if decision != "rework":
        return [decided]
    named = command.facts.get("targets", [])
    targets = usable_targets(state, named)
    if not targets or not set(named) <= set(targets):
        choice = f"of the tasks {sorted(state.tasks)[:20]}" if state.tasks else "task id"
        raise InvalidInput(
            f"Run {state.run_id!r} cannot rework targets={named[:20]}. Nothing was written. Name at least one {choice}."
        )
    return [decided, *rework_by_a_person(state, targets, decided)]


def _repetition(state: RunState) -> kinds.RoundOpened:
    if not state.rules.review_again:
        raise Conflict(
            f"Run {state.run_id!r} was opened under rules 1, which cannot repeat a round. Nothing was written. "
            "Decide 'rework', 'accept' or 'reject'."
        )
    round = state.rounds[-1]
    facts = RoundFacts(
        round=round.number + 1,
        artifact=round.artifact or "",
        panel=list(round.panel),
        status="reviewing",
        repeats=round.number,
    )
    return Event("round.opened", present(facts), round.opening.prose.copy())


def _record_release(state: RunState, command: kinds.RecordRelease) -> Events:
    released = event_for(command)
    release = released.facts
    is_premature = "occurred_at" in release and release["occurred_at"] < (state.status_since or "")
    release.update({"round": state.round, "approved": state.status == "accepted" and not is_premature})
    if not release["approved"]:
        release["matches_accepted"] = False
    elif state.artifact:
        release.update({"accepted_artifact": state.artifact, "matches_accepted": state.artifact == release["artifact"]})
    return [released]


def _annotate(state: RunState, command: kinds.Annotate) -> Events:
    if command.facts["round"] > state.round:
        raise WrongRound(
            f"Run {state.run_id!r} has no round {command.facts['round']}. Nothing was written. "
            f"Leave the round out to annotate the latest, round {state.round}."
        )
    return [event_for(command)]


def _reattribute(state: RunState, command: kinds.Reattribute) -> Events:
    target, round = command.facts["target_task_id"], command.facts["round"]
    for rework in reversed(state.reworks):
        if (rework.attribution.facts["target_task_id"], rework.attribution.facts["round"]) == (target, round):
            correction = event_for(command)
            correction.facts.update({"corrects": rework.seq, "attribution": corrected(state, rework, command.facts)})
            return [correction]
    raise InvalidInput(
        f"Run {state.run_id!r} ordered no rework of {target!r} in round {round}. Nothing was written. "
        "ledger.rework_attributions lists its reworks."
    )


def _redact(state: RunState, command: kinds.Redact) -> Events:
    return [event_for(command)]


_DECIDE: dict[InputType, Callable[[RunState, Any], Events]] = {
    "run.opened": _open_run,
    "round.opened": _open_round,
    "check.recorded": answering.record_check,
    "review.submitted": answering.submit_review,
    "review.errored": answering.record_review_error,
    "round.close_requested": _close_round,
    "deadline.passed": _pass_deadline,
    "human.decided": _record_human_decision,
    "run.released": _record_release,
    "run.annotated": _annotate,
    "rework.reattributed": _reattribute,
    "text.redacted": _redact,
}
