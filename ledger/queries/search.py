"""Finding runs, newest first."""

from dataclasses import dataclass
from typing import Any, get_args

from ledger.errors import InvalidInput, UnknownRun
from ledger.protocol.fields import check_id, quoted
from ledger.protocol.models.categories import ReworkCategory
from ledger.protocol.models.outcomes import ExceptionKind, Status
from ledger.queries import named
from ledger.queries.scope import Scope
from ledger.store.connections.session import Session

PAGE = 25

CHOICES: dict[str, tuple[str, ...]] = {
    "status": get_args(Status),
    "kind": ("any", *get_args(ExceptionKind)),
    "only": ("open", "blocking"),
    "shipped": ("any", "clean", "unmatched", "unclean"),
    "cause": ("any", *(category.value for category in ReworkCategory)),
    "vote": (
        "any", "counted", "pass", "fail", "right", "right_in_a_closed_vote", "passed_bad_work", "failed_good_work",
        "lone_dissent", "error",
    ),
    "spot_check": ("any", "labelled", "wrong"),
}  # fmt: skip
TEXTS = ("q", "reviewer", "scorecard", "gate", "after")


@dataclass
class Search:
    scope: Scope
    wanted: dict[str, str]

    def __post_init__(self) -> None:
        for name, value in self.wanted.items():
            if name in TEXTS:
                check_id(name, value)
            elif value not in CHOICES[name]:
                raise InvalidInput(f"{name} is {quoted(value)}, but should be one of: {', '.join(CHOICES[name])}.")

    def page(self, session: Session) -> tuple[list[dict[str, Any]], bool]:
        """Its runs, and whether there are more."""
        filters = {name: self.wanted.get(name) for name in (*TEXTS, *CHOICES)}
        if (after := filters["after"]) and not named.rows(session, "summaries", runs=[after]):
            raise UnknownRun.named(after)
        for narrowing, narrowed in (("reviewer", "vote"), ("only", "kind")):
            if filters[narrowing] and not filters[narrowed]:
                filters[narrowed] = "any"
        pattern = _in_any_case(filters["q"] or "")
        found = named.rows(session, "search", **filters, **self.scope.values, pattern=pattern, most=PAGE + 1)
        return summaries(session, [run_id for run_id, _ in found[:PAGE]]), len(found) > PAGE


def _in_any_case(text: str) -> str:
    """A pattern. Ids sort by their bytes, so PostgreSQL knows the case of ASCII letters alone."""
    return "".join("[{}]".format("".join(f"\\U{ord(one):08x}" for one in _cases(letter))) for letter in text)


def _cases(letter: str) -> list[str]:
    capital = letter.upper()
    at_the_end = f"a{capital}".lower()[1:]  # Greek has a small sigma for that place.
    return sorted(one for one in {letter, letter.lower(), capital, capital.lower(), at_the_end} if len(one) == 1)


def summaries(session: Session, run_ids: list[str]) -> list[dict[str, Any]]:
    """In the order given."""
    found = {row["run_id"]: row for row in named.dicts(session, "summaries", runs=run_ids)}
    return [found[run_id] for run_id in run_ids]


def kinds_of(session: Session, run_ids: list[str]) -> dict[str, list[str]]:
    kinds: dict[str, list[str]] = {}
    for run_id, kind in named.rows(session, "kinds_of_runs", runs=run_ids):
        kinds.setdefault(run_id, []).append(kind)
    return kinds
