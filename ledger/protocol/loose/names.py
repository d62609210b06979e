"""Matching the names in a row to the names of fields."""

import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from functools import lru_cache

from ledger.errors import InvalidInput
from ledger.protocol.fields import quoted


def letters(name: str) -> str:
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", name.casefold())


class Names:
    """Known field names, whatever their case and spacing."""

    def __init__(self, known: Iterable[str], lenient: Collection[str] = ()) -> None:
        """Nothing is lost by a near miss of a `lenient` name."""
        self._lenient = lenient
        self._known = {letters(name): name for name in known}
        self.sort = lru_cache(maxsize=256)(self._sort)

    def lookup(self, name: str) -> str | None:
        return self._known.get(letters(name))

    def _sort(self, names: tuple[object, ...]) -> tuple[str | None, ...]:
        """The known name for each of a row's names. A near miss is an error, since it could drop a veto."""
        found = tuple(self.lookup(name) if isinstance(name, str) else None for name in names)
        for name, known in zip(names, found, strict=True):
            if known and found.count(known) > 1:
                raise InvalidInput(f"The field {known} appears twice. Keep one.")
            if not known and isinstance(name, str):
                absent = [spelt for spelt, field in self._known.items() if field not in (*found, *self._lenient)]
                for close in get_close_matches(letters(name[:100]), absent, n=1, cutoff=0.79):
                    raise InvalidInput(
                        f"The field {quoted(name)} is unknown. If it means {self._known[close]}, spell it so; "
                        "if not, give it a name that is less alike."
                    )
        return found
