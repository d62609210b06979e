"""The few numbers by which a learned policy decides. They are stored with each run, so SQL can recompute a verdict."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from ledger.protocol.fields import ById, Id, Many, Score, Text, Weight
from ledger.protocol.model import Model

Share = Annotated[float, Field(strict=True, ge=1e-6, lt=1)]
_Size = Annotated[int, Field(strict=True, ge=0)]


class Seen(Model):
    """What stood behind a reviewer's id. An empty name is one that was not stated."""

    models: Many[Text] = ("",)
    prompts: Many[Text] = ("",)


class FittedOn(Model):
    runs: _Size = 0
    rounds: _Size = 0
    reviewers: ById[Seen] = Field(default_factory=dict)  # kept only with a budget, which holds for these alone
    regulars: Many[Id] = ()  # those of them who were seldom absent


class Scorecard(Model):
    bias: Score = 0.0
    weights: ById[Weight] = Field(default_factory=dict)
    default_weight: Weight = 0.0
    accept_at: Score | None = None  # None accepts nothing
    reject_at: Score | None = None  # None rejects nothing. A score at both thresholds is rejected.
    max_false_accept: Share | None = None
    confidence: Share | None = None
    fitted_on: FittedOn = Field(default_factory=FittedOn)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.accept_at is not None and self.reject_at is not None and self.accept_at < self.reject_at:
            raise ValueError(f"accept_at ({self.accept_at:g}) is below reject_at ({self.reject_at:g})")
        return self

    def weight_of(self, reviewer: str) -> float:
        return self.weights.get(reviewer, self.default_weight)

    def covers(self, reviewer: str) -> bool:
        return self.max_false_accept is None or reviewer in self.fitted_on.reviewers

    def covers_vote(self, reviewer: str, model: str, prompt: str) -> bool:
        seen = self.fitted_on.reviewers.get(reviewer)
        return self.max_false_accept is None or (seen is not None and model in seen.models and prompt in seen.prompts)
