from datetime import datetime

import pytest

from ledger import InvalidInput, Ledger
from tests.support import column, login, passed


def ids(runs):
    return [run.run_id for run in runs]


def test_runs_come_newest_first_across_pages_that_share_a_time(client, url, tmp_path):
    rows = "".join(f"run-{run},{reviewer},pass\n" for run in range(450) for reviewer in "ab"[: 1 + (run % 2)])
    (tmp_path / "f.csv").write_text(f"run_id,reviewer_agent_id,verdict\n{rows}")
    client.import_file(tmp_path / "f.csv")
    client.open_run("latest")
    for status in (None, ["human_review"], ["accepted", "reviewing"]):
        query = "SELECT run_id FROM ledger.runs WHERE (status = ANY (%s)) IS NOT false"
        expected = column(url, f"{query} ORDER BY recorded_at DESC, run_id DESC", status)
        assert len(expected) > 200
        assert ids(client.runs(status=status)) == expected
        assert ids(client.runs(status=status, after=expected[20])) == expected[21:]


def test_a_writer_filters_by_labels_and_time(url):
    with login(url, "IN ROLE ledger_writer") as writer, Ledger(writer) as ledger:
        [first] = ledger.open_run("a", labels={"team": "一'%", "env": "prod"}).events
        [second] = ledger.open_run("b", labels={"team": "一'%"}).events
        ledger.submit_review("c", passed("x"))
        assert ids(ledger.runs(labels={"team": "一'%"}, status="reviewing")) == ["b", "a"]
        assert ids(ledger.runs(since=second.recorded_at)) == ["c", "b"]
        assert ids(ledger.runs(until=second.recorded_at, after="c")) == ids(ledger.runs(after="b")) == ["a"]
        [run] = ledger.runs(until=second.recorded_at)
        assert (run.labels["env"], run.recorded_at, run.to_dict()["round"]) == ("prod", first.recorded_at, 1)


@pytest.mark.parametrize(
    "wanted", [{"status": "open"}, {"status": []}, {"labels": {"a": 1}}, {"since": datetime(2026, 1, 1)}], ids=str
)
def test_a_filter_that_could_match_nothing_by_mistake_is_refused(ledger, wanted):
    with pytest.raises(InvalidInput, match=next(iter(wanted))):
        list(ledger.runs(**wanted))
