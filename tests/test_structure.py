"""What holds the code together: imports that run one way, and types that catch a misspelt name."""

import ast
import re
import shutil
from graphlib import TopologicalSorter
from typing import get_args

import pytest

from ledger import EventType, ReviewDecision
from ledger.protocol.events.codec import split_review
from ledger.protocol.events.traits import TRAITS
from ledger.protocol.fields import CallerOnly, Id, Many, Prose
from tests.support import ROOT, run_python

LAYERS = [
    "limits",
    "versions",
    "spelling",
    "fields",
    "gate_streams",
    "times",
    "model",
    "loose",
    "models",
    "events",
    "commands",
    "rules",
    "step",
]


def imports():
    """The modules of ours that each module imports, also within its functions."""
    paths = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in ROOT.glob("ledger/**/*.py")}
    return {
        module: paths.keys()
        & {
            name
            for node in ast.walk(ast.parse(path.read_text()))
            if isinstance(node, ast.ImportFrom)
            for name in (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
        }
        for module, path in paths.items()
    }


def test_imports_run_one_way():
    graph = imports()
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph)  # A cycle would raise.
    layer = {m: LAYERS.index(m.split(".")[2]) for m in graph if re.match(r"ledger\.protocol\.[a-z]", m)}
    allowed = {"ledger.errors": -1, "ledger.results": LAYERS.index("model")} | layer
    assert [(m, used) for m in layer for used in graph[m] if allowed.get(used, len(LAYERS)) > layer[m]] == []


# A room may import from those before it. The pages and the command line come last, and nothing else knows a framework.
ROOMS = [
    "protocol",
    "store",
    "integrity",
    "queries",
    "reports",
    "importing",
    "calibration",
    "methods",
    "service",
    "loop",
    "changes",
    "web",
    "cli",
]


def test_each_room_imports_only_from_earlier_ones():
    graph = imports()
    room = {module: ROOMS.index(module.split(".")[1]) for module in graph if module.split(".")[1] in ROOMS}
    assert [(module, used) for module in room for used in graph[module] if room.get(used, 0) > room[module]] == []
    uses_starlette = {path.parent.name for path in ROOT.glob("ledger/**/*.py") if "starlette" in path.read_text()}
    assert uses_starlette == {"web"}


def test_every_type_of_event_has_its_traits():
    assert TRAITS.keys() == set(get_args(EventType))


def test_a_new_field_is_stored_and_read_by_its_type_alone():
    class Extended(ReviewDecision):
        asides: Many[Prose] = ()
        ticket: CallerOnly[Id | None] = None

    review = Extended.parse({"verdict": "pass", "Asides": "one, two", "ticket": "forged"}, "a", ticket="T-1")
    facts, prose = split_review(review, {})
    assert (facts["ticket"], prose) == ("T-1", {"asides": ["one, two"]})
    with pytest.raises(ValueError, match="asides") as refused:
        Extended(verdict="pass", reviewer_agent_id="a", asides="secret")
    assert "secret" not in str(refused.value)


TYPOS = {
    "closing": ('"no_quorum"', '"no_qourum"'),
    "answering": ('review["contested"] =', 'review["contestd"] ='),
    "evolve": ('if "replaces" in facts', 'if "replace" in facts'),
    "objections": ('answer.type == "check.recorded"', 'answer.type == "check.recordd"'),
    "rework": ("failed_checks=list(", "failed_check=list("),
    "arbitration": ('review["confidence"]', 'review["confidance"]'),
}


def test_a_misspelt_key_type_or_reason_fails_the_type_check(tmp_path):
    pytest.importorskip("mypy")
    shutil.copytree(ROOT / "ledger", tmp_path / "ledger", ignore=shutil.ignore_patterns("*.pyi", "__pycache__"))
    for module, (right, wrong) in TYPOS.items():
        path = tmp_path / "ledger" / "protocol" / "rules" / f"{module}.py"
        path.write_text(path.read_text().replace(right, wrong, 1))
    checked = run_python("-m", "mypy", "--config-file", ROOT / "pyproject.toml", "ledger/protocol/rules", cwd=tmp_path)
    assert set(re.findall(r"rules/(\w+)\.py:\d+: error", checked.stdout)) == TYPOS.keys()
