"""The guide leads from nothing to a gated deploy."""

import os
import subprocess
import sys
from pathlib import Path

from tests.support import sql
from tests.test_docs import blocks


def test_its_commands_deploy_once_and_are_then_stopped(url, address, tmp_path):
    (tmp_path / "production.toml").write_text(*blocks("gates.md", "toml"))
    script = "".join(blocks("gates.md", "sh")).replace("https://ledger.example.org", address)
    env = os.environ | {"LEDGER_URL": url, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert done.stdout.index("Deploying.") < done.stdout.index("Not cleared") < done.stdout.index("Stopped.")
    assert f"{address}/run?id=pr-17" in done.stdout
    assert sql(url, "SELECT run_id, approved FROM ledger.releases") == [("pr-17", True)]
