"""How a draft changed from one round to the next."""

import re
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

_MOST_PIECES = 1500  # lines, or words and gaps. Comparing is quadratic.
_CONTEXT = 3


class Line(NamedTuple):
    kind: Literal["same", "removed", "added", "skipped"]
    parts: list[tuple[bool, str]]  # each with whether it is what changed


def changes(before: str, after: str) -> list[Line] | None:
    """None if they are too long to compare."""
    old, new = before.splitlines(), after.splitlines()
    if max(len(old), len(new)) > _MOST_PIECES:
        return None
    lines: list[Line] = []
    room = _MOST_PIECES
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT):
        lines += [Line("skipped", [])] if group[0][1] else []
        for tag, start, end, new_start, new_end in group:
            if tag == "equal":
                lines += (Line("same", [(False, line)]) for line in old[start:end])
                continue
            sides = [
                re.findall(r"[A-Za-z0-9_]+|\s|.", "\n".join(part)) for part in (old[start:end], new[new_start:new_end])
            ]
            room -= (size := max(map(len, sides)))
            marked = _marked(*sides) if room >= 0 else [[(False, "".join(side))] for side in sides]
            room += size * (room < 0)
            lines += [Line("removed", marked[0])] * (end > start) + [Line("added", marked[1])] * (new_end > new_start)
    return lines


def _marked(old: list[str], new: list[str]) -> list[list[tuple[bool, str]]]:
    sides: list[list[tuple[bool, str]]] = [[], []]
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=len(old) > 400).get_opcodes():
        for side, words in zip(sides, (old[start:end], new[new_start:new_end]), strict=True):
            side += [(tag != "equal" and bool(old and new), "".join(words))] * bool(words)
    return sides
