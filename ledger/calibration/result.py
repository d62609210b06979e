"""What calibration found. Every figure is of rounds that the fit did not see, and comes with its counts."""

from dataclasses import dataclass
from typing import Literal

from ledger.protocol.models.policy import Policy
from ledger.results import Result

Advice = Literal["trust", "keep", "veto", "quorum", "drop"]  # The last three have no weight.


@dataclass(frozen=True)
class Rate(Result):
    count: int
    of: int
    rate: float | None

    @classmethod
    def among(cls, cases: list[bool]) -> "Rate":
        return cls(sum(cases), len(cases), sum(cases) / len(cases) if cases else None)


@dataclass(frozen=True)
class Member(Result):
    reviewer_agent_id: str
    weight: float
    advice: Advice
    accuracy: Rate
    cost: float | None  # of a call, on average


@dataclass(frozen=True)
class Calibration(Result):
    policy: Policy
    certified: bool
    annotated_runs: int
    annotated_rounds: int
    accuracy: Rate  # of the verdict that the score favours, vetoes included, whether or not a person is asked
    majority_accuracy: Rate
    best_member: str | None
    best_member_accuracy: Rate
    accuracy_on_best_members_rounds: Rate
    accepted: Rate  # of the runs, those that the policy accepts by itself
    false_accepts: Rate  # of those
    false_rejects: Rate  # of the runs that it rejects by itself
    left_to_people: Rate  # of the runs, those that it neither accepts nor rejects
    rejected_to_people: Rate  # and those that it rejects with no task to send back, or no rework left
    panel_size: float | None  # a round's reviewers, on average
    calls: float | None  # a round, in `review_loop` under this policy
    calls_if_stopping_early: float | None  # the same with `vetoes=[]` and `stop_early`
    call_rounds: int  # on which those two were tried
    accuracy_with_half_the_labels: Rate
    more_labels: int | None  # annotated runs that might certify the budget, or let more be accepted within it
    members: tuple[Member, ...]
    notes: tuple[str, ...]
