"""Tables that tell a history: their times, authors, releases, and the kinds of file that they come in."""

import gzip
import io
import json
from datetime import UTC, datetime
from uuid import UUID

import pyarrow
import pyarrow.parquet
import pytest
from openpyxl import Workbook

from ledger import InvalidInput, Policy
from ledger.importing import source
from ledger.importing.policy_file import read_policy
from tests.support import column, passed, sql

HEADER = "run_id,reviewer_agent_id,verdict"
NOON = datetime(2020, 3, 1, 12, tzinfo=UTC)
EXCEPTIONS = "SELECT run_id, kind FROM ledger.acceptance_exceptions ORDER BY 1"


def workbook(*sheets):
    book, content = Workbook(write_only=True), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def parquet(**columns):
    pyarrow.parquet.write_table(pyarrow.table(columns), content := io.BytesIO())
    return content.getvalue()


NAIVE = NOON.replace(hour=13, tzinfo=None)
CELLS = [
    ["Run ID", "reviewer_agent_id", "verdict", "confidence", "created_at"],
    [7, "a", 1, 0.9, NAIVE],
    [7, "b", False, None, NAIVE],
]
KINDS = {
    "csv": f"{HEADER},confidence,timestamp\n7,a,通过,90%,1583064000\n"
    "7,b,CHANGES_REQUESTED,NaN,1583064000000\n".encode(),
    "xlsx": workbook([["Notes"]], [["March"], [], *CELLS]),
    "parquet": parquet(
        run_id=[7.0, 7.0],
        reviewer_agent_id=["a", "b"],
        verdict=[1, 0],
        confidence=pyarrow.array([0.9, float("nan")], "float32"),
        occurred_at=pyarrow.array([NOON] * 2, pyarrow.timestamp("ns", "UTC")),
    ),
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress, source._zstandard()[0].compress], ids=["plain", "gz", "zst"])
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_table_gives_the_same_and_a_cut_one_nothing(ledger, url, file, kind, pack):
    with pytest.raises(InvalidInput):
        ledger.import_file(file(pack(KINDS[kind])[:-22]), timezone="Europe/Paris")
    ledger.import_file(file(pack(KINDS[kind])), timezone="Europe/Paris")
    assert sql(url, "SELECT run_id, verdict, confidence, occurred_at FROM ledger.reviews ORDER BY seq") == [
        ("7", "pass", 0.9, NOON),
        ("7", "fail", 1, NOON),
    ]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (f"{HEADER},created_at\nr,a,pass,2020-03-01 12:00", {}, "no time zone.*--timezone"),
        (f"{HEADER},created_at\nr,a,pass,03/01/2020", {}, "should be a time.*--column created_at="),
        (f"{HEADER},created_at\nr,a,pass,43891", {}, "should be a time"),
        (f"{HEADER},created_at\nr,a,pass,202603011430", {}, "should be a time"),
        (f"{HEADER}\nr,a,pass", {"columns": {"bogus": "verdict"}}, "no field 'bogus'"),
        (
            f"{HEADER},type,artifact\nr,a,pass\nr,b,pass\nr,,,release,v1",
            {"keep_open": True},
            "line 4: With --keep-open",
        ),
        (workbook([["a", "b"], ["pass", '=IF(1,"fail")']]), {"judges": ["a", "b"]}, "row 2: B2 is a formula"),
        ("q,a,b\nx,1,0\nTotal,1,0", {"judges": ["a", "b"]}, "line 3: .*looks like a sum"),
        (f"{HEADER},type\nr,a,pass,bugfix", {}, "--column type="),
        (f"{HEADER},type\nr,a,fail,error", {}, "is no vote"),
        (f"{HEADER},author\nr,a,pass,x\nr,b,pass,y", {}, "line 3: author is 'y'"),
        (f"{HEADER}\nr,a,0.7", {}, "--pass-at"),
        (f"{HEADER}\nr,a,pass", {"columns": {"summary": "remark"}}, "no column 'remark'"),
        (f"{HEADER}\nr,a,pass", {"timezone": "Mars"}, "timezone is 'Mars'"),
        (f"{HEADER}\nr,a,pass", {"format": "github", "keep_open": True}, "keep_open is for tables"),
        (f"{HEADER}\nr,a,pass", {"policy": Policy(weights={"a": 2})}, "majority does not use"),
        (f"{HEADER}\nr,a,pass", {"policy": Policy(method="weighted", weights={"z": 2})}, "names 'z'"),
        (f"{HEADER},issues\nr,a,pass,\nr,b,pass".encode(), {}, "middle of a row, before 'issues'"),
        *(
            (f'{HEADER},affected_tasks\nr,a,fail,"{cell}"', {}, "affected_tasks")
            for cell in ("a，b", "NA", "['a' 'b']")
        ),
        ('{"run_id": {"0": "r"}, "verdict": {"0": "pass"}}', {}, 'orient="records"'),
        ('{"columns": ["run_id"], "data": [["r"]]}', {}, 'orient="records"'),
        (workbook(CELLS, CELLS), {}, "each of the sheets"),
        ("id,a,b\n1,yes,no\n1,no,no", {"judges": ["a", "b"], "columns": {"run_id": "id"}}, "line 3: .*in line 2 too"),
        ("a,b\nyes,no", {"judges": ["a", "c"]}, "no column 'c'"),
    ],
    ids=lambda value: str(value)[-25:] if isinstance(value, str) else "",
)
def test_what_is_ambiguous_is_refused_with_the_way_out(ledger, url, file, content, options, message):
    with pytest.raises(InvalidInput, match=message):
        ledger.import_file(file(content), **options)
    assert column(url, "SELECT run_id FROM ledger.events") == []


def test_lists_and_blanks_as_pandas_and_excel_write_them(ledger, url, file):
    cells = ["()", "NaN", "#N/A", "['api', 'docs']", "('api',)"]
    ledger.import_file(
        file(f"{HEADER},affected_tasks\n" + "\n".join(f'r{n},nan,fail,"{c}"' for n, c in enumerate(cells)))
    )
    assert column(url, "SELECT affected_tasks FROM ledger.reviews ORDER BY run_id") == [
        [],
        [],
        [],
        ["api", "docs"],
        ["api"],
    ]


def test_a_release_is_held_against_what_came_before_it(client, url, file):
    def run(name, release_at, shipped="v1"):
        rows = [f"{name},{who},pass,,v1,2020-03-0{day}T12:00Z,coder,blue," for who, day in (("a", 2), ("b", 4))]
        return [f"{name},,,Release,{shipped},2020-03-0{release_at}T12:00Z,,,", *reversed(rows)]

    rows = [*run("clean", 5), *run("early", 3), *run("first", 1), *run("other", 5, "v2")]
    rows += ["checked,,FAIL,check,,2020-03-01T12:00Z,coder,,lint", "checked,a,,error,,2020-03-01T12:00Z,,,"]
    path = file(
        "ticket,reviewer_agent_id,verdict,type,artifact,created_at,author,label.team,criterion\n" + "\n".join(rows)
    )
    done, again = (client.import_file(path, columns={"run_id": "Ticket"}, labels={"from": "jira"}) for _ in range(2))
    assert (done.releases_added, done.checks_added, done.errors_added, again.events_added) == (4, 1, 1, 0)
    assert sql(url, EXCEPTIONS) == [
        ("early", "released_unapproved"), ("first", "released_unapproved"), ("other", "released_other_artifact")
    ]  # fmt: skip
    assert client.explain("clean").labels == {"team": "blue", "from": "jira"}
    assert sql(url, "SELECT introduced_by_agent_id, occurred_at FROM ledger.rework_attributions") == [("coder", NOON)]
    assert client.verify().ok


def test_import_closes_only_what_an_import_opened(ledger, file):
    ledger.submit_review("live", passed("a"))
    ledger.import_file(file(f"{HEADER}\nlive,b,pass\nkept,a,pass\nkept,b,pass"), keep_open=True)
    assert [ledger.status(run).status for run in ("live", "kept")] == ["reviewing"] * 2
    ledger.import_file(file(f"{HEADER}\nlive,b,pass\nkept,a,pass"))
    assert [ledger.status(run).status for run in ("live", "kept")] == ["reviewing", "accepted"]


def test_a_column_for_each_judge(cli, url, file):
    rows = ["Scores", "question\tA\tB\tgold", '"Q" one\t5\t4\t1', "", "two\t1\t\t0"]
    options = ("--judges", "a, b", "--pass-at", 4, "--column", "truth=gold")
    assert "2 runs: added 3 reviews and 2 annotations" in cli("import", file("\n".join(rows), "w.tsv"), *options).stdout
    assert sql(url, "SELECT run_id, reviewer_agent_id, verdict, score FROM ledger.reviews ORDER BY 1, 2") == [
        ("w#1", "a", "pass", 5), ("w#1", "b", "pass", 4), ("w#2", "a", "fail", 1)
    ]  # fmt: skip
    assert "rename it" in cli("import", file("A,B,gold\n2,2,1", "w.csv"), *options).stderr


def test_an_encoding_leaves_a_utf8_truth_file_alone_and_a_blank_method_is_refused(ledger, url, file):
    reviews = file(f"{HEADER}\ncafé,a,pass\n".encode("cp1252"))
    ledger.import_file(reviews, truth=file("run_id,verdict,note\ncafé,0,déjà vu", "truth.csv"), encoding="cp1252")
    assert sql(url, "SELECT run_id, verdict, note FROM ledger.annotations") == [("café", "fail", "déjà vu")]
    for blank in ("", " ", None):
        with pytest.raises(InvalidInput, match="method is blank"):
            read_policy(file({"method": blank}, "p.json"))


def test_the_limit_holds_for_what_a_file_unpacks_to(ledger, file, monkeypatch):
    monkeypatch.setattr(source, "LARGEST_FILE", 100_000)
    with pytest.raises(InvalidInput, match="limit of 100,000 bytes"):
        ledger.import_file(file(gzip.compress(b"\n" * 5_000_000)))


def test_a_release_that_is_dated_before_its_approval_is_unapproved_whenever_it_comes(ledger, url, file):
    ledger.import_file(file(f"{HEADER},created_at\nr,a,pass,2020-03-05T00:00Z\nr,b,pass,"))
    ledger.record_release("r", "v1", occurred_at=NOON)
    assert sql(url, EXCEPTIONS) == [("r", "released_unapproved")]
    assert ledger.verify().ok


def test_a_truth_file_keeps_its_own_verdict_and_its_round(ledger, url, file):
    rows, truth = (
        "run_id,reviewer_agent_id,said,round,author\nr,a,fail,1,c\nr,b,fail,1,c",
        "run_id,said,verdict\nr,pass,fail",
    )
    for reviews in (rows, f"{rows}\nr,a,pass,2,c\nr,b,pass,2,c"):
        ledger.import_file(file(reviews), truth=file(truth, "truth.csv"), columns={"verdict": "said"})
    assert sql(url, "SELECT round, verdict FROM ledger.annotations") == [(1, "fail")]


def merged(rows, *ranges):
    book, content = Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for cells in ranges:
        book.active.merge_cells(cells)
    book.create_sheet("More").append(["r4", "fail", "fail"])
    book.save(content)
    return content.getvalue()


def test_a_merged_cell_fills_its_range_and_a_sheet_that_is_not_read_is_named(ledger, url, file):
    rows = [
        ["Title"],
        ["run_id", "Judges"],
        [None, "A", "B", "note"],
        ["r1", "fail", "pass", "Wide."],
        ["r2", None, "pass"],
        ["r3", "pass"],
        [],
    ]
    book = merged(rows, "A1:E1", "A2:A3", "B2:C2", "D3:E3", "D4:E4", "B4:B5", "A6:A7", "B6:C7")
    done = ledger.import_file(file(book, "votes.xlsx"), judges=["A", "B"])
    votes = "SELECT run_id, array_agg(verdict ORDER BY seq) FROM ledger.reviews GROUP BY 1 ORDER BY 1"
    assert sql(url, votes) == [("r1", ["fail", "pass"]), ("r2", ["fail", "pass"]), ("r3", ["pass", "pass"])]
    assert "['More']" in done.notices[0]


def test_ids_as_pandas_and_arrow_keep_them(ledger, url, file):
    index = {"index_columns": [{"kind": "range", "name": "run_id", "start": 100, "stop": 700, "step": 2}]}
    table = pyarrow.table({"A": ["pass"] * 300}, metadata={"pandas": json.dumps(index)})
    pyarrow.parquet.write_table(table, path := file(b"", "indexed.parquet"))
    ledger.import_file([path, file(parquet(run_id=[UUID(int=1)], A=["fail"]), "uuid.parquet")], judges=["A"])
    assert set(column(url, "SELECT run_id FROM ledger.runs")) == {str(UUID(int=1)), *map(str, range(100, 700, 2))}


@pytest.mark.parametrize("run_id", ["#REF!", "1.23457E+16"])
def test_an_id_that_a_spreadsheet_has_spoilt_is_refused(ledger, file, run_id):
    with pytest.raises(InvalidInput, match=r"line 2: run_id is .* spreadsheet"):
        ledger.import_file(file(f"{HEADER}\n{run_id},a,pass"))


def test_an_author_who_is_named_too_late_cannot_approve_their_own_work(ledger, file):
    ledger.import_file(file(f"{HEADER}\nr,b,pass"), keep_open=True)
    with pytest.raises(InvalidInput, match="their review counts"):
        ledger.import_file(file(f"{HEADER},author\nr,a,pass,a"))
    assert ledger.import_file(file(f"{HEADER},author\nr,c,pass,a")).reviews_added == 1


def test_what_a_later_file_cannot_change_is_named(ledger, file):
    reviews = file(f"{HEADER}\nr,a,pass\nr,b,pass")
    truths = [file(f"run_id,verdict\nr,{verdict}", f"{verdict}.csv") for verdict in ("pass", "pass", "fail", "pass")]
    notices = [ledger.import_file(reviews, truth=truth).notices for truth in truths]
    assert (notices[:3], "Not applied again: 1 truth" in notices[3][0]) == ([()] * 3, True)
    late = ledger.import_file(file("run_id,type,reviewer_agent_id,error\nr,error,c,429"))
    assert "changing no outcome: 1 error" in late.notices[0]


def test_a_scorecard_that_knows_none_of_the_reviewers_is_refused(ledger, file):
    def learned(**weights):
        return Policy(method="learned", scorecard={"weights": weights, "default_weight": 1, "accept_at": 0})

    reviews = file(f"{HEADER}\nr,a,pass\nr,b,pass")
    with pytest.raises(InvalidInput, match="names 'x', who reviews nothing"):
        ledger.import_file(reviews, policy=learned(x=1, y=1))
    assert ledger.import_file(reviews, policy=learned(a=1, y=1)).reviews_added == 2
    with pytest.raises(InvalidInput, match="'x' took no part"):
        ledger.what_if(policy=learned(x=1, y=1))
