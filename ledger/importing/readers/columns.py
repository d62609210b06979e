"""What the readers of tables share: renamed columns, blank cells, times and labels."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from functools import lru_cache
from time import time as now
from typing import Any, ClassVar

from pydantic import AwareDatetime, TypeAdapter

from ledger.errors import InvalidInput
from ledger.files import json_object
from ledger.importing.readers.foreign import terms
from ledger.importing.readers.grades import score_in, verdict_for
from ledger.importing.readers.reader import Read, Reader
from ledger.importing.tables import read_rows
from ledger.protocol import commands, times
from ledger.protocol.events.kinds import AnyCommand
from ledger.protocol.fields import Count, Id, check_id, quoted
from ledger.protocol.loose.json_text import python_value
from ledger.protocol.loose.names import letters
from ledger.protocol.loose.rows import RowReader, is_blank
from ledger.protocol.loose.values import read_verdict
from ledger.protocol.loose.verdicts import verdict_of

TIMES = ("occurred_at", "created_at", "timestamp")
OF_ANY_ROW: dict[str, object] = {"run_id": Id, "round": Count}
GRADES: dict[str, object] = {"verdict": object, "approved": object}
OPTIONAL: dict[str, object] = {"author": Id, "labels": object, **dict.fromkeys(TIMES, object)}

_label = re.compile(r"\s*labels?\s*[.:]\s*(.*\S)\s*", re.IGNORECASE).fullmatch
_is_a_number = re.compile(r"\d+(\.\d*)?").fullmatch
_EPOCH = TypeAdapter(AwareDatetime)  # It tells seconds from milliseconds.
_NOT_RECORDS = 'Each row should be one object. From pandas, save with to_json(orient="records").'


@lru_cache(maxsize=256)
def _renamed(names: tuple[str, ...], columns: tuple[tuple[str, str], ...]) -> list[str]:
    """A column that is left out, or whose name another takes, gets one that no field has."""
    fields = {letters(column): field for field, column in columns if column}
    given = set(map(letters, names))
    taken = {letters(field) for field, column in columns if not column or letters(column) in given}
    return [fields.get(letters(name)) or (f"{name} (left out)" if letters(name) in taken else name) for name in names]


class Columns(Reader):
    signature = r"(?i)run[ _-]?id|verdict|\APAR1|\APK"
    fields: ClassVar[RowReader]

    def keys(self) -> Sequence[str]:
        """The columns by which its header is known."""
        return [
            *(column for field, column in self.options.columns.items() if letters(field) == "runid" and column),
            "run_id",
        ]

    def required(self) -> Iterable[str]:
        for field in self.options.columns:
            if not (self.has_field(field) or _label(field)):
                raise InvalidInput(f"There is no field {field!r}. Name ours first, as in --column run_id=ticket.")
        return filter(None, self.options.columns.values())

    def has_field(self, name: str) -> bool:
        return bool(self.fields.names.lookup(name))

    def items(self) -> Iterator[tuple[int, Any]]:
        unmet, names = {letters(name): name for name in self.required()}, None
        for line, row in read_rows(self.source, self.keys()):
            if unmet:
                with suppress(InvalidInput):  # Checking will name the line.
                    names = list(self._object(row))
                    unmet = {spelt: name for spelt, name in unmet.items() if spelt not in map(letters, names)}
            yield line, row
        if unmet and names:
            raise InvalidInput(f"{self.source.path} has no column {min(unmet.values())!r}. It has {names[:30]}.")

    @staticmethod
    def _object(row: Any) -> dict[str, Any]:
        if type(row) is dict:
            return row
        if not isinstance(row, str) or row.strip() == "{":
            raise InvalidInput(_NOT_RECORDS)
        return json_object(row)

    def renames(self, row: dict[str, Any]) -> tuple[tuple[str, str], ...]:
        return tuple(self.options.columns.items())

    def cells(self, item: Any) -> dict[str, Any]:
        row = self._object(item)
        if self.options.columns:
            return dict(zip(_renamed(tuple(row), self.renames(row)), row.values(), strict=True))
        return row

    def commands(self, item: Any) -> Read | None:
        row = self.cells(item)
        try:
            return self._read(*self.fields.read(row))
        except InvalidInput:
            if all(isinstance(value, dict | list) for value in row.values()):
                raise InvalidInput(_NOT_RECORDS) from None
            raise

    def _read(self, fields: dict[str, Any], unknown: dict[str, Any]) -> Read | None:
        if "run_id" not in fields:
            if not fields and not unknown:
                return None
            raise InvalidInput(f"run_id is missing. Each row needs one, and this has {quoted([*fields, *unknown])}.")
        run_id, when, said = fields.pop("run_id"), None, list[AnyCommand]()
        if unknown or not OPTIONAL.keys().isdisjoint(fields):
            when, said = self._time(fields), self.terms_of(fields, unknown)
        said += self.said(fields, unknown)
        if unknown:
            self.ignored |= dict.fromkeys(unknown)
        for command in said if when else ():
            commands.timed(when, command)
        return run_id, said

    @abstractmethod
    def said(self, fields: dict[str, Any], unknown: dict[str, Any]) -> list[AnyCommand]:
        """The row's commands. What it takes out of `unknown` is not reported as ignored."""

    def terms_of(self, fields: dict[str, Any], unknown: dict[str, Any]) -> list[AnyCommand]:
        author, labels = fields.pop("author", None), _labels(fields, unknown)
        tasks = {} if author is None else {"work": check_id("author", author)}
        return [terms("", tasks, labels)] if tasks or labels else []

    def _time(self, fields: dict[str, Any]) -> str | None:
        given = {name: fields.pop(name) for name in TIMES if name in fields}
        if "occurred_at" in given:
            return self._moment("occurred_at", given["occurred_at"])
        moments = {self._moment(name, value) for name, value in given.items()}
        if len(moments) > 1:
            raise InvalidInput("created_at and timestamp differ. Choose one, as in --column occurred_at=timestamp.")
        return moments.pop() if moments else None

    def _moment(self, name: str, value: Any) -> str:
        try:
            if isinstance(value, date):
                moment = value if isinstance(value, datetime) else datetime.combine(value, time())
            elif _is_a_number(text := str(value).strip()) and float(text) > 1e8:
                moment = _EPOCH.validate_python(text)
                if not 1e9 < moment.timestamp() < now() + 86_400:  # as 202603011430 would be
                    raise ValueError
            else:
                moment = datetime.fromisoformat(re.sub(" ?(UTC|GMT|Z)$", "+00:00", text.upper()))
        except ValueError:
            raise InvalidInput(
                f"{name} is {quoted(value)}, but should be a time such as 2026-03-01T14:30:00Z, or a past Unix time. "
                f"To leave it out, give --column {name}=."
            ) from None
        if not (moment.tzinfo or self.options.timezone):
            raise InvalidInput(
                f"{name} is {quoted(str(value))}, which has no time zone. Name it, as in --timezone UTC."
            )
        return times.as_fact(moment if moment.tzinfo else moment.replace(tzinfo=self.options.timezone))


def vote(name: str, grade: Any, pass_at: float | None, may_score: bool = True) -> dict[str, Any]:
    """A cell as a review's verdict, and its score if it is one. Without `pass_at`, 1 and 0 are verdicts."""
    if verdict := verdict_of(grade):
        return {"verdict": verdict}
    score = score_in(name, grade)
    if pass_at is None and score in (0, 1):
        return {"verdict": "pass" if score else "fail"}
    if score is None or not may_score:
        return {"verdict": read_verdict(name, grade)}
    return {"verdict": verdict_for(name, score, pass_at), "score": score}


def take_vote(fields: dict[str, Any], pass_at: float | None, may_score: bool = True) -> dict[str, Any]:
    """What the columns `verdict` and `approved` say, if anything."""
    votes = [vote(name, fields.pop(name), pass_at, may_score) for name in GRADES if name in fields]
    if len({said["verdict"] for said in votes}) > 1:
        raise InvalidInput(f"verdict says {votes[0]['verdict']} and approved says otherwise. They must agree.")
    return votes[0] if votes else {}


def _labels(fields: dict[str, Any], unknown: dict[str, Any]) -> dict[str, str]:
    given = fields.pop("labels", {})
    if isinstance(given, str):
        with suppress(InvalidInput):
            given = python_value(given)
    if isinstance(given, list) and all(isinstance(name, str) for name in given):
        given = dict.fromkeys(given, True)
    if not isinstance(given, Mapping):
        raise InvalidInput('labels should be an object, as in {"team": "a"}. To leave it out, give --column labels=.')
    labels = {**given, **{named[1].lower(): unknown.pop(name) for name in list(unknown) if (named := _label(name))}}
    return {name: _as_label(value) for name, value in labels.items() if not is_blank(value)}


def _as_label(value: Any) -> Any:
    value = re.sub(r"^(\d+)\.0$", r"\1", str(value).lower()) if isinstance(value, int | float) else value
    return value.strip() if isinstance(value, str) else value
