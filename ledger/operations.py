"""The library's methods, written once. `Ledger` calls them directly, and `AsyncLedger` awaits them."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from datetime import UTC, datetime
from functools import partial
from typing import Self, Unpack

from ledger.calibration.result import Calibration
from ledger.errors import DatabaseError, InvalidInput, UnreadableRecord
from ledger.extras import extra
from ledger.files import FilePath, writing
from ledger.importing.importer import Imported, Importer
from ledger.importing.options import ImportOptions, Options
from ledger.integrity.checkpoint import write_checkpoint
from ledger.integrity.export import write_export
from ledger.integrity.replay import Replay, replay
from ledger.integrity.verify import Verification, verify
from ledger.parallel import Workers
from ledger.protocol import commands, times
from ledger.protocol.events.kinds import AnyCommand, RecordedEvent, untyped
from ledger.protocol.fields import Verdict, check_id, quoted
from ledger.protocol.models.categories import ReworkCategory
from ledger.protocol.models.policy import Method, Policy
from ledger.protocol.models.reviews import Check, ReviewDecision
from ledger.protocol.models.terms import HumanDecision, Tasks
from ledger.protocol.rules.exceptions import ELSEWHERE
from ledger.protocol.rules.people import no_such_exception
from ledger.protocol.step import Step
from ledger.queries.scope import Scope
from ledger.queries.snapshots import snapshot
from ledger.reports.explain import Explanation, explain, find_run, rejections_of
from ledger.reports.what_if import Partial, WhatIf, change_of, summed, what_if_rows
from ledger.store.connections.database import Database
from ledger.store.delivery import subscriptions
from ledger.store.ranges import Progress, is_large, no_progress, read_range, readable_ranges
from ledger.store.schema.rebuild import Rebuilt, rebuild
from ledger.store.writing.command_loop import CommandLoop, Executor
from ledger.store.writing.streams import read_run
from ledger.tracing import traced

_log = logging.getLogger("ledger")


class Commands:
    """What an orchestrator calls. Each command returns the run as it stands, and repeating one writes nothing.

    `round=` may be left out until there is a rework or a second round. Pass it wherever messages can repeat.
    `occurred_at=` is when it happened, if that was not now. With `as_of_seq=`, a person's command is refused if the
    run has moved since they looked.
    """

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._sender: str | None = None

    def _sent_by(self, sender: str) -> Self:
        """The same client, for the server: what goes through it is recorded as having come by this token."""
        other = copy(self)
        other._sender = sender
        return other

    def _execute(self, run_id: str, command: AnyCommand, occurred_at: datetime | None = None) -> Step:
        if occurred_at is not None:
            command = commands.at(occurred_at, command)
            times.require_not_ahead(occurred_at, datetime.now(UTC))
        if self._sender:
            commands.sent_by(self._sender, command)
        return traced(self._executor.execute, check_id("run_id", run_id), command)

    def open_run(
        self,
        run_id: str,
        *,
        objective: str = "",
        tasks: Tasks | None = None,
        policy: Policy | None = None,
        labels: Mapping[str, str] | None = None,
        trace_id: str | None = None,
        occurred_at: datetime | None = None,
    ) -> Step:
        """Fix a run's terms. `tasks` maps each task to its agent, or lists tasks whose agents are unknown."""
        return self._execute(run_id, commands.open_run(objective, tasks, policy, labels, trace_id), occurred_at)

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
        number_draft: bool = False,
        occurred_at: datetime | None = None,
    ) -> Step:
        """Say what is under review, and by whom. With a panel, the round closes with its last answer.

        `number_draft` has the ledger name the artifact, by the round in which this `content` first came.
        `authors` made the artifact, besides the agents of its tasks. None of them may accept it.
        """
        command = commands.open_round(round, artifact, panel, tasks, content, number_draft, authors)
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
                step = self._executor.execute_if_free(run_id, commands.sent_by(self._sender, commands.pass_deadline()))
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
        asked = "SELECT ledger.has_rejection(CAST($1 AS text), CAST($2 AS text))"
        if exception_id.startswith(ELSEWHERE):
            self._status_keeping_loss(run_id)
            if not self._executor.session.rows(asked, (run_id, exception_id))[0][0]:
                raise no_such_exception(run_id, exception_id)
        return self._execute(run_id, commands.as_of(as_of_seq, command), occurred_at)

    def record_release(
        self, run_id: str, artifact: str, *, by: str | None = None, note: str = "", occurred_at: datetime | None = None
    ) -> Step:
        """Record what shipped. It is a fact, so it is stored whether or not it was approved."""
        return self._execute(run_id, commands.record_release(artifact=artifact, by=by, note=note), occurred_at)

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


class Audits:
    """Work that may read or write much. `progress` is called with the number of events, or rows, just done.

    With `processes` above 1, long work is shared with spawned processes, so guard the main module.
    """

    def __init__(self, database: Database, loop: CommandLoop) -> None:
        self._database, self._loop = database, loop

    def explain(self, run_or_artifact: str, *, at: int | datetime | None = None) -> Explanation:
        """A run's outcome and its grounds, as they stood at a seq or a time."""
        run = find_run(self._database, run_or_artifact)
        return explain(run, at, rejections_of(self._database, run) if at is None else ())

    def what_if(
        self,
        run_id: str | None = None,
        *,
        method: Method | None = None,
        policy: Policy | None = None,
        without_reviewer: str | Iterable[str] = (),
        rules: int | None = None,
        processes: int = 1,
        progress: Progress = no_progress,
    ) -> WhatIf:
        """The runs that would have ended otherwise. Only the fields that `policy` sets replace a run's own."""
        change = change_of(policy, method, without_reviewer, rules)
        if run_id is not None:
            return summed(change, [what_if_rows(change, read_run(self._database, run_id))])

        def parts() -> Iterator[Partial]:
            with self._database.transaction() as session, Workers(processes) as workers:
                batches = (read_range(session, runs) for runs in readable_ranges(session))
                for part in workers.map(partial(what_if_rows, change), batches, is_large):
                    progress(part.events)
                    yield part

        return summed(change, parts())

    def calibrate(
        self,
        base: Policy | None = None,
        max_false_accept: float | None = None,
        confidence: float = 0.9,
        labels: Mapping[str, str] | None = None,
        since: datetime | None = None,
    ) -> Calibration:
        """Fit a scorecard to the annotated rounds. `max_false_accept` is the share of acceptances that may be wrong."""
        with extra("calibrate", "Calibrating"):
            from ledger.calibration.calibrate import calibrate
        with snapshot(self._database) as session:
            return calibrate(session, base, max_false_accept, confidence, Scope(since, labels=labels))

    def replay_all(self, *, processes: int = 1, progress: Progress = no_progress) -> Verification:
        """Replay every run."""
        return verify(self._database, None, False, processes, progress)

    def verify(
        self, checkpoint: FilePath | None = None, *, processes: int = 1, progress: Progress = no_progress
    ) -> Verification:
        """Chains, replay and projections, in one snapshot. Only a checkpoint shows removed tails and runs."""
        return verify(self._database, checkpoint, True, processes, progress)

    def checkpoint(self, path: FilePath, *, despite_breaks: bool = False, progress: Progress = no_progress) -> int:
        """Check the chains, save every run's head, and return how many. Keep the file from the database's owner."""
        return write_checkpoint(self._database, path, despite_breaks, progress)

    def export(self, run_id: str, path: FilePath) -> int:
        """Save a run for `replay_file`, `verify_file` and `explain_file`, and return its number of events."""
        return write_export(read_run(self._database, run_id), path)

    def report(
        self,
        path: FilePath,
        run_id: str | None = None,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        labels: Mapping[str, str] | None = None,
        all_exceptions: bool = False,
        only_open: bool = False,
    ) -> int:
        """Write one self-contained HTML page on a run, or on the ledger. Returns how many runs were found altered.

        `only_open` leaves out the exceptions that were waived.
        """
        from ledger.reports.report import ledger_report, run_report  # Jinja takes a while to import.

        scope = Scope(since, until, labels)
        if run_id is not None and scope:
            raise InvalidInput(f"since, until and labels choose among runs. Leave them out for run {quoted(run_id)}.")
        with writing(path) as file:
            if run_id is None:
                with snapshot(self._database) as session:
                    page, altered = ledger_report(session, scope, all_exceptions, only_open)
            else:
                page, altered = run_report(self._database, read_run(self._database, run_id))
            file.write(page.encode())
        return int(altered)

    def import_file(
        self,
        path: FilePath | Sequence[FilePath],
        *,
        truth: FilePath | None = None,
        policy: Policy | None = None,
        processes: int = 1,
        progress: Progress = no_progress,
        **options: Unpack[ImportOptions],
    ) -> Imported:
        """Record files of reviews and close their rounds. A bad one stores nothing; a repeat adds what is missing."""
        return Importer(self._database, self._loop, processes, progress).run(
            path, truth, policy, Options(**untyped(options))
        )

    def rebuild(self, *, progress: Progress = no_progress) -> Rebuilt:
        """Make the projections what the events give, without blocking readers or writers."""
        return rebuild(self._database, progress)
