import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from ledger import DatabaseError, Ledger, Unavailable
from ledger.store.local import programs
from ledger.store.local.server import LocalServer
from tests.support import passed, run_python, sql, wait_until

SUBMIT = """
import os, sys
from ledger import Ledger, ReviewDecision
ledger = Ledger.local(sys.argv[1])
ledger.submit_review("r", ReviewDecision(verdict="pass", reviewer_agent_id=str(os.getpid())))
"""


def postmaster(folder):
    pid_file = LocalServer(folder).data / "postmaster.pid"
    return int(pid_file.read_text().split()[0]) if pid_file.exists() else None


def test_it_is_durable_private_and_stops_after_its_last_user(open_folder):
    folder = open_folder / ("a long name, $HOME 'spaces' and 中文 " * 4)
    with Ledger.local(folder) as first:
        with Ledger.local(folder) as second:
            second.submit_review("r", passed("a"))
        settings = (
            "SELECT current_setting('fsync'), current_setting('synchronous_commit'), "
            "current_setting('listen_addresses')"
        )
        assert sql(first.url, settings) == [("on", "on", "")]
        assert LocalServer(folder).socket_folder.stat().st_mode & 0o077 == 0
        if os.geteuid() == 0:
            stranger = subprocess.run(
                ["ls", LocalServer(folder).socket_folder], user=54321, group=54321, extra_groups=[], capture_output=True
            )
            assert b"denied" in stranger.stderr
    assert postmaster(folder) is None
    with pytest.raises(Unavailable):  # A URL never starts the server.
        Ledger(first.url).status("r")


def test_processes_that_start_it_at_once_share_it(open_folder):
    with ThreadPoolExecutor(3) as pool:
        results = list(
            pool.map(lambda _: run_python("-c", SUBMIT, open_folder, env={"LANG": "xx_XX", "PGPORT": "1"}), range(3))
        )
    assert [result.stderr for result in results] == [""] * 3
    assert postmaster(open_folder) is None
    with Ledger.local(open_folder) as ledger:
        assert ledger.close_round("r").verdict.pass_votes == 3


@pytest.mark.parametrize("server_killed_too", [False, True])
def test_what_sigkill_leaves_behind_is_taken_over(open_folder, server_killed_too):
    assert subprocess.run([sys.executable, "-c", SUBMIT + "os.kill(os.getpid(), 9)", open_folder]).returncode == -9
    left_behind = postmaster(open_folder)
    if server_killed_too:
        os.kill(left_behind, signal.SIGKILL)
        wait_until(lambda: not os.path.exists(f"/proc/{left_behind}"))
    with Ledger.local(open_folder) as ledger:
        assert (postmaster(open_folder) == left_behind) != server_killed_too
        assert ledger.verify().events == 3
    assert postmaster(open_folder) is None


def test_a_folder_closed_to_other_accounts_works_and_keeps_its_permissions(tmp_path, open_folder, monkeypatch):
    monkeypatch.setattr("ledger.store.local.account.shared_folder", lambda: open_folder)
    tmp_path.chmod(0o700)
    for expected in (3, 0):
        with Ledger.local(tmp_path / "ledger") as ledger:
            assert len(ledger.submit_review("r", passed("a")).events) == expected
    assert tmp_path.stat().st_mode & 0o777 == 0o700


def test_without_postgresql_or_the_extra_the_error_names_the_ways_out(open_folder, monkeypatch):
    monkeypatch.setattr(programs, "_candidates", lambda: iter(()))
    monkeypatch.setitem(sys.modules, "rattler", None)
    with pytest.raises(DatabaseError, match="`local` extra"):
        Ledger.local(open_folder)


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(DatabaseError, match="Choose another folder"):
        Ledger.local(tmp_path / "file")


def test_a_copy_of_a_running_ledger_opens_and_leaves_the_original_running(open_folder):
    with Ledger.local(open_folder / "original") as original:
        original.open_run("r")
        subprocess.run(["cp", "-a", open_folder / "original", open_folder / "copy"], check=True)
        with Ledger.local(open_folder / "copy") as copy:
            assert copy.status("r") == original.status("r")
        assert original.close_round("r").events
