"""Reads the rows of files or of standard input in batches, so that memory stays bounded."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from .._core import messages
from ..errors import InputError
from .labels import label_key, quoted
from .tables import columns, reading
from .tables.formats import explained, open_table
from .tables.lines import LineReader
from .tables.table import DETECT, ReadOptions, Row, Table, as_text

_BATCH_ROWS = 4096
_BATCH_CHARACTERS = 2_000_000
_AFTER_NAME = re.compile(r":(?:\s|$)|\t")
_NAMES = ("name", "class", "label", "category", "intent")  # Headers of a column of classes.


@dataclass(frozen=True)
class Source:
    """A stream of batches of rows, with the positions of the text columns and the label column."""

    columns: list[str]
    text_columns: list[int]
    batches: Iterator[list[Row]]
    label_column: int | None = None
    name: str = ""
    empty_list: str | None = None  # As in `ReadOptions`.


def from_lines(stream: Any, name: str, encoding: str | None = None) -> Source:
    """Read a text from each line of a binary stream. Lines are passed on as soon as they arrive."""
    reader = LineReader(ReadOptions(encoding).encoding)

    def batches() -> Iterator[list[Row]]:
        done = 0
        with explained(name):
            for lines in reader.batches(stream, name, cr_ends_line=False):
                yield from _batched((row, [line]) for row, line in enumerate(lines, done + 1))
                done += len(lines)

    return Source(["text"], [0], batches())


@contextlib.contextmanager
def from_file(
    path: reading.Paths,
    text_columns: Sequence[str],
    announce: reading.Announce,
    options: ReadOptions = DETECT,
    label_column: str | None = None,
) -> Iterator[Source]:
    """Open a file, or several files with the same columns in any order, as one stream of rows.

    Args:
        path: The files or folders.
        text_columns: Names or numbers of the text columns. They are detected if this is empty.
        announce: Called for each file with a line that names the columns in use.
        options: The encoding, header row and separator, where they are not to be detected.
        label_column: The name of the label column, "" to detect it, or None if none is needed.
    """
    with contextlib.ExitStack() as stack:
        tables = [
            stack.enter_context(open_table(each, text_columns, options))
            for each in reading.as_paths(path)
        ]
        orders = [_column_order(table, tables[0]) for table in tables]
        first = tables[0]
        labels = [columns.find(first, label_column, "--label_column")] if label_column else []
        texts = columns.find_texts(first, text_columns, labels)
        if label_column == "":
            labels = columns.find_labels(first, first.sample(), texts, True, multi_label=False)
        for table, order in zip(tables, orders, strict=True):
            reading.describe(table, announce, text=[order[i] for i in texts])
        rows = (
            (row, [cells[i] for i in order])
            for table, order in zip(tables, orders, strict=True)
            for row, cells in reading.with_plain_texts(table, table.rows, [order[i] for i in texts])
        )
        label = labels[0] if labels else None
        yield Source(first.columns, texts, _batched(rows), label, first.name, options.empty_list)


def _column_order(table: Table, first: Table) -> list[int]:
    """Return, for each column of the table `first`, the index of the same column in `table`."""
    names, wanted = (list(map(columns.plain, each.columns)) for each in (table, first))
    if names == wanted:
        return list(range(len(names)))
    if sorted(names) != sorted(set(wanted)) or len(names) != len(wanted):
        raise InputError(
            f"{table.name} has the columns {quoted(table.columns, 20)}, but {first.name} has "
            f"{quoted(first.columns, 20)}. Give files with the same columns, or one at a time."
        )
    return [names.index(name) for name in wanted]


def _batched(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += sum(len(as_text(cell)) for cell in row[1])
        if len(batch) == _BATCH_ROWS or size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def read_class_list(path: str) -> dict[str, str]:
    """Return each class's description, from a table or from lines of `NAME: DESCRIPTION`."""
    classes: dict[str, str] = {}
    for row, *cells in _class_rows(path):
        name, description = (" ".join(as_text(cell).split()) for cell in cells)
        if label_key(name) in map(label_key, classes):
            raise InputError(f"{path}, line {row}, repeats the class {name!r}. Delete one of them.")
        if name:
            classes[name] = description
    if not classes:
        raise InputError(f"{path} names no class. Write one on each line.")
    return classes


def _class_rows(path: str) -> list[tuple[int, Any, Any]]:
    with messages.without_warnings(), open_table(path, [*_NAMES, "description"], DETECT) as table:
        names = list(map(columns.plain, table.columns))
        if found := [names.index(name) for name in _NAMES if name in names]:
            other = names.index("description") if "description" in names else None
            return [
                (n, row[found[0]], "" if other is None else row[other]) for n, row in table.rows
            ]
    with open_table(path, (), ReadOptions(header_row=0)) as table:  # It has no header.
        rows = [(n, _AFTER_NAME.split(as_text(row[0]), 1) + row[1:]) for n, row in table.rows]
    return [(n, row[0], ",".join(map(as_text, row[1:]))) for n, row in rows]
