"""The results of promptfoo, as `promptfoo eval -o results.json` writes them."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from pydantic import AwareDatetime, Field

from ledger.errors import InvalidInput
from ledger.importing.json_stream import JsonStream
from ledger.importing.readers.foreign import LONGEST_ITEM, Foreign
from ledger.importing.readers.grades import Graded, score_in
from ledger.importing.readers.reader import Read
from ledger.protocol.events.kinds import AnyCommand
from ledger.protocol.spelling import looks

_WAY_OUT = "Export with: promptfoo eval -o results.json"
_ERRED = 2  # a failureReason


class _Head(Foreign):
    evalId: str | None = None
    timestamp: AwareDatetime = Field(alias="results.timestamp")


class _Grading(Foreign):
    passed: bool = Field(alias="pass")
    score: Any = None
    reason: Any = None
    assertion: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None
    componentResults: "list[_Grading | None] | None" = None

    def assertions(self) -> Iterator["_Grading"]:
        """The members of a set are listed again after it, and only the set decides."""
        listed = iter(self.componentResults or ())
        for result in filter(None, listed):
            yield result
            for _ in result.componentResults or ():
                next(listed, None)


class _Result(Foreign):
    testIdx: int
    promptIdx: int  # It numbers the pairs of a prompt and a provider.
    success: bool
    score: Any = None
    error: Any = None
    failureReason: int | None = None
    gradingResult: _Grading | None = None
    provider: dict[str, Any] = Field(default_factory=dict)
    prompt: dict[str, Any] = Field(default_factory=dict)
    testCase: dict[str, Any] = Field(default_factory=dict)
    response: dict[str, Any] | None = None


class Promptfoo(Graded):
    signature = r'"(evalId|promptIdx|gradingResult)"\s*:'

    def items(self) -> Iterator[tuple[int, Any]]:
        with self.source.text() as file:
            fields = JsonStream(self.source.path, file, LONGEST_ITEM).fields("evalId", "results.timestamp")
        try:
            self._head = _Head.of(fields, _WAY_OUT)
        except InvalidInput as error:
            raise InvalidInput(f"{self.source.path}: {error}") from None
        with self.source.text() as file:
            yield from JsonStream(self.source.path, file, LONGEST_ITEM).items("results", "results")

    def commands(self, item: Any) -> Read:
        result, when = _Result.of(item, _WAY_OUT), self._head.timestamp
        provider = str(result.provider.get("label") or result.provider.get("id") or "") or None
        run_id = f"{self._head.evalId or when.isoformat()}/test-{result.testIdx}/prompt-{result.promptIdx}"
        labels = {"eval": self._head.evalId, "provider": provider}
        output = (result.response or {}).get("output")
        return self.run(run_id, result.prompt.get("raw"), output, provider, labels, when, self._answers(result))

    def _answers(self, result: _Result) -> list[AnyCommand]:
        grading, when = result.gradingResult, self._head.timestamp
        if result.failureReason == _ERRED or not (grading or result.success):
            return [self.answer("promptfoo", None, result.error, when)]
        assertions = list(grading.assertions()) if grading else []
        # A threshold or a scoring function overrules the assertions.
        is_overruled = all(assertion.passed for assertion in assertions) != result.success
        if not assertions or is_overruled or result.testCase.get("threshold") is not None:
            score = score_in("score", result.score)
            return [self.answer("promptfoo", result.success, grading and grading.reason, when, score=score)]
        answers, times = [], Counter[str]()
        for one in assertions:
            asked = one.assertion or {}
            name = str(asked.get("metric") or asked.get("type") or "assert-set")
            times[looks(name)] += 1
            name += f"#{times[looks(name)]}" if times[looks(name)] > 1 else ""
            grade = None if (one.metadata or {}).get("graderError") and not one.passed else one.passed
            answers.append(self.answer(name, grade, one.reason, when, score=score_in("score", one.score)))
        return answers
