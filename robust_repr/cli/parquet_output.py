"""Writes batches of cells to a Parquet file without holding the table in memory.

Parquet needs each column's type before the first row, but a late cell can change that type. So the
batches wait in a temporary file while their types are collected, and are then read back.
"""

import itertools
import pickle
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from ..data.tables.table import as_text
from ..errors import require

arrow = require("pyarrow", "tables", "Writing Parquet")
parquet = require("pyarrow.parquet", "tables", "Writing Parquet")

Batch = list[list[Any]]  # A list of cells for each column.

_WRONG_TYPE = (arrow.ArrowException, OverflowError, UnicodeError)
_GROUP_BYTES = 16_000_000  # Batches are joined into row groups of about this size.


def write_batches(
    names: list[str], batches: Iterable[Batch], examples: list[Any], path: Path
) -> None:
    """Write a table. A column whose cells have no common type is written as text.

    Args:
        names: The distinct names of the columns.
        batches: The table's cells.
        examples: For each column, a cell of the type that it is known to have, or None.
        path: The file to write.
    """
    types = [_type_of([example]) for example in examples]
    # The system's temporary folder may be in memory. The output's folder has room for the table.
    with tempfile.TemporaryFile(dir=path.parent) as spool:
        for batch in batches:
            types = [_common_type(*pair) for pair in zip(types, map(_type_of, batch), strict=True)]
            pickle.dump(batch, spool)
        for batch in _read_back(spool):  # A float column cannot hold every integer, for example.
            types = [_checked_type(*pair) for pair in zip(types, batch, strict=True)]
        schema = arrow.schema(zip(names, map(_writable_type, types), strict=True))
        with parquet.ParquetWriter(path, schema) as writer:
            tables = (_as_table(batch, schema) for batch in _read_back(spool))
            for group in _row_groups(tables):
                writer.write_table(arrow.concat_tables(group))


def _read_back(spool: IO[bytes]) -> Iterator[Batch]:
    end = spool.seek(0, 2)
    spool.seek(0)
    while spool.tell() < end:
        yield pickle.load(spool)


def _row_groups(tables: Iterator[Any]) -> Iterator[list[Any]]:
    for first in tables:
        yield [first, *itertools.islice(tables, _GROUP_BYTES // max(first.nbytes, 100_000))]


def _type_of(cells: list[Any]) -> Any:
    try:
        return arrow.array(cells).type
    except _WRONG_TYPE:
        return arrow.string()


def _common_type(first: Any, second: Any) -> Any:
    schemas = [arrow.schema([("column", each)]) for each in (first, second)]
    try:
        return arrow.unify_schemas(schemas, promote_options="permissive").types[0]
    except _WRONG_TYPE:
        return arrow.string()


def _checked_type(column_type: Any, cells: list[Any]) -> Any:
    """Return `column_type` if it can hold these cells, and otherwise the type of text."""
    try:
        return arrow.array(cells, column_type).type
    except _WRONG_TYPE:
        return arrow.string()


def _writable_type(column_type: Any) -> Any:
    """Return `column_type`, or the type of text if Parquet lacks it, as for an empty object."""
    try:
        schema = arrow.schema([("column", column_type)])
        parquet.write_table(schema.empty_table(), arrow.BufferOutputStream())
        return column_type
    except _WRONG_TYPE:
        return arrow.string()


def _as_table(batch: Batch, schema: Any) -> Any:
    columns = [
        list(map(_as_string, cells)) if column_type == arrow.string() else cells
        for cells, column_type in zip(batch, schema.types, strict=True)
    ]
    return arrow.table(dict(zip(schema.names, columns, strict=True)), schema)


def _as_string(cell: Any) -> bytes | None:
    return None if cell is None else as_text(cell).encode("utf-8", "replace")
