"""A table with a row for each round, and a column for each judge."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ledger.errors import Conflict, InvalidInput
from ledger.importing.places import Placed, file_and_line
from ledger.importing.plan import Plan
from ledger.importing.readers.columns import OF_ANY_ROW, OPTIONAL, Columns, vote
from ledger.importing.readers.foreign import terms
from ledger.importing.readers.grades import require_same_votes
from ledger.importing.readers.truth import Truth
from ledger.protocol import commands
from ledger.protocol.events.kinds import AnyCommand
from ledger.protocol.fields import Id
from ledger.protocol.loose.names import letters
from ledger.protocol.loose.rows import RowReader, is_blank
from ledger.protocol.model import Model
from ledger.protocol.models.reviews import ReviewDecision

_VOTES = "\0votes"  # No column has this name.
_is_a_sum = re.compile("((grand )?totals?|sum|mean|average|合计|总计|平均):?", re.IGNORECASE).fullmatch


class Wide(Columns):
    fields = RowReader(
        Model,
        {**OF_ANY_ROW, **OPTIONAL, "artifact": Id, "truth": object},
        lenient=[*OPTIONAL, "round", "artifact", "truth"],
    )

    @property
    def _prefix(self) -> str:
        """Of the runs of a file that has no run_id."""
        return f"{Path(self.source.path.removesuffix('.gz').removesuffix('.zst')).stem[:150]}#"

    def keys(self) -> Sequence[str]:
        return self.options.judges

    def required(self) -> Iterable[str]:
        if len(set(map(letters, self.options.judges))) < len(self.options.judges):
            raise InvalidInput(f"judges names a column twice: {list(self.options.judges)}. Name each once.")
        return *super().required(), *self.options.judges

    def has_field(self, name: str) -> bool:
        return super().has_field(name) or bool(Truth.fields.names.lookup(name))

    def items(self) -> Iterator[tuple[int, Any]]:
        return ((line, (number, row)) for number, (line, row) in enumerate(super().items(), 1))

    def cells(self, item: Any) -> dict[str, Any]:
        number, row = item
        judges = {letters(judge): judge for judge in self.options.judges}
        cells: dict[str, Any] = {}
        votes = {}
        for name, value in super().cells(row).items():
            if not (judge := judges.get(letters(name))):
                cells[name] = value
            elif judge in votes:
                raise InvalidInput(f"The column {judge!r} appears twice. Keep one.")
            elif not is_blank(value):
                votes[judge] = value
        if votes and _is_a_sum(first := str(next(iter(cells.values()), "")).strip()):
            raise InvalidInput(
                f"This row is headed {first!r}, so it looks like a sum, and no run. Remove it, or rename it."
            )
        if "runid" not in map(letters, cells):
            cells["run_id"] = f"{self._prefix}{number}"
        return cells | {_VOTES: votes} if votes else cells

    def said(self, fields: dict[str, Any], unknown: dict[str, Any]) -> list[AnyCommand]:
        round, votes = fields.get("round", 1), unknown.pop(_VOTES, {})
        said = [commands.open_round(round, fields.get("artifact")) if votes else terms("", {}, None)]
        for judge in filter(votes.__contains__, self.options.judges):
            review = ReviewDecision(reviewer_agent_id=judge, **vote(judge, votes[judge], self.options.pass_at))
            said.append(commands.submit_review(review, round))
        if "truth" in fields:
            said.append(commands.annotate(round, **vote("truth", fields["truth"], None, may_score=False)))
        return said

    def arrange(self, plan: Plan, rows: list[Placed]) -> None:
        is_numbered = plan.state.run_id.startswith(self._prefix)
        lines: dict[tuple[int, int], int] = {}
        for plan.place, row in rows:
            if row.type == "round.opened":
                file_number, line = file_and_line(plan.place)
                if (key := (0 if is_numbered else file_number, row.facts["round"])) in lines:
                    raise Conflict(
                        f"run_id {plan.state.run_id!r} is in {self.source.unit} {lines[key]} too. Each row is "
                        "a run, so give each its own, or have them numbered with --column run_id=."
                    )
                lines[key] = line
        require_same_votes(plan, rows, whatever_the_score=is_numbered)
        super().arrange(plan, rows)
