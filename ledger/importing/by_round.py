"""Taking a run's commands round by round, as they name their rounds."""

from itertools import groupby
from typing import cast

from ledger.errors import Conflict, WrongRound
from ledger.importing.places import Placed, file_and_line
from ledger.importing.plan import Plan
from ledger.protocol import commands
from ledger.protocol.events.kinds import AnyCommand, Command, OpenRound, OpenRun, RecordRelease, untyped
from ledger.protocol.events.traits import ANSWERS
from ledger.protocol.rules.admission import completed
from ledger.protocol.rules.redelivery import is_recorded, original_of, recorded_like
from ledger.protocol.rules.state import RunState
from ledger.protocol.spelling import looks


def by_round(plan: Plan, rows: list[Placed], keep_open: bool = False, may_sort: bool = True) -> None:
    """Within a round, by time if every command has one, and otherwise in the order given."""
    state, earlier = plan.state, plan.state.seq - len(plan.events)
    steps = [row for row in rows if row[1].type != "run.opened"]
    is_timed = may_sort and all("occurred_at" in command.facts for _, command in steps)
    if is_timed:
        steps.sort(key=lambda row: (row[1].facts.get("occurred_at"), row[1].type == "run.released"))
    if "run.released" in [command.type for _, command in steps]:
        _place_releases(steps, is_timed)
    steps.sort(key=_round_of)
    if earlier:
        steps = _without_recorded_changes_of_mind(state, steps)
    authors = {place: command for place, command in rows if command.type == "run.opened"}
    last = _round_of(steps[-1]) if steps else 1
    for round, group in groupby(steps, _round_of):
        of_round, stays_open = list(group), keep_open and round == last
        tasks = _tasks(plan, of_round, authors) if authors else {}
        for position, (plan.place, command) in enumerate(of_round):
            if command.type == "run.released":
                more = position < max((n for n, row in enumerate(of_round) if row[1].type in ANSWERS), default=0)
                _release(
                    plan, command, earlier, closes=_has_quorum(state) or not (more or stays_open), stays_open=stays_open
                )
                continue
            if round > len(state.rounds):
                plan.open(_opening(state, round, of_round, tasks), command.facts.get("occurred_at"))
            if command.type != "round.opened":
                plan.take(command if "round" in command.facts else _in_its_round(state, command, last))
        if earlier and tasks:
            _require_no_self_review(state, round, tasks)
        if round == state.round and not stays_open:
            plan.close()


def _round_of(row: Placed) -> int:
    return row[1].facts.get("round", 1)


def _place_releases(steps: list[Placed], is_timed: bool) -> None:
    """One that names no round belongs to that of the answer before it. Without times, a file of releases comes last."""
    if not is_timed:
        files = {file_and_line(place)[0] for place, command in steps if command.type in ANSWERS}
        steps.sort(key=lambda row: file_and_line(row[0])[0] not in files)
    round = 1
    for _, command in steps:
        if command.type == "run.released":
            command.facts.setdefault("round", round)
        else:
            round = max(round, command.facts.get("round", 1))


def _has_quorum(state: RunState) -> bool:
    return bool(state.rounds) and len(state.rounds[-1].votes) >= state.policy.min_reviewers


def _release(plan: Plan, release: RecordRelease, earlier: int, closes: bool, stays_open: bool) -> None:
    """What shipped is held against the answers before it. Any copy from an earlier import counts."""
    round, is_new = release.facts.pop("round"), not is_recorded(plan.state, release, earlier)
    if closes and round == plan.state.round:
        if not stays_open:
            plan.close()
        elif is_new and plan.state.is_open(round):
            raise Conflict(
                "With --keep-open, this release would stay unapproved for good, since its round is not decided. "
                "Leave out the option, or keep the release for a later import."
            )
    if is_new:
        plan.take(release)


def _tasks(plan: Plan, rows: list[Placed], authors: dict[int, OpenRun]) -> dict[str, str | None]:
    tasks: dict[str, str | None] = {}
    for plan.place, _ in rows:
        for task, agent in authors[plan.place].facts.get("tasks", {}).items() if plan.place in authors else ():
            if (first := tasks.setdefault(task, agent)) != agent:
                raise Conflict(
                    f"author is {agent!r}, but {first!r} in another row of this round. It is who made the work; "
                    "if it is who reviewed it, give --column reviewer_agent_id=author."
                )
    return tasks


def _require_no_self_review(state: RunState, round: int, tasks: dict[str, str | None]) -> None:
    authors = {looks(agent) for task, agent in tasks.items() if agent and state.tasks.get(task) != agent}
    for reviewer in (name for opened in state.rounds[round - 1 : round] for name in opened.votes):
        if looks(reviewer) in authors:
            raise Conflict(
                f"author is {reviewer!r}, but run {state.run_id!r} was opened without that, so their review counts. "
                "Import its files together into a new ledger, or leave the column out with --column author=."
            )


def _opening(state: RunState, round: int, rows: list[Placed], tasks: dict[str, str | None]) -> OpenRound:
    opening = next((command for _, command in rows if command.type == "round.opened"), commands.next_round(round))
    if state.policy.revisions and "artifact" not in opening.facts:
        named = (command.facts.get("artifact") for _, command in rows if command.type == "review.submitted")
        if artifact := next(filter(None, named), None):
            opening.facts["artifact"] = artifact
    if reassigned := {task: agent for task, agent in tasks.items() if state.tasks.get(task, agent) != agent}:
        opening.facts["tasks"] = reassigned
    return opening


def _in_round_1_by_default(answer: AnyCommand) -> AnyCommand:
    return cast(AnyCommand, Command(answer.type, {"round": 1, **untyped(answer.facts)}, answer.prose))


def _in_its_round(state: RunState, answer: AnyCommand, last: int) -> AnyCommand:
    if last > 1:
        raise WrongRound(f"round is missing, and run {state.run_id!r} has several in this file. Fill it in.")
    pinned = _in_round_1_by_default(answer)
    # After a rework, a row without a round is ambiguous, unless an earlier import recorded it.
    return pinned if not state.has_several_rounds or original_of(state, completed(state, pinned)) else answer


def _without_recorded_changes_of_mind(state: RunState, rows: list[Placed]) -> list[Placed]:
    """A vote that the file itself goes on to replace must not come back when the file is imported again."""
    reviews = [row for row in rows if row[1].type == "review.submitted"]
    last = {(row[1].facts.get("reviewer_agent_id"), _round_of(row)): row for row in reviews}
    return [
        row
        for row in rows
        if "supersedes" not in row[1].facts
        or row is last[row[1].facts.get("reviewer_agent_id"), _round_of(row)]
        or not recorded_like(state, completed(state, _in_round_1_by_default(row[1])))
    ]
