"""The commands that set a gate, and ask it."""

import sys
from contextlib import suppress
from typing import Any

import click

from ledger.cli.options import db_option, json_option, policy_from
from ledger.cli.output import notice, say, say_json
from ledger.cli.target import opened, server_and_token
from ledger.errors import DatabaseError, InvalidInput, NotCleared

_TIMEOUT = 30  # seconds


@click.group()
def gate() -> None:
    """Set a gate, or ask one whether an artifact may ship."""


@gate.command("set")
@click.argument("name")
@click.argument("file")
@click.option("--by", required=True, metavar="WHO")
@click.option("--reason", required=True, metavar="WHY")
@click.option("--retire-earlier", is_flag=True, help="What the earlier versions accepted is no longer cleared.")
@db_option
@json_option
def set_(name: str, file: str, db: str | None, as_json: bool, **terms: Any) -> None:
    """Add a version of a gate.

    FILE has the fields of a Policy, as JSON or TOML, and must name a panel. This takes the login that owns the ledger.
    """
    policy: Any = policy_from(file, None)
    with opened(db, may_create=True) as ledger:
        earlier = None
        with suppress(InvalidInput):
            earlier = ledger.gate(name)
        current = ledger.set_gate(name, policy, **terms)
    if as_json:
        return say_json(current.to_dict())
    if current == earlier:
        notice("That repeats the current version, so nothing has changed. To add one all the same, give a new reason.")
    say(f"Gate {name} is at version {current.version}, with the panel {', '.join(current.policy.panel or ())}.")


def _call(db: str | None, method: str, **arguments: Any) -> dict[str, Any]:
    """A deploy job waits for this, so with a server it does without the library and its imports."""
    if server := server_and_token(db):
        from ledger.service.transport import Transport

        answer = Transport(*server, _TIMEOUT).call(method, arguments)
        if type(answer) is not dict or "run_id" not in answer:
            raise DatabaseError("The server did not answer as review-ledger does. Check the URL.")
        return answer
    with opened(db) as ledger:
        return dict(getattr(ledger, method)(**arguments).to_dict())


def _release(db: str | None, name: str, artifact: str, by: str | None, known_as: tuple[str, ...]) -> dict[str, Any]:
    """As a clearance would say it, and with whether this call recorded the release."""
    try:
        step = _call(db, "release_if_cleared", gate=name, artifact=artifact, by=by, known_as=known_as)
    except NotCleared as refusal:
        return {"cleared": False, "run_id": None, "reasons": refusal.reasons, "url": None, "recorded": False}
    return {
        "cleared": True,
        "run_id": step["run_id"],
        "reasons": [],
        "url": step["url"],
        "recorded": bool(step["events"]),
    }


def show_clearance(artifact: str, answer: dict[str, Any]) -> None:
    if answer.get("cleared") is True:
        say(f"Cleared: {artifact}, by run {answer['run_id']}. {answer['url'] or ''}".strip(), "accepted")
        if "recorded" in answer:
            say("The release is recorded." if answer["recorded"] else "The release was recorded already.")
    else:
        say(f"Not cleared: {artifact}", "alarm")
        for reason in answer["reasons"]:
            say(f"  {reason}")


@gate.command()
@click.argument("name")
@click.argument("artifact", required=False)
@click.option(
    "--git", "revision", metavar="REV", help="In place of ARTIFACT: this revision's files, as `review` names them."
)
@click.option("--release", is_flag=True, help="If it is cleared, record that it ships.")
@click.option("--by", metavar="WHO", help="Who ships it. A token needs none.")
@click.option("--known-as", multiple=True, metavar="NAME", help="Another name of what ships. It can be repeated.")
@db_option
@json_option
def check(
    name: str,
    artifact: str | None,
    revision: str | None,
    release: bool,
    by: str | None,
    known_as: tuple[str, ...],
    db: str | None,
    as_json: bool,
) -> None:
    """Ask whether an artifact may ship.

    Exit status: 0 cleared, 1 not cleared, 2 bad input, 3 it could not ask.
    """
    if revision is not None and artifact is None:
        from ledger.changes.git import artifact_of

        artifact = artifact_of(revision)
    elif revision is not None or artifact is None:
        raise click.UsageError("Give either ARTIFACT or --git REV.")
    if (by or known_as) and not release:
        raise click.UsageError("--by and --known-as belong to --release.")
    if release and not by and not server_and_token(db):
        raise click.UsageError("--release needs --by, to say who ships it.")
    answer = (
        _release(db, name, artifact, by, known_as) if release else _call(db, "clearance", gate=name, artifact=artifact)
    )
    if as_json:
        say_json(answer)
    else:
        show_clearance(artifact, answer)
    sys.exit(0 if answer.get("cleared") is True else 1)
