"""Seeded reviews of about 500 bytes."""

import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

PANEL = 6
Review = dict[str, Any]

_WORDS = "the change handles input correctly but a path in this module may return stale results under load".split()  # noqa: SIM905


class Workload:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self._summaries = [" ".join(self.random.choices(_WORDS, k=90))[:390] for _ in range(997)]

    def review(self, seat: int, pass_rate: float = 0.75) -> Review:
        return {
            "reviewer_agent_id": f"reviewer-{seat}",
            "verdict": "pass" if self.random.random() < pass_rate else "fail",
            "confidence": self.random.randrange(50, 100) / 100,
            "model": f"model-{seat % 3}",
            "summary": self.random.choice(self._summaries),
        }

    def runs(self, count: int) -> Iterator[tuple[str, list[Review]]]:
        for _ in range(count):
            yield f"run-{self.random.getrandbits(64):016x}", [self.review(seat) for seat in range(PANEL)]

    def write_file(self, path: Path, reviews: int) -> list[str]:
        run_ids = []
        with path.open("wb") as file:
            for run_id, panel in self.runs(-(-reviews // PANEL)):
                run_ids.append(run_id)
                file.writelines(orjson.dumps({"run_id": run_id} | review) + b"\n" for review in panel)
        return run_ids
