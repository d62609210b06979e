"""What a model said, out of an SDK's message or result."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from itertools import groupby
from typing import Any

from pydantic import BaseModel

from ledger.errors import InvalidInput

# Where OpenAI, Anthropic, Gemini, LangChain and pydantic-ai keep text and tool calls, in the order of speaking.
_HOLDERS = (
    "raw", "choices", "candidates", "steps", "outputs", "output", "message", "content", "parts", "text", "tool_calls",
    "invalid_tool_calls", "function", "function_call", "functionCall", "arguments", "args",
)  # fmt: skip
_MARKS = {
    "role", "type", "choices", "candidates", "object", "kind", "part_kind", "name", "model", "finish_reason",
    "parsing_error", "steps", "outputs",
}  # fmt: skip
_ENDINGS = ("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason", "status")
_COMPLETE = {
    "stop", "end_turn", "stop_sequence", "tool_use", "tool_call", "tool_calls", "function_call", "completed", "success",
    "requires_action",
}  # fmt: skip
# By its type, role or phase: thinking, what others said, and a tool that the provider ran.
_is_not_its_word = re.compile(
    r"think|thought|reasoning|commentary|^(?:tool|user|human|system|developer)$|[_-](?:input|prompt|result|return)$"
    r"|call_output$|^mcp|server_tool|builtin|(?<!function)(?<!tool)_call$"
).search
_does_other_work = re.compile(
    "(?<![a-z])(?:list|get|search|find|fetch|query|read|load|filter|lookup|count|view|request|update|merge|run)(?![a-z])"
).search
_is_named_like_a_review = re.compile(
    "review|verdict|answer|final_result|decision|judg|evaluat|assess|grade|output"
).search
_COUNTS = (
    "total_tokens", "total_token_count", "input_tokens", "output_tokens", "cache_read_input_tokens",
    "cache_creation_input_tokens",
)  # fmt: skip


def as_plain(value: Any) -> Any:
    """One level of an object, as a mapping. A field that was never set was not said."""
    if isinstance(value, BaseModel):
        return {name: item for name, item in value if name in value.model_fields_set or name in ("type", "role")}
    if not is_dataclass(value) or isinstance(value, type):
        return value
    if hasattr(value, "output"):  # an agent's result
        return {
            "output": value.output,
            "finish_reason": getattr(getattr(value, "response", None), "finish_reason", None),
        }
    return {field.name: getattr(value, field.name) for field in fields(value)}


def is_message(value: Mapping[Any, Any]) -> bool:
    holders = value.keys() & {*_HOLDERS, "input", "refusal"}
    return bool(holders) and (bool(_MARKS & value.keys()) or holders == value.keys() - {"input"})


def said_in(message: Mapping[Any, Any]) -> str:
    """Its own final words, and the arguments of a call that gives a review. Some SDKs hold a call twice."""
    pieces = list(_pieces(message))
    if None in pieces and not any(piece and piece.startswith("{") for piece in pieces[pieces.index(None) :]):
        raise InvalidInput("It stopped to call a tool, and has not given its answer yet.")
    return "\n\n".join(dict.fromkeys(filter(None, pieces)))


def _pieces(value: Any) -> Iterator[str | None]:
    """None stands for a call to some other tool."""
    value = as_plain(value)
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple):
        parts = list(map(as_plain, value))
        turns = [
            isinstance(part, Mapping) and part.get("role", part.get("type")) in ("user", "human") for part in parts
        ]
        del parts[: max((place for place, is_asked in enumerate(turns) if is_asked), default=0)]  # a whole history
        # Gemini's parts, and a text with citations, may break anywhere.
        is_one_text = any(isinstance(part, Mapping) and (part.get("citations") or "type" not in part) for part in parts)
        for is_text, some in groupby(parts, lambda part: isinstance(part, Mapping) and "text" in part):
            pieces = (piece for part in some for piece in _pieces(part))
            yield from ["".join(filter(None, pieces))] if is_text and is_one_text else pieces
    elif isinstance(value, Mapping):
        kinds = [str(value.get(key)) for key in ("type", "part_kind", "role", "phase")]
        if value.get("thought") or any(map(_is_not_its_word, kinds)) or ("function" in kinds and "content" in value):
            return
        _require_an_end(value)
        if _calls_another_tool(value):
            yield None
            return
        for key in (*_HOLDERS, *["input"] * (value.get("type") == "tool_use")):
            held = as_plain(value.get(key))
            is_answer = key in ("arguments", "args", "input", "output") and isinstance(held, Mapping)
            yield from [as_json(held)] if is_answer else _pieces(held)


def _calls_another_tool(part: Mapping[Any, Any]) -> bool:
    name = str(part.get("name") or part.get("tool_name") or "")
    if not (name and (arguments := [part[key] for key in ("arguments", "args", "input") if key in part])):
        return False
    name = re.sub("(?<=[a-z])(?=[A-Z])", "_", name[:100]).lower()
    has_a_verdict = re.search(r'"(?:verdict|approved)\\?"\s*:', as_json(arguments))
    return bool(_does_other_work(name)) or not (has_a_verdict or _is_named_like_a_review(name))


def _require_an_end(message: Mapping[Any, Any]) -> None:
    for part in (message, message.get("response_metadata"), message.get("additional_kwargs")):
        if isinstance(part, Mapping):
            if part.get("refusal"):
                raise InvalidInput("The model refused to answer.")
            for ending in filter(None, map(part.get, _ENDINGS)):
                if (said := str(getattr(ending, "value", ending)).casefold()) not in _COMPLETE:
                    raise InvalidInput(f"It was cut off ({said[:30]!r}).")


def as_json(value: Any) -> str:
    def plain(item: Any) -> Any:
        return (
            found if (found := as_plain(item)) is not item else dict(item) if isinstance(item, Mapping) else str(item)
        )

    return json.dumps(value, default=plain, ensure_ascii=False, skipkeys=True)


def known_of(answer: object) -> dict[str, Any]:
    """What an SDK says of its call: the model, and the tokens used. A model's own text or JSON is never asked."""
    if isinstance(answer, Mapping) and not (answer.keys() & {"choices", "candidates", "role", "object", "steps"}):
        return {}
    usage = _first_of(answer, "usage", "usage_metadata")
    total, gemini_total, *parts = (_first_of(usage, name) for name in _COUNTS)
    tokens = total or gemini_total or sum(part for part in parts if type(part) is int)
    model = _first_of(
        _first_of(answer, "response", "response_metadata") or answer, "model_name", "model", "model_version"
    )
    return {
        "tokens": tokens if type(tokens) is int and tokens > 0 else None,
        **({"model": model} if isinstance(model, str) and re.fullmatch(r"[!-~]{1,200}", model) else {}),
    }


def _first_of(holder: object, *names: str) -> Any:
    found = (holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None) for name in names)
    return next(filter(None, found), None)
