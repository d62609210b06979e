"""The pages and the API over HTTP, on a large ledger."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from statistics import median

import httpx

from benchmarks.compare import seconds, sql
from benchmarks.history import load
from benchmarks.workload import Workload
from ledger import migrate
from ledger.reports.wording import EXCEPTIONS
from ledger.service import credentials
from ledger.store.connections.database import Database
from ledger.testing import throwaway_database

_SEARCHES = (
    "", "q=nothing-has-this", "q=sha256:abc", "reviewer=reviewer-3", "reviewer=nobody", "status=human_review",
    "status=rework", "label=team=team-3", "label=team=none", "from=2020-01-01&to=2020-02-01", "kind=any",
    *(f"kind={kind}" for kind in EXCEPTIONS), "shipped=unclean", "cause=doc",
    "reviewer=reviewer-3&vote=passed_bad_work", "status=failed&reviewer=reviewer-3&label=team=team-3",
    "kind=any&label=team=team-3", "kind=any&status=failed", "kind=any&from=2020-01-01&to=2020-02-01",
    "kind=any&from=2025-03-01&to=2025-03-31", "shipped=unclean&from=2025-03-01&to=2025-03-31", "kind=any&to=2025-06-30",
    "shipped=unmatched", "only=blocking", "only=open&label=team=team-3", "vote=any", "vote=right",
    "kind=contested&status=accepted",
)  # fmt: skip


@contextmanager
def served(url: str, *options: str) -> Iterator[str]:
    """A server on a free port. It gives its sign-in link."""
    command = [sys.executable, "-m", "ledger", "serve", "--port", "0", "--db", url, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip() if process.stdout else ""
        finally:
            process.terminate()


def time_serving(server: str, events: int) -> Iterator[tuple[str, str]]:
    with throwaway_database(server) as url, closing(Database(url)) as database:
        migrate(url)
        run_ids = load(url, events, seed=1, year=2025)
        sql(url, "VACUUM ANALYZE")
        token = credentials.new_token(database, "benchmark", "orchestrator")
        with served(url) as link, httpx.Client(base_url=link.partition("/sign-in")[0], timeout=60) as client:
            client.get(link)

            def timed(*paths: str) -> str:
                times = [seconds(lambda path=path: client.get(path).raise_for_status()) for path in paths]  # type: ignore[misc]
                return f"{1000 * median(times):,.0f}"

            yield "A run", timed(*(f"/run?id={run_id}" for run_id in run_ids[:50]))
            pages = ("/", "/?label=team=team-3", "/overview", "/overview?label=team=team-3", "/reviewers", "/integrity")
            parts = ("/reviewers?label=team=team-3", "/overview?from=2025-03-01&to=2025-03-31")
            for path in (*pages, *parts, *(f"/search?{query}" for query in _SEARCHES)):
                yield path, timed(*[path] * 3)

            count = partial(sql, url, "SELECT count(*) FROM ledger.acceptance_exceptions")
            yield "Counting every exception", f"{1000 * median(seconds(count) for _ in range(5)):,.0f}"

            def submit(run_id: str, review: object) -> None:
                body, headers = {"run_id": run_id, "decision": review}, {"Authorization": f"Bearer {token}"}
                client.post("/api/v1/submit_review", json=body, headers=headers).raise_for_status()

            client.cookies.clear()
            reviews = [(run_id, review) for run_id, panel in Workload(7).runs(50) for review in panel]
            yield "POST submit_review", f"{1000 * median(seconds(partial(submit, *one)) for one in reviews):.2f}"
