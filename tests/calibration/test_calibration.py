import json
from random import Random

import numpy as np
import pytest
from scipy.sparse import csr_array

from benchmarks.panels import figures
from ledger import InvalidInput, Policy, review_loop
from ledger.calibration.fitting import fit
from ledger.calibration.thresholds import Budget, choose
from tests.queries.test_cookbook import QUERIES
from tests.support import column, failed, passed, public_data, run_python, sql

SKILLS = {"best": 0.91, "good": 0.8, "fair": 0.75, "weak": 0.7, "coin": 0.5}


@pytest.fixture
def history(ledger, tmp_path):
    """Imports runs of a simulated panel, and labels those that `labelled` picks."""

    def add(name, runs, skills=SKILLS, good=0.6, labelled=lambda run_id, is_good: True, policy=None, **fields):
        random, reviews, truths = Random(name), [], []
        for run_id in (f"{name}-{number:04}" for number in range(runs)):
            is_good = random.random() < good
            truths += [{"run_id": run_id, "verdict": is_good}] * labelled(run_id, is_good)
            for reviewer, skill in skills.items():
                vote = {"reviewer_agent_id": reviewer, "verdict": is_good == (random.random() < skill)}
                reviews.append({"run_id": run_id, "author": "coder", **vote, **fields})
        for path, rows in (("reviews", reviews), ("truth", truths)):
            (tmp_path / path).write_text(json.dumps(rows))
        truth = tmp_path / "truth" if truths else None
        ledger.import_file(tmp_path / "reviews", truth=truth, policy=policy, labels={"part": name})

    return add


def test_a_budget_is_broken_in_at_most_a_tenth_of_trials_and_still_accepts_enough():
    random, skills = np.random.default_rng(0), np.array(list(SKILLS.values()))
    patterns = np.array(np.meshgrid(*[[-1.0, 1.0]] * 5)).reshape(5, -1).T
    if_good, if_bad = (
        np.where(patterns == side, skills, 1 - skills).prod(axis=1) * share for side, share in ((1, 0.6), (-1, 0.4))
    )
    broken, shares = 0, []
    for _ in range(100):
        good = random.random(600) < 0.6
        votes = np.where((random.random((600, 5)) < skills) == good[:, None], 1.0, -1.0)
        fitted = fit(csr_array(votes[:200]), good[:200], csr_array((0, 5)))
        scores = fitted.scores(csr_array(votes)).round(6)
        threshold = choose(
            scores[:200], [[[run] for run in zip(scores[200:], ~good[200:], strict=True)]], Budget(0.05, 0.9)
        )
        accepted = fitted.scores(csr_array(patterns)).round(6) >= (threshold.score or np.inf)
        shares.append((if_good + if_bad)[accepted].sum())
        broken += if_bad[accepted].sum() > 0.05 * shares[-1]
    assert broken <= 10
    assert np.mean(shares) >= 0.35


def test_a_run_counts_at_its_first_accepted_try():
    budget, scores = Budget(0.05, 0.9), np.array([2.0] * 50)
    assert choose(scores, [[[(1.0, True), (2.0, False)]] * 200], budget).score == 2
    assert choose(scores, [[[(2.0, True), (2.0, False)]] * 20 + [[(2.0, False)]] * 180], budget).score is None


def test_the_first_threshold_that_fails_ends_the_search_although_a_looser_one_would_pass():
    budget, scores = Budget(0.05, 0.9), np.array([6.0] * 95 + [1.0] * 5)
    strict, loose = [[(6.0, True)]] * 10 + [[(6.0, False)]] * 90, [[(1.0, False)]] * 900
    assert choose(np.array([1.0] * 100), [strict + loose], budget).score == 1
    assert choose(np.append(scores, [1.0] * 10), [strict + loose], budget).score is None


def test_a_certified_policy_does_what_its_figures_say_and_replays(client, history, url, cli, tmp_path):
    history("old", 600)
    result = client.calibrate(max_false_accept=0.05)
    assert (result.certified, result.accepted.of, result.policy.scorecard.fitted_on.runs) == (True, 400, 200)
    assert (result.accepted.rate > 0.35, result.false_accepts.rate < 0.05, result.best_member) == (True, True, "best")
    assert result.accuracy.rate > result.majority_accuracy.rate
    printed = cli("calibrate", "--max-false-accept", "5%", "-o", tmp_path / "p.json").stdout
    assert "Certified, with 90% confidence" in printed
    assert Policy.model_validate_json((tmp_path / "p.json").read_text()) == result.policy
    tried = json.loads(cli("what-if", "--policy", tmp_path / "p.json", "--json").stdout)
    assert tried["after"]["false_accepts"] < tried["before"]["false_accepts"]

    history("new", 400, policy=result.policy)
    accepted = [run.run_id for run in client.runs(status="accepted", labels={"part": "new"})]
    assert len(accepted) / 400 == pytest.approx(result.accepted.rate, abs=0.1)
    assert (sql(url, "TABLE ledger.verdict_mismatches"), client.verify().ok) == ([], True)
    assert "The score is +" in client.explain(accepted[0]).why


def test_figures_come_from_unseen_rounds_so_noise_looks_like_noise(ledger, history):
    history("noise", 60, {f"coin-{number}": 0.5 for number in range(80)}, good=0.5)
    accuracy = ledger.calibrate().accuracy
    assert (accuracy.of, accuracy.rate < 0.7) == (60, True)


def test_a_crowd_learns_from_rounds_that_have_no_label():
    random = np.random.default_rng(1)
    good, skills = random.random(3000) < 0.5, random.choice([0.5, 0.9], 176)
    votes = np.where((random.random((3000, 176)) < skills) == good[:, None], 1.0, -1.0)
    votes = csr_array(votes * (random.random((3000, 176)) < 0.04))

    def accuracy(unlabelled):
        return np.mean((fit(votes[:100], good[:100], unlabelled).scores(votes[2000:]) > 0) == good[2000:])

    assert accuracy(votes[100:2000]) > accuracy(votes[:0]) + 0.02


def test_vetoes_count_in_the_figures_and_in_the_advice(ledger, url):
    for number in range(40):
        run_id, is_good = f"r{number}", number % 2 == 0
        for review in ((passed if is_good else failed)("a"), passed("b"), failed("c", "api"), passed("d")):
            ledger.submit_review(run_id, review)
        ledger.close_round(run_id)
        ledger.annotate(run_id, "pass" if is_good else "fail")
    vetoed, free = ledger.calibrate(), ledger.calibrate(Policy(vetoes=[]))
    assert (vetoed.accuracy.rate, vetoed.accepted.count, free.accuracy.rate) == (0.5, 0, 1)
    assert [member.advice for member in vetoed.members] == ["trust", "quorum", "veto", "drop"]
    assert (free.calls, free.calls_if_stopping_early) == (4, 2)


@pytest.mark.parametrize(
    ("terms", "budget", "statement"),
    [
        ({"runs": 1}, 0.05, "too few"),
        ({"runs": 12}, None, "too few"),
        ({"runs": 200, "good": 1}, 0.05, "200 pass and 0 fail"),
        ({"runs": 600, "labelled": lambda run_id, is_good: is_good or run_id[-1] in "012"}, 0.05, "fair sample"),
        ({"runs": 300, "skills": {"a": 0.7, "b": 0.6}}, 0.01, "unlikely to help"),
    ],
)
def test_what_cannot_be_shown_is_said_and_nothing_is_accepted(ledger, history, terms, budget, statement):
    history("old", **terms)
    result = ledger.calibrate(max_false_accept=budget)
    assert (result.certified, statement in " ".join(result.notes)) == (False, True)
    history("new", 20, policy=result.policy, good=1)
    assert list(ledger.runs(status="accepted", labels={"part": "new"})) == []


def test_the_labels_that_it_asks_for_are_of_the_right_order(ledger, history):
    with pytest.raises(InvalidInput, match="nothing to learn from"):
        ledger.calibrate()
    history("first", 60)
    result = ledger.calibrate(max_false_accept=0.05)
    assert (result.certified, 60 < result.more_labels < 2000) == (False, True)
    history("second", 3 * result.more_labels)
    assert ledger.calibrate(max_false_accept=0.05).certified
    assert ledger.calibrate(labels={"part": "first"}).annotated_runs == 60
    with pytest.raises(InvalidInput, match="max_false_accept is 5"):
        ledger.calibrate(max_false_accept=5)


def test_a_new_model_goes_to_a_person_and_a_drift_breaks_the_guarantee(ledger, history, url):
    steady = {"best": 0.98, "weak": 0.6, "coin": 0.5}
    history("old", 600, steady, model="v1")
    history("trial", 5, steady, model="v2")
    policy = ledger.calibrate(Policy(spot_check=1), 0.05).policy
    history("swapped", 20, steady, policy=policy.model_copy(update={"spot_check": 0}), model="v2")
    assert {run.reason for run in ledger.runs(labels={"part": "swapped"})} == {"uncalibrated"}
    statuses = [column(url, "SELECT status FROM ledger.guarantees")]
    drifted = steady | {"best": 0.5}
    for name, runs, skills in (("steady", 1500, steady), ("drifted", 80, drifted)):
        history(name, runs, skills, policy=policy, model="v1")
        statuses.append(column(url, "SELECT status FROM ledger.guarantees"))
    assert statuses == [["unknown"], ["holds"], ["broken"]]
    again = ledger.calibrate(max_false_accept=0.05)
    assert (again.certified, "have changed" in again.notes[-1]) == (False, True)
    began = min(run.occurred_at for run in ledger.runs(labels={"part": "drifted"}))
    assert ledger.calibrate(since=began).annotated_runs == 80


def test_a_good_model_does_not_hide_a_bad_one_behind_the_same_id(ledger, history):
    skills = {"best": 0.995, "weak": 0.6, "coin": 0.5}
    history("bad", 200, skills | {"best": 0.7}, model="v1")
    history("good", 1400, skills, model="v2")
    result = ledger.calibrate(max_false_accept=0.05)
    assert (result.certified, "had the model 'v1'" in result.notes[-1]) == (False, True)


def test_a_certified_policy_does_not_accept_without_the_reviewer_that_it_rests_on(ledger, history, url):
    history("old", 600, {"best": 0.97, "a": 0.7, "b": 0.7})
    result = ledger.calibrate(max_false_accept=0.05)
    history("outage", 50, {"a": 0.7, "b": 0.7}, policy=result.policy)
    assert (result.certified, list(ledger.runs(status="accepted", labels={"part": "outage"}))) == (True, [])
    assert sql(url, "TABLE ledger.verdict_mismatches") == []


def test_it_says_when_the_majority_is_better(ledger, history):
    history("unsure", 60, confidence=0.5)
    notes = " ".join(ledger.calibrate().notes)
    assert ("count for nothing" in notes, "keep the majority" in notes) == (True, True)


def test_spot_checks_are_a_fair_sample_of_a_ledger_that_is_mostly_unlabelled(ledger, history, url):
    history("old", 1500, policy=Policy(spot_check=0.4), labelled=lambda *_: False)
    picked = set(column(url, "SELECT run_id FROM ledger.spot_checks"))
    history("old", 1500, labelled=lambda run_id, _: run_id in picked)
    assert sql(url, "SELECT count(*) > 500, count(*) = count(truth) FROM ledger.spot_checks") == [(True, True)]
    assert ledger.calibrate(max_false_accept=0.05).certified


def test_the_loop_asks_few_and_the_audit_counts_what_was_outweighed(ledger, url, tmp_path):
    card = {"weights": {"a": 3, "b": 1, "c": 0.5, "d": 0.1}, "accept_at": 0, "reject_at": 0}
    policy, asked = Policy(method="learned", scorecard=card, vetoes=[], stop_early=True), []
    reviewers = {n: lambda brief, n=n: asked.append(n) or (failed if n == "b" else passed)(n) for n in "dcba"}
    step = review_loop(ledger, "r", generate=lambda brief: "A draft.", reviewers=reviewers, policy=policy)
    assert (step.status, sorted(asked)) == ("accepted", ["a", "b"])
    why = ledger.explain("r").why
    assert "The score is +2.00, from a's pass (+3.00), b's fail (-1.00)" in why
    assert why.endswith("not asked, or not waited for: d, c")
    ledger.record_release("r", step.artifact)
    assert sql(url, QUERIES[7]) == [(None, ["outweighed in 1 more"])]
    ledger.report(tmp_path / "r.html")
    assert "1 of 2 failed it" not in (page := (tmp_path / "r.html").read_text())
    assert "objection outweighed" in page


def test_deciding_and_replaying_need_no_numpy(url):
    code = f"""
import sys; sys.modules.update(numpy=None, scipy=None)
from ledger import *
ledger = Ledger({url!r})
ledger.open_run("r", policy=Policy(method="learned", scorecard=Scorecard(default_weight=1, accept_at=1)))
for name in "ab": ledger.submit_review("r", ReviewDecision(verdict="pass", reviewer_agent_id=name))
print(ledger.close_round("r").status, ledger.verify().ok)
ledger.calibrate()"""
    done = run_python("-c", code)
    assert (done.stdout, 'pip install ".[calibrate]"' in done.stderr) == ("accepted True\n", True), done.stderr


@pytest.mark.parametrize(
    ("name", "accuracy", "calls"), [("llmbar_cot", 79, 2.5), ("llmbar_panel", 83.5, 3.5), ("humaneval", 71, 5)]
)
def test_public_panels(server, name, accuracy, calls):
    found = figures(server, public_data(f"{name}.jsonl").parent, name, splits=2)
    assert (found["Learned"] >= accuracy, found["Calls"] <= calls) == (True, True), found


def two_reviewers(ledger, run_id, rounds, policy=None, labelled=True):
    """Each round is the votes of a and b, and whether the work was good."""
    ledger.open_run(run_id, tasks=["work"], policy=policy)
    for round, (*votes, is_good) in enumerate(rounds, 1):
        ledger.open_round(run_id, round, artifact=f"v{round}", panel=["a", "b"])
        for name, passes in zip("ab", votes, strict=True):
            ledger.submit_review(run_id, (passed if passes else failed)(name), round=round)
        if labelled:
            ledger.annotate(run_id, "pass" if is_good else "fail")


def test_rounds_that_the_policy_would_not_reach_do_not_dilute_its_errors(ledger):
    for number in range(500):
        first = (True, True, number % 35 > 0) if number % 5 == 0 else (number % 2, 1 - number % 2, number % 4 < 2)
        two_reviewers(ledger, f"r{number}", [first] if number % 5 == 0 else [first, (True, True, True)])
    assert not ledger.calibrate(max_false_accept=0.05).certified


def test_the_few_unlabelled_runs_may_not_be_the_accepted_ones(ledger):
    for number in range(420):
        is_good = number % 4 == 0
        two_reviewers(ledger, f"r{number}", [(is_good, is_good, is_good)])
    assert "holds for first rounds" in " ".join(ledger.calibrate(max_false_accept=0.1).notes)
    for number in range(20):
        two_reviewers(ledger, f"hidden-{number}", [(True, True, False)], labelled=False)
    result = ledger.calibrate(max_false_accept=0.1)
    assert (result.certified, "20 of about" in result.notes[0]) == (False, True)


def test_unlabelled_runs_that_are_all_accepted_count_against_a_tight_budget(ledger):
    for number in range(600):
        two_reviewers(ledger, f"r{number}", [(number % 2, number % 2, number % 2)])
    for number in range(12):
        two_reviewers(ledger, f"hidden-{number}", [(True, True, False)], labelled=False)
    assert [ledger.calibrate(max_false_accept=budget).certified for budget in (0.02, 0.1)] == [False, True]


def test_spot_checks_that_were_turned_off_certify_nothing(ledger, history):
    history("checked", 600, policy=Policy(spot_check=1))
    history("since", 100, labelled=lambda run_id, is_good: is_good)
    result = ledger.calibrate(max_false_accept=0.1)
    assert (result.certified, "100 runs could not have been picked" in result.notes[0]) == (False, True)


def test_a_revision_does_not_hide_a_wrong_acceptance(ledger, url):
    card = {
        "default_weight": 1,
        "accept_at": 1,
        "max_false_accept": 0.05,
        "fitted_on": {"reviewers": {"a": {}, "b": {}}},
    }
    policy = Policy(method="learned", scorecard=card, revisions=True, spot_check=1)
    for number in range(6):
        two_reviewers(ledger, f"r{number}", [(True, True, number % 2), (True, True, 1 - number % 2)], policy)
    assert sql(url, "SELECT status, false_accepts FROM ledger.guarantees") == [("broken", 6)]
