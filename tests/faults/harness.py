"""Injects seeded faults under live writers, then checks that no acknowledged event was lost or doubled.

python -m tests.faults.harness [FAULTS] [SEED]
"""

import logging
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from random import Random

from ledger import Ledger, migrate
from tests.faults import releasing, writers
from tests.faults.cluster import Cluster
from tests.faults.proxy import Proxy
from tests.support import PRELOADED, column, sql, wait_until

JOBS = ("import", "rebuild", "migrate", "redact")
FAULTS = ("kill_writer", "crash_server", "fail_over", "lose_reply", "turn_read_only", "exhaust_pool", *JOBS)
IMPORTED_RUNS = 600


class Harness:
    def __init__(self, folder, server, proxy, seed):
        self.folder, self.server, self.proxy, self.random = folder, server, proxy, Random(seed)
        self.processes, self.files, self.killed_midway = {}, [], Counter()
        for name in writers.PANEL:
            self.start_writer(name)
        self.processes[releasing.NAME] = PRELOADED.Process(target=releasing.race, args=(proxy.url, folder), daemon=True)
        self.processes[releasing.NAME].start()

    def start_writer(self, name):
        self.processes[name] = PRELOADED.Process(
            target=writers.write, args=(self.proxy.url, self.folder, name), daemon=True
        )
        self.processes[name].start()

    def await_progress(self):
        """Every writer must recover by itself from the last fault."""
        logs = [self.folder / f"{name}.log" for name in writers.PANEL]
        sizes = [log.stat().st_size if log.exists() else 0 for log in logs]
        wait_until(
            lambda: all(log.exists() and log.stat().st_size > size for log, size in zip(logs, sizes, strict=True))
        )

    def inject(self, fault):
        self.await_progress()
        time.sleep(self.random.random() / 100)
        self.kill_job(fault) if fault in JOBS else getattr(self, fault)()

    def kill_writer(self):
        name = self.random.choice(writers.PANEL)
        self.processes[name].kill()
        self.processes[name].join()
        self.start_writer(name)

    def crash_server(self):
        self.server.control(self.server.primary, "restart")

    def fail_over(self):
        """The standby is synchronous, so the writers wait, and time out, until there is a new one."""
        self.server.fail_over()
        self.server.add_standby()

    def lose_reply(self):
        cuts, self.proxy.cut_after = self.proxy.cuts, self.random.choice([b"review.submitted", b"run.released"])
        wait_until(lambda: self.proxy.cuts > cuts)

    def turn_read_only(self):
        for setting in ("on", "off"):
            sql(self.server.url, f"ALTER SYSTEM SET default_transaction_read_only = {setting}")
            sql(self.server.url, "SELECT pg_reload_conf()")
            time.sleep(0.05)

    def exhaust_pool(self):
        (self.folder / "exhaust").touch()
        wait_until(lambda: not (self.folder / "exhaust").exists())

    def kill_job(self, job):
        argument, lasts = None, 0.1
        if job == "import":
            if not self.files or self.random.random() < 0.1:
                self.files.append(self.folder / f"{len(self.files)}.csv")
                rows = (
                    f"file{len(self.files)}-{run},{who},pass,{'x' * 2000}\n"
                    for who in "ab"
                    for run in range(IMPORTED_RUNS)
                )
                self.files[-1].write_text("run_id,reviewer_agent_id,verdict,summary\n" + "".join(rows))
            argument, lasts = self.files[-1], 0.25
        elif job == "rebuild":
            sql(
                self.server.url,
                "DELETE FROM ledger_private.verdicts WHERE hashtext(run_id) %% 3 = %s",
                self.random.randrange(3),
            )
        elif job == "migrate":
            sql(self.server.url, "UPDATE ledger_private.projection_files SET digest = 'older'")
            lasts = 0.3
        else:
            argument = column(
                self.server.url,
                "SELECT run_id FROM ledger.rounds WHERE run_id LIKE 'run-%' ORDER BY recorded_at DESC LIMIT 200",
            )
            lasts = 0.05
        started = PRELOADED.Event()
        process = PRELOADED.Process(target=writers.maintain, args=(self.server.url, job, argument, started))
        process.start()
        assert started.wait(60)
        time.sleep(self.random.random() * lasts)
        process.kill()
        process.join()
        assert process.exitcode in (0, -9), f"{job} failed"
        self.killed_midway[job] += process.exitcode == -9
        if job == "migrate":  # As an operator would. No gate answers while the views are unfilled.
            migrate(self.server.url)

    def finish(self):
        self.await_progress()
        (self.folder / "stop").touch()
        for process in self.processes.values():
            process.join(60)
        assert [process.exitcode for process in self.processes.values()] == [0] * len(self.processes)

    def check(self):
        url = self.server.url
        with Ledger(url) as ledger:
            # What an operator does after killing a job: run it again.
            migrate(url)
            ledger.rebuild()
            for file in self.files:
                ledger.import_file(file)
            verified = ledger.verify()
        assert verified.differences == ()  # Replay would show a half-closed round.
        stored = {
            (row[0], row[1]): list(row[1:])
            for row in sql(url, "SELECT run_id, seq, type, facts FROM ledger.events WHERE run_id LIKE 'run-%'")
        }
        votes = {row[:2]: row[2] for row in sql(url, "SELECT run_id, reviewer_agent_id, verdict FROM ledger.reviews")}
        acknowledged = 0
        for name in writers.PANEL:
            for entry in writers.acknowledged(self.folder, name):
                run_id = f"run-{entry['series']}-{entry['number']}"
                assert votes[run_id, name] == entry["verdict"]
                assert [stored[run_id, event[0]] for event in entry["events"]] == entry["events"]
                acknowledged += len(entry["events"])
        doubled = (
            "SELECT run_id FROM ledger.events WHERE type <> 'text.redacted' GROUP BY run_id, type, "
            "facts::text HAVING count(*) > 1"
        )
        assert column(url, doubled) == []
        half_redacted = """SELECT run_id FROM ledger.events GROUP BY run_id
            HAVING min(seq) FILTER (WHERE prose IS NOT NULL) < max(seq) FILTER (WHERE type = 'text.redacted')"""
        assert column(url, half_redacted) == []
        imported = "SELECT count(*) FROM ledger.verdicts WHERE run_id LIKE 'file%' AND accepted"
        assert column(url, imported) == [IMPORTED_RUNS * len(self.files)]
        # Events of several runs that have one time were appended by one statement.
        shared = """SELECT count(*) FROM (SELECT FROM ledger.events WHERE run_id LIKE 'run-%'
            GROUP BY recorded_at HAVING count(DISTINCT run_id) > 1) AS commits"""
        return {
            "events": verified.events,
            "shared commits": column(url, shared)[0],
            "acknowledged": acknowledged,
            "releases": releasing.check(url, self.folder),
            "killed midway": dict(self.killed_midway),
        }


def run(folder, faults, seed):
    with closing(Cluster(folder, synchronous=True)) as server, closing(Proxy(folder, server)) as proxy:
        server.add_standby()
        harness = Harness(folder, server, proxy, seed)
        plan = [FAULTS[number % len(FAULTS)] for number in range(faults)]
        harness.random.shuffle(plan)
        try:
            for fault in plan:
                harness.inject(fault)
            harness.finish()
        finally:
            for process in harness.processes.values():
                process.kill()
        return harness.check()


if __name__ == "__main__":
    logging.getLogger("ledger").setLevel(logging.CRITICAL)  # Outages are the point here.
    faults, seed = map(int, [*sys.argv[1:], *["1000", "1"][len(sys.argv) - 1 :]])
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        Path(name).chmod(0o755)
        print(f"{faults} faults, none lost or doubled:", run(Path(name), faults, seed))
