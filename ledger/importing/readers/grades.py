"""Grades: how one becomes a vote, and what the readers of evaluation logs share."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from ledger.errors import Conflict, InvalidInput
from ledger.importing.by_round import by_round
from ledger.importing.places import Placed
from ledger.importing.plan import Plan
from ledger.importing.readers.foreign import as_id, as_text, terms
from ledger.importing.readers.reader import Read, Reader
from ledger.protocol import commands
from ledger.protocol.events.kinds import AnyCommand
from ledger.protocol.fields import Verdict, quoted
from ledger.protocol.loose.values import quantity
from ledger.protocol.loose.verdicts import verdict_of
from ledger.protocol.models.policy import Policy
from ledger.protocol.models.reviews import ReviewDecision


def score_in(name: str, grade: object) -> float | None:
    number = quantity(name, grade, may_be_large=True)
    return float(number) if type(number) in (int, float) and abs(number) < 1e300 else None


def verdict_for(name: str, score: float, pass_at: float | None) -> Verdict:
    if pass_at is None:
        raise InvalidInput(
            f"{name} is {score:g}, which is a score and no verdict. Give the lowest score that passes, as in "
            "--pass-at 0.5."
        )
    return "pass" if score >= pass_at else "fail"


def require_same_votes(plan: Plan, rows: list[Placed], whatever_the_score: bool = False) -> None:
    """A vote cannot be taken back, so a file that would rewrite one is refused, and not stored as late."""
    state = plan.state
    for plan.place, row in rows if state.rounds else ():
        if row.type == "review.submitted" and (number := row.facts.get("round", 1)) <= len(state.rounds):
            _, vote = state.rounds[number - 1].votes.get(row.facts["reviewer_agent_id"], (0, None))
            if not vote or vote.facts["verdict"] == row.facts["verdict"]:
                continue
            said = f"Run {state.run_id!r} has a {vote.facts['verdict']} by {row.facts['reviewer_agent_id']!r} already"
            if "score" in row.facts and vote.facts.get("score") == row.facts["score"] and "supersedes" not in row.facts:
                raise Conflict(f"{said}, for the same score. Keep its --pass-at, or use another ledger.")
            if whatever_the_score:
                raise Conflict(f"{said}. Rows are numbered by the file's name, so rename it, or give it a run_id.")


class Graded(Reader):
    """A log in which each output was graded once. Nobody will rework it, so one that is rejected has failed."""

    policy = Policy(method="unanimous", min_reviewers=1, max_review_cycles=0, on_exhausted="failed")

    def arrange(self, plan: Plan, rows: list[Placed]) -> None:
        require_same_votes(plan, rows)
        by_round(plan, rows, may_sort=False)

    def answer(self, grader: str, grade: object, why: object, when: datetime | None, **fields: Any) -> AnyCommand:
        """A vote. Without a grade it is an error, and `why` says what went wrong."""
        grader, verdict = as_id(grader), verdict_of(grade)
        if not verdict and (score := score_in(grader, grade)) is not None:
            verdict, fields["score"] = verdict_for(quoted(grader), score, self.options.pass_at), score
        if verdict:
            review = ReviewDecision(verdict=verdict, reviewer_agent_id=grader, summary=as_text(why), **fields)
            return commands.at(when, commands.submit_review(review, 1))
        is_absent = grade is None or grade != grade
        said = as_text(why) or "There is no grade." if is_absent else as_text(f"The grade is no verdict: {grade}")
        return commands.at(when, commands.record_review_error(grader, said, 1))

    def run(
        self,
        run_id: str,
        asked: object,
        output: object,
        model: str | None,
        labels: Mapping[str, str | None],
        when: datetime | None,
        answers: Sequence[AnyCommand],
    ) -> Read:
        """Its graders are its panel. An output that has none yet is left without a round."""
        known = {name: as_text(value) for name, value in labels.items() if value}
        opened = [commands.at(when, terms(as_text(asked), {"output": model and as_id(model)}, known))]
        if panel := list(dict.fromkeys(answer.facts.get("reviewer_agent_id", "") for answer in answers)):
            opened.append(commands.at(when, commands.open_round(1, panel=panel, content=as_text(output))))
        return as_id(run_id), [*opened, *answers]
