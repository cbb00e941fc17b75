"""Finds the header row of a grid of cells. It may lie under a title, or be missing."""

import itertools
import re
import statistics
from collections.abc import Iterator, Sequence
from typing import Any

from ..._core import messages
from ...errors import InputError
from ..labels import quoted
from .columns import LABEL_NAMES, TEXT_NAMES, plain
from .table import Row, Table, as_text, is_blank, peek

_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")
_IDENTIFIER = re.compile(r"[A-Za-z]+(_[A-Za-z0-9]+)+|0")  # pandas calls a lone column 0.
_ROW_NAME = re.compile(r"[^\s\d]*\d\S*")
_SEARCHED = 30  # Rows that hold anything, among which the header must lie.
_GAP = 50  # Empty columns, beyond which a sheet's cells are no part of its table.


def evidence(cells: Sequence[Any], wanted: Sequence[str]) -> int:
    """Score how much a row looks like a header.

    A usual name for a text column counts 1, as does one for a label column. A name in `wanted`
    counts 2.
    """
    names = {plain(cell) for cell in cells if isinstance(cell, str) and 0 < len(cell) < 500}
    parts = [*wanted, *",".join(wanted).split(",")]
    asked = {plain(name) for name in parts if name and not name.isdigit()}
    return bool(names & TEXT_NAMES) + bool(names & LABEL_NAMES) + 2 * bool(names & asked)


def under_header(
    name: str, rows: Iterator[Row], wanted: Sequence[str], header_row: int | None, *, typed: bool
) -> Table:
    """Find the header among the rows, and return the table below it.

    `wanted` are the column names that the user gave, and `header_row` overrides the search.
    """
    rows = itertools.dropwhile(lambda row: row[0] < (header_row or 0) or not _reach(row[1]), rows)
    head, rows = peek(rows, lambda row: len(row[1]) + sum(len(as_text(cell)) for cell in row[1]))
    head = [row for row in head if _reach(row[1])]
    if header_row and (not head or head[0][0] != header_row):
        raise InputError(f"{name} has nothing on row {header_row}. Choose another --header_row.")
    if not head:
        raise empty(name)
    if header_row is None:
        position, note = _locate(name, head, wanted)
    else:
        position, note = (0, f"header on row {header_row}") if header_row else (None, "no header")
    number, first = head[position or 0]
    grid = [cells for _, cells in head[position:]]
    if position is not None and not typed and _has_row_names(grid):
        first = ["", *first]
    # In a spreadsheet a cell cannot slip into the next column, so unnamed columns are harmless.
    width = _used_width(grid) if typed else min(max(map(_reach, grid)), len(first))
    if position is None:
        columns = [str(column + 1) for column in range(width)]
    else:
        columns = [as_text(cell).strip() for cell in _padded(first, width)]
        rows = itertools.dropwhile(lambda row: row[0] <= number, rows)
    body = _fitted(name, rows, width, None if position is None else columns, typed)
    return Table(name, columns, body, typed, note)


def empty(name: str) -> InputError:
    """Return the error for a file that holds no rows."""
    return InputError(f"{name} is empty. Give a file that holds texts.")


def _locate(name: str, head: list[Row], wanted: Sequence[str]) -> tuple[int | None, str]:
    """Return the header's index in the first rows (None if it has none), and a note for users."""
    grid = [cells for _, cells in head]
    usual = statistics.median_high(map(_reach, grid))
    wide = next(i for i, cells in enumerate(grid) if _reach(cells) >= usual)
    named = _named_header(head, wanted, wide, usual)
    position = wide if named is None else named
    number, cells = head[position]
    if named is None:
        is_header, is_sure = _judge(grid, position) if usual > 1 else _judge_lone(cells[0])
    else:
        is_header = True
        is_sure = evidence(cells, wanted) > 1 or not any(map(_is_sentence, cells))
    if not is_sure:
        reading, remedy = ("the header", 0) if is_header else ("data", number)
        messages.warn(
            f"{name}, row {number} ({_shown(cells)}), is read as {reading}. "
            f"If it is not, add --header_row={remedy}."
        )
    if not is_header:
        return None, "no header"
    if position:
        messages.warn(
            f"{name}: row {number} is the header, so what is above it is skipped: "
            f"{quoted(', '.join(_filled(above)) for above in grid[:position])}. "
            "If that is wrong, set --header_row (0 for no header)."
        )
    if named is None:
        return position, f"header on row {number}: {_shown(cells)}; --header_row=0 if that is data"
    return position, f"header on row {number}" if position else ""


def _named_header(head: list[Row], wanted: Sequence[str], wide: int, usual: int) -> int | None:
    """Return the position of the row that best names a text or label column, or None.

    `wide` is the position of the first row that has the `usual` number of cells.
    """
    grid = [cells for _, cells in head]
    scores = [evidence(cells, wanted) for cells in grid[:_SEARCHED]]
    for i in sorted(range(len(scores)), key=lambda i: -scores[i]):
        if not scores[i]:
            break
        if i < wide and len(_filled(grid[i])) == 1:
            continue  # A title.
        if usual == 1 and i and scores[i] < 2:
            # Among texts, a word such as "feedback" is one more, unless a gap sets it apart.
            is_data = plain(grid[i][0]) != "text" and head[i][0] == head[i - 1][0] + 1
        elif scores[i] < 2:
            is_data = i > wide or _recurs(grid, i)  # A label may well be "question".
        else:
            is_data = i > wide and not scores[wide] and _recurs(grid, wide)
        if not is_data:
            return i
    return None


def _judge(grid: list[list[Any]], position: int) -> tuple[bool, bool]:
    """Return whether a row without any known column name is a header, and whether that is sure."""
    texts = [as_text(cell).strip() for cell in grid[position]]
    filled = _filled(texts)
    if filled == list(map(str, range(len(filled)))):  # pandas numbers columns that have no names.
        return True, True
    if _recurs(grid, position) or any(map(_NUMBER.fullmatch, texts)):
        return False, True
    below = zip(*grid[position + 1 :], strict=False)
    for text, column in zip(texts, below, strict=False):
        if not text[:1].isdigit() and all(as_text(cell)[:1].isdigit() for cell in column):
            return True, True  # A name over numbers or dates.
    if any(map(_is_sentence, texts)):
        return False, False
    return True, all(len(text.split()) < 3 for text in texts)


def _judge_lone(cell: Any) -> tuple[bool, bool]:
    """Return whether the first cell of a one-column file is a header, and whether that is sure."""
    text = as_text(cell).strip()
    if _IDENTIFIER.fullmatch(text):
        return True, True
    return False, not text.isidentifier()


def _is_sentence(cell: Any) -> bool:
    """Return whether a cell looks like a sentence of data. A question may be a survey's header."""
    text = as_text(cell).strip()
    return len(text.split()) >= 4 and not text.endswith(("?", ":"))


def _recurs(grid: list[list[Any]], position: int) -> bool:
    """Return whether a cell of this row recurs further down its column, as a label would."""
    row = grid[position]
    return any(
        cell == other and not is_blank(cell)
        for cells in grid[position + 1 :]
        if cells != row
        for cell, other in zip(row, cells, strict=False)
    )


def _has_row_names(grid: list[list[Any]]) -> bool:
    """Return whether each row starts with a name that has no header cell, as R writes tables."""
    header, *body = grid
    return (
        {len(cells) for cells in body} == {len(header) + 1}
        and any(not is_blank(cells[-1]) for cells in body)
        and len({cells[0] for cells in body if _ROW_NAME.fullmatch(cells[0])}) == len(body)
    )


def _used_width(grid: list[list[Any]]) -> int:
    used = sorted({i for cells in grid for i, cell in enumerate(cells) if not is_blank(cell)})
    before_gaps = (left for left, right in itertools.pairwise(used) if right - left > _GAP)
    return next(before_gaps, used[-1]) + 1


def _fitted(
    name: str, rows: Iterator[Row], width: int, header: list[str] | None, typed: bool
) -> Iterator[Row]:
    """Yield the rows padded to `width` cells. Empty rows and repeats of the header are skipped."""
    previous, warned, repeats, gaps = None, False, 0, 0
    for number, cells in rows:
        reach = _reach(cells)
        if reach > width and not typed:
            raise InputError(
                f"{name}, row {number}, has {reach} cells but the table has {width} columns. "
                "Put double quotes around a text that holds the separator, name each column, "
                "or set --separator."
            )
        if reach > width and not warned:
            warned = True
            messages.warn(
                f"{name}, row {number}: cells to the right of the table, such as "
                f"{_shown(cells[width:])}, are left out."
            )
        cells = _padded(cells, width)
        if not reach:
            gaps += 1
        elif width > 1 and cells == header:
            repeats += 1
        else:
            if width == 1 and previous is not None:  # In a lone column, a gap is an empty text.
                yield from ((gap, [""]) for gap in range(previous + 1, number))
                gaps -= number - previous - 1
            previous = number
            yield number, cells
    for count, kind in ((gaps, "empty rows"), (repeats, "repeats of the header")):
        if count:
            messages.note(f"{name}: {kind} skipped: {count:,}.")


def _filled(cells: Sequence[Any]) -> list[str]:
    return [as_text(cell).strip() for cell in cells if not is_blank(cell)]


def _shown(cells: Sequence[Any]) -> str:
    return quoted(_filled(cells))


def _reach(cells: Sequence[Any]) -> int:
    """Return the number of cells in a row, not counting blank ones at its end."""
    count = len(cells)
    while count and is_blank(cells[count - 1]):
        count -= 1
    return count


def _padded(cells: list[Any], width: int) -> list[Any]:
    return cells if len(cells) == width else (cells + [""] * width)[:width]
