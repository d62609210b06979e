"""The commands that record one thing, and `status`. Their arguments are those of the library's methods."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from enum import Enum
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin

import click

from ledger.cli import options, views
from ledger.cli.target import opened, server_and_token
from ledger.errors import Forbidden

if TYPE_CHECKING:
    from ledger import Ledger, RecordedEvent, Step
    from ledger.service.signatures import Parameter, Signature

_METAVARS = {"run_id": "RUN", "target_task_id": "TASK", "exception_id": "EXCEPTION"}
_SIGNED = ("record_human_decision", "waive", "reattribute")
_HELP = {
    "gate": "Open it under this gate, which brings the policy.",
    "round": "The round that it is about.",
    "as_of_seq": "Record nothing if the run has gone past this event. `status --json` has it as seq.",
    "occurred_at": "When it happened, if that was not now.",
}


class _Method(click.Command):
    """Its parameters are worked out when it is used, so that listing the commands imports nothing."""

    def __init__(self, name: str, method: str, summary: str) -> None:
        super().__init__(name, callback=self._run, short_help=summary)
        self._method = method

    @property
    def _signature(self) -> "Signature":
        from ledger.service.signatures import signature_of

        return signature_of(self._method)

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        if not self.params:
            self.help = f"{self.short_help}\n\n{self._signature.description}"
            self.params = [made for parameter in self._signature.parameters.values() for made in _made_of(parameter)]
            self.params.append(click.Option(["--db"], metavar="URL", help=options.DB_HELP))
            self.params.append(click.Option(["--json", "as_json"], is_flag=True, help=options.JSON_HELP))
        return super().get_params(ctx)

    def _run(self, db: str | None, as_json: bool, **values: Any) -> None:
        given = {name: value for name, value in values.items() if value not in (None, (), {})}
        for parameter in self._signature.parameters.values():
            _gather(parameter, given)
        if self._method in _SIGNED and "by" not in given and not server_and_token(db):
            raise click.UsageError("Missing option '--by'. Only a token needs none.")
        may_begin_a_run = self._method not in (
            "status",
            "record_human_decision",
            "waive",
            "annotate",
            "reattribute",
            "close_round",
        )
        with opened(db, may_create=may_begin_a_run) as ledger:
            step = getattr(ledger, self._method)(**given)
            if self._method != "status" or as_json:
                views.show(step, as_json, views.recorded)
            else:
                views.standing(step, _ignored(ledger, step))
        sys.exit(self._method == "status" and step.status == "failed")


def _ignored(ledger: "Ledger", step: "Step") -> "list[RecordedEvent]":
    try:
        ignored = ledger.explain(step.run_id, at=step.seq).ignored
    except Forbidden:  # The token may see the run, and not its story.
        return []
    return [event for event in ignored if event.facts["round"] == step.round]


def _kind(parameter: "Parameter") -> Any:
    from ledger.service.signatures import alternatives

    return alternatives(parameter.type)[0]


def _made_of(parameter: "Parameter") -> Iterator[click.Parameter]:
    from ledger.protocol.models.policy import Policy
    from ledger.protocol.models.reviews import Check, ReviewDecision
    from ledger.service.signatures import REQUIRED

    name, kind, is_required = parameter.name, _kind(parameter), parameter.default is REQUIRED and parameter.name != "by"
    flag, origin = f"--{name.replace('_', '-')}", get_origin(kind)
    if kind is ReviewDecision:
        yield click.Argument([name], metavar="[FILE]", default="-", type=click.Path(allow_dash=True))
        yield click.Option(["--reviewer"], metavar="ID", help="Read FILE, or standard input, as this model's answer.")
    elif kind is Check:
        yield click.Argument(["criterion"])
        yield click.Argument(["passed"], type=click.Choice(["pass", "fail"], case_sensitive=False))
        yield click.Option(["--detail"])
        yield click.Option(["--affected-tasks", "--task"], multiple=True, help="It can be repeated.")
    elif kind is Policy:
        yield click.Option([flag], metavar="FILE", help="Fields of a Policy, as JSON or TOML.")
    elif origin is Mapping:
        singular = flag.removesuffix("s")
        yield click.Option(
            [singular, name], multiple=True, metavar="NAME=VALUE", callback=options.pairs, help="It can be repeated."
        )
    elif origin is Sequence:
        yield click.Option(
            [*dict.fromkeys((flag, flag if name == "known_as" else flag.removesuffix("s"))), name],
            multiple=True,
            help="It can be repeated.",
        )
    elif kind is datetime:
        yield click.Option([flag], metavar="TIME", callback=options.moment, help=_HELP.get(name))
    elif parameter.is_positional:
        yield click.Argument([name], metavar=_METAVARS.get(name), type=_type(kind), required=is_required)
    else:
        yield click.Option([flag], type=_type(kind), is_flag=kind is bool, required=is_required, help=_HELP.get(name))


def _type(kind: Any) -> Any:
    if get_origin(kind) is Literal or (isinstance(kind, type) and issubclass(kind, Enum)):
        return click.Choice(get_args(kind) or [member.value for member in kind], case_sensitive=False)
    return kind if kind in (int, float, bool) else str


def _gather(parameter: "Parameter", given: dict[str, Any]) -> None:
    """Makes a model of the words that stand for one."""
    from ledger.importing.review_file import read_review
    from ledger.protocol.models.policy import Policy
    from ledger.protocol.models.reviews import Check, ReviewDecision

    name, kind = parameter.name, _kind(parameter)
    if kind is ReviewDecision:
        given[name] = read_review(given[name], given.pop("reviewer", None))
    elif kind is Check:
        given["passed"] = given["passed"] == "pass"
        given[name] = Check(**{field: given.pop(field) for field in Check.model_fields if field in given})
    elif kind is Policy and name in given:
        given[name] = options.policy_from(given[name], None)


COMMANDS = (
    _Method("status", "status", "Show a run as it stands. It exits with 1 if that has failed."),
    _Method("open", "open_run", "Open a run."),
    _Method("round", "open_round", "Open a round."),
    _Method("submit", "submit_review", "Record a review, from a file or standard input."),
    _Method("check", "record_check", "Record the result of a check."),
    _Method("close", "close_round", "Close a round."),
    _Method("decide", "record_human_decision", "Record a person's decision."),
    _Method("waive", "waive", "Answer an exception."),
    _Method("annotate", "annotate", "Record the verdict that was right, or a note."),
    _Method("reattribute", "reattribute", "Correct the cause of a rework."),
    _Method("release", "record_release", "Record what shipped."),
)
