"""No audit gives an all-clear that the record does not support."""

import json
import re
from datetime import UTC, datetime

import pytest
from scipy.stats import binomtest

from ledger import InvalidInput, Ledger, Policy, UnreadableRecord
from tests.queries.test_cookbook import QUERIES
from tests.support import failed, passed, run_python, sql, tamper


def decide(ledger, run_id, truth=None, when=None, team="a", **votes):
    ledger.open_run(run_id, tasks=["work"], labels={"team": team}, occurred_at=when)
    for reviewer, passes in votes.items():
        ledger.submit_review(run_id, (passed if passes else failed)(reviewer), occurred_at=when)
    ledger.close_round(run_id, occurred_at=when)
    if truth:
        ledger.annotate(run_id, truth)


def day(year, month=1, day=15):
    return datetime(year, month, day, tzinfo=UTC)


@pytest.fixture
def report(cli, tmp_path):
    def text(*options, status=0):
        assert cli("report", "-o", tmp_path / "r.html", *options).exit_code == status
        return " ".join(re.sub("<style>.*</style>|<[^>]*>", " ", (tmp_path / "r.html").read_text(), flags=re.S).split())

    return text


def test_an_empty_result_says_what_was_never_recorded(ledger, cli, report):
    assert "holds no run" in cli("verify").stdout
    assert "No run was recorded" in report()
    decide(ledger, "r", a=True, b=True)
    assert "No release was recorded" in cli("sql", QUERIES[7]).stderr
    assert "No release was recorded" in report()
    assert "accuracy is not known" in cli("what-if", "--method", "weighted").stdout
    ledger.record_release("r", "v1")
    assert cli("sql", QUERIES[7]).stderr == ""
    assert "For 1 of the rest, that cannot be told, since the accepted round recorded no artifact" in report()


@pytest.mark.parametrize("words", ["sql 1", "report -o x", "explain r", "replay --all", "what-if --rules 2", "rebuild"])
def test_a_command_that_only_reads_creates_no_ledger(tmp_path, words):
    done = run_python("-m", "ledger", *words.split(), env={"LEDGER_HOME": str(tmp_path / "typo")}, cwd=tmp_path)
    assert (done.returncode, "no local ledger" in done.stderr, list(tmp_path.iterdir())) == (3, True, [])


def test_report_and_checkpoint_check_the_chains(ledger, url, report, tmp_path):
    decide(ledger, "r", a=True, b=False)
    tamper(url, "UPDATE ledger.events SET facts = replace(facts::text, 'fail', 'pass')::json WHERE seq = 4")
    assert "The record was altered. The hash chain is broken in &#39;r&#39;" in report(
        "--until", "2001-01-01", status=1
    )
    assert "The record was altered" in report("r", status=1)
    with pytest.raises(UnreadableRecord, match="broken in 'r'"):
        ledger.checkpoint(tmp_path / "heads")
    assert ledger.checkpoint(tmp_path / "heads", despite_breaks=True) == 1


def test_a_checkpoint_has_its_time_and_is_of_one_ledger(ledger, own_url, tmp_path):
    ledger.checkpoint(path := tmp_path / "heads")
    taken_at = datetime.fromisoformat(json.loads(path.read_text().splitlines()[0])["taken_at"])
    assert (ledger.verify(path).ok, ledger.verify(path).checkpoint_taken_at) == (True, taken_at)
    with Ledger(own_url) as other:
        assert [difference.kind for difference in other.verify(path).differences] == ["other_ledger"]


def test_members_are_judged_with_their_counts_and_intervals(ledger, url):
    for n in range(30):
        decide(ledger, f"bad-{n}", "fail", soft=n < 26, sharp=n < 3, **({"lucky": False} if n < 2 else {}))
        decide(ledger, f"good-{n}", "pass", soft=n < 25, **({"sharp": True} if n < 20 else {"other": False}))
    best = "SELECT best_member, best_member_correct, best_member_rounds, panel_correct_on_same_rounds"
    assert sql(url, f"{best} FROM ledger.panel_stats") == [("sharp", 47, 50, 47)]
    assert sql(url, QUERIES[12]) == [("soft", 60, 0.85, pytest.approx(29 / 60), 26, 30)]
    columns = "false_accept_low, false_accept_high, false_reject_low, false_reject_high"
    stats = {name: rest for name, *rest in sql(url, f"SELECT reviewer_agent_id, {columns} FROM ledger.reviewer_stats")}
    intervals = [end for hits in (26, 5) for end in binomtest(hits, 30).proportion_ci(method="wilson")]
    assert stats["soft"] == pytest.approx(intervals)
    assert stats["lucky"][2:] == [None, None]


def test_what_if_refuses_idle_weights_and_gives_accuracy(ledger):
    decide(ledger, "bad", "fail", a=True, b=True, c=False)
    decide(ledger, "good", "pass", a=True, b=True, c=True)
    decide(ledger, "unknown", a=True, b=True, c=False)
    for policy, message in (
        (Policy(weights={"c": 3}), "does not use"),
        (Policy(method="weighted", weights={"C": 3}), "'C'"),
    ):
        with pytest.raises(InvalidInput, match=message):
            ledger.what_if(policy=policy)
    result = ledger.what_if(policy=Policy(method="weighted", weights={"c": 3}))
    assert [(s.rounds, s.accuracy, s.false_accepts) for s in (result.before, result.after)] == [(2, 0.5, 1), (2, 1, 0)]


def test_weeks_without_rework_stay(ledger, url):
    decide(ledger, "bad", when=day(2021, 3, 3), a=False, b=False)
    decide(ledger, "good", when=day(2021, 3, 17), a=True, b=True)
    assert [row[3:] for row in sql(url, QUERIES[10])] == [(1, 100), (0, None), (0, 0)]


def test_a_report_takes_dates_and_labels_and_can_list_every_exception(ledger, report, monkeypatch):
    decide(ledger, "old", "fail", day(2020, 12), early=False, b=False)
    ledger.record_release("old", "v1", occurred_at=day(2021))
    decide(ledger, "new", "pass", day(2023), "it's b", later=True, b=True)
    ledger.record_release("never-reviewed", "v1", occurred_at=day(2023))
    assert "2020-12" in report()
    decide(ledger, "split", None, day(2019), x=True, y=True, z=False)
    ledger.record_release("split", "v2", occurred_at=day(2020))
    assert "split accepted over an objection" in report("--since", "2020-01-01", "--until", "2020-02-01")
    page = report("--since", "2021-01-01", "--until", "2022-01-01")
    assert ("1 of 1 release lacked" in page, "never-reviewed" in page, "early" in page) == (True, False, False)
    page = report("--label", "team=it's b")
    assert ("right in 1 of 1 annotated" in page, "later" in page, "early" in page) == (True, True, False)
    monkeypatch.setattr("ledger.queries.overview.LISTED", 1)
    assert [report(*option).count("shipped v1") for option in ((), ("--all-exceptions",))] == [1, 2]


def test_a_period_in_which_nothing_opened_or_shipped_shows_its_exceptions_and_rework(ledger, report):
    decide(ledger, "doubted", None, day(2020), a=True, b=True)
    ledger.submit_review("doubted", failed("late"), round=1, occurred_at=day(2021))
    ledger.open_run("redone", tasks=["work"], occurred_at=day(2020))
    for reviewer in "ab":
        ledger.submit_review("redone", failed(reviewer, "work"), occurred_at=day(2022))
    ledger.close_round("redone", occurred_at=day(2022))
    pages = [report("--since", f"{year}-01-01", "--until", f"{year}-12-31") for year in (2021, 2022, 2023)]
    assert "doubted contested late objected after acceptance" in pages[0]
    assert "Rework per day" in pages[1]
    assert ["No run was recorded" in page for page in pages] == [False, False, True]


def test_a_period_takes_in_another_ones_exceptions_only_if_they_count_against_its_releases(ledger, report):
    ledger.open_run("r", policy=Policy(revisions=True), occurred_at=day(2020))
    ledger.record_release("r", "too-soon", occurred_at=day(2020))
    for round, votes in enumerate(("ppf", "ppp", "ppp"), 1):
        ledger.open_round("r", round, artifact=f"v{round}", panel=list("abc"), occurred_at=day(2020))
        for name, vote in zip("abc", votes, strict=True):
            ledger.submit_review("r", (passed if vote == "p" else failed)(name), round=round, occurred_at=day(2020))
        if round == 2:
            ledger.submit_review("r", failed("outsider"), round=2, occurred_at=day(2020))
        ledger.record_release("r", f"v{round}", occurred_at=day(2020 + round))
    details = "shipped too-soon", "1 of 3 failed it", "outsider objected"
    pages = [report("--since", f"{year}-01-01", "--until", f"{year}-12-31") for year in range(2020, 2024)]
    listed = [[detail for detail in details if detail in page] for page in pages]
    assert listed == [list(details), ["1 of 3 failed it"], ["outsider objected"], ["outsider objected"]]
