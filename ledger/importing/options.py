"""How the caller wants files to be read."""

from collections.abc import Mapping, Sequence
from typing import Literal, Self, TypedDict
from zoneinfo import ZoneInfo

from pydantic import Field, model_validator

from ledger.protocol.fields import ById, Flag, Id, Many, Score, Text
from ledger.protocol.model import Model

Format = Literal["table", "github", "inspect", "promptfoo", "mlflow"]


class ImportOptions(TypedDict, total=False):
    format: Format
    encoding: str
    columns: Mapping[str, str]
    judges: Sequence[str]
    pass_at: float | None
    timezone: str | None
    labels: Mapping[str, str]
    keep_open: bool


class Options(Model):
    format: Format = "table"
    encoding: Id = "utf-8"
    columns: ById[Text] = Field(default_factory=dict)  # by field, the column that holds it. Empty for none.
    judges: Many[Id] = ()
    pass_at: Score | None = None
    timezone: ZoneInfo | None = None  # of times that name none
    labels: ById[Text] = Field(default_factory=dict)
    keep_open: Flag = False

    @model_validator(mode="after")
    def _fit_the_format(self) -> Self:
        for name in ("columns", "judges", "timezone", "keep_open"):
            if self.format != "table" and getattr(self, name):
                raise ValueError(f"{name} is for tables, and the format is {self.format}. Leave it out")
        return self
