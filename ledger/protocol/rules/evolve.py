"""Applying an event to a run's state.

The state is changed in place: a copy for each event would make a run of thousands of reviews quadratic.
"""

from collections.abc import Callable, Iterable
from typing import Any

from ledger.protocol.events import kinds
from ledger.protocol.events.facts import Blame, CheckFacts, ErrorFacts, ReviewFacts
from ledger.protocol.events.kinds import AnyEvent, EventType, untyped
from ledger.protocol.events.traits import MOVE_THE_STATUS
from ledger.protocol.models.policy import recorded_policy
from ledger.protocol.rules.issue_ids import DigestIds
from ledger.protocol.rules.issues import Issues
from ledger.protocol.rules.objections import objects, tasks_named
from ledger.protocol.rules.spelling import looks
from ledger.protocol.rules.state import Rework, Round, RunState, reassigned
from ledger.protocol.versions import RULES


def evolve(state: RunState, event: AnyEvent, micros: int = 0) -> None:
    """`micros` is when the event was recorded. Only a deadline depends on it."""
    state.seq += 1
    state.now = micros
    if apply := _APPLY.get(event.type):
        apply(state, event)
    state.history.append(event)
    if event.type in MOVE_THE_STATUS and "status" in (facts := event.facts):
        state.status, state.reason = facts["status"], facts.get("reason")
        state.contested, state.status_since = "contested" in facts, facts.get("occurred_at")
        if state.status == "rework":
            state.cycles += 1
            state.outstanding_from = len(state.reworks)


def _run_opened(state: RunState, event: kinds.RunOpened) -> None:
    state.rules = RULES[event.facts["rules_version"]]
    if not state.rules.numbered_issues:
        state.issues = Issues(DigestIds())
    state.policy = recorded_policy(event.facts["policy"])
    state.is_spot_check = "spot_check" in event.facts
    state.tasks = state.first_tasks = event.facts.get("tasks", {})
    state.required_checks = dict.fromkeys(state.policy.required_checks, 1)
    state.clock_started = state.now
    _met(state, state.policy.reviewers_named())


def _met(state: RunState, reviewers: Iterable[str]) -> None:
    for reviewer in reviewers:
        state.spellings.setdefault(looks(reviewer), reviewer)


def _round_opened(state: RunState, event: kinds.RoundOpened) -> None:
    facts = event.facts
    panel = dict.fromkeys(facts.get("panel", ()))
    content_seq = state.rounds[-1].content_seq if "repeats" in facts else state.seq
    carried = state.issues.open.copy()
    state.rounds.append(
        Round(facts["round"], state.seq, content_seq, event, facts.get("artifact"), panel, panel.copy(), carried)
    )
    _met(state, panel)
    if "tasks" in facts:
        state.tasks = reassigned(state.tasks, event)
    if state.status == "accepted" or state.reason == "approval_required":
        state.clock_started = state.now


def _objection_ignored(state: RunState, answer: CheckFacts | ReviewFacts) -> None:
    state.contested |= "contested" in answer
    if state.rules.early_objections_contest:
        state.rounds[answer["round"] - 1].ignored_objection = True


def _check_recorded(state: RunState, event: kinds.CheckRecorded) -> None:
    facts = event.facts
    if facts["counted"]:
        state.rounds[-1].checks.append(event)
        state.rounds[-1].named_tasks |= set(tasks_named(event, state.rules))
    elif not facts["passed"]:
        _objection_ignored(state, facts)
    if not facts["passed"]:
        state.required_checks.setdefault(facts["criterion"], facts["round"] + 1)


def _review_submitted(state: RunState, event: kinds.ReviewSubmitted) -> None:
    facts = event.facts
    reviewer = facts["reviewer_agent_id"]
    round = state.rounds[facts["round"] - 1]
    _heard(state, facts)
    if "replaces" in facts:
        place = list(round.votes).index(reviewer)
        round.shown_reviews = round.shown_reviews[:place] + round.shown_reviews[place + 1 :]
        state.issues.withdraw(round.votes.pop(reviewer)[1])
        round.objectors.discard(reviewer)
    if "issues" in facts:
        state.issues.add(event)
    if not facts["counted"]:
        if objects(facts, state.rules):
            round.last_words[reviewer] = event
            if facts["uncounted_reason"] != "duplicate":
                _objection_ignored(state, facts)
            elif state.policy.holds_veto(reviewer) or not objects(round.votes[reviewer][1].facts, state.rules):
                round.objectors.add(reviewer)
        return
    round.last_words[reviewer] = event
    round.votes[reviewer] = (state.seq, event)
    round.unanswered.pop(reviewer, None)
    if named := tasks_named(event, state.rules):
        round.named_tasks |= set(named)
    if round.artifact is None:
        round.artifact = facts.get("artifact")


def _heard(state: RunState, answer: ReviewFacts | ErrorFacts) -> None:
    reviewer = answer["reviewer_agent_id"]
    state.heard_from.add((reviewer, answer["round"]))
    _met(state, (reviewer,))


def _review_errored(state: RunState, event: kinds.ReviewErrored) -> None:
    _heard(state, event.facts)
    state.rounds[event.facts["round"] - 1].errors.append(event)
    if event.facts["counted"]:
        state.rounds[-1].unanswered.pop(event.facts["reviewer_agent_id"], None)


def _round_closed(state: RunState, event: kinds.RoundClosed) -> None:
    state.rounds[-1].closing = event.facts
    state.closed_rounds += 1
    for issue_id in event.facts.get("resolved_issue_ids", ()):
        state.issues.close(issue_id)


def _human_decided(state: RunState, event: kinds.HumanDecided) -> None:
    if event.facts["decision"] in ("rework", "review_again"):
        state.clock_started = state.now


def _rework_attributed(state: RunState, event: kinds.ReworkAttributed) -> None:
    facts = event.facts
    blame = Blame(
        root_cause=facts["root_cause"],
        source_task_id=facts["source_task_id"],
        introduced_by_agent_id=facts.get("introduced_by_agent_id"),
    )
    state.reworks.append(Rework(state.seq, event, blame))


def _rework_reattributed(state: RunState, event: kinds.ReworkReattributed) -> None:
    for rework in state.reworks:
        if rework.seq == event.facts["corrects"]:
            rework.blame = event.facts["attribution"]


def _text_redacted(state: RunState, event: kinds.TextRedacted) -> None:
    for earlier in state.history:
        untyped(earlier.prose).clear()
    for round in state.rounds:
        round.shown_verdict = None
        round.shown_checks = round.shown_carried = round.shown_reviews = round.shown_errors = ()
    state.issues.forget_text()
    state.redeliveries = {}
    state.indexed = 0
    state.redacted_at = state.seq


_APPLY: dict[EventType, Callable[[RunState, Any], None]] = {
    "run.opened": _run_opened,
    "round.opened": _round_opened,
    "check.recorded": _check_recorded,
    "review.submitted": _review_submitted,
    "review.errored": _review_errored,
    "round.closed": _round_closed,
    "human.decided": _human_decided,
    "rework.attributed": _rework_attributed,
    "rework.reattributed": _rework_reattributed,
    "text.redacted": _text_redacted,
}
