"""Reading a model's answer, or a peer's message, as a review."""

import re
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

_NAMES = Names({*ReviewDecision.model_fields, "approved", "type"}.difference(_IGNORED))
_IGNORED_NAMES = Names(_IGNORED)


def parse_answer(answer: object, reviewer_agent_id: str, known: dict[str, Any]) -> ReviewDecision:
    # The caller's own mistake is no fault of the reviewer's, so it is not an UnreadableAnswer.
    ReviewDecision(verdict="fail", reviewer_agent_id=reviewer_agent_id, **known)
    try:
        said = {key: value for key, value in _object(answer).items() if not _IGNORED_NAMES.lookup(str(key))}
        fields, unknown = tidy(said, _NAMES)
        if (kind := fields.pop("type", "review_decision")) != "review_decision":
            raise InvalidInput(f"type is {quoted(kind)}, not 'review_decision'.")
        for name, value in unknown.items():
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
        raise UnreadableAnswer(
            f"The answer of {reviewer_agent_id!r} is unclear. {error} Ask again, or pass this to record_review_error."
        ) from None


def _object(answer: object) -> Mapping[Any, Any]:
    if isinstance(answer, bytes):
        answer = answer.decode(errors="replace")
    if isinstance(answer, str):
        if len(answer) > limits.INPUT_BYTES:
            raise InvalidInput(f"It has {len(answer):,} characters, and the limit is {limits.INPUT_BYTES:,}.")
        answer = json_value(_unfenced(answer.removeprefix("\ufeff").strip()))
    if not isinstance(answer, Mapping):
        raise InvalidInput(f"It is a {type(answer).__name__}, not a JSON object.")
    return answer


def _unfenced(text: str) -> str:
    before, _, rest = text.partition("```")
    inside, fence, after = rest.rpartition("```")
    if not fence or text.startswith("{"):
        return text
    if "{" in before or "{" in after:
        raise InvalidInput("It has JSON outside its code fence too.")
    return re.sub(r"\A[A-Za-z]*", "", inside)


def answer_schema() -> dict[str, Any]:
    schema = ReviewDecision.model_json_schema()
    for name in _PROVENANCE:
        del schema["properties"][name]
    schema["required"] = ["verdict"]
    # Not every regular expression engine knows Unicode classes.
    return _without_patterns(schema)  # type: ignore[no-any-return]


def _without_patterns(node: Any) -> Any:
    if isinstance(node, dict):
        return {key: _without_patterns(value) for key, value in node.items() if key != "pattern"}
    return [_without_patterns(item) for item in node] if isinstance(node, list) else node
