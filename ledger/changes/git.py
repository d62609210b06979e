"""The change in a working copy."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from ledger.errors import InvalidInput

DIFF_BYTES = 900_000
_GIT = ("git", "--no-replace-objects", "-c", "core.quotePath=false")
_MAIN_BRANCHES = ("remotes/origin/HEAD", "remotes/origin/main", "heads/main", "remotes/origin/master", "heads/master")
_DIFF = ("diff-tree", "-r", "-M", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none")


@dataclass(frozen=True)
class Change:
    artifact: str
    merge_base: str
    diff: str
    authors: tuple[str, ...]
    unshown: tuple[str, ...]  # binary files and submodules, of which the diff has only the names
    untracked: tuple[str, ...]


def _start(*words: str, env: Mapping[str, str] | None = None, cwd: str | None = None) -> "subprocess.Popen[bytes]":
    pipes = subprocess.PIPE
    try:
        return subprocess.Popen([*_GIT, *words], stdout=pipes, stderr=pipes, env={**os.environ, **(env or {})}, cwd=cwd)
    except FileNotFoundError:
        raise InvalidInput("This needs git, which is not on the PATH. Install it.") from None


def _git(*words: str, env: Mapping[str, str] | None = None, cwd: str | None = None, may_fail: bool = False) -> str:
    process = _start(*words, env=env, cwd=cwd)
    said, complaint = (part.decode(errors="backslashreplace").strip() for part in process.communicate())
    if process.returncode and not may_fail:
        raise InvalidInput(f"git {words[0]} failed: {complaint[-500:]}")
    return "" if process.returncode else said


def _object(name: str, kind: str) -> str:
    return _git("rev-parse", "--verify", "--end-of-options", f"{name}^{{{kind}}}", may_fail=True)


def top() -> str:
    if not (folder := _git("rev-parse", "--show-toplevel", may_fail=True)):
        raise InvalidInput(
            "This folder is in no git working copy that git trusts. Run this in the clone with the change."
        )
    return folder


def artifact_of(revision: str) -> str:
    if not (tree := _object(revision, "tree")):
        raise InvalidInput(f"git knows no revision {revision!r} here. Run this in a clone that has fetched it.")
    return f"git-tree:{tree}"


def artifact_as_it_stands() -> str:
    """Of the tracked files, whether or not their edits are staged. The user's index is left alone."""
    if _git("ls-files", "--unmerged", ":/"):
        raise InvalidInput("A merge has conflicts here. Resolve them, and `git add` the files.")
    if not os.path.exists(own_index := _git("rev-parse", "--git-path", "index")):
        raise InvalidInput("This clone has nothing checked out. Run `git checkout`.")
    with TemporaryDirectory() as folder:
        index = {"GIT_INDEX_FILE": shutil.copy2(own_index, folder)}
        _git("add", "--update", env=index)
        return f"git-tree:{_git('write-tree', env=index)}"


def branch_name() -> str:
    """With its repository's, as `owner/name@branch`. A remote's URL may hold a password, so only its end is used."""
    branch = _git("branch", "--show-current") or os.environ.get("GITHUB_HEAD_REF")
    if not branch:
        raise InvalidInput("HEAD is on no branch, so the run has no name. Give one with --run.")
    remote = _git("remote", "get-url", "origin", may_fail=True).partition("?")[0].rstrip("/").removesuffix(".git")
    parts = re.split("[/:]", remote.rpartition("@")[2])[1:]
    return f"{'/'.join(parts[-2:]) or Path(top()).name}@{branch}"


def _merge_base(base: str | None, is_of_a_gate: bool) -> str:
    """A gate's base is a branch, and the remote's comes first, since a local one may hold unreviewed work."""
    if base is None:
        names = [f"refs/{place}" for place in _MAIN_BRANCHES]
    elif is_of_a_gate:
        names = [f"refs/remotes/origin/{base}", f"refs/heads/{base}", f"refs/remotes/{base}"]
    else:  # A tag of the same name must not come first.
        names = [f"refs/heads/{base}", f"refs/remotes/{base}", base, f"refs/remotes/origin/{base}"]
    if not (commit := next(filter(None, (_object(name, "commit") for name in names)), None)):
        raise InvalidInput(
            f"This clone has no branch {base or 'main'!r} to compare with. "
            f"Fetch it (in GitHub Actions, fetch-depth: 0){'' if is_of_a_gate else ', or name another with --base'}."
        )
    if merge_base := _git("merge-base", commit, "HEAD", may_fail=True):
        return merge_base
    is_shallow = _git("rev-parse", "--is-shallow-repository") == "true"
    way_out = (
        "This clone is shallow: run `git fetch --unshallow`." if is_shallow else "Name the branch that it is from."
    )
    raise InvalidInput(f"HEAD shares no commit with {base or 'the main branch'!r}. {way_out}")


def _start_of(size: int, *words: str) -> bytes:
    """Of what git prints, which may be too much to hold."""
    with _start(*words) as process:
        start = process.stdout.read(size) if process.stdout else b""
        if len(start) == size:
            process.kill()
        elif complaint := process.communicate()[1] if process.wait() else b"":
            raise InvalidInput(f"git failed: {complaint.decode(errors='backslashreplace')[-500:]}")
        return start


def _is_mostly_text(blob: str) -> bool:
    start = _start_of(8000, "cat-file", "blob", blob).decode(errors="replace")
    return len(re.findall("[\0-\b\x0e-\x1f\ufffd]", start)) <= len(start) / 5


def _diff(folder: str, merge_base: str, tree: str) -> tuple[str, tuple[str, ...]]:
    """An attribute or one NUL byte makes git call a script binary. Such a file is shown all the same."""
    compare = ("-C", folder, *_DIFF, merge_base, tree)
    patch = (*compare, "--patch", "--full-index")
    diff = _start_of(DIFF_BYTES + 1, *patch)
    binary, unshown = set(re.findall(rb"^index \w+\.\.(\w+).*\nBinary files", diff, re.MULTILINE)), []
    listed = _start_of(10 * DIFF_BYTES, *compare, "--no-renames", "-z").split(b"\0")
    for about, name in zip(listed[::2], map(os.fsdecode, listed[1::2]), strict=False):
        _, mode, old, new, _ = about.decode().split()
        is_binary = new.encode() in binary
        if is_binary and len(diff) <= DIFF_BYTES and _is_mostly_text(new if new.strip("0") else old):
            diff += _start_of(DIFF_BYTES + 1, *patch, "--text", "--", f":(top,literal){name}")
        elif is_binary or mode == "160000":
            unshown.append(name)
    if len(diff) > DIFF_BYTES:
        raise InvalidInput(
            f"The diff has over {DIFF_BYTES:,} bytes, and is never cut. Nothing was written. "
            "Split the change into several, or check that the base is right and up to date."
        )
    return diff.decode(errors="backslashreplace").replace("\0", "\\x00"), tuple(unshown)


def has_the_same_files(commit: str, other: str) -> bool:
    return commit == other or _object(commit, "tree") == _object(other, "tree")


def _authors(merge_base: str, is_committed: bool) -> tuple[str, ...]:
    shown = "--format=<%ae>%n%(trailers:key=Co-authored-by,valueonly)"
    people = _git("log", "--no-show-signature", shown, f"{merge_base}..HEAD", "--")
    people += "" if is_committed else _git("var", "GIT_AUTHOR_IDENT", may_fail=True)
    return tuple(dict.fromkeys(re.findall(r"<([^<>\s]+)>", people)))


def read_change(base: str | None, is_of_a_gate: bool) -> Change:
    folder, merge_base, artifact = top(), _merge_base(base, is_of_a_gate), artifact_as_it_stands()
    state = _git(
        "--no-optional-locks", "status", "--porcelain=v2", "--ignore-submodules=untracked", "--untracked-files=no"
    )
    if edited := re.search(r"^1 .. S.M. (?:\S+ ){5}(.*)", state, re.MULTILINE):
        raise InvalidInput(
            f"The submodule {edited[1]!r} has edits that are no part of this change. Commit or stash them."
        )
    diff, unshown = _diff(folder, merge_base, artifact.partition(":")[2])
    untracked = tuple(_git("ls-files", "--others", "--exclude-standard", "--directory", cwd=folder).splitlines())
    if not diff:
        new = f" To review a new file such as {untracked[0]!r}, `git add` it." if untracked else ""
        raise InvalidInput(
            f"The tracked files are as at the base, {merge_base[:12]}, so there is nothing to review.{new}"
        )
    authors = _authors(merge_base, is_committed=artifact == artifact_of("HEAD"))
    return Change(artifact, merge_base, diff, authors, unshown, untracked)
