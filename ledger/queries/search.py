"""Finding runs, newest first."""

from dataclasses import dataclass, field
from typing import Any, get_args

from ledger.errors import InvalidInput, UnknownRun
from ledger.protocol.fields import check_id, quoted
from ledger.protocol.models.categories import ReworkCategory
from ledger.protocol.models.outcomes import ExceptionKind, Status
from ledger.queries.pieces import (
    IS_LISTED,
    STATUS,
    WHEN,
    exceptions_in,
    judged_releases,
    named_rows,
    releases_in,
    runs_with_status,
)
from ledger.queries.scope import Scope
from ledger.store.connections.session import Session

PAGE = 25

_NEWEST = 600  # A filter that is common fills a page from these, and need not be run over the whole ledger.
_LIKELY = 6000  # Up to about here, the exceptions of some runs are worked out sooner than those of all.
_ERRORS = "SELECT run_id FROM ledger_private.review_errors WHERE {who}"
_JUDGED = "SELECT run_id FROM ledger_private.judged_votes WHERE {who} AND"
_VOTES = {
    "any": f"SELECT run_id FROM ledger_private.reviews WHERE {{who}} UNION ALL {_ERRORS}",
    "counted": "SELECT run_id FROM ledger_private.votes WHERE {who}",
    "pass": f"{_JUDGED} verdict = 'pass'",
    "fail": f"{_JUDGED} verdict = 'fail'",
    "right": f"{_JUDGED} correct",
    "right_in_a_closed_vote": (
        "SELECT run_id FROM ledger_private.judged_votes JOIN ledger_private.verdicts USING (run_id, round) "
        "WHERE {who} AND correct AND vote_accepted IS NOT NULL"
    ),
    "passed_bad_work": f"{_JUDGED} verdict = 'pass' AND truth = 'fail'",
    "failed_good_work": f"{_JUDGED} verdict = 'fail' AND truth = 'pass'",
    "lone_dissent": (
        "SELECT run_id FROM ledger_private.votes JOIN ledger_private.lone_sides USING (run_id, round) "
        "WHERE {who} AND verdict = side"
    ),
    "error": _ERRORS,
}
_SPOT_CHECKS = {"any": "true", "labelled": "accepted AND truth IS NOT NULL", "wrong": "accepted AND truth = 'fail'"}
CHOICES: dict[str, tuple[str, ...]] = {
    "status": get_args(Status),
    "kind": ("any", *get_args(ExceptionKind)),
    "shipped": ("any", "clean", "unmatched", "unclean"),
    "cause": ("any", *(category.value for category in ReworkCategory)),
    "vote": tuple(_VOTES),
    "spot_check": tuple(_SPOT_CHECKS),
}
TEXTS = ("q", "reviewer", "scorecard", "after")


@dataclass
class Search:
    """The dates apply as in the overview to a release, rework or exception, and otherwise to the opening."""

    scope: Scope
    wanted: dict[str, str]
    _params: list[Any] = field(default_factory=list)

    def __post_init__(self) -> None:
        for name, value in self.wanted.items():
            if name in TEXTS:
                check_id(name, value)
            elif value not in CHOICES[name]:
                raise InvalidInput(f"{name} is {quoted(value)}, but should be one of: {', '.join(CHOICES[name])}.")

    def page(self, session: Session) -> tuple[list[dict[str, Any]], bool]:
        """Its runs, and whether there are more."""
        found = self._found(session)
        return summaries(session, found[:PAGE]), len(found) > PAGE

    def _found(self, session: Session) -> list[str]:
        """More than a page of ids, or all that there are."""
        is_dated_apart = self.wanted.keys() & {"shipped", "cause", "kind"}
        own = (Scope(labels=self.scope.labels) if is_dated_apart else self.scope).of_runs
        self._params = []
        if after := self.wanted.get("after"):
            place = self._bind(after)
            opened = f"SELECT occurred_at FROM ledger_private.runs WHERE run_id = {place}"
            if not session.rows(opened, self._params):
                raise UnknownRun.named(after)
            own += f" AND (occurred_at, run_id) < (({opened}), {place})"

        def matching(most: int, filters: list[str], among: list[str] | None = None) -> list[str]:
            params = self._params + [among] * (among is not None)
            within = "true" if among is None else f"run_id = ANY (CAST(${len(params)} AS text[]))"
            # OFFSET keeps the planner from going through a filter once for each run, in the hope of an early end.
            sets = " INTERSECT ".join(f"({rows} OFFSET 0)" for rows in filters).replace("{within}", within)
            where = f"{own} AND {within}" + f" AND run_id IN ({sets}) OFFSET 0" * bool(filters)
            runs = f"(SELECT run_id, occurred_at FROM ledger_private.runs WHERE {where}) AS runs"
            query = f"SELECT run_id FROM {runs} ORDER BY occurred_at DESC, run_id DESC LIMIT {most}"
            return [run_id for (run_id,) in session.rows(query, params)]

        newest = matching(_NEWEST, [])  # before the filters bind parameters that it would leave unused
        quick, slow = self._quick_filters(), self._slow_filters()
        found = matching(PAGE + 1, quick + slow, newest)
        if len(found) > PAGE or len(newest) < _NEWEST:
            return found
        reads_every_kind = self.wanted.get("kind") == "any" or "shipped" in self.wanted
        if reads_every_kind and (needed := quick + self._preconditions()):
            likely, found = matching(_LIKELY, needed), []
            growing_parts = likely[:_NEWEST], likely[_NEWEST : _LIKELY // 2], likely[_LIKELY // 2 :]
            for part in filter(None, growing_parts):
                if len(found := found + matching(PAGE + 1, quick + slow, part)) > PAGE:
                    return found
            if len(likely) < _LIKELY:
                return found
        return matching(PAGE + 1, quick + slow)

    def _bind(self, value: str) -> str:
        self._params.append(value)
        return f'CAST(${len(self._params)} AS text) COLLATE "C"'

    def _quick_filters(self) -> list[str]:
        wanted, dated, filters = self.wanted, self._dates.by_own_date, []
        if "q" in wanted:
            text = self._bind(wanted["q"])
            pattern = self._bind(_in_any_case(wanted["q"]))
            named = f"SELECT run_id FROM ledger_private.runs WHERE run_id ~ {pattern} AND {{within}}"
            artifacts = (
                f"SELECT run_id FROM ledger_private.{table} WHERE starts_with(artifact, {text}) AND {{within}}"
                for table in ("rounds", "verdicts", "releases", "reviews")
            )
            filters.append(" UNION ALL ".join((named, *artifacts)))
        if status := wanted.get("status"):
            ever = f" AND run_id IN (SELECT run_id FROM ledger_private.status_changes WHERE status = '{status}')"
            runs = runs_with_status("{within}" + ever * (status not in ("reviewing", "accepted")))  # Most were those.
            filters.append(f"SELECT run_id FROM {runs} WHERE {STATUS} = '{status}' AND {{within}}")
        if wanted.keys() & {"reviewer", "vote"}:
            who = f"reviewer_agent_id = {self._bind(wanted['reviewer'])} AND " if "reviewer" in wanted else ""
            filters.append(_VOTES[wanted.get("vote", "any")].replace("{who}", who + "{within}"))
        if cause := wanted.get("cause"):
            which = "true" if cause == "any" else f"root_cause = '{cause}'"
            filters.append(f"SELECT run_id FROM ledger.rework_attributions WHERE {dated} AND {which} AND {{within}}")
        if "scorecard" in wanted:
            card = self._bind(wanted["scorecard"])
            filters.append(f"SELECT run_id FROM ledger_private.runs WHERE scorecard_id = {card} AND {{within}}")
        if picked := wanted.get("spot_check"):
            filters.append(f"SELECT run_id FROM ledger.spot_checks WHERE {_SPOT_CHECKS[picked]} AND {{within}}")
        return filters

    def _slow_filters(self) -> list[str]:
        """Those that work out exceptions."""
        filters = []
        if kind := self.wanted.get("kind"):
            filters.append("SELECT run_id " + exceptions_in(self._dates, _of_kind(kind), "{within}"))
        if shipped := self.wanted.get("shipped"):
            which = "true" if shipped == "any" else f"standing = '{shipped}'"
            releases = "ledger_private.releases" if shipped == "any" else judged_releases("{within}")
            filters.append(f"SELECT run_id FROM {releases} WHERE {self._dates.by_own_date} AND {which} AND {{within}}")
        return filters

    def _preconditions(self) -> list[str]:
        """Quick filters that hold of every run which the slow ones find."""
        dated, needed = self._dates.by_own_date, []
        released = f"SELECT run_id {releases_in(self._dates)}"
        if self._dates and (kind := self.wanted.get("kind")):
            arose = f"SELECT run_id FROM ledger.acceptance_exceptions WHERE {dated} AND {_of_kind(kind)}"
            needed.append(f"{released} UNION ALL {arose}")
        if shipped := self.wanted.get("shipped"):
            needed.append(released + " AND matches_accepted IS NULL" * (shipped == "unmatched"))
        return needed

    @property
    def _dates(self) -> Scope:
        return Scope(self.scope.since, self.scope.until)


def _of_kind(kind: str) -> str:
    return IS_LISTED if kind == "any" else f"kind = '{kind}'"


def _in_any_case(text: str) -> str:
    """A pattern. Ids sort by their bytes, so PostgreSQL knows the case of ASCII letters alone."""
    return "".join("[{}]".format("".join(f"\\U{ord(one):08x}" for one in _cases(letter))) for letter in text)


def _cases(letter: str) -> list[str]:
    capital = letter.upper()
    at_the_end = f"a{capital}".lower()[1:]  # Greek has a small sigma for that place.
    return sorted(one for one in {letter, letter.lower(), capital, capital.lower(), at_the_end} if len(one) == 1)


def summaries(session: Session, run_ids: list[str]) -> list[dict[str, Any]]:
    """In the order given."""
    columns = (
        "run_id",
        "status",
        "reason",
        "round",
        "left(objective, 200) AS objective",
        "labels",
        f"{WHEN} AS opened",
    )
    rest = "FROM ledger.runs WHERE run_id = ANY (CAST($1 AS text[]))"
    found = {row["run_id"]: row for row in named_rows(session, columns, rest, [run_ids])}
    return [found[run_id] for run_id in run_ids]


def kinds_of(session: Session, run_ids: list[str]) -> dict[str, list[str]]:
    kinds: dict[str, list[str]] = {}
    listed = "SELECT DISTINCT run_id, kind FROM ledger.acceptance_exceptions WHERE run_id = ANY (CAST($1 AS text[]))"
    for run_id, kind in session.rows(f"{listed} ORDER BY 1, 2", [run_ids]):
        kinds.setdefault(run_id, []).append(kind)
    return kinds
