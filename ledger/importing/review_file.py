"""One review from a file: a ReviewDecision as JSON, or a model's answer."""

import sys

from ledger.errors import InvalidInput
from ledger.files import LINE_LENGTH, decoding, opening
from ledger.protocol.fields import quoted
from ledger.protocol.loose.json_text import json_value
from ledger.protocol.loose.rows import RowReader
from ledger.protocol.models.reviews import ReviewDecision

_READER = RowReader(ReviewDecision)


def read_review(path: str, reviewer: str | None) -> ReviewDecision:
    """`-` is standard input. With a `reviewer`, the text is a model's answer, which cannot name or weigh itself."""
    shown = "Standard input" if path == "-" else path
    with decoding(shown, sys.stdin.buffer if path == "-" else opening(path), "utf-8") as file:
        text = file.read(LINE_LENGTH + 1)
    if len(text) > LINE_LENGTH:
        raise InvalidInput(f"{shown} is longer than the limit of {LINE_LENGTH:,} characters.")
    if reviewer is not None:
        return ReviewDecision.parse(text, reviewer)
    try:
        given = json_value(text)
        if type(given) is not dict:
            raise InvalidInput("It should be one JSON object.")
        fields, unknown = _READER.read(given)
        if unknown:
            raise InvalidInput(f"A review has no field {quoted(next(iter(unknown)))}.")
        return ReviewDecision(**fields)
    except InvalidInput as error:
        raise InvalidInput(f"{shown}: {error} For a model's own answer, give --reviewer ID.") from None
