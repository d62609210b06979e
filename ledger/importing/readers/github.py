"""Pull requests, as `gh pr list --json` prints them."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import AwareDatetime

from ledger.errors import InvalidInput
from ledger.importing.by_revision import by_revision
from ledger.importing.json_stream import JsonStream
from ledger.importing.places import Placed
from ledger.importing.plan import Plan
from ledger.importing.readers.foreign import LONGEST_ITEM, Foreign, as_id, as_text, terms
from ledger.importing.readers.reader import Read, Reader
from ledger.protocol import commands, limits
from ledger.protocol.events.kinds import AnyCommand, untyped
from ledger.protocol.fields import quoted
from ledger.protocol.models.policy import Policy
from ledger.protocol.models.reviews import ReviewDecision

_FIELDS = "number,title,url,author,createdAt,mergedAt,mergedBy,headRefOid,labels,state,reviews"
_WAY_OUT = f"Export with: gh pr list --state all --limit 100000 --json {_FIELDS}"
_MOST_REVIEWS = 100  # that `gh pr list` gives of one pull request
_GHOST = "ghost"


class _Named(Foreign):
    login: str | None = None
    name: str | None = None
    oid: str | None = None


def _login(person: _Named | None) -> str:
    return (person and person.login) or _GHOST


class _Review(Foreign):
    author: _Named | None = None
    state: Literal["APPROVED", "CHANGES_REQUESTED", "DISMISSED", "COMMENTED", "PENDING"]
    submittedAt: AwareDatetime | None
    commit: _Named | None
    body: str | None = None


class _PullRequest(Foreign):
    number: int
    url: str
    state: Literal["OPEN", "CLOSED", "MERGED"]
    createdAt: AwareDatetime
    mergedAt: AwareDatetime | None
    headRefOid: str
    reviews: list[_Review] | None
    author: _Named | None
    title: str = ""
    mergedBy: _Named | None = None
    labels: list[_Named] | None = None


class GitHub(Reader):
    signature = r'"(headRefOid|mergedAt)"\s*:|"url"\s*:\s*"[^"]*/pull/\d+"'
    policy = Policy(method="unanimous", min_reviewers=1, revisions=True, max_review_cycles=limits.EVENTS_PER_RUN)

    def items(self) -> Iterator[tuple[int, Any]]:
        cut = []
        with self.source.text() as file:
            for line, item in JsonStream(self.source.path, file, LONGEST_ITEM).items():
                if (
                    type(item) is dict
                    and type(reviews := item.get("reviews")) is list
                    and len(reviews) == _MOST_REVIEWS
                ):
                    cut.append(item.get("number"))
                yield line, item
        if cut:
            self.source.notices.append(
                f"gh pr list stops at {_MOST_REVIEWS} reviews, so later ones may be missing from {cut[:20]}. To have "
                f"them count, import into a new ledger, naming first the output of: gh pr view NUMBER --json {_FIELDS}"
            )

    def commands(self, item: Any) -> Read:
        pull = _PullRequest.of(item, _WAY_OUT)
        if not (address := re.search(r"([^/]+/[^/]+)/pull/\d+/?$", pull.url)):
            raise InvalidInput(f"url is {quoted(pull.url)}, which names no pull request. {_WAY_OUT}")
        reviews = [review for review in pull.reviews or () if review.state not in ("COMMENTED", "PENDING")]
        answers = sorted(map(_answer, reviews), key=lambda answer: answer.facts.get("occurred_at", ""))
        # Nobody can review their own pull request, so these would be two deleted accounts.
        is_two_ghosts = _login(pull.author) == _GHOST and any(_login(review.author) == _GHOST for review in reviews)
        labels = {as_id(label.name): "true" for label in pull.labels or () if label.name} | {"repository": address[1]}
        opening = terms(as_text(pull.title), {"change": None if is_two_ghosts else _login(pull.author)}, labels)
        said = [commands.at(pull.createdAt, opening), commands.open_round(1, pull.headRefOid), *answers]
        if pull.state != "OPEN":
            said.append(commands.close_round())
        if pull.state == "MERGED":
            if not pull.mergedAt:
                raise InvalidInput(f"Pull request {pull.number} is merged, and has no mergedAt. {_WAY_OUT}")
            merge = commands.record_release(artifact=pull.headRefOid, by=_login(pull.mergedBy))
            merge.facts["merged"] = True
            said.append(commands.at(pull.mergedAt, merge))
        return f"{address[1]}#{pull.number}", said

    def arrange(self, plan: Plan, rows: list[Placed]) -> None:
        by_revision(plan, rows)


def _answer(review: _Review) -> AnyCommand:
    if not review.submittedAt:
        raise InvalidInput(f"A review that is {review.state} has no submittedAt. {_WAY_OUT}")
    reviewer, commit = _login(review.author), (review.commit and review.commit.oid) or "(unknown commit)"
    answer: AnyCommand
    if review.state == "DISMISSED":
        answer = commands.record_review_error(
            reviewer, as_text(f"The review was dismissed. {review.body or ''}".strip())
        )
        untyped(answer.facts)["artifact"] = commit  # until it has its round
    else:
        verdict: Any = "pass" if review.state == "APPROVED" else "fail"
        decision = ReviewDecision(
            verdict=verdict, reviewer_agent_id=reviewer, artifact=commit, summary=as_text(review.body)
        )
        answer = commands.submit_review(decision)
    return commands.at(review.submittedAt, answer)
