"""A clearance, through each interface, as the ledger grows."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from statistics import median

from benchmarks.compare import seconds, sql
from benchmarks.history import load
from benchmarks.serving import served
from benchmarks.workload import Workload
from ledger import Ledger, Policy, ReviewDecision, migrate
from ledger.service import credentials
from ledger.store.connections.database import Database
from ledger.testing import throwaway_database

_PANEL = 3


def _accepted(ledger: Ledger, seed: int) -> list[str]:
    workload, artifacts = Workload(seed), []
    for _ in range(300):
        artifacts.append(artifact := f"sha256:{workload.random.getrandbits(256):064x}")
        ledger.open_run(run_id := f"run-{artifact[-16:]}", tasks={"api": "coder"}, gate="prod")
        ledger.open_round(run_id, 1, artifact=artifact)
        for seat in range(_PANEL):
            ledger.submit_review(run_id, ReviewDecision(**workload.review(seat, pass_rate=1)))
    return artifacts


def _each(call: Callable[[str], object], artifacts: Sequence[str]) -> str:
    return f"{1000 * median(seconds(partial(call, artifact)) for artifact in artifacts):.2f}"


def _run(command: list[str], token: str, artifact: str) -> None:
    subprocess.run([*command, artifact], env=os.environ | {"LEDGER_TOKEN": token}, capture_output=True, check=True)


def _figures(url: str, token: str, artifacts: list[str]) -> Iterator[tuple[str, str]]:
    with Ledger(url) as ledger, served(url) as link:
        address = link.partition("/sign-in")[0]
        if not all(ledger.clearance("prod", artifact).cleared for artifact in artifacts[:20]):
            raise RuntimeError("An accepted artifact is not cleared.")
        with Ledger(address, token=token) as remote:
            for name, client, own in (("library", ledger, artifacts[:150]), ("HTTP", remote, artifacts[150:])):
                yield f"clearance, {name}", _each(partial(client.clearance, "prod"), own)
                yield f"release_if_cleared, {name}", _each(partial(client.release_if_cleared, "prod", by="deploy"), own)
        for name, target in (("database", url), ("HTTP", address)):
            command = [sys.executable, "-m", "ledger", "gate", "check", "--db", target, "prod"]
            yield f"gate check, {name}", _each(partial(_run, command, token), artifacts[:7])


def time_gates(server: str, sizes: Sequence[int]) -> list[list[str]]:
    table: dict[str, list[str]] = {}
    with throwaway_database(server) as url, closing(Database(url)) as database:
        migrate(url)
        token, loaded = credentials.new_token(database, "deploy", "deployer", ["prod"]), 0
        for events in sizes:
            load(url, events - loaded, seed=events)
            loaded = events
            with Ledger(url) as ledger:
                panel = [f"reviewer-{seat}" for seat in range(_PANEL)]
                ledger.set_gate("prod", Policy(panel=panel), by="owner", reason="A benchmark.")
                artifacts = _accepted(ledger, seed=events + 1)
            sql(url, "VACUUM ANALYZE")
            for name, figure in _figures(url, token, artifacts):
                table.setdefault(name, []).append(figure)
    return [[name, *figures] for name, figures in table.items()]
