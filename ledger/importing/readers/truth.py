"""A table of the verdicts that turned out right."""

from collections.abc import Iterable
from typing import Any

from ledger.errors import InvalidInput
from ledger.importing.readers.columns import GRADES, OF_ANY_ROW, TIMES, Columns, take_vote
from ledger.protocol import commands
from ledger.protocol.events.kinds import AnyCommand
from ledger.protocol.loose.names import letters
from ledger.protocol.loose.rows import RowReader
from ledger.protocol.models.terms import Annotation


class Truth(Columns):
    """It shares the reviews' renamed columns for the fields that it lacks. Here 1 and 0 are always verdicts."""

    fields = RowReader(Annotation, {**OF_ANY_ROW, **GRADES, **dict.fromkeys(TIMES, object)}, lenient=TIMES)

    def required(self) -> Iterable[str]:
        return ()

    def renames(self, row: dict[str, Any]) -> tuple[tuple[str, str], ...]:
        own = set(map(letters, row))
        return tuple(
            (field, column) for field, column in super().renames(row) if not column or letters(field) not in own
        )

    def terms_of(self, fields: dict[str, Any], unknown: dict[str, Any]) -> list[AnyCommand]:
        return []

    def said(self, fields: dict[str, Any], unknown: dict[str, Any]) -> list[AnyCommand]:
        if not (verdict := take_vote(fields, pass_at=None, may_score=False).get("verdict")):
            raise InvalidInput("verdict is missing.")
        return [commands.annotate(**fields, verdict=verdict)]
