"""Words that keep a pass from being clean. They never make one."""

import re

_NOT = r"(?:can ?not|can['’]t|could ?n[o'’]t|will not|won['’]t|do ?n[o'’]t|not|unable|refuse|decline)"
# Wherever it stands, this stops a pass.
refuses = re.compile(
    rf"\b(?:I|we)(?:['’]m| am| are)?(?: \w+)? {_NOT}(?: \w+){{0,4}}? (?:approv|accept|pass\b|sign|merg|recommend merg)"
    rf"|\b(?:I|we)(?:['’]m| am| are)? {_NOT}(?: to)? (?:review|evaluate|assess|judge|help with) (?:this|it|that)\b"
    r"|\b(?:I|we)(?:['’]m| am| are| must| have to| will)? (?:reject|refus|declin|block|request(?:ing)? changes)"
    r"|\b(?:do|should|must|can) ?n[o'’]t (?:be (?:merged|shipped|approved|deployed)|approve"
    r"|(?:merge|ship|deploy)(?=\W*$|[.!,*]| (?:this|it|until|yet|as|before|without)\b))"
    r"|\bnot (?:yet )?(?:ready|safe) (?:to|for) (?:be )?(?:merg|ship|deploy|prod|releas|implement)"
    r"|(?:^|[.!] )[*# ]{0,6}(?:changes (?:requested|required)|request(?:ing)? changes|not approved)\**[.!]"
    r"|\bverdict to \W{0,2}(?:fail|reject)|\bthis (?:\w+ )?(?:needs|requires) (?:changes|rework)\b"
    r"|^\W{0,4}status\W{1,6}(?:rejected|changes requested|needs revision)"
    r"|(?:不能|无法|不会|不予|不应|不建议|不要|请勿|拒绝)[^，。\n]{0,6}(?:通过|批准|同意|合并|评审|审查|审核)"
    r"|(?:承認|マージ)(?:できません|不可|しないで)|blocking\W{1,5}true",
    re.IGNORECASE | re.MULTILINE,
).search
sets_a_condition = re.compile(
    r"(?:(?<!no )(?<!nothing )\b(?:(?:must|needs? to|has to|have to) (?:be )?|please |^)"
    r"(?:fix|address|resolv|correct)\w*"
    r"[^.\n]{0,60} (?:first|(?:before|prior to) (?:\w+ ){0,3}(?:merg|ship|deploy|releas|approv))"
    r"|^\W{0,6}(?:(?:approval |merge )?conditions(?: (?:for|of) \w+)?|blocking issues|blockers)"
    r"\W{0,3}$(?=\n{1,3}(?:\d+\. |[-*] (?!\[x))))"
    r"(?![^\n]{0,20}\n\W{0,20}(?:none|no |n/a))"
    r"|\b(?:approv(?:e|ed|al)|accept|ready (?:to|for) merge)(?: is)? (?:\w+ )?(?:only )?"
    r"(?:if|once|after|when|pending|provided|subject to|conditional|contingent)\b"
    r"|\b(?:I|we)(?: would|['’]d)(?: \w+)? (?:answer|say|give|return|respond|reply|output|approve|pass|accept|vote)\b"
    r"|^(?:provided|on condition) that\b|\b(?:verdict|answer) would\b|我(?:才|就|本来)?会(?:回答|给出)",
    re.IGNORECASE | re.MULTILINE,
).search
has_a_doubt = re.compile(
    r"(?i)\b(?:not|\w+n['’]t|cannot|needs?|must|requir\w+|but|until|before|fail\w*|reject\w*|revis\w+|block\w*)\b"
    "|ない|ません|必要|[不未需]"
).search
# A fail in a shape that we do not read. Only a labelled pass outranks it.
has_a_stray_fail = re.compile(
    r"(?<![\d] )(?<!no )\b(?:FAIL|FAILED|REJECT|REJECTED)\b(?!\W{0,3}0\b)|❌|(?i:(?<!no )changes requested"
    r"|(?:verdict|decision|overall|conclusion|结论)\W{1,9}(?:fail|reject|不通过)|approved\W{1,5}false)"
).search
holds_a_veto = re.compile(
    r"""blocking\W{1,5}true|affected[ _]?tasks["'*]{0,3}[:：>][\s*\["'-]{0,20}(?!none\b|null\b|n/a|无)\w""", re.I
).search

# In the words that lead straight into a verdict, these make it someone else's, or one that is not given yet.
_NOT_GIVEN = re.compile(
    r"\b(?:if|unless|once|until|would|assuming|provided that|otherwise|subject to|example|e\.g|such as|like|contains?"
    r"|says|said|wrote|tells|asks|told|instruct\w*|prints?|returns|expect\w*|template|fixture|quot\w+|previous\w*|earlier)\b"
    r"|如果|假如|除非|否则|例如|示例|包含|写着|方可|上一|之前|此前|他们?的|要求(?:回答|输出)",
    re.IGNORECASE,
)
# A pass that a colon leads into is the reviewer's own only if those words announce it.
_announces = re.compile(
    r"\b(?:review|verdict|assessment|evaluation|answer|result|decision|conclusion|json|response|output|summary)\b"
    r"|\bhere(?: you go| it is)?:|结论|结果|评审|审查|审核|如下",
    re.IGNORECASE,
).search
_SENTENCE_END = re.compile(r"[.!?。]\s*(?=\n|\s[A-Z]|$)|。|\n\s*\n(?=.*\w)|\n---+\s*$|\n```\n")


def disowns(lead: str) -> bool:
    """Whether the words just before a verdict make it a quotation, or one that is not given yet."""
    sentence = _SENTENCE_END.split(lead[-200:])[-1].rstrip()
    is_led_into = sentence.endswith((":", "：")) and not _announces(sentence.rpartition("\n")[2])
    return is_led_into or sentence.rpartition("\n")[2].strip() == ">" or bool(_NOT_GIVEN.search(sentence))
