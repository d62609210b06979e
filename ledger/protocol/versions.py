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
    records_exceptions: bool = False  # as events. Otherwise its events only imply them
    authors_cannot_accept: bool = False  # as a person, or by being the only one who passed their task
    remembers_objections: bool = False  # any one keeps a later vote from accepting that artifact
    vetoes_must_vote: bool = False  # whoever the policy names in `vetoes`
    method_must_fit: bool = False  # weights, or a scorecard, that the method ignores are refused
    senders_own_votes: bool = False  # one token cannot take back an objection that another sent
    retries_rounds: bool = False  # one that lacked answers, or that only checks failed, may be held again
    acceptance_renews_budget: bool = False
    releases_find_their_round: bool = False  # the one that accepted what shipped, unless that was revoked
    draws_spot_checks: bool = False  # otherwise they go by a hash of the run's id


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
_THIRD = _SECOND._replace(
    records_exceptions=True,
    authors_cannot_accept=True,
    remembers_objections=True,
    vetoes_must_vote=True,
    method_must_fit=True,
    senders_own_votes=True,
    retries_rounds=True,
    acceptance_renews_budget=True,
    releases_find_their_round=True,
    draws_spot_checks=True,
)

RULES = {1: _FIRST, 2: _SECOND, 3: _THIRD}
RULES_VERSION = max(RULES)  # of new runs
LATEST_RULES = RULES[RULES_VERSION]
