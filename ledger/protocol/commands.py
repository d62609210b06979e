"""Checking a caller's arguments and sorting them into facts and prose."""

from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import Annotated, Any, Literal

import orjson
from pydantic import BeforeValidator, Field

from ledger.errors import InvalidInput, UnreadableAnswer
from ledger.protocol import limits
from ledger.protocol.categories import ReworkCategory
from ledger.protocol.events import RULES_VERSION, Command, Facts
from ledger.protocol.fields import PROSE_FIELDS, ById, Id, Many, Model, Name, Text, Verdict, quoted
from ledger.protocol.policy import Policy
from ledger.protocol.reviews import Check, ReviewDecision

Tasks = Mapping[str, str | None] | Sequence[str]
HumanDecision = Literal["accept", "rework", "reject"]


def _with_agents(tasks: Any) -> Any:
    if isinstance(tasks, list | tuple) and all(isinstance(task, str) for task in tasks):
        return dict.fromkeys(tasks)
    return {} if tasks is None else tasks


_Tasks = Annotated[ById[Id | None], BeforeValidator(_with_agents)]


class RunTerms(Model):
    objective: Text
    tasks: _Tasks
    labels: ById[Text] | None
    trace_id: Id | None


class RoundTerms(Model):
    artifact: Id | None
    panel: Annotated[Many[Id], Field(min_length=1)] | None
    tasks: _Tasks
    content: Text


class ReviewError(Model):
    reviewer_agent_id: Id
    error: Text


class Ruling(Model):
    decision: HumanDecision
    by: Id
    reason: Name
    targets: Many[Id] = ()
    root_cause: ReworkCategory | None = None


class Release(Model):
    artifact: Id
    by: Id | None
    note: Text


class Annotation(Model):
    verdict: Verdict | None = None
    by: Id | None = None
    note: Text = ""
    incident: Name | None = None


class Correction(Model):
    target_task_id: Id
    root_cause: ReworkCategory
    source_task_id: Id | None
    introduced_by_agent_id: Id | None
    by: Id
    reason: Name


class Redaction(Model):
    by: Id
    reason: Name


def _split(model: Model, facts: Facts) -> tuple[Facts, Facts]:
    prose: Facts = {}
    for key, value in model.__dict__.items():
        if value:
            if type(value) is tuple:
                value = list(value)
            elif type(value) is ReworkCategory:
                value = value.value
            if key in PROSE_FIELDS:
                prose[key] = value
            else:
                facts[key] = value
        elif value == 0:
            facts[key] = value
    return facts, prose


def _in_round(round: int | None) -> Facts:
    if round is None:
        return {}
    if type(round) is not int or not 1 <= round <= limits.EVENTS_PER_RUN:
        raise InvalidInput(f"round is {quoted(round)}, but rounds are whole numbers counted from 1.")
    return {"round": round}


def _sized(command: Command) -> Command:
    size = len(orjson.dumps((command.facts, command.prose)))
    if size > limits.INPUT_BYTES:
        raise InvalidInput(
            f"This {command.type} takes {size:,} bytes, and the limit is {limits.INPUT_BYTES:,}. "
            "Keep long material elsewhere and cite it."
        )
    return command


def _command(event_type: str, model: Model, round: int | None = None) -> Command:
    return _sized(Command(event_type, *_split(model, _in_round(round))))


def _require(name: str, value: object, model: type[Model]) -> None:
    if not isinstance(value, model):
        raise InvalidInput(f"{name} is a {type(value).__name__}, but should be a {model.__name__}.")


def open_run(
    objective: str = "",
    tasks: Tasks | None = None,
    policy: Policy | None = None,
    labels: Mapping[str, str] | None = None,
    trace_id: str | None = None,
) -> Command:
    policy = Policy() if policy is None else policy
    _require("policy", policy, Policy)
    terms = RunTerms(objective=objective, tasks=tasks, labels=labels, trace_id=trace_id)  # type: ignore[arg-type]
    return _sized(Command("run.opened", *_split(terms, {"policy": policy.to_dict(), "rules_version": RULES_VERSION})))


def open_round(
    round: int,
    artifact: str | None = None,
    panel: Sequence[str] | None = None,
    tasks: Tasks | None = None,
    content: str = "",
) -> Command:
    terms = RoundTerms(artifact=artifact, panel=panel, tasks=tasks, content=content)  # type: ignore[arg-type]
    if round is None:
        raise InvalidInput("open_round needs the number of the round, counted from 1.")
    if terms.panel and len(set(terms.panel)) < len(terms.panel):
        raise InvalidInput(f"The panel {quoted(terms.panel)} names a reviewer twice. Give each one seat.")
    return _command("round.opened", terms, round)


def record_check(check: Check, round: int | None = None) -> Command:
    _require("check", check, Check)
    return _command("check.recorded", check, round)


def review_parts(review: ReviewDecision, facts: Facts) -> tuple[Facts, Facts]:
    _require("A review", review, ReviewDecision)
    facts, prose = _split(review, facts)
    if review.evidence:
        facts["evidence_count"] = len(review.evidence)
    if review.issues:
        parts = [_split(issue, {}) for issue in review.issues]
        facts["issues"] = [issue | _subject_digest(text.get("subject")) for issue, text in parts]
        if any(text for _, text in parts):
            prose["issues"] = [text for _, text in parts]
    return facts, prose


def _subject_digest(subject: str | None) -> Facts:
    """A subject may quote anything, so it is prose. Issues are matched by this, which outlives a redaction."""
    return {"subject_digest": sha256(subject.encode()).hexdigest()[:16]} if subject else {}


def issue_at(facts: Facts, prose: Facts, position: int) -> Facts:
    """The fields of one of a review's issues."""
    issue: Facts = facts["issues"][position] | (prose["issues"][position] if "issues" in prose else {})
    issue.pop("subject_digest", None)
    return issue


def review_from_parts(facts: Facts, prose: Facts) -> ReviewDecision:
    """The inverse of `review_parts`."""
    fields = {key: value for key, value in (facts | prose).items() if key in _REVIEW_FIELDS}
    if "issues" in facts:
        fields["issues"] = [issue_at(facts, prose, position) for position in range(len(facts["issues"]))]
    return ReviewDecision(**fields)


_REVIEW_FIELDS = frozenset(ReviewDecision.model_fields)


def submit_review(review: ReviewDecision, round: int | None = None, supersedes: bool = False) -> Command:
    facts, prose = review_parts(review, _in_round(round))
    if supersedes is not False:
        if supersedes is not True:
            raise InvalidInput(f"supersedes is {quoted(supersedes)}, but should be True or False.")
        facts["supersedes"] = True
    return _sized(Command("review.submitted", facts, prose))


def record_review_error(reviewer_agent_id: str, error: str | BaseException, round: int | None = None) -> Command:
    if isinstance(error, BaseException):
        answer = f"\nThe answer: {error.answer}" if isinstance(error, UnreadableAnswer) else ""
        error = f"{type(error).__name__}: {error}{answer}".removesuffix(": ")[: limits.TEXT_LENGTH]
    return _command("review.errored", ReviewError(reviewer_agent_id=reviewer_agent_id, error=error), round)


def close_round(round: int | None = None) -> Command:
    return Command("round.close_requested", _in_round(round), {})


def pass_deadline() -> Command:
    return Command("deadline.passed", {}, {})


def record_human_decision(round: int | None = None, **fields: Any) -> Command:
    ruling = Ruling(**fields)
    if ruling.decision != "rework" and (ruling.targets or ruling.root_cause):
        raise InvalidInput(f"targets and root_cause belong to decision='rework', not {ruling.decision!r}.")
    return _command("human.decided", ruling, round)


def record_release(**fields: Any) -> Command:
    return _command("run.released", Release(**fields))


def annotate(round: int | None = None, **fields: Any) -> Command:
    annotation = Annotation(**fields)
    if not (annotation.verdict or annotation.note or annotation.incident):
        raise InvalidInput("This annotation says nothing. Give a verdict, a note or an incident.")
    return _command("run.annotated", annotation, round)


def reattribute(round: int | None = None, **fields: Any) -> Command:
    return _command("rework.reattributed", Correction(**fields), round)


def redact(by: str, reason: str) -> Command:
    return _command("text.redacted", Redaction(by=by, reason=reason))
