"""Importing a file: check all of it, decide all of it, and only then write what is missing, in bulk."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from ledger.errors import InvalidInput
from ledger.files import FilePath
from ledger.importing.checking import check_items
from ledger.importing.deciding import Decided, Undecided, decide_runs
from ledger.importing.options import Options
from ledger.importing.plan import Counts
from ledger.importing.planner import Planner
from ledger.importing.readers import reader_of, with_the_right_format
from ledger.importing.readers.reader import Reader
from ledger.importing.readers.truth import Truth
from ledger.importing.source import Source
from ledger.importing.spool import Spool, commands_in
from ledger.importing.tables import Row
from ledger.numbers import counted
from ledger.parallel import Workers, map_ahead
from ledger.protocol.fields import quoted
from ledger.protocol.model import require
from ledger.protocol.models.policy import DEFAULT_POLICY, Policy
from ledger.results import Result
from ledger.store.connections.database import Database
from ledger.store.connections.failures import DuplicateKey, perhaps_written
from ledger.store.ranges import BATCH_BYTES, Progress, is_large, within_bytes
from ledger.store.records import records
from ledger.store.writing.appends import REFUSALS, append_many, await_standbys
from ledger.store.writing.command_loop import CommandLoop
from ledger.store.writing.streams import Head, Stream, read_streams

_CONNECTIONS = 3
_LONG_FILE = 15_000_000
_ROWS_PER_CHUNK = 1000
_CHUNK_SIZE = 2_000_000
_RUNS_PER_LOOK = 5000
_WRITE_BYTES = 600_000


@dataclass(frozen=True)
class Imported(Result):
    runs: int
    reviews_added: int
    reviews_already_recorded: int
    reviews_uncounted: int  # of those added
    annotations_added: int
    events_added: int
    ignored_columns: tuple[str, ...]
    checks_added: int
    errors_added: int
    releases_added: int
    notices: tuple[str, ...]  # what the files may lack, and what in them had no effect


def _chunks(rows: Iterator[Row]) -> Iterator[list[Row]]:
    chunk: list[Row] = []
    size = 0
    for row in rows:
        chunk.append(row)
        size += sum(map(len, map(str, row[1].values()))) if type(row[1]) is dict else len(str(row[1]))
        if len(chunk) == _ROWS_PER_CHUNK or size > _CHUNK_SIZE:
            yield chunk
            chunk, size = [], 0
    yield chunk


def _readers(paths: FilePath | Sequence[FilePath], truth: FilePath | None, options: Options) -> list[Reader]:
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    if not isinstance(listed, list | tuple) or not listed or not all(isinstance(p, str | os.PathLike) for p in listed):
        raise InvalidInput(f"path is {quoted(paths)}, but should be the path of a file, or a list of them.")
    several = len(listed) > 1 or truth is not None
    readers = [reader_of(Source(path, options.encoding, several), options) for path in listed]
    return readers if truth is None else [*readers, Truth(Source(truth, options.encoding, several), options)]


def _left_as_it_was(totals: Counts) -> Iterator[str]:
    if totals.late_errors:
        yield (
            f"Stored as late, and changing no outcome: {counted(totals.late_errors, 'error')} of a reviewer. "
            "SELECT run_id FROM ledger.review_errors WHERE NOT counted lists the runs."
        )
    if totals.outdated_truths:
        yield (
            f"Not applied again: {counted(totals.outdated_truths, 'truth')} that an earlier import recorded, and that "
            "a later round or annotation has followed. To apply one, give its row the round and a new note."
        )


def _is_large(runs: list[Undecided]) -> bool:
    return len(runs[0].rows) > BATCH_BYTES or is_large(runs[0].recorded)


class Importer:
    """`progress` counts each command twice: when it is read, and when it is stored."""

    def __init__(self, database: Database, loop: CommandLoop, processes: int, progress: Progress) -> None:
        self._database = database
        self._loop = loop
        self._processes = processes
        self._progress = progress
        self._ignored: dict[str, None] = {}
        self._totals = Counts()

    def run(
        self, paths: FilePath | Sequence[FilePath], truth: FilePath | None, policy: Policy | None, options: Options
    ) -> Imported:
        self._database.rows("SELECT")  # A database that is of no use should say so before a long file is read.
        try:
            with ExitStack() as stack:
                try:
                    require("policy", policy or DEFAULT_POLICY, Policy)
                    readers = _readers(paths, truth, options)
                    planner = Planner(readers, policy)
                    planner.policy.require_method_fits()
                    spool = self._decide(readers, planner, stack)
                except InvalidInput as error:
                    said = str(error).replace(" Nothing was written.", "")
                    raise InvalidInput(f"{said}\nNothing was stored.") from None
                with perhaps_written():
                    self._store(planner, spool)
        except OSError as error:
            raise InvalidInput(
                f"Import needs temporary space: {error.strerror}. Set TMPDIR, and import again."
            ) from None
        totals = self._totals
        return Imported(
            runs=totals.runs,
            reviews_added=totals.reviews,
            reviews_already_recorded=totals.reviews_given - totals.reviews,
            reviews_uncounted=totals.uncounted,
            annotations_added=totals.annotations,
            events_added=totals.events,
            ignored_columns=tuple(self._ignored),
            checks_added=totals.checks,
            errors_added=totals.errors,
            releases_added=totals.releases,
            notices=(*(notice for reader in readers for notice in reader.source.notices), *_left_as_it_was(totals)),
        )

    def _decide(self, readers: list[Reader], planner: Planner, stack: ExitStack) -> Spool:
        size = sum(reader.source.expected_size for reader in readers)
        spool, policy = stack.enter_context(Spool(size)), planner.policy
        unmet = frozenset((*policy.reviewers_named(), *(policy.card.weights if policy.card else ())))
        with Workers(self._processes, is_known_to_be_long=size > _LONG_FILE) as workers:
            for number, reader in enumerate(readers):
                try:
                    unmet = self._read(workers, spool, reader, number, unmet)
                except InvalidInput as error:
                    given = "table" if isinstance(reader, Truth) else reader.options.format
                    raise with_the_right_format(error, reader.source, given) from None
            self._require_known(policy, unmet)
            for decided in workers.map(partial(decide_runs, planner), self._undecided(spool), _is_large):
                spool.keep(decided)
        return spool

    def _require_known(self, policy: Policy, unmet: frozenset[str]) -> None:
        """A misspelt id would have its weight or its veto quietly lost. Of a scorecard's, some may have left."""
        weighed = policy.card.weights if policy.card else {}
        for names in filter(None, (*([name] for name in sorted(policy.reviewers_named())), sorted(weighed))):
            asked = "SELECT ledger.has_reviewer(CAST($1 AS text)) WHERE ledger.require_filled()"
            if unmet.issuperset(names) and not any(self._database.rows(asked, [name])[0][0] for name in names):
                raise InvalidInput(
                    f"The policy names {names[0]!r}, who reviews nothing in these files or in the ledger. "
                    "Spell the id as the reviews do, or take it out."
                )

    def _read(
        self, workers: Workers, spool: Spool, reader: Reader, number: int, unmet: frozenset[str]
    ) -> frozenset[str]:
        """Returns those of the policy's reviewers that are still unmet."""
        count, check = 0, partial(check_items, reader, number, unmet)
        for checked in workers.map(check, _chunks(reader.items()), lambda chunk: len(chunk) == 1):
            spool.add(checked.entries)
            if len(self._ignored) < 100:
                self._ignored |= dict.fromkeys(checked.ignored_columns[:100])
            count += checked.items
            unmet -= checked.reviewers
            self._progress(checked.commands)
        if not count:
            raise InvalidInput(f"{reader.source.path} has no rows.")
        return unmet

    def _undecided(self, spool: Spool) -> Iterator[list[Undecided]]:
        for bucket in spool.buckets():
            run_ids = list(bucket)
            for start in range(0, len(run_ids), _RUNS_PER_LOOK):
                yield from self._with_their_events(
                    {run_id: bucket.pop(run_id) for run_id in run_ids[start : start + _RUNS_PER_LOOK]}
                )

    def _with_their_events(self, runs: dict[str, bytes]) -> Iterator[list[Undecided]]:
        sizes: dict[str, int] = dict(self._database.rows("SELECT * FROM ledger.run_sizes($1::text[])", [list(runs)]))
        for batch in within_bytes(runs, lambda run_id: len(runs[run_id]) + sizes.get(run_id, 0), _WRITE_BYTES):
            recorded = read_streams(self._database, [run_id for run_id in batch if run_id in sizes])
            self._database.on_loop(self._loop.heed_losses, {run_id: recorded.get(run_id, []) for run_id in batch})
            yield [Undecided(run_id, runs[run_id], recorded.get(run_id, [])) for run_id in batch]

    def _store(self, planner: Planner, spool: Spool) -> None:
        moved: set[str] = set()
        with ThreadPoolExecutor(_CONNECTIONS) as pool:
            for batch, heads in map_ahead(pool, self._write, spool.kept(), _CONNECTIONS):
                refused = {run.append.run_id for run in batch if run.append.count}.difference(heads)
                self._database.on_loop(self._loop.remember, heads)
                self._count([run.counts for run in batch if run.append.run_id not in refused])
                moved |= refused
        # Runs that someone else has written to meanwhile go the way of any other command.
        for bucket in spool.buckets() if moved else ():
            for run_id in sorted(moved.intersection(bucket)):
                stream = Stream(run_id)
                stream.catch_up(self._database)
                plan = planner.plan(stream.state, given := commands_in(bucket[run_id]))
                for command in plan.commands:
                    self._database.on_loop(self._loop.execute, run_id, command)
                await_standbys(self._database, [run_id])
                self._count([plan.counts(given)])

    def _write(self, batch: list[Decided]) -> tuple[list[Decided], dict[str, Head]]:
        """Returns the batch, and the new heads of the runs that were written."""
        database = self._database
        appends = [run.append for run in batch if run.append.count]

        def replies() -> list[str]:
            with database.connection() as connection:
                try:
                    return append_many(connection, appends, database.timeout)
                except DuplicateKey:
                    return ["conflict"] * len(appends)

        if recorded := [run.append.run_id for run in batch if not run.append.count]:
            await_standbys(database, recorded)
        answered = zip(appends, database.retrying(replies) if appends else (), strict=True)
        heads = {
            append.run_id: (append.head_seq + append.count, bytes.fromhex(reply[:64]))
            for append, reply in answered
            if reply not in REFUSALS
        }
        # A first try whose reply was lost may be why the second was refused.
        if doubtful := {append.run_id: append for append in appends if append.in_doubt and append.run_id not in heads}:
            for run_id, rows in read_streams(self._database, list(doubtful)).items():
                if ours := doubtful[run_id].stored_among(records(rows)):
                    heads[run_id] = (ours[-1].seq, ours[-1].hash)
            await_standbys(database, list(doubtful))
        return batch, heads

    def _count(self, counts: list[Counts]) -> None:
        before = self._totals
        self._totals = Counts(*map(sum, zip(before, *counts, strict=True)))
        self._progress(self._totals.commands - before.commands)
