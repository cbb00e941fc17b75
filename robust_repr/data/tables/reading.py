"""Texts and labels out of a table."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from robust_repr._core import messages
from robust_repr._core.output import PathLike, terminal_safe
from robust_repr.data.examples import Examples
from robust_repr.data.labels import clean_labels, quoted
from robust_repr.data.tables import columns
from robust_repr.data.tables.formats import open_table
from robust_repr.data.tables.table import Table, as_text, is_blank
from robust_repr.errors import InputError

Announce = Callable[[str], object] | None


def read_examples(
    path: PathLike,
    *,
    text_columns: Sequence[str] = (),
    label_column: str | None = None,
    group_column: str | None = None,
    need_labels: bool = True,
    announce: Announce = None,
) -> Examples:
    """The rows that have a text and a label; others are counted in a warning.

    Without `need_labels`, a file that has no labels is accepted, and each label is None.
    `announce` is called with a line that names the columns in use.
    """
    with open_table(path, [*text_columns, *filter(None, [label_column, group_column])]) as table:
        rows = list(table.rows)
    if not rows:
        raise InputError(f"{path} has no rows of data. Give a file that holds texts.")
    table.rows = iter(rows)
    group = columns.find(table, group_column, "--group_column") if group_column else None
    label = columns.find(table, label_column, "--label_column") if label_column else None
    texts = columns.find_texts(table, text_columns, [i for i in (group, label) if i is not None])
    if label is None:
        taken = texts if group is None else [*texts, group]
        label = columns.find_label(table, [cells for _, cells in rows], taken, need_labels)
        if not need_labels and label is not None and all(is_blank(c[label]) for _, c in rows):
            label = None
    if label in texts:
        raise InputError(f"{path}: --text_column and --label_column name the same column.")
    describe(table, announce, text=texts, label=[label], group=[group])

    for role, used in (("label", [] if label is None else [label]), ("text", texts)):
        lacking = [row for row, cells in rows if used and all(is_blank(cells[i]) for i in used)]
        if len(lacking) == len(rows):
            raise InputError(
                f"{path} has no row with a {role} in {quoted(table.columns[i] for i in used)}. "
                f"Fill it in, or choose another --{role}_column."
            )
        if lacking:
            noun = "row" if len(lacking) == 1 else "rows"
            messages.warn(
                f"{path}: skipped {len(lacking)} {noun} without a {role} "
                f"({noun} {quoted(lacking)})."
            )
            skipped = set(lacking)
            rows = [row for row in rows if row[0] not in skipped]

    labels: list[Any] = [None] * len(rows)
    if label is not None:
        found = [_label(cells[label], table.name, row) for row, cells in rows]
        labels = clean_labels(found, table.name, typed=table.typed)
    return Examples(
        [joined(cells, texts) for _, cells in rows],
        labels,
        [row for row, _ in rows],
        None if group is None else [as_text(cells[group]).strip().lower() for _, cells in rows],
    )


def stream_texts(
    path: PathLike, *, text_columns: Sequence[str] = (), announce: Announce = None
) -> Iterator[str]:
    """Each row's text, in constant memory. A file of plain text gives its lines."""
    with open_table(path, text_columns) as table:
        texts = columns.find_texts(table, text_columns)
        describe(table, announce, text=texts)
        for _, cells in table.rows:
            yield joined(cells, texts)


def joined(cells: list[Any], positions: list[int]) -> str:
    return " ".join([as_text(cells[i]).strip() for i in positions]).strip()


def describe(table: Table, announce: Announce, **roles: Sequence[int | None]) -> None:
    """Say which columns are in use, so that a wrong guess is seen."""
    parts = [
        f"{role} from {' + '.join(repr(table.columns[i]) for i in used if i is not None)}"
        for role, used in roles.items()
        if None not in used
    ]
    if announce:
        note = f" ({table.note})" if table.note else ""
        announce(terminal_safe(f"{table.name}{note}: {', '.join(parts)}"))


def _label(cell: Any, name: str, row: int) -> Any:
    if isinstance(cell, list) and len(cell) == 1:
        cell = cell[0]
    if isinstance(cell, list | dict):
        raise InputError(
            f"{name}, row {row}, has {quoted([as_text(cell)])} as its label. "
            "Give each text exactly one label."
        )
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)  # An integer column with gaps is stored as floats.
    return cell if isinstance(cell, int) else as_text(cell)
