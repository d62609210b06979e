"""What a command goes through before `decide`.

Here it gets its round, is recognised as a redelivery, opens the run and round that it needs, and has its issues
and its draft numbered. Only this step and the wording of a rework read prose.
"""

from functools import cache
from typing import NamedTuple, cast

from ledger.errors import InvalidInput, UnknownRun, WrongRound
from ledger.protocol import commands, limits
from ledger.protocol.events.kinds import AnyCommand, AnyEvent, Command, OpenRound, OpenRun, SubmitReview, untyped
from ledger.protocol.events.traits import ANSWERS, IN_A_KNOWN_RUN, IN_A_ROUND
from ledger.protocol.rules.answering import why_uncounted
from ledger.protocol.rules.decide import decide
from ledger.protocol.rules.evolve import evolve
from ledger.protocol.rules.gates import require_fit_for_gate
from ledger.protocol.rules.issue_ids import with_subject_digests
from ledger.protocol.rules.objections import tasks_named
from ledger.protocol.rules.redelivery import original_of
from ledger.protocol.rules.state import RunState


class Admitted(NamedTuple):
    events: list[AnyEvent]
    original: AnyEvent | None = None  # what a redelivery repeats


def admit(state: RunState, command: AnyCommand) -> Admitted:
    command = completed(state, command)
    if original := original_of(state, command):
        return Admitted([], original)
    if command.type in ANSWERS:
        _check_limits(state, command)
    return Admitted(decide_with_openings(state, command))


def decide_with_openings(state: RunState, command: AnyCommand) -> list[AnyEvent]:
    events: list[AnyEvent] = []
    if first := _what_comes_first(state, command):
        state = state.scratch()
        for earlier in first:
            commands.sent_by(command.facts.get("sender"), commands.timed(command.facts.get("occurred_at"), earlier))
            for event in decide(state, earlier):
                events.append(event)
                evolve(state, event)
    if command.type == "review.submitted" and "issues" in command.facts and "issue_ids" not in command.facts:
        command = numbered(state, command)
    own = decide(state, command)
    return events + own if own else []


@cache
def _default_opening() -> OpenRun:
    return commands.open_run()


def _what_comes_first(state: RunState, command: AnyCommand) -> list[AnyCommand]:
    first: list[AnyCommand] = []
    if not state.seq and command.type not in ("run.opened", "gate.set"):
        first.append(_default_opening()._replace(facts=_default_opening().facts.copy()))
    if command.type in IN_A_ROUND:
        number = 1 if command.type == "human.decided" else command.facts.get("round", 1)
        if number > len(state.rounds):
            first.append(_completed_opening(state, commands.next_round(number)))
    elif command.type == "round.opened" and state.is_revised_by(command.facts) and state.is_open(state.round):
        first.append(commands.close_round(state.round))
    return first


def numbered(state: RunState, command: SubmitReview) -> SubmitReview:
    _, review, prose = command
    ids = state.issues.ids.identify(review, prose, counted=not why_uncounted(state, review))
    return Command(command.type, {**review, "issue_ids": ids}, prose)


def _check_limits(state: RunState, answer: AnyCommand) -> None:
    if state.seq >= limits.EVENTS_PER_RUN or state.size >= limits.BYTES_PER_RUN:
        raise InvalidInput(
            f"Run {state.run_id!r} is full: the limit is {limits.EVENTS_PER_RUN:,} events or "
            f"{limits.BYTES_PER_RUN:,} bytes. Nothing was written. Close or reject it, and go on in a new run."
        )
    if named := tasks_named(answer, state.rules):
        so_far = state.rounds[-1].named_tasks if state.is_open(answer.facts.get("round", 1)) else frozenset()
        if len(so_far.union(named)) > limits.LIST_LENGTH:
            raise InvalidInput(
                f"With this {answer.type}, a round of run {state.run_id!r} would send back over "
                f"{limits.LIST_LENGTH:,} tasks. Nothing was written. Name fewer, or split the work into several runs."
            )


def completed(state: RunState, command: AnyCommand) -> AnyCommand:
    """The command with what its caller may leave out."""
    if not state.seq and command.type in IN_A_KNOWN_RUN:
        raise UnknownRun.named(state.run_id)
    if gate := state.gate or command.facts.get("gate"):
        require_fit_for_gate(state, command, gate)
    if command.type == "round.opened":
        return _completed_opening(state, command)
    if command.type == "review.submitted" and "issues" in command.facts and not state.rules.numbered_issues:
        command = Command(command.type, with_subject_digests(command.facts, command.prose), command.prose)
    if "round" in command.facts:
        return command
    if command.type in IN_A_ROUND:
        if state.has_several_rounds:
            raise _ambiguous(state, command)
        return _in_round(command, 1)
    if command.type == "run.annotated":
        if state.gate and len(state.rounds) > 1:  # A label can revoke, so it must not land on a later push.
            raise _ambiguous(state, command)
        return _in_round(command, state.round)
    if command.type == "rework.reattributed":
        return _in_round(command, _only_rework_round(state, command.facts["target_task_id"]))
    return command


def _in_round(command: AnyCommand, round: int) -> AnyCommand:
    facts = {"round": round} | untyped(command.facts)
    return cast(AnyCommand, tuple.__new__(Command, (command.type, facts, command.prose)))


def _completed_opening(state: RunState, command: OpenRound) -> OpenRound:
    facts = command.facts.copy()
    earlier = state.rounds[: facts["round"] - 1]
    if "panel" not in facts and (panel := state.policy.panel or (earlier and earlier[-1].panel)):
        facts["panel"] = list(panel)
    if facts.pop("number_draft", False):
        facts["artifact"] = _draft_name(state, facts["round"], command.prose.get("content", ""))
    return Command(command.type, facts, command.prose)


def _draft_name(state: RunState, number: int, content: str) -> str:
    """By the round in which this text first came. A digest would let a guess at erased text be confirmed."""
    for round in state.rounds[:number]:
        erased = state.is_erased(round)
        if round.artifact and (round.number == number if erased else round.opening.prose.get("content", "") == content):
            return round.artifact
    name = f"@draft-{number}"
    return state.run_id[: limits.ID_LENGTH - len(name)] + name


def _ambiguous(state: RunState, command: AnyCommand) -> WrongRound:
    latest = state.round + (state.status == "rework")
    by = command.facts.get("reviewer_agent_id") or command.facts.get("by")
    return WrongRound(
        f"Run {state.run_id!r} {'went back for rework' if state.reworks else 'has several rounds'}, so this "
        f"{command.type}{f' by {by!r}' if by else ''} could be for more than one round. Nothing was written. "
        f"Pass round={latest} if it is about the latest artifact, else the earlier round that it is about."
    )


def _only_rework_round(state: RunState, target: str) -> int:
    attributions = [rework.attribution.facts for rework in state.reworks]
    rounds = sorted({facts["round"] for facts in attributions if facts["target_task_id"] == target})
    if len(rounds) > 1:
        raise WrongRound(
            f"Run {state.run_id!r} reworked {target!r} after each of the rounds {rounds}. Nothing was written. "
            "Pass round= to say which rework to correct."
        )
    return rounds[0] if rounds else state.round
