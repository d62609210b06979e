"""Checks and reviewers that are shell commands."""

import os
import re
import signal
import subprocess
from contextlib import suppress
from tempfile import TemporaryFile
from typing import NamedTuple

from ledger.changes import git
from ledger.changes.prompt import question
from ledger.errors import CallbackTimeout, InvalidInput, UnreadableAnswer
from ledger.loop.callbacks import Brief
from ledger.protocol import limits
from ledger.protocol.models.reviews import Check, ReviewDecision

_SHOWN = 4000  # characters from the end of a command's output


class _Ended(NamedTuple):
    status: int | None  # None if it ran out of time
    output: str
    complaint: str


def without_secrets(text: str) -> str:
    """What a command or a provider says is printed and stored, and may echo a key."""
    for name, value in os.environ.items():
        if len(value) >= 12 and re.search("(?:KEY|TOKEN|SECRET|PASSWORD)$", name):
            text = text.replace(value, f"[{name}]")
    return text


def _end_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


class Shell:
    """It runs each command at the top of the working copy, in a process group that ends with it."""

    def __init__(self, timeout: float) -> None:
        self._timeout, self._folder, self._groups = timeout, git.top(), set[int]()
        own = [
            secret
            for name in ("LEDGER_TOKEN", "LEDGER_URL", "PGPASSWORD")
            if len(secret := os.environ.get(name, "")) > 5
        ]
        self._environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("LEDGER_", "PG")) and not any(secret in value for secret in own)
        }

    def close(self) -> None:
        for leader in list(self._groups):
            _end_group(leader)

    def _run(self, command: str, given: str, is_one_stream: bool) -> _Ended:
        """Through files, since a child that outlives the command would hold a pipe open."""
        with TemporaryFile() as stdin, TemporaryFile() as stdout, TemporaryFile() as stderr:
            stdin.write(given.encode())
            stdin.seek(0)
            process = subprocess.Popen(
                ["sh", "-c", command],
                stdin=stdin,
                stdout=stdout,
                stderr=stdout if is_one_stream else stderr,
                cwd=self._folder,
                env=self._environment,
                start_new_session=True,
            )
            self._groups.add(process.pid)
            try:
                status: int | None = process.wait(self._timeout)
            except subprocess.TimeoutExpired:
                status = None
            finally:
                _end_group(process.pid)
                process.wait()
                self._groups.discard(process.pid)
            stdout.seek(max(stdout.tell() - _SHOWN, 0) if is_one_stream else 0)
            stderr.seek(max(stderr.tell() - _SHOWN, 0))
            texts = (file.read(4 * limits.INPUT_BYTES + 4).decode(errors="replace") for file in (stdout, stderr))
            return _Ended(status, *map(without_secrets, texts))

    def check(self, criterion: str, command: str, brief: Brief) -> Check:
        status, output, _ = self._run(command, "", is_one_stream=True)
        if status == 127:  # A slip of the hand must not count against the change for ever.
            raise InvalidInput(f"Check {criterion!r} found no such command, and was not recorded: {output.strip()}")
        if git.artifact_as_it_stands() != brief.artifact:
            raise InvalidInput(
                f"Tracked files changed while check {criterion!r} ran, so it was not recorded. Run this again."
            )
        ending = f"It was stopped after {self._timeout:g} s." if status is None else f"It exited with {status}."
        return Check(criterion=criterion, passed=status == 0, detail="" if status == 0 else f"{ending}\n{output}")

    def review(self, seat: str, command: str, brief: Brief) -> ReviewDecision:
        status, output, complaint = self._run(command, f"{brief.prompt}\n{question(brief)}", is_one_stream=False)
        if status == 0:
            return ReviewDecision.parse(output, seat)
        with suppress(UnreadableAnswer):  # Some tools exit with 1 when they object.
            if (decision := ReviewDecision.parse(output, seat)).verdict == "fail":
                return decision
        if status is None:
            raise CallbackTimeout(f"The reviewer gave no answer in {self._timeout:g} s.")
        raise RuntimeError(f"The command exited with {status}. {complaint.strip()}".strip())
