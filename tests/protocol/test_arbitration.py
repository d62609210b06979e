from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger import ReviewIssue, aggregate_reviews
from tests.support import failed, passed


@pytest.mark.parametrize(
    "reviews", [[], [passed("a")], [passed("a"), failed("a")], [passed("a"), passed("b"), passed("a")]]
)
def test_a_verdict_needs_two_distinct_reviewers_once_each(reviews):
    with pytest.raises(ValueError, match=r"(?i)reviewer"):
        aggregate_reviews(reviews)


def test_a_majority_accepts_and_says_that_there_was_disagreement():
    verdict = aggregate_reviews([passed("a"), passed("b"), failed("c")])
    assert (verdict.accepted, verdict.disagreement, verdict.pass_votes, verdict.fail_votes) == (True, True, 2, 1)
    assert "disagreement" in verdict.summary


def test_a_tie_rejects_even_where_floats_would_accept():
    assert not aggregate_reviews([passed("a"), failed("b")]).accepted
    verdict = aggregate_reviews(
        [passed("a", weight=1.5, confidence=0.8), failed("b", weight=2, confidence=0.6)], "weighted"
    )
    assert (verdict.accepted, verdict.pass_weight, verdict.fail_weight) == (False, 1.2, 1.2)


def test_one_fail_that_names_a_task_is_a_veto():
    assert not aggregate_reviews([passed("a"), passed("b"), failed("c", "api")]).accepted


def test_a_reviewers_approval_does_not_override_its_blocking_issue():
    assert not aggregate_reviews([passed("a", issues=[ReviewIssue(criterion="c")]), passed("b")]).accepted
    assert aggregate_reviews([passed("a", issues=[ReviewIssue(criterion="c", blocking=False)]), passed("b")]).accepted


def test_targets_keep_their_order_without_duplicates():
    verdict = aggregate_reviews(
        [
            passed("a", affected_tasks=["ignored"], issues=[ReviewIssue(criterion="c", task_id="t5")]),
            failed("b", "t2", "t1", recommended_rework=["t1"]),
            failed("c", "t4", recommended_rework=["t3", "t2"]),
        ]
    )
    assert verdict.rework_targets == ("t1", "t2", "t3", "t4", "t5")


@given(st.lists(st.tuples(st.booleans(), st.floats(0, 1e12), st.floats(0, 1)), min_size=2, max_size=8))
def test_weighted_votes_are_summed_exactly(votes):
    reviews = [(passed if yes else failed)(f"r{n}", weight=w, confidence=c) for n, (yes, w, c) in enumerate(votes)]
    margin = sum((1 if yes else -1) * Fraction(repr(w)) * Fraction(repr(c)) for yes, w, c in votes)
    assert aggregate_reviews(reviews, "weighted").accepted == (margin > 0)
