"""A part of the ledger, by dates and labels, and the views over that part alone."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import orjson

from ledger.errors import InvalidInput
from ledger.protocol.models.terms import RunTerms
from ledger.protocol.times import END_OF_TIME, with_zone
from ledger.store.schema.projections import projections

_EARLIEST = datetime(2, 1, 1, tzinfo=UTC)


def _among(runs: str) -> str:
    """`IS true` makes this a filter, and no join. The planner takes any label for rare, and would loop over it."""
    return f"(run_id IN (SELECT run_id FROM ledger_private.runs WHERE {runs})) IS true"


@dataclass(frozen=True)
class Scope:
    since: datetime | None = None
    until: datetime | None = None
    labels: Any = None

    def __post_init__(self) -> None:
        since, until = (when and with_zone(name, when) for name, when in (("since", self.since), ("until", self.until)))
        if any(when and not _EARLIEST <= when <= END_OF_TIME for when in (since, until)):
            raise InvalidInput("since and until should be in the years 2 to 9998. Leave one out for no bound.")
        if since and until and since >= until:
            raise InvalidInput(f"since is {since.isoformat()}, which is not before until. No time lies between.")
        object.__setattr__(self, "labels", RunTerms(labels=self.labels).labels)  # as they would be stored

    def __bool__(self) -> bool:
        return bool(self.since or self.until or self.labels)

    @property
    def by_own_date(self) -> str:
        """A condition on rows with a run_id and an occurred_at. Each is in the scope by its own date."""
        return self._dated + f" AND {_among(self._labelled)}" * bool(self.labels)

    @property
    def of_runs(self) -> str:
        """The same for the table of runs, which has the labels."""
        return self._dated + f" AND {self._labelled}" * bool(self.labels)

    @property
    def by_opening(self) -> str:
        """A condition on rows with a run_id: that run is in the scope."""
        return _among(self.of_runs) if self else "true"

    @property
    def _dated(self) -> str:
        bounds = ((">=", self.since), ("<", self.until))
        return " AND ".join(f"occurred_at {is_} '{when.isoformat()}'" for is_, when in bounds if when) or "true"

    @property
    def _labelled(self) -> str:
        return f"labels @> convert_from(decode('{orjson.dumps(dict(self.labels or {})).hex()}', 'hex'), 'UTF8')::jsonb"

    def view(self, name: str) -> str:
        """One of the views that sum over the whole ledger, as a subquery over the runs that opened in the scope."""
        if not self:
            return f"ledger.{name}"
        file = next(file for file in projections() if f"ledger.{name}" in file.public_views)
        select = file.sql.partition(f"VIEW ledger.{name} AS\n")[2].partition(";\n")[0]
        relation = r"ledger_private\.(\w+)\b(?!\()"
        narrowed = ", ".join(
            f"{table} AS (SELECT * FROM ledger_private.{table} WHERE {self.by_opening})"
            for table in dict.fromkeys(re.findall(relation, select))
        )
        return "(WITH {}\n{}\n) AS {}".format(narrowed, re.sub(relation, r"\1", select), name)
