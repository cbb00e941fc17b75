"""Texts and labels out of a table."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from robust_repr._core import messages
from robust_repr._core.output import PathLike, terminal_safe
from robust_repr.data.examples import Examples
from robust_repr.data.labels import clean_labels, match_labels, missing_labels, quoted
from robust_repr.data.tables import columns
from robust_repr.data.tables.formats import explained, open_table
from robust_repr.data.tables.options import DETECT, ReadOptions
from robust_repr.data.tables.table import Row, Table, as_text, is_blank
from robust_repr.errors import InputError

Announce = Callable[[str], object] | None
Paths = PathLike | Sequence[PathLike]


def read_examples(
    path: Paths,
    *,
    text_columns: Sequence[str] = (),
    label_column: str | None = None,
    group_column: str | None = None,
    extra_columns: Sequence[str] = (),
    need_labels: bool = True,
    known_labels: Iterable[Any] | None = None,
    options: ReadOptions = DETECT,
    announce: Announce = None,
) -> Examples:
    """Read the rows that have a text and a label. Others are counted in a warning.

    Args:
        path: A file or folder, or several, whose rows are joined in order.
        text_columns: Names or numbers of the text's columns. Found if empty.
        label_column: Name or number of the label's column. Found if None.
        group_column: Name or number of a column that says which rows belong together.
        extra_columns: Names or numbers of further columns, to be returned as `extras`.
        need_labels: If false, data without labels is accepted, and each label is None.
        known_labels: A model's classes. They help to find the column, and set the spelling.
        options: The encoding, header row and separator, where they are not to be detected.
        announce: Called for each file with a line that names the columns in use.

    Returns:
        The examples, with their row numbers and, if there are several files, their files.
    """
    known = None if known_labels is None else list(known_labels)
    wanted = [*text_columns, *extra_columns, *filter(None, [label_column, group_column])]
    parts, typed = [], True
    names = list(map(str, as_paths(path)))
    for name in names:
        with open_table(name, wanted, options) as table, explained(name):
            rows = list(table.rows)
            if not rows:
                raise InputError(f"{name} has no rows of data. Give a file that holds texts.")
            table.rows = iter(rows)
            group = columns.find(table, group_column, "--group_column") if group_column else None
            label = columns.find(table, label_column, "--label_column") if label_column else None
            extras = {each: columns.find(table, each, "--noisy_column") for each in extra_columns}
            taken = [i for i in (group, label, *extras.values()) if i is not None]
            texts = columns.find_texts(table, text_columns, taken)
            if label is None:
                grid = [cells for _, cells in rows]
                label = columns.find_label(table, grid, [*taken, *texts], need_labels, known)
            if label in texts:
                raise InputError(f"{name}: --text_column and --label_column name the same column.")
            describe(table, announce, text=texts, label=[label], group=[group])
            parts.append(_examples(table, rows, texts, label, group, extras))
            typed &= table.typed
    examples = _concatenated(names, parts)
    if examples.labels[0] is None:
        return examples
    labels = clean_labels(examples.labels, ", ".join(names), typed=typed)
    return dataclasses.replace(examples, labels=match_labels(labels, known) if known else labels)


def stream_texts(
    path: PathLike,
    *,
    text_columns: Sequence[str] = (),
    options: ReadOptions = DETECT,
    announce: Announce = None,
) -> Iterator[str]:
    """Read each row's text in constant memory. A file of plain text gives its lines.

    Args:
        path: A file or folder.
        text_columns: Names or numbers of the text's columns. Found if empty.
        options: The encoding, header row and separator, where they are not to be detected.
        announce: Called with a line that names the columns in use.

    Returns:
        The texts, in order.
    """
    with open_table(path, text_columns, options) as table:
        texts = columns.find_texts(table, text_columns)
        describe(table, announce, text=texts)
        for _, cells in with_plain_texts(table, table.rows, texts):
            yield joined(cells, texts)


def as_paths(path: Paths) -> list[PathLike]:
    paths: list[PathLike] = [path] if isinstance(path, str | os.PathLike) else list(path)
    if not paths:
        raise InputError("No data was named. Give a file or a folder.")
    return paths


def joined(cells: list[Any], positions: list[int]) -> str:
    return " ".join([as_text(cells[i]).strip() for i in positions]).strip()


def with_plain_texts(table: Table, rows: Iterable[Row], texts: list[int]) -> Iterator[Row]:
    """The rows, unless one has an object or a list where its text should be."""
    for row, cells in rows:
        for i in texts:
            if isinstance(cells[i], list | dict):
                raise InputError(
                    f"{table.name}, row {row}, has {quoted([as_text(cells[i])])} in "
                    f"{table.columns[i]!r}, which is not a text. Choose another --text_column."
                )
        yield row, cells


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


def _examples(
    table: Table,
    rows: list[Row],
    texts: list[int],
    label: int | None,
    group: int | None,
    extras: dict[str, int],
) -> Examples:
    examples = Examples(
        [joined(cells, texts) for _, cells in with_plain_texts(table, rows, texts)],
        [None if label is None else _label(cells[label], table.name, row) for row, cells in rows],
        [row for row, _ in rows],
        None if group is None else [as_text(cells[group]).strip().lower() for _, cells in rows],
        extras={name: [joined(cells, [i]) for _, cells in rows] for name, i in extras.items()},
    )
    if label is not None:
        missing = missing_labels(examples.labels)
        lacking = [each in missing for each in examples.labels]
        marks = sorted(mark for mark in missing if not is_blank(mark))
        remark = f" {quoted(marks)} is read as a missing label." if marks else ""
        examples = _without(examples, lacking, table, "label", [label], remark)
    return _without(examples, [not text for text in examples.texts], table, "text", texts)


def _without(
    examples: Examples,
    lacking: list[bool],
    table: Table,
    role: str,
    used: list[int],
    remark: str = "",
) -> Examples:
    """The examples but those `lacking` a text or a label, which a warning counts."""
    if all(lacking):
        raise InputError(
            f"{table.name} has no row with a {role} in {quoted(table.columns[i] for i in used)}. "
            f"Fill it in, or choose another --{role}_column."
        )
    if skipped := [row for row, lacks in zip(examples.rows, lacking, strict=True) if lacks]:
        noun = "row" if len(skipped) == 1 else "rows"
        messages.warn(
            f"{table.name}: skipped {len(skipped)} {noun} without a {role} "
            f"({noun} {quoted(skipped)}).{remark}"
        )
    return examples.take(i for i, lacks in enumerate(lacking) if not lacks)


def _concatenated(names: list[str], parts: list[Examples]) -> Examples:
    if len(parts) == 1:
        return parts[0]
    named = list(zip(names, parts, strict=True))
    unlabelled = [name for name, part in named if part.labels[0] is None]
    if 0 < len(unlabelled) < len(parts):
        raise InputError(
            f"{unlabelled[0]} has no labels, but another of the files has. Give it on its own."
        )
    return Examples(
        [text for part in parts for text in part.texts],
        [label for part in parts for label in part.labels],
        [row for part in parts for row in part.rows],
        [group for part in parts for group in part.groups or ()] or None,
        [name for name, part in named for _ in part.rows],
        {key: [cell for part in parts for cell in part.extras[key]] for key in parts[0].extras},
    )


def _label(cell: Any, name: str, row: int) -> Any:
    if isinstance(cell, list) and len(cell) <= 1:
        cell = cell[0] if cell else None
    if isinstance(cell, list | dict):
        raise InputError(
            f"{name}, row {row}, has {quoted([as_text(cell)])} as its label, as in a multi-label "
            "export. Give each text exactly one label, or train one classifier for each label "
            "from a yes/no column named with --label_column."
        )
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)  # An integer column with gaps is stored as floats.
    return cell if isinstance(cell, int) else as_text(cell)
