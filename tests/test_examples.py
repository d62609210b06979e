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


# It dies just after the ledger has committed a command, and so before LangGraph has saved that node's result.
KILLED_AT = """
import os, runpy, sys
from ledger.methods.commands import Commands
left, execute = int(sys.argv.pop(1)), Commands._execute
def then_die(*args):
    global left
    step = execute(*args)
    left -= bool(step.events) and args[2].type in ("round.opened", "review.submitted", "human.decided")
    return step if left else os._exit(9)
Commands._execute = then_die
runpy.run_path(sys.argv.pop(1))
"""


def test_the_graph_is_killed_resumed_and_waits_for_a_person(own_url):
    def graph(writes, *decision):
        return run_python("-c", KILLED_AT, str(writes), ROOT / "examples" / "langgraph_approval.py", own_url, *decision)

    assert [graph(writes).returncode for writes in (1, 2, 2)] == [9] * 3
    waiting = graph(-1)
    assert (waiting.stdout, waiting.stderr) == ("human_review\n", "")
    assert (graph(1, "accept").returncode, graph(-1, "accept").stdout) == (9, "accepted\n")
    assert sql(own_url, "SELECT round, verdict, counted FROM ledger.reviews ORDER BY seq") == [
        *[(1, "fail", True)] * 2,
        *[(2, "pass", True)] * 2,
    ]
    assert sql(own_url, "SELECT decision FROM ledger.human_decisions") == [("accept",)]


def test_pydantic_ai_reviewers_get_past_a_rate_limit_and_have_their_tokens_counted(url):
    assert run_python(ROOT / "examples" / "pydantic_ai_panel.py", url).stdout == "accepted in round 2\n"
    assert sql(url, "SELECT reviewer_agent_id, calls, tokens > 0 FROM ledger.reviewer_costs ORDER BY 1") == [
        ("busy", 3, True),
        ("steady", 2, True),
    ]
