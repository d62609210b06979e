"""Deciding by a scorecard."""

import pytest

from ledger import InvalidInput, Policy, Scorecard
from tests.protocol.given import Run, outcome
from tests.support import failed, passed

CARD = {"weights": {"a": 2, "b": 0.7, "c": 0.3, "idle": 0}, "default_weight": 0.1, "accept_at": 1, "reject_at": -1}
BUDGET = {"max_false_accept": 0.05, "fitted_on": {"reviewers": {"a": {"models": ["m1"]}, "b": {}, "c": {}}}}
REGULARS = {"fitted_on": {"regulars": ["a", "b", "idle"]}}
ACCEPTED, UNCERTAIN, UNCALIBRATED = ("accepted", None), ("human_review", "uncertain"), ("human_review", "uncalibrated")


def learned(card=None, **policy):
    return Run({"api": "coder"}, method="learned", scorecard=CARD | (card or {}), **policy)


@pytest.mark.parametrize(
    ("card", "reviews", "expected", "score"),
    [
        ({}, [passed("a"), failed("b"), failed("c")], ACCEPTED, 1),
        ({}, [failed("a"), passed("b"), passed("c", weight=99)], ("rework", None), -1),
        ({}, [passed("a", confidence=0.7), passed("new")], UNCERTAIN, 0.9),
        ({}, [failed("a", confidence=0.2), passed("b"), passed("c")], ACCEPTED, 1),
        ({}, [passed("a"), failed("idle")], ACCEPTED, 2),
        ({}, [passed("a")], ("human_review", "no_quorum"), None),
        ({}, [passed("a"), failed("idle", "api")], ("rework", None), 2),
        ({}, [passed("a"), passed("b", failed_criteria=["x"])], ("human_review", "conflicting_review"), 2.7),
        ({"bias": 9}, [failed("a"), failed("b"), passed("idle")], UNCERTAIN, 6.3),
        ({"accept_at": 0, "reject_at": 0}, [passed("idle"), passed("a", confidence=0.5)], ("rework", None), 0),
        ({"accept_at": None}, [passed("a"), passed("b")], UNCERTAIN, 2.7),
        (BUDGET, [passed("a", model="m1"), passed("b")], ACCEPTED, 2.7),
        (BUDGET, [passed("a", model="m2"), passed("b")], UNCALIBRATED, 2.7),
        (BUDGET, [passed("a"), passed("b")], UNCALIBRATED, 2.7),
        (BUDGET, [passed("a", model="m1"), passed("b", prompt_id="p2")], UNCALIBRATED, 2.7),
        (BUDGET, [failed("a", model="m1"), failed("new")], UNCALIBRATED, -2.1),
        (REGULARS, [passed("b"), passed("c")], UNCALIBRATED, 1),
        (REGULARS, [passed("a"), passed("c")], ACCEPTED, 2.3),  # whatever b would have said
        (REGULARS, [failed("b"), failed("c")], ("rework", None), -1),
    ],
)
def test_the_outcome(card, reviews, expected, score):
    step = learned(card).round(*reviews)
    assert (outcome(step), step.verdict and step.verdict.score) == (expected, score)


def test_only_as_many_are_asked_as_could_settle_it():
    def batches(run, *reviews):
        asked = [run.open(panel=["idle", "c", "b", "a"]).ask_next]
        return asked + [run.give(review).ask_next for review in reviews]

    options = {"vetoes": [], "stop_early": True}
    assert batches(learned(**options), passed("a"), failed("b")) == [("a", "b"), ("b",), ()]
    assert batches(learned(**options), passed("a", confidence=0.6), passed("b"))[-1] == ("c",)
    assert batches(learned(vetoes=["idle"], stop_early=True)) == [("idle", "a")]
    assert batches(learned(BUDGET, **options)) == [("idle", "a")]  # The budget does not cover it.
    assert batches(learned(spot_check=1, **options), passed("a"), passed("b"))[-1] == ("idle", "c")
    assert batches(Run(**options)) == [("idle", "c")]  # Two fails would tie.


def test_a_scorecard_must_make_sense():
    with pytest.raises(InvalidInput, match="needs a scorecard"):
        Policy(method="learned")
    with pytest.raises(InvalidInput, match="below reject_at"):
        Scorecard(accept_at=-1, reject_at=1)
