"""A writer can call append with any JSON. It is refused, or verify names it, and every view still answers."""

import json
from contextlib import suppress
from random import Random

import psycopg
import pytest

from ledger import Ledger, Policy, ReviewIssue, UnreadableRecord
from ledger.protocol.events.traits import TRAITS
from ledger.protocol.rules import evolve
from ledger.store.schema.version import SCHEMA_VERSION
from tests.stored.record import record
from tests.support import column, connection_to, failed, login, passed, sql

HUGE = "<a number that no float holds>"
JUNK = [True, -1, 0.5, 2**31 - 1, 1e300, HUGE, "x", "", None, [], [[1]], [None], [{}], {}, {"x": {}}]


def salted(prose):
    return json.dumps({**prose, "salt": "5a" * 16, **prose} if isinstance(prose, dict) else prose)


def forge(connection, run_id, *events):
    """Each event is a type, facts and prose. Returns whether they were stored."""
    head = connection.execute("SELECT seq, hash FROM ledger.read_run(%s, 1) ORDER BY seq DESC", [run_id]).fetchone()
    lines = [
        line
        for event_type, facts, prose in events
        for line in (
            event_type,
            str(TRAITS[event_type].version),
            json.dumps(facts),
            salted(prose) if prose else "",
        )
    ]
    batch = "\n".join(lines).replace(f'"{HUGE}"', "1e400")
    with suppress(psycopg.DataError, psycopg.IntegrityError):
        call = "SELECT ledger.append(%s, %s, %s, %s, NULL, %s)"
        return len(connection.execute(call, [SCHEMA_VERSION, run_id, *(head or (0, None)), batch]).fetchone()[0]) > 64
    return False


@pytest.fixture
def writer(url):
    with login(url, "IN ROLE ledger_writer") as writer_url, connection_to(writer_url, autocommit=True) as connection:
        yield connection


def places(value, path=()):
    """Every path into a JSON value."""
    inner = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [path, *(place for key, item in inner for place in places(item, (*path, key)))]


def spoiled(random, document):
    """A copy with one value of another type, or one more key. No library writes it."""
    document = json.loads(json.dumps(document))
    *path, last = random.choice(places(document)[1:])
    holder = document
    for key in path:
        holder = holder[key]
    was = holder[last]
    if isinstance(was, dict) and last not in ("tasks", "labels", "weights", "keywords") and random.random() < 0.5:
        was[random.choice([key for key in ("status", "contested", "x") if key not in was])] = "accepted"
    else:
        kinds = (int, float) if type(was) in (int, float) else (type(was),)
        either = was is None or "tasks" in path or last in ("deadline", "vetoes", "keywords")
        junk = [True, [[1]], {"x": {}}] if either else JUNK
        holder[last] = random.choice([j for j in junk if type(j) not in kinds or (j == HUGE and kinds != (str,))])
    return document


def assert_every_view_answers(url):
    for view in column(url, "SELECT viewname FROM pg_views WHERE schemaname = 'ledger'"):
        assert sql(url, f"SELECT * FROM ledger.{view}") is not None


def test_spoiled_and_arbitrary_events_are_refused_or_named(ledger, url, writer, tmp_path):
    record(ledger)
    random, forged = Random(1), set()
    donors = [ledger.replay(run_id).events for run_id in column(url, "SELECT run_id FROM ledger.runs ORDER BY 1")]
    keys = sorted({key for events in donors for event in events for key in (*event.facts, *event.prose)})
    for number in range(900):
        events = [[event.type, event.facts, event.prose] for event in random.choice(donors)]
        events = events[: random.randint(1, len(events))]
        victim = random.choice([events[-1], random.choice(events)])
        if number % 3:
            erased = any(event[0] == "text.redacted" for event in events[events.index(victim) + 1 :])
            part = 2 if victim[2] and not erased and random.random() < 0.3 else 1
            victim[part] = spoiled(random, [victim[part]])[0] or {"x": 1}
        else:
            victim[1] = victim[1] | {key: random.choice(JUNK) for key in random.sample(keys, 6)} | {"x": 1}
            victim[2] = {key: random.choice(JUNK) for key in random.sample(keys, 6)}
        if forge(writer, f"forged-{number}", *events):
            forged.add(f"forged-{number}")

    assert len(forged) > 500
    differences = ledger.verify().differences
    assert {d.run_id for d in differences if d.kind in ("decision", "unreadable")} == forged
    assert_every_view_answers(url)
    ledger.report(tmp_path / "report.html")
    assert ledger.rebuild().rows_removed == 0
    for run_id in sorted(forged):  # Whatever reads such a run works, or says that it is damaged.
        for read in (ledger.status, ledger.explain, lambda run_id: ledger.what_if(run_id, rules=2)):
            with suppress(UnreadableRecord):
                read(run_id)


REVIEW = {"round": 1, "verdict": "pass", "reviewer_agent_id": "c", "confidence": 1.0, "weight": 1.0, "counted": True}
DEADLINE = {"round": 1, "status": "human_review", "reason": "deadline"}


@pytest.mark.parametrize(
    ("event", "said"),
    [
        (("run.annotated", {"round": 1, "verdict": "pass", "status": "accepted"}, {}), "status recorded 'accepted'"),
        (("deadline.passed", DEADLINE, {}), "was not overdue"),
        (("text.redacted", {}, {"reason": "None."}), "by is missing"),
        (("review.submitted", REVIEW | {"sources": "x"}, {}), "sources is 'x'"),
        (("review.submitted", REVIEW | {"counted": 1}, {}), "counted recorded 1"),
        (("review.submitted", REVIEW | {"reviewer_agent_id": "A"}, {}), "only by case"),
        (("review.submitted", REVIEW | {"round": 7}, {}), "cannot open"),
        (("check.recorded", {"round": 1, "criterion": "c", "passed": True, "counted": True}, {"note": "x"}), "text"),
        (("run.annotated", {"round": 1}, {"note": "4711", "salt": ""}), "no salt"),
        (("run.annotated", {"round": 1, "verdict": "fail"}, {}), "repeats an earlier event"),
        (("round.opened", {"round": 2, "status": "reviewing", "repeats": 1}, {}), "rules give no round.opened"),
    ],
)
def test_verify_says_why_the_library_could_not_have_written_it(ledger, url, writer, event, said):
    ledger.open_run("r", policy=Policy(deadline=3600))
    ledger.submit_review("r", passed("a"))
    ledger.annotate("r", "fail")
    assert forge(writer, "r", event)
    assert said in ledger.verify().differences[0].detail
    assert_every_view_answers(url)


def test_only_a_decision_moves_the_status(ledger, url, writer):
    ledger.submit_review("r", failed("a"))
    ledger.record_human_decision("r", "reject", by="lead", reason="No.")
    assert forge(writer, "r", ("run.annotated", {"round": 1, "verdict": "pass", "status": "accepted"}, {}))
    assert (ledger.status("r").status, ledger.explain("r").status) == ("failed", "failed")
    assert column(url, "SELECT status FROM ledger.runs") == ["failed"]


def test_a_review_slipped_in_after_the_deadline_is_named(ledger, writer):
    ledger.open_run("r", policy=Policy(deadline=1e-6))
    assert forge(writer, "r", ("round.opened", {"round": 1}, {}), ("review.submitted", REVIEW, {}))
    assert "was overdue" in ledger.verify().differences[0].detail


def test_two_issues_cannot_be_recorded_as_one_even_behind_a_redaction(ledger, writer):
    ledger.open_round("r", 1)
    issues = {"issues": [{"criterion": "c", "blocking": True}] * 2, "issue_ids": ["i-1", "i-1"]}
    assert forge(writer, "r", ("review.submitted", REVIEW | issues, {}))
    assert "issue_ids recorded" in ledger.verify().differences[0].detail
    ledger.redact("r", by="lead", reason="Asked to.")
    assert "each issue has an id of its own" in ledger.verify().differences[0].detail


def test_a_fault_of_ours_is_not_reported_as_a_damaged_record(ledger, url, monkeypatch):
    ledger.submit_review("r", failed("a", issues=[ReviewIssue(criterion="c")]))
    monkeypatch.setitem(evolve._APPLY, "review.submitted", lambda state, event: event.facts["misspelt"])
    with Ledger(url) as other:
        for read in (other.status, other.replay, other.explain, lambda run_id: other.what_if(run_id, rules=2)):
            with pytest.raises(KeyError, match="misspelt"):
                read("r")


def test_a_writer_cannot_open_a_run_under_rules_1(ledger, writer):
    facts = {"policy": Policy().to_dict(), "rules_version": 1, "status": "reviewing", "total_tasks": 0}
    assert forge(writer, "r", ("run.opened", facts, {}))
    assert "mixes rules 1" in ledger.verify().differences[0].detail
    batch = f"run.opened\n1\n{json.dumps(facts)}\n"
    with pytest.raises(psycopg.DatabaseError, match="earlier version of run"):
        writer.execute("SELECT ledger.append(%s, 'old', 0, NULL, NULL, %s)", [SCHEMA_VERSION, batch])
