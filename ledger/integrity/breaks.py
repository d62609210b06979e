"""The runs whose hash chains are broken, found in the database. `verify` does not trust it to; this is quicker."""

from typing import NamedTuple

from ledger.store.connections.session import Session


class Breaks(NamedTuple):
    runs: int
    some: list[str]

    def __str__(self) -> str:
        more = f" and {self.runs - len(self.some):,} more" if self.runs > len(self.some) else ""
        return f"The hash chain is broken in {', '.join(map(repr, self.some))}{more}. Run `review-ledger verify`."


def broken_chains(session: Session) -> Breaks:
    rows = session.rows(
        "SELECT run_id, count(*) OVER () FROM ledger.chain_breaks GROUP BY run_id ORDER BY run_id LIMIT 5"
    )
    return Breaks(rows[0][1] if rows else 0, [run_id for run_id, _ in rows])
