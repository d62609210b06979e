"""Calling a method as a token's bearer: under their name, and within what they may see."""

from dataclasses import replace
from typing import Any

from ledger.client import Ledger
from ledger.errors import Conflict, Forbidden, WrongRound
from ledger.protocol.fields import check_id, quoted
from ledger.protocol.step import Step
from ledger.service.credentials import Bearer
from ledger.service.signatures import signature_of


def call_as(ledger: Ledger, bearer: Bearer, name: str, given: dict[str, Any]) -> Any:
    signature = signature_of(name)
    if "by" in signature.parameters:
        _sign(given, "by", bearer)
    if name == "status" and given.keys() == {"run_id"} and bearer.role != "orchestrator":
        result = ledger._status_keeping_loss(given["run_id"])
    else:
        if bearer.role == "reviewer" and name != "status":
            _keep_to_its_own(given, name, bearer, ledger._status_keeping_loss(check_id("run_id", given.get("run_id"))))
        result = signature.call(ledger._sent_by(bearer.name), given)
    return _without_the_others(result, bearer) if bearer.role == "reviewer" else result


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
    """So that nobody's vote can follow another's, or be better on the runs that will be labelled."""
    if step.status != "reviewing":
        return replace(step, spot_check=False)
    return replace(
        step,
        reviews=tuple(review for review in step.reviews if review.reviewer_agent_id == bearer.name),
        errors=tuple(error for error in step.errors if error.reviewer_agent_id == bearer.name),
        retried=tuple(reviewer for reviewer in step.retried if reviewer == bearer.name),
        open_issues=step.carried_issues,
        ask_next=(),
        spot_check=False,
    )
