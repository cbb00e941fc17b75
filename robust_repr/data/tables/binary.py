"""Reads the binary formats, xlsx and Parquet, which need the `tables` extra."""

import contextlib
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import IO, Any

from ..._core import messages
from ...errors import InputError, require
from ..labels import quoted
from . import headers, json_tables
from .lines import MAX_CHARACTERS, too_long
from .table import Row, Table, is_blank

_LAST_ROW = 1_048_576  # Of any sheet.
_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")


def read_workbook(
    name: str, file: IO[bytes], wanted: Sequence[str], header_row: int | None
) -> Table:
    """Read the visible sheet whose header looks most like a table of texts and labels."""
    openpyxl = require("openpyxl", "tables", "Reading xlsx")
    with _damage(name, "an xlsx workbook"):
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        signs = {}
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some programs record them wrongly.
            filled = (cells for _, cells in _sheet_rows(sheet) if not all(map(is_blank, cells)))
            if sheet.sheet_state == "visible" and (top := list(itertools.islice(filled, 30))):
                signs[sheet.title] = max(headers.evidence(cells, wanted) for cells in top)
    if not signs:
        raise headers.empty(name)
    title = max(signs, key=signs.__getitem__)
    if others := [other for other in signs if other != title]:
        messages.warn(
            f"{name}: reading only the sheet {title!r}, not {quoted(others)}. "
            "To use another, save it as a file of its own."
        )
    rows = _checked(name, "an xlsx workbook", _sheet_rows(book[title]))
    return headers.under_header(name, rows, wanted, header_row, typed=True)


def read_parquet(name: str, file: IO[bytes]) -> Table:
    """Read a Parquet file as a stream of rows. Nested fields become columns such as `data.text`."""
    parquet = require("pyarrow.parquet", "tables", "Reading Parquet")
    with _damage(name, "a Parquet file"):
        source = parquet.ParquetFile(file, pre_buffer=False, buffer_size=1 << 20)
        schema = source.schema_arrow
        columns, nested = schema.names, any(field.type.num_fields for field in schema)
    cells = (
        list(row)
        for batch in source.iter_batches(batch_size=1024)
        for row in zip(*(column.to_pylist() for column in batch.columns), strict=True)
    )
    rows = _checked(name, "a Parquet file", enumerate(cells, 1))
    if nested:
        objects = ((row, dict(zip(columns, values, strict=True))) for row, values in rows)
        return json_tables.as_table(name, objects)
    return Table(name, columns, rows, typed=True)


def _sheet_rows(sheet: Any) -> Iterator[Row]:
    for number, cells in enumerate(sheet.iter_rows(), 1):
        if number > _LAST_ROW:
            raise ValueError("it has more rows than a sheet can")
        yield number, [_shown(cell) for cell in cells]


def _shown(cell: Any) -> Any:
    """Return a cell's value as the sheet displays it, such as `007`. An error cell gives None."""
    value = cell.value
    if cell.data_type == "e":
        return None
    if isinstance(value, str) and "_x" in value:
        units = _ESCAPE.sub(lambda code: chr(int(code[1], 16)), value.replace("_x000D_", ""))
        return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if type(value) is int and re.fullmatch("00+", cell.number_format or ""):
        return f"{value:0{len(cell.number_format)}d}"
    return value


def _checked(name: str, kind: str, rows: Iterator[Row]) -> Iterator[Row]:
    with _damage(name, kind):
        for number, cells in rows:
            if any(isinstance(c, str | bytes) and len(c) > MAX_CHARACTERS for c in cells):
                raise too_long(name, f"row {number}")
            yield number, cells


@contextlib.contextmanager
def _damage(name: str, kind: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # The libraries report damage with a dozen unrelated types.
        reason = " ".join(str(error).split())[:100]
        raise InputError(
            f"{name} is damaged or is not {kind} ({reason}). Save it again, or as CSV."
        ) from error
