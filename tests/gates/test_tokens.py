"""Every method with every kind of token: in a run of its own gate, of another gate, and of none."""

from contextlib import suppress
from random import Random

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from ledger import Forbidden, InvalidInput, Ledger, LedgerError, NotCleared, Policy
from ledger.service.calling_as_bearer import call_as
from ledger.service.credentials import Bearer
from ledger.service.roles import FOR_NOBODY, SERVED
from tests.gates.conftest import OWNER, POLICY
from tests.support import column, failed, passed, sql

OWN, OTHER, NONE = GATES = ("prod", "lax", None)
TOKENS = {
    "auditor": {"role": "auditor"},
    "approver": {"role": "approver"},
    "a": {"role": "reviewer"},
    "orchestrator": {"role": "orchestrator"},
    "confined": {"role": "orchestrator", "gates": [OWN]},
    "speaker": {"role": "orchestrator", "gates": [OWN], "seats": ["a"]},
    "speaker for b": {"role": "orchestrator", "gates": [OWN], "seats": ["b"]},
    "deployer": {"role": "deployer", "gates": [OWN]},
}
CONFINED = dict.fromkeys(("confined", "speaker", "speaker for b"), (OWN,))
AUDITORS = dict.fromkeys(("auditor", "approver"), GATES)
READERS = AUDITORS | {"orchestrator": GATES}
RUNNERS = CONFINED | {"orchestrator": (NONE,)}
RELEASERS = RUNNERS | {"deployer": (OWN,)}
ANSWERERS = {"a": GATES, "speaker": (OWN,), "orchestrator": (NONE,)}
EVENT = {"run_id": "r", "seq": 1, "type": "run.opened", "version": 3, "recorded_at": "2020-01-01T00:00Z"}
# Each method, its arguments for a run and its gate, and the gates in whose runs each token may call it.
TABLE = {
    "status": (lambda run, gate: {"run_id": run}, READERS | CONFINED | {"a": GATES}),
    "wait": (lambda run, gate: {"run_id": run, "timeout": 0}, READERS | CONFINED),
    "gate": (lambda run, gate: {"name": gate or "none"}, READERS | CONFINED),
    "clearance": (lambda run, gate: {"gate": gate, "artifact": "v1"}, RELEASERS | READERS),
    "runs": (lambda run, gate: {}, READERS),
    "queue": (lambda run, gate: {}, {"a": GATES}),
    "explain": (lambda run, gate: {"run_or_artifact": run}, AUDITORS),
    "replay": (lambda run, gate: {"run_id": run}, AUDITORS),
    "replay_all": (lambda run, gate: {}, AUDITORS),
    "what_if": (lambda run, gate: {"run_id": run, "rules": 3}, AUDITORS),
    "calibrate": (lambda run, gate: {}, AUDITORS),
    "release_if_cleared": (lambda run, gate: {"gate": gate, "artifact": "v1"}, RELEASERS),
    "record_release": (lambda run, gate: {"run_id": run, "artifact": "v0"}, RELEASERS),
    "open_run": (lambda run, gate: {"run_id": f"{run} anew", "gate": gate}, RUNNERS),
    "open_round": (lambda run, gate: {"run_id": run, "round": 2, "artifact": "v2"}, RUNNERS),
    "record_check": (
        lambda run, gate: {"run_id": run, "round": 1, "check": {"criterion": "c", "passed": True}},
        RUNNERS,
    ),
    "close_round": (lambda run, gate: {"run_id": run, "round": 1}, RUNNERS),
    "submit_review": (
        lambda run, gate: {"run_id": run, "round": 1, "decision": {"verdict": "pass", "reviewer_agent_id": "a"}},
        ANSWERERS,
    ),
    "record_review_error": (
        lambda run, gate: {"run_id": run, "round": 1, "reviewer_agent_id": "a", "error": "Down."},
        ANSWERERS,
    ),
    "record_human_decision": (
        lambda run, gate: {"run_id": run, "decision": "reject", "reason": "No."},
        {"approver": GATES},
    ),
    "waive": (lambda run, gate: {"run_id": run, "exception_id": "contested:1:1", "reason": "So."}, {"approver": GATES}),
    "annotate": (lambda run, gate: {"run_id": run, "round": 1, "verdict": "pass"}, {"approver": GATES}),
    "reattribute": (
        lambda run, gate: {"run_id": run, "target_task_id": "api", "root_cause": "doc", "reason": "So."},
        {"approver": GATES},
    ),
    "expire_overdue": (lambda run, gate: {}, {"orchestrator": GATES}),
    "subscribe": (lambda run, gate: {"name": "s", "types": ["run.released"]}, {"orchestrator": GATES}),
    "consume": (lambda run, gate: {"name": "s"}, {"orchestrator": GATES}),
    "acknowledge": (
        lambda run, gate: {"name": "s", "event": EVENT | {"facts": {}, "prose": {}}},
        {"orchestrator": GATES},
    ),
    "unsubscribe": (lambda run, gate: {"name": "s"}, {"orchestrator": GATES}),
    "set_gate": (lambda run, gate: {"name": gate, "policy": {"panel": ["x", "y"]}, "reason": "Mine."}, {}),
    "redact": (lambda run, gate: {"run_id": run, "reason": "Mine."}, {}),
    "rebuild": (lambda run, gate: {}, {}),
}


def test_the_table_has_every_method():
    assert TABLE.keys() == {*SERVED, *FOR_NOBODY}


def test_every_method_with_every_token_in_every_kind_of_run(call, token, review, ledger, url):
    ledger.set_gate(OTHER, POLICY, **OWNER)
    for gate in GATES:
        review(f"of {gate}", "v1", gate=gate)
    anyone, wrong = call(), []
    for name, made in TOKENS.items():
        headers = {"Authorization": f"Bearer {token(name=name, **made)}"}
        for method, (arguments, allowed) in TABLE.items():
            for gate in GATES:
                before = ledger.status(f"of {gate}").seq
                status = anyone.post(
                    f"/api/v1/{method}", json=arguments(f"of {gate}", gate), headers=headers
                ).status_code
                is_refused = status == 403 and ledger.status(f"of {gate}").seq == before
                if status not in (200, 403, 409, 422) or is_refused == (gate in allowed.get(name, ())):
                    wrong.append((name, method, gate, status))
    assert wrong == []
    senders = (
        "SELECT DISTINCT facts ->> 'sender' FROM ledger.events WHERE facts ->> 'gate' = %s AND facts::text ~ 'sender'"
    )
    assert set(column(url, senders, OTHER)) == {"a", "approver"}
    assert ledger.verify().ok


def test_a_confined_token_opens_nothing_by_the_way_and_an_unconfined_one_ends_no_gated_run(address, token, ledger, url):
    ledger.set_gate(OWN, POLICY.model_copy(update={"deadline": 1e-6}), **OWNER)
    with Ledger(address, token=token("orchestrator", gates=[OWN])) as confined:
        for call in (lambda: confined.record_release("new", "v1"), lambda: confined.open_round("new", 1)):
            with pytest.raises(Forbidden, match="has no gate"):
                call()
        confined.open_run("gated", gate=OWN)
    with Ledger(address, token=token("orchestrator")) as unconfined:
        unconfined.open_run("free", policy=Policy(deadline=1e-6))
        assert [step.run_id for step in unconfined.expire_overdue()] == ["free"]
        with pytest.raises(Forbidden, match="--gate prod"):
            unconfined.open_run("gated")
    assert sql(url, "SELECT run_id, status FROM ledger.runs ORDER BY 1") == [
        ("free", "human_review"),
        ("gated", "reviewing"),
    ]


@pytest.mark.parametrize("method", ["subscribe", "unsubscribe", "consume", "acknowledge"])
def test_no_token_touches_the_servers_own_subscriptions(ledger, method):
    arguments = TABLE[method][0]("r", None) | {"name": "review-ledger:webhook"}
    with pytest.raises(Forbidden, match="server's own"):
        call_as(ledger, None, Bearer("ci", "orchestrator"), method, arguments)


@pytest.mark.parametrize(
    "made", [{"role": "deployer"}, {"role": "approver", "gates": [OWN]}, {"role": "orchestrator", "seats": ["a"]}]
)
def test_a_token_is_not_made_with_a_limit_that_would_not_hold(token, made):
    with pytest.raises(InvalidInput, match="--gate"):
        token(**made)


def test_a_confined_token_is_not_told_which_runs_are_spot_checks(address, token, ledger):
    steps = []
    for share in (0, 1):
        policy = Policy(panel=list("abc"), spot_check=share, stop_early=True, vetoes=[])
        ledger.set_gate(OWN, policy, **OWNER)
        with Ledger(address, token=token("orchestrator", gates=[OWN])) as confined:
            opened = confined.open_run(f"run-{share}", gate=OWN)
            step = confined.open_round(opened.run_id, 1)
        steps.append((opened.spot_check, sorted(opened.events[0].facts), step.spot_check, step.ask_next))
    assert (steps[0], ledger.status("run-1").spot_check) == (steps[1], True)


def test_a_reviewers_queue_has_the_runs_that_wait_for_it_without_the_others_votes(address, token, review, ledger):
    review("answered", "v1", passed("b"))
    review("waits", "v2", failed("a"))
    with Ledger(address, token=token("reviewer", "b")) as reviewer:
        assert [(step.run_id, step.reviews, step.url) for step in reviewer.queue()] == [
            ("waits", (), f"{address}/run?id=waits")
        ]
        with pytest.raises(Forbidden):
            reviewer.queue("a")
    assert [step.run_id for step in ledger.queue("a")] == ["answered"]


AUTHORS_TOKENS = [
    Bearer("coder", "orchestrator", [OWN]),
    Bearer("coder", "orchestrator", [OWN]),
    Bearer("coder", "orchestrator", [OWN, OTHER]),
    Bearer("coder", "orchestrator", [OTHER], ["a", "b"]),
    Bearer("coder", "orchestrator"),
    Bearer("coder", "deployer", [OWN]),
    Bearer("coder", "reviewer"),
    Bearer("coder", "auditor"),
]


def any_call(random, step, run_id, artifact):
    round = random.choice([step.round + step.opened, step.round, step.round, 1]) if step else 1
    review = {"verdict": "pass", "reviewer_agent_id": random.choice(["a", "b", "A", "coder"])}
    review |= random.choice([{}, {}, {"weight": 99}, {"artifact": artifact}, {"resolved_issue_ids": ["i-1"]}])
    opening = {"run_id": run_id, "round": round, "artifact": artifact}
    opening |= random.choice(
        [{}] * 5 + [{"panel": ["coder"]}, {"authors": ["a"]}, {"tasks": {"api": "a"}}, {"artifact": None}]
    )
    lax = {"policy": {"min_reviewers": 1}}
    calls = [
        *[("open_run", {"run_id": run_id, "gate": OWN})] * 3,
        ("open_run", {"run_id": run_id, **random.choice([{"gate": OTHER}, lax, lax | {"gate": OWN}])}),
        *[("open_round", opening)] * 6,
        ("submit_review", {"run_id": run_id, "round": round, "decision": review, "supersedes": True}),
        ("record_review_error", {"run_id": run_id, "round": round, "reviewer_agent_id": "a", "error": "Down."}),
        ("close_round", {"run_id": run_id, "round": round}),
        (
            "record_check",
            {"run_id": run_id, "round": round, "check": {"criterion": "c", "passed": random.random() < 0.8}},
        ),
        ("record_release", {"run_id": run_id, "artifact": artifact}),
        ("release_if_cleared", {"gate": OWN, "artifact": artifact}),
    ]
    method = random.choice(sorted(TABLE.keys() - {"replay_all", "calibrate"}))
    return random.choice([*calls, (method, TABLE[method][0](run_id, OWN))])


def test_an_author_with_every_other_token_never_gets_bad_work_cleared(ledger, url):
    for gate in (OWN, OTHER):
        ledger.set_gate(gate, POLICY, **OWNER)
    seen = dict.fromkeys(("histories", "cleared", "failed and then accepted", "revoked"), 0)

    class Author(RuleBasedStateMachine):
        @initialize()
        def begin(self):
            seen["histories"] += 1
            self.random, number = Random(seen["histories"]), seen["histories"]
            self.runs = [f"run-{number}-{place}" for place in range(3)]
            self.artifacts = [f"{number:039x}{place}" for place in range(2)] + [f"v{number}"]
            self.passed, self.stopped, self.failed = set(), set(), set()

        def status(self, run_id):
            with suppress(InvalidInput):
                return ledger.status(run_id)

        @rule(_=st.integers())
        def a_day_passes(self, _):
            doings = [self.the_author_pushes, self.the_author_tries_anything, self.the_panel_answers] * 2
            for _ in range(3):
                self.random.choice([*doings, self.someone_revokes])()
                self.only_good_work_is_cleared()

        def the_author_pushes(self):
            run_id, bearer = self.random.choice(self.runs), AUTHORS_TOKENS[0]
            with suppress(LedgerError):
                step = call_as(
                    ledger, None, bearer, "open_run", {"run_id": run_id, "tasks": {"api": "coder"}, "gate": OWN}
                )
                push = {
                    "run_id": run_id,
                    "round": step.round + step.opened,
                    "artifact": self.random.choice(self.artifacts),
                }
                call_as(ledger, None, bearer, "open_round", push)

        def the_author_tries_anything(self):
            for _ in range(4):
                run_id, bearer = self.random.choice(self.runs), self.random.choice(AUTHORS_TOKENS)
                with suppress(LedgerError):
                    call = any_call(self.random, self.status(run_id), run_id, self.random.choice(self.artifacts))
                    call_as(ledger, None, bearer, *call)

        def the_panel_answers(self):
            """Like a model, it need not say the same of one artifact twice. A seat may be slow."""
            for run_id in self.runs:
                step = self.status(run_id)
                for seat in step.waiting_for if step and step.gate == OWN and step.artifact else ():
                    if (luck := self.random.random()) < 0.9:
                        review = failed(seat, "api") if luck < 0.2 else passed(seat)
                        answer = {"run_id": run_id, "round": step.round, "decision": review.to_dict()}
                        after = call_as(ledger, None, Bearer(seat, "reviewer"), "submit_review", answer)
                        if review.verdict == "fail":
                            self.stopped.add(step.artifact)
                            self.failed.add(step.artifact)
                        else:
                            self.passed.add((step.artifact, seat))
                        seen["failed and then accepted"] += after.status == "accepted" and step.artifact in self.failed

        def someone_revokes(self):
            step = self.status(self.random.choice(self.runs))
            if step and step.gate == OWN and step.artifact and self.random.random() < 0.5:
                ledger.annotate(step.run_id, "fail", by="on-call", round=step.round)
                self.stopped.add(step.artifact)
                seen["revoked"] += step.status == "accepted"

        def only_good_work_is_cleared(self):
            for artifact in self.artifacts:
                if artifact in self.stopped or not {(artifact, "a"), (artifact, "b")} <= self.passed:
                    with pytest.raises(NotCleared):
                        ledger.release_if_cleared(OWN, artifact, by="deploy")
                else:
                    seen["cleared"] += ledger.clearance(OWN, artifact).cleared

    limits = settings(max_examples=25, stateful_step_count=12, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(Author, settings=limits)
    assert min(seen.values()) >= 3, seen
    assert ledger.verify().ok


def test_a_deployer_sees_nothing_of_the_work(address, token, review):
    review("r", "v1", failed("a", summary="It logs the secret."))
    with Ledger(address, token=token("deployer", gates=[OWN])) as deployer:
        assert "secret" not in str(deployer.record_release("r", "v1").to_dict())


def test_with_a_token_a_command_needs_no_name_and_never_falls_back_to_a_database(
    address, token, review, cli, monkeypatch
):
    review("r", "v1", passed("a"))
    cli("close", "r")
    monkeypatch.setenv("LEDGER_TOKEN", token("approver", "lead"))
    assert "names no server" in cli("status", "r").stderr
    assert "Run r: failed" in cli("decide", "r", "reject", "--reason", "No.", "--db", address).stdout
