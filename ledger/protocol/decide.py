"""What follows from a command. Each function returns events and changes nothing."""

from collections.abc import Callable

from ledger.errors import Conflict, InvalidInput, WrongRound
from ledger.protocol.arbitration import objects
from ledger.protocol.closing import decide_close
from ledger.protocol.events import Command, Event, Facts, present
from ledger.protocol.evolve import evolve
from ledger.protocol.rework import corrected, rework_by_a_person, usable_targets
from ledger.protocol.state import RunState


def decide(state: RunState, command: Command) -> list[Event]:
    """The input event and its consequences. The command names its round, which exists: `admit` sees to that."""
    return _DECIDE[command.type](state, command)


def _recorded(command: Command, derived: Facts) -> Event:
    return Event(command.type, command.facts | derived, command.prose)


def _as_given(state: RunState, command: Command) -> list[Event]:
    return [command]


def _open_run(state: RunState, command: Command) -> list[Event]:
    if state.seq:
        raise Conflict(
            f"Run {state.run_id!r} is already open on other terms (objective, tasks, policy or labels). "
            "Nothing was written. Open a run before its first review, or use a new run id."
        )
    return [_recorded(command, {"status": "reviewing", "total_tasks": len(command.facts.get("tasks", ()))})]


def _open_round(state: RunState, command: Command) -> list[Event]:
    number, opened = command.facts["round"], len(state.rounds)
    if number <= opened:
        raise Conflict(
            f"Round {number} of run {state.run_id!r} is already open on other terms (artifact, panel, tasks or "
            "content). Nothing was written. Open a round before its first review, and again only on the same terms."
        )
    if number > opened + 1 or (opened and state.status != "rework"):
        raise WrongRound(
            f"Round {number} of run {state.run_id!r} cannot open: the run is in round {state.round}, with status "
            f"{state.status!r}{f' ({state.reason})' if state.reason else ''}. Nothing was written. "
            "A round opens only after a rework, and that takes a rejection that names a task, as in affected_tasks."
        )
    derived: Facts = {"status": "reviewing"} if opened else {}
    if "tasks" in command.facts:
        derived["total_tasks"] = len(state.tasks | command.facts["tasks"])
    return [_recorded(command, derived)]


def _standing(uncounted_reason: str | None) -> Facts:
    return {"counted": False, "uncounted_reason": uncounted_reason} if uncounted_reason else {"counted": True}


def _and_close_if_complete(state: RunState, answer: Event) -> list[Event]:
    round = state.rounds[-1]
    if round.panel and len(round.unanswered) <= 1 and answer.facts["counted"]:
        reviewer, criterion = answer.facts.get("reviewer_agent_id"), answer.facts.get("criterion")
        if round.unanswered.keys() <= {reviewer} and set(state.missing_checks()) <= {criterion}:
            after = state.scratch()
            evolve(after, answer)
            return [answer, *decide_close(after)]
    return [answer]


def _record_check(state: RunState, command: Command) -> list[Event]:
    derived = _standing(None if state.is_open(command.facts["round"]) else "late")
    if state.status == "accepted" and not command.facts["passed"]:
        derived["contested"] = True
    return _and_close_if_complete(state, _recorded(command, derived))


def _why_uncounted(state: RunState, answer: Facts) -> str | None:
    round = state.rounds[-1]
    if not state.is_open(answer["round"]):
        return "late"
    if round.artifact and answer.get("artifact", round.artifact) != round.artifact:
        return "stale_artifact"
    reviewer = answer["reviewer_agent_id"]
    if round.panel and reviewer not in round.panel:
        return "not_on_panel"
    if answer.get("mode") == "self_reflection" or (state.tasks and all(a == reviewer for a in state.tasks.values())):
        return "self_review"
    if reviewer in round.votes and "supersedes" not in answer:
        return "duplicate"
    return None


def _submit_review(state: RunState, command: Command) -> list[Event]:
    # An uncounted review is stored too: an auditor must see what was ignored.
    review = command.facts
    derived = _standing(_why_uncounted(state, review))
    if "issues" in review:
        derived["issue_ids"] = state.issues.identify(review, derived["counted"])
    if derived["counted"]:
        if earlier := state.rounds[-1].votes.get(review["reviewer_agent_id"]):
            derived["replaces"] = earlier[0]
    elif state.status == "accepted" and objects(review):
        derived["contested"] = True
    return _and_close_if_complete(state, _recorded(command, derived))


def _record_review_error(state: RunState, command: Command) -> list[Event]:
    return _and_close_if_complete(state, _recorded(command, _standing(_why_uncounted(state, command.facts))))


def _close_round(state: RunState, command: Command) -> list[Event]:
    return [command, *decide_close(state)] if state.is_open(command.facts["round"]) else []


def _pass_deadline(state: RunState, command: Command) -> list[Event]:
    if not state.deadline_runs:
        return []
    ended = present(round=state.round, artifact=state.artifact, status=state.policy.on_exhausted, reason="deadline")
    return [_recorded(command, ended)]


_RULINGS = {
    "accept": {"status": "accepted", "reason": "human_accepted"},
    "rework": {"status": "rework", "reason": "human_rework"},
    "reject": {"status": "failed", "reason": "human_rejected"},
}


def _record_human_decision(state: RunState, command: Command) -> list[Event]:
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
            f"Run {state.run_id!r} has status {state.status!r}, and a person can {decision} only from 'human_review'. "
            "Nothing was written. Let the round close first, or reject the run."
        )
    decided = _recorded(command, present(artifact=state.artifact) | _RULINGS[decision])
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


def _record_release(state: RunState, command: Command) -> list[Event]:
    approved = state.status == "accepted"
    accepted_artifact = state.artifact if approved else None
    unknown = approved and accepted_artifact is None
    derived = present(
        round=state.round,
        approved=approved,
        accepted_artifact=accepted_artifact,
        matches_accepted=None if unknown else accepted_artifact == command.facts["artifact"],
    )
    return [_recorded(command, derived)]


def _annotate(state: RunState, command: Command) -> list[Event]:
    if command.facts["round"] > state.round:
        raise WrongRound(
            f"Run {state.run_id!r} has no round {command.facts['round']}. Nothing was written. "
            f"Leave the round out to annotate the latest, round {state.round}."
        )
    return [command]


def _reattribute(state: RunState, command: Command) -> list[Event]:
    target, round = command.facts["target_task_id"], command.facts["round"]
    for rework in reversed(state.reworks):
        if (rework.attribution.facts["target_task_id"], rework.attribution.facts["round"]) == (target, round):
            return [_recorded(command, {"corrects": rework.seq, "attribution": corrected(state, rework, command)})]
    raise InvalidInput(
        f"Run {state.run_id!r} ordered no rework of {target!r} in round {round}. Nothing was written. "
        "ledger.rework_attributions lists its reworks."
    )


_DECIDE: dict[str, Callable[[RunState, Command], list[Event]]] = {
    "run.opened": _open_run,
    "round.opened": _open_round,
    "check.recorded": _record_check,
    "review.submitted": _submit_review,
    "review.errored": _record_review_error,
    "round.close_requested": _close_round,
    "deadline.passed": _pass_deadline,
    "human.decided": _record_human_decision,
    "run.released": _record_release,
    "run.annotated": _annotate,
    "rework.reattributed": _reattribute,
    "text.redacted": _as_given,
}
