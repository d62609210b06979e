"""The words that are a verdict."""

import re
from collections.abc import Mapping
from typing import Literal

from ledger.protocol.fields import Verdict

Vote = Literal["pass", "conditional", "fail"]

_PASS = (
    "pass|passed|approve|approved|accept|accepted|lgtm|通[过過]|合格|批准|同意|接受|承認|승인|통과|одобрено|принято"
    "|apro[bv]ad[oa]|approuvée?|approvat[oa]|genehmigt|freigegeben|bestanden"
)
_FAIL = (
    "fail|failed|reject|rejected|deny|denied|blocked|revise|rework|do not merge|not (?:approved|accepted|passed)"
    r"|(?:need|require|request(?:ed|ing)?)s? (?:m\w+or )?(?:revisions?|changes?|(?:re)?work|improvements?|fix(?:es)?)"
    "|(?:changes?|(?:m[a-z]+or )?revisions?|fix(?:es)?|rework) (?:requested|required|needed)"
    "|(?:评审|审查|审核)?[不未]通[过過]|不合格|不予通过|不同意|拒绝|驳回|失败|需要?修改|却下|差し?戻し|要修正|[不非]承認|반려|거부"
    "|отклонено|rechazad[oa]|reprovad[oa]|rejeitad[oa]|rejetée?|refusée?|respint[oa]|abgelehnt|nicht bestanden"
)
# These are a verdict only after a label. "Ready" or "Concerns" alone may be a heading.
_ALSO_PASS = (
    "ready|go|ship(?: it)?|safe to merge|good to (?:go|merge)|looks good(?: to me)?|all good|passes|true|yes|是"
)
_ALSO_FAIL = (
    r"not ready|no ?go|block(?:ing)?|(?:critical|hard) fail|fails|failure|incomplete|issues found|m\w+or revisions?"
    "|(?:do |can ?)not (?:approve|accept)|false|no|否|不可"
)
_DOUBT = (
    r"(?:conditional|provisional|partial)(?:ly)?|concerns?|warn(?:ing)?|needs? (?:discussion|clarification|attention)"
    "|条件付|[有附带]条件|조건부"
)

_CLAUSE_END = re.compile(r"[.!,;:(。，：；（—–]|\s-+\s|\*\*|\]|$")
# All that may follow a pass in its clause. Any other "with" is a condition.
_is_harmless = re.compile(
    r"(?:as is|(?:for|to|and) (?:merg\w+|ship|release|production|implement\w*|deploy\w*|proceed)|します|です)? ?"
    r"(?:with (?:no \w+|(?:optional |non blocking )?(?:nits?|notes?|suggestions?|comments?|remarks|recommendations)))?"
).fullmatch
_goes_on_a_fail = re.compile(
    r"$|(?:with|due|because|for|until|pending|and|as|before|to|on|in|th\w+|needs?|requir\w+|yet)\b|[^a-z]"
).match
_is_a_condition = re.compile(
    r"\b(?:if|once|unless|pending|provided|providing|assuming|subject to|contingent|(?<!no )condition\w*|as long as"
    r"|provisional\w*|after (?:\w+ing|the|you|\w+ (?:are|is|fix\w*)|fix\w*)|but|however|except"
    r"|(?<!no )(?:must|caveats?|reservations?)"
    r"|before (?:merg|ship|deploy|releas)\w*|with (?:\w+ )?(?:changes|fixes|revisions?))\b"
    r"|^\W*(?:when|after|partial\w*|fix)\b|услови|条件|但|需|前提|修[改复正][后後]|조건"
).search


def _words_of(phrase: str) -> str:
    return " ".join(re.sub(r"[\W_]", " ", phrase).split())


class Vocabulary:
    def __init__(self, own: Mapping[str, Verdict]) -> None:
        """A team's own words come before ours."""
        self._own = {_words_of(word.casefold()): vote for word, vote in own.items()}
        theirs = "|".join(map(re.escape, sorted(self._own, key=len, reverse=True))) or "(?!)"
        self._bare = re.compile(rf"(?P<own>{theirs})|(?P<fail>{_FAIL})|(?P<pass>{_PASS})").fullmatch
        self._opening = re.compile(
            r"(?:(?:i|we)(?: recommend)? |recommend |(?:the|this) (?:\w+ ){0,2}is )?"
            rf"(?:(?P<own>{theirs})|(?P<fail>{_FAIL}|(?:{_ALSO_FAIL})(?= for| to| yet|$))|(?P<conditional>{_DOUBT})"
            rf"|(?P<pass>{_PASS}|{_ALSO_PASS}))(?![a-z])"
        ).match

    def _vote(self, found: re.Match[str]) -> Vote:
        return self._own.get(found["own"]) or ("fail" if found["fail"] else "pass" if found["pass"] else "conditional")

    def bare(self, line: str) -> Verdict | None:
        """Of a line that opens with a verdict, and no label. "Failed: 0" is a count."""
        word = re.split(r"[.!。，]|[:：](?!\W*(?:yes|no|true|false|\d))| [-–—] ", line[:100].casefold())[0]
        found = self._bare(_words_of(word))
        return found and ("fail" if self._vote(found) == "fail" else "pass")

    def labelled(self, value: object) -> Vote | None:
        """Of what follows a label: a verdict, and then perhaps what qualifies or explains it."""
        text = re.sub(r"^[\W_]+|[| ]+$", "", str(value)[:400].casefold()) if isinstance(value, str | bool) else ""
        first = _CLAUSE_END.split(text, maxsplit=1)[0]
        if not (found := self._opening(clause := _words_of(first))):
            return None
        vote, rest, later = self._vote(found), clause[found.end() :].strip(), text[len(first) :]
        if re.search(r"[/|?？或]|\bor\b", first) and self._bare(rest.removeprefix("or ").partition(" ")[0]):
            return None  # "PASS or FAIL" is the question.
        if vote == "fail":  # Not "Fail-safe defaults", "Reject empty input" or "Changes required: none".
            return vote if _goes_on_a_fail(rest) and not re.match(r"\W*(?:none|0)\W*(?:[.,]|$)", later) else None
        if vote == "conditional":
            return vote
        is_taken_back = re.search(r"~~|^\W*[❌🚫]|(?<![\do] )\b(?:FAIL|REJECT|REVISE)", str(value)[:400])
        if (
            is_taken_back
            or "?" in first
            or re.match(r"\W*(?:(?:no|false|not(?: yet)?)\W*$|\d+\W+fail)", later)
            or (clause == "yes" and later.strip("*. "))
        ):
            return None
        if qualifier := re.match(r"[\W_]*((?:with|co[nm]|mit|avec) [^.;:)—]*)", later):
            rest = f"{rest} {_words_of(qualifier[1])}".strip()
        if not _is_harmless(rest):
            return "conditional" if re.search(r"\b(?:with|co[nm]|mit|avec) ", rest) or _is_a_condition(rest) else None
        return "conditional" if _is_a_condition(later) else "pass"


_is_pass = re.compile(f"{_PASS}|true|yes|是").fullmatch
_is_fail = re.compile(f"{_FAIL}|false|no|否").fullmatch


def verdict_of(value: object) -> Verdict | None:
    """Of a value that is one word, and nothing else."""
    if value == "pass" or value == "fail":
        return "pass" if value == "pass" else "fail"
    word = re.sub("[_-]", " ", str(value)[:100].casefold()).strip() if isinstance(value, str | bool) else ""
    return "pass" if _is_pass(word) else "fail" if _is_fail(word) else None
