"""Fitting what came with a verdict into the fields of a review.

What does not fit joins the summary. If it could hold an objection, it makes a pass unreadable.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from ledger.errors import InvalidInput
from ledger.protocol import limits
from ledger.protocol.fields import RESERVATIONS, SEE_TEXT, Spelling, Trait, quoted
from ledger.protocol.loose.json_text import json_value
from ledger.protocol.loose.messages import as_json, as_plain
from ledger.protocol.loose.names import letters
from ledger.protocol.loose.refusals import has_a_stray_fail, holds_a_veto, refuses, sets_a_condition
from ledger.protocol.loose.shapes import Answer
from ledger.protocol.loose.values import reader_of
from ledger.protocol.loose.verdicts import verdict_of
from ledger.protocol.model import Model, descriptions, fits

_ENVELOPE = ("runid", "round")  # of a peer's message
_is_remark = re.compile(
    "(?:overall|final|review|quality|additional)?(?:reason(?:s|ing)?|rationale|explanation|justification|analysis"
    "|(?<=.)summary"
    "|thoughts?|thinking|assessment|comments?|notes?|remarks?|feedback|observations|strengths|suggestions?"
    "|recommendations|nits|score|rating)"
    "|理由|原因|说明|分析|总结|建议|评分|意见|评语"
).fullmatch
_is_nothing = re.compile(r"(?:none|null|nil|n/?a|-|no issues(?: found)?|无|没有|\[\])?\.?", re.IGNORECASE).fullmatch
_is_minor = re.compile(
    r"\W*(?:nit(?:pick)?|minor|low|info(?:rmational)?|suggestion|note|optional|trivial|style|consider|non.?blocking"
    r"|nice.to.have|should.fix)(?:$|\s*[:\])])",
    re.IGNORECASE,
).match
_is_grave = re.compile(
    "(?<!non)block|must|critical|major|severe|violat|vulnerab|defect|bug|problem|concern|object(?:ion)|condition"
    "|requir\\w*change|needs|unmet|missing|errors?$|fail(?:ed|ures?)"
).search
_is_sentence = re.compile(r"\S(?:\s++\S++){3}|\s.{0,200}[.!?]$|: |[\n，。；]|[\u3040-\u9fff]\w{9}").search
# What models call the fields of an issue.
_IN_AN_ISSUE = {
    **dict.fromkeys(("category", "type", "rule"), "criterion"),
    **dict.fromkeys(
        ("file", "path", "line", "location", "title", "description", "message", "issue", "problem"), "subject"
    ),
    **dict.fromkeys(("suggestion", "fix", "recommendation"), "requested_change"),
    **dict.fromkeys(("level", "priority"), "severity"),
}


def _is_filled(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_is_filled, value))
    return not (value is None or value == {} or (isinstance(value, str) and _is_nothing(value.strip())))


def _text(value: Any) -> str:
    return (value if isinstance(value, str) else as_json(value))[: limits.TEXT_LENGTH]


def _items(value: Any) -> list[Any]:
    if isinstance(value, str) and value.lstrip().startswith("["):
        with suppress(InvalidInput):
            value = json_value(value)
    return [item for item in (value if isinstance(value, list | tuple) else [value]) if _is_filled(item)]


def _may_object(key: object, value: Any, is_nested: bool = False) -> bool:
    """Of a field that we do not know. Figures, short words and what is marked as minor do not."""
    name = letters(str(key)[:80])
    if isinstance(value, Mapping):
        severity = value.get("severity") or value.get("priority")
        inner = () if severity else (_may_object(*item, is_nested=True) for item in value.items())
        return bool(severity and not _is_minor(str(severity))) or any(inner) or bool(value and _is_grave(name))
    if isinstance(value, list | tuple):
        return any(_may_object(key, item, is_nested) or (name == "findings" and not _is_graded(item)) for item in value)
    is_a_fail = verdict_of(value) == "fail" and (
        value not in (False, "no") or re.search("pass|ok|safe|met|valid|correct|ready|merge", name)
    )
    is_prose = isinstance(value, str) and not is_nested and _is_sentence(value) and not _is_remark(name)
    return bool(_is_filled(value) and (is_a_fail or is_prose or (value and _is_grave(name))))


def _is_graded(finding: Any) -> bool:
    return isinstance(finding, Mapping) and bool(finding.keys() & {"severity", "priority"})


def _read(model: type[Model], name: str, value: Any) -> Any:
    """The value as that field, or None if it does not fit. A sentence is no name: a fact cannot be redacted."""
    field = descriptions(model)[name]
    with suppress(InvalidInput):
        value = reader(name, value) if (reader := reader_of(field)) else value
        if fits(model, name, value) and not any(isinstance(v, str) and _is_sentence(v) for v in _items(value)):
            return value
    return None


class Findings:
    def __init__(self, model: type[Model], answer: Answer) -> None:
        self._model, self._answer, self._passes = model, answer, answer.vote != "fail"
        self._summary: list[str] = []

    def fields(self) -> dict[str, Any]:
        described = descriptions(self._model)
        names = {letters(name): name for name in described if not _is_remark(name)}
        said = {key: value for key, value in self._answer.fields.items() if _is_filled(value)}
        is_message = said.get("type") == "review_decision"
        fields: dict[str, Any] = {"verdict": "pass" if self._passes else "fail"}
        for key, value in said.items():
            spelt = letters(str(key)[:80])
            name = names.get(spelt)
            if (
                spelt in _ENVELOPE
                or (is_message and key == "type")
                or (name and Trait.CALLER_ONLY in described[name].traits)
            ):
                continue
            if name == "summary":
                self._summary.insert(0, _text(value))
            elif name is None and _is_remark(spelt) and isinstance(value, str):
                self._summary.append(value)
            elif name is None and (_is_remark(spelt) or not (key == "type" or _may_object(key, value))):
                self._summary.append(f"{key}: {_text(value)}")
            elif name is None or name in fields:
                self._misfit(key, value)
            elif (read := self._field(name, value)) is not None:
                fields[name] = read
        remarks = "\n".join(self._summary)
        if self._answer.vote == "conditional" or (self._passes and sets_a_condition(remarks)):
            fields["failed_criteria"] = [*fields.get("failed_criteria", ()), "conditions"][-limits.LIST_LENGTH :]
        blocks = any(issue["blocking"] for issue in fields.get("issues", ()))
        objects = blocks or not self._passes or fields.keys() & RESERVATIONS
        if objects and not is_message:  # These two would set it aside.
            self._summary += (f"{name}: {fields.pop(name)}" for name in ("artifact", "mode") if name in fields)
        if self._passes and (refuses(remarks) or (has_a_stray_fail(remarks) and not objects)):
            raise InvalidInput("It passes, and its remarks refuse.")
        summary = "\n".join(filter(None, (*self._summary, self._answer.words)))
        if not (self._passes or blocks or fields.get("affected_tasks")) and holds_a_veto(summary):
            fields["affected_tasks"] = [SEE_TEXT]  # It came in a form that fits no field, and is a veto all the same.
        return fields | {"summary": summary[: limits.TEXT_LENGTH]}

    def _misfit(self, key: object, value: Any) -> None:
        if self._answer.vote == "pass":
            raise InvalidInput(
                f"It passes, and its field {quoted(key)} is unknown or does not fit, so it could hold an objection."
            )
        self._summary.append(f"{key}: {_text(value)}")

    def _field(self, name: str, value: Any) -> Any:
        field = descriptions(self._model)[name]
        if field.spelling is Spelling.LIST:
            items = _items(value)
            if len(items) > limits.LIST_LENGTH:
                self._misfit(name, items[limits.LIST_LENGTH :])
                del items[limits.LIST_LENGTH :]
            if field.item_model:
                return [self._issue(field.item_model, as_plain(item)) for item in items]
            return (
                list(map(_text, items))
                if Trait.PROSE in field.traits
                else list(dict.fromkeys(self._names(name, items)))
            )
        if field.spelling is Spelling.SHARE and type(value) in (int, float) and 10 < value <= 100:
            value /= 100  # Up to 10, it could be on any scale.
        if (read := _read(self._model, name, value)) is None:
            if Trait.PROVENANCE in field.traits and name != "artifact" and name != "mode":
                self._summary.append(f"{name}: {_text(value)}")
            else:
                self._misfit(name, value)
        return read

    def _names(self, name: str, items: list[Any]) -> Iterator[str]:
        for item in items:
            is_one = not (isinstance(item, str) and re.search(r"[,;]\s", item))
            if is_one and (read := _read(self._model, name, [item])):
                yield read[0]
            else:
                self._summary.append(f"{name}: {_text(item)}")
                yield SEE_TEXT

    def _issue(self, model: type[Model], given: Any) -> dict[str, Any]:
        names = {letters(name): name for name in descriptions(model)}
        issue: dict[str, Any] = {}
        texts: dict[str, list[str]] = {"subject": [], "requested_change": []}
        said = given if isinstance(given, Mapping) else {"description": given}
        # Its own names come before what stands in for them.
        for key, value in sorted(said.items(), key=lambda item: letters(str(item[0])) not in names):
            spelt = letters(str(key))
            name = names.get(spelt) or _IN_AN_ISSUE.get(spelt)
            if not _is_filled(value):
                continue
            if name in texts:
                texts[name].append(f"line {_text(value)}" if spelt == "line" else _text(value))
            elif name and name not in issue and (read := _read(model, name, value)) is not None:
                issue[name] = read
            elif self._passes and (name is None or name == "blocking") and not _is_remark(spelt):
                self._misfit(key, value)
            else:
                texts["subject"].append(_text(value) if name == "criterion" else f"{key}: {_text(value)}")
                if name == "task_id":
                    issue[name] = SEE_TEXT
        prose = {name: ": ".join(parts)[: limits.TEXT_LENGTH] for name, parts in texts.items()}
        is_minor = self._passes and _is_minor(issue.get("severity") or ("" if said is given else prose["subject"]))
        return {"criterion": SEE_TEXT, "blocking": not is_minor or bool(refuses(prose["subject"]))} | issue | prose
