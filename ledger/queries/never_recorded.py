"""What a ledger has never recorded. An empty answer about that is no all-clear."""

import re

from ledger.store.connections.session import Session

# Each view that may be empty, the views that then show nothing, and what to say.
_ABSENCES = (
    ("runs", "", "The ledger holds no run."),
    ("releases", "releases|_exceptions", "No release was recorded, so the ledger cannot say what shipped."),
    (
        "annotations",
        "annotations|_stats|_agreement",
        "Nothing was annotated, so no verdict is known to be right or wrong.",
    ),
    ("checks", "checks", "No check was recorded."),
    ("verdicts", "verdict|consensus_flags|rework", "No round has closed."),
    ("issue_mentions", "issue", "No review filed an issue. Their remarks are in ledger.reviews.summary."),
)


def absences_behind(session: Session, query: str) -> list[str]:
    said = []
    for view, readers, absence in _ABSENCES:
        if re.search(readers, query, re.IGNORECASE) and not session.rows(f"SELECT 1 FROM ledger.{view} LIMIT 1"):
            said.append(absence)
            if view == "runs":
                break
    return said
