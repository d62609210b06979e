"""Holding an import in temporary files, and not in memory."""

import pickle
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import IO, Any, cast
from zlib import crc32

import orjson

from ledger.errors import InvalidInput
from ledger.protocol import limits
from ledger.protocol.events.kinds import AnyCommand, Command

_BUCKET_BYTES = 8_000_000
_MOST_BUCKETS = 200  # within the smallest usual limit on open files


def entry(run_id: str, rows: Sequence[tuple[int, AnyCommand]]) -> bytes:
    """Rows of one run that follow each other in the file, each with its line."""
    listed = orjson.dumps([(line, *command) for line, command in rows])
    return b"%b\t%d\t%b\n" % (run_id.encode(), len(rows), listed[1:-1])


def commands_in(rows: bytes) -> list[tuple[int, AnyCommand]]:
    """A run's rows, in the file's order, each with its line."""
    return [(row[0], cast(AnyCommand, tuple.__new__(Command, row[1:]))) for row in orjson.loads(rows)]


class Spool(ExitStack):
    """Unnamed files: buckets, with all of a run's rows in one of them, and one for what was decided."""

    def __init__(self, input_bytes: int) -> None:
        super().__init__()
        self._buckets = [self._new_file() for _ in range(min(input_bytes // _BUCKET_BYTES + 1, _MOST_BUCKETS))]
        self._decided = self._new_file()
        self._kept = 0

    def _new_file(self) -> IO[bytes]:
        return self.enter_context(tempfile.TemporaryFile(buffering=65536))

    def add(self, entries: list[bytes]) -> None:
        files = self._buckets
        for spooled in entries:
            files[crc32(spooled[: spooled.index(b"\t")]) % len(files)].write(spooled)

    def buckets(self) -> Iterator[dict[str, bytes]]:
        """The rows of each run, as `commands_in` takes them."""
        for file in self._buckets:
            file.seek(0)
            runs: defaultdict[bytes, list[bytes]] = defaultdict(list)
            totals: dict[bytes, tuple[int, int]] = {}
            for spooled in file:
                key, count, rows = spooled.split(b"\t", 2)
                runs[key].append(rows)
                events, size = totals.get(key, (0, 0))
                totals[key] = events, size = events + int(count), size + len(rows)
                if size > limits.BYTES_PER_RUN or events > limits.EVENTS_PER_RUN:
                    raise InvalidInput(
                        f"Run {key.decode()!r} passes the limit of {limits.EVENTS_PER_RUN:,} events or "
                        f"{limits.BYTES_PER_RUN:,} bytes. Split it into several runs."
                    )
            yield {key.decode(): b"[%b]" % b",".join(runs.pop(key)) for key in sorted(runs)}

    def keep(self, pickled: bytes) -> None:
        self._decided.write(pickled)
        self._kept += 1

    def kept(self) -> Iterator[Any]:
        self._decided.seek(0)
        return (pickle.load(self._decided) for _ in range(self._kept))
