"""The templates that reports and pages share. All text is escaped, and only pages have links."""

import json
from collections import Counter
from datetime import UTC, datetime
from functools import partial

from jinja2 import BaseLoader, ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ledger.addresses import address
from ledger.escaping import escape_controls
from ledger.numbers import counted
from ledger.reports import drafts, wording

_SPANS = (("day", 86_400), ("hour", 3600), ("minute", 60))


def _age(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    return next((counted(int(seconds // size), unit) for unit, size in _SPANS if seconds >= size), "a moment")


def _as_text(value: object) -> object:
    if isinstance(value, str) and not isinstance(value, Markup):
        return escape_controls(value.replace("\r\n", "\n"))
    return value


def environment(pages: BaseLoader | None = None) -> Environment:
    shared = PackageLoader("ledger.reports")
    made = Environment(
        loader=ChoiceLoader([pages, shared]) if pages else shared,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        finalize=_as_text,
    )
    made.globals |= {"has_links": bool(pages), "address": address, "changes": drafts.changes}
    made.filters |= {
        "age": _age,
        "as_json": partial(json.dumps, ensure_ascii=False),
        "counted": counted,
        "describe": wording.describe,
        "other_sender": wording.other_sender,
        "standing": wording.standing_of,
        "plain": wording.plain,
        "why": wording.why,
        "sentence": lambda text: text[:1].upper() + text[1:] + "." * (text[-1:] not in ".!?…"),
        "total": Counter.total,
        "utc": lambda moment: f"{moment.astimezone(UTC):%Y-%m-%d %H:%M}",
        "percent": lambda share: "–" if share is None else f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}",
        "decimal": lambda number: "–" if number is None else f"{number:,.2f}",
        "amount": lambda number: "–" if number is None else f"{number:,.2f}" if number >= 1 else f"{number:.2g}",
        "thousands": lambda number: "–" if number is None else f"{number:,}",
    }
    return made
