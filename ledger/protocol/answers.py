"""Reading a model's answer, or a peer's message, as a review."""

import re
import reprlib
from collections.abc import Mapping
from typing import Any

from ledger.errors import InvalidInput, UnreadableAnswer
from ledger.protocol import limits
from ledger.protocol.fields import quoted
from ledger.protocol.reviews import ReviewDecision
from ledger.protocol.untidy import Names, json_value, tidy

# A message's envelope, and what a reviewer may not say about itself.
_IGNORED = ("run_id", "round", "reviewer_agent_id", "weight")
# What models call their summary.
_REMARKS = frozenset({"reason", "reasoning", "rationale", "explanation", "comment", "comments", "notes", "feedback"})
# Known to the caller, so a model is not asked for them.
_PROVENANCE = ("reviewer_agent_id", "weight", "artifact", "model", "prompt_id", "mode")

_objection = re.compile(r"\b(fail(s|ed)?|reject(ed)?|not (pass|approve|accept|ship)\w*)\b", re.IGNORECASE).search

_KEPT = 20_000  # characters of an unreadable answer, for the person who must decide
_bounded = reprlib.Repr()
_bounded.maxstring = _bounded.maxother = _KEPT
_bounded.maxdict = _bounded.maxlist = 20
_bounded.maxlevel = 3

_NAMES = Names({*ReviewDecision.model_fields, "approved", "type"}.difference(_IGNORED))
_IGNORED_NAMES = Names(_IGNORED)


def parse_answer(answer: object, reviewer_agent_id: str, known: dict[str, Any]) -> ReviewDecision:
    # The caller's own mistake is no fault of the reviewer's, so it is not an UnreadableAnswer.
    ReviewDecision(verdict="fail", reviewer_agent_id=reviewer_agent_id, **known)
    try:
        whole, around = _object(answer)
        said = {key: value for key, value in whole.items() if not _IGNORED_NAMES.lookup(str(key))}
        fields, unknown = tidy(said, _NAMES)
        if (kind := fields.pop("type", "review_decision")) != "review_decision":
            raise InvalidInput(f"type is {quoted(kind)}, not 'review_decision'.")
        if fields.get("verdict") == "pass" and _objection(around):
            raise InvalidInput("It passes inside its code fence, and speaks of failing outside it.")
        for name, value in (*unknown.items(), *([("notes", around)] if around else [])):
            summary = fields.get("summary", "")
            if str(name).casefold() in _REMARKS and isinstance(value, str) and isinstance(summary, str):
                fields["summary"] = f"{summary}\n{value}" if summary else value
            elif value not in ([], {}):
                raise InvalidInput(f"The field {quoted(name)} is unknown, and could hold an objection.")
        if "artifact" in fields and known.get("artifact"):
            # An answer about another artifact must stay one, so that the ledger can set it aside as stale.
            known = known | {"artifact": fields["artifact"]}
        return ReviewDecision(**(fields | known), reviewer_agent_id=reviewer_agent_id)
    except InvalidInput as error:
        unreadable = UnreadableAnswer(f"The answer of {reviewer_agent_id!r} is unclear. {error}")
        unreadable.answer = (answer if isinstance(answer, str) else _bounded.repr(answer))[:_KEPT]
        raise unreadable from None


def _object(answer: object) -> tuple[Mapping[Any, Any], str]:
    """The answer's object, and any words around its code fence."""
    around = ""
    if isinstance(answer, bytes):
        answer = answer.decode(errors="replace")
    if isinstance(answer, str):
        if len(answer) > limits.INPUT_BYTES:
            raise InvalidInput(f"It has {len(answer):,} characters, and the limit is {limits.INPUT_BYTES:,}.")
        inside, around = _unfenced(answer.removeprefix("\ufeff").strip())
        answer = json_value(inside)
    if not isinstance(answer, Mapping):
        raise InvalidInput(f"It is a {type(answer).__name__}, not a JSON object.")
    return answer, around


def _unfenced(text: str) -> tuple[str, str]:
    before, _, rest = text.partition("```")
    inside, fence, after = rest.rpartition("```")
    if not fence or text.startswith("{"):
        return text, ""
    if "{" in before or "{" in after:
        raise InvalidInput("It has JSON outside its code fence too.")
    return re.sub(r"\A[A-Za-z]*", "", inside), f"{before.strip()} {after.strip()}".strip()


_DESCRIPTIONS = {
    "evidence": "What the verdict rests on.",
    "failed_criteria": "The names of the criteria that were not met.",
    "affected_tasks": "The ids of the tasks that a failure touches. Naming one is a veto.",
    "recommended_rework": "The ids of the tasks to do again. Say what to change in requested_changes.",
    "resolved_issue_ids": "The ids of earlier issues that are now fixed.",
    "missing_evidence_ids": "The ids of evidence that was cited and does not exist.",
    "source_task_id": "The id of the task in which the defect began.",
    "sources": "What was read for this review.",
}


def answer_schema() -> dict[str, Any]:
    schema = ReviewDecision.model_json_schema()
    for name in _PROVENANCE:
        del schema["properties"][name]
    for name, description in _DESCRIPTIONS.items():
        schema["properties"][name]["description"] = description
    schema["required"] = ["verdict"]
    # Not every regular expression engine knows Unicode classes.
    return _without_patterns(schema)  # type: ignore[no-any-return]


def _without_patterns(node: Any) -> Any:
    if isinstance(node, dict):
        return {key: _without_patterns(value) for key, value in node.items() if key != "pattern"}
    return [_without_patterns(item) for item in node] if isinstance(node, list) else node
