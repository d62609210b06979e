"""The rows of a table, in any kind of file, each with the line on which it starts."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from datetime import date
from functools import partial
from itertools import chain, islice
from typing import IO, Any

from ledger.errors import InvalidInput
from ledger.extras import extra
from ledger.files import LINE_LENGTH, filled_lines, lines
from ledger.importing.json_stream import JsonStream
from ledger.importing.merged_cells import MergedCells
from ledger.importing.source import Source
from ledger.protocol.limits import LIST_LENGTH
from ledger.protocol.loose.names import letters

Row = tuple[int, Any]  # A line of JSON Lines stays text, for whichever process checks it.
Rows = Iterator[Row]

_HEADER_WITHIN = 30
_LARGEST_WORKBOOK = 2_000_000_000  # unpacked. Its distinct texts are held in memory.
_AMBIGUOUS_POINT = "whose point could mark decimals or thousands. Use four decimals, or none."
_has_thousands = re.compile(r"[1-9]\d{0,2}\.\d{3}").fullmatch


def read_rows(source: Source, keys: Sequence[str] = ("run_id",)) -> Rows:
    """A header is known by having one of the `keys`."""
    if source.is_parquet or source.is_zip:
        yield from _parquet(source) if source.is_parquet else _workbook(source, keys)
        return
    with source.text() as file:
        if (start := source.start).startswith("{"):
            yield from filled_lines(source.path, file)
        elif start.startswith("[") and not re.search(r"\.[ct]sv(\.\w+)?$", source.path, re.IGNORECASE):
            yield from JsonStream(source.path, file, LINE_LENGTH).items()
        elif start:
            yield from _csv(source, file, keys)


def _is_header(cells: Sequence[str], keys: Sequence[str]) -> bool:
    is_alone = len(keys) == 1 and keys[0] != "run_id"  # a lone judge
    return (len(cells) > 1 or is_alone) and not set(map(letters, keys)).isdisjoint(
        letters(cell.replace('"', "")) for cell in cells
    )


def _no_header(source: Source, keys: Sequence[str]) -> InvalidInput:
    return InvalidInput(
        f"{source.path} has no header with a {keys[0]} column in its first {_HEADER_WITHIN} lines. Give CSV, xlsx, "
        "Parquet, or JSON with nothing above it. If the column has another name, say so, as in --column run_id=ticket."
    )


def _stripped(cells: Sequence[str]) -> list[str]:
    return [cell.strip() for cell in cells]


class _Header:
    def __init__(self, source: Source, line: int, cells: Sequence[str]) -> None:
        self._cells = _stripped(cells)
        if twice := [name for name, times in Counter(self._cells).items() if name and times > 1]:
            raise source.fault(line, f"The column {twice[0]!r} appears twice. Keep one.")
        self.width = max((place for place, name in enumerate(self._cells, 1) if name), default=0)
        if self.width > LIST_LENGTH:
            raise source.fault(line, f"There are {self.width:,} columns, and the limit is {LIST_LENGTH:,}.")
        self.names = [name or f"(column {place})" for place, name in enumerate(self._cells[: self.width], 1)]

    def row(self, cells: list[str]) -> dict[str, str] | None:
        """Nothing for a blank row, or for the header once more."""
        if not any(map(str.strip, cells)) or (cells[0].strip() == self._cells[0] and _stripped(cells) == self._cells):
            return None
        return dict(zip(self.names, cells + [""] * (self.width - len(cells)), strict=False))


def _csv(source: Source, file: IO[str], keys: Sequence[str]) -> Rows:
    remaining, latest = lines(source.path, file), ""
    top = list(islice(remaining, _HEADER_WITHIN))
    headers = ((n, mark) for n, line in enumerate(top) for mark in ",;\t|" if _is_header(line.split(mark), keys))
    if not (found := next(headers, None)):
        raise _no_header(source, keys)
    above, separator = found
    csv.field_size_limit(max(csv.field_size_limit(), LINE_LENGTH))
    noted = (latest := line for line in chain(top[above:], remaining))
    is_bare = separator == "\t" and _has_bare_quotes(source, above)
    quoting: Any = csv.QUOTE_NONE if is_bare else csv.QUOTE_MINIMAL
    reader = csv.reader(noted, delimiter=separator, skipinitialspace=True, strict=True, quoting=quoting)
    number = above + 1
    try:
        header = _Header(source, number, next(reader))
        # Semicolons come from places where a point marks thousands.
        weights = [place for place, name in enumerate(header.names) if separator == ";" and letters(name) == "weight"]
        number = above + reader.line_num + 1
        for cells in reader:
            for weight in (cells[place].strip() for place in weights if place < len(cells)):
                if _has_thousands(weight):
                    raise source.fault(number, f"weight is {weight!r}, {_AMBIGUOUS_POINT}")
            if "".join(cells[header.width :]).strip():
                raise source.fault(
                    number, f"It has more cells than the header. Quote any text that holds {separator!r}."
                )
            if row := header.row(cells):
                if len(cells) < header.width and is_bare:
                    raise source.fault(number, "It has fewer cells than the header. Check the file's quotes.")
                if len(cells) < header.width and not latest.endswith(("\n", "\r")):
                    problem = f"The file ends in the middle of a row, before {header.names[len(cells)]!r}."
                    raise source.fault(number, f"{problem} Save it again, or end the row with a line break.")
                yield number, row
            number = above + reader.line_num + 1
    except csv.Error as error:
        raise source.fault(number, f"This is not valid CSV: {error}. Check its quotes.") from None


def _has_bare_quotes(source: Source, above: int) -> bool:
    """Spreadsheets quote their TSV as CSV is quoted. Most other programs do not, and then a quote is only text."""
    with source.text() as file:
        rest = islice(lines(source.path, file), above, None)
        try:
            deque(csv.reader(rest, delimiter="\t", skipinitialspace=True, strict=True), maxlen=0)
        except csv.Error as error:
            return "expected after" in str(error)
    return False


def _as_typed(source: Source, cells: Sequence[Any]) -> list[str]:
    if formula := next((cell for cell in cells if cell.data_type == "f"), None):
        problem = f"{formula.coordinate} is a formula that was never calculated. Open the file in Excel, and save it."
        raise source.fault(formula.row, problem)
    values = (cell.value for cell in cells)
    return ["" if value is None else value.isoformat() if isinstance(value, date) else str(value) for value in values]


def _workbook(source: Source, keys: Sequence[str]) -> Rows:
    with source.archive() as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InvalidInput(f"{source.path} is a zip, and no xlsx workbook. Unpack it, or save it as xlsx or CSV.")
        source.holds(source.size, _LARGEST_WORKBOOK)
        with archive.open("xl/workbook.xml") as book:  # A program that cannot calculate asks Excel to.
            is_calculated = not re.search(rb'fullCalcOnLoad="(1|true)"', book.read(LINE_LENGTH))
    with extra("xlsx", "Reading xlsx"):
        from openpyxl import load_workbook
        from openpyxl.utils import range_boundaries
    with source.binary() as file:
        try:
            sheets, unread = {}, []
            for sheet in load_workbook(file, read_only=True, data_only=is_calculated, keep_links=False).worksheets:
                sheet.reset_dimensions()  # Some programs state too few rows.
                with sheet._get_source() as xml:  # type: ignore[attr-defined]
                    merged = MergedCells(xml, range_boundaries)
                rows = merged.filled(enumerate(map(partial(_as_typed, source), sheet.iter_rows()), 1))
                for number, cells in islice(rows, _HEADER_WITHIN):
                    if _is_header(cells, keys):
                        sheets[sheet.title] = _Header(source, number, cells), rows
                        merged.named_columns = {column for column, name in enumerate(cells) if name.strip()}
                        break
                    unread += [sheet.title] * any(cells)
            if len(sheets) > 1:
                raise InvalidInput(f"{source.path} has a table on each of the sheets {list(sheets)}. Keep one a file.")
            if not sheets:
                raise _no_header(source, keys)
            if others := [title for title in dict.fromkeys(unread) if title not in sheets]:
                source.notices.append(
                    f"The sheets {others} of {source.path} have no {keys[0]} column, and were not read."
                )
            [(header, rows)] = sheets.values()
            for number, cells in rows:
                if "".join(cells[header.width :]).strip():
                    raise source.fault(number, "It has a cell beyond the header. Name its column.")
                if row := header.row(cells):
                    yield number, row
        except InvalidInput:
            raise
        except Exception as error:  # openpyxl lets through whatever its parsers raise.
            raise source.damaged(error) from None


def _range_indexes(schema: Any, rows: int) -> dict[str, range]:
    """pandas keeps evenly spaced numbers in the metadata alone, which is stale if rows were taken out since."""
    indexes = (index for index in (schema.pandas_metadata or {}).get("index_columns", ()) if isinstance(index, dict))
    ranges = {index["name"]: range(index["start"], index["stop"], index["step"]) for index in indexes}
    return {str(name): ids for name, ids in ranges.items() if name and name not in schema.names and len(ids) == rows}


def _parquet(source: Source) -> Rows:
    with extra("parquet", "Reading Parquet"):
        import pyarrow as arrow
        from pyarrow.parquet import ParquetFile

    def plain(column: Any) -> Any:
        if arrow.types.is_timestamp(column.type):
            return column.cast(arrow.timestamp("us", column.type.tz), safe=False)
        is_rounded = arrow.types.is_float32(column.type) or arrow.types.is_decimal(column.type)
        return column.cast(arrow.string()).cast(arrow.float64()) if is_rounded else column

    with source.binary() as file:
        try:
            table, size = ParquetFile(file, buffer_size=1 << 20, pre_buffer=False), 0
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            source.holds(sum(group.total_byte_size + 100 * group.num_rows for group in groups))
            indexes = _range_indexes(table.schema_arrow, table.metadata.num_rows)
            header, first = _Header(source, 1, [*table.schema_arrow.names, *indexes]), 1
            for batch in table.iter_batches(256):
                source.holds(max(source.size, size := size + batch.nbytes))  # Repeated values are stored once.
                columns = [plain(column).to_pylist(maps_as_pydicts="strict") for column in batch.columns]
                columns += [index[first - 1 :][: len(batch)] for index in indexes.values()]
                rows = (dict(zip(header.names, row, strict=False)) for row in zip(*columns, strict=True))
                yield from enumerate(rows, first)
                first += len(batch)
        except InvalidInput:
            raise
        except (arrow.ArrowException, OSError, KeyError, TypeError, ValueError, OverflowError) as error:
            raise source.damaged(error) from None
