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
from ledger.queries import named
from ledger.queries.scope import Scope
from ledger.store.connections.session import Session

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
    census = Census(*named.rows(session, "calibration_census", **scope.values)[0])
    share = min(1, _UNLABELLED_RUNS / max(census.runs - census.annotated, 1))
    terms = {"vetoes": None if base.vetoes is None else list(base.vetoes), "last_hash": f"{int(share * 0xFFFFFF):06x}"}
    labelled, unlabelled = (
        named.rows(session, "calibration_rounds", annotated=annotated, **terms, **scope.values)
        for annotated in (True, False)
    )
    panels = [row[3].split("\n") for row in chain(labelled, unlabelled)]
    names = list(chain.from_iterable(panels))
    reviewers = sorted(name for name, _ in Counter(names).most_common(limits.LIST_LENGTH))
    column = defaultdict(lambda: len(reviewers), {name: place for place, name in enumerate(reviewers)})
    values = np.fromiter(chain.from_iterable(row[4] for row in chain(labelled, unlabelled)), float, len(names))
    starts = np.cumsum([0, *map(len, panels)])
    columns = np.fromiter(map(column.__getitem__, names), np.int32, len(names))
    votes = csr_array((values, columns, starts), shape=(len(panels), len(reviewers) + 1))[:, :-1]
    seen, costs = _provenance(session, scope, set(reviewers))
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


def unlabelled_runs(session: Session, scope: Scope, spot_checks_only: bool) -> list[str]:
    rows = named.rows(session, "calibration_unlabelled_runs", spot_checks_only=spot_checks_only, **scope.values)
    return sorted((run_id for (run_id,) in rows), key=lambda run_id: crc32(run_id.encode()))


def latest_runs(session: Session, scope: Scope, spot_checks_only: bool, most: int) -> dict[str, str]:
    """Of the annotated ones, newest first, each with the time of its opening."""
    terms = {"spot_checks_only": spot_checks_only, "most": most}
    return dict(named.rows(session, "calibration_latest_runs", **terms, **scope.values))


def _provenance(session: Session, scope: Scope, reviewers: set[str]) -> tuple[dict[str, Seen], dict[str, float]]:
    rows = named.rows(session, "calibration_provenance", **scope.values)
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
