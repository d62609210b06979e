"""The methods that are about one run, one gate or one subscriber."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from datetime import UTC, datetime
from typing import Self

from ledger.errors import (
    DatabaseError,
    EventsLost,
    Forbidden,
    InvalidInput,
    NotCleared,
    RunMoved,
    Unavailable,
    UnreadableRecord,
)
from ledger.integrity.gates import Gate, read_gate
from ledger.integrity.replay import Replay, replay
from ledger.protocol import commands, times
from ledger.protocol.events.kinds import AnyCommand, RecordedEvent
from ledger.protocol.fields import Verdict, check_id, quoted
from ledger.protocol.gate_streams import stream_of
from ledger.protocol.models.categories import ReworkCategory
from ledger.protocol.models.policy import Policy
from ledger.protocol.models.reviews import Check, ReviewDecision
from ledger.protocol.models.terms import HumanDecision, Tasks
from ledger.protocol.rules.exceptions import ELSEWHERE
from ledger.protocol.rules.people import no_such_exception
from ledger.protocol.step import Step
from ledger.queries.rejections import rejections_of
from ledger.reports.clearance import Clearance, clearance
from ledger.store.delivery import subscriptions
from ledger.store.writing.command_loop import Executor
from ledger.store.writing.streams import read_run
from ledger.tracing import traced

_log = logging.getLogger("ledger")

_RELEASE_TRIES = 50


class Commands:
    """What an orchestrator calls. Each command returns the run as it stands, and repeating one writes nothing.

    `round=` may be left out until there is a rework or a second round. Pass it wherever messages can repeat.
    `occurred_at=` is when it happened, if that was not now. With `as_of_seq=`, a person's command is refused if the
    run has moved since they looked.
    """

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._sender: str | None = None
        self._within: Sequence[str | None] | None = None
        self._origin: str | None = None

    def _sent_by(self, sender: str, within: Sequence[str | None] | None = None, origin: str | None = None) -> Self:
        """The same client, for a server at `origin` to use on behalf of a token.

        It may write only in the runs of the gates `within`, where None stands for those with no gate.
        """
        other = copy(self)
        other._sender, other._within, other._origin = sender, within, origin
        return other

    def _as_sent(self, command: AnyCommand) -> AnyCommand:
        commands.sent_by(self._sender, command)
        return command if self._within is None else commands.only_within(self._within, command)

    def _execute(self, run_id: str, command: AnyCommand, occurred_at: datetime | None = None) -> Step:
        if occurred_at is not None:
            command = commands.at(occurred_at, command)
            times.require_not_ahead(occurred_at, datetime.now(UTC))
        if self._sender:
            command = self._as_sent(command)
        return traced(self._executor.execute, check_id("run_id", run_id), command)

    def open_run(
        self,
        run_id: str,
        *,
        objective: str = "",
        tasks: Tasks | None = None,
        policy: Policy | None = None,
        gate: str | None = None,
        labels: Mapping[str, str] | None = None,
        trace_id: str | None = None,
        occurred_at: datetime | None = None,
    ) -> Step:
        """Fix a run's terms. `tasks` maps each task to its agent, or lists tasks whose agents are unknown.

        With a `gate`, the run takes the policy of that gate's current version, for life.
        """
        if gate is None:
            return self._execute(run_id, commands.open_run(objective, tasks, policy, labels, trace_id), occurred_at)
        if policy is not None:
            raise InvalidInput(f"Gate {quoted(gate)} brings its own policy. Nothing was written. Leave policy out.")
        current = self.gate(gate)
        command = commands.open_run(objective, tasks, current.policy, labels, trace_id)
        command.facts.update({"gate": gate, "gate_version": current.version})
        return self._execute(run_id, command, occurred_at)

    def open_round(
        self,
        run_id: str,
        round: int,
        *,
        artifact: str | None = None,
        panel: Sequence[str] | None = None,
        tasks: Tasks | None = None,
        authors: Sequence[str] = (),
        content: str = "",
        base: str | None = None,
        prompt: str = "",
        number_draft: bool = False,
        occurred_at: datetime | None = None,
    ) -> Step:
        """Say what is under review, and by whom. With a panel, the round closes with its last answer.

        `number_draft` has the ledger name the artifact, by the round in which this `content` first came.
        `authors` made the artifact, besides the agents of its tasks. None of them may accept it.
        `base` names what the content is a change from, and `prompt` is what its reviewers are told.
        """
        command = commands.open_round(
            round, artifact, panel, tasks, content, number_draft, authors, base=base, prompt=prompt
        )
        return self._execute(run_id, command, occurred_at)

    def record_check(
        self, run_id: str, check: Check, *, round: int | None = None, occurred_at: datetime | None = None
    ) -> Step:
        """A failure rejects its round, and makes the check required in every later one."""
        return self._execute(run_id, commands.record_check(check, round), occurred_at)

    def submit_review(
        self,
        run_id: str,
        decision: ReviewDecision,
        *,
        round: int | None = None,
        supersedes: bool = False,
        occurred_at: datetime | None = None,
    ) -> Step:
        """Store a review, counted or not. `supersedes` replaces the reviewer's earlier vote in an open round."""
        return self._execute(run_id, commands.submit_review(decision, round, supersedes), occurred_at)

    def record_review_error(
        self,
        run_id: str,
        reviewer_agent_id: str,
        error: str | BaseException,
        *,
        round: int | None = None,
        attempt: int = 1,
        final: bool = True,
        tokens: int | None = None,
        cost: float | None = None,
        seconds: float | None = None,
        occurred_at: datetime | None = None,
    ) -> Step:
        """A failed try. It is never a vote. A `final` one answers for its seat, until a vote replaces it."""
        command = commands.record_review_error(
            reviewer_agent_id, error, round, attempt=attempt, final=final, tokens=tokens, cost=cost, seconds=seconds
        )
        if (step := self._execute(run_id, command, occurred_at)).events:
            kind = type(error).__name__ if isinstance(error, BaseException) else "an error"  # Its text is prose.
            _log.warning("Reviewer %r of run %r failed try %d with %s.", reviewer_agent_id, run_id, attempt, kind)
        return step

    def close_round(self, run_id: str, *, round: int | None = None, occurred_at: datetime | None = None) -> Step:
        """Decide the round on what it has."""
        return self._execute(run_id, commands.close_round(round), occurred_at)

    def expire_overdue(self) -> tuple[Step, ...]:
        """End the runs whose deadline has passed, and return their steps.

        One that is locked, damaged or has lost events stays overdue until a later call, and holds up no other.
        """
        ended: list[Step] = []
        for (run_id,) in self._executor.session.rows("SELECT * FROM ledger.overdue_runs()"):
            try:
                step = self._executor.execute_if_free(run_id, self._as_sent(commands.pass_deadline()))
            except Forbidden:
                continue
            except UnreadableRecord as error:
                _log.error("%s", error)
            except DatabaseError:
                if not ended:
                    raise
                break  # No later call would return the steps that we have.
            else:
                if step is None:
                    _log.warning("Run %r is overdue, but it is locked or has lost events.", run_id)
                elif step.events:
                    ended.append(step)
        return tuple(ended)

    def record_human_decision(
        self,
        run_id: str,
        decision: HumanDecision,
        *,
        by: str,
        reason: str,
        targets: Sequence[str] = (),
        root_cause: ReworkCategory | str | None = None,
        round: int | None = None,
        occurred_at: datetime | None = None,
        as_of_seq: int | None = None,
    ) -> Step:
        """From human_review: accept, have it reviewed again, or rework `targets`. Or reject any undecided run."""
        command = commands.record_human_decision(
            round, decision=decision, by=by, reason=reason, targets=targets, root_cause=root_cause
        )
        return self._execute(run_id, commands.as_of(as_of_seq, command), occurred_at)

    def waive(
        self,
        run_id: str,
        exception_id: str,
        *,
        by: str,
        reason: str,
        occurred_at: datetime | None = None,
        as_of_seq: int | None = None,
    ) -> Step:
        """Answer an exception, so that it stays listed and no longer blocks. Only those who may accept may waive."""
        command = commands.waive(exception_id=exception_id, by=by, reason=reason)
        if exception_id.startswith(ELSEWHERE):
            self._status_keeping_loss(run_id)
            if all(found != exception_id for found, _, _ in rejections_of(self._executor.session, run_id)):
                raise no_such_exception(run_id, exception_id)
        return self._execute(run_id, commands.as_of(as_of_seq, command), occurred_at)

    def record_release(
        self,
        run_id: str,
        artifact: str,
        *,
        by: str | None = None,
        known_as: Sequence[str] = (),
        note: str = "",
        occurred_at: datetime | None = None,
    ) -> Step:
        """Record what shipped, approved or not. `known_as` has its other names, such as a merge commit."""
        command = commands.record_release(artifact=artifact, by=by, known_as=known_as, note=note)
        return self._execute(run_id, command, occurred_at)

    def set_gate(self, name: str, policy: Policy, *, by: str, reason: str, retire_earlier: bool = False) -> Gate:
        """Add a version of a gate. Only the ledger's owner may.

        With `retire_earlier`, what the earlier versions accepted is no longer cleared.
        """
        command = commands.set_gate(policy, by=by, reason=reason, retire_earlier=retire_earlier)
        version = self._executor.execute(stream_of(name), command).seq
        return read_gate(self._executor.session, name, version)

    def gate(self, name: str) -> Gate:
        """The current version of a gate."""
        return read_gate(self._executor.session, name)

    def clearance(self, gate: str | None, artifact: str) -> Clearance:
        """Whether a round of this gate accepted exactly this artifact, and nothing blocks it. None is no gate."""
        return clearance(self._executor, gate, artifact, self._origin)[0]

    def release_if_cleared(self, gate: str | None, artifact: str, *, by: str, known_as: Sequence[str] = ()) -> Step:
        """Record the release of an artifact that is cleared. Otherwise raise `NotCleared`, and record nothing."""
        for _ in range(_RELEASE_TRIES):
            command = commands.record_release(artifact=artifact, by=check_id("by", by), known_as=known_as)
            found, seq = clearance(self._executor, gate, artifact, self._origin)
            if not (found.cleared and found.run_id):
                raise NotCleared(found.reasons)
            with suppress(RunMoved):
                step = self._execute(found.run_id, commands.as_of(seq, command))
                if step.events or step.seq == seq:  # A repeat, too, must stand on a run that has not moved.
                    return step
        raise Unavailable(f"run {found.run_id!r} kept changing while it was checked.")

    def queue(self, reviewer_agent_id: str | None = None) -> tuple[Step, ...]:
        """The runs whose open round waits for this reviewer: the oldest hundred. A reviewer's token needs no name."""
        asked = "SELECT * FROM ledger.runs_waiting_for(CAST($1 AS text), 100)"
        waiting = self._executor.session.rows(asked, [check_id("reviewer_agent_id", reviewer_agent_id)])
        steps = []
        for (run_id,) in waiting:
            with suppress(UnreadableRecord, EventsLost):  # No review could be recorded there.
                steps.append(self._status_keeping_loss(run_id))
        return tuple(step for step in steps if reviewer_agent_id in step.waiting_for)

    def annotate(
        self,
        run_id: str,
        verdict: Verdict | None = None,
        *,
        note: str = "",
        incident: str | None = None,
        by: str | None = None,
        round: int | None = None,
        occurred_at: datetime | None = None,
        as_of_seq: int | None = None,
    ) -> Step:
        """Record, in hindsight, the verdict that was right for a round (by default the latest), a note or a link."""
        command = commands.annotate(round, verdict=verdict, note=note, incident=incident, by=by)
        return self._execute(run_id, commands.as_of(as_of_seq, command), occurred_at)

    def reattribute(
        self,
        run_id: str,
        target_task_id: str,
        root_cause: ReworkCategory | str,
        *,
        by: str,
        reason: str,
        source_task_id: str | None = None,
        introduced_by_agent_id: str | None = None,
        round: int | None = None,
        occurred_at: datetime | None = None,
        as_of_seq: int | None = None,
    ) -> Step:
        """A person's correction of a rework's cause. The count stays as it is."""
        command = commands.reattribute(
            round,
            target_task_id=target_task_id,
            root_cause=root_cause,
            source_task_id=source_task_id,
            introduced_by_agent_id=introduced_by_agent_id,
            by=by,
            reason=reason,
        )
        return self._execute(run_id, commands.as_of(as_of_seq, command), occurred_at)

    def redact(self, run_id: str, *, by: str, reason: str, occurred_at: datetime | None = None) -> Step:
        """Erase the run's free text for good. The run still verifies and replays."""
        return self._execute(run_id, commands.redact(by, reason), occurred_at)

    def status(self, run_id: str) -> Step:
        """The run as it stands, without writing. This is how to resume after a crash."""
        return self._executor.status(check_id("run_id", run_id))

    def _status_keeping_loss(self, run_id: str) -> Step:
        """`status` for the loop and for onlookers, who must not accept a loss on the orchestrator's behalf."""
        return self._executor.status(check_id("run_id", run_id), by_user=False)

    def replay(self, run_id: str) -> Replay:
        """Check the run's chain, decide its recorded inputs again, and compare every event."""
        return replay(read_run(self._executor.session, run_id))

    def subscribe(self, name: str, types: Iterable[str]) -> None:
        """From now on, keep events of these types for the subscriber until it acknowledges them."""
        subscriptions.subscribe(self._executor.session, name, types)

    def unsubscribe(self, name: str) -> None:
        """Remove the subscriber, and whatever it has not acknowledged."""
        subscriptions.unsubscribe(self._executor.session, name)

    def acknowledge(self, name: str, event: RecordedEvent) -> None:
        """What a delivery's `ack()` does. Through `using`, it commits with the effect of handling the event."""
        subscriptions.acknowledge(self._executor.session, name, event)
