"""Counts by day, gathered into periods for a chart."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta

_MOST_PERIODS = 40
_MONTHS = {"month": 1, "quarter": 3, "year": 12, "decade": 120, "250 years": 3000}

Day = tuple[date, str, int]  # a day, a kind, and how many


@dataclass(frozen=True)
class Period:
    start: date
    last: date
    name: str
    counts: Counter[str]


class Calendar:
    """Every period from the first day to the last. Quiet ones are there too, or a chart would hide them."""

    def __init__(self, days: Iterable[date]) -> None:
        ordered = sorted(days)
        self.unit, self._starts = "day", list[date]()
        for self.unit in ("day", "week", *_MONTHS) if ordered else ():
            self._starts = [self._start(ordered[0])]
            while len(self._starts) <= _MOST_PERIODS and (following := self._end(self._starts[-1])) <= ordered[-1]:
                self._starts.append(following)
            if len(self._starts) <= _MOST_PERIODS:
                break

    def _start(self, day: date) -> date:
        if months := _MONTHS.get(self.unit):
            return _first_of((day.year * 12 + day.month - 1) // months * months)
        return day - timedelta(day.weekday() if self.unit == "week" else 0)

    def _end(self, start: date) -> date:
        if months := _MONTHS.get(self.unit):
            return _first_of(start.year * 12 + start.month - 1 + months)
        return start + timedelta(7 if self.unit == "week" else 1)

    def _name(self, start: date) -> str:
        if self.unit == "quarter":
            return f"{start.year} Q{start.month // 3 + 1}"
        return start.isoformat()[: {"day": 10, "week": 10, "month": 7}.get(self.unit, 4)]

    def periods(self, days: Iterable[Day]) -> list[Period]:
        periods = {
            start: Period(start, self._end(start) - timedelta(1), self._name(start), Counter())
            for start in self._starts
        }
        for day, kind, count in days:
            periods[self._start(day)].counts[kind] += count
        return list(periods.values())


def _first_of(month: int) -> date:
    return date(max(month // 12, 1), month % 12 + 1, 1) if month < 120_000 else date.max
