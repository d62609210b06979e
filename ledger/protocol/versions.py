"""The versions of the rules. A run is decided, for life, under the one that opened it.

There is one protocol. Each field here is a place where the versions differ, and the rules ask for it by name.
"""

from typing import NamedTuple


class Rules(NamedTuple):
    passes_can_object: bool = False  # by listing failed criteria, rework or missing evidence
    early_objections_contest: bool = False  # an uncounted one contests an acceptance, although it came before it
    votes_can_return: bool = False  # a superseded objection that is sent again stands again
    numbered_issues: bool = False  # otherwise they are known by their criterion and a digest of their subject
    one_spelling: bool = False  # ids that look the same are one reviewer's
    unnamed_tasks: bool = False  # a sentence in place of a task's id is a veto, and no target
    review_again: bool = False  # a person may have a round repeated
    names_the_unheard: bool = False  # an acceptance lists who objected in an earlier round, and was not heard again


_FIRST = Rules()
_SECOND = _FIRST._replace(
    passes_can_object=True,
    early_objections_contest=True,
    votes_can_return=True,
    numbered_issues=True,
    one_spelling=True,
    unnamed_tasks=True,
    review_again=True,
    names_the_unheard=True,
)

RULES = {1: _FIRST, 2: _SECOND}
RULES_VERSION = max(RULES)  # of new runs
