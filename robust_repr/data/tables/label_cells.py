"""From the cells of a label column, or of a 0/1 column for each label, to answers."""

import ast
import json
import warnings
from collections.abc import Sequence
from typing import Any

from robust_repr.data.labels import label_key, missing_labels, quoted
from robust_repr.data.tables.table import Row, Table, as_text, is_blank
from robust_repr.errors import InputError

_TICKS = {"1": True, "true": True, "yes": True, "x": True, "0": False, "false": False, "no": False}
_LONGEST_LIST = 10_000  # Characters in a cell that may be a list written out.


def is_indicator(cells: Sequence[Any]) -> bool:
    """Whether a column holds nothing but ticks, such as 0 and 1, and gaps."""
    marks = {label_key(mark) for mark in set(map(as_text, cells))} - {""}
    return bool(marks) and marks <= _TICKS.keys()


def ticked(table: Table, rows: Sequence[Row], used: Sequence[int]) -> list[Any]:
    """For each row, the names of the columns in which it has a tick.

    A gap means no, unless the file writes its noes out: then the row has None.
    """
    marks = {as_text(cells[i]) for _, cells in rows for i in used}
    meanings = {mark: _TICKS.get(label_key(mark)) for mark in marks}
    gaps = missing_labels(marks)
    gap_is_no = False not in meanings.values()
    answers: list[Any] = []
    for row, cells in rows:
        own = {i: as_text(cells[i]) for i in used}
        for i, mark in own.items():
            if meanings[mark] is None and mark not in gaps:
                raise InputError(
                    f"{table.name}, row {row}, has {quoted([mark])} in {table.columns[i]!r}. With "
                    "several columns in --label_column, each is one label and holds 0 or 1."
                )
        names = [table.columns[i] for i, mark in own.items() if meanings[mark]]
        answers.append(names if gap_is_no or gaps.isdisjoint(own.values()) else None)
    return answers


def with_lists_read(cells: list[Any], expected: bool) -> list[Any]:
    """The cells with each list that is written out, as `["a", "b"]` or `['a']`, made a list.

    Unless lists are `expected`, their lengths must vary: `[0, 5]` and `[5, 9]` are two classes.
    Beside cells that are not lists, only a JSON list of several strings is evidence of one.
    """
    if not all(cell is None or isinstance(cell, str) for cell in cells):
        return cells
    filled = set(cells) - missing_labels(cells) - {None}
    lists = {cell: found for cell in filled if (found := _written_list(cell.strip())) is not None}
    if len(lists) < len(filled):
        is_evident = any(len(each) > 1 and cell.startswith('["') for cell, each in lists.items())
        return [lists.get(cell, cell) for cell in cells] if expected or is_evident else cells
    lengths = set(map(len, lists.values()))
    if not lists or not (expected or (len(lengths) > 1 and max(lengths) > 1)):
        return cells
    return [lists.get(cell) for cell in cells]


def _written_list(cell: str) -> list[Any] | None:
    if not (cell.startswith("[") and cell.endswith("]")) or len(cell) > _LONGEST_LIST:
        return None
    for parse in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):
                value = parse(cell)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        if isinstance(value, list) and all(isinstance(each, str | int | float) for each in value):
            return value
    return None


def has_lists(cells: Sequence[Any]) -> bool:
    return any(isinstance(cell, list) for cell in cells)


def has_several(cells: Sequence[Any]) -> bool:
    return any(isinstance(cell, list) and len(cell) > 1 for cell in cells)


def one_label(cell: Any, name: str, row: int) -> Any:
    """The label in a cell of single-label data. A missing one is an empty string."""
    if isinstance(cell, list) and len(cell) > 1:
        raise InputError(
            f"{name}, row {row}, has the labels {quoted(cell)}, but the model or the training "
            "data has one label for each text. Give each text exactly one label."
        )
    if isinstance(cell, list):
        cell = cell[0] if cell else None
    return _plain(cell, name, row)


def several_labels(cell: Any, name: str, row: int, separator: str | None) -> Any:
    """The labels in a cell of multi-label data as a tuple, or a string that marks them missing."""
    if cell is None:
        return ""
    if isinstance(cell, str) and cell.strip() and missing_labels([cell]):
        return cell
    if isinstance(cell, str) and separator is not None:
        cell = cell.split(separator)
    parts = cell if isinstance(cell, list) else [cell]
    return tuple(_plain(part, name, row) for part in parts if not is_blank(part))


def _plain(cell: Any, name: str, row: int) -> Any:
    if isinstance(cell, list | dict):
        raise InputError(
            f"{name}, row {row}, has {quoted([as_text(cell)])} as a label. A label is a string or "
            "a number, and several are a list of those. Choose another --label_column."
        )
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)  # An integer column with gaps is stored as floats.
    return cell if isinstance(cell, int) else as_text(cell)
