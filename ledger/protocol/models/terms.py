"""The arguments of the commands that take no model of their own."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ledger.protocol.fields import (
    ById,
    Choice,
    Content,
    Count,
    ExceptionId,
    FilledProse,
    FilledText,
    Flag,
    Id,
    Many,
    Prose,
    Text,
    Tokens,
    Usage,
    Verdict,
    quoted,
)
from ledger.protocol.model import Model
from ledger.protocol.models.categories import ReworkCategory

Tasks = Mapping[str, str | None] | Sequence[str]
HumanDecision = Literal["accept", "rework", "review_again", "reject"]


def _with_agents(tasks: Any) -> Any:
    if isinstance(tasks, list | tuple) and all(isinstance(task, str) for task in tasks):
        return dict.fromkeys(tasks)
    return {} if tasks is None else tasks


_Tasks = Annotated[ById[Id | None], BeforeValidator(_with_agents)]


class RunTerms(Model):
    objective: Prose = ""
    tasks: _Tasks = Field(default_factory=dict)
    labels: ById[Text] | None = None
    trace_id: Id | None = None


def _one_seat_each(panel: Sequence[str]) -> Sequence[str]:
    if len(set(panel)) < len(panel):
        raise ValueError(f"the panel {quoted(panel)} names a reviewer twice. Give each one seat")
    return panel


Panel = Annotated[Many[Id], Field(min_length=1), AfterValidator(_one_seat_each)]


class RoundTerms(Model):
    artifact: Id | None = None
    panel: Panel | None = None
    tasks: _Tasks = Field(default_factory=dict)
    authors: Many[Id] = ()
    base: Id | None = None
    content: Content = ""
    prompt: Prose = ""


class ReviewError(Model):
    """A try that gave no vote. Only a final one answers for its seat."""

    reviewer_agent_id: Id
    error: Prose = ""
    attempt: Annotated[Count, Field(ge=1)] = 1
    final: Flag = True
    tokens: Tokens | None = None
    cost: Usage | None = None
    seconds: Usage | None = None


class Ruling(Model):
    decision: Choice[HumanDecision]
    by: Id
    reason: FilledProse
    targets: Many[Id] = ()
    root_cause: Choice[ReworkCategory] | None = None

    @model_validator(mode="after")
    def _only_rework_has_targets(self) -> Self:
        if self.decision != "rework" and (self.targets or self.root_cause):
            raise ValueError(f"targets and root_cause belong to decision='rework', not {self.decision!r}")
        return self


class Release(Model):
    artifact: Id
    by: Id | None = None
    known_as: Many[Id] = ()
    note: Prose = ""


class Annotation(Model):
    verdict: Verdict | None = None
    by: Id | None = None
    note: Prose = ""
    incident: FilledText | None = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.verdict or self.note or self.incident):
            raise ValueError("it says nothing. Give a verdict, a note or an incident")
        return self


class Correction(Model):
    target_task_id: Id
    root_cause: Choice[ReworkCategory]
    source_task_id: Id | None = None
    introduced_by_agent_id: Id | None = None
    by: Id
    reason: FilledProse


class Waiver(Model):
    exception_id: ExceptionId
    by: Id
    reason: FilledProse


class Redaction(Model):
    by: Id
    reason: FilledProse


class GateChange(Model):
    by: Id
    reason: FilledProse
    retire_earlier: Flag = False
