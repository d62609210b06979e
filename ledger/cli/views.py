"""The audit results as a terminal shows them."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from ledger.cli.output import say, say_json, table
from ledger.numbers import counted, share
from ledger.protocol.limits import EVENTS_PER_RUN

if TYPE_CHECKING:
    from ledger.integrity.replay import Replay
    from ledger.integrity.verify import Verification
    from ledger.protocol.events.kinds import RecordedEvent
    from ledger.protocol.models.outcomes import RunException
    from ledger.protocol.step import Step
    from ledger.reports.explain import Explanation, RoundStory
    from ledger.reports.what_if import WhatIf
    from ledger.results import Result

R = TypeVar("R", bound="Result")

_LINES_PER_PART = 8  # so that a large panel still fits a screen


def show(result: R, as_json: bool, view: Callable[[R], None]) -> None:
    if as_json:
        say_json(result.to_dict())
    else:
        view(result)


def standing(step: "Step", ignored: Sequence["RecordedEvent"] = ()) -> None:
    from ledger.reports.wording import plain

    say(f"Run {step.run_id}: {step.status}{', contested' * step.contested}", step.status)
    if step.reason:
        say(f"Why: {plain(step.reason)} ({step.reason})")
    if step.opened:
        say(f"Round {step.round}{f', {step.artifact}' if step.artifact else ''}", fit=True)
    reviews = sorted(step.reviews, key=lambda review: review.verdict)  # Objections come first.
    for lines in (
        [(f"check {check.criterion} FAILED", check.detail) for check in step.checks if not check.passed],
        [(f"{review.reviewer_agent_id}: {review.verdict}", review.summary) for review in reviews],
        [(f"{error.reviewer_agent_id}: no vote", error.error) for error in step.errors if error.final],
        [(f"open issue {issue.criterion}", issue.subject) for issue in step.open_issues],
    ):
        for line in lines[:_LINES_PER_PART]:
            say(f"  {'; '.join(filter(None, line))}", fit=True)
        if len(lines) > _LINES_PER_PART:
            say(f"  and {len(lines) - _LINES_PER_PART:,} more; see --json")
    if step.retried:
        say(f"Voted, but also had a failed try: {', '.join(step.retried)}", fit=True)
    if step.approved_by and step.status == "human_review":
        say(f"Accepted so far by: {', '.join(step.approved_by)}", fit=True)
    _events("Ignored", ignored)
    _exceptions(step.exceptions)
    for heading, names in (("Waiting for", step.waiting_for), ("To rework", [r.target_task_id for r in step.reworks])):
        if names:
            say(f"{heading}: {', '.join(names)}", fit=True)
    if step.url:
        say(step.url)


def _exceptions(exceptions: Sequence["RunException"]) -> None:
    """All of them, since a waiver needs the id. Those that block come first."""
    from ledger.reports.wording import standing_of

    if exceptions:
        say("Exceptions")
    for exception in sorted(exceptions, key=lambda exception: not exception.blocks):
        said = "; ".join(filter(None, (exception.detail[:300], standing_of(exception))))
        say(f"  {exception.id}  {said}", "alarm" if exception.blocks else None)


def recorded(step: "Step") -> None:
    said = "Recorded" if step.events else "Nothing new to record"
    say(f"{said}{f', and not counted ({step.uncounted_reason})' if step.uncounted_reason else ''}.")
    standing(step)
    _events("Shipped", [event for event in step.events if event.type == "run.released"])


def timeline(replay: "Replay") -> None:
    from ledger.reports.wording import describe

    events = replay.events
    say(f"Run {replay.run_id}: {replay.status}", replay.status)
    day = None
    for event in events:
        if day != (day := event.occurred_at.date()):
            say(f"{day} UTC")
        differences = [difference for difference in replay.differences if difference.seq == event.seq]
        mark = "DIFFERS" if differences else "same"
        say(f"{event.seq:>4} {event.occurred_at:%H:%M:%S} {mark:<7} {event.type:<21} {describe(event)}", fit=True)
        for difference in differences:
            say(f"     {difference}", "alarm")
    if replay.redacted:
        say("The run was redacted, so categories that came from its text are taken as recorded.")
    if replay.matches:
        say(f"Recorded and recomputed agree on all {counted(len(events), 'event')}.")
    else:
        say(f"{counted(len(replay.differences), 'difference')} between recorded and recomputed.", "alarm")


def replays(result: "Verification") -> None:
    for difference in result.differences:
        say(str(difference))
    size = f"{counted(result.runs, 'run')} and {counted(result.events, 'event')}"
    if result.ok and not result.runs:
        say("The ledger holds no run, so there was nothing to check.", "rework")
    elif result.ok:
        say(f"No difference in {size}.", "accepted")
    else:
        unlisted = result.difference_count - len(result.differences)
        more = f"; {unlisted:,} are not listed" if unlisted else ""
        say(f"{counted(result.difference_count, 'difference')} in {size}{more}.", "alarm")


def verification(result: "Verification") -> None:
    replays(result)
    if result.differences and all(difference.kind == "projection" for difference in result.differences):
        say("Only projections differ. Check against a checkpoint that no events were removed, then run rebuild.")
    if result.heads_checked is None:
        say("Removed tails and removed runs were not checked: that takes a --checkpoint FILE that holds them.")
    else:
        taken = f" of {result.checkpoint_taken_at:%Y-%m-%d %H:%M:%S %Z}" if result.checkpoint_taken_at else ""
        say(f"Checked against the checkpoint{taken}: {counted(result.heads_checked, 'run')}.")


def flips(result: "WhatIf") -> None:
    def outcome(status: str, reason: str | None) -> str:
        return f"{status} ({reason})" if reason else status

    if result.flips:
        rows = (
            (
                f.run_id,
                f.round,
                outcome(f.recorded, f.recorded_reason),
                outcome(f.would_be, f.would_be_reason),
                f.effect,
            )
            for f in result.flips
        )
        table(("run", "round", "recorded", "would be", "effect"), rows)
    unknown = sum(flip.effect is None for flip in result.flips)
    say(
        f"{len(result.flips):,} of {counted(result.runs, 'run')} would flip: {result.better:,} for the better, "
        f"{result.worse:,} for the worse, {unknown:,} not annotated."
    )
    if not result.before.rounds:
        return say("No decided round is annotated, so accuracy is not known.")
    sides = (("as recorded", result.before), ("would be", result.after))
    rows_of_sides = [(n, share(s.correct, s.rounds), share(s.false_accepts or 0, s.should_fail)) for n, s in sides]
    table(("annotated rounds", "accuracy", "false accepts"), rows_of_sides)


def _events(heading: str, events: Sequence["RecordedEvent"], indent: str = "  ") -> None:
    from ledger.reports.wording import describe

    if events and heading:
        say(heading)
    for event in events[:_LINES_PER_PART]:
        superseded = "(superseded) " * (heading == "Ignored" and event.facts["counted"])
        when = f"{event.occurred_at:%Y-%m-%d} " if heading and "occurred_at" in event.facts else ""
        say(f"{indent}{when}{superseded}{describe(event)}", fit=True)
    if len(events) > _LINES_PER_PART:
        say(f"{indent}and {len(events) - _LINES_PER_PART:,} more; see replay, or --json")


def _round(round: "RoundStory", is_history: bool) -> None:
    from ledger.reports.wording import why

    when = f", {round.opened_at:%Y-%m-%d %H:%M} UTC" if is_history else ""
    say(f"Round {round.number}{f', {round.artifact}' if round.artifact else ''}{when}", fit=True)
    _events("", sorted(round.checks, key=lambda event: event.facts["passed"]))
    _events("", sorted(round.votes, key=lambda event: event.facts["verdict"]))  # Objections come first.
    _events("", round.errors)
    for event in round.outcomes:
        say(f"  => {event.facts.get('status', 'human_review')}: {why(event)}", fit=True)
    _events("", round.reworks, "  => rework ")


def explanation(story: "Explanation") -> None:
    say(f"Run {story.run_id}: {story.status.upper()}{', CONTESTED' * story.contested}", story.status)
    say(f"Why: {story.why}")
    for difference in story.differences[:_LINES_PER_PART]:
        say(f"THE RECORD WAS ALTERED: {difference}", "alarm")
    if story.objective:
        say(f"Objective: {story.objective}", fit=True)
    if story.gate:
        say(f"Gate: {story.gate}, version {story.gate_version}", fit=True)
    policy = story.policy
    options = [name for name in ("require_human", "revisions", "stop_early", "self_approval") if policy[name]]
    if policy["approvals"] > 1:
        options.append(f"{policy['approvals']} approvals")
    if policy["vetoes"] is not None:
        options.append(f"vetoes for {', '.join(policy['vetoes']) or 'nobody'}")
    cycles = policy["max_review_cycles"]
    say(
        f"Policy: {policy['method']}, at least {counted(policy['min_reviewers'], 'reviewer')}, "
        f"{'the full panel, ' * policy['require_full_panel']}"
        f"{'any number of reworks' if cycles >= EVENTS_PER_RUN else 'up to ' + counted(cycles, 'rework')}"
        f"{''.join(f', {option}' for option in options)}; rules {story.rules_version}"
    )
    say()
    for round in story.rounds:
        _round(round, is_history=round.opened_at.date() != story.as_of.date())
    for issue in [issue for issue in story.issues if issue.open][:_LINES_PER_PART]:
        say(f"Open issue {issue.id} from {issue.raised_by}: {issue.criterion} {issue.subject}", fit=True)
    _events("Ignored", story.ignored)
    _exceptions(story.exceptions)
    _events("Waived", story.waivers)
    _events("Shipped", story.releases)
    if not story.releases:
        say("Shipped: no release was recorded")
    _events("In hindsight", story.annotations)
    _events("Redacted", story.redactions)
    _events(f"Came later than event {story.as_of_seq}", story.later)
    if not story.differences:
        say(
            f"As of event {story.as_of_seq}, {story.as_of:%Y-%m-%d %H:%M:%S} UTC. The chain is whole and replay agrees."
        )
