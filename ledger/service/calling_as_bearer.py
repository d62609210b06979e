"""Calling a method as a token's bearer: under their name, and within what they may see."""

from dataclasses import replace
from typing import Any

from ledger.addresses import run_url
from ledger.errors import Conflict, Forbidden, InvalidInput, WrongRound
from ledger.methods.feeds import Methods
from ledger.protocol.events.kinds import RecordedEvent
from ledger.protocol.fields import check_id, quoted
from ledger.protocol.models.reviews import ReviewDecision
from ledger.protocol.step import Step
from ledger.service.credentials import Bearer
from ledger.service.roles import ANSWERING, DELIVERING, SERVERS_OWN, require, writes_within
from ledger.service.signatures import signature_of


def call_as(ledger: Methods, origin: str | None, bearer: Bearer, name: str, given: dict[str, Any]) -> Any:
    """`origin` is where the pages are, for links."""
    require(bearer, name)
    signature = signature_of(name)
    if "by" in signature.parameters:
        _sign(given, "by", bearer)
    if name == "submit_review" and "answer" in given:
        _read_the_answer(given, bearer)
    _require_its_own(ledger, bearer, name, given)
    result: Any
    if name == "status" and given.keys() == {"run_id"} and (bearer.role != "orchestrator" or bearer.gates):
        result = ledger._status_keeping_loss(given["run_id"])
    else:
        result = signature.call(ledger._sent_by(bearer.name, writes_within(bearer), origin), given)
    if isinstance(result, tuple):
        return tuple(_as_seen(step, bearer, origin) for step in result)
    return _as_seen(result, bearer, origin) if isinstance(result, Step) else result


def _read_the_answer(given: dict[str, Any], bearer: Bearer) -> None:
    """A model's own answer, in place of a decision. It can neither name nor weigh itself."""
    if "decision" in given:
        raise InvalidInput("Give either decision or answer, and not both. Nothing was written.")
    reviewer = given.pop("reviewer_agent_id", bearer.name if bearer.role == "reviewer" else None)
    decision = ReviewDecision.parse(given.pop("answer"), check_id("reviewer_agent_id", reviewer))
    given["decision"] = decision.to_dict()


def _require_its_own(ledger: Methods, bearer: Bearer, name: str, given: dict[str, Any]) -> None:
    """Which run it writes in is checked as it writes. These are its reads, its seats and its subscriptions."""
    if name in DELIVERING and str(given.get("name")).startswith(SERVERS_OWN):
        raise Forbidden(f"Subscribers whose name starts with {SERVERS_OWN} are the server's own. Use another name.")
    if name == "queue":
        _sign(given, "reviewer_agent_id", bearer)
    if bearer.role == "reviewer" and name in ANSWERING:
        _keep_to_its_own(given, name, bearer, ledger._status_keeping_loss(check_id("run_id", given.get("run_id"))))
    if name == "release_if_cleared" and (within := writes_within(bearer)) and given.get("gate") not in within:
        raise Forbidden.outside("That release", given.get("gate"), within)
    if bearer.gates:
        _require_its_gates(ledger, bearer, name, given)


def _require_its_gates(ledger: Methods, bearer: Bearer, name: str, given: dict[str, Any]) -> None:
    gate = given.get("name" if name == "gate" else "gate")
    if name in ("status", "wait"):
        gate = ledger._status_keeping_loss(check_id("run_id", given.get("run_id"))).gate
    if name in ("status", "wait", "gate", "clearance", "open_run") and gate not in bearer.gates:
        raise Forbidden.outside("That", gate, bearer.gates)
    if name in ANSWERING:
        answer = given.get("decision") if name == "submit_review" else given
        if type(answer) is not dict or answer.get("reviewer_agent_id") not in bearer.seats:
            raise Forbidden(
                f"{bearer.name!r} speaks only for {' and '.join(map(repr, bearer.seats))}. Nothing was written. "
                "Give one of those as reviewer_agent_id, or have the reviewer use a token of their own."
            )


def _as_seen(step: Step, bearer: Bearer, origin: str | None) -> Step:
    step.url = run_url(origin, step.run_id)
    if bearer.role == "reviewer" or bearer.gates:  # Nobody may do better on the runs that will be labelled.
        step.spot_check, step.events = False, tuple(map(_without_the_draw, step.events))
    if bearer.role == "deployer":  # It learns how its release was judged, and nothing of the work.
        unseen = dict.fromkeys(
            ("reviews", "errors", "checks", "reworks", "open_issues", "carried_issues", "earlier_reviews"), ()
        )
        return replace(step, content="", prompt="", verdict=None, **unseen)  # type: ignore[arg-type]
    return _without_the_others(step, bearer) if bearer.role == "reviewer" and step.status == "reviewing" else step


def _without_the_draw(event: RecordedEvent) -> RecordedEvent:
    return replace(event, facts={key: value for key, value in event.facts.items() if key != "spot_check"})


def _sign(fields: dict[str, Any], key: str, bearer: Bearer) -> None:
    if fields.get(key) not in (None, bearer.name):
        raise Forbidden(f"{key} is {quoted(fields[key])}, but this token is of {bearer.name!r}. Leave it out.")
    fields[key] = bearer.name


def _keep_to_its_own(given: dict[str, Any], name: str, bearer: Bearer, step: Step) -> None:
    """A round that has closed still takes a review, as a late one, so that no objection is lost."""
    given.pop("occurred_at", None)  # The round's close would inherit it.
    if name == "record_review_error":
        _sign(given, "reviewer_agent_id", bearer)
    elif type(decision := given.get("decision")) is dict:
        _sign(decision, "reviewer_agent_id", bearer)
        decision.pop("weight", None)
        if decision.get("artifact") and step.opened and step.status == "reviewing" and not step.artifact:
            raise Conflict(  # The round would take it, and a review of the real one would be stale.
                f"Round {step.round} of run {step.run_id!r} names no artifact, and a reviewer may not name it. "
                "Nothing was written. Send the review without an artifact."
            )
    round = given.get("round")
    if not step.opened or (type(round) is int and round > step.round):
        raise WrongRound(
            f"Round {round or 1} of run {step.run_id!r} has not been opened, and a reviewer opens nothing. "
            "Nothing was written. Wait for the orchestrator."
        )


def _without_the_others(step: Step, bearer: Bearer) -> Step:
    """So that nobody's vote can follow another's."""
    return replace(
        step,
        reviews=tuple(review for review in step.reviews if review.reviewer_agent_id == bearer.name),
        errors=tuple(error for error in step.errors if error.reviewer_agent_id == bearer.name),
        retried=tuple(reviewer for reviewer in step.retried if reviewer == bearer.name),
        earlier_reviews=tuple(one for one in step.earlier_reviews if one.reviewer_agent_id == bearer.name),
        open_issues=step.carried_issues,
        ask_next=(),
    )
