"""The methods that may read or write the whole ledger."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Unpack

from ledger.calibration.result import Calibration
from ledger.errors import (
    InvalidInput,
)
from ledger.extras import extra
from ledger.files import FilePath, writing
from ledger.importing.importer import Imported, Importer
from ledger.importing.options import ImportOptions, Options
from ledger.integrity.checkpoint import write_checkpoint
from ledger.integrity.export import write_export
from ledger.integrity.verify import Verification, verify
from ledger.parallel import Workers
from ledger.protocol.events.kinds import untyped
from ledger.protocol.fields import quoted
from ledger.protocol.models.policy import Method, Policy
from ledger.queries.rejections import rejections_of
from ledger.queries.scope import Scope
from ledger.queries.snapshots import snapshot
from ledger.reports.explain import Explanation, explain, find_run
from ledger.reports.what_if import Partial, WhatIf, change_of, summed, what_if_rows
from ledger.store.connections.database import Database
from ledger.store.ranges import Progress, is_large, no_progress, read_range, readable_ranges
from ledger.store.schema.rebuild import Rebuilt, rebuild
from ledger.store.writing.command_loop import CommandLoop
from ledger.store.writing.streams import read_run


class Audits:
    """Work that may read or write much. `progress` is called with the number of events, or rows, just done.

    With `processes` above 1, long work is shared with spawned processes, so guard the main module.
    """

    def __init__(self, database: Database, loop: CommandLoop) -> None:
        self._database, self._loop = database, loop

    def explain(self, run_or_artifact: str, *, at: int | datetime | None = None) -> Explanation:
        """A run's outcome and its grounds, as they stood at a seq or a time."""
        run = find_run(self._database, run_or_artifact)
        return explain(run, at, rejections_of(self._database, run[0].run_id) if at is None else ())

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
