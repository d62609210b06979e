"""A part of the ledger, by dates and labels."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import orjson

from ledger.errors import InvalidInput
from ledger.protocol.models.terms import RunTerms
from ledger.protocol.times import END_OF_TIME, with_zone

_EARLIEST = datetime(2, 1, 1, tzinfo=UTC)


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
    def values(self) -> dict[str, Any]:
        """For the parameters of a query."""
        return {
            "since": self.since or datetime.min.replace(tzinfo=UTC),
            "until": self.until or datetime.max.replace(tzinfo=UTC),
            "labels": orjson.dumps(dict(self.labels)).decode() if self.labels else None,
            "is_narrowed": bool(self),
        }
