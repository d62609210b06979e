"""How a draft changed from one round to the next."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq
from typing import Literal, NamedTuple

_CONTEXT = 3  # lines
# Comparing can be cubic, so past these it says only that all between the common start and end has changed.
_MOST_LINES, _MOST_WORDS = 1500, 120
_MOST_MARKED = 30  # changes whose words are compared

_words = re.compile(r"[A-Za-z0-9_]+|\s|.").findall

Parts = list[tuple[bool, str]]  # each with whether it is what changed


class Line(NamedTuple):
    kind: Literal["same", "removed", "added", "skipped"]
    parts: Parts


def _common_start(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(eq, old, new)))


def _pairs(old: list[str], new: list[str], most: int) -> Iterator[tuple[Sequence[str], Sequence[str]]]:
    """Stretches of the two that belong together, equal or not."""
    start = _common_start(old, new)
    end = _common_start(old[start:][::-1], new[start:][::-1])
    before, after = old[start : len(old) - end], new[start : len(new) - end]
    yield old[:start], new[:start]
    if max(len(before), len(after)) > most:
        yield before, after
    else:
        for _, *bounds in SequenceMatcher(None, before, after).get_opcodes():
            yield before[bounds[0] : bounds[1]], after[bounds[2] : bounds[3]]
    yield old[len(old) - end :], new[len(new) - end :]


def changes(before: str, after: str) -> list[Line]:
    """Empty only if they are equal. A line ends at a line feed alone, so that any other break shows as a change."""
    stretches = [pair for pair in _pairs(before.split("\n"), after.split("\n"), _MOST_LINES) if any(pair)]
    lines: list[Line] = []
    for place, (old, new) in enumerate(stretches if before != after else ()):
        if old == new:
            lines += _context(old, follows=place > 0, precedes=place < len(stretches) - 1)
            continue
        texts = "\n".join(old), "\n".join(new)
        sides = _marked(*texts) if old and new and place < 2 * _MOST_MARKED else [[(False, text)] for text in texts]
        lines += [Line("removed", sides[0])] * bool(old) + [Line("added", sides[1])] * bool(new)
    return lines


def _context(same: Sequence[str], follows: bool, precedes: bool) -> list[Line]:
    lines = [Line("same", [(False, line)]) for line in same]
    first, last = _CONTEXT * follows, _CONTEXT * precedes
    return (
        lines if len(lines) <= first + last + 1 else [*lines[:first], Line("skipped", []), *lines[len(lines) - last :]]
    )


def _marked(before: str, after: str) -> list[Parts]:
    pairs = list(_pairs(_words(before), _words(after), _MOST_WORDS))
    return [[(pair[0] != pair[1], "".join(pair[side])) for pair in pairs if pair[side]] for side in (0, 1)]
