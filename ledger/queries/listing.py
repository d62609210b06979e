"""Going through the runs, newest first."""

from collections.abc import Generator, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypedDict, get_args

import orjson

from ledger.errors import InvalidInput
from ledger.protocol.fields import quoted
from ledger.protocol.models.outcomes import Reason, Status
from ledger.protocol.models.terms import RunTerms
from ledger.protocol.times import with_zone
from ledger.results import Result
from ledger.store.connections.session import Session
from ledger.store.records import micros_of, moment, recorded_event
from ledger.store.writing.streams import read_run

_PAGE = 200
_LIST = (
    "SELECT * FROM ledger.list_runs(CAST($1 AS text[]), CAST($2 AS text), CAST($3 AS bigint), CAST($4 AS bigint), "
    f"CAST($5 AS text), {_PAGE}) WHERE ledger.require_filled()"
)


@dataclass(frozen=True)
class RunSummary(Result):
    """A run as it stood when its page was read."""

    run_id: str
    status: Status
    reason: Reason | None
    contested: bool
    round: int
    artifact: str | None
    rework_count: int
    labels: dict[str, str]
    recorded_at: datetime
    status_since: datetime
    occurred_at: datetime


class RunFilter(TypedDict, total=False):
    status: Status | Iterable[Status] | None
    labels: Mapping[str, str] | None
    since: datetime | None
    until: datetime | None
    after: str | None


def list_runs(
    session: Session,
    status: Status | Iterable[Status] | None = None,
    labels: Mapping[str, str] | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    after: str | None = None,
) -> Generator[RunSummary]:
    wanted = orjson.dumps(RunTerms(labels={} if labels is None else labels).labels).decode()
    params: list[Any] = [_statuses(status), wanted, _micros("since", since), _micros("until", until), ""]
    if after is not None:
        opened = micros_of(recorded_event(read_run(session, after)[0]).occurred_at)
        if params[3] is None or opened < params[3]:
            params[3:] = opened, after
    while True:
        page = session.rows(_LIST, params)
        for *fields, held, recorded, changed, occurred in page:
            yield RunSummary(*fields, orjson.loads(held), *map(moment, (recorded, changed, occurred)))  # type: ignore[call-arg]
        if len(page) < _PAGE:
            return
        params[3:] = page[-1][-1], page[-1][0]


def _statuses(status: Any) -> list[str] | None:
    if status is None:
        return None
    wanted = list(status) if isinstance(status, Iterable) and not isinstance(status, str) else [status]
    if not wanted or any(one not in get_args(Status) for one in wanted):
        raise InvalidInput(f"status is {quoted(status)}, but should be one or more of {', '.join(get_args(Status))}.")
    return wanted


def _micros(name: str, when: object) -> int | None:
    return None if when is None else micros_of(with_zone(name, when))
