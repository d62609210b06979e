"""Starting a folder's server for its first user, and stopping it after its last."""

import atexit
import fcntl
import logging
import os
import secrets
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import IO

from psycopg import pq
from psycopg.conninfo import make_conninfo

from ledger.errors import DatabaseError
from ledger.store.connections.urls import LOCAL_SOCKETS, connection_parameters
from ledger.store.local import account
from ledger.store.local.programs import find_programs
from ledger.store.schema.migrate import is_current, migrate

log = logging.getLogger("ledger")

_SETTINGS = """
listen_addresses = ''
unix_socket_permissions = 0700
shared_buffers = 256MB
work_mem = 32MB
max_wal_size = 4GB
jit = off
# The account is named ledger too, so by default its own tables would land in our schema.
search_path = 'public'
random_page_cost = 1.1
log_checkpoints = off
# The log cannot be redacted, so no statement or its data goes there.
log_error_verbosity = terse
log_min_error_statement = panic
"""
# On macOS, fsync leaves the data in the drive's cache.
_OPTIONS = {"darwin": "-c wal_sync_method=fsync_writethrough"}


class LocalServer:
    """One user's hold on the server of a folder. It has no TCP port, and only its owner can reach its socket."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().resolve()
        # A socket's path is limited to about 100 bytes, so it cannot live in the folder.
        name = sha256(os.fsencode(self.path)).hexdigest()[:16]
        self.socket_folder = Path(f"{LOCAL_SOCKETS}{os.geteuid()}-{name}")
        self.url = f"postgresql://ledger@/postgres?host={self.socket_folder}&port=5432"
        self._hold: IO[str] | None = None

    def __enter__(self) -> "LocalServer":
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def start(self) -> None:
        try:
            self.path.mkdir(mode=0o700 if os.geteuid() else 0o711, parents=True, exist_ok=True)
            with self._turn():
                if self._hold:
                    return
                # Every user holds this lock, shared. The system drops it however the user ends.
                self._hold = (self.path / "users.lock").open("w")
                fcntl.flock(self._hold, fcntl.LOCK_SH)
                atexit.register(self.close)
                self._ensure_running()
                if not is_current(self.url):
                    migrate(self.url)
        except BaseException as error:
            self.close()
            if isinstance(error, OSError | subprocess.TimeoutExpired):
                raise DatabaseError(
                    f"The local server cannot use {self.path}: {error}. Choose another folder."
                ) from None
            raise

    def close(self) -> None:
        hold, self._hold = self._hold, None
        if hold is None:
            return
        atexit.unregister(self.close)
        hold.close()
        if not self.path.is_dir():  # PostgreSQL stops by itself once its folder is gone.
            return
        with self._turn(), (self.path / "users.lock").open("w") as users:
            try:
                fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return
            # Only a server on our own socket is ours to stop. The pid file may be stale, or copied from another's.
            if self._ping() in (pq.Ping.OK, pq.Ping.REJECT):
                account.run(self.programs() / "pg_ctl", "stop", "-m", "fast", data=self.data)
            if self._ping() == pq.Ping.NO_RESPONSE:
                shutil.rmtree(self.socket_folder, ignore_errors=True)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with (self.path / "start.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            try:
                yield
            finally:
                fcntl.flock(lock, fcntl.LOCK_UN)

    @property
    def data(self) -> Path:
        return (self.path / "server").resolve() / "data"

    def programs(self) -> Path:
        version = self.data / "PG_VERSION"
        return find_programs(int(version.read_text()) if version.exists() else None)

    def _ensure_running(self) -> None:
        self._claim_socket_folder()
        if (found := self._ping()) == pq.Ping.OK:
            return
        if found == pq.Ping.NO_ATTEMPT:  # No URL can overrule PGSERVICE.
            names = ", ".join(sorted(name for name in os.environ if name.startswith("PG")))
            raise DatabaseError(
                f"libpq cannot use one of these variables, even for the local server: {names}. Unset it."
            )
        programs = self.programs()
        if not self.data.exists():
            self._create(programs)
        self._drop_copied_pid_file()
        # After a crash, the old server's processes take a moment to notice and leave.
        logfile = self.data.parent / "postgres.log"
        for _ in range(5):
            with logfile.open("a") as server_log:
                options = f"-k {self.socket_folder} -p 5432 {_OPTIONS.get(sys.platform, '')}"
                account.run(
                    programs / "pg_ctl", "start", "-s", "-o", options, "-t", "120", data=self.data, log=server_log
                )
            if self._ping() == pq.Ping.OK:
                return
            time.sleep(0.5)
        said = "\n".join(logfile.read_text(errors="replace").splitlines()[-6:])
        raise DatabaseError(f"The local server in {self.data} did not start:\n{said}")

    def _ping(self) -> int:
        return pq.PGconn.ping(make_conninfo(**connection_parameters(self.url)).encode())

    def _drop_copied_pid_file(self) -> None:
        """A copy of a running server's folder says that it is in use, but the server is using the original."""
        pid_file = self.data / "postmaster.pid"
        with suppress(OSError, IndexError):
            if not self.data.samefile(os.fsdecode(pid_file.read_bytes().split(b"\n")[1])):
                pid_file.unlink()

    def _claim_socket_folder(self) -> None:
        if not os.path.lexists(self.socket_folder):
            account.own_folder(self.socket_folder)
        found = self.socket_folder.lstat()
        if found.st_uid != account.uid() or found.st_mode & 0o077:
            raise DatabaseError(f"{self.socket_folder} belongs to someone else, or is open to them. Remove it.")

    def _create(self, programs: Path) -> None:
        home = self.path / "server"
        if home.is_symlink() and not home.exists():
            raise DatabaseError(
                f"This ledger's data was in {home.resolve()}, which is gone. Restore it, or remove {home}."
            )
        if not home.exists():
            if account.can_reach(self.path):
                account.own_folder(home)
            else:
                elsewhere = account.shared_folder() / secrets.token_hex(8)
                account.own_folder(elsewhere)
                home.symlink_to(elsewhere)
                log.warning("PostgreSQL cannot run as root or enter %s, so its data is in %s.", self.path, elsewhere)
        # Made under another name, so that an interrupted start leaves no half-made data folder.
        draft = self.data.with_name(f"draft-{secrets.token_hex(4)}")
        made = account.run(programs / "initdb", "-D", draft, "-U", "ledger", "-E", "UTF8", "--no-locale", "-A", "trust")
        if made.returncode:
            raise DatabaseError(f"The local server could not be created in {home}:\n{made.stderr.strip()}")
        with (draft / "postgresql.conf").open("a") as settings:
            settings.write(_SETTINGS)
            settings.flush()
            os.fsync(settings.fileno())
        draft.rename(self.data)
