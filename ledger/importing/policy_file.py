"""A policy from a JSON or TOML file."""

import os
import tomllib
from pathlib import Path

from ledger.errors import InvalidInput
from ledger.files import LINE_LENGTH, FilePath, reading
from ledger.protocol.fields import quoted
from ledger.protocol.loose.json_text import json_value
from ledger.protocol.loose.rows import RowReader
from ledger.protocol.models.policy import Policy

_READER = RowReader(Policy)
_MAY_BE_NULL = [name for name, field in Policy.model_fields.items() if field.default is None]


def read_policy(path: FilePath) -> Policy:
    with reading(path) as file:
        text = file.read(LINE_LENGTH + 1)
    try:
        if len(text) > LINE_LENGTH:
            raise InvalidInput(f"It is longer than the limit of {LINE_LENGTH:,} characters.")
        given = tomllib.loads(text) if Path(path).suffix.lower() == ".toml" else json_value(text)
        if not isinstance(given, dict) or not text.strip():
            raise InvalidInput("It should hold one object with the fields of a Policy.")
        fields, unknown = _READER.read(given)
        for key in given:
            if (name := _READER.names.lookup(key)) and name not in fields:
                if given[key] is not None or name not in _MAY_BE_NULL:
                    raise InvalidInput(f"{name} is blank. Give it a value, or leave it out to have its default.")
                fields[name] = None
        if unknown:
            raise InvalidInput(
                f"A policy has no field {quoted(next(iter(unknown)))}: only {', '.join(Policy.model_fields)}."
            )
        return Policy(**fields)
    except (InvalidInput, tomllib.TOMLDecodeError, RecursionError) as error:
        raise InvalidInput(f"{os.fspath(path)}: {error}") from None
