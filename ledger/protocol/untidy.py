"""Reading a review's fields as models and people write them: by whole tokens, and never by guessing."""

import itertools
import json
import re
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from ledger.errors import InvalidInput
from ledger.protocol import limits
from ledger.protocol.fields import PROSE_FIELDS, quoted
from ledger.protocol.reviews import ReviewIssue

_YES = ("pass", "passed", "approve", "approved", "accept", "accepted", "true", "yes")
_NO = ("fail", "failed", "reject", "rejected", "false", "no")
_VERDICTS = dict.fromkeys(_YES, "pass") | dict.fromkeys(_NO, "fail")
_FLAGS = {"true": True, "yes": True, "false": False, "no": False}
_number = re.compile(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d{1,3})?)\s*(%?)", re.ASCII | re.IGNORECASE).fullmatch
_has_thousands = re.compile(r"[1-9]\d{0,2},\d{3}").fullmatch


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


def _letters(name: str) -> str:
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", name.casefold())


class Names:
    """Known field names, whatever their case and spacing."""

    def __init__(self, known: Iterable[str]) -> None:
        self._known = {_letters(name): name for name in known}
        self.sort = lru_cache(maxsize=256)(self._sort)

    def lookup(self, name: str) -> str | None:
        return self._known.get(_letters(name))

    def _sort(self, names: tuple[object, ...]) -> tuple[str | None, ...]:
        """The known name for each of a row's names. A near miss is an error, since it could drop a veto."""
        found = tuple(self.lookup(name) if isinstance(name, str) else None for name in names)
        for name, known in zip(names, found, strict=True):
            if known and found.count(known) > 1:
                raise InvalidInput(f"The field {known} appears twice. Keep one.")
            if not known and isinstance(name, str):
                absent = [letters for letters, field in self._known.items() if field not in found]
                for close in get_close_matches(_letters(name[:100]), absent, n=1, cutoff=0.79):
                    raise InvalidInput(
                        f"The field {quoted(name)} is unknown. If it means {self._known[close]}, spell it so; "
                        "if not, give it a name that is less alike."
                    )
        return found


def _token(value: Any) -> str | None:
    return str(value).strip().casefold() if isinstance(value, str | bool) else None


def _verdict(name: str, value: Any) -> str:
    if verdict := (type(value) is str and _VERDICTS.get(value)) or _VERDICTS.get(_token(value) or ""):
        return verdict
    shown = quoted(value) if not isinstance(value, dict | list) and len(quoted(value)) <= 30 else "not one word"
    raise InvalidInput(f"{name} is {shown}, but should be {'true or false' if name == 'approved' else 'pass or fail'}.")


def _flag(name: str, value: Any) -> Any:
    return _FLAGS.get(_token(value) or "", value)


def _choice(name: str, value: Any) -> Any:
    return re.sub(r"[\s-]", "_", value.strip().casefold()) if isinstance(value, str) else value


def _quantity(name: str, value: Any) -> Any:
    written = _number(value.strip()) if isinstance(value, str) and len(value) < 100 else None
    if not written:
        return value
    if name == "weight" and _has_thousands(written[1]):
        raise InvalidInput(
            f"weight is {value!r}, whose comma could mark decimals or thousands. Use four decimals, or none."
        )
    return float(Decimal(written[1].replace(",", ".")).scaleb(-2 if written[2] else 0))


def _whole(name: str, value: Any) -> Any:
    value = _quantity(name, value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _id(name: str, value: Any) -> Any:
    if isinstance(value, str):
        return value.strip()
    return str(value) if type(value) is int and value.bit_length() < 200 else value


def _list(name: str, value: Any) -> Any:
    if isinstance(value, str):
        if re.match(r"\s*\[\s*[\"'{\]\d]", value) and value.rstrip().endswith("]"):
            try:
                return _list(name, json_value(value))
            except InvalidInput as error:
                raise InvalidInput(f'{name} should be a JSON list, as in ["a", "b"]. {error}') from None
        if name in PROSE_FIELDS:
            return [value]
        if re.search(r"[,;|\n]|^\s*\[", value) or _token(value) in ("none", "null", "n/a", "-"):
            raise InvalidInput(f'{name} is {quoted(value)}, which is not clearly one item. Write ["a", "b"] or [].')
        return [value.strip()]
    if isinstance(value, list | tuple) and name not in PROSE_FIELDS and len(value) <= limits.LIST_LENGTH:
        return [_id(name, item) for item in value]
    return value


_ISSUE_NAMES = Names(ReviewIssue.model_fields)


def _issues(name: str, value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith("["):
        value = json_value(value)
    if not isinstance(value, list | tuple) or len(value) > limits.LIST_LENGTH:
        return value
    issues = []
    for issue in value:
        if isinstance(issue, Mapping):
            issue, unknown = tidy(issue, _ISSUE_NAMES)
            if unknown:
                raise InvalidInput(f"issues: an issue has no field {quoted(next(iter(unknown)))}.")
        issues.append(issue)
    return issues


_READERS: dict[str, Callable[[str, Any], Any]] = {
    **dict.fromkeys(("verdict", "approved"), _verdict),
    **dict.fromkeys(("confidence", "weight"), _quantity),
    **dict.fromkeys(("root_cause", "mode", "method", "on_exhausted"), _choice),
    **dict.fromkeys(("blocking", "supersedes", "require_full_panel"), _flag),
    **dict.fromkeys(("run_id", "reviewer_agent_id", "source_task_id", "artifact", "model", "prompt_id"), _id),
    **dict.fromkeys(("id", "task_id", "severity", "criterion", "by"), _id),
    **dict.fromkeys(("evidence", "failed_criteria", "affected_tasks", "recommended_rework", "sources"), _list),
    **dict.fromkeys(("resolved_issue_ids", "missing_evidence_ids", "requested_changes", "required_checks"), _list),
    **dict.fromkeys(("round", "min_reviewers", "max_review_cycles", "patience"), _whole),
    "issues": _issues,
}


def tidy(row: Mapping[Any, Any], names: Names) -> tuple[dict[str, Any], dict[Any, Any]]:
    """The known fields, ready for a strict constructor, and the unknown ones. Nulls and blanks are left out."""
    if len(row) > limits.LIST_LENGTH:
        raise InvalidInput(f"There are {len(row):,} fields, and the limit is {limits.LIST_LENGTH:,}.")
    fields: dict[str, Any] = {}
    unknown = {}
    for name, (given, value) in zip(names.sort(tuple(row)), row.items(), strict=True):
        if value is None or (type(value) is str and (not value or value.isspace())):
            continue
        if name is None:
            unknown[given] = value
        else:
            fields[name] = _READERS[name](name, value) if name in _READERS else value
    if (approved := fields.pop("approved", None)) and fields.setdefault("verdict", approved) != approved:
        raise InvalidInput(f"verdict says {fields['verdict']} and approved says {approved}. They must agree.")
    return fields, unknown
