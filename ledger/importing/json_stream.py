"""A JSON file that may be too large to hold, a value at a time, each with its line.

The standard library decodes the values, since streaming parsers refuse the NaN that Python programs write.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import IO, Any

from ledger.errors import InvalidInput
from ledger.files import fault
from ledger.protocol.loose.json_text import JSON

_PIECE = 1 << 20
_space = re.compile(r"[\s\ufeff]*").match


class JsonStream:
    def __init__(self, path: str, file: IO[str], longest: int) -> None:
        self._path, self._file, self._longest = path, file, longest
        self._text, self._at, self._line = "", 0, 1

    def _read_more(self) -> bool:
        more = self._file.read(max(min(_PIECE, self._longest), len(self._text) - self._at))
        self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _move_to(self, end: int) -> None:
        self._line += self._text.count("\n", self._at, end)
        self._at = end

    def _next(self) -> str:
        """The next character that is no space, or nothing at the end."""
        while space := _space(self._text, self._at):
            self._move_to(space.end())
            if self._at < len(self._text) or not self._read_more():
                break
        return self._text[self._at : self._at + 1]

    def _take(self, *wanted: str) -> str:
        if (found := self._next()) not in wanted:
            said = "It is cut off" if not found else "This is not valid JSON"
            raise fault(self._path, self._line, f"{said}: {' or '.join(wanted)} should come here.")
        self._at += 1
        return found

    def _value(self) -> Any:
        self._next()
        while True:
            try:
                value, end = JSON.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                line = self._line + self._text.count("\n", self._at, error.pos)
                if len(self._text) - self._at > self._longest or not self._read_more():
                    problem = (
                        f"This is not valid JSON ({error.msg}), or is an item of over {self._longest:,} characters."
                    )
                    raise fault(self._path, line, problem) from None
            except (RecursionError, ValueError) as error:
                said = error if isinstance(error, InvalidInput) else "It is nested too deeply."
                raise fault(self._path, self._line, said) from None
            else:
                # A number may go on in the next piece.
                if type(value) not in (int, float) or end + 3 < len(self._text):
                    self._move_to(end)
                    return value
                length = end - self._at
                if not self._read_more():
                    self._move_to(length)
                    return value

    def _parts(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        if self._next() == closing:
            self._at += 1
            return
        yield
        while self._take(",", closing) == ",":
            self._next()
            yield

    def _members(self, keys: tuple[str, ...], within: Sequence[str]) -> Iterator[tuple[tuple[str, ...], int, Any]]:
        if self._next() == "[":
            for _ in self._parts("[", "]"):
                yield (*keys, "[]"), self._line, self._value()
        elif self._next() == "{" and len(keys) < len(within) and keys == tuple(within[: len(keys)]):
            for _ in self._parts("{", "}"):
                key = self._value()
                self._take(":")
                yield from self._members((*keys, str(key)), within)
        else:
            yield keys, self._line, self._value()

    def items(self, *keys: str) -> Iterator[tuple[int, Any]]:
        """Of the array under these keys. The rest of the file is read too, so that a cut one is noticed."""
        wanted = (*keys, "[]")
        while self._next():  # Files that were joined follow each other.
            for place, line, value in self._members((), keys):
                if place == wanted or not (keys or place):
                    yield line, value
            if keys and self._next():
                raise fault(self._path, self._line, "There is more after the end. Give each export as a file.")

    def fields(self, *paths: str) -> dict[str, Any]:
        """The values at these dotted paths. It reads no further than it must."""
        found: dict[str, Any] = {}
        deepest = max((path.split(".") for path in paths), key=len)
        for place, _, value in self._members((), deepest):
            if (path := ".".join(place)) in paths:
                found[path] = value
                if len(found) == len(paths):
                    break
        return found
