"""JSON, with errors that name the cause."""

import itertools
import json
import re
from typing import Any

from ledger.errors import InvalidInput
from ledger.protocol.fields import quoted


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        keys = sorted(key for key, _ in pairs)
        twice = next(key for key, following in itertools.pairwise(keys) if key == following)
        raise InvalidInput(f"The key {quoted(twice)} appears twice. Keep one.")
    return found


# The standard library's decoder, because it alone reports a repeated key and lets a lone surrogate through.
JSON = json.JSONDecoder(object_pairs_hook=_unique_keys, strict=False)


def json_value(text: str) -> Any:
    try:
        return JSON.decode(text)
    except InvalidInput:
        raise
    except json.JSONDecodeError as error:
        raise InvalidInput(f"This is not valid JSON: {error.msg} (character {error.pos + 1}).") from None
    except (RecursionError, ValueError):
        raise InvalidInput("This JSON is nested too deeply, or holds a number that is too long.") from None


_TOKENS = re.compile(
    r"""(?P<string>"(?:[^"\\]|\\.)*+"?)|(?<=[{\[,:\s])'(?P<single>(?:[^'\\]|\\.)*+)'(?=\s*[,:}\]])"""
    r"|(?P<comma>,(?=\s*[}\]]))|(?P<word>\b[A-Za-z_]\w*+)(?P<key>(?=\s*:))?|[{}]",
    re.DOTALL,
)
_FROM_PYTHON = {"True": "true", "False": "false", "None": "null"}


def python_value(text: str) -> Any:
    """JSON, or a list, tuple or dict as Python prints it."""
    text = text.strip()
    if text.startswith("(") and text.endswith(")"):
        text = f"[{text[1:-1]}]"
    mended, end = object_at(wrapped := f'{{"value": {text}}}', 0)
    if end < len(wrapped) or len(found := json_value(mended)) > 1:
        raise InvalidInput("There is more after its end.")
    return found["value"]


def object_at(text: str, start: int) -> tuple[str, int]:
    """The object that starts here, and its end. It mends a last comma, bare keys and Python's spellings."""
    parts: list[str] = []
    depth, copied = 0, start
    for token in _TOKENS.finditer(text, start):
        spelt = token[0]
        if token["single"] is not None:
            spelt = '"' + re.sub(r'\\.|"', lambda c: {'"': '\\"', "\\'": "'"}.get(c[0], c[0]), token["single"]) + '"'
        elif token["comma"]:
            spelt = ""
        elif token["word"]:
            spelt = f'"{spelt}"' if token["key"] is not None else _FROM_PYTHON.get(spelt, spelt)
        parts += (text[copied : token.start()], spelt)
        copied = token.end()
        if not (depth := depth + (spelt == "{") - (spelt == "}")):
            return "".join(parts), copied
    raise InvalidInput("It was cut off inside a JSON object.")
