"""Applying an event to a run's state.

The state is changed in place: a copy for each event would make a run of thousands of reviews quadratic.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ledger.protocol.events import kinds
from ledger.protocol.events.facts import Blame, CheckFacts, ErrorFacts, ReviewFacts
from ledger.protocol.events.kinds import AnyEvent, EventType, ExceptionChange, untyped
from ledger.protocol.events.traits import MOVE_THE_STATUS
from ledger.protocol.models.policy import recorded_policy
from ledger.protocol.rules.exceptions import exception_changes, may_change_exceptions
from ledger.protocol.rules.issue_ids import DigestIds
from ledger.protocol.rules.issues import Issues
from ledger.protocol.rules.objections import objects, tasks_named
from ledger.protocol.rules.state import Acceptance, Agents, FailLabel, Rework, Round, RunState, Word, reassigned
from ledger.protocol.spelling import identity_of, looks
from ledger.protocol.times import END_OF_TIME
from ledger.protocol.versions import LATEST_RULES, RULES


def evolve(state: RunState, event: AnyEvent, micros: int = 0) -> Sequence[ExceptionChange]:
    """`micros` is when the event was recorded. Only a deadline depends on it.

    Returns the changes to the exceptions that the event implies, under rules that do not record them.
    """
    state.seq += 1
    state.now = micros
    if apply := _APPLY.get(event.type):
        apply(state, event)
    state.history.append(event)
    if event.type in MOVE_THE_STATUS and "status" in (facts := event.facts):
        if facts["status"] == "accepted":
            state.rounds[-1].acceptance = Acceptance(state.seq, facts.get("occurred_at"), state.reason)
            state.was_accepted = True
        state.status, state.reason = facts["status"], facts.get("reason")
        state.contested = "contested" in facts
        if state.status == "rework":
            state.cycles += "only_checks" not in facts
            state.outstanding_from = len(state.reworks)
    if state.rules.records_exceptions or not may_change_exceptions(state, event):
        return ()
    implied = exception_changes(state, event)
    for change in implied:
        _exception_changed(state, change)
    return implied


def implied_by(state: RunState, events: Sequence[AnyEvent]) -> dict[int, Sequence[ExceptionChange]]:
    """What `evolve` will return for these events, by their position. The state stays as it is."""
    if state.rules.records_exceptions or not any(may_change_exceptions(state, event) for event in events):
        return {}
    after = state.scratch(events[-1].facts.get("round"))
    return {position: implied for position, event in enumerate(events) if (implied := evolve(after, event))}


def _run_opened(state: RunState, event: kinds.RunOpened) -> None:
    state.rules = RULES[event.facts["rules_version"]]
    if not state.rules.numbered_issues:
        state.issues = Issues(DigestIds())
    state.policy = recorded_policy(event.facts["policy"])
    state.gate, state.gate_version = event.facts.get("gate"), event.facts.get("gate_version")
    state.is_spot_check = "spot_check" in event.facts
    state.tasks = state.first_tasks = event.facts.get("tasks", {})
    _assigned(state, state.tasks)
    state.required_checks = dict.fromkeys(state.policy.required_checks, 1)
    state.clock_started = state.now
    _met(state, state.policy.reviewers_named())


def _assigned(state: RunState, tasks: Agents) -> None:
    if tasks:
        state.agents |= {(task, looks(agent)) for task, agent in tasks.items() if agent}


def _met(state: RunState, reviewers: Iterable[str]) -> None:
    for reviewer in reviewers:
        state.spellings.setdefault(looks(reviewer), reviewer)


def _round_opened(state: RunState, event: kinds.RoundOpened) -> None:
    facts = event.facts
    panel = dict.fromkeys(facts.get("panel", ()))
    content_seq = state.rounds[-1].content_seq if "repeats" in facts else state.seq
    if state.status == "accepted" and state.rules.acceptance_renews_budget:
        state.cycles, state.budget_from = 0, len(state.rounds)
    state.issues.begin_round()
    state.rounds.append(
        Round(facts["round"], state.seq, content_seq, event, facts.get("artifact"), panel, panel.copy())
    )
    _met(state, panel)
    if "tasks" in facts:
        state.tasks = reassigned(state.tasks, event)
        _assigned(state, facts["tasks"])
    if "authors" in facts:
        state.authors |= set(map(looks, facts["authors"]))
    if state.status == "accepted" or state.reason == "approval_required" or "retries" in facts:
        state.clock_started = state.now


def _said(state: RunState, answer: kinds.ReviewSubmitted | kinds.CheckRecorded, is_objection: bool) -> None:
    round, word = state.rounds[answer.facts["round"] - 1], Word(state.seq, answer, is_objection)
    if is_objection or answer.facts["counted"]:
        round.words.append(word)
    if is_objection:
        named = answer.facts.get("artifact")
        round.disputed |= {named and identity_of(named)}
        if word.speaker not in state.ever_objected:
            state.ever_objected |= {word.speaker}


def _objection_ignored(state: RunState, answer: CheckFacts | ReviewFacts) -> None:
    state.contested |= "contested" in answer
    if state.rules.early_objections_contest:
        state.rounds[answer["round"] - 1].ignored_objection = True


def _check_recorded(state: RunState, event: kinds.CheckRecorded) -> None:
    facts = event.facts
    _said(state, event, not facts["passed"])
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
    _said(state, event, objects(facts, LATEST_RULES))
    if "replaces" in facts:
        place = list(round.votes).index(reviewer)
        round.shown_reviews = round.shown_reviews[:place] + round.shown_reviews[place + 1 :]
        state.issues.withdraw(round.votes.pop(reviewer)[1], state.policy)
        round.objectors.discard(reviewer)
    if "issues" in facts:
        state.issues.add(event, state.policy)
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
    state.rounds[-1].closing, state.rounds[-1].closed_at = event.facts, state.seq
    state.closed_rounds += 1
    for issue_id in event.facts.get("resolved_issue_ids", ()):
        state.issues.close(issue_id)


def _human_decided(state: RunState, event: kinds.HumanDecided) -> None:
    round, decision = state.rounds[-1], event.facts["decision"]
    round.approvals = round.approvals | {looks(event.facts["by"]): (state.seq, event)} if decision == "accept" else {}
    if decision in ("rework", "reject"):
        round.disputed |= {None}
    if decision in ("rework", "review_again"):
        state.clock_started = state.now


def _annotated(state: RunState, event: kinds.RunAnnotated) -> None:
    """A label replaces only that person's own. Those without a name are one person's."""
    facts = event.facts
    state.incident = facts.get("incident", state.incident)
    if "verdict" in facts:
        key = facts["round"], looks(facts.get("by", ""))
        state.fail_labels = state.fail_labels.copy()
        earlier = state.fail_labels.pop(key, None)
        if facts["verdict"] == "fail":
            incident = facts.get("incident", earlier.incident if earlier else None)
            since = facts.get("occurred_at", END_OF_TIME.isoformat())
            state.fail_labels[key] = FailLabel(state.seq, incident, min(since, earlier.since) if earlier else since)


def _exception_changed(state: RunState, event: ExceptionChange) -> None:
    state.shown_exceptions.pop(event.facts["id"], None)
    if event.type == "exception.raised":
        state.exceptions[event.facts["id"]] = event.facts
    else:
        del state.exceptions[event.facts["id"]]


def _exception_waived(state: RunState, event: kinds.ExceptionWaived) -> None:
    exception_id = event.facts["exception_id"]
    state.shown_exceptions.pop(exception_id, None)
    waivers = state.waivers.get(exception_id, {}) | {looks(event.facts["by"]): event}
    state.waivers = state.waivers | {exception_id: waivers}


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
        round.shown_checks = round.shown_reviews = round.shown_errors = ()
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
    "run.annotated": _annotated,
    "exception.raised": _exception_changed,
    "exception.withdrawn": _exception_changed,
    "exception.waived": _exception_waived,
    "text.redacted": _text_redacted,
}
