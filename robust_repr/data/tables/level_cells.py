"""Combines several columns of categories, such as a category and a subcategory, into one label."""

import re
from collections.abc import Sequence

from ...errors import InputError
from ..labels import (
    LEVEL_SEPARATOR,
    clean_labels,
    missing_labels,
    quoted,
    split_levels,
)
from .label_cells import is_indicator
from .table import Row, Table, as_text

_FRACTION = re.compile(r"-?\d*[.,]\d*[1-9]\d*")


def are_levels(rows: Sequence[Row], used: Sequence[int]) -> bool:
    """Return whether the `used` columns are a label hierarchy, and not a 0/1 column for each label.

    They are if most cells of some column are neither yes/no marks nor fractions.
    """
    for i in used if len(used) > 1 else ():
        cells = [as_text(row[i]).strip() for _, row in rows]
        filled = set(cells) - missing_labels(cells)
        names = {c for c in filled if not is_indicator([c]) and not _FRACTION.fullmatch(c)}
        if 2 * sum(cell in names for cell in cells) > sum(cell in filled for cell in cells):
            return True
    return False


def combined_labels(table: Table, rows: Sequence[Row], used: Sequence[int]) -> list[str]:
    """Return each row's combined label, such as `Hardware > Laptop`, or "" if it has none.

    Lower levels may be blank. The `used` columns are in order, top level first.
    """
    columns = [_categories(table, rows, i) for i in used]
    labels = []
    for (row, _), parts in zip(rows, zip(*columns, strict=True), strict=True):
        filled = tuple(filter(None, parts))
        if parts[: len(filled)] != filled:
            raise InputError(
                f"{table.name}, row {row}, has {quoted(filled[-1:])} but nothing in "
                f"{table.columns[used[parts.index('')]]!r}. Fill that cell in, and name the top "
                "level first in --label_column."
            )
        label = LEVEL_SEPARATOR.join(filled)
        if filled and split_levels(label, len(used))[: len(filled)] != filled:
            raise InputError(
                f"{table.name}, row {row}, has '>' in an upper level of {quoted([label])}. "
                "That sign joins the levels, so rename the category."
            )
        labels.append(label)
    return labels


def _categories(table: Table, rows: Sequence[Row], column: int) -> list[str]:
    """Return a column's cells with one spelling for each category, and "" for a missing one."""
    for row, cells in rows:
        if isinstance(cells[column], list | dict):
            raise InputError(
                f"{table.name}, row {row}, has a list or an object in {table.columns[column]!r}. "
                "With several columns of categories in --label_column, each cell holds one."
            )
    values = (cells[column] for _, cells in rows)
    texts = [as_text(int(v) if isinstance(v, float) and v.is_integer() else v) for v in values]
    missing = missing_labels(texts)
    cleaned = iter(clean_labels([t for t in texts if t not in missing], table.name, typed=False))
    return ["" if text in missing else str(next(cleaned)) for text in texts]
