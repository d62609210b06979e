"""A gate is the owner's, and its history is kept as a run's is."""

import json
from datetime import UTC, datetime

import psycopg
import pytest

from ledger import Conflict, InvalidInput, Ledger, NotPermitted, Policy, WrongRound
from ledger.store.schema.version import SCHEMA_VERSION
from tests.gates.conftest import OWNER, POLICY
from tests.support import column, login, passed, sql, tamper

STRICTER = POLICY.model_copy(update={"require_human": True})


def test_each_change_is_a_version_and_no_gate_is_a_run(client, url):
    versions = [client.set_gate("prod", policy, **OWNER).version for policy in (POLICY, POLICY, STRICTER)]
    current = client.set_gate("prod", POLICY, retire_earlier=True, **OWNER)
    assert (versions, client.gate("prod"), current.policy) == ([1, 1, 2], current, POLICY)
    assert sql(url, "SELECT name, version, is_current, is_retired, set_by, reason FROM ledger.gates ORDER BY 2") == [
        ("prod", version, version == 3, version < 3, "owner", "Two reviews.") for version in (1, 2, 3)
    ]
    verified = client.verify()
    assert (verified.ok, verified.runs, verified.events, list(client.runs())) == (True, 0, 3, [])
    assert (client.what_if(method="weighted").runs, sql(url, "TABLE ledger.runs")) == (0, [])


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"panel": None}, "no panel"),
        ({"require_full_panel": False}, "require_full_panel"),
        ({"min_reviewers": 3}, "min_reviewers is 3"),
        ({"vetoes": ["secuirty"]}, "'secuirty' a veto"),
        ({"weights": {"a": 2}}, "does not use"),
    ],
)
def test_a_policy_that_would_gate_nothing_is_refused(ledger, fields, why):
    with pytest.raises(InvalidInput, match=why):
        ledger.set_gate("prod", POLICY.model_copy(update=fields), **OWNER)
    with pytest.raises(InvalidInput, match="no gate 'prod'"):
        ledger.open_run("r", gate="prod")


def test_a_writer_uses_a_gate_and_sets_one_by_no_route(review, url):
    review("r", "v1")
    with login(url, "IN ROLE ledger_writer") as writer, Ledger(writer) as ledger:
        assert ledger.open_run("other", gate="prod").gate_version == 1
        assert ledger.release_if_cleared("prod", "v1", by="deploy").events
        assert ledger.explain("r").exceptions == []
        with pytest.raises(NotPermitted, match="owner"):
            ledger.set_gate("prod", STRICTER, **OWNER)
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            sql(
                writer,
                "SELECT ledger.append_many(%s, 0, %s)",
                SCHEMA_VERSION,
                "1\n\x1fnew\n0\n\n\n1\ngate.set\n1\n{}\n",
            )
    with login(url, "IN ROLE ledger_auditor") as auditor, Ledger(auditor) as ledger:
        assert ledger.clearance("prod", "v1").cleared


def test_a_run_keeps_its_version_and_takes_nothing_that_an_author_could_choose(review, ledger, url):
    ledger.open_run("r", gate="prod")
    ledger.set_gate("prod", STRICTER, **OWNER)
    assert (ledger.open_run("r", gate="prod").gate_version, ledger.open_run("s", gate="prod").gate_version) == (1, 2)
    then = datetime(2020, 1, 1, tzinfo=UTC)
    for error, why, call in (
        (InvalidInput, "Leave policy out", lambda: ledger.open_run("t", gate="prod", policy=Policy())),
        (Conflict, "other terms", lambda: ledger.open_run("r", policy=POLICY)),
        (InvalidInput, "Leave occurred_at out", lambda: ledger.open_run("t", gate="prod", occurred_at=then)),
        (InvalidInput, "Leave occurred_at out", lambda: ledger.record_release("r", "v1", occurred_at=then)),
        (InvalidInput, "Leave the weight out", lambda: ledger.submit_review("r", passed("a", weight=9))),
        (Conflict, "Leave the panel out", lambda: ledger.open_round("r", 1, panel=["a"])),
    ):
        with pytest.raises(error, match=why):
            call()
    for round in (1, 2):
        ledger.open_round("r", round, artifact=f"v{round}")
    with pytest.raises(WrongRound):
        ledger.annotate("r", "fail")
    assert sql(url, "SELECT run_id, gate, gate_version FROM ledger.runs ORDER BY 1") == [
        ("r", "prod", 1),
        ("s", "prod", 2),
    ]
    assert ledger.verify().ok


def test_a_gates_history_is_chained_and_checkpointed(review, ledger, url, tmp_path):
    review("r", "v1")
    ledger.set_gate("prod", STRICTER, retire_earlier=True, **OWNER)
    assert ledger.checkpoint(tmp_path / "heads") == 1
    tamper(url, "DELETE FROM ledger.events WHERE type = 'gate.set' AND seq = 2")
    assert "gate 'prod', event 2: it is in the checkpoint" in str(
        [*map(str, ledger.verify(tmp_path / "heads").differences)]
    )
    tamper(url, "UPDATE ledger.events SET facts = replace(facts::text, 'owner', 'other')::json WHERE type = 'gate.set'")
    assert "hash" in {difference.kind for difference in ledger.verify().differences}
    assert "damaged" in ledger.clearance("prod", "v1").reasons[0]


def test_the_commands_set_a_gate_and_ask_it(cli, url, tmp_path):
    (tmp_path / "gate.toml").write_text('panel = ["a"]\nmin_reviewers = 1')
    assert "version 1" in cli("gate", "set", "prod", tmp_path / "gate.toml", "--by", "owner", "--reason", "One.").stdout
    cli("open", "r", "--gate", "prod")
    cli("round", "r", 1, "--artifact", "v1")
    waiting = cli("gate", "check", "prod", "v1", "--release", "--by", "deploy")
    assert (waiting.exit_code, "still waits for a" in waiting.stdout) == (1, True)
    (tmp_path / "answer").write_text("VERDICT: PASS")
    cli("submit", "r", tmp_path / "answer", "--reviewer", "a")
    assert json.loads(cli("gate", "check", "prod", "v1", "--json").stdout)["cleared"] is True
    assert cli("gate", "check", "prod", "v1", "--release", "--by", "deploy", "--known-as", "merge").exit_code == 0
    assert column(url, "SELECT known_as FROM ledger.releases") == [["merge"]]
    assert cli("gate", "check", "prod", "v1", "--db", "postgresql://127.0.0.1:1/none").exit_code == 3
    cli("open", "stopped")
    cli("decide", "stopped", "reject", "--by", "lead", "--reason", "No.")
    assert [cli("status", run_id).exit_code for run_id in ("r", "stopped")] == [0, 1]


def test_a_policy_that_the_library_wrote_can_be_given_to_gate_set(cli, ledger, tmp_path):
    (path := tmp_path / "policy.json").write_text((policy := Policy(panel=["a", "b"])).model_dump_json())
    assert cli("gate", "set", "prod", str(path), "--by", "owner", "--reason", "Two.").exit_code == 0
    assert ledger.gate("prod").policy == policy
    assert "nothing has changed" in cli("gate", "set", "prod", str(path), "--by", "owner", "--reason", "Two.").stderr
