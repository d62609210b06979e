"""When something happened, as its caller claims. The database's own clock is `recorded_at`."""

from datetime import UTC, datetime, timedelta

from ledger.errors import InvalidInput
from ledger.protocol.fields import quoted

_FIRST = datetime(1970, 1, 1, tzinfo=UTC)
END_OF_TIME = datetime(9999, 1, 1, tzinfo=UTC)


def with_zone(name: str, when: object) -> datetime:
    if not isinstance(when, datetime) or when.utcoffset() is None:
        shown = quoted(when.isoformat() if isinstance(when, datetime) else when)
        raise InvalidInput(f"{name} is {shown}, but should be a datetime with a time zone.")
    return when


def as_fact(when: object) -> str:
    """One spelling for each moment, so that equal times are equal facts."""
    moment = with_zone("occurred_at", when)
    if not _FIRST <= moment < END_OF_TIME:
        raise InvalidInput(f"occurred_at is {moment.isoformat()}, but should be in the years 1970 to 9998.")
    return moment.astimezone(UTC).isoformat()


def require_not_ahead(when: datetime, now: datetime) -> None:
    """A day allows for any clock and any time zone. Later than that, an event would hide from every report."""
    if when - now > timedelta(days=1):
        raise InvalidInput(
            f"occurred_at is {when.isoformat()}, which is over a day ahead. Nothing was written. "
            "Give the time at which it happened, or leave it out for now."
        )


def from_fact(fact: object) -> datetime | None:
    """None unless the library could have written it."""
    try:
        return moment if isinstance(fact, str) and as_fact(moment := datetime.fromisoformat(fact)) == fact else None
    except ValueError:
        return None


def may_be_same(one: str | None, other: str | None) -> bool:
    """A command without a time claims nothing, so it matches any."""
    return one == other or one is None or other is None
