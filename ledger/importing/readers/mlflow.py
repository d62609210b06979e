"""MLflow's traces with their feedback, a `Trace.to_json()` on each line."""

from collections.abc import Iterator
from typing import Any

from pydantic import AwareDatetime, Field

from ledger.files import filled_lines, json_object
from ledger.importing.readers.foreign import LONGEST_ITEM, Foreign, as_id, as_text
from ledger.importing.readers.grades import Graded
from ledger.importing.readers.reader import Read
from ledger.protocol import commands
from ledger.protocol.events.kinds import AnyCommand

_WAY_OUT = "Write each trace of MLflow 3 on a line, with its to_json()."


class _Source(Foreign):
    source_type: str = ""
    source_id: str | None = None


class _Feedback(Foreign):
    value: Any = None
    error: dict[str, Any] | None = None


class _Assessment(Foreign):
    assessment_name: str
    create_time: AwareDatetime
    assessment_id: str | None = None
    source: _Source = Field(default_factory=_Source)
    feedback: _Feedback | None = None  # An expectation has none.
    rationale: str | None = None
    overrides: str | None = None
    valid: bool | None = None

    @property
    def is_a_correction(self) -> bool:
        return bool(self.overrides) and self.source.source_type == "HUMAN"


class _Info(Foreign):
    trace_id: str
    request_time: AwareDatetime
    request_preview: str | None = None
    response_preview: str | None = None
    tags: dict[str, str | None] = Field(default_factory=dict)
    assessments: list[_Assessment] = Field(default_factory=list)


class _Trace(Foreign):
    info: _Info


class MLflow(Graded):
    signature = r'"info"\s*:\s*\{|"trace_location"\s*:'

    def items(self) -> Iterator[tuple[int, Any]]:
        with self.source.text() as file:
            yield from filled_lines(self.source.path, file, LONGEST_ITEM)

    def commands(self, item: Any) -> Read:
        info = _Trace.of(json_object(item), _WAY_OUT).info
        given = sorted((one for one in info.assessments if one.feedback), key=lambda one: one.create_time)
        corrected = {one.overrides for one in given if one.is_a_correction}
        # What a person corrected stays the vote. What a judge replaced does not.
        votes = [
            one
            for one in given
            if not one.is_a_correction and (one.valid is not False or one.assessment_id in corrected)
        ]
        answers = [self._answer(one) for one in votes]
        # Only one of a name can count, so that is an objection if there is one, and an error only for want of a vote.
        answers.sort(key=lambda answer: ("fail", "pass", None).index(answer.facts.get("verdict")))
        labels = {as_id(name): value for name, value in info.tags.items() if not name.startswith("mlflow.")}
        labels["trace_name"] = info.tags.get("mlflow.traceName")
        run_id, said = self.run(
            info.trace_id, info.request_preview, info.response_preview, None, labels, info.request_time, answers
        )
        return run_id, said + self._annotation([one for one in given if one.valid is not False])

    def _answer(self, one: _Assessment) -> AnyCommand:
        feedback, source = one.feedback or _Feedback(), one.source
        if feedback.error:
            failure = ": ".join(
                str(feedback.error[key]) for key in ("error_code", "error_message") if key in feedback.error
            )
            return self.answer(one.assessment_name, None, failure, one.create_time)
        model = as_id(source.source_id) if source.source_id and source.source_type == "LLM_JUDGE" else None
        return self.answer(one.assessment_name, feedback.value, one.rationale, one.create_time, model=model)

    def _annotation(self, standing: list[_Assessment]) -> list[AnyCommand]:
        """A person's fail is the trace's. Their pass is so only if nothing else stands against it."""
        if not (corrections := [one for one in standing if one.is_a_correction]):
            return []
        verdicts = [self._answer(one).facts.get("verdict") for one in corrections]
        all_pass = all(self._answer(one).facts.get("verdict") == "pass" for one in standing)
        notes = (
            f"{one.assessment_name}: {said}. {one.rationale or ''}"
            for one, said in zip(corrections, verdicts, strict=True)
        )
        last = corrections[-1]
        annotation = commands.annotate(
            1,
            verdict="fail" if "fail" in verdicts else "pass" if all_pass else None,
            by=as_id(last.source.source_id) if last.source.source_id else None,
            note=as_text("\n".join(map(str.strip, notes))),
        )
        return [commands.at(last.create_time, annotation)]
