import subprocess
import sys
from random import Random

from examples.incident_rubric import compare, scripted_reviewer
from tests.support import ROOT, run_python, sql

SWARM = ROOT / "examples" / "swarm.py"
OUTCOME = (
    "SELECT run_id, round, outcome, reason, pass_votes, fail_votes, rework_count FROM ledger.verdicts JOIN "
    "(SELECT run_id, rework_count FROM ledger.runs) AS runs USING (run_id) ORDER BY 1, 2"
)


def test_the_swarm_killed_at_random_points_ends_as_an_undisturbed_one(url, own_url):
    calm = run_python(SWARM, url)
    assert calm.stdout.splitlines() == [
        "clean: accepted, 0 reworks, reward term 0.00",
        "one-rework: accepted, 2 reworks, reward term -2.50",
        "stubborn: human_review (budget_exhausted), 2 reworks, reward term -2.50",
        "garbled: human_review (panel_incomplete), 0 reworks, reward term 0.00",
    ]
    for lines_before_the_kill in sorted(Random(1).sample(range(1, 20), 6)):
        with subprocess.Popen([sys.executable, SWARM, own_url], stderr=subprocess.PIPE) as swarm:
            assert all(swarm.stderr.readline() for _ in range(lines_before_the_kill))
            swarm.kill()
    assert run_python(SWARM, own_url).stdout == calm.stdout
    assert sql(own_url, OUTCOME) == sql(url, OUTCOME)
    count = "SELECT type, count(*) FROM ledger.events GROUP BY 1 ORDER BY 1"
    assert sql(own_url, count) == sql(url, count)


def test_checks_first_spare_the_scripted_reviewer_and_locate_more_as_documented(ledger):
    table = compare(ledger, scripted_reviewer, repeats=5)
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]
    assert rows == [
        ["everything to the reviewer", "20", "0", "4 of 4", "5 of 15", "10", "0"],
        ["checks, then the reviewer", "10", "0", "4 of 4", "15 of 15", "0", "0"],
    ]
    assert table in (ROOT / "docs" / "examples.md").read_text()


def test_a_users_test_can_import_the_fixture(tmp_path):
    (tmp_path / "test_mine.py").write_text(
        "from ledger.testing import review_ledger\n"
        "def test_one(review_ledger): assert review_ledger.open_run('r').events\n"
        "test_two = test_one\n"
    )
    assert "2 passed" in run_python("-m", "pytest", "-q", cwd=tmp_path).stdout
