"""No objection is lost: over every command and every field of a policy, in any order."""

from contextlib import suppress
from itertools import permutations
from random import Random
from unittest.mock import Mock

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from ledger import InvalidInput, Policy
from ledger.operations import Commands
from ledger.protocol.rules.objections import is_veto
from ledger.protocol.spelling import looks
from tests import oracle
from tests.protocol.given import Run
from tests.random_commands import random_command, random_opening, random_policy, random_review
from tests.support import connection_to


class Listening:
    """Notes the objections that supersede, since one that is dropped as a repeat leaves no event."""

    def __init__(self, ledger):
        self._ledger, self.changes_of_mind = ledger, []

    def submit_review(self, run_id, review, round, supersedes, occurred_at):
        step = self._ledger.submit_review(run_id, review, round=round, supersedes=supersedes, occurred_at=occurred_at)
        if supersedes and review.verdict == "fail":
            self.changes_of_mind.append((review.reviewer_agent_id, round or 1))
        return step

    def __getattr__(self, name):
        return getattr(self._ledger, name)


def test_an_accepted_run_without_exceptions_has_no_standing_objection(ledger, url):
    seen = {"runs": 0, "clean": 0, "flagged": 0}

    class History(RuleBasedStateMachine):
        @initialize(seed=st.integers())
        def open(self, seed):
            seen["runs"] += 1
            self.run_id, self.random, self.sent = f"run-{seen['runs']}", Random(seed), []
            self.ledger = Listening(ledger)
            self.step = random_opening(self.random)(ledger, self.run_id)

        def send(self, command):
            self.sent.append(command)
            with suppress(InvalidInput):
                self.step = command(self.ledger, self.run_id)

        @rule()
        def any_command(self):
            self.send(random_command(self.random, self.step))

        @rule(place=st.integers(0, 9))
        def an_earlier_command_again(self, place):
            self.send(self.sent[place % len(self.sent)] if self.sent else random_command(self.random, self.step))

        @invariant()
        def a_change_of_mind_stands(self):
            while self.ledger.changes_of_mind:
                reviewer, round = self.ledger.changes_of_mind.pop()
                events = [e for e in ledger.replay(self.run_id).events if e.facts.get("round") == round]
                assert oracle.is_objection(oracle.last_words(events)["review.submitted", reviewer].facts)

        @invariant()
        def no_objection_is_lost(self):
            if self.step.status != "accepted" or not self.step.events:
                return
            events = ledger.replay(self.run_id).events
            kinds = "SELECT DISTINCT kind FROM ledger.acceptance_exceptions WHERE run_id = %s"
            found = {kind for (kind,) in connection.execute(kinds, [self.run_id])}
            # An exception of another kind must not be what hides a lost objection.
            found &= {"accepted_over_dissent", "accepted_by_person", "contested", "objection_unanswered"}
            standing = oracle.standing_objections(events)
            assert found or not standing
            if not oracle.of_type(events, "run.released"):
                assert standing or "objection_unanswered" not in found
                assert self.step.contested == ("contested" in found)
            seen["flagged" if found else "clean"] += 1

        def teardown(self):
            if hasattr(self, "run_id"):
                oracle.assert_each_acceptance_was_earned(ledger.replay(self.run_id).events)

    with connection_to(url, autocommit=True) as connection:
        limits = settings(max_examples=250, stateful_step_count=40, suppress_health_check=list(HealthCheck))
        run_state_machine_as_test(History, settings=limits)
    assert min(seen.values()) > 15
    assert ledger.verify().differences == ()


def test_the_random_histories_use_every_command_and_every_field_of_a_policy():
    assert random_policy(Random(1)).model_fields_set == Policy.model_fields.keys()
    random, step, ledger = Random(1), Run().round(), Mock()
    for command in (random_opening(random), *(random_command(random, step) for _ in range(2000))):
        command(ledger, "r")
    used = {name for name, *_ in ledger.method_calls}
    reading = {"replay", "subscribe", "unsubscribe", "acknowledge"}
    assert {name for name in vars(Commands) if name[0] != "_"} - used == reading


def test_stopping_early_accepts_exactly_when_hearing_everyone_does():
    random, stopped = Random(3), 0
    for _ in range(400):
        policy = random_policy(random).to_dict() | {"required_checks": [], "deadline": None}
        plain = {"artifact": None, "mode": None}
        reviews = [random_review(random).model_copy(update=plain | {"reviewer_agent_id": name}) for name in "abcd"]
        for order in random.sample(list(permutations(reviews)), 3):
            early, full = (Run(**policy | {"stop_early": stop_early}) for stop_early in (True, False))
            steps = [run.round(*order, panel=list("abcd")) for run in (early, full)]
            would_accept = [step.status == "accepted" or step.reason == "approval_required" for step in steps]
            assert would_accept[0] == would_accept[1]
            stopped += "skipped_reviewers" in early.state.rounds[0].closing
    assert stopped > 100


def test_sending_a_review_again_never_takes_away_a_blocking_issue_or_a_veto():
    random = Random(5)
    for _ in range(500):
        run = Run()
        reviews = [random_review(random).model_copy(update={"reviewer_agent_id": "a"}) for _ in range(4)]
        sent = [(review, random.random() < 0.8) for review in reviews]
        for review, supersedes in sent:
            before = run.give(review, supersedes=supersedes)
        vetoed = any(is_veto(vote.facts) for _, vote in run.state.rounds[0].votes.values())
        for review, supersedes in random.choices(sent, k=4):
            after = run.give(review, supersedes=supersedes)
            assert {issue for issue in before.open_issues if issue.blocking} <= set(after.open_issues)
            assert not vetoed or is_veto(run.state.rounds[0].votes["a"][1].facts)


def test_how_an_id_looks_is_settled_in_one_pass():
    letters = [chr(code) for code in range(0x20, 0x3400) if not 0x7F <= code < 0xA0]
    assert [letter for letter in letters if looks(looks(f"a{letter}b")) != looks(f"a{letter}b")] == []
