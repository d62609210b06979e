"""Where a command came from: a file and a line, as one number that sorts in the order of the input."""

from ledger.protocol.events.kinds import AnyCommand

Placed = tuple[int, AnyCommand]

_LINES = 1 << 40


def place_of(file_number: int, line: int) -> int:
    return file_number * _LINES + line


def file_and_line(place: int) -> tuple[int, int]:
    return divmod(place, _LINES)
