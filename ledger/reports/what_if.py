"""Finding the runs that another policy, or other rules, would have flipped. Nothing is written."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Literal, cast

from ledger.errors import InvalidInput
from ledger.protocol.events.kinds import AnyEvent
from ledger.protocol.events.traits import MOVE_THE_STATUS, is_outcome
from ledger.protocol.fields import check_id, quoted
from ledger.protocol.gate_streams import gate_of
from ledger.protocol.models.outcomes import Reason, Status, panel_accepted
from ledger.protocol.models.policy import Method, Policy
from ledger.protocol.rules.replay import blame
from ledger.protocol.versions import RULES
from ledger.reports.alternative import Alternative, Change, reviewers_in
from ledger.results import Result
from ledger.store.records import Record, by_run, event_of, records

Effect = Literal["better", "worse", "same"]


@dataclass(frozen=True, slots=True)
class Flip(Result):
    """The first round of a run that would have ended otherwise. What followed it would not have happened."""

    run_id: str
    round: int
    recorded: Status
    recorded_reason: Reason | None
    would_be: Status
    would_be_reason: Reason | None
    effect: Effect | None  # against the round's annotated verdict, if it has one


@dataclass(frozen=True)
class Accuracy(Result):
    """Over the annotated rounds that have an outcome both ways. It is the panel's: a doubt counts as not accepted."""

    rounds: int
    correct: int
    accuracy: float | None
    should_fail: int
    false_accepts: int | None


@dataclass(frozen=True)
class WhatIf(Result):
    runs: int
    better: int
    worse: int
    flips: tuple[Flip, ...]
    before: Accuracy
    after: Accuracy


def change_of(
    policy: Policy | None, method: Method | None, without_reviewer: str | Iterable[str], rules: int | None
) -> Change:
    if not isinstance(policy, Policy | None):
        raise InvalidInput(f"policy is a {type(policy).__name__}, but should be a Policy.")
    fields = policy.model_dump(mode="json", exclude_unset=True) if policy else {}
    if method is not None:
        fields["method"] = (policy or Policy()).model_copy(update={"method": method}).method
    if rules is not None and (type(rules) is not int or rules not in RULES):
        raise InvalidInput(f"rules is {quoted(rules)}, but should be one of {sorted(RULES)}.")
    names = [without_reviewer] if isinstance(without_reviewer, str) else without_reviewer
    change = Change(fields, frozenset(check_id("without_reviewer", name) for name in names), rules)
    if policy is None and not (change.policy or change.without or rules):
        raise InvalidInput("What if what? Give a method, a policy, a version of the rules, or a reviewer to leave out.")
    return change


@dataclass
class Partial:
    runs: int = 0
    events: int = 0
    flips: list[Flip] = field(default_factory=list)
    met: set[str] = field(default_factory=set)  # of the reviewers that the change names
    methods: set[str] = field(default_factory=set)  # under the change
    # How many rounds: by whether they should pass, were accepted, and would be.
    judged: Counter[tuple[bool, bool, bool]] = field(default_factory=Counter)


def what_if_rows(change: Change, rows: Sequence[Sequence[object]]) -> Partial:
    part, named = Partial(events=len(rows)), change.named | change.weighed
    for run in by_run(records(rows)):
        if gate_of(run[0].run_id) is not None:
            continue
        part.runs += 1
        events = [event_of(record) for record in run]
        try:
            part.met |= named.intersection(reviewers_in(events) if part.met != named else ())
            _compare(run, events, change, part)
        except Exception as error:
            cause = blame(error, run[0].run_id, events)
            if isinstance(cause, InvalidInput):
                raise InvalidInput(f"Run {run[0].run_id!r} cannot be decided so. {error}") from None
            raise cause from None
    return part


def summed(change: Change, parts: Iterable[Partial]) -> WhatIf:
    whole = Partial()
    for part in parts:
        whole.runs += part.runs
        whole.flips += part.flips
        whole.met |= part.met
        whole.methods |= part.methods
        whole.judged += part.judged
    # Otherwise a slip would read as "nothing changes".
    if unmet := (change.named - whole.met) or (whole.met.isdisjoint(change.weighed) and change.weighed):
        raise InvalidInput(f"Reviewer {min(unmet)!r} took no part in these runs. ledger.reviewer_stats lists the ids.")
    for name, method in (("weights", "weighted"), ("scorecard", "learned")):
        if whole.methods and method not in whole.methods and (idle := change.policy.get(name)):
            Policy(method=cast(Method, min(whole.methods)), **{name: idle}).require_method_fits()
    effects = [flip.effect for flip in whole.flips]
    before, after = (_accuracy(whole.judged, side) for side in (1, 2))
    return WhatIf(whole.runs, effects.count("better"), effects.count("worse"), tuple(whole.flips), before, after)


def _accuracy(judged: Counter[tuple[bool, bool, bool]], side: int) -> Accuracy:
    rounds, correct = judged.total(), sum(count for case, count in judged.items() if case[side] == case[0])
    should_fail = sum(count for case, count in judged.items() if not case[0])
    false_accepts = sum(count for case, count in judged.items() if case[side] and not case[0])
    return Accuracy(
        rounds, correct, correct / rounds if rounds else None, should_fail, false_accepts if should_fail else None
    )


def _compare(run: Sequence[Record], events: list[AnyEvent], change: Change, part: Partial) -> None:
    """Up to the first outcome that differs."""
    alternative = Alternative(run[0].run_id, events, change)
    state, outcomes = alternative.state, dict[int, tuple[bool, bool]]()
    annotations = [event.facts for event in events if event.type == "run.annotated" and "verdict" in event.facts]
    truths = {facts["round"]: facts["verdict"] == "pass" for facts in annotations}
    recorded = (event.facts for event in events if is_outcome(event))
    would_be = (event.facts for event in alternative.events(run, events) if is_outcome(event))
    for was, would in zip_longest(recorded, would_be):
        # A side that has no further outcome stays as it stands.
        latest = (
            was
            or next((e for e in reversed(events) if e.type in MOVE_THE_STATUS and "status" in e.facts), events[0]).facts
        )
        status, reason = (would["status"], would.get("reason")) if would else (state.status, state.reason)
        recorded_status, round = latest.get("status", status), latest.get("round", 1)
        accepted = panel_accepted(recorded_status, latest.get("reason")), panel_accepted(status, reason)
        is_the_panels = round not in outcomes  # What follows in a round is a person's doing, or the clock's.
        outcomes.setdefault(round, accepted)
        if recorded_status != status or (is_the_panels and was and would and accepted[0] != accepted[1]):
            if not is_the_panels:
                accepted = recorded_status == "accepted", status == "accepted"
            elif status == "accepted" and _was_stopped_by_a_person(events, round):
                accepted = False, True
            effect = _effect(truths[round], *accepted) if round in truths else None
            part.flips.append(Flip(state.run_id, round, recorded_status, latest.get("reason"), status, reason, effect))
            break
    part.judged.update((truths[round], *outcomes[round]) for round in truths.keys() & outcomes.keys())
    part.methods.add(state.policy.method)


def _was_stopped_by_a_person(events: list[AnyEvent], round: int) -> bool:
    rulings = (event.facts for event in events if event.type == "human.decided")
    return any(ruling["round"] == round and ruling["decision"] in ("reject", "rework") for ruling in rulings)


def _effect(should_pass: bool, was_accepted: bool, would_be_accepted: bool) -> Effect:
    return "same" if was_accepted == would_be_accepted else "better" if would_be_accepted == should_pass else "worse"
