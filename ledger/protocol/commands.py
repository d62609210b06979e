"""From a caller's arguments to a checked command."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, cast

import orjson

from ledger.errors import InvalidInput, UnreadableAnswer
from ledger.protocol import limits, times
from ledger.protocol.events import kinds
from ledger.protocol.events.codec import split, split_review
from ledger.protocol.events.facts import Json
from ledger.protocol.events.kinds import Command, InputType, untyped
from ledger.protocol.fields import quoted
from ledger.protocol.model import Model, require
from ledger.protocol.models import terms
from ledger.protocol.models.policy import DEFAULT_POLICY, Policy
from ledger.protocol.models.reviews import Check, ReviewDecision
from ledger.protocol.versions import RULES_VERSION

Asked = TypeVar("Asked", bound=InputType)
C = TypeVar("C", bound=Command[Any, Any])


def _in_round(round: int | None) -> Any:
    if round is None:
        return {}
    if type(round) is not int or not 1 <= round <= limits.EVENTS_PER_RUN:
        raise InvalidInput(f"round is {quoted(round)}, but rounds are whole numbers counted from 1.")
    return {"round": round}


def _flag(name: str, value: object) -> bool:
    if type(value) is not bool:
        raise InvalidInput(f"{name} is {quoted(value)}, but should be True or False.")
    return value


def _sized(command: C) -> C:
    size = len(orjson.dumps((command.facts, command.prose)))
    if size > (limit := limits.ROUND_BYTES if command.type == "round.opened" else limits.INPUT_BYTES):
        raise InvalidInput(
            f"This {command.type} takes {size:,} bytes, and the limit is {limit:,}. "
            "Keep long material elsewhere and cite it."
        )
    return command


def _command(event_type: Asked, model: Model, facts: Json) -> Command[Asked, Any]:
    return _sized(Command(event_type, *split(model, facts)))


def at(occurred_at: object, command: C) -> C:
    """The command with its caller's claim of when it happened, if there is one."""
    return command if occurred_at is None else timed(times.as_fact(occurred_at), command)


def as_of(seq: object, command: C) -> C:
    """The command, on the condition that its run has not moved. The condition is not stored."""
    if seq is not None:
        if type(seq) is not int or seq < 1:
            raise InvalidInput(f"as_of_seq is {quoted(seq)}, but should be the seq of a Step.")
        untyped(command.facts)["as_of_seq"] = seq
    return command


def timed(fact: str | None, command: C) -> C:
    if fact:
        untyped(command.facts)["occurred_at"] = fact
    return command


def sent_by(sender: str | None, command: C) -> C:
    if sender:
        untyped(command.facts)["sender"] = sender
    return command


def only_within(gates: Sequence[str | None], command: C) -> C:
    """The command, on the condition that its run has one of these gates. None is no gate. It is not stored."""
    untyped(command.facts)["only_within"] = tuple(gates)
    return command


def open_run(
    objective: str = "",
    tasks: terms.Tasks | None = None,
    policy: Policy | None = None,
    labels: Mapping[str, str] | None = None,
    trace_id: str | None = None,
) -> kinds.OpenRun:
    policy = DEFAULT_POLICY if policy is None else policy
    require("policy", policy, Policy)
    given = terms.RunTerms(objective=objective, tasks=tasks, labels=labels, trace_id=trace_id)  # type: ignore[arg-type]
    return _command("run.opened", given, {"policy": policy.to_dict(), "rules_version": RULES_VERSION})


def open_round(
    round: int,
    artifact: str | None = None,
    panel: Sequence[str] | None = None,
    tasks: terms.Tasks | None = None,
    content: str = "",
    number_draft: bool = False,
    authors: Sequence[str] = (),
    **more: Any,
) -> kinds.OpenRound:
    given = terms.RoundTerms(artifact=artifact, panel=panel, tasks=tasks, authors=authors, content=content, **more)  # type: ignore[arg-type]
    if not (facts := _in_round(round)):
        raise InvalidInput("open_round needs the number of the round, counted from 1.")
    if _flag("number_draft", number_draft):
        if artifact is not None:
            raise InvalidInput(f"number_draft=True names the artifact, so leave out artifact={artifact!r}.")
        facts["number_draft"] = True
    return _command("round.opened", given, facts)


def next_round(round: int) -> kinds.OpenRound:
    """The opening that an answer for this round implies."""
    return Command("round.opened", {"round": round}, {})


def record_check(check: Check, round: int | None = None) -> kinds.RecordCheck:
    require("check", check, Check)
    return _command("check.recorded", check, _in_round(round))


def submit_review(review: ReviewDecision, round: int | None = None, supersedes: bool = False) -> kinds.SubmitReview:
    require("A review", review, ReviewDecision)
    facts, prose = split_review(review, _in_round(round))
    if _flag("supersedes", supersedes):
        facts["supersedes"] = True
    return _sized(Command("review.submitted", facts, prose))


def failed_try(error: object, fields: Json) -> Json:
    """The fields with `error` as text."""
    if isinstance(error, UnreadableAnswer):  # It was paid for all the same.
        fields = fields | {name: value for name, value in error.usage.items() if fields.get(name) is None}
    if isinstance(error, BaseException):
        answer = f"\nThe answer: {error.answer}" if isinstance(error, UnreadableAnswer) else ""
        error = f"{type(error).__name__}: {error}{answer}".removesuffix(": ")[: limits.TEXT_LENGTH]
    return fields | {"error": error}


def record_review_error(
    reviewer_agent_id: str, error: str | BaseException = "", round: int | None = None, **fields: Any
) -> kinds.RecordError:
    fields = failed_try(error, fields)
    given = terms.ReviewError(reviewer_agent_id=reviewer_agent_id, **fields)
    return _command("review.errored", given, _in_round(round))


def close_round(round: int | None = None) -> kinds.CloseRound:
    return Command("round.close_requested", _in_round(round), {})


def pass_deadline() -> kinds.PassDeadline:
    return Command("deadline.passed", {}, {})


def record_human_decision(round: int | None = None, **fields: Any) -> kinds.RecordDecision:
    return _command("human.decided", terms.Ruling(**fields), _in_round(round))


def record_release(**fields: Any) -> kinds.RecordRelease:
    return _command("run.released", terms.Release(**fields), {})


def annotate(round: int | None = None, **fields: Any) -> kinds.Annotate:
    return _command("run.annotated", terms.Annotation(**fields), _in_round(round))


def reattribute(round: int | None = None, **fields: Any) -> kinds.Reattribute:
    return _command("rework.reattributed", terms.Correction(**fields), _in_round(round))


def waive(**fields: Any) -> kinds.Waive:
    return _command("exception.waived", terms.Waiver(**fields), {})


def from_model(event_type: InputType, model: Model | None, round: int | None) -> kinds.AnyCommand:
    """The command of any type that has nothing but its model's fields and a round."""
    facts = _in_round(round)
    return cast(kinds.AnyCommand, _command(event_type, model, facts) if model else Command(event_type, facts, {}))


def redact(by: str, reason: str) -> kinds.Redact:
    return _command("text.redacted", terms.Redaction(by=by, reason=reason), {})


def set_gate(policy: Policy, **fields: Any) -> kinds.SetGate:
    require("policy", policy, Policy)
    return _command("gate.set", terms.GateChange(**fields), {"policy": policy.to_dict()})
