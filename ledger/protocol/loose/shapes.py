"""Finding the one verdict of an answer. A pass must be unambiguous. An objection need only be clear."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from ledger.errors import InvalidInput
from ledger.protocol.loose.json_text import json_value, object_at
from ledger.protocol.loose.labels import STRONG, WEAK, Statement, statements_in
from ledger.protocol.loose.messages import is_message, said_in
from ledger.protocol.loose.names import letters
from ledger.protocol.loose.refusals import disowns, has_a_stray_fail, refuses, sets_a_condition
from ledger.protocol.loose.verdicts import Vocabulary, Vote

_asks, _may_ask = re.compile(STRONG).fullmatch, re.compile(WEAK.replace(" ", "")).fullmatch
_wraps = re.compile("review|result|answer|response|evaluation|properties|parameters").search
_SHAPES = re.compile(
    r"(?<!`)(?<!\w )[<\[](?P<aside>think|thinking|thought|(?<=<)(?:example|quote|blockquote|tool_result))"
    r"(?: [^<>\n]{0,80})?[>\]]"
    r"|(?P<channel><\|channel\|>analysis)|(?P<comment>^<!--)"
    r"""|(?P<object>\{(?=\s{0,99}(?:"[^"\n]{1,80}"|'[^'\n]{1,80}'|verdict|approved)\s{0,9}:))"""
    r"|<(?P<tag>\w{1,30})>\s{0,99}(?P<tagged>[^<>{\n]{1,40})\s{0,99}</(?P=tag)>",
    re.IGNORECASE | re.MULTILINE,
)
_UNLABELLED = ("object", "bare")
_OPENERS = re.compile(r"(?:\s*(?:```\w*|<\w+>))+\s*$")
_CLOSERS = re.compile(r"^(?:\s*+(?:```|</\w+>))*\s*[.:：，,–—-]?")


class Answer(NamedTuple):
    vote: Vote | None  # None if there is a place for a verdict, and none is in it
    fields: Mapping[Any, Any]  # the rest of its object
    words: str = ""  # what was said around it, without any thinking


def in_object(given: Mapping[Any, Any], vocabulary: Vocabulary) -> Answer | None:
    names = {key: letters(str(key)[:80]) for key in given}
    asked = {key: vocabulary.labelled(given[key]) for key, name in names.items() if _asks(name) or _may_ask(name)}
    votes = {key: vote for key, vote in asked.items() if vote or (_asks(names[key]) and given[key] not in (None, ""))}
    # An API's own `status` says how the call went.
    if votes and not (votes.keys() == {"status"} and (is_message(given) or given.get("error"))):
        said = {*votes.values()} - ({"pass"} if "conditional" in votes.values() else set())
        vote = "fail" if said == {"fail", None} else said.pop() if len(said) == 1 else None
        phrases = [str(given[key]) for key in votes if votes[key] != "pass" and len(str(given[key]).split()) > 2]
        return Answer(vote, {key: value for key, value in given.items() if key not in votes}, " ".join(phrases))
    if is_message(given):
        return in_text(said_in(given), vocabulary)
    # A wrapper may hold a fail beside anything else, and a pass only alone.
    for key, inner in given.items():
        found = in_object(inner, vocabulary) if isinstance(inner, Mapping) and _wraps(names[key]) else None
        if found and (len(given) == 1 or found.vote == "fail"):
            return found._replace(fields={**{k: v for k, v in given.items() if k != key}, **found.fields})
    return None


def _take_apart(text: str, vocabulary: Vocabulary) -> tuple[str, str, dict[Statement, Answer]]:
    """The text without its thinking; the same with its objects and tags blanked out; and those that are verdicts."""
    said, prose, objects, position, length = list[str](), list[str](), {}, 0, 0
    while shape := _SHAPES.search(text, position):
        lead, found = text[position : shape.start()], None
        if shape["aside"] or shape["channel"] or shape["comment"]:
            end = rf"[<\[]/{shape['aside']}[>\]]" if shape["aside"] else r"-->|<\|channel\|>final<\|message\|>"
            if not (closing := re.compile(end, re.IGNORECASE).search(text, shape.end())):
                raise InvalidInput("It was cut off in its thinking.")
            own, position = "", closing.end()
        elif shape["tag"]:
            own, position, found = shape[0], shape.end(), in_object({shape["tag"]: shape["tagged"].strip()}, vocabulary)
        else:
            try:
                source, position = object_at(text, shape.start())
            except InvalidInput:  # It never ends. That costs a pass, and no fail that was given in words.
                objects[Statement(None, "object", len(text), len(text))] = Answer(None, {})
                break
            own, found = text[shape.start() : position], _in_source(source, vocabulary)
        length += len(lead) + len(own)
        if found:
            objects[Statement(found.vote, "object", length - len(own), length)] = found
        said += (lead, own)
        prose += (lead, "{" * len(own) if found else own)
    return "".join([*said, text[position:]]), "".join([*prose, text[position:]]), objects


def _in_source(source: str, vocabulary: Vocabulary) -> Answer | None:
    try:
        return in_object(json_value(source), vocabulary)
    except InvalidInput:
        # A slip in its quotes must not cost a fail, and must not hide a second verdict from a pass.
        votes = re.findall(rf'''"({STRONG})"\s*:\s*"?([\w ]+)"?\s*[,}}]|"({STRONG})"''', source, re.IGNORECASE)
        is_fail = votes and all(vocabulary.labelled(word) == "fail" for _, word, _ in votes)
        return Answer("fail" if is_fail else None, {"summary": source}) if votes or "verdict" in source else None


def in_text(text: str, vocabulary: Vocabulary) -> Answer:
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")).rstrip()
    text, prose, objects = _take_apart(text if "<think" in text else text.rpartition("</think>")[2], vocabulary)
    found = sorted([*statements_in(prose, vocabulary), *objects], key=lambda one: one.start)
    deciding = _deciding(found, text)
    if not (given := [one for one in deciding if one.vote]):
        raise InvalidInput("Its verdict is neither pass nor fail." if deciding else "It gives no verdict.")
    last = given[-1]
    # An earlier object may be the one with the findings, as when a line sums it up.
    own = next((one for one in reversed(objects.values()) if one.vote == last.vote), Answer(None, {}))
    words = f"{_around(last, text, vocabulary)} {own.words}".strip()
    if last.vote == "fail" and (last.rank != "weak" or all(one.vote == "fail" for one in given)):
        return Answer("fail", own.fields, words)

    # One criterion's status says nothing against a verdict. Anything else that fails does.
    is_strong = any(one.rank == "strong" for one in deciding)
    if any(one.vote == "fail" and not (is_strong and _is_of_a_criterion(one, text)) for one in found):
        raise InvalidInput("Its verdicts do not agree.")
    if any(one.vote == "conditional" and one.rank != "of a part" for one in found):
        return Answer("conditional", own.fields, words)
    if refuses(prose) or not all(one.vote for one in (*deciding, *objects)):
        raise InvalidInput("It passes, and also refuses, or gives a verdict that is neither pass nor fail.")
    if deciding[0].rank in _UNLABELLED:
        _require_the_last_word(deciding, text)
    return Answer("conditional" if sets_a_condition(prose) else "pass", own.fields, words)


def _deciding(found: list[Statement], text: str) -> list[Statement]:
    """Those under the strongest label, and a last word after them. With no label, all the others."""
    unlabelled = [one for one in found if one.rank in _UNLABELLED]
    labelled = [one for one in found if one.rank == "strong"]
    if not labelled and not any(one.rank == "object" for one in found):
        labelled = [one for one in found if one.rank == "weak" or (one.rank, one.vote) == ("qualified", "fail")]
    if not (labelled and unlabelled):
        return labelled or unlabelled
    last = unlabelled[-1]
    is_an_example = '"status"' in text[last.start : last.end]
    return labelled if is_an_example or _CLOSERS.sub("", text[last.end :]).strip("* \n") else [*labelled, last]


def _around(verdict: Statement, text: str, vocabulary: Vocabulary) -> str:
    """The text without the verdict, unless that says more than one word."""
    stated = re.split("[:：]", text[verdict.start : verdict.end], maxsplit=1)[-1]
    if verdict.rank not in _UNLABELLED and not vocabulary.bare(re.sub(r"\W", " ", stated)):
        return text
    before = text[: verdict.start]
    return f"{before[:-200]}{_OPENERS.sub('', before[-200:])} {_CLOSERS.sub('', text[verdict.end :])}".strip()


def _require_the_last_word(passes: list[Statement], text: str) -> None:
    before, after = text[: passes[0].start], text[passes[0].end :]
    if len(passes) > 1 or re.sub(r"[\s*.!。]", "", after) != _closers_of(before):
        raise InvalidInput("It passes, and then goes on or breaks off. Without a label, a pass must come last.")
    if has_a_stray_fail(before) or sets_a_condition(before) or disowns(_OPENERS.sub("", before[-200:])):
        raise InvalidInput("Its pass follows a fail or a condition, or is a quotation.")


def _is_of_a_criterion(statement: Statement, text: str) -> bool:
    is_a_status = re.match(r"\W*(?:status|result)", text[statement.start : statement.end], re.IGNORECASE)
    return statement.rank in ("of a part", "bare") or (statement.rank == "weak" and bool(is_a_status))


def _closers_of(before: str) -> str:
    """What must follow a pass to end the fence and the tags that it stands in."""
    fence = "```" * (before.count("```") % 2)
    last_of = {tag: slash for slash, tag in re.findall(r"(?:^|(?<=[\n>])|(?<=: )|(?=</))[ \t]*<(/?)(\w+)>", before)}
    return fence + "".join(f"</{tag}>" for tag, slash in reversed(last_of.items()) if not slash)
