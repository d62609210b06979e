"""Closing a round: the table of outcomes."""

from collections.abc import Collection
from typing import Literal

from ledger.protocol.events.facts import ClosingFacts, present
from ledger.protocol.events.kinds import AnyEvent, Disagreed, Event, RoundClosed
from ledger.protocol.models.outcomes import Reason, Status
from ledger.protocol.rules.arbitration import Tally
from ledger.protocol.rules.authorship import self_reviewed
from ledger.protocol.rules.last_words import unheard
from ledger.protocol.rules.objections import objects, rejects, targets_of
from ledger.protocol.rules.rework import rework_after_vote, usable_targets
from ledger.protocol.rules.state import Round, RunState


class Closing:
    """What the open round comes to if it closes now, without the `skipped` seats."""

    def __init__(self, state: RunState, skipped: Collection[str] = ()) -> None:
        self._state, self._skipped = state, skipped
        self._round = round = state.rounds[-1]
        self._ballots = ballots = [review.facts for _, review in round.votes.values()]
        self.tally = Tally(ballots, state.policy, state.rules)
        self.has_quorum = len(ballots) >= state.policy.min_reviewers
        self.failed_checks = round.failed_checks()
        self._failed_criteria = list(dict.fromkeys(check.facts["criterion"] for check in self.failed_checks))
        self._missing_checks = state.missing_checks()
        self._absent_vetoes = state.absent_vetoes(round)
        absent = [seat for seat in round.panel if seat not in round.votes and seat not in skipped]
        self._missing = list(dict.fromkeys(absent + self._absent_vetoes))
        self._resolved = state.issues.resolved_by(ballots, round.number)
        self._open_blocking = state.issues.blocking_without(self._resolved)

    def targets(self) -> list[str]:
        named = [task for check in self.failed_checks for task in check.facts.get("affected_tasks", ())]
        return usable_targets(self._state, named + targets_of(self._ballots, self._state.rules))

    def _doubt_or_rejection(self) -> Reason | Literal["rejected"] | None:
        """The first that applies. None accepts."""
        if self.failed_checks:
            return "rejected"
        if self._missing_checks:
            return "checks_missing"
        if not self.has_quorum:
            return "no_quorum"
        if self.tally.rejects:
            return "rejected"
        if self.tally.result == "uncalibrated" or self.tally.result == "uncertain":
            return self.tally.result
        return self.doubt()

    def outcome(self) -> tuple[Status, Reason | None, int | None]:
        """With the number of blockers, if it rejects."""
        if (doubt := self._doubt_or_rejection()) != "rejected":
            return "human_review" if doubt else "accepted", doubt, None
        criteria = {criterion for vote in self._ballots for criterion in vote.get("failed_criteria", ())}
        blockers = len(self._failed_criteria) + self._open_blocking + len(criteria)
        return *_after_rejection(self._state, self.targets(), blockers, self._only_checks_failed()), blockers

    def _only_checks_failed(self) -> bool:
        """Where any push is a round, a broken build or a flaky test is no reason to give up on the work."""
        state = self._state
        if not (self.failed_checks and state.policy.revisions and state.rules.retries_rounds):
            return False
        return not self._round.objectors and not any(objects(vote, state.rules) for vote in self._ballots)

    def events(self) -> list[AnyEvent]:
        state, round = self._state, self._round
        status, reason, blockers = self.outcome()
        closing = ClosingFacts(
            round=round.number,
            artifact=round.artifact,
            status=status,
            reason=reason,
            verdict=self.tally.verdict() if self.has_quorum else None,
            review_seqs=[seq for seq, _ in round.votes.values()],
            missing_reviewers=self._missing,
            skipped_reviewers=list(self._skipped),
            failed_checks=self._failed_criteria,
            missing_checks=self._missing_checks,
            resolved_issue_ids=self._resolved,
            blockers=blockers,
        )
        if self._only_checks_failed():
            closing["only_checks"] = True
        if status == "accepted" and round.ignored_objection:
            closing["contested"] = True
        if status == "accepted":
            closing["unheard"] = unheard(state)
        closed: RoundClosed = Event("round.closed", present(closing), {})
        split = self._disagreement()
        events: list[AnyEvent] = [*split, closed]
        if status == "rework":
            reviews = [review for _, review in round.votes.values()]
            events += rework_after_vote(state, self.targets(), reviews, self.failed_checks, bool(split))
        return events

    def _disagreement(self) -> list[Disagreed]:
        passed, failed = self.tally.passes.reviewers, self.tally.fails.reviewers
        if not passed or not failed:
            return []
        return [Event("review.disagreement", {"round": self._round.number, "passed": passed, "failed": failed}, {})]

    def doubt(self) -> Reason | None:
        """Why a vote that would accept still needs a person."""
        state, round = self._state, self._round
        if self._absent_vetoes or (self._missing and state.policy.require_full_panel):
            return "panel_incomplete"
        if round.objectors or self.tally.conflicted:
            return "conflicting_review"
        if self._open_blocking:
            return "unresolved_issues"
        if _was_rejected_before(state, round.artifact):
            return "rejected_before"
        if state.rules.authors_cannot_accept and not state.policy.self_approval and self_reviewed(state, round):
            return "self_reviewed"
        return "approval_required" if state.policy.require_human else None


def _was_rejected_before(state: RunState, artifact: str | None) -> bool:
    if artifact is None:
        return state.rules.remembers_objections and _repeats_a_disputed_round(state)
    if state.rules.remembers_objections:
        return any(round.disputed and round.disputes(artifact) for round in state.rounds[:-1])
    return any(round.artifact == artifact and _rejected(state, round) for round in state.rounds[:-1])


def _repeats_a_disputed_round(state: RunState) -> bool:
    """A round that is held again is about the same work, although neither names it."""
    round = state.rounds[-1]
    while earlier := round.opening.facts.get("repeats") or round.opening.facts.get("retries"):
        if None in (round := state.rounds[earlier - 1]).disputed:
            return True
    return False


def _rejected(state: RunState, round: Round) -> bool:
    """Whatever its outcome: a round that went to a person for want of a check or a quorum may have objected too."""
    if round.failed_checks():
        return True
    ballots = [review.facts for _, review in round.votes.values()]
    if round.closing and "verdict" in round.closing:
        return Tally(ballots, state.policy, state.rules).rejects
    return any(map(rejects, ballots))


def _after_rejection(
    state: RunState, targets: list[str], blockers: int, only_checks: bool
) -> tuple[Status, Reason | None]:
    policy = state.policy
    if not targets:
        return "human_review", "no_rework_target"
    if only_checks:
        return "rework", None
    if state.cycles >= policy.max_review_cycles:
        return policy.on_exhausted, "budget_exhausted"
    # Nothing was meant to improve between a round and its repetition.
    rounds = state.rounds[state.budget_from :]
    repeated = {round.opening.facts.get("repeats") or round.opening.facts.get("retries") for round in rounds}
    earlier = [
        round for round in rounds[:-1] if round.number not in repeated and "only_checks" not in (round.closing or ())
    ]
    unchanged = state.artifact and any(round.artifact == state.artifact for round in earlier)
    if unchanged or _rounds_without_a_new_low(earlier, blockers) >= policy.patience:
        return policy.on_exhausted, "no_improvement"
    return "rework", None


def _rounds_without_a_new_low(earlier: list[Round], blockers: int) -> int:
    if not blockers:
        return 0
    counts = [*filter(None, (round.closing.get("blockers") for round in earlier if round.closing)), blockers]
    return len(counts) - 1 - counts.index(min(counts))
