"""The terms under which a run is decided."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import lru_cache
from typing import Annotated, Any, Literal, Self, cast

import orjson
from pydantic import Field, WithJsonSchema, field_serializer, field_validator, model_validator

from ledger.errors import InvalidInput
from ledger.protocol.fields import (
    NO_VALUE,
    ById,
    Choice,
    Confidence,
    Count,
    Flag,
    Given,
    Id,
    Many,
    Name,
    Spelling,
    Weight,
)
from ledger.protocol.model import Model
from ledger.protocol.models.categories import ReworkCategory
from ledger.protocol.models.keywords import KEYWORD_SETS, LATEST
from ledger.protocol.models.scorecard import Scorecard
from ledger.protocol.models.terms import Panel
from ledger.protocol.spelling import looks

Method = Literal["majority", "weighted", "unanimous", "learned"]
_Keywords = Annotated[str | dict[ReworkCategory, Many[Id]], Spelling.AS_IS]
_Deadline = Annotated[
    timedelta,
    Field(gt=timedelta(0), le=timedelta(days=36500)),
    WithJsonSchema({"type": "number", "exclusiveMinimum": 0, "description": "In seconds."}),
]


class Policy(Model):
    method: Choice[Method] = "majority"
    min_reviewers: Annotated[Count, Field(ge=1)] = 2
    require_full_panel: Flag = True
    max_review_cycles: Count = 2
    weights: ById[Weight] = Field(default_factory=dict)
    required_checks: Many[Name] = ()
    deadline: Given[_Deadline | None, float] = NO_VALUE
    patience: Annotated[Count, Field(ge=1)] = 2
    on_exhausted: Choice[Literal["human_review", "failed"]] = "human_review"
    keywords: Given[_Keywords, Mapping[str, Sequence[str]]] = cast(Any, LATEST)
    require_human: Flag = False
    revisions: Flag = False
    vetoes: Many[Id] | None = None
    stop_early: Flag = False
    scorecard: Given[Scorecard | None, Mapping[str, Any]] = NO_VALUE
    spot_check: Confidence = 0.0
    panel: Panel | None = None
    approvals: Annotated[Count, Field(ge=1)] = 1
    approvers: Many[Id] | None = None
    self_approval: Flag = False
    base: Id | None = None

    @field_validator("deadline", mode="before")
    @classmethod
    def _no_bool(cls, deadline: object) -> object:
        if isinstance(deadline, bool):
            raise ValueError("it should be a timedelta or a number of seconds")
        return deadline

    @field_serializer("deadline", when_used="json-unless-none")
    def _in_seconds(self, deadline: timedelta) -> float:
        return deadline.total_seconds()

    @model_validator(mode="after")
    def _known_keywords(self) -> Self:
        if isinstance(self.keywords, str) and self.keywords not in KEYWORD_SETS:
            raise ValueError(f"keywords should be one of {sorted(KEYWORD_SETS)}, or words by category")
        return self

    @model_validator(mode="after")
    def _has_its_scorecard(self) -> Self:
        if self.method == "learned" and not self.scorecard:
            raise ValueError("the method learned needs a scorecard, which `review-ledger calibrate` makes")
        return self

    @model_validator(mode="after")
    def _has_enough_approvers(self) -> Self:
        if self.approvers is not None and len(set(map(looks, self.approvers))) < self.approvals:
            raise ValueError(
                f"approvals is {self.approvals}, and approvers names fewer people. Name more, or ask fewer"
            )
        return self

    @property
    def card(self) -> Scorecard | None:
        """The scorecard, if it decides."""
        return self.scorecard if self.method == "learned" else None

    def weight_of(self, reviewer: str, own_weight: float) -> float:
        if self.method == "learned" and self.scorecard:
            return self.scorecard.weight_of(reviewer)
        return self.weights.get(reviewer, own_weight)

    def holds_veto(self, reviewer: str) -> bool:
        return self.vetoes is None or reviewer in self.vetoes

    def is_approver(self, person: str) -> bool:
        return self.approvers is None or looks(person) in map(looks, self.approvers)

    def require_method_fits(self) -> None:
        if self.weights and self.method != "weighted":
            raise InvalidInput(
                f"The policy has weights, which the method {self.method} does not use. "
                'Give method="weighted", or take them out.'
            )
        if self.scorecard and self.method != "learned":
            raise InvalidInput(f"The policy has a scorecard, which the method {self.method} does not use. Take it out.")

    def reviewers_named(self) -> tuple[str, ...]:
        return *self.weights, *(self.vetoes or ()), *(self.panel or ())


DEFAULT_POLICY = Policy()


def recorded_policy(facts: object) -> Policy:
    try:
        return _parsed(orjson.dumps(facts))
    except TypeError:  # It is no object, or one that is nested too deeply.
        raise InvalidInput("Invalid Policy: it should be an object of its fields.") from None


@lru_cache(maxsize=64)
def _parsed(policy: bytes) -> Policy:
    return Policy(**orjson.loads(policy))
