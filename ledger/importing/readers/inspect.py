"""A log of Inspect AI, as `.eval` or as `.json`."""

import re
from collections.abc import Iterator
from typing import Any
from zipfile import ZipFile

from pydantic import AwareDatetime, Field

from ledger.errors import InvalidInput
from ledger.importing.json_stream import JsonStream
from ledger.importing.readers.foreign import LONGEST_ITEM, Foreign
from ledger.importing.readers.grades import Graded
from ledger.importing.readers.reader import Read
from ledger.protocol.loose.json_text import json_value

_WAY_OUT = "Give a log as Inspect wrote it."
_GRADES = {
    "C": "pass",
    "I": "fail",
    "N": "fail",
    "P": 0.5,
}  # N is a model that gave no answer, which Inspect counts as 0.
_UNGRADED = "Grade not found in model output"  # Older logs mark this as incorrect.
_is_sample = re.compile(r"samples/(?:.*_epoch_\d+/sample|(?!.*_epoch_\d+/).*)\.json", re.DOTALL).fullmatch


class _Scorer(Foreign):
    name: str


class _Eval(Foreign):
    run_id: str
    task_id: str
    task: str
    model: str
    created: AwareDatetime
    scorers: list[_Scorer] | None = None

    def graders(self, counted: set[str]) -> list[str]:
        """As the samples name them: without a package, and numbered where one is used twice.

        Scoring a log afterwards lists a scorer again, so a second use must be among those `counted`, if any are.
        """
        names: list[str] = []
        for name in (scorer.name.rpartition("/")[2] for scorer in self.scorers or ()):
            unique = next(n for count in range(len(names) + 1) if (n := f"{name}{count or ''}") not in names)
            names += [unique] if unique == name or unique in counted or not counted else []
        return names


class _Total(Foreign):
    scorer: str


class _Results(Foreign):
    scores: list[_Total] = Field(default_factory=list)


class _Log(Foreign):
    eval: _Eval
    results: _Results | None = None


class _Score(Foreign):
    value: Any = None
    explanation: str | None = None


class _Sample(Foreign):
    id: str
    epoch: int = 1
    input: Any = None
    output: Any = None
    scores: dict[str, _Score] | None = None
    error: dict[str, Any] | None = None
    invalidation: Any = None
    completed_at: AwareDatetime | None = None


def _words(content: Any) -> Any:
    """Of text, a message, a model's output or a list of any of them."""
    if isinstance(content, list):
        return "\n".join(words for part in content if isinstance(words := _words(part), str))
    if isinstance(content, dict):
        return _words(next((content[key] for key in ("choices", "message", "content", "text") if key in content), None))
    return content


class Inspect(Graded):
    signature = r'(?s)\APK.{20,40}(_journal/|header\.json|samples/)|\A\{.{0,200}"eval"\s*:\s*\{'

    def items(self) -> Iterator[tuple[int, Any]]:
        for line, sample in self._archived() if self.source.is_zip else self._listed():
            kept = {key: sample[key] for key in _Sample.model_fields if key in sample} if type(sample) is dict else {}
            yield line, kept | {key: _words(kept.get(key)) for key in ("input", "output")}

    def _listed(self) -> Iterator[tuple[int, Any]]:
        with self.source.text() as file:
            self._head(JsonStream(self.source.path, file, LONGEST_ITEM).fields("eval", "results"))
        with self.source.text() as file:
            yield from JsonStream(self.source.path, file, LONGEST_ITEM).items("samples")

    def _archived(self) -> Iterator[tuple[int, Any]]:
        self.source.unit = "sample"
        with self.source.archive() as archive:
            names = dict.fromkeys(archive.namelist())  # A sample that was written again counts as it was last.
            heads = (self._entry(archive, name) for name in ("header.json", "_journal/start.json") if name in names)
            self._head(next(heads, {}))
            yield from enumerate((self._entry(archive, name) for name in names if _is_sample(name)), 1)

    def _entry(self, archive: ZipFile, name: str) -> Any:
        try:
            if archive.getinfo(name).file_size > LONGEST_ITEM:
                raise InvalidInput(f"It is longer than the limit of {LONGEST_ITEM:,} bytes.")
            with archive.open(name) as entry:
                return json_value(entry.read(LONGEST_ITEM).decode(errors="replace"))
        except InvalidInput as error:
            raise InvalidInput(f"{self.source.path}, {name[:100]!r}: {error}") from None

    def _head(self, log: Any) -> None:
        try:
            self._log = _Log.of(log, _WAY_OUT)
        except InvalidInput as error:
            raise InvalidInput(f"{self.source.path}: {error}") from None

    def commands(self, item: Any) -> Read:
        sample, log = _Sample.of(item, _WAY_OUT), self._log.eval
        counted = {total.scorer for total in self._log.results.scores} if self._log.results else set()
        when, scores = sample.completed_at or log.created, sample.scores or {}
        if sample.invalidation:
            scores = dict.fromkeys(scores, _Score(explanation="The sample was invalidated."))
        answers = [
            self.answer(grader, _grade(value, score), score.explanation, when)
            for name, score in scores.items()
            for grader, value in _parts(name, score.value)
        ]
        failure = (sample.error or {}).get("message")
        if scores or sample.error or counted:  # Otherwise the log is yet to be scored.
            answers += [self.answer(name, None, failure, when) for name in log.graders(counted) if name not in scores]
        run_id = f"{log.task}/{log.task_id[:8]}-{log.run_id[:8]}/{sample.id}@{sample.epoch}"
        labels = {"task": log.task, "model": log.model, "sample": sample.id, "epoch": str(sample.epoch)}
        return self.run(run_id, sample.input, sample.output, log.model, labels, when, answers)


def _parts(name: str, value: Any) -> list[tuple[str, Any]]:
    """A scorer may give several grades at once."""
    parts = value.items() if isinstance(value, dict) else enumerate(value, 1) if isinstance(value, list) else ()
    return [(f"{name}/{key}", grade) for key, grade in parts] or [(name, value)]


def _grade(value: Any, score: _Score) -> Any:
    if (score.explanation or "").startswith(_UNGRADED):
        return None
    return _GRADES.get(value, value) if isinstance(value, str) else value
