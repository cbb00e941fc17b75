"""Parses labels from the cells of a label column, or of a 0/1 column for each label."""

import ast
import contextlib
import csv
import itertools
import json
import re
import warnings
from collections.abc import Sequence
from typing import Any

from ...errors import InputError
from ..labels import label_key, missing_labels, quoted
from .annotation_tools import JudgedLabels, chosen_in
from .table import Row, Table, as_text, is_blank

_TICKS = {"1": True, "true": True, "yes": True, "x": True, "0": False, "false": False, "no": False}
_LONGEST_LIST = 10_000  # Characters in a cell that may be a list written out.
_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[-\d.]+|True|False""")
_BARE = re.compile(r"[^][{}\r\n\0]*")  # As in PostgreSQL's `{a,b}`.
# Beside cells that are not lists, only several quoted labels or a named answer are evidence.
_EVIDENT = re.compile(r"""\s*(?:[\[(]["'].*["'],? ["']|\["[^"]*",|\[?\{"(?:choices|taxonomy)")""")


def is_indicator(cells: Sequence[Any]) -> bool:
    """Return whether a column holds only yes/no marks, such as 0 and 1, and blanks."""
    ticks = {label_key(tick) for tick in set(map(as_text, cells))} - {""}
    return bool(ticks) and ticks <= _TICKS.keys()


def ticked(table: Table, rows: Sequence[Row], used: Sequence[int]) -> list[Any]:
    """Return, for each row, the names of the `used` columns in which it has a 1 or a yes.

    A blank cell means no, unless the file writes its noes out or the whole row is blank. In those
    cases the row is unlabelled, and gets None.
    """
    ticks = {as_text(cells[i]) for _, cells in rows for i in used}
    meanings = {tick: _TICKS.get(label_key(tick)) for tick in ticks}
    gaps = missing_labels(ticks)
    gap_is_no = False not in meanings.values()
    answers: list[Any] = []
    for row, cells in rows:
        own = {i: as_text(cells[i]) for i in used}
        for i, tick in own.items():
            if meanings[tick] is None and tick not in gaps:
                raise InputError(
                    f"{table.name}, row {row}, has {quoted([tick])} in {table.columns[i]!r}. With "
                    "several columns in --label_column, each is one label and holds 0 or 1."
                )
        names = [table.columns[i] for i, tick in own.items() if meanings[tick]]
        is_labelled = (gap_is_no and names) or gaps.isdisjoint(own.values())
        answers.append(names if is_labelled else None)
    return answers


def with_lists_read(cells: list[Any], expected: bool) -> list[Any]:
    """Return the cells with each written list of labels, such as `['a', 'b']`, parsed as a list.

    Lists of 0 and 1 that are all of one length give the positions of their ones.
    """
    if all(cell is None or isinstance(cell, str) for cell in cells):
        cells = _parsed(cells, expected)
    if _are_flags([cell for cell in cells if not is_blank(cell)]):
        return [None if is_blank(c) else [i for i, on in enumerate(c) if on] for c in cells]
    return cells


def _parsed(cells: list[Any], expected: bool) -> list[Any]:
    """Parse the cells that are written lists, if lists are `expected` or are clearly meant.

    A class name can look like a list: `[0, 5]` and `[5, 9]` may be two ranges.
    """
    filled = set(cells) - missing_labels(cells) - {None}
    lists = {cell: found for cell in filled if (found := _written_list(cell.strip())) is not None}
    if len(lists) < len(filled):
        is_evident = any(_EVIDENT.match(cell) for cell in lists)
        return [lists.get(cell, cell) for cell in cells] if expected or is_evident else cells
    lengths = set(map(len, lists.values()))
    is_evident = len(lengths) > 1 and max(lengths) > 1 or _are_flags(list(lists.values()))
    is_evident |= any(cell[0] == "{" or cell[1] in "'\"{" for cell in map(str.strip, lists))
    return [lists.get(cell) for cell in cells] if lists and (expected or is_evident) else cells


def _are_flags(cells: list[Any]) -> bool:
    sizes = {len(cell) if isinstance(cell, list) else 0 for cell in cells}
    return len(sizes) == 1 and min(sizes) > 1 and all(x in (0, 1) for cell in cells for x in cell)


def _written_list(cell: str) -> list[Any] | None:
    """Parse a list as JSON, Python, NumPy, PostgreSQL or Label Studio writes it, or return None."""
    if cell[:1] + cell[-1:] not in ("[]", "()", "{}") or len(cell) > _LONGEST_LIST:
        return None
    inner = cell[1:-1].strip().removesuffix(",")
    spaced = " ".join(_ITEM.findall(inner)) == " ".join(inner.split())
    for written in (", ".join(_ITEM.findall(inner)),) if spaced else (cell, inner):
        value = _literal(written if written is cell else f"[{written}]")
        if (chosen := chosen_in(value)) is not None:
            return chosen
        if isinstance(value, list) and all(isinstance(each, str | int | float) for each in value):
            return value
    if cell[0] == "(" or not _BARE.fullmatch(inner):
        return None
    return [item.strip() for item in next(csv.reader([inner], skipinitialspace=True))]


def _literal(text: str) -> Any:
    for parse in (json.loads, ast.literal_eval):
        with (
            contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),
        ):
            return parse(text)
    return None


def has_several(cells: Sequence[Any]) -> bool:
    """Return whether these label cells make the data multi-label."""
    lists = (cell for cell in cells if isinstance(cell, list))
    return any(len(cell) > 1 or (isinstance(cell, JudgedLabels) and not cell) for cell in lists)


def with_empty_lists_read(name: str, cells: list[Any], meaning: str | None) -> list[Any]:
    """Return multi-label cells with None for each empty list that marks an unlabelled row.

    Args:
        name: The file's name, for messages.
        cells: The cells of the label column, in the file's order.
        meaning: The value of `ReadOptions.empty_list`.

    Raises:
        InputError: If no meaning is given and the file looks only partly annotated: most of its
            rows, or a long run at its end, have an empty list.
    """
    if meaning == "unlabelled":
        return [None if cell in ([], "[]") else cell for cell in cells]
    is_empty = [type(cell) is list and not cell for cell in cells]
    at_end = sum(itertools.takewhile(bool, reversed(is_empty)))
    if meaning is None and (sum(is_empty) > max(len(cells) / 2, 10) or at_end >= 20):
        raise InputError(
            f"{name}: {sum(is_empty):,} of {len(cells):,} rows have an empty list of labels. Add "
            "--empty_list=unlabelled if they are not annotated yet, or --empty_list=none if no "
            "label fits them."
        )
    return cells


def one_label(cell: Any, name: str, row: int) -> Any:
    """Return the label in a cell of single-label data, or an empty string if it is missing."""
    if isinstance(cell, list) and len(cell) > 1:
        raise InputError(
            f"{name}, row {row}, has the labels {quoted(cell)}, but the model or the training "
            "data has one label for each text. Give each text exactly one label."
        )
    if isinstance(cell, list):
        cell = cell[0] if cell else None
    return _plain(cell, name, row)


def several_labels(cell: Any, name: str, row: int, separator: str | None) -> Any:
    """Return a multi-label cell's labels as a tuple. An unlabelled cell gives a string instead."""
    if is_blank(cell):
        return ""
    if cell == "[]":
        return ()
    if isinstance(cell, str) and missing_labels([cell]):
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
