"""Events and commands, in the shape in which they are stored.

A command has the shape of the input event that it asks for. `decide` adds the derived facts, and replay takes
them off again.
"""

from typing import Any, NamedTuple

Facts = dict[str, Any]

EVENT_VERSION = 1
RULES_VERSION = 1

# Each input event, and the facts in it that `decide` derived.
INPUTS: dict[str, frozenset[str]] = {
    "run.opened": frozenset({"status", "total_tasks"}),
    "round.opened": frozenset({"status", "total_tasks"}),
    "check.recorded": frozenset({"counted", "uncounted_reason", "contested"}),
    "review.submitted": frozenset({"counted", "uncounted_reason", "contested", "replaces", "issue_ids"}),
    "review.errored": frozenset({"counted", "uncounted_reason"}),
    "round.close_requested": frozenset(),
    "deadline.passed": frozenset({"round", "artifact", "status", "reason"}),
    "human.decided": frozenset({"artifact", "status", "reason"}),
    "run.released": frozenset({"round", "approved", "accepted_artifact", "matches_accepted"}),
    "run.annotated": frozenset(),
    "rework.reattributed": frozenset({"corrects", "attribution"}),
    "text.redacted": frozenset(),
}
CONSEQUENCES = ("review.disagreement", "round.closed", "rework.requested", "rework.attributed")
EVENT_TYPES = frozenset((*INPUTS, *CONSEQUENCES))


class Event(NamedTuple):
    type: str
    facts: Facts
    prose: Facts


Command = Event

_EMPTY: tuple[Any, ...] = (None, "", [], (), {})


def present(**fields: Any) -> Facts:
    """The fields that are stored: all but the null and the empty. False and 0 stay."""
    return {key: value for key, value in fields.items() if value or value not in _EMPTY}


def command_behind(event: Event) -> Command:
    facts = event.facts.copy()
    for key in INPUTS[event.type]:
        if key in facts:
            del facts[key]
    return Command(event.type, facts, event.prose)
