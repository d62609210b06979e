"""A table with a row for each review, and perhaps for checks, errors and releases."""

from typing import Any

from ledger.errors import InvalidInput
from ledger.importing.places import Placed
from ledger.importing.plan import Plan
from ledger.importing.readers.columns import GRADES, OF_ANY_ROW, OPTIONAL, Columns, take_vote, vote
from ledger.importing.readers.grades import require_same_votes, verdict_for
from ledger.importing.readers.truth import Truth
from ledger.protocol import commands
from ledger.protocol.events.kinds import AnyCommand, InputType
from ledger.protocol.fields import Choice, Flag, quoted
from ledger.protocol.loose.rows import RowReader
from ledger.protocol.model import Model, fits
from ledger.protocol.models.reviews import Check, ReviewDecision
from ledger.protocol.models.terms import Release, ReviewError

# Each other type of row: its event, its model, and its field that `summary` may stand for.
_TYPES: dict[str, tuple[InputType, type[Model], str]] = {
    "check": ("check.recorded", Check, "detail"),
    "error": ("review.errored", ReviewError, "error"),
    "release": ("run.released", Release, "note"),
}
_READERS = {name: RowReader(model) for name, (_, model, _) in _TYPES.items()}


class Table(Columns):
    fields = RowReader(
        ReviewDecision,
        {**OF_ANY_ROW, **GRADES, **OPTIONAL, "supersedes": Flag, "type": Choice[str]},
        lenient=[*OPTIONAL, "type", "score"],
    )

    def has_field(self, name: str) -> bool:
        return any(reader.names.lookup(name) for reader in (self.fields, *_READERS.values(), Truth.fields))

    def said(self, fields: dict[str, Any], unknown: dict[str, Any]) -> list[AnyCommand]:
        round = fields.pop("round", None)
        if "approved" in fields or fields.get("verdict") not in ("pass", "fail"):
            fields |= take_vote(fields, self.options.pass_at)
        if "type" in fields and (kind := fields.pop("type")) != "review":
            return [self._other(kind, fields, unknown, round)]
        if "verdict" not in fields and "score" in fields and fits(ReviewDecision, "score", fields["score"]):
            fields["verdict"] = verdict_for("score", fields["score"], self.options.pass_at)
        supersedes = fields.pop("supersedes", False)
        return [commands.submit_review(ReviewDecision(**fields), round, supersedes)]

    def _other(self, kind: Any, fields: dict[str, Any], unknown: dict[str, Any], round: int | None) -> AnyCommand:
        if not isinstance(kind, str) or kind not in _TYPES:
            raise InvalidInput(
                f"type is {quoted(kind)}, but should be review, {', '.join(_TYPES)}. "
                "If the column means something else, give --column type=."
            )
        event_type, model, text = _TYPES[kind]
        verdict, summary = fields.pop("verdict", None), fields.pop("summary", None)
        own, rest = _READERS[kind].read(fields | unknown)
        if kind == "check":
            results = {
                verdict,
                *([vote("passed", own["passed"], None, False)["verdict"]] if "passed" in own else ()),
            } - {None}
            if len(results) != 1:
                raise InvalidInput("A check needs passed or verdict, and if it has both they must agree.")
            own["passed"] = results == {"pass"}
        elif verdict or rest.get("issues"):
            raise InvalidInput(f"A row of type {kind} is no vote, so it has no verdict or issues. Give those a row.")
        if summary and own.setdefault(text, summary) != summary:
            rest["summary"] = summary
        if kind == "release" and "reviewer_agent_id" in rest:
            own.setdefault("by", rest.pop("reviewer_agent_id"))
        unknown.clear()
        unknown |= rest
        return commands.from_model(event_type, model(**own), round)

    def arrange(self, plan: Plan, rows: list[Placed]) -> None:
        if self.options.pass_at is not None:
            require_same_votes(plan, rows)
        super().arrange(plan, rows)
