"""From the facts of one version of an event to those of the next. Nothing that is stored is rewritten."""

from collections.abc import Callable

from ledger.protocol.events.facts import Json

Upcaster = Callable[[Json], Json]

# The fields that a policy gained with each version of `run.opened`, and the values at which they change nothing.
OPTIONS_OFF: dict[int, Json] = {
    2: {
        "require_human": False,
        "revisions": False,
        "vetoes": None,
        "stop_early": False,
        "scorecard": None,
        "spot_check": 0.0,
    },
    3: {"panel": None, "approvals": 1, "approvers": None, "self_approval": False, "base": None},
}


def same_facts(facts: Json) -> Json:
    """For a version that only added keys which may be absent."""
    return facts


def with_options_off(version: int) -> Upcaster:
    """For `run.opened`. The options that came with this version stay off, whatever their defaults become."""

    def upcast(run: Json) -> Json:
        return run | {"policy": OPTIONS_OFF[version] | run["policy"]} if isinstance(run.get("policy"), dict) else run

    return upcast


def as_the_only_try(error: Json) -> Json:
    """`review.errored` 1 to 2."""
    return {"attempt": 1, "final": True} | error
