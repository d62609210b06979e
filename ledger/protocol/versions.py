"""The versions of the rules. A run is decided, for life, under the one that opened it.

There is one protocol. Each field here is a place where the versions differ, and the rules ask for it by name.
"""

from typing import NamedTuple


class Rules(NamedTuple):
    passes_can_object: bool  # by listing failed criteria, rework or missing evidence
    early_objections_contest: bool  # an uncounted one contests an acceptance, although it came before it
    votes_can_return: bool  # a superseded objection that is sent again stands again
    numbered_issues: bool  # otherwise they are known by their criterion and a digest of their subject
    one_spelling: bool  # ids that look the same are one reviewer's
    unnamed_tasks: bool  # a sentence in place of a task's id is a veto, and no target
    review_again: bool  # a person may have a round repeated
    names_the_unheard: bool  # an acceptance lists who objected in an earlier round, and was not heard again


RULES = {
    1: Rules(False, False, False, False, False, False, False, False),
    2: Rules(True, True, True, True, True, True, True, True),
}
RULES_VERSION = max(RULES)  # of new runs
