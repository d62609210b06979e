"""The votes of the ledger's closed rounds, as a matrix, with what is known of each run."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ledger.protocol import limits
from ledger.protocol.models.policy import Policy
from ledger.protocol.models.scorecard import Seen
from ledger.queries.scope import Scope
from ledger.store.connections.session import Rows, Session

_UNLABELLED_RUNS = 20_000
_MUCH = 0.1  # A model or prompt was seen if it gave this share of its reviewer's votes. So was an absence.


class Census(NamedTuple):
    """Of the runs that have a closed round."""

    runs: int
    annotated: int
    spot_checks: int
    annotated_spot_checks: int
    cut_short: int  # by stop_early
    since_spot_checks: int  # from the first of those on
    could_be_picked: int  # of those


@dataclass(frozen=True)
class History:
    reviewers: list[str]
    run_ids: list[str]  # of each annotated round. Their order is as good as random, and a run's are together.
    votes: csr_array  # by round and reviewer: from -1, a sure fail, to 1, a sure pass
    good: NDArray[np.bool_]
    is_spot_check: NDArray[np.bool_]
    unlabelled: csr_array
    seen: dict[str, Seen]
    regulars: list[str]
    costs: dict[str, float]
    census: Census


def load(session: Session, scope: Scope, base: Policy) -> History:
    wanted = scope.by_opening
    closed = f"ledger_private.verdicts LEFT JOIN ledger_private.truths USING (run_id, round) WHERE {wanted}"
    census = _census(session, closed)
    share = min(1, _UNLABELLED_RUNS / max(census.runs - census.annotated, 1))
    labelled = _rounds(session, f"{closed} AND truth IS NOT NULL", base)
    unlabelled = _rounds(
        session, f"{closed} AND truth IS NULL AND left(md5(run_id), 6) <= '{int(share * 0xFFFFFF):06x}'", base
    )
    panels = [row[3].split("\n") for row in chain(labelled, unlabelled)]
    names = list(chain.from_iterable(panels))
    reviewers = sorted(name for name, _ in Counter(names).most_common(limits.LIST_LENGTH))
    column = defaultdict(lambda: len(reviewers), {name: place for place, name in enumerate(reviewers)})
    values = np.fromiter(chain.from_iterable(row[4] for row in chain(labelled, unlabelled)), float, len(names))
    starts = np.cumsum([0, *map(len, panels)])
    columns = np.fromiter(map(column.__getitem__, names), np.int32, len(names))
    votes = csr_array((values, columns, starts), shape=(len(panels), len(reviewers) + 1))[:, :-1]
    seen, costs = _provenance(session, wanted, set(reviewers))
    heard = Counter(names[: starts[len(labelled)]])
    return History(
        reviewers=reviewers,
        run_ids=[row[0] for row in labelled],
        votes=votes[: len(labelled)],
        good=np.array([row[1] for row in labelled], bool),
        is_spot_check=np.array([row[2] for row in labelled], bool),
        unlabelled=votes[len(labelled) :],
        seen=seen,
        regulars=[name for name in seen if len(labelled) - heard[name] < _MUCH * len(labelled)],
        costs=costs,
        census=census,
    )


def _rounds(session: Session, closed: str, base: Policy) -> Rows:
    """Without a veto, a pass that objects is a fail."""
    is_pass = """verdict = 'pass' AND ($1::text[] IS NULL OR reviewer_agent_id = ANY ($1::text[]) OR (
        findings ?| '{failed_criteria,recommended_rework,missing_evidence_ids}'
        OR findings @> '{"issues": [{"blocking": true}]}'
    ) IS NOT true)"""
    sureness = "CAST(round(greatest(0, 2 * least(confidence, 1) - 1), 6) AS double precision)"
    return session.rows(
        f"""SELECT chosen.run_id, truth = 'pass', spot_check IS true, reviewers, votes
            FROM (SELECT run_id, round, truth FROM {closed}) AS chosen JOIN ledger_private.runs USING (run_id)
            JOIN LATERAL (
                SELECT run_id, string_agg(reviewer_agent_id, chr(10)) AS reviewers,
                       array_agg({sureness} * CASE WHEN {is_pass} THEN 1 ELSE -1 END) AS votes
                FROM ledger_private.votes WHERE run_id = chosen.run_id AND round = chosen.round GROUP BY run_id
            ) AS panel ON panel.run_id = chosen.run_id
            ORDER BY md5(chosen.run_id), round""",
        [None if base.vetoes is None else list(base.vetoes)],
    )


def unlabelled_runs(session: Session, scope: Scope, spot_checks_only: bool) -> list[str]:
    picked = "spot_check" if spot_checks_only else "true"
    rows = session.rows(
        f"""SELECT run_id FROM ledger_private.runs WHERE {scope.of_runs} AND {picked}
            INTERSECT SELECT run_id FROM ledger_private.verdicts EXCEPT SELECT run_id FROM ledger_private.truths"""
    )
    return sorted((run_id for (run_id,) in rows), key=lambda run_id: crc32(run_id.encode()))


def latest_runs(session: Session, scope: Scope, spot_checks_only: bool, most: int) -> dict[str, str]:
    """Of the annotated ones, newest first, each with the time of its opening."""
    picked = "spot_check" if spot_checks_only else "true"
    rows = session.rows(
        f"""SELECT run_id, to_char(occurred_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"')
            FROM ledger_private.runs WHERE {scope.of_runs} AND {picked}
              AND run_id IN (SELECT run_id FROM ledger_private.annotations WHERE verdict IS NOT NULL)
            ORDER BY occurred_at DESC, run_id DESC LIMIT {most}"""
    )
    return dict(rows)


def _census(session: Session, closed: str) -> Census:
    [counts] = session.rows(
        f"""SELECT count(*), count(*) FILTER (WHERE annotated), count(*) FILTER (WHERE spot_check),
                   count(*) FILTER (WHERE spot_check AND annotated), count(*) FILTER (WHERE cut_short),
                   count(*) FILTER (WHERE is_since), count(spot_check) FILTER (WHERE is_since)
            FROM (
                SELECT *, occurred_at >= min(occurred_at) FILTER (WHERE spot_check) OVER () AS is_since
                FROM (
                    SELECT run_id, bool_or(truth IS NOT NULL) AS annotated,
                           bool_or(details ? 'skipped_reviewers') AS cut_short
                    FROM {closed} GROUP BY run_id
                ) AS decided JOIN ledger_private.runs USING (run_id)
            ) AS dated"""
    )
    return Census(*counts)


def _provenance(session: Session, wanted: str, reviewers: set[str]) -> tuple[dict[str, Seen], dict[str, float]]:
    rows = session.rows(
        f"""SELECT reviewer_agent_id, coalesce(model, ''), coalesce(prompt_id, ''), count(*), count(cost),
                   CAST(coalesce(sum(cost), 0) AS double precision)
            FROM ledger_private.votes JOIN ledger_private.truths USING (run_id, round),
                 ledger_private.amount(findings -> 'cost') AS cost
            WHERE {wanted} GROUP BY 1, 2, 3"""
    )
    models, prompts = defaultdict[str, Counter[str]](Counter), defaultdict[str, Counter[str]](Counter)
    priced, spent = Counter[str](), defaultdict[str, float](float)
    for reviewer, model, prompt, votes, priced_votes, cost in rows:
        models[reviewer][model] += votes
        prompts[reviewer][prompt] += votes
        priced[reviewer] += priced_votes
        spent[reviewer] += cost

    def usual(votes: Counter[str]) -> list[str]:
        enough = _MUCH * votes.total()
        return sorted(name for name, count in votes.items() if count >= enough)

    seen = {
        name: Seen(models=usual(models[name]), prompts=usual(prompts[name]))
        for name in sorted(reviewers & models.keys())
    }
    return seen, {name: spent[name] / count for name, count in priced.items() if count}
