"""Auditing an exported run, with no database."""

from datetime import datetime

from ledger.files import FilePath
from ledger.integrity.checkpoint import compare_heads, read_checkpoint
from ledger.integrity.export import read_export
from ledger.integrity.replay import Replay, replay, replay_rows
from ledger.integrity.verify import Tally, Verification
from ledger.reports.explain import Explanation, explain


def replay_file(path: FilePath) -> Replay:
    return replay(read_export(path))


def explain_file(path: FilePath, at: int | datetime | None = None) -> Explanation:
    return explain(read_export(path), at)


def verify_file(path: FilePath, checkpoint: FilePath | None = None) -> Verification:
    """The chain and the decisions of the exported run, and its head if the checkpoint has it."""
    run = read_export(path)
    tally = Tally()
    tally.add_replays(*replay_rows(run))
    if checkpoint is not None:
        for head in [head for heads in read_checkpoint(checkpoint) for head in heads if head.run_id == run[0].run_id]:
            hash = next((record.hash for record in run if record.seq == head.seq), None)
            tally.note(compare_heads([head], {head.run_id: (run[-1].seq, hash)}))
            tally.heads_checked = 1
    return tally.result()
