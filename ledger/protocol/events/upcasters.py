"""From the facts of one version of an event to those of the next. Nothing that is stored is rewritten."""

from collections.abc import Callable

from ledger.protocol.events.facts import Json

Upcaster = Callable[[Json], Json]

OPTIONS_OFF = {
    "require_human": False,
    "revisions": False,
    "vetoes": None,
    "stop_early": False,
    "scorecard": None,
    "spot_check": 0.0,
}


def same_facts(facts: Json) -> Json:
    """For a version that only added keys which may be absent."""
    return facts


def with_options_off(run: Json) -> Json:
    """`run.opened` 1 to 2. The options that it did not know stay off, whatever their defaults become."""
    return run | {"policy": OPTIONS_OFF | run["policy"]} if isinstance(run.get("policy"), dict) else run


def as_the_only_try(error: Json) -> Json:
    """`review.errored` 1 to 2."""
    return {"attempt": 1, "final": True} | error
