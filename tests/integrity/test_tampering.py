"""What a superuser can do to the record, and how it shows."""

import json
import threading
from hashlib import sha256

import pytest

from ledger import UnreadableRecord
from ledger.integrity.replay import replay
from ledger.store.writing.streams import read_run
from tests.support import column, failed, passed, sql, tamper

REVIEW, CLOSED, LAST = 3, 7, 8


def record(ledger, run_id, dissent="fail"):
    ledger.submit_review(run_id, passed("a", summary="Fine."))
    ledger.submit_review(run_id, failed("b") if dissent == "fail" else passed("b"))
    ledger.close_round(run_id)
    ledger.annotate(run_id, note="Seen.")


@pytest.fixture
def checkpoint(ledger, tmp_path):
    for run_id in ("bystander", "victim"):
        record(ledger, run_id)
    assert ledger.checkpoint(tmp_path / "heads") == 2
    return tmp_path / "heads"


def named(result):
    assert result.exit_code == 1
    return {(difference["run_id"], difference["kind"]) for difference in json.loads(result.stdout)["differences"]}


def change(url, assignment, seq):
    tamper(url, f"UPDATE ledger.events SET {assignment} WHERE run_id = 'victim' AND seq = {seq}")


@pytest.mark.parametrize(
    ("assignment", "kind"),
    [
        ("seq = 99", "gap"),
        ("type = 'review.errored'", "hash"),
        ("type = 'unheard.of'", "hash"),
        ("version = 1", "hash"),
        ("recorded_at = '2001-01-01 00:00Z'", "hash"),
        ("recorded_at = 'infinity'", "hash"),
        ("facts = replace(facts::text, 'pass', 'fail')::json", "hash"),
        ("facts = (facts::text || ' ')::json", "hash"),
        ("facts = '[]'", "hash"),
        ("""facts = '{"round": "one"}'""", "hash"),
        ("""prose = '{"summary": "Forged."}'""", "prose_altered"),
        ("prose = NULL", "prose_missing"),
        ("prose = NULL, prose_digest = NULL", "hash"),
        ("prose_digest = sha256('x')", "hash"),
        ("hash = sha256('x')", "hash"),
    ],
)
def test_a_changed_column_is_found_by_verify_and_by_sql_alike(cli, url, checkpoint, assignment, kind):
    change(url, assignment, REVIEW)
    result = cli("verify", "--json")
    assert ("victim", kind) in named(result)
    assert {run_id for run_id, _ in named(result)} == {"victim"}
    in_python = [
        (d["seq"], d["kind"])
        for d in json.loads(result.stdout)["differences"]
        if d["kind"] not in ("decision", "projection", "unreadable")
    ]
    assert sql(url, "SELECT seq, problem FROM ledger.chain_breaks ORDER BY seq") == in_python


def test_an_event_moved_to_another_run_or_deleted_leaves_a_gap(cli, url, checkpoint):
    tamper(
        url,
        "INSERT INTO ledger.events SELECT 'elsewhere', seq, type, version, recorded_at, facts, prose, "
        f"prose_digest, hash FROM ledger.events WHERE run_id = 'victim' AND seq = {REVIEW}",
    )
    tamper(url, f"DELETE FROM ledger.events WHERE run_id = 'victim' AND seq = {REVIEW}")
    assert named(cli("verify", "--json")) >= {("victim", "gap"), ("elsewhere", "gap")}


def test_replay_names_an_altered_verdict_even_under_fresh_hashes(cli, ledger, url, checkpoint):
    change(url, """facts = replace(facts::text, '"accepted":false', '"accepted":true')::json""", CLOSED)
    previous = ""
    for event in read_run(ledger._database, "victim"):
        digest = (event.prose_digest or b"").hex()
        previous = sha256("\n".join(map(str, (previous, *event[:5], digest, event.facts))).encode()).hexdigest()
        change(url, f"hash = '\\x{previous}'", event.seq)

    result = cli("replay", "victim")

    assert result.exit_code == 1
    assert f"event {CLOSED}: round.closed differs: verdict.accepted recorded True, recomputed False" in result.stdout
    assert "1 difference" in result.stdout
    assert "ALTERED" in cli("explain", "victim").stdout


def test_replay_notices_each_consequence_that_is_missing_or_invented(ledger, checkpoint):
    run = read_run(ledger._database, "victim")
    for events, detail in (
        (run[:5] + run[6:], "review.disagreement is missing"),
        (run[:6], "round.closed is missing"),
        (run + run[5:6], "rules give no"),
    ):
        assert detail in " ".join(difference.detail for difference in replay(events).differences)


@pytest.mark.parametrize("kind", ["tail_removed", "run_removed", "rewritten"])
def test_a_careful_forger_is_found_only_against_a_checkpoint(cli, ledger, url, checkpoint, connect, kind):
    tamper(url, f"DELETE FROM ledger.events WHERE run_id = 'victim' AND seq >= {LAST if kind == 'tail_removed' else 1}")
    ledger.rebuild()
    if kind == "rewritten":
        record(forger := connect(url), "victim", dissent="pass")
        forger.annotate("victim", note="Padding.")
    without = cli("verify")
    assert (without.exit_code, "were not checked" in without.stdout) == (0, True)
    assert named(cli("verify", "--json", "--checkpoint", checkpoint)) == {("victim", kind)}


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE ledger_private.verdicts SET outcome = 'accepted' WHERE run_id = 'victim'",
        "DELETE FROM ledger_private.reviews WHERE run_id = 'victim' AND verdict = 'fail'",
        "INSERT INTO ledger_private.releases (run_id, seq) VALUES ('victim', 1)",
        "DELETE FROM ledger_private.undecided WHERE run_id = 'victim'",
    ],
)
def test_an_edited_projection_is_found_and_rebuild_repairs_it(cli, url, checkpoint, statement):
    sql(url, statement)
    assert named(cli("verify", "--json")) == {("victim", "projection")}
    assert cli("rebuild").exit_code == 0
    assert cli("verify", "--checkpoint", checkpoint).exit_code == 0


def test_an_unknown_event_stops_replay_and_writing(connect, url, checkpoint):
    change(url, "version = 9", LAST)
    client = connect(url)
    for call in (client.replay, client.close_round):
        with pytest.raises(UnreadableRecord, match="version 9"):
            call("victim")


def test_verify_and_rebuild_raise_no_false_alarm_while_a_writer_appends(ledger, url, checkpoint):
    done = threading.Event()

    def write():
        for number in range(2000):
            if not done.is_set():
                record(ledger, f"run-{number}", dissent="pass")
                ledger.redact("victim", by="lead", reason=f"Request {number}.")

    writer = threading.Thread(target=write)
    writer.start()
    try:
        results = [(ledger.verify(checkpoint).differences, ledger.rebuild().rows_removed) for _ in range(5)]
    finally:
        done.set()
        writer.join()
    assert results == [((), 0)] * 5
    assert column(url, "SELECT count(*) > 2 FROM ledger.runs") == [True]
