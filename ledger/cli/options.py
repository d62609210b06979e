"""Options that several commands take."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from ledger.protocol.models.policy import Method, Policy

F = TypeVar("F", bound=Callable[..., Any])


def pairs(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str | None]:
    """A label or a task may come without a value."""
    alone = {"labels": "true", "tasks": None}
    found: dict[str, str | None] = {}
    for pair in given:
        name, equals, value = (part.strip() for part in pair.partition("="))
        if not name or name in found or not (equals or option.name in alone):
            raise click.BadParameter(f"{pair!r} should be {option.metavar}, with each name given once.")
        found[name] = value if equals else alone[str(option.name)]
    return found


def moment(context: click.Context, option: click.Parameter, given: str | None) -> datetime | None:
    if given is None:
        return None
    try:
        when = datetime.fromisoformat(given)
    except ValueError:
        raise click.BadParameter(f"{given[:60]!r} should be like 2026-03-01 or 2026-03-01T14:30+01:00.") from None
    return when if when.tzinfo else when.replace(tzinfo=UTC)


def pairs_option(*names: str, metavar: str = "NAME=VALUE", help: str) -> Callable[[F], F]:
    return click.option(*names, multiple=True, metavar=metavar, callback=pairs, help=f"{help} It can be repeated.")


def time_option(name: str, help: str) -> Callable[[F], F]:
    return click.option(name, metavar="TIME", callback=moment, help=f"{help} UTC, unless it names a zone.")


DB_HELP = "The database, or a server (with LEDGER_TOKEN). Default: LEDGER_URL, else the local server."
JSON_HELP = "Print JSON, for programs."

db_option = click.option("--db", metavar="URL", help=DB_HELP)
json_option = click.option("--json", "as_json", is_flag=True, help=JSON_HELP)
method_option = click.option("--method", type=click.Choice(["majority", "weighted", "unanimous"], case_sensitive=False))
policy_option = click.option("--policy", "policy_file", metavar="FILE", help="Fields of a Policy, as JSON or TOML.")
label_option = pairs_option("--label", "labels", help="Only runs with this label.")
since_option = time_option("--since", "From this date or time on.")
until_option = time_option("--until", "Before this date or time.")


def policy_from(file: str | None, method: "Method | None") -> "Policy | None":
    from ledger.importing.policy_file import read_policy
    from ledger.protocol.models.policy import Policy

    policy = read_policy(file) if file is not None else None
    return (policy or Policy()).model_copy(update={"method": method}) if method else policy
