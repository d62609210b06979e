"""From a recorded input back to its command, through the checks that a live one goes through."""

import math
from typing import Any

from ledger.errors import InvalidInput
from ledger.protocol import commands, limits, times
from ledger.protocol.events.codec import joined, joined_review
from ledger.protocol.events.facts import Json, RunFacts
from ledger.protocol.events.kinds import AnyCommand, AnyEvent, ReviewSubmitted, RunOpened, SubmitReview, untyped
from ledger.protocol.events.traits import TRAITS, command_behind
from ledger.protocol.fields import Spelling, Trait, check_id, quoted
from ledger.protocol.gate_streams import check_gate
from ledger.protocol.model import Model, descriptions
from ledger.protocol.versions import Rules


def rechecked(event: AnyEvent, erased: bool, rules: Rules) -> AnyCommand:
    """What the library makes of the same values. A key that it would not have written is missing from the result."""
    command = _without_time(event, erased, rules)
    if "sender" in event.facts:
        commands.sent_by(check_id("sender", event.facts["sender"]), command)
    if "occurred_at" in event.facts and "occurred_at" in TRAITS[event.type].given:
        return commands.at(times.from_fact(event.facts["occurred_at"]), command)
    return command


def _without_time(event: AnyEvent, erased: bool, rules: Rules) -> AnyCommand:
    if event.type == "review.submitted":
        return _review(event, erased, rules)
    event_type, facts, prose = command_behind(event)
    model = TRAITS[event_type].model
    given = joined(model, facts, _stand_ins(model) if erased else prose) if model else None
    has_round = "round" in TRAITS[event_type].given
    command = commands.from_model(event_type, given, facts.get("round") if has_round else None)
    if command.type == "round.opened":
        if "round" not in command.facts:
            raise InvalidInput("round is missing.")
        if "imported" in facts:
            command.facts["imported"] = True
    if command.type == "run.released":
        untyped(command.facts).update({flag: True for flag in ("merged", "retired") if flag in facts})
    if event.type == "run.opened":
        untyped(command.facts).update(_terms(event))
    if event.type == "gate.set":
        untyped(command.facts)["policy"] = event.facts.get("policy")
    if erased:
        untyped(command.prose).clear()
    return command


def _stand_ins(model: type[Model]) -> Json:
    """For text that is required, and was erased."""
    fields = descriptions(model).items()
    return {name: "…" for name, field in fields if Trait.PROSE in field.traits and field.spelling is not Spelling.LIST}


def _terms(opened: RunOpened) -> Json:
    """The reader of events has parsed the policy. It stays as written, since another release writes other keys."""
    policy = opened.facts["policy"]
    if "method" not in policy or "min_reviewers" not in policy:
        raise InvalidInput("Its policy is not whole.")
    terms = {"policy": policy, "rules_version": opened.facts["rules_version"], "draw": recorded_draw(opened.facts)}
    if "gate" not in opened.facts:
        return terms
    if type(version := opened.facts.get("gate_version")) is not int:
        raise InvalidInput("It has a gate, and no version of that.")
    return terms | {"gate": check_gate(opened.facts["gate"]), "gate_version": version}


def recorded_draw(run: RunFacts) -> float:
    """The draw is not stored, only what came of it. This one gives that again, if any could have."""
    return 0.0 if "spot_check" in run else math.nextafter(1, 0)


def _objects(value: Any) -> bool:
    return type(value) is list and all(type(item) is dict for item in value)


def _review(event: ReviewSubmitted, erased: bool, rules: Rules) -> SubmitReview:
    _, facts, prose = event
    if "issues" in facts or "issues" in prose:
        issues = facts.get("issues", [])
        texts = prose.get("issues", issues)
        if not (_objects(issues) and _objects(texts) and len(issues) == len(texts)):
            raise InvalidInput("issues should be a list of objects, with a text for each or for none.")
    command = commands.submit_review(joined_review(facts, prose), facts.get("round"), facts.get("supersedes", False))
    if erased:
        _keep_what_was_read_from_text(event, command, rules)
    return command


def _keep_what_was_read_from_text(event: ReviewSubmitted, command: SubmitReview, rules: Rules) -> None:
    recorded, facts = event.facts, command.facts
    count: object = recorded.get("evidence_count")
    if type(count) is int and 0 < count <= limits.LIST_LENGTH:
        facts["evidence_count"] = count
    if "issues" not in facts:
        return
    if rules.numbered_issues:
        ids: object = recorded.get("issue_ids")
        checked = [check_id("An issue's id", issue_id) for issue_id in ids] if type(ids) is list else []
        if not len(set(checked)) == len(checked) == len(facts["issues"]):
            raise InvalidInput(f"issue_ids is {quoted(ids)}, but each issue has an id of its own.")
        facts["issue_ids"] = checked
    else:
        for issue, stored in zip(facts["issues"], recorded["issues"], strict=True):
            if "subject_digest" in stored:
                issue["subject_digest"] = check_id("subject_digest", stored["subject_digest"])
