"""The manual's examples run, and its lists are complete."""

import re
import shlex
import shutil
from typing import get_args

import pytest
from sqlalchemy import create_engine, text

import ledger as package
from ledger import Ledger, Policy, Step
from ledger.cli import main
from ledger.cli.demo_history import record_history
from ledger.protocol.events.kinds import InputType
from tests.stored.record import record
from tests.support import ROOT, alchemy_url, column, public_data, run_python, sql
from tests.view_reference import PAGE, view_reference

PAGES = {path.name: path for path in (ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").glob("*.md"))}


def blocks(page, language):
    return re.findall(f"^```{language}\n(.*?)^```$", PAGES[page].read_text(), re.DOTALL | re.MULTILINE)


def pages_with(language):
    return sorted(page for page in PAGES if blocks(page, language))


@pytest.mark.parametrize("page", pages_with("python"))
def test_python_examples_run(page, url, open_folder, monkeypatch):
    monkeypatch.chdir(open_folder)
    sql(url, "DROP TABLE IF EXISTS public.tasks; CREATE TABLE public.tasks (name text, state text)")
    names = {"url": url, "engine": create_engine(alchemy_url(url)), "text": text}
    code = "\n".join(blocks(page, "python"))
    assert "\nassert " in code
    exec(compile(code, page, "exec"), names)
    names["engine"].dispose()


@pytest.mark.parametrize("page", pages_with("console"))
def test_console_examples_print_what_they_show(page, cli, ledger, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if page == "public-data.md":
        for name in ("llmbar_cot.jsonl", "llmbar_cot.truth.jsonl"):
            shutil.copy(public_data(name), tmp_path)
    else:
        record_history(ledger)
    (tmp_path / "strict.toml").write_text("require_full_panel = true")
    (tmp_path / "reviews.csv").write_text(*blocks("import.md", "csv"))
    (tmp_path / "review.json").write_text(*blocks("serving.md", "json"))
    for example in "".join(blocks(page, "console")).split("$ review-ledger ")[1:]:
        command, _, shown = example.partition("\n")
        result = cli(*shlex.split(command))
        assert result.exit_code == 0, command
        pattern = re.escape(shown.strip() + "\n" if shown.strip() else "…\n").replace("…\\\n", "(.*\n)*")
        assert re.fullmatch(pattern, result.stdout), f"{command}\n{result.stdout}"


def test_links_lead_somewhere():
    for path in PAGES.values():
        for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", path.read_text()):
            linked = path.parent / target if target else path
            assert linked.exists(), (path.name, target)
            headings = re.findall("^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor else [""]
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings], (path.name, anchor)


def test_the_reference_names_everything_public():
    words = set(re.findall(r"[\w-]+", PAGES["reference.md"].read_text()))
    public = {*package.__all__, *main.commands, *dir(Ledger), *dir(Step)}
    assert {name for name in public if name[0] != "_"} - words == set()
    assert set(Policy.model_fields) - set(re.findall(r"\w+", PAGES["rules.md"].read_text())) == set()


def test_the_page_of_events_lists_exactly_the_keys_that_are_written(ledger, url):
    record(ledger)
    written = {}
    for event in (e for run_id in column(url, "SELECT run_id FROM ledger.runs") for e in ledger.replay(run_id).events):
        facts, prose = written.setdefault(event.type, (set(), set()))
        facts.update(event.facts)
        prose.update(event.prose)
    assert [name for name, (facts, _) in written.items() if "occurred_at" not in facts] == ["deadline.passed"]
    assert {name for name, (facts, _) in written.items() if "sender" in facts} == set(get_args(InputType)) - {
        "gate.set"
    }
    written = {name: (facts - {"occurred_at", "sender", "gate"}, prose) for name, (facts, prose) in written.items()}
    rows = re.findall(r"^\| `(\w+\.\w+)` \|(.*)\|(.*)\|$", PAGES["events.md"].read_text(), re.MULTILINE)
    facts, prose = sql(url, "SELECT facts, prose FROM ledger.events WHERE type = 'gate.set'")[0]
    written["gate.set"] = set(facts), set(prose) - {"salt"}
    assert {row[0]: tuple(set(re.findall(r"\w+", cell)) for cell in row[1:]) for row in rows} == written


def test_the_page_of_views_is_current(url):
    assert PAGE.read_text() == view_reference(url)


def test_ci_runs_the_readmes_test_command():
    assert blocks("README.md", "sh")[1] in (ROOT / ".ci" / "run").read_text()


def test_python_examples_pass_strict_mypy(tmp_path):
    given = "from sqlalchemy import Engine, text\nurl: str\nengine: Engine\n"
    for number, page in enumerate(pages_with("python")):
        (tmp_path / f"page_{number}.py").write_text(given + "\n".join(blocks(page, "python")))
    checked = run_python("-m", "mypy", "--strict", *tmp_path.glob("*.py"), cwd=ROOT)
    assert checked.returncode == 0, checked.stdout
