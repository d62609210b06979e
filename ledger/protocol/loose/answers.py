"""Reading a model's answer, or a peer's message, as a review."""

import reprlib
from collections.abc import Mapping
from typing import Any, TypeVar

from ledger.errors import InvalidInput, UnreadableAnswer
from ledger.protocol import limits
from ledger.protocol.fields import Trait, quoted
from ledger.protocol.loose.findings import Findings
from ledger.protocol.loose.messages import as_plain, known_of
from ledger.protocol.loose.shapes import Answer, in_object, in_text
from ledger.protocol.loose.verdicts import Vocabulary
from ledger.protocol.model import Model, fields_with

Review = TypeVar("Review", bound=Model)

_HOW = 'Give one verdict, as in {"verdict": "pass"} or VERDICT: FAIL.'

_KEPT = 20_000  # characters of an unreadable answer, for the person who must decide
_bounded = reprlib.Repr()
_bounded.maxstring = _bounded.maxother = _KEPT
_bounded.maxdict = _bounded.maxlist = 20
_bounded.maxlevel = 5


def parse_answer(
    model: type[Review], answer: object, reviewer_agent_id: str, words: Any, known: dict[str, Any]
) -> Review:
    vocabulary, known = _vocabulary(words), known_of(answer) | known
    # The caller's own mistake is no fault of the reviewer's, so it is not an UnreadableAnswer.
    model(verdict="fail", reviewer_agent_id=reviewer_agent_id, **known)
    try:
        try:
            fields = Findings(model, _answer_in(answer, vocabulary)).fields()
        except RecursionError:
            raise InvalidInput("It is nested too deeply.") from None
        if "artifact" in fields and known.get("artifact"):
            # An answer about another artifact must stay one, so that the ledger can set it aside as stale.
            known["artifact"] = fields["artifact"]
        return model(**(fields | known), reviewer_agent_id=reviewer_agent_id)
    except InvalidInput as error:
        unreadable = UnreadableAnswer(f"The answer of {reviewer_agent_id!r} is unclear. {error} {_HOW}")
        unreadable.answer = (answer if isinstance(answer, str) else _bounded.repr(answer))[:_KEPT]
        unreadable.usage = {name: known[name] for name in fields_with(Trait.USAGE, model) if known.get(name)}
        raise unreadable from None


def _vocabulary(words: Any) -> Vocabulary:
    if not isinstance(words, Mapping) or not all(
        isinstance(word, str) and any(map(str.isalnum, word)) and vote in ("pass", "fail")
        for word, vote in words.items()
    ):
        raise InvalidInput(f'words is {quoted(words)}, but should be as in {{"safe": "pass", "risky": "fail"}}.')
    return Vocabulary(words)


def _answer_in(answer: object, vocabulary: Vocabulary) -> Answer:
    answer = as_plain(answer.decode(errors="replace") if isinstance(answer, bytes) else answer)
    if isinstance(answer, list):  # a message's content
        answer = {"content": answer}
    if not isinstance(answer, str | Mapping):
        raise InvalidInput(f"It is a {type(answer).__name__}, and neither text nor an object.")
    if isinstance(answer, str):
        if len(answer) > limits.INPUT_BYTES:
            raise InvalidInput(f"It has {len(answer):,} characters, and the limit is {limits.INPUT_BYTES:,}.")
        return in_text(answer, vocabulary)
    if not (found := in_object(answer, vocabulary)) or not found.vote:
        raise InvalidInput("Its verdict is neither pass nor fail." if found else "It gives no verdict.")
    return found
