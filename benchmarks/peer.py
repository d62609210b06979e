"""The same work in `eventsourcing`, at its fastest documented settings.

It validates nothing, chains nothing, and fills no projection as it appends.
"""

from collections import defaultdict
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_URL, UUID, uuid5

import orjson
import psycopg
from eventsourcing.application import Application
from eventsourcing.domain import Aggregate, event
from eventsourcing.persistence import Transcoder

from benchmarks.workload import Review
from ledger.store.connections.urls import connection_parameters

CACHE = {"AGGREGATE_CACHE_MAXSIZE": "1024", "DEEPCOPY_FROM_AGGREGATE_CACHE": "n"}
# This one never asks the database whether another process has written.
BLIND_CACHE = CACHE | {"AGGREGATE_CACHE_FASTFORWARD": "n"}


class Run(Aggregate):
    @staticmethod
    def create_id(run_id: str) -> UUID:
        return uuid5(NAMESPACE_URL, run_id)

    def __init__(self, run_id: str) -> None:
        self.run_id = run_id
        self.reviews: list[Review] = []
        self.accepted: bool | None = None

    @event("Reviewed")
    def submit(self, review: Review) -> None:
        self.reviews.append(review)

    @event("Closed")
    def _closed(self, accepted: bool) -> None:
        self.accepted = accepted

    def close(self) -> None:
        self._closed(2 * sum(review["verdict"] == "pass" for review in self.reviews) > len(self.reviews))


class OrjsonTranscoder(Transcoder):
    def encode(self, obj: Any) -> bytes:
        return orjson.dumps(obj)

    def decode(self, data: bytes) -> Any:
        return orjson.loads(data)


class Peer(Application[UUID]):
    def __init__(self, url: str, settings: dict[str, str] | None = None) -> None:
        self._parameters = given = connection_parameters(url)
        super().__init__(
            {
                "PERSISTENCE_MODULE": "eventsourcing.postgres",
                "POSTGRES_DBNAME": given["dbname"],
                "POSTGRES_HOST": given["host"],
                "POSTGRES_PORT": given.get("port", "5432"),
                "POSTGRES_USER": given["user"],
                "POSTGRES_PASSWORD": given.get("password", "unused"),
                "POSTGRES_POOL_SIZE": "1",
                "POSTGRES_ENABLE_DB_FUNCTIONS": "y",
                **(settings or {}),
            }
        )

    def construct_transcoder(self) -> Transcoder:
        return OrjsonTranscoder()

    def load(self, run_id: str) -> Run:
        return self.repository.get(Run.create_id(run_id))

    def open_run(self, run_id: str) -> None:
        self.save(Run(run_id))

    def submit(self, run_id: str, review: Review) -> None:
        run = self.load(run_id)
        run.submit(review)
        self.save(run)

    def close_round(self, run_id: str) -> None:
        run = self.load(run_id)
        run.close()
        self.save(run)

    def import_file(self, path: Path) -> None:
        panels = defaultdict(list)
        with path.open("rb") as file:
            for review in map(orjson.loads, file):
                panels[review.pop("run_id")].append(review)
        batch = []
        for run_id, reviews in panels.items():
            run = Run(run_id)
            for review in reviews:
                run.submit(review)
            run.close()
            batch.append(run)
            if len(batch) == 200:
                self.save(*batch)
                batch = []
        self.save(*batch)

    def rebuild(self) -> None:
        """Read every event, and fill one table of reviews by COPY."""
        with psycopg.connect(**self._parameters) as connection, connection.cursor() as cursor:
            cursor.execute("DROP TABLE IF EXISTS peer_reviews")
            cursor.execute(
                "CREATE TABLE peer_reviews (run uuid, seq integer, recorded_at timestamptz, reviewer text, "
                "verdict text, confidence numeric, model text, PRIMARY KEY (run, seq))"
            )
            start = 1
            while notifications := self.recorder.select_notifications(start, 5000):
                start = notifications[-1].id + 1
                with cursor.copy("COPY peer_reviews FROM STDIN") as copy:
                    for happened in map(self.mapper.to_domain_event, notifications):
                        if review := getattr(happened, "review", None):
                            key = (happened.originator_id, happened.originator_version, vars(happened)["timestamp"])
                            said = (review[name] for name in ("reviewer_agent_id", "verdict", "confidence", "model"))
                            copy.write_row((*key, *said))
