"""Finding PostgreSQL's programs, or installing conda-forge's."""

import asyncio
import fcntl
import logging
import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from glob import glob
from pathlib import Path

from platformdirs import user_cache_path

from ledger.errors import DatabaseError
from ledger.store.local import account

log = logging.getLogger("ledger")

OLDEST = 15
_USUAL_PLACES = (
    "/usr/lib/postgresql/*/bin",
    "/usr/pgsql-*/bin",
    "/opt/homebrew/opt/postgresql*/bin",
    "/usr/local/opt/postgresql*/bin",
)


def _download_folder() -> Path:
    return account.SHARED_FOLDER if os.geteuid() == 0 else user_cache_path("review-ledger")


def _candidates() -> Iterator[Path]:
    yield from (Path(folder, "postgres").resolve().parent for folder in os.get_exec_path())
    for pattern in _USUAL_PLACES:
        yield from map(Path, sorted(glob(pattern), reverse=True))
    for marker in sorted(_download_folder().glob("postgresql-*/complete"), reverse=True):
        yield marker.parent / "bin"


def _major(folder: Path) -> int | None:
    if not ((folder / "postgres").is_file() and (folder / "initdb").is_file() and account.can_reach(folder / "initdb")):
        return None
    version = re.search(r"\(PostgreSQL\) (\d+)", account.run(folder / "postgres", "--version").stdout)
    return int(version[1]) if version else None


def find_programs(major: int | None = None) -> Path:
    """The folder of the programs, in the given major version if data of that version exists."""
    for folder in _candidates():
        found = _major(folder)
        if found and (found == major if major else found >= OLDEST):
            return folder
    return install_programs(major or 18)


def install_programs(major: int) -> Path:
    try:
        from rattler import VirtualPackage, install, solve
    except ImportError:
        raise DatabaseError(
            f"The local server needs PostgreSQL {major}, which was not found. Install it, or install review-ledger "
            "with its `local` extra to have it fetched, or name a database with --db or LEDGER_URL."
        ) from None

    async def fetch() -> None:
        packages = await solve(["conda-forge"], [f"postgresql {major}.*"], virtual_packages=VirtualPackage.detect())
        await install(packages, prefix, show_progress=False)

    parent = account.shared_folder() if os.geteuid() == 0 else _download_folder()
    prefix = parent / f"postgresql-{major}"
    prefix.mkdir(parents=True, exist_ok=True)
    with (parent / "install.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "complete").exists():
            log.warning("PostgreSQL was not found. Installing conda-forge's build, once, in %s.", prefix)
            try:
                with ThreadPoolExecutor(1) as thread:  # The caller's thread may have an event loop of its own.
                    thread.submit(asyncio.run, fetch()).result()
            except Exception as error:  # py-rattler's errors share no base class.
                raise DatabaseError(
                    f"PostgreSQL {major} could not be fetched from conda-forge: {error}\n"
                    "Install it with your package manager, or name a database with --db or LEDGER_URL."
                ) from None
            (prefix / "complete").touch()
    return prefix / "bin"
