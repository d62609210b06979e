import os
import signal
import subprocess
from pathlib import Path

import pytest

# It objects to an injection, and notes each brief that it gets.
REVIEWER = """tee -a "$BRIEFS" | if grep -q '^+.*INJECT'
then echo '{"verdict": "fail", "issues": [{"criterion": "security", "subject": "src/app.py:1: It injects."}]}'
else echo 'Verdict: APPROVE'; fi"""


class Clone:
    def git(self, *words):
        return subprocess.run(["git", *words], check=True, capture_output=True, text=True).stdout.strip()

    def commit(self, text, name="src/app.py", *options):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(text if isinstance(text, bytes) else f"{text}\n".encode())
        self.git("add", name)
        self.git("commit", "-m", "A change", *options)

    @property
    def briefs(self):
        return Path(os.environ["BRIEFS"]).read_text().split("You review a change")[1:]


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """On the branch `work` of the repository `shop`."""
    (tmp_path / "shop").mkdir()
    (tmp_path / "briefs").touch()
    (tmp_path / "config").write_text("[user]\nname = Coder\nemail = coder@example.org\n")
    monkeypatch.chdir(tmp_path / "shop")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    monkeypatch.setenv("BRIEFS", str(tmp_path / "briefs"))
    monkeypatch.delenv("GITHUB_HEAD_REF", raising=False)
    monkeypatch.setattr("ledger.loop.asking._FIRST_PAUSE", 0)
    clone, handlers = Clone(), {one: signal.getsignal(one) for one in (signal.SIGTERM, signal.SIGHUP)}
    clone.git("init", "-b", "main")
    clone.commit("start")
    clone.git("switch", "-c", "work")
    yield clone
    for ending, handler in handlers.items():
        signal.signal(ending, handler)


@pytest.fixture
def review(cli, clone):
    return lambda *words: cli("review", "--reviewer", f"a={REVIEWER}", *words)
