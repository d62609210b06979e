"""`review`, through the life of a branch."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from ledger import Conflict, Policy
from tests.changes.conftest import REVIEWER
from tests.gates.conftest import OWNER
from tests.support import column, passed
from tests.test_docs import blocks

RUN = "shop@work"


def test_each_push_is_reviewed_and_a_bad_one_never_gets_the_last_ones_acceptance(clone, review, ledger):
    clone.commit("good")
    assert review().exit_code == 0
    clone.commit("INJECT")
    result = review()
    assert (result.exit_code, "src/app.py\n  1: [blocks] It injects.\n" in result.stdout) == (1, True), result.output
    clone.commit("mended")
    step = json.loads(review("--json").stdout)
    assert (step["cleared"], step["run_id"], step["round"]) == (True, RUN, 3)
    assert ["It injects" in brief for brief in clone.briefs] == [False, False, True]
    opening = [event for event in ledger.replay(RUN).events if event.type == "round.opened"][-1]
    assert (opening.facts["base"], opening.facts["artifact"]) == (
        clone.git("rev-parse", "main"),
        f"git-tree:{clone.git('rev-parse', 'HEAD^{tree}')}",
    )
    assert (opening.prose["content"], ledger.verify().ok) == (clone.git("diff", "--full-index", "main") + "\n", True)


@pytest.mark.parametrize(("text", "status"), [("good", 0), ("INJECT", 1)])
def test_the_same_files_get_no_new_dice(clone, review, text, status):
    Path("src/app.py").write_text(f"{text}\n")
    statuses = [review().exit_code]
    for words in (("commit", "-am", "One"), ("commit", "--amend", "-m", "Two"), ("switch", "-c", "other")):
        clone.git(*words)
        statuses.append(review().exit_code)
    assert (statuses, len(clone.briefs)) == ([status] * 4, 1)


def test_an_outage_is_made_good_without_asking_the_others_again(clone, review, ledger):
    clone.commit("good")
    result = review("--reviewer", "b=echo overloaded >&2; exit 1")
    assert (result.exit_code, "b: no vote" in result.stdout, "overloaded" in result.stdout) == (4, True, True)
    assert review().exit_code == 4  # Leaving the seat out does not do away with it.
    assert (review("--reviewer", "b=echo PASS").exit_code, len(clone.briefs)) == (0, 1)


def test_a_flaky_check_is_run_again_and_then_a_person_decides(clone, review, ledger):
    clone.commit("good")
    assert [review("--check", "tests=echo boom; false").exit_code for _ in range(12)] == [1] * 12
    assert (review("--check", "tests=true").exit_code, len(clone.briefs)) == (4, 1)
    ledger.record_human_decision(RUN, "accept", by="lead", reason="It was flaky.", round=13)
    assert review("--check", "tests=true").exit_code == 0


@pytest.mark.parametrize("check", [("--check", "lint=false"), ("--checked", "lint=failure")])
def test_a_check_that_fails_after_the_acceptance_blocks_it(clone, review, check):
    clone.commit("good")
    assert [review("--check", "lint=true").exit_code, review(*check).exit_code, review().exit_code] == [0, 1, 1]


def test_an_acceptance_of_part_of_the_diff_is_no_acceptance_of_all_of_it(clone, review):
    clone.commit("INJECT", "first.py")
    clone.git("tag", "main")
    clone.commit("good")
    assert [review("--base", base).exit_code for base in ("HEAD~1", "main", "main")] == [0, 1, 1]
    assert len(clone.briefs) == 2


@pytest.mark.parametrize(("name", "text"), [("run.sh", b"# \0\nINJECT\n"), ("odd [name].py", b"caf\xe9\nINJECT\n")])
def test_a_script_cannot_be_passed_off_as_binary(clone, review, monkeypatch, name, text):
    clone.commit("*.py -diff", ".gitattributes")
    clone.commit(text, name)
    monkeypatch.chdir("src")
    assert [review().exit_code, review().exit_code, len(clone.briefs)] == [1, 1, 1]


def test_a_key_that_a_command_prints_is_neither_shown_nor_stored(clone, review, ledger, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", key := "sk-0123456789abcdef")
    clone.commit("good")
    result = review("--check", "tests=echo $SOME_API_KEY; false")
    assert ("[SOME_API_KEY]" in result.stdout, key in result.output + str(ledger.status(RUN))) == (True, False)


def test_a_submodule_with_edits_is_refused(clone, review):
    clone.git("clone", ".", "vendor")
    clone.git("add", "vendor")
    Path("vendor/src/app.py").write_text("edited")
    result = review()
    assert (result.exit_code, "submodule 'vendor' has edits" in result.stderr) == (2, True)


def test_a_rebase_is_the_next_round(clone, review, ledger):
    clone.commit("good")
    review()
    clone.git("switch", "main")
    clone.commit("theirs", "other.py")
    clone.git("rebase", "main", "work")
    assert (review().exit_code, ledger.status(RUN).round, "theirs" in clone.briefs[-1]) == (0, 2, False)


def test_a_revert_finds_the_old_outcome_and_is_no_dead_end(clone, review, ledger):
    statuses = []
    for text in ("good", "INJECT", "good", "better", "INJECT"):
        clone.commit(text)
        statuses.append(review().exit_code)
    assert (statuses[:4], statuses[4] in (1, 4), len(clone.briefs)) == ([0, 1, 0, 0], True, 3)
    clone.commit("best")
    assert review().exit_code == 0


def test_every_author_is_barred_from_accepting_and_someone_else_is_not(clone, review, ledger):
    clone.commit("good", "src/app.py", "--author", "B <second@example.org>", "--trailer", "Co-authored-by: C <c@x.org>")
    Path("src/app.py").write_text("edited\n")
    assert review("--reviewer", "b=false", "--author", "lead").exit_code == 4
    for author in ("second@example.org", "c@x.org", "coder@example.org", "lead"):
        with pytest.raises(Conflict, match="self_approval"):
            ledger.record_human_decision(RUN, "accept", by=author, reason="Mine.")
    ledger.record_human_decision(RUN, "accept", by="chief", reason="Read.")
    assert review().exit_code == 0


@pytest.mark.parametrize(("ending", "run_id"), [("merged", RUN), ("abandoned", RUN), ("rejected", f"{RUN}~2")])
def test_a_branchs_name_can_be_used_again(clone, review, ledger, ending, run_id):
    clone.commit("good" if ending == "merged" else "INJECT")
    review()
    if ending == "rejected":
        ledger.record_human_decision(RUN, "reject", by="lead", reason="No.", round=1)
    clone.git("switch", "-C", "work", "main")
    clone.commit("other work", "other.py")
    step = json.loads(review("--json").stdout)
    assert (step["cleared"], step["run_id"]) == (True, run_id)


def test_under_a_gate_it_takes_the_gates_base_and_seats_and_waits_for_the_others(
    clone, review, cli, ledger, address, token, monkeypatch
):
    policy = Policy(panel=["a", "b"], base="main", required_checks=["tests"], revisions=True)
    ledger.set_gate("prod", policy, **OWNER)
    monkeypatch.setenv("LEDGER_TOKEN", token("orchestrator", gates=["prod"], seats=["a"]))
    gated = ("--db", address, "--gate", "prod", "--checked", "tests=pass")
    clone.commit("INJECT", "stacked.py")
    clone.commit("good")
    assert "needs the check 'tests'" in review(*gated[:4]).stderr
    assert "has no seat 'c'" in review(*gated, "--reviewer", "c=true").stderr
    result = review(*gated, "--base", "HEAD~1")
    assert (result.exit_code, "INJECT" in clone.briefs[0], f"{address}/run" in result.stdout) == (4, True, True)
    clone.commit("mended", "stacked.py")
    assert review(*gated).exit_code == 4
    assert cli("gate", "check", "prod", "--git", "HEAD", "--db", address).exit_code == 1
    ledger.submit_review(RUN, passed("b"), round=2)
    assert (review(*gated).exit_code, len(clone.briefs)) == (0, 2)
    assert cli("gate", "check", "prod", "--git", "HEAD", "--db", address).exit_code == 0
    ledger.set_gate("prod", policy.model_copy(update={"patience": 3}), retire_earlier=True, **OWNER)
    assert json.loads(review(*gated, "--json").stdout)["run_id"] == f"{RUN}~2"


def test_what_cannot_be_shown_is_named(clone, review):
    clone.git("mv", "src/app.py", "src/main.py")
    clone.commit(bytes(range(256)), "logo.png")
    clone.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor")
    Path("vendor").mkdir()
    Path("notes.txt").write_text("A secret.")
    before = clone.git("status", "--short")
    result = review()
    assert (result.exit_code, clone.git("status", "--short")) == (0, before)
    assert "Untracked, so not reviewed: notes.txt\nShown by name alone: logo.png, vendor\n" in result.stderr
    assert ("rename to src/main.py" in clone.briefs[0], "A secret" in clone.briefs[0]) == (True, False)


def test_the_largest_diff_is_reviewed_whole_through_a_server_and_a_larger_one_is_refused(
    clone, review, address, token, url, monkeypatch
):
    monkeypatch.setenv("LEDGER_TOKEN", token("orchestrator"))
    clone.commit(('"' * 98 + "\n") * 8990 + "INJECT")
    assert review("--db", address).exit_code == 1
    clone.commit("x" * 900_001)
    result = review("--db", address)
    assert (result.exit_code, "Split the change" in result.stderr, len(clone.briefs)) == (2, True, 1)


def test_a_clone_that_cannot_be_reviewed_gets_the_way_out_and_no_run(clone, review, url, tmp_path, monkeypatch):
    def refusal(*words):
        result = review(*words)
        assert result.exit_code == 2, result.output
        return result.stderr

    assert "nothing to review" in refusal()
    clone.commit("good")
    assert "no branch 'trunk'" in refusal("--base", "trunk")
    assert "should be pass or fail" in refusal("--checked", "tests=skipped")
    clone.git("switch", "--detach")
    assert "--run" in refusal()
    clone.git("clone", "--depth=1", "--no-single-branch", "-b", "work", Path.cwd().as_uri(), str(tmp_path / "shallow"))
    monkeypatch.chdir(tmp_path / "shallow")
    assert "--unshallow" in refusal("--base", "main")
    monkeypatch.chdir(tmp_path)
    assert "no git working copy" in refusal()
    assert column(url, "SELECT run_id FROM ledger.runs") == []


@pytest.mark.parametrize(
    ("command", "said"), [("echo more >> src/app.py", "files changed"), ("pytets", "no such command")]
)
def test_a_check_that_edits_or_is_misspelt_is_not_recorded(clone, review, ledger, command, said):
    clone.commit("good")
    result = review("--check", f"tests={command}")
    assert (result.exit_code, said in result.stderr, ledger.status(RUN).checks) == (2, True, ())


def test_the_run_is_named_without_the_remotes_password(clone, review, url):
    clone.git("remote", "add", "origin", "https://me:hunter2@example.org/acme/shop.git")
    clone.commit("good")
    review()
    assert column(url, "SELECT run_id FROM ledger.runs") == ["acme/shop@work"]


def test_commands_get_no_credentials_and_end_with_their_children(clone, cli, url, tmp_path, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "hunter2")
    clone.commit("good")
    slow = f"tests=env > {tmp_path}/env; sleep 600 & echo $! > {tmp_path}/child; wait"
    result = cli("review", "--reviewer", f"a={REVIEWER}", "--check", slow, "--timeout", "1")
    assert (result.exit_code, "stopped after 1 s" in result.stdout) == (1, True)
    assert not re.search(f"hunter2|{re.escape(url)}", (tmp_path / "env").read_text())
    child = int((tmp_path / "child").read_text())
    assert not psutil.pid_exists(child) or psutil.Process(child).status() == psutil.STATUS_ZOMBIE


def test_the_rubric_is_in_the_recorded_prompt_which_the_review_names(clone, review, ledger, tmp_path):
    ids = []
    for text, rubric in (("one", "Prices are in cents."), ("two", "Prices are in euros.")):
        (tmp_path / "rubric.md").write_text(rubric)
        clone.commit(text)
        review("--rubric", str(tmp_path / "rubric.md"))
        step = ledger.status(RUN)
        assert (rubric in step.prompt, f"You review a change{clone.briefs[-1]}".startswith(step.prompt)) == (True, True)
        ids.append(step.reviews[0].prompt_id)
    assert len({*ids} - {None}) == 2


def test_the_manuals_workflow_passes_actionlint():
    if not (program := shutil.which("actionlint")):
        pytest.skip("actionlint is not installed")
    [workflow] = blocks("review.md", "yaml")
    done = subprocess.run([program, "-"], input=workflow, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
