"""A sheet's merged cells. Each shows its value over a range, and holds it only in the first cell."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

from ledger.protocol.limits import LIST_LENGTH

_PIECE, _OVERLAP = 1 << 20, 200
_ranges = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)["']""").findall


class _Range(NamedTuple):
    first_column: int
    first_row: int
    last_column: int
    last_row: int


class MergedCells:
    """openpyxl lists them only for a sheet that it holds whole in memory."""

    def __init__(self, sheet_xml: IO[bytes], boundaries: Callable[[str], Any]) -> None:
        found, tail = set(), b""
        while piece := sheet_xml.read(_PIECE):
            found.update(_ranges(tail + piece))
            tail = piece[-_OVERLAP:]
        self._starting = defaultdict[int, list[_Range]](list)
        for merged in (_Range(*boundaries(name.decode())) for name in found):
            self._starting[merged.first_row].append(merged)
        self.named_columns: set[int] = set()  # A value spreads sideways only into these, and not into a mere margin.

    def filled(self, rows: Iterator[tuple[int, list[str]]]) -> Iterator[tuple[int, list[str]]]:
        """A row that has nothing of its own stays blank."""
        in_force: list[tuple[_Range, str]] = []
        for number, cells in rows:
            if in_force or number in self._starting:
                in_force = [(merged, value) for merged, value in in_force if merged.last_row >= number]
                for merged in self._starting.pop(number, ()):
                    in_force.append((merged, "".join(cells[merged.first_column - 1 : merged.first_column])))
                for merged, value in in_force if any(cells) else ():
                    for column in range(merged.first_column - 1, min(merged.last_column, LIST_LENGTH)):
                        if column < merged.first_column or column in self.named_columns:
                            cells += [""] * (column + 1 - len(cells))
                            cells[column] = value
            yield number, cells
