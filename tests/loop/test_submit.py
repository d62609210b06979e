"""Work that comes from outside."""

import pytest

from ledger import Draft, InvalidInput, Policy, ReviewLoop, review_loop


def panel(asked):
    def reviewer(brief):
        asked.append(brief.content)
        return "Verdict: FAIL" if "bad" in brief.content else "Verdict: PASS"

    return {"a": reviewer, "b": reviewer}


@pytest.mark.parametrize("as_draft", [str, lambda text: Draft(f"name of {text}", text)])
def test_each_new_draft_is_a_round_and_a_repeat_asks_nobody(ledger, as_draft):
    loop = ReviewLoop(ledger, reviewers=panel(asked := []))
    steps = [loop.submit("r", as_draft(text)) for text in ("good", "good", "bad", "bad", "better")]
    assert [(step.round, step.status) for step in steps] == [(1, "accepted")] * 2 + [(2, "rework")] * 2 + [
        (3, "accepted")
    ]
    assert len(asked) == 6


def test_a_person_who_wants_it_reviewed_again_gets_new_answers(ledger):
    loop = ReviewLoop(ledger, reviewers=panel(asked := []), policy=Policy(revisions=True, require_human=True))
    loop.submit("r", "good")
    ledger.record_human_decision("r", "review_again", by="lead", reason="Look closer.")
    assert (loop.submit("r", "good").round, len(asked)) == (2, 4)


def test_the_whole_loop_refuses_a_run_with_revisions(ledger):
    options = {"generate": lambda brief: "bad", "reviewers": panel([])}
    ReviewLoop(ledger, **options).submit("old", "good")
    for run_id, policy in (("new", Policy(revisions=True)), ("old", None)):
        with pytest.raises(InvalidInput, match="submit"):
            review_loop(ledger, run_id, policy=policy, **options)
