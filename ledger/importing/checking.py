"""From a file's items to checked commands. This is the part of an import that other processes can share."""

import re
from collections.abc import Sequence
from itertools import starmap
from typing import NamedTuple

from ledger.errors import InvalidInput
from ledger.importing.places import Placed, place_of
from ledger.importing.readers.reader import Reader
from ledger.importing.spool import entry
from ledger.importing.tables import Row
from ledger.protocol.fields import check_id

_is_spoilt = re.compile(r"#(REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!)|\d[.,]\d+[eE]\+\d\d").fullmatch


class Checked(NamedTuple):
    items: int
    commands: int
    entries: list[bytes]
    ignored_columns: list[str]
    reviewers: set[str]  # of those asked about, the ones that were met


def _whole_id(run_id: str) -> str:
    if _is_spoilt(run_id):  # Several runs would become one.
        raise InvalidInput(f"run_id is {run_id!r}, which a spreadsheet has put in its place. Keep ids as text there.")
    return run_id


def check_items(reader: Reader, file_number: int, reviewers: frozenset[str], items: Sequence[Row]) -> Checked:
    checked: list[tuple[str, list[Placed]]] = []
    count, start = 0, place_of(file_number, 0)
    for line, item in items:
        try:
            if not (read := reader.commands(item)):
                continue
            run_id, commands = read
            if not checked or checked[-1][0] != run_id:
                checked.append((_whole_id(check_id("run_id", run_id)), []))
        except InvalidInput as error:
            raise reader.source.fault(line, error) from None
        count += 1
        for command in commands:
            checked[-1][1].append((start + line, command))
    met = (command.facts.get("reviewer_agent_id") for _, rows in checked for _, command in rows) if reviewers else ()
    ignored = [name[:100] for name in reader.ignored]
    total = sum(len(rows) for _, rows in checked)
    return Checked(count, total, list(starmap(entry, checked)), ignored, set(reviewers.intersection(met)))
