"""The frame of exports and checkpoints: JSON Lines between a header and a count, so that a cut file is noticed."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import orjson

from ledger.errors import InvalidInput
from ledger.files import FilePath, fault, filled_lines, json_object, reading, writing
from ledger.protocol.fields import quoted
from ledger.protocol.model import Model

M = TypeVar("M", bound=Model)

_VERSION = 1


def write_enveloped(path: FilePath, kind: str, rows: Iterable[dict[str, Any]], **about: object) -> int:
    count = 0
    with writing(path) as file:
        file.write(orjson.dumps({"format": f"review-ledger {kind}", "version": _VERSION, **about}) + b"\n")
        for row in rows:
            file.write(orjson.dumps(row) + b"\n")
            count += 1
        file.write(orjson.dumps({"count": count}) + b"\n")
    return count


def read_enveloped(path: FilePath, kind: str, model: type[M], longest_line: int) -> Iterator[M]:
    number, ended = 1, False
    with reading(path) as file:
        for count, (number, line) in enumerate(filled_lines(path, file, longest_line), -1):
            try:
                row = json_object(line)
                if count < 0:
                    _check_header(row, kind)
                elif ended or row.get("count", count) != count:
                    raise InvalidInput(f"Lines were added to this {kind}, or removed. Use an untouched copy.")
                elif not (ended := "count" in row):
                    yield model(**row)
            except InvalidInput as error:
                raise fault(path, number, error) from None
    if not ended:
        raise fault(path, number, f"This {kind} ends early. Use a whole copy.")


def read_header(path: FilePath, kind: str) -> dict[str, Any]:
    with reading(path) as file:
        number, line = next(filled_lines(path, file), (1, "{}"))
    try:
        _check_header(header := json_object(line), kind)
    except InvalidInput as error:
        raise fault(path, number, error) from None
    return header


def _check_header(header: dict[str, Any], kind: str) -> None:
    if header.get("format") != f"review-ledger {kind}":
        raise InvalidInput(f"This is not a file that `review-ledger {kind}` wrote.")
    if header.get("version") != _VERSION:
        raise InvalidInput(f"Its format has version {quoted(header.get('version'))}. Upgrade review-ledger.")
