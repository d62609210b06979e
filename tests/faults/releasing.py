"""Deployers race with objections, revocations and waivers. Each logs when it called, and what it was told."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from random import Random

from ledger import EventsLost, Ledger, LedgerError, NotCleared, Policy, SchemaError, Unavailable
from tests.faults.writers import acknowledged
from tests.support import failed, passed, sql

NAME = "releases"


def _persist(ledger, run_ids, call):
    while True:
        try:
            return call()
        except EventsLost:  # It read what a crash had left unreplicated.
            for run_id in run_ids:
                with suppress(LedgerError):
                    ledger.status(run_id)
        except (Unavailable, SchemaError):  # A migration that was killed leaves the views closed.
            time.sleep(0.01)


def race(url, folder):
    log = os.open(folder / f"{NAME}.log", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    with Ledger(url, timeout=0.5) as ledger, Ledger(url, timeout=0.5) as deployer, ThreadPoolExecutor(2) as pool:
        _persist(ledger, [], lambda: ledger.set_gate("prod", Policy(panel=["a", "b"]), by="owner", reason="A drill."))
        for number in count():
            if (folder / "stop").exists():
                return
            os.write(log, json.dumps(_one_race(ledger, deployer, pool, number)).encode() + b"\n")
            time.sleep(0.03)


def _one_race(ledger, deployer, pool, number):
    random, run_id, other, artifact = Random(number), f"gated-{number}", f"gated-{number}-again", f"v{number}"

    def persist(method, *args, client=ledger, **kwargs):
        return _persist(client, (run_id, other), lambda: getattr(client, method)(*args, **kwargs))

    for name in (run_id, other):
        persist("open_run", name, gate="prod")
        persist("open_round", name, 1, artifact=artifact)
    for seat in "ab":
        persist("submit_review", run_id, passed(seat), round=1)

    def release(pause):
        time.sleep(pause)
        began = time.monotonic()
        with suppress(NotCleared):
            persist("release_if_cleared", "prod", artifact, by="deploy", client=deployer)
            return began, time.monotonic(), True
        return began, time.monotonic(), False

    releases = [pool.submit(release, random.random() * 0.015) for _ in range(2)]
    time.sleep(random.random() * 0.005)
    if number % 3 == 2:
        persist("annotate", run_id, "fail", by="on-call")
    else:
        persist("submit_review", (run_id, other)[number % 3], failed("a", "api"), round=1)
    blocked, waiving = time.monotonic(), None
    if number % 2:
        time.sleep(random.random() * 0.005)
        [exception], waiving = persist("explain", run_id).exceptions, time.monotonic()
        persist("waive", run_id, exception.id, by="lead", reason="A drill.")
    return {"run": run_id, "blocked": blocked, "waiving": waiving, "calls": [call.result() for call in releases]}


def check(url, folder):
    """Returns how many calls were cleared, and how many refused."""
    seqs = """SELECT run_id, array_agg(seq) FILTER (WHERE type = 'run.released'),
                     min(seq) FILTER (WHERE type = 'exception.raised'),
                     min(seq) FILTER (WHERE type = 'exception.waived')
              FROM ledger.events WHERE run_id LIKE 'gated-%' GROUP BY run_id"""
    runs, outcomes = {row[0]: row[1:] for row in sql(url, seqs)}, []
    for entry in acknowledged(folder, NAME):
        released, raised, waived = runs[entry["run"]]
        assert len(released or ()) <= 1
        assert not (released and raised and raised < released[0]) or (waived and waived < released[0])
        for began, ended, is_cleared in entry["calls"]:
            is_blocked_throughout = entry["blocked"] < began and not (entry["waiving"] and entry["waiving"] < ended)
            assert not is_cleared or (released and not is_blocked_throughout)
            outcomes.append(is_cleared)
    return {"cleared": outcomes.count(True), "refused": outcomes.count(False)}
