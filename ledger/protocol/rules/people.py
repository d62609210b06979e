"""What only a person may do: decide a run, and waive an exception."""

from ledger.errors import Conflict, InvalidInput, WrongRound
from ledger.protocol.events import kinds
from ledger.protocol.events.facts import RoundFacts, present
from ledger.protocol.events.kinds import AnyEvent, Event, event_for
from ledger.protocol.fields import quoted
from ledger.protocol.models.outcomes import Reason, Status
from ledger.protocol.models.terms import HumanDecision
from ledger.protocol.rules.exceptions import ELSEWHERE
from ledger.protocol.rules.last_words import unheard
from ledger.protocol.rules.rework import rework_by_a_person, usable_targets
from ledger.protocol.rules.state import RunState
from ledger.protocol.spelling import looks

Events = list[AnyEvent]

_RULINGS: dict[HumanDecision, tuple[Status, Reason]] = {
    "accept": ("accepted", "human_accepted"),
    "rework": ("rework", "human_rework"),
    "review_again": ("reviewing", "human_review_again"),
    "reject": ("failed", "human_rejected"),
}


def record_human_decision(state: RunState, command: kinds.RecordDecision) -> Events:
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
    if decision == "accept":
        person = command.facts["by"]
        _require_may_accept(state, person, "accept it", state.rules.authors_cannot_accept)
        if (missing := state.policy.approvals - len({*state.rounds[-1].approvals, looks(person)})) > 0:
            decided.facts["approvals_missing"] = missing
            return [decided]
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
        base=round.opening.facts.get("base", ""),
        status="reviewing",
        repeats=round.number,
    )
    return Event("round.opened", present(facts), round.opening.prose.copy())


def _require_may_accept(state: RunState, person: str, verb: str, authors_are_barred: bool) -> None:
    policy = state.policy
    if authors_are_barred and not policy.self_approval and state.is_author(person):
        raise Conflict(
            f"{person!r} is an author of run {state.run_id!r}, and may not {verb}. Nothing was written. "
            "Ask someone else. Only a run that opened with Policy(self_approval=True) allows it."
        )
    if not policy.is_approver(person):
        raise Conflict(
            f"{person!r} is not among the approvers of run {state.run_id!r}, and may not {verb}. "
            f"Nothing was written. Ask one of {quoted(list(policy.approvers or ()))}."
        )


def waive(state: RunState, command: kinds.Waive) -> Events:
    """One that spans runs is taken on trust here. The store looks it up before it is waived."""
    exception_id, person = command.facts["exception_id"], command.facts["by"]
    if exception_id not in state.exceptions and not exception_id.startswith(ELSEWHERE):
        raise no_such_exception(state.run_id, exception_id)
    _require_may_accept(state, person, "waive its exceptions", authors_are_barred=True)
    waived = event_for(command)
    earlier = state.waivers.get(exception_id, {})
    people = [waiver.facts["by"] for name, waiver in earlier.items() if name != looks(person)] + [person]
    if len(people) >= state.policy.approvals:
        waived.facts["waived_by"] = people
    return [waived]


def no_such_exception(run_id: str, exception_id: str) -> InvalidInput:
    return InvalidInput(
        f"Run {run_id!r} has no exception {exception_id!r}. Nothing was written. "
        "`review-ledger explain` lists its exceptions, each with its id."
    )
