import json
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ledger import InvalidInput, Policy
from ledger.importing import importer, spool
from ledger.importing.checking import check_items
from ledger.importing.options import Options
from ledger.importing.policy_file import read_policy
from ledger.importing.readers import reader_of
from ledger.importing.source import Source
from ledger.importing.tables import read_rows
from tests.fuzzing import damaged
from tests.support import column, failed, passed, sql

ROWS = [
    {
        "run_id": "007",
        "reviewer_agent_id": "a",
        "verdict": "pass",
        "confidence": 0.85,
        "summary": 'Fine; "mostly",\n好',
    },
    {"run_id": "other", "reviewer_agent_id": "a", "verdict": "pass"},
    {"run_id": "007", "reviewer_agent_id": "b", "verdict": "fail", "affected_tasks": ["api", "docs"]},
]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
CSV = """run_id,reviewer_agent_id,verdict,confidence,summary,affected_tasks
007,a,pass,0.85,"Fine; ""mostly"",
好",
other,a,pass,,,
007,b,fail,,,"[""api"", ""docs""]"
"""
SPREADSHEET = """\ufeffReviews of March;;\r
\r
 Run ID ; Reviewer Agent ID ;VERDICT;Confidence;Summary;affectedTasks;\r
007;a;PASS;0,85;"Fine; ""mostly"",
好";;\r
;;;;;;\r
other; a ;Pass \r
007;b;FAIL;;;"[""api"", ""docs""]";\r
"""
HEADER = "run_id,round,reviewer_agent_id,verdict,affected_tasks\n"


def decided(ledger, run_id):
    return [(event.type, event.facts | {"imported": None}, event.prose) for event in ledger.replay(run_id).events]


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.jsonl", LINES), ("b.txt", "\ufeff\n" + LINES.replace("\n", "\r\n\r\n")),
     ("c.json", json.dumps(ROWS, indent=2)), ("d.csv", CSV), ("e.CSV", SPREADSHEET)],
    ids=lambda value: value[:7],
)  # fmt: skip
def test_every_form_of_a_file_gives_what_live_commands_give(ledger, file, name, content):
    ledger.submit_review("live", passed("a", confidence=0.85, summary=ROWS[0]["summary"]))
    ledger.submit_review("live", failed("b", "api", "docs"))
    ledger.close_round("live")

    done = ledger.import_file(file(content, name))

    assert (done.runs, done.reviews_added, done.ignored_columns) == (2, 3, ())
    assert decided(ledger, "007") == decided(ledger, "live")
    assert ledger.verify().ok


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "f.jsonl",
            LINES + '{"run_id": "x", "reviewer_agent_id": "a", "verdict": "maybe"}',
            "line 4: verdict is 'maybe'",
        ),
        ("f.jsonl", LINES + '{"run_id": "x", "verdict": "pass"}', "line 4: .*reviewer_agent_id is missing"),
        ("f.jsonl", LINES + '{"run_id": "x", "verd', "line 4: This is not valid JSON"),
        ("f.jsonl", LINES + "[" * 100_000, "line 4: .*nested too deeply"),
        ("f.jsonl", LINES + "x" * 4_000_001, "line 4: .*longer than the limit"),
        ("f.jsonl", LINES.replace("affected_tasks", "affected_task"), "line 3: .*If it means affected_tasks"),
        ("f.json", json.dumps(ROWS, indent=1).replace("0.85", "85"), "line 2: .*confidence is 85"),
        ("f.json", json.dumps(ROWS)[:-1], "line 2: It is cut off"),
        ("f.csv", CSV + "x,a,pass,high", "line 6: .*confidence is 'high'"),
        ("f.csv", CSV + "x,a,pass,0,85,text,t", "line 6: .*more cells"),
        ("f.csv", CSV + 'x,a,pass,1,"never closed\ny,a,pass', "line 6: .*quotes"),
        ("f.csv", HEADER + 'x,1,a,fail,"api, docs"', "line 2: affected_tasks"),
        ("f.csv", HEADER + "x,1,a,pass\nx,1,b,pass\nx,2,a,pass", "line 4: Round 2 .* cannot open"),
        ("f.csv", HEADER + "x,,a,fail,api\nx,1,b,pass\nx,2,a,pass", "line 2: round is missing"),
        ("f.csv", HEADER + "x,1.5,a,pass", "line 2: round is 1.5"),
        ("f.csv", "run_id;reviewer_agent_id;verdict;weight\nx;a;pass;1,000", "line 2: .*decimals or thousands"),
        ("f.csv", "run_id;reviewer_agent_id;verdict;weight\nx;a;pass;1.200", "line 2: .*decimals or thousands"),
        ("f.csv", "run_id,verdict,Verdict\nx,pass,fail", "appears twice"),
        ("f.csv", "id,who,verdict\nx,a,pass", "run_id column"),
        ("f.csv", CSV.encode("gbk"), "not utf-8 text.*--encoding\\.\n"),
        ("f.csv", HEADER, "no rows"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_bad_file_names_its_line_and_field_and_stores_nothing(ledger, url, file, name, content, message):
    with pytest.raises(InvalidInput, match=message):
        ledger.import_file(file(content, name))
    assert column(url, "SELECT count(*) FROM ledger.events") == [0]


def test_another_encoding_can_be_named_and_unknown_columns_are(cli, file):
    result = cli("import", file(CSV.replace("summary", "remark").encode("utf-16")), "--encoding", "utf-16")
    assert (result.exit_code, "'remark'" in result.stderr, "added 3 reviews" in result.stdout) == (0, True, True)


def test_rounds_are_decided_in_order_whatever_the_order_of_the_rows(ledger, url, file):
    ledger.import_file(file(HEADER + "x,2,a,pass\nx,1,a,fail,api\nx,2,b,pass\nx,1,b,pass"))
    assert column(url, "SELECT outcome FROM ledger.verdicts ORDER BY round") == ["rework", "accepted"]


def test_importing_again_adds_only_what_is_missing(client, url, file):
    reviews, truth = file(CSV), file("run_id;verdict\n007;FAIL\nother;pass", "truth.csv")
    client.import_file(file(HEADER + "other,1,a,pass", "first.csv"), keep_open=True)
    assert client.import_file(reviews, truth=truth).reviews_added == 2
    client.annotate("007", "pass", by="lead")
    again = client.import_file(reviews, truth=truth)
    assert (again.events_added, again.reviews_already_recorded) == (0, 3)
    assert sql(url, "SELECT run_id, outcome FROM ledger.verdicts ORDER BY 1") == [
        ("007", "rework"),
        ("other", "human_review"),
    ]


def test_a_run_that_a_live_writer_begins_meanwhile_loses_nothing(ledger, url, file, monkeypatch):
    def race(*arguments, append=importer.append_many):
        ledger.submit_review("007", passed("live"))
        return append(*arguments)

    monkeypatch.setattr(importer, "append_many", race)
    ledger.import_file(file(CSV))
    assert column(url, "SELECT reviewer_agent_id FROM ledger.reviews ORDER BY run_id, seq") == ["live", "a", "b", "a"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [("nobody,pass", "line 2: .*no run 'nobody'"), ("007,pass\n007,fail", "line 3: verdict contradicts")],
)
def test_a_bad_truth_file_stores_no_review(ledger, url, file, rows, message):
    with pytest.raises(InvalidInput, match=f"truth.csv, {message}"):
        ledger.import_file(file(CSV), truth=file(f"run_id,verdict\n{rows}", "truth.csv"))
    assert column(url, "SELECT count(*) FROM ledger.events") == [0]


def test_a_run_is_never_silently_kept_under_another_method(ledger, file):
    ledger.import_file(file(CSV), policy=Policy(method="weighted"))
    assert ledger.status("007").verdict.method == "weighted"
    with pytest.raises(InvalidInput, match="what-if"):
        ledger.import_file(file(CSV), policy=Policy(method="majority"))


def test_a_large_file_is_shared_among_buckets_and_processes(ledger, url, file, monkeypatch):
    monkeypatch.setattr(spool, "_BUCKET_BYTES", 50_000)
    monkeypatch.setattr("ledger.parallel._BATCHES_WORTH_A_POOL", 1)
    rows = "".join(f"run-{run},1,{reviewer},pass\n" for reviewer in "abc" for run in range(1500))
    with pytest.raises(InvalidInput, match="line 4502"):
        ledger.import_file(file(HEADER + rows + "x,1,a,maybe"), processes=2)
    ledger.import_file(file(HEADER + rows))
    assert column(url, "SELECT count(*) FROM ledger.verdicts WHERE pass_votes = 3") == [1500]
    checked = ledger.verify(processes=2)
    assert (checked.ok, checked.runs, checked.events) == (True, 1500, 10_500)


def test_a_policy_file_is_json_or_toml_and_has_no_unknown_field(file):
    policy = Policy(method="weighted", min_reviewers=3, weights={"007": 2})
    assert (
        read_policy(file('\ufeff{"Method": "WEIGHTED", "min reviewers": "3", "weights": {"007": 2}}', "p.json"))
        == policy
    )
    assert read_policy(file('method = "weighted"\r\nmin_reviewers = 3\r\n[weights]\r\n007 = 2', "p.toml")) == policy
    for content in ('{"min_reviewer": 3}', '{"colour": 1}', "[]", "{"):
        with pytest.raises(InvalidInput, match=r"p\.json"):
            read_policy(file(content, "p.json"))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=400)
@given(
    st.sampled_from([LINES, CSV, SPREADSHEET, json.dumps(ROWS, indent=1)]).flatmap(lambda text: damaged(text.encode()))
)
def test_a_fuzzed_file_gives_valid_reviews_or_a_clear_error(file, content):
    with suppress(InvalidInput):
        reader = reader_of(Source(file(content, "fuzzed"), "utf-8"), Options())
        for entry in check_items(reader, 0, frozenset(), list(reader.items())).entries:
            rows = spool.commands_in(b"[%b]" % entry.split(b"\t")[2])
            assert {command.facts["verdict"] for _, command in rows} <= {"pass", "fail"}


def test_contradicting_truths_are_found_before_any_batch_is_written(ledger, url, file, monkeypatch):
    monkeypatch.setattr("ledger.importing.importer._WRITE_BYTES", 1)
    reviews = file(HEADER + "".join(f"run-{number},1,a,pass\n" for number in range(10)))
    with pytest.raises(InvalidInput, match="contradicts"):
        ledger.import_file(reviews, truth=file("run_id,verdict\nrun-9,pass\nrun-9,fail", "truth.csv"))
    assert column(url, "SELECT count(*) FROM ledger.events") == [0]


def test_a_json_array_is_read_through_a_window_and_keeps_its_line_numbers(file, monkeypatch):
    monkeypatch.setattr("ledger.importing.tables.LINE_LENGTH", 100)
    rows = [{"run_id": "x" * (number % 60)} for number in range(300)]
    read = list(read_rows(Source(file(json.dumps(rows, indent=1), "f.json"), "utf-8")))
    assert read == [(2 + 3 * number, row) for number, row in enumerate(rows)]
    with pytest.raises(InvalidInput, match=r"line 903: .*over 100 characters"):
        list(read_rows(Source(file(json.dumps([*rows, {"run_id": "x" * 300}], indent=1), "f.json"), "utf-8")))


def test_a_vote_changed_back_stands_and_importing_again_changes_no_mind(ledger, tmp_path):
    rows = ["run_id,reviewer_agent_id,verdict,supersedes"]
    rows += [f"{run},a,{verdict},true" for run in ("back", "kept") for verdict in ("fail", "pass")]
    rows += ["back,a,fail,true", "back,b,pass,", "kept,b,pass,"]
    path = tmp_path / "votes.csv"
    path.write_text("\n".join(rows))
    assert [ledger.import_file(path).reviews_added for _ in range(2)] == [7, 0]
    assert [ledger.status(run).verdict.accepted for run in ("back", "kept")] == [False, True]
    path.write_text("\n".join([*rows, "kept,a,fail,true"]))
    assert (ledger.import_file(path).reviews_added, ledger.status("kept").contested) == (1, True)


@pytest.mark.parametrize(
    ("second", "policy"), [("Alice", None), ("alice\u200b", None), ("bob", Policy(vetoes=["Bob"]))]
)
def test_a_reviewer_spelt_twice_stores_nothing(ledger, url, tmp_path, monkeypatch, second, policy):
    monkeypatch.setattr("ledger.importing.importer._WRITE_BYTES", 1)
    path = tmp_path / "votes.csv"
    path.write_text(f"run_id,reviewer_agent_id,verdict\nfine,alice,pass\nr,alice,pass\nr,{second},pass")
    with pytest.raises(InvalidInput, match=r"line 4: .* differs from|names 'Bob', who reviews nothing"):
        ledger.import_file(path, policy=policy)
    assert column(url, "SELECT run_id FROM ledger.events") == []


def test_under_revisions_a_new_artifact_opens_the_next_round(ledger, file):
    rows = "run_id,round,reviewer_agent_id,verdict,artifact\nr,1,a,pass,A\nr,1,b,pass,A\nr,2,a,pass,B\nr,2,b,fail,B"
    assert [ledger.import_file(file(rows), policy=Policy(revisions=True)).reviews_added for _ in range(2)] == [4, 0]
    assert (ledger.status("r").artifact, ledger.status("r").reason) == ("B", "no_rework_target")
