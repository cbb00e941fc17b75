"""Finds the header of a grid of cells, which may lie under a title or be missing."""

import itertools
import re
import statistics
from collections.abc import Iterator, Sequence
from typing import Any

from robust_repr._core import messages
from robust_repr.data.tables.columns import LABEL_NAMES, TEXT_NAMES, plain
from robust_repr.data.tables.table import Row, Table, as_text, is_blank, peek
from robust_repr.errors import InputError

_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")
_SEARCHED = 30  # Rows that hold anything, among which the header must lie.


def evidence(cells: Sequence[Any], wanted: Sequence[str]) -> int:
    """How many signs of a header a row shows: the name of a text, of a label, those `wanted`."""
    names = {plain(cell) for cell in cells if isinstance(cell, str) and len(cell) < 500}
    parts = [*wanted, *",".join(wanted).split(",")]
    asked = {plain(name) for name in parts if name and not name.isdigit()}
    return bool(names & TEXT_NAMES) + bool(names & LABEL_NAMES) + 2 * bool(names & asked)


def under_header(name: str, rows: Iterator[Row], wanted: Sequence[str], *, typed: bool) -> Table:
    """The table that a grid holds. `wanted` are the column names that the user gave."""
    rows = itertools.dropwhile(lambda row: not _reach(row[1]), rows)
    head, rows = peek(rows, lambda row: sum(len(as_text(cell)) for cell in row[1]))
    head = [row for row in head if _reach(row[1])]
    if not head:
        raise empty(name)
    grid = [cells for _, cells in head]
    position, is_header = _locate(grid, wanted)
    number, first = head[position]
    used = max(map(_reach, grid[position:]))
    # In a spreadsheet a cell cannot slip into the next column, so unnamed columns are harmless.
    width = used if typed else min(used, len(first))
    if is_header:
        columns = [as_text(cell).strip() for cell in _padded(first, width)]
        note = f"header on row {number}" if position else ""
    else:
        columns = [str(column + 1) for column in range(width)]
        note = f"no header, data from row {number}"
    body = itertools.dropwhile(lambda row: row[0] < number + is_header, rows)
    return Table(name, columns, _fitted(name, body, columns, typed), typed, note)


def empty(name: str) -> InputError:
    return InputError(f"{name} is empty. Give a file that holds texts.")


def _locate(grid: list[list[Any]], wanted: Sequence[str]) -> tuple[int, bool]:
    """The position of the table's first row, and whether that row is a header."""
    usual = statistics.median_high(map(_reach, grid))
    wide = next(i for i, cells in enumerate(grid) if _reach(cells) >= usual)
    scores = [evidence(cells, wanted) for cells in grid[:_SEARCHED]]
    for i in sorted(range(len(scores)), key=lambda i: -scores[i]):
        filled = sum(not is_blank(cell) for cell in grid[i])
        is_title = i < wide and filled == 1
        # One telling word below the first full row may well be a label, such as "question".
        is_data = scores[i] < 2 and (i > wide and usual > 1 or _recurs(grid, i))
        if scores[i] and not is_title and not is_data:
            return i, True
    texts = [as_text(cell).strip() for cell in grid[wide]]
    if usual == 1:
        return wide, len(texts[0].split()) == 1 and texts[0].isascii() and texts[0].isidentifier()
    numbered = [text for text in texts if text] == list(map(str, range(sum(map(bool, texts)))))
    return wide, numbered or not (_recurs(grid, wide) or any(map(_NUMBER.fullmatch, texts)))


def _recurs(grid: list[list[Any]], position: int) -> bool:
    """Whether a cell of this row comes again further down its column, as a label would."""
    row = grid[position]
    return any(
        cell == other and not is_blank(cell)
        for cells in grid[position + 1 :]
        if cells != row
        for cell, other in zip(row, cells, strict=False)
    )


def _fitted(name: str, rows: Iterator[Row], columns: list[str], typed: bool) -> Iterator[Row]:
    """Rows of the header's width, without the empty ones and repeats of the header."""
    width, previous, warned = len(columns), None, False
    for number, cells in rows:
        reach = _reach(cells)
        if reach > width and not typed:
            raise InputError(
                f"{name}, row {number}, has {reach} cells but the table has {width} columns. "
                "Put double quotes around a text that holds the separator, or name each column."
            )
        if reach > width and not warned:
            warned = True
            message = f"{name}, row {number}: cells to the right of the header are left out."
            messages.warn(message)
        cells = _padded(cells, width)
        if not reach or (width > 1 and cells == columns):
            continue
        if width == 1 and previous is not None:  # In a lone column, a gap is an empty text.
            yield from ((gap, [""]) for gap in range(previous + 1, number))
        previous = number
        yield number, cells


def _reach(cells: Sequence[Any]) -> int:
    """The number of cells up to the last that holds anything."""
    count = len(cells)
    while count and is_blank(cells[count - 1]):
        count -= 1
    return count


def _padded(cells: list[Any], width: int) -> list[Any]:
    return cells if len(cells) == width else (cells + [""] * width)[:width]
