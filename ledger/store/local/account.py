"""The account that PostgreSQL runs under. It refuses to run as root."""

import os
import pwd
import subprocess
from functools import cache
from pathlib import Path
from typing import IO, Any

from ledger.errors import DatabaseError

# Where root keeps what that account must reach. Root's own folders are closed to it, and are not ours to open.
SHARED_FOLDER = Path("/var/lib/review-ledger")


@cache
def _deputy() -> pwd.struct_passwd | None:
    if os.geteuid() != 0:
        return None
    accounts = {account.pw_name: account for account in pwd.getpwall()}
    if deputy := accounts.get("postgres") or accounts.get("nobody"):
        return deputy
    raise DatabaseError("PostgreSQL does not run as root. Add an account named postgres, or run as another user.")


def uid() -> int:
    deputy = _deputy()
    return deputy.pw_uid if deputy else os.geteuid()


def run(*command: str | Path, data: Path | None = None, log: IO[str] | None = None) -> subprocess.CompletedProcess[str]:
    deputy = _deputy()
    switch: dict[str, Any] = {"user": deputy.pw_uid, "group": deputy.pw_gid, "extra_groups": []} if deputy else {}
    # None of the caller's environment: a bad LANG or a stray PGPORT would stop the server.
    # The data folder and the log are not arguments, because pg_ctl would pass those through a shell.
    return subprocess.run(
        command,
        env={"PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC", "PGDATA": str(data or "")},
        cwd="/",
        stdin=subprocess.DEVNULL,
        stdout=log or subprocess.PIPE,
        stderr=log or subprocess.PIPE,
        text=True,
        errors="replace",
        timeout=180,
        start_new_session=True,
        **switch,
    )


def can_reach(path: Path) -> bool:
    return not _deputy() or run("test", "-x", path).returncode == 0


def own_folder(path: Path) -> None:
    """Create a folder that only the account can enter."""
    path.mkdir(mode=0o700)
    if deputy := _deputy():
        os.chown(path, deputy.pw_uid, deputy.pw_gid)


def shared_folder() -> Path:
    if not SHARED_FOLDER.exists():
        SHARED_FOLDER.mkdir(parents=True, exist_ok=True)
        SHARED_FOLDER.chmod(0o755)
    return SHARED_FOLDER
