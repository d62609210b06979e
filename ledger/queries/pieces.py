"""Pieces that the queries of reports and pages share."""

from collections.abc import Sequence
from typing import Any

from ledger.queries.scope import Scope
from ledger.store.connections.session import Session

WHEN = "least(greatest(occurred_at, 'epoch'), '9998-12-31')"  # within what Python can hold, even if it was altered
IS_LISTED = "kind <> 'outweighed'"  # Of an exception. Most learned acceptances have that one, so it is only counted.
STATUS = "coalesce(status, 'reviewing')"  # of `runs_with_status`
_IS_OF_A_ROUND = "kind NOT IN ('released_unapproved', 'released_other_artifact')"  # Those are of their release alone.
_IS_OBJECTION = "kind IN ('contested', 'objection_unanswered')"


def runs_with_status(among: str = "true") -> str:
    return f"""ledger_private.runs LEFT JOIN (
        SELECT DISTINCT ON (run_id) run_id, status FROM ledger_private.status_changes WHERE {among}
        ORDER BY run_id DESC, seq DESC
    ) AS latest USING (run_id)"""


def judged_releases(among: str = "true") -> str:
    """Each with its `standing`: clean, unclean, or unmatched if the accepted round named no artifact.

    An exception counts against the releases of its round. An objection counts against those of later rounds too.
    """
    # Citus joins these only if each is read by itself.
    return f"""(
        SELECT run_id, occurred_at, CASE
            WHEN approved IS NOT true OR NOT matches_accepted THEN 'unclean'
            WHEN round = ANY (rounds) OR round >= objected THEN 'unclean'
            WHEN matches_accepted THEN 'clean' ELSE 'unmatched'
        END AS standing
        FROM (SELECT * FROM ledger_private.releases WHERE {among} OFFSET 0) AS releases LEFT JOIN (
            SELECT run_id, array_agg(round) AS rounds, min(round) FILTER (WHERE {_IS_OBJECTION}) AS objected
            FROM ledger.acceptance_exceptions WHERE {IS_LISTED} AND {_IS_OF_A_ROUND} AND {among}
            GROUP BY run_id OFFSET 0
        ) AS exceptions USING (run_id)
    ) AS judged"""


def releases_in(scope: Scope) -> str:
    """A FROM and a WHERE."""
    return f"FROM ledger_private.releases WHERE {scope.by_own_date}"


def exceptions_in(scope: Scope, which: str = "true", among: str = "true") -> str:
    """A FROM and a WHERE: those that arose in the scope, and those that count against a release in it."""
    if not scope:
        return f"FROM ledger.acceptance_exceptions WHERE {which} AND {among}"
    return f"""FROM (SELECT * FROM ledger.acceptance_exceptions WHERE {which} AND {among} OFFSET 0) AS exceptions
        LEFT JOIN (
            SELECT run_id, array_agg(round) AS shipped {releases_in(scope)} AND {among} GROUP BY run_id OFFSET 0
        ) AS releases USING (run_id)
        WHERE (
            ({scope.by_own_date})
            OR ({_IS_OF_A_ROUND} AND round = ANY (shipped)) OR ({_IS_OBJECTION} AND round <= ANY (shipped))
        )"""


def named_rows(session: Session, columns: Sequence[str], rest: str, params: Sequence[Any] = ()) -> list[dict[str, Any]]:
    names = [column.rpartition(" AS ")[2] for column in columns]
    return [dict(zip(names, row, strict=True)) for row in session.rows(f"SELECT {', '.join(columns)} {rest}", params)]
