"""Telling when two ids are one reviewer's, or two artifacts one digest, spelt twice."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache

from ledger.errors import Conflict

# What shows as nothing, beyond the category Cf: fillers, variation selectors and the blank Braille cell.
_BLANKS = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2065\u2800\ufe00-\ufe0f\U000e0000-\U000e0fff]")
_DIGEST = re.compile("(?:.*:)?([0-9a-fA-F]{40}|[0-9a-fA-F]{64})")


@lru_cache(maxsize=4096)
def looks(reviewer: str) -> str:
    """The id without its case, its width and its invisible characters."""
    plain = _BLANKS.sub("", unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", reviewer).casefold()))
    shown = "".join(letter for letter in plain if unicodedata.category(letter) != "Cf")
    return " ".join(unicodedata.normalize("NFKC", shown).split())


@lru_cache(maxsize=4096)
def identity_of(artifact: str) -> str:
    """A digest is the same in either case, and whatever name stands before it."""
    digest = _DIGEST.fullmatch(artifact)
    return digest[1].lower() if digest else artifact


def require_one_spelling(reviewers: Iterable[str], known: Mapping[str, str]) -> None:
    """`known` has the ids that are in use already, by their looks."""
    new: dict[str, str] = {}
    for reviewer in reviewers:
        key = looks(reviewer)
        if (first := known.get(key) or new.setdefault(key, reviewer)) != reviewer:
            raise Conflict(
                f"Reviewer {_spelt_out(reviewer)} differs from {_spelt_out(first)} only by case, width or invisible "
                "characters. Nothing was written. Spell one reviewer one way, and give two reviewers distinct ids."
            )


def _spelt_out(reviewer: str) -> str:
    shows = not _BLANKS.search(unicodedata.normalize("NFKD", reviewer)) and unicodedata.is_normalized("NFC", reviewer)
    return repr(reviewer) if shows else ascii(reviewer)
