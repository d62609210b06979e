"""The frame of exports and checkpoints: JSON Lines between a header and a count, so that a cut file is noticed."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import orjson

from ledger.errors import InvalidInput
from ledger.files import FilePath, fault, json_lines, reading, writing
from ledger.protocol.fields import Model, quoted

M = TypeVar("M", bound=Model)

_VERSION = 1


def write_enveloped(path: FilePath, kind: str, rows: Iterable[dict[str, Any]]) -> int:
    count = 0
    with writing(path) as file:
        file.write(orjson.dumps({"format": f"review-ledger {kind}", "version": _VERSION}) + b"\n")
        for row in rows:
            file.write(orjson.dumps(row) + b"\n")
            count += 1
        file.write(orjson.dumps({"count": count}) + b"\n")
    return count


def read_enveloped(path: FilePath, kind: str, model: type[M], longest_line: int) -> Iterator[M]:
    with reading(path) as file:
        rows = json_lines(path, file, longest_line)
        number, header = next(rows, (1, dict[str, Any]()))
        if header.get("format") != f"review-ledger {kind}":
            raise fault(path, number, f"This is not a file that `review-ledger {kind}` wrote.")
        if header.get("version") != _VERSION:
            raise fault(path, number, f"Its format has version {quoted(header.get('version'))}. Upgrade review-ledger.")
        for count, (number, row) in enumerate(rows):
            if row.keys() == {"count"}:
                if row["count"] != count or next(rows, None):
                    raise fault(path, number, f"Lines were added to this {kind}, or removed. Use an untouched copy.")
                return
            try:
                yield model(**row)
            except InvalidInput as error:
                raise fault(path, number, error) from None
    raise fault(path, number, f"This {kind} ends early. Use a whole copy.")
