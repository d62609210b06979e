"""Opening a run, and its rounds."""

from ledger.errors import Conflict, WrongRound
from ledger.protocol.events import kinds
from ledger.protocol.events.facts import RoundFacts
from ledger.protocol.events.kinds import AnyEvent, event_for
from ledger.protocol.fields import quoted
from ledger.protocol.models.outcomes import Reason
from ledger.protocol.models.policy import recorded_policy
from ledger.protocol.rules.state import RunState
from ledger.protocol.rules.stopping import draw_by_id
from ledger.protocol.spelling import require_one_spelling
from ledger.protocol.versions import RULES

Events = list[AnyEvent]


def open_run(state: RunState, command: kinds.OpenRun) -> Events:
    if state.seq:
        raise Conflict(
            f"Run {state.run_id!r} is already open on other terms (objective, tasks, policy, gate, labels or time). "
            "Nothing was written. Open a run before its first review, or use a new run id."
        )
    policy, rules = recorded_policy(command.facts["policy"]), RULES[command.facts["rules_version"]]
    if rules.one_spelling:
        require_one_spelling(policy.reviewers_named(), {})
    if rules.method_must_fit:
        policy.require_method_fits()
    opened = event_for(command)
    draw = opened.facts.pop("draw", 0.0)
    if policy.spot_check and (draw if rules.draws_spot_checks else draw_by_id(state.run_id)) < policy.spot_check:
        opened.facts["spot_check"] = True
    opened.facts.update({"status": "reviewing", "total_tasks": len(command.facts.get("tasks", ()))})
    return [opened]


_ROUNDS_NEED = (
    "A round opens only after a rework, and that takes a rejection that names a task, as in affected_tasks. "
    "Under Policy(revisions=True), a new artifact opens one too."
)
_REVISIONS_NEED = (
    "Without a rework, the next round needs a new artifact, in a run that has not failed, stalled or run out of "
    "reworks or time. If closing the open round would end it so, call close_round."
)
_RUN_OUT: frozenset[Reason] = frozenset({"budget_exhausted", "no_improvement", "deadline"})
LACKED_ANSWERS: frozenset[Reason] = frozenset({"checks_missing", "no_quorum", "panel_incomplete"})
_RETRY = " To hold this round again, name the same artifact and keep its panel."


def _may_be_revised(state: RunState, opening: RoundFacts) -> bool:
    return (
        state.is_revised_by(opening) and state.status in ("accepted", "human_review") and state.reason not in _RUN_OUT
    )


def _may_be_retried(state: RunState) -> bool:
    """Whether the latest round waits for a person although no reviewer objected in it."""
    if not (state.rules.retries_rounds and state.status == "human_review" and state.rounds):
        return False
    round = state.rounds[-1]
    if not round.closing or round.closing.get("reason") != state.reason:
        return False
    return "only_checks" in round.closing or (state.reason in LACKED_ANSWERS and not round.disputed)


def _is_retried_by(state: RunState, opening: RoundFacts) -> bool:
    return (
        _may_be_retried(state)
        and opening.get("artifact") == state.artifact
        and state.rounds[-1].panel.keys() <= set(opening.get("panel", ()))
    )


def open_round(state: RunState, command: kinds.OpenRound) -> Events:
    number, opened = command.facts["round"], len(state.rounds)
    if number <= opened:
        raise Conflict(
            f"Round {number} of run {state.run_id!r} is already open on other terms (artifact, panel, "
            "tasks, authors, content or time). Nothing was written. Open a round before its first review, and again "
            "only on the same terms."
        )
    is_retry = _is_retried_by(state, command.facts)
    may_follow = not opened or state.status == "rework" or is_retry or _may_be_revised(state, command.facts)
    if number > opened + 1 or not may_follow:
        raise WrongRound(
            f"Round {number} of run {state.run_id!r} cannot open: round {state.round} leaves the run with status "
            f"{state.status!r}{f' ({state.reason})' if state.reason else ''}. Nothing was written. "
            + (_REVISIONS_NEED if state.policy.revisions else _ROUNDS_NEED)
            + (_RETRY if _may_be_retried(state) else "")
        )
    if state.policy.panel and set(state.policy.panel) != set(command.facts.get("panel", ())):
        raise Conflict(
            f"The policy of run {state.run_id!r} has the panel {quoted(list(state.policy.panel))} for every round, and "
            f"round {number} names {quoted(command.facts.get('panel'))}. Nothing was written. Leave the panel out."
        )
    state.require_one_spelling(command.facts.get("panel", ()))
    opening = event_for(command)
    if opened:
        opening.facts["status"] = "reviewing"
    if is_retry:
        opening.facts["retries"] = opened
    if "tasks" in command.facts:
        opening.facts["total_tasks"] = len(state.tasks | command.facts["tasks"])
    return [opening]
