"""A folder of Parquet files as one table, as Spark, Dask, DuckDB and Polars write it."""

import os
import re
import urllib.parse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...errors import InputError, require
from ..labels import quoted
from .binary import read_parquet
from .table import Row, Table

_MISSING_KEY = "__HIVE_DEFAULT_PARTITION__"


def parquet_parts(folder: Path) -> list[Path]:
    """Return the Parquet files in a folder and its subfolders, with `part-2` before `part-10`.

    Names that start with `_` or `.` are skipped, because writers keep their bookkeeping in them.
    """
    parts = []
    for parent, subfolders, files in os.walk(folder):
        subfolders[:] = [name for name in subfolders if name[0] not in "_."]
        visible = (Path(parent, name) for name in files if name[0] not in "_.")
        parts += [path for path in visible if path.suffix.lower() in (".parquet", ".pq")]
    return sorted(parts, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path)))


def read_parquet_parts(name: str, folder: Path, parts: list[Path]) -> Table:
    """Return the rows of several Parquet files as one table, which opens one file at a time.

    Args:
        name: The folder's name, for messages.
        folder: The folder. A subfolder named `KEY=VALUE` adds the text column `KEY` to its rows.
        parts: The files, from `parquet_parts`. They must have the same columns, in any order.
    """
    note = f"{len(parts):,} Parquet file{'s' * (len(parts) > 1)}"
    parts = [part for part in parts if not _is_empty(part)] or parts
    with open(parts[0], "rb") as file:
        first = read_parquet(str(parts[0]), file).columns
    columns = list(dict.fromkeys([*first, *_partition_keys(folder, parts[0])]))

    def cells() -> Iterator[list[Any]]:
        for part in parts:
            with open(part, "rb") as file:
                table, keys = read_parquet(str(part), file), _partition_keys(folder, part)
                names = [*table.columns, *keys]
                if set(names) != set(columns):
                    raise InputError(
                        f"{part} has the columns {quoted(names, 20)}, but {parts[0]} has "
                        f"{quoted(columns, 20)}. Give a folder that holds the parts of one table."
                    )
                order = list(map(names.index, columns))
                for _, row in table.rows:
                    row += keys.values()
                    yield [row[position] for position in order]

    rows: Iterator[Row] = enumerate(cells(), 1)
    return Table(name, columns, rows, typed=True, note=note)


def _is_empty(part: Path) -> bool:
    parquet = require("pyarrow.parquet", "tables", "Reading Parquet")
    try:
        return parquet.read_metadata(part).num_rows == 0
    except (OSError, ValueError):  # Reading the rows will report the damage.
        return False


def _partition_keys(folder: Path, part: Path) -> dict[str, str | None]:
    subfolders = (each.partition("=") for each in part.parent.relative_to(folder).parts)
    return {
        urllib.parse.unquote(key): None if value == _MISSING_KEY else urllib.parse.unquote(value)
        for key, equals, value in subfolders
        if equals
    }
