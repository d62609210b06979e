"""The story of one run: its outcome and why, who said what, what was ignored, and what shipped."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import takewhile

from ledger.errors import InvalidInput, UnknownRun, UnreadableRecord
from ledger.integrity.difference import Difference
from ledger.integrity.replay import replay
from ledger.protocol.events.codec import issue_text
from ledger.protocol.events.facts import Json
from ledger.protocol.events.kinds import EventType, RecordedEvent, typed
from ledger.protocol.events.traits import MOVE_THE_STATUS, OUTCOMES, is_consequence
from ledger.protocol.fields import quoted
from ledger.protocol.models.outcomes import Reason, RunException, Status
from ledger.protocol.rules.replay import blame
from ledger.protocol.rules.state import RunState
from ledger.protocol.step import exceptions_of, step_of
from ledger.queries import named
from ledger.queries.rejections import Rejection, as_exceptions
from ledger.reports.wording import why
from ledger.results import Result
from ledger.store.connections.session import Session
from ledger.store.records import Record, event_of, micros_of, recorded_event
from ledger.store.writing.streams import Stream, read_run

_starts_a_digest = re.compile("(.*:)?[0-9a-fA-F]{4,64}").fullmatch


@dataclass
class RoundStory:
    number: int
    artifact: str | None
    opened_at: datetime
    content: str
    panel: list[str]
    authors: list[str]
    approved_by: list[str]  # the people who have accepted it so far
    retried: list[str]  # the reviewers who voted, and also had a failed try
    checks: list[RecordedEvent] = field(default_factory=list)
    votes: list[RecordedEvent] = field(default_factory=list)
    errors: list[RecordedEvent] = field(default_factory=list)
    outcomes: list[RecordedEvent] = field(default_factory=list)  # its closing, a deadline, a person's decision
    reworks: list[RecordedEvent] = field(default_factory=list)  # attributions and their corrections


@dataclass
class IssueStory:
    id: str
    criterion: str
    subject: str
    raised_by: str
    open: bool
    history: dict[int, str] = field(default_factory=dict)  # by round: raised, restated or resolved


@dataclass(frozen=True)
class Explanation(Result):
    run_id: str
    status: Status
    reason: Reason | None
    why: str
    contested: bool
    artifact: str | None
    objective: str
    rules_version: int
    gate: str | None
    gate_version: int | None
    policy: Json
    labels: Json
    tasks: dict[str, str | None]
    spot_check: bool
    as_of_seq: int
    as_of: datetime
    rounds: list[RoundStory]
    issues: list[IssueStory]
    ignored: list[RecordedEvent]  # uncounted and superseded
    exceptions: list[RunException]
    waivers: list[RecordedEvent]
    releases: list[RecordedEvent]
    annotations: list[RecordedEvent]
    redactions: list[RecordedEvent]
    later: list[RecordedEvent]  # what came after `at`
    differences: tuple[Difference, ...]  # from replaying the whole run


def find_run(session: Session, run_or_artifact: str) -> list[Record]:
    try:
        return read_run(session, run_or_artifact)
    except UnknownRun:
        session.rows("SELECT ledger.require_filled()")
        found = named.rows(session, "runs_of_artifact", artifact=run_or_artifact)
        if not found and _starts_a_digest(run_or_artifact):
            found = named.rows(session, "runs_of_digest", artifact=run_or_artifact)
        found = found or named.rows(session, "runs_of_reviewed_artifact", artifact=run_or_artifact)
    runs = [run_id for (run_id,) in found]
    if not runs:
        raise UnknownRun(f"The ledger has no run or artifact {run_or_artifact!r}. ledger.runs lists both.")
    if len(runs) > 1:
        names = ", ".join(map(repr, runs[:10])) + (" and more" if len(runs) > 10 else "")
        raise InvalidInput(f"Artifact {run_or_artifact!r} is in several runs: {names}. Explain one of them.")
    return read_run(session, runs[0])


def _until(run: Sequence[Record], at: int | datetime | None) -> int:
    if at is None:
        return len(run)
    if isinstance(at, datetime) and at.tzinfo:
        known = max((n for n, record in enumerate(run, 1) if record.micros <= micros_of(at)), default=0)
        if not known:  # The ledger knew nothing then, so this can only be about history that was recorded later.
            known = len(list(takewhile(lambda record: recorded_event(record).occurred_at <= at, run)))
    elif type(at) is int:
        known = min(at, len(run))
    else:
        raise InvalidInput(f"at is {quoted(str(at))}, but should be a seq, or a time with its zone, such as a final Z.")
    if known < 1:
        began = recorded_event(run[0]).occurred_at
        raise InvalidInput(f"Run {run[0].run_id!r} begins after {at}: at seq 1, {began.isoformat()}.")
    # Consequences are recorded with their input, so the run never stood between the two.
    while known < len(run) and is_consequence(event_of(run[known])):
        known += 1
    return known


def explain(
    run: Sequence[Record], at: int | datetime | None = None, rejections: Sequence[Rejection] = ()
) -> Explanation:
    known = _until(run, at)
    stream = Stream(run[0].run_id)
    stream.take_in(run[:known])
    try:
        return _story(stream.state, run, known, rejections)
    except UnreadableRecord:
        raise
    except Exception as error:
        raise blame(error, stream.state.run_id, stream.state.history) from None


def _story(state: RunState, run: Sequence[Record], known: int, rejections: Sequence[Rejection]) -> Explanation:
    everything = [recorded_event(record) for record in run]
    events = everything[:known]
    superseded = {event.facts.get("replaces") for event in events}
    ignored = [event for event in events if event.facts.get("counted") is False or event.seq in superseded]
    set_aside = {event.seq for event in ignored}
    standing = [event for event in events if event.seq not in set_aside]

    def of_type(event_type: EventType) -> list[RecordedEvent]:
        return [event for event in events if event.type == event_type]

    return Explanation(
        run_id=state.run_id,
        status=state.status,
        reason=state.reason,
        why=_why(state, events),
        contested=state.contested,
        artifact=state.artifact,
        objective=events[0].prose.get("objective", ""),
        rules_version=events[0].facts["rules_version"],
        gate=state.gate,
        gate_version=state.gate_version,
        policy=state.policy.to_dict(),
        labels=events[0].facts.get("labels", {}),
        tasks=state.tasks,
        spot_check=state.is_spot_check,
        as_of_seq=events[-1].seq,
        as_of=events[-1].recorded_at,
        rounds=_rounds(state, standing),
        issues=_issues(state, standing),
        ignored=ignored,
        exceptions=[*exceptions_of(state), *as_exceptions(state, rejections)],
        waivers=of_type("exception.waived"),
        releases=of_type("run.released"),
        annotations=of_type("run.annotated"),
        redactions=of_type("text.redacted"),
        later=everything[known:],
        differences=replay(run).differences,
    )


def _why(state: RunState, events: list[RecordedEvent]) -> str:
    if state.status != "reviewing":
        moved = next(event for event in reversed(events) if event.type in MOVE_THE_STATUS and "status" in event.facts)
        grounds = [why(moved)]
        if state.rounds and (retried := state.rounds[-1].retried()):
            grounds.append(f"a try of {', '.join(retried)} failed, and was not counted")
        if state.status == "human_review" and state.rounds and (people := state.rounds[-1].approved_by):
            grounds.append(f"accepted so far by {', '.join(people)}, of {state.policy.approvals} people needed")
        return "; ".join(grounds)
    if not state.rounds:
        return "no review was recorded"
    waiting_for = step_of(state).waiting_for
    return f"waiting for {', '.join(waiting_for)}" if waiting_for else f"round {state.round} has not closed"


def _rounds(state: RunState, events: list[RecordedEvent]) -> list[RoundStory]:
    opened = [event for event in events if event.type == "round.opened"]
    stories = {
        round.number: RoundStory(
            round.number,
            round.artifact,
            event.occurred_at,
            event.prose.get("content", ""),
            list(round.panel),
            event.facts.get("authors", []),
            round.approved_by,
            round.retried(),
        )
        for round, event in zip(state.rounds, opened, strict=True)
    }
    for event in events:
        if story := stories.get(event.facts.get("round", 0)):
            parts: dict[EventType, list[RecordedEvent]] = {
                "check.recorded": story.checks,
                "review.submitted": story.votes,
                "review.errored": story.errors,
                "rework.attributed": story.reworks,
                "rework.reattributed": story.reworks,
            }
            (story.outcomes if event.type in OUTCOMES else parts.get(event.type, [])).append(event)
    return list(stories.values())


def _issues(state: RunState, events: list[RecordedEvent]) -> list[IssueStory]:
    stories: dict[str, IssueStory] = {}
    for event in map(typed, events):
        if event.type == "review.submitted":
            review = event.facts
            for position, issue_id in enumerate(review.get("issue_ids", ())):
                criterion, subject = (
                    review["issues"][position]["criterion"],
                    issue_text(event.prose, position).get("subject", ""),
                )
                is_open = issue_id in state.issues.open
                story = stories.setdefault(
                    issue_id, IssueStory(issue_id, criterion, subject, review["reviewer_agent_id"], is_open)
                )
                story.history.setdefault(review["round"], "restated" if story.history else "raised")
        elif event.type == "round.closed":
            for issue_id in event.facts.get("resolved_issue_ids", ()):
                stories[issue_id].history[event.facts["round"]] = "resolved"
    return list(stories.values())
