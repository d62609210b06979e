"""Reading and writing users' files: in bounded memory, and never half way."""

import codecs
import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from ledger.errors import InvalidInput
from ledger.protocol.loose.json_text import json_value

FilePath = str | os.PathLike[str]

LINE_LENGTH = 4_000_000


def fault(path: FilePath, line: int, problem: object) -> InvalidInput:
    return InvalidInput(f"{os.fspath(path)}, line {line}: {problem}")


def opening(path: FilePath) -> IO[bytes]:
    try:
        return open(path, "rb")
    except OSError as error:
        raise InvalidInput(f"Cannot read {os.fspath(path)}: {error.strerror}.") from None


@contextmanager
def decoding(path: FilePath, file: IO[bytes], encoding: str, errors: str = "strict") -> Iterator[IO[str]]:
    try:
        name = codecs.lookup(encoding).name.removesuffix("-sig")
        text = io.TextIOWrapper(file, "utf-8-sig" if name == "utf-8" else name, errors, newline="")
    except LookupError:
        raise InvalidInput(f"There is no encoding {encoding!r}. Give its name as Python knows it.") from None
    try:
        with text:
            yield text
    except UnicodeError:  # No encoding is suggested, since a wrong one may read without an error.
        raise InvalidInput(
            f"{os.fspath(path)} is not {name} text. Save it as UTF-8, which Excel calls CSV UTF-8. "
            "If you know what it was saved in, import takes that as --encoding."
        ) from None


@contextmanager
def reading(path: FilePath) -> Iterator[IO[str]]:
    with opening(path) as file, decoding(path, file, "utf-8") as text:
        yield text


def lines(path: FilePath, file: IO[str], longest: int = LINE_LENGTH) -> Iterator[str]:
    for number, line in enumerate(iter(partial(file.readline, longest + 1), ""), 1):
        if len(line) > longest:
            raise fault(path, number, f"It is longer than the limit of {longest:,} characters.")
        yield line


def filled_lines(path: FilePath, file: IO[str], longest: int = LINE_LENGTH) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, with its number."""
    return ((number, line) for number, line in enumerate(lines(path, file, longest), 1) if not line.isspace())


def json_object(line: str) -> dict[str, Any]:
    try:
        value = json_value(line.removeprefix("\ufeff"))  # Files that were joined have a mark each.
    except InvalidInput as error:
        raise InvalidInput(f"{error} Write one whole object a line.") from None
    if type(value) is not dict:
        raise InvalidInput("It should be a JSON object.")
    return value


@contextmanager
def writing(path: FilePath) -> Iterator[IO[bytes]]:
    """The file appears, readable by its owner alone, only when it is whole and on disk."""
    target = Path(path).resolve()
    if os.path.exists(target) and not os.path.isfile(target):
        raise InvalidInput(f"Cannot write {os.fspath(path)}: it is not a regular file. Name a file.")
    try:
        if os.path.exists(target):
            with target.open("rb") as earlier:
                if b'"review-ledger checkpoint"' in earlier.read(50):  # It may be the only evidence of a removal.
                    raise InvalidInput(f"{os.fspath(path)} is a checkpoint, and is never replaced. Name a new file.")
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".review-ledger-") as folder:
            with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            os.replace(file.name, target)
    except OSError as error:
        raise InvalidInput(f"Cannot write {os.fspath(path)}: {error.strerror}.") from None
