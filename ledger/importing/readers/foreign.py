"""Other tools' objects, and their names and texts within our limits."""

import re
from collections.abc import Mapping
from hashlib import sha256
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from ledger.errors import InvalidInput
from ledger.protocol import commands, limits
from ledger.protocol.events.kinds import AnyCommand
from ledger.protocol.fields import storable
from ledger.protocol.loose.messages import as_json
from ledger.protocol.models.terms import RunTerms

LONGEST_ITEM = 100_000_000  # characters of a log's sample, which holds a whole transcript


class Foreign(BaseModel):
    """The fields that we use. Others are passed over."""

    model_config = ConfigDict(defer_build=True, coerce_numbers_to_str=True)

    @classmethod
    def of(cls, item: object, way_out: str) -> Self:
        try:
            return cls.model_validate(item)
        except ValidationError as error:
            problem = error.errors(include_url=False)[0]
            field = ".".join(str(step)[:60] for step in problem["loc"]) or "This item"
            said = " is missing" if problem["type"] == "missing" else f": {problem['msg'].partition(' or instance')[0]}"
            raise InvalidInput(f"{field}{said}. {way_out}") from None


def as_id(name: str) -> str:
    """Names that differ stay different."""
    plain = re.sub("[\0-\x1f\x7f-\x9f]", " ", storable(name))
    if plain == name and 0 < len(name) <= limits.ID_LENGTH:
        return name
    return f"{plain[: limits.ID_LENGTH - 13]}~{sha256(name.encode(errors='replace')).hexdigest()[:12]}"


def as_text(value: Any) -> str:
    text = "" if value is None else value if isinstance(value, str) else as_json(value)
    return text if len(text) <= limits.TEXT_LENGTH else text[: limits.TEXT_LENGTH - 1] + "…"


def terms(objective: str, tasks: Mapping[str, str | None], labels: Mapping[str, str] | None) -> AnyCommand:
    """A run's opening, to which the import adds the policy."""
    return commands.from_model("run.opened", RunTerms(objective=objective, tasks=tasks, labels=labels), None)
