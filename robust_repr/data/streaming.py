"""Rows in, the same rows out as CSV with a model's answers, in constant memory."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TextIO

import numpy as np

from robust_repr._core.output import spreadsheet_safe, terminal_safe
from robust_repr.data.labels import quoted
from robust_repr.data.tables import columns, reading
from robust_repr.data.tables.formats import explained, open_table
from robust_repr.data.tables.lines import LineReader
from robust_repr.data.tables.options import DETECT, ReadOptions
from robust_repr.data.tables.table import Row, Table, as_text
from robust_repr.errors import InputError

_BATCH_ROWS = 4096
_BATCH_CHARACTERS = 2_000_000
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


class Model(Protocol):
    @property
    def labels(self) -> list[Any]: ...

    def predict_proba(self, texts: list[str], rows: list[int]) -> np.ndarray: ...


@dataclass(frozen=True)
class Source:
    """Batches of rows whose cells are strings, and the positions of the text's columns."""

    columns: list[str]
    text_columns: list[int]
    batches: Iterator[list[Row]]


def from_lines(stream: Any, name: str, encoding: str | None = None) -> Source:
    """One text on each line. A batch never waits for lines that have not arrived."""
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
) -> Iterator[Source]:
    """The rows of a file, or of several that have the same columns in any order."""
    with contextlib.ExitStack() as stack:
        tables = [
            stack.enter_context(open_table(each, text_columns, options))
            for each in reading.as_paths(path)
        ]
        orders = [_column_order(table, tables[0]) for table in tables]
        texts = columns.find_texts(tables[0], text_columns)
        for table, order in zip(tables, orders, strict=True):
            reading.describe(table, announce, text=[order[i] for i in texts])
        rows = (
            (row, [as_text(cells[i]) for i in order])
            for table, order in zip(tables, orders, strict=True)
            for row, cells in reading.with_plain_texts(table, table.rows, [order[i] for i in texts])
        )
        yield Source(tables[0].columns, texts, _batched(rows))


def _column_order(table: Table, first: Table) -> list[int]:
    """Where `table` has each column of `first`."""
    names, wanted = (list(map(columns.plain, each.columns)) for each in (table, first))
    if names == wanted:
        return list(range(len(names)))
    if sorted(names) != sorted(set(wanted)) or len(names) != len(wanted):
        raise InputError(
            f"{table.name} has the columns {quoted(table.columns, 20)}, but {first.name} has "
            f"{quoted(first.columns, 20)}. Give files with the same columns, or one at a time."
        )
    return [names.index(name) for name in wanted]


def write_predictions(
    model: Model, source: Source, file: TextIO, top_k: int = 1, min_confidence: float = 0.0
) -> None:
    """Write each row with its `top_k` labels and their probabilities."""
    on_terminal = file.isatty()

    def cell(text: str) -> str:
        text = spreadsheet_safe(terminal_safe(text) if on_terminal else text)
        return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text

    top_k = min(top_k, len(model.labels))
    endings = ["", *(f"_{rank}" for rank in range(2, top_k + 1))]
    added = [name + ending for ending in endings for name in ("label", "confidence")]
    file.write(",".join(map(cell, [*_set_apart(source.columns, added), *added])) + "\n")
    file.flush()
    labels = np.array([cell(str(label)) for label in model.labels], object)
    for batch in source.batches:
        texts = [reading.joined(cells, source.text_columns) for _, cells in batch]
        probabilities = model.predict_proba(texts, rows=[row for row, _ in batch])
        order = np.argsort(-probabilities, axis=1, kind="stable")[:, :top_k]
        # Rounded before the threshold is applied, so that it agrees with the printed figure.
        confidences = np.take_along_axis(probabilities, order, 1).astype(float).round(6)
        answers = np.where(confidences[:, :1] >= min_confidence, labels[order], "")
        parts = [[",".join(map(cell, cells)) for _, cells in batch]]
        for rank in range(top_k):
            parts.append(answers[:, rank].tolist())
            parts.append([f"{value:.6f}" for value in confidences[:, rank].tolist()])
        file.write("\n".join(map(",".join, zip(*parts, strict=True))) + "\n")
        file.flush()


def _set_apart(names: list[str], added: list[str]) -> list[str]:
    """The input's column names, with `input_` before any that the output needs for itself."""
    used = {name.lower() for name in (*names, *added)}
    result = []
    for name in names:
        if name.lower() in added:
            while name.lower() in used:
                name = f"input_{name}"
            used.add(name.lower())
        result.append(name)
    return result


def _batched(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += sum(map(len, row[1]))
        if len(batch) == _BATCH_ROWS or size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
