"""Verdicts under a label: a line, a heading with its next line, a field of front matter, or a ticked box."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ledger.protocol.loose.refusals import disowns, has_a_doubt
from ledger.protocol.loose.verdicts import Vocabulary, Vote

_OF_ALL = (
    r"(?:(?:final|overall|review(?:er)?|current|code|plan|qa|gate|merge|pr|approval|audit|verification|explicit|my|the)"
    r"[ _]?|最[终終]|総合|总体|[评审][审查核]|レビュー|최종 ?){0,3}"
)
_VERDICT = "verdict|vered[ia]c?to|verdetto|urteil|вердикт|判定|판정"
STRONG = (
    rf"{_OF_ALL}(?:{_VERDICT}|d[eé]cisi[oó]ne?|decisão|entscheidung|решение|judge?ment|[结結][论論]|결론)"
    "|(?:is ?)?(?:approved|accepted)|是否通过"
)
WEAK = (
    rf"{_OF_ALL}(?:status|result(?:ado)?|outcome|evaluation|assessment|grade|recommendation|conclusion|answer|review"
    "|ergebnis|fazit|[结結]果|意见|評価|결과)|overall|gate|correction"
    "|approval|approve|pass(?:ed|es)?|ready to merge|通过"
)
_DRESS = r"""(?:[^\w"“'`>+{:：|]|_){0,12}"""
_labelled = re.compile(
    rf"(?:^\|?{_DRESS}(?:\d+[.)] )?|(?<=[.!。，])){_DRESS}"
    rf"(?P<label>(?P<strong>{STRONG})|(?P<weak>{WEAK})|(?:\w{{1,20}} ?){{1,2}}?(?:{_VERDICT})){_DRESS}"
    r"(?:\([^()]{1,30}\)\**)?(?:(?:[:：|】为=]| is\b:?|[-–—] )(?P<value>.*)|$)",
    re.IGNORECASE,
).search
_box = re.compile(r"\W{0,9}?(?:\[ ?\]|☐|(?P<ticked>\[[xX✓✔]\]|[☑☒]))(?P<value>.*)").match
_fence = re.compile(r"\s*(`{3,}+|~{3,}+)[^`]*$").match
_is_a_title = re.compile(r"#+ |\d+[.)] |\*\*[^*]+\*\*:?$|[^:]{1,60}:$").match
_is_about_all = re.compile(
    r"summary|conclusion|overall|final|verdict|decision|^\W*(?:review|result|status|sign)|[总総结結]", re.IGNORECASE
).search
_is_a_reply = re.compile(r"\W*(?:yes|no|true|false|是|否)(?![a-z]| \w)", re.IGNORECASE).match
_is_of_the_past = re.compile(r"previous|prior|earlier|original|last|round|cycle|前回|上一", re.IGNORECASE).search


# `qualified` is a verdict on something less than the whole, and `of a part` the status of one criterion.
Rank = Literal["strong", "qualified", "weak", "of a part", "bare", "object"]


class Statement(NamedTuple):
    vote: Vote | None  # None if it is where a verdict belongs, and is none
    rank: Rank
    start: int
    end: int


def _own_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each with its place. An empty one is left out, and so is what is fenced or quoted, but for the fence itself."""
    fence = ""
    for line in re.finditer(r"^.*\S", text, re.MULTILINE):
        marks = _fence(line[0])
        if marks and (not fence or (marks[1].startswith(fence) and marks[1] == line[0].strip())):
            fence = "" if fence else marks[1]
            yield line.start(), "```"
        elif not fence and not line[0].lstrip().startswith(">"):
            yield line.start(), line[0]


def statements_in(text: str, vocabulary: Vocabulary) -> Iterator[Statement]:
    heading: re.Match[str] | None = None  # a label whose value is still to come
    before, is_in_a_part = "", False
    for start, line in _own_lines(text):
        box, label, end = _box(line), _labelled(line), start + len(line)
        if box and not box["ticked"]:
            continue
        if label and label["value"] and not vocabulary.labelled(label["value"]):
            label = _labelled(line, label.start("value")) or label  # A later sentence may hold the verdict.
        if label and vocabulary.bare(label["label"]) and not _is_a_reply(label["value"] or ""):
            label = None  # "Approved: no" has a label, and "Approved: it is sound" has none.
        value = (label["value"] or "") if label else box["value"] if box else line
        vote, bare = vocabulary.labelled(value), vocabulary.bare(value)
        named = heading if heading and (heading["strong"] or not label) else label
        heading = label if label and not re.search(r"[\w{]", value) else None
        if heading or (named is label and before.endswith((":", "：", ",")) and disowns(before) and vote != "fail"):
            pass
        elif named:
            is_quoted = label and (line.count('"', 0, label.start()) % 2 or "“" in line[: label.start()])
            is_old = re.match(r"#+ (?:previous|prior|earlier)", before, re.IGNORECASE)
            if not (is_quoted or is_old) and (rank := _rank(named, is_in_a_part, vote, value)):
                yield Statement(vote, rank, start + (label.start() if label else 0), end)
        elif box and vote and (bare or vocabulary.bare(re.sub(r"(?i)[ _]with[ _].*", "", value))):
            yield Statement(vote, "strong", start, end)
        elif bare and not re.match(r"\s*[-•] ", line) and not (before.endswith((":", "：")) and disowns(before)):
            yield Statement(bare, "bare", start, start + len(re.split(r"[.!。，:：]| [-–—] ", line)[0]))
        if _is_a_title(line):
            is_in_a_part = not (start == 0 and line.startswith("#")) and not _is_about_all(line)
        before = line


def _rank(label: re.Match[str], is_in_a_part: bool, vote: Vote | None, value: str) -> Rank | None:
    line, name = label.string, label["label"].casefold()
    if value.lstrip("* ").startswith(("{", "```")) or _is_of_the_past(name):
        return None  # It leads to an object, or is about an earlier review.
    if label["strong"] and vote is None:  # "Decision: use a queue" is about something else.
        is_ours = len(value) <= 24 or (has_a_doubt(value) and re.search("verdict|final|overall", name))
        return "strong" if is_ours and not line.startswith(("|", " ")) else None
    if vote is None or (name.endswith("answer") and _is_a_reply(value)):
        return None  # A yes is to a question that we cannot see.
    if not label["weak"]:
        return "strong" if label["strong"] and not line.startswith(("    ", "\t")) else "qualified"
    is_of_all = (
        re.match(r"#{1,2} |\W*(?:final|overall|review|gate|merge|ready)", line, re.IGNORECASE) or not is_in_a_part
    )
    return "weak" if is_of_all and not line[0].isspace() else "of a part"
