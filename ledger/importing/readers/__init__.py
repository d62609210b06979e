"""The formats that import reads. docs/contributing.md says how to add one."""

import re

from ledger.errors import InvalidInput
from ledger.importing.options import Format, Options
from ledger.importing.readers.github import GitHub
from ledger.importing.readers.inspect import Inspect
from ledger.importing.readers.mlflow import MLflow
from ledger.importing.readers.promptfoo import Promptfoo
from ledger.importing.readers.reader import Reader
from ledger.importing.readers.table import Table
from ledger.importing.readers.wide import Wide
from ledger.importing.source import Source

_READERS: dict[Format, type[Reader]] = {
    "github": GitHub,
    "inspect": Inspect,
    "promptfoo": Promptfoo,
    "mlflow": MLflow,
    "table": Table,
}


def reader_of(source: Source, options: Options) -> Reader:
    return (Wide if options.judges else _READERS[options.format])(source, options)


def with_the_right_format(error: InvalidInput, source: Source, given: Format) -> InvalidInput:
    """The error of a file that could not be read, and first the format that it has, if that is another."""
    start = source.start
    found = next((name for name, reader in _READERS.items() if re.search(reader.signature, start)), given)
    if found == given:
        return error
    return InvalidInput(f"{source.path} looks like a file for --format {found}. It was read as {given}:\n{error}")
