"""No objection is lost: over every command and every field of a policy, in any order."""

from collections import Counter
from contextlib import nullcontext, suppress
from datetime import UTC, datetime
from itertools import count, permutations
from random import Random
from typing import get_args
from unittest.mock import Mock

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from ledger import Conflict, ExceptionKind, InvalidInput, Policy
from ledger.methods.commands import Commands
from ledger.protocol.rules.objections import is_veto
from ledger.protocol.spelling import looks
from tests import exceptions_oracle, oracle
from tests.protocol.given import Run
from tests.random_commands import (
    call,
    lively_command,
    lively_opening,
    random_command,
    random_opening,
    random_person,
    random_policy,
    random_review,
    shared_artifacts,
)
from tests.support import connection_to, failed, passed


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


def assert_as_the_manual_says(connection, runs, steps):
    """The runs must be all that share a digest. Returns the exceptions of each."""

    def rows(columns, view):
        query = f"SELECT run_id, {columns} FROM ledger.{view} WHERE run_id = ANY (%s)"
        found = connection.execute(query, [[run.id for run in runs]])
        return Counter(tuple(tuple(cell) if isinstance(cell, list) else cell for cell in row) for row in found)

    expected = {run.id: exceptions_oracle.all_exceptions(run, runs) for run in runs}
    listed, paired, judged = Counter(), Counter(), Counter()
    for run, step in zip(runs, steps, strict=True):
        own = Counter(one.row for one in expected[run.id] if one.kind != "rejected_elsewhere")
        assert Counter((one.id, one.kind, one.round, one.blocks, one.waived_by) for one in step.exceptions) == own
        listed.update((run.id, *one.row) for one in exceptions_oracle.listed(run, expected[run.id]))
        pairs = exceptions_oracle.paired(run, expected[run.id])
        paired.update((run.id, seq, one.id, one.kind, one.blocks, one.waived_by) for seq, one in pairs)
        judgements = exceptions_oracle.judgements(run)
        judged.update((run.id, seq, one.round, one.approved) for seq, one in judgements.items())
    assert rows("seq, round, approved", "releases") == judged
    assert rows("id, kind, round, blocks, coalesce(waived_by, '{}')", "acceptance_exceptions") == listed
    assert rows("seq, id, kind, blocks, coalesce(waived_by, '{}')", "release_exceptions") == paired
    return expected


def happenings(run, exceptions):
    """The names of what a run went through, to show that the random histories get far enough."""
    for one in exceptions:
        yield one.kind
        if one.waived_by:
            yield "waiver elsewhere" if one.kind == "rejected_elsewhere" else "waiver"
    if len(exceptions_oracle.listed(run, exceptions)) < len(exceptions):
        yield "unlisted"
    for event in run.events:
        yield event.facts.get("reason")
        if event.facts.get("reason") == "no_improvement":
            earlier = map(run.artifact, range(1, event.facts["round"]))
            yield "same artifact" if run.artifact(event.facts["round"]) in earlier else "out of patience"
        if "retries" in event.facts:
            yield "held again"
        if "replaces" in event.facts and "sender" in event.facts:
            yield "superseded by a token"
        if event.type == "run.released" and event.facts["approved"] and event.facts["round"] < run.before(event).round:
            yield "rollback"


def test_runs_that_share_artifacts_have_exactly_the_exceptions_that_the_manual_gives(ledger, url):
    seen, examples = Counter(), count()
    clients = [ledger, ledger._sent_by("ci"), ledger._sent_by("a")]

    class Runs(RuleBasedStateMachine):
        @initialize()
        def open(self):
            name = f"example-{next(examples)}"
            self.random, self.artifacts, self.sent = Random(name), shared_artifacts(name), []
            self.steps = [lively_opening(self.random)(ledger, f"{name}-{letter}") for letter in "xyz"]
            self.events = {step.run_id: list(step.events) for step in self.steps}

        def history(self, place):
            return oracle.History(self.events[self.steps[place].run_id])

        def send(self, place, command):
            self.sent.append((place, command))
            self.steps[place] = step = command(self.random.choice(clients), self.steps[place].run_id)
            self.events[step.run_id] += step.events

        @rule(_=st.integers())
        def some_commands(self, _):
            """The example's name seeds them, so that how far they get does not hang on what else was imported."""
            place = self.random.randrange(3)
            for _ in range(5):
                run = self.history(place)
                accepted = [artifact for artifact in map(run.artifact, run.acceptances) if artifact]
                with suppress(InvalidInput):
                    self.send(place, lively_command(self.random, self.steps[place], self.artifacts, accepted))
            self.perhaps_hold_again(place)
            self.perhaps_waive(place)
            if self.random.random() < 0.3:
                with suppress(InvalidInput):
                    self.send(*self.random.choice(self.sent))

        def perhaps_hold_again(self, place):
            run = self.history(place)
            if run.status != "human_review" or self.random.random() < 0.3:
                return
            terms = {"artifact": run.artifact(run.round), "panel": self.random.choice([None, ["a", "b", "c"]])}
            with nullcontext() if run.may_be_held_again() else pytest.raises(InvalidInput):
                self.send(place, call("open_round", run.round + 1, **terms))

        def perhaps_waive(self, place):
            run = self.history(place)
            query = "SELECT id FROM ledger.acceptance_exceptions WHERE run_id = %s AND waived_by IS NULL ORDER BY id"
            if not run.acceptances or not (ids := connection.execute(query, [run.id]).fetchall()):
                return
            (exception_id,) = self.random.choice(ids)
            earlier = [one.facts["by"] for one in run.waivers if one.facts["exception_id"] == exception_id]
            for by in [random_person(self.random) for _ in range(self.random.randint(0, 2))]:
                is_repeat = oracle.person(by) in map(oracle.person, earlier)  # They may be an author by now.
                with nullcontext() if is_repeat or run.may_accept(by) else pytest.raises(Conflict):
                    self.send(place, call("waive", exception_id, by=by, reason="Seen."))

        @invariant()
        def the_exceptions_are_as_the_manual_says(self):
            self.runs = [self.history(place) for place in range(3)]
            self.expected = assert_as_the_manual_says(connection, self.runs, self.steps)

        def teardown(self):
            for run in self.runs if hasattr(self, "expected") else ():
                events = self.events[run.id]
                oracle.assert_each_acceptance_was_earned(events)
                exceptions_oracle.assert_each_waiver_was_permitted(run)
                seen.update(set(happenings(run, self.expected[run.id])))
                seen["withdrawal"] += bool(oracle.of_type(events, "exception.withdrawn"))

    with connection_to(url, autocommit=True) as connection:
        # Each example has its own digests and draws, so a failure is not shrunk, and is reported as flaky.
        limits = settings(
            max_examples=60, stateful_step_count=20, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
        )
        run_state_machine_as_test(Runs, settings=limits)
    wanted = (
        *get_args(ExceptionKind),
        *("waiver", "waiver elsewhere", "withdrawal", "rollback", "unlisted", "held again", "superseded by a token"),
        *("rejected_before", "self_reviewed", "budget_exhausted", "same artifact", "out of patience"),
    )
    assert {name: seen[name] for name in wanted if seen[name] < 3} == {}
    assert ledger.verify().differences == ()


DIGEST = "ab" * 20


def day(number):
    return datetime(2020, 1, number, tzinfo=UTC)


def accept(ledger, run_id, artifact, round=1, occurred_at=None):
    ledger.open_round(run_id, round, artifact=artifact, panel=["a", "b"])
    for reviewer in "ab":
        ledger.submit_review(run_id, passed(reviewer), round=round, occurred_at=occurred_at)


def a_release_between_two_fail_labels_of_one_person(ledger):
    accept(ledger, "r", "v1", occurred_at=day(1))
    ledger.annotate("r", "fail", by="lead", occurred_at=day(2))
    ledger.annotate("r", "fail", by="lead", occurred_at=day(4))
    ledger.record_release("r", "v1", occurred_at=day(3))


def a_release_before_its_acceptance_in_a_run_that_went_on(ledger):
    ledger.open_run("r", policy=Policy(revisions=True))
    accept(ledger, "r", "v1", occurred_at=day(2))
    accept(ledger, "r", "v2", round=2)
    ledger.record_release("r", "v1", occurred_at=day(1))


def a_label_elsewhere_that_is_withdrawn_in_another_spelling(ledger):
    ledger.open_round("other", 1, artifact=DIGEST)
    ledger.annotate("other", "fail", by="lead")
    ledger.annotate("other", "pass", by="Lead")
    accept(ledger, "r", DIGEST)


def an_objection_in_an_open_round_that_took_its_artifact_from_a_review(ledger):
    ledger.submit_review("other", failed("a"))
    ledger.submit_review("other", passed("b", artifact=DIGEST))
    accept(ledger, "r", DIGEST)


@pytest.mark.parametrize(
    "history",
    [
        a_release_between_two_fail_labels_of_one_person,
        a_release_before_its_acceptance_in_a_run_that_went_on,
        a_label_elsewhere_that_is_withdrawn_in_another_spelling,
        an_objection_in_an_open_round_that_took_its_artifact_from_a_review,
    ],
)
def test_the_manual_holds_in_rare_histories(ledger, url, history):
    history(ledger)
    steps = [ledger.status(run.run_id) for run in ledger.runs()]
    runs = [oracle.History(ledger.replay(step.run_id).events) for step in steps]
    with connection_to(url) as connection:
        assert_as_the_manual_says(connection, runs, steps)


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
            found &= {"accepted_over_dissent", "outweighed", "accepted_by_person", "contested", "objection_unanswered"}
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
    gates = {"set_gate", "gate", "clearance", "release_if_cleared", "queue"}  # tests/gates has these
    reading = gates | {"replay", "subscribe", "unsubscribe", "acknowledge"}
    assert {name for name in vars(Commands) if name[0] != "_"} - used == reading


def test_stopping_early_accepts_exactly_when_hearing_everyone_does():
    random, stopped = Random(3), 0
    for _ in range(400):
        policy = random_policy(random).to_dict() | {"required_checks": [], "deadline": None, "panel": None}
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
