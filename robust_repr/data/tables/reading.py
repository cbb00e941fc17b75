"""Reads texts and labels from users' files."""

import contextlib
import dataclasses
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from ..._core import messages
from ..._core.output import PathLike, terminal_safe
from ...errors import InputError
from ..examples import Examples
from ..labels import clean_labels, match_labels, missing_labels, quoted, relabelled
from . import columns, label_cells, level_cells
from .formats import explained, open_table
from .table import DETECT, ReadOptions, Row, Table, as_text, is_blank

Announce = Callable[[str], object] | None
Paths = PathLike | Sequence[PathLike]


@dataclasses.dataclass(frozen=True)
class _File:
    """One file's rows, with their labels still unparsed, and the columns that they came from."""

    table: Table
    examples: Examples
    text_columns: list[int]
    label_columns: list[int]
    raw_labels: list[Any]
    levels: tuple[str, ...]  # The names of the label columns, if they hold categories.


def read_examples(
    path: Paths,
    *,
    text_columns: Sequence[str] = (),
    label_column: str | None = None,
    group_column: str | None = None,
    extra_columns: Sequence[str] = (),
    need_labels: bool = True,
    known_labels: Iterable[Any] | None = None,
    multi_label: bool | None = None,
    options: ReadOptions = DETECT,
    announce: Announce = None,
    unlabelled: list[str] | None = None,
) -> Examples:
    """Read the rows that have a text and a label. Others are counted in a warning.

    Args:
        path: A file or folder, or several, whose rows are joined in order.
        text_columns: Names or numbers of the text's columns. Found if empty.
        label_column: Name or number of the label's column. Found if None. Several, as `a,b,c` or
            `a:c`, form a label hierarchy if they hold categories, or else a 0/1 column for
            each label.
        group_column: Name or number of a column that says which rows belong together.
        extra_columns: Names or numbers of further columns, to be returned as `extras`.
        need_labels: If false, data without labels is accepted, and each label is None.
        known_labels: A model's classes. They help to find the column, and set the spelling.
        multi_label: Whether a text has a tuple of labels. If None, it has where any row has
            several, where there is a column for each, and with a `label_separator`.
        options: The encoding, header row and separators, where they are not to be detected.
        announce: Called for each file with a line that names the columns in use.
        unlabelled: If given, the texts of rows without a label are added to it, and not skipped.

    Returns:
        The examples, with their row numbers and, if there are several files, their files.
    """
    known = None if known_labels is None else list(known_labels)
    wanted = [*text_columns, *extra_columns, *filter(None, [label_column, group_column])]
    separator = options.label_delimiter
    files = []
    names = list(map(str, as_paths(path)))
    for name in names:
        with open_table(name, wanted, options) as table, explained(name):
            rows = list(table.rows)
            if not rows:
                raise InputError(f"{name} has no rows of data. Give a file that holds texts.")
            table.rows = iter(rows)
            group = columns.find(table, group_column, "--group_column") if group_column else None
            labels = columns.find_named_labels(table, label_column) if label_column else []
            extras = {each: columns.find(table, each, "--noisy_column") for each in extra_columns}
            taken = [i for i in (group, *labels, *extras.values()) if i is not None]
            texts = columns.find_texts(table, text_columns, taken)
            if not labels:
                grid = [cells for _, cells in rows]
                labels = columns.find_labels(
                    table, grid, [*taken, *texts], need_labels, known, multi_label
                )
            if set(labels) & set(texts):
                raise InputError(f"{name}: --text_column and --label_column name the same column.")
            describe(table, announce, text=texts, label=labels, group=[group])
            cells = _label_cells(table, rows, labels, bool(multi_label or separator))
            found = _examples(table, rows, texts, cells, group, extras)
            raw = [row[labels[0]] for _, row in rows] if len(labels) == 1 else []
            levels = (
                [table.columns[i] for i in labels] if level_cells.are_levels(rows, labels) else []
            )
            files.append(_File(table, found, texts, labels, raw, tuple(levels)))
    if multi_label is None:
        multi_label = separator is not None or any(map(_has_label_sets, files))
    parts = [_complete(file, multi_label, options, unlabelled) for file in files]
    examples = _concatenated(names, parts)
    if not len(examples):
        return examples
    if examples.labels[0] is None:
        return examples

    def tidy(labels: list[Any]) -> list[Any]:
        typed = all(file.table.typed for file in files) and separator is None
        labels = clean_labels(labels, ", ".join(names), typed=typed)
        return match_labels(labels, known) if known else labels

    if files[0].levels and multi_label:
        raise InputError(
            f"{names[0]} has the levels of one label in {quoted(files[0].levels)}, so a text "
            "cannot have several labels. Drop --label_separator, or name one --label_column."
        )
    tidied = relabelled(examples.labels, tidy)
    return dataclasses.replace(examples, labels=tidied, levels=files[0].levels)


def column_names(
    path: PathLike, text_columns: Sequence[str], label_column: str | None, options: ReadOptions
) -> tuple[list[str], list[str]]:
    """Return the names of a file's text columns, and of its label columns if it has any."""
    with open_table(path, text_columns, options) as table, messages.without_warnings():
        labels = columns.find_named_labels(table, label_column) if label_column else []
        texts = columns.find_texts(table, text_columns, labels)
        if not labels:
            with contextlib.suppress(InputError):
                labels = columns.find_labels(table, [row for _, row in table.rows], texts, True)
    return [table.columns[i] for i in texts], [table.columns[i] for i in labels]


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
    """Return one path or several as a list. Raise `InputError` if there is none."""
    paths: list[PathLike] = [path] if isinstance(path, str | os.PathLike) else list(path)
    if not paths:
        raise InputError("No data was named. Give a file or a folder.")
    return paths


def joined(cells: list[Any], positions: list[int]) -> str:
    """Return the cells at these positions as one text, joined by spaces."""
    return " ".join([as_text(cells[i]).strip() for i in positions]).strip()


def with_plain_texts(table: Table, rows: Iterable[Row], texts: list[int]) -> Iterator[Row]:
    """Yield the rows, and raise `InputError` at one whose text cell holds a list or an object."""
    for row, cells in rows:
        for i in texts:
            if isinstance(cells[i], list | dict):
                raise InputError(
                    f"{table.name}, row {row}, has {quoted([as_text(cells[i])])} in "
                    f"{table.columns[i]!r}, which is not a text. Choose another --text_column."
                )
        yield row, cells


def describe(table: Table, announce: Announce, **roles: Sequence[int | None]) -> None:
    """Tell `announce` which columns are in use, so that the user can notice a wrong guess."""
    parts = [
        f"{role} from {' + '.join(repr(table.columns[i]) for i in used if i is not None)}"
        for role, used in roles.items()
        if used and None not in used
    ]
    if announce:
        note = f" ({table.note})" if table.note else ""
        announce(terminal_safe(f"{table.name}{note}: {', '.join(parts)}"))


def _label_cells(table: Table, rows: list[Row], used: list[int], expect_lists: bool) -> list[Any]:
    if level_cells.are_levels(rows, used):
        return level_cells.combined_labels(table, rows, used)
    if len(used) > 1:
        return label_cells.ticked(table, rows, used)
    if not used:
        return [None] * len(rows)
    column = [cells[used[0]] for _, cells in rows]
    return label_cells.with_lists_read(column, expect_lists)


def _has_label_sets(file: _File) -> bool:
    has_ticks = len(file.label_columns) > 1 and not file.levels
    return has_ticks or label_cells.has_several(file.examples.labels)


def _examples(
    table: Table,
    rows: list[Row],
    texts: list[int],
    labels: list[Any],
    group: int | None,
    extras: dict[str, int],
) -> Examples:
    return Examples(
        [joined(cells, texts) for _, cells in with_plain_texts(table, rows, texts)],
        labels,
        [row for row, _ in rows],
        None if group is None else [as_text(cells[group]).strip().lower() for _, cells in rows],
        extras={name: [joined(cells, [i]) for _, cells in rows] for name, i in extras.items()},
    )


def _complete(
    file: _File, multi_label: bool, options: ReadOptions, unlabelled: list[str] | None
) -> Examples:
    """Parse a file's labels, and drop the rows that have no text or lack a label."""
    table, examples = file.table, file.examples
    if file.label_columns:
        cells, separator = examples.labels, options.label_delimiter
        if multi_label and file.raw_labels:
            read = label_cells.with_empty_lists_read(
                table.name, file.raw_labels, options.empty_list
            )
            cells = [None if raw is None else c for raw, c in zip(read, cells, strict=True)]
        numbered = zip(examples.rows, cells, strict=True)
        if multi_label:
            answers = [label_cells.several_labels(c, table.name, n, separator) for n, c in numbered]
        else:
            answers = [label_cells.one_label(cell, table.name, row) for row, cell in numbered]
        missing = missing_labels(each for each in answers if not isinstance(each, tuple))
        lacking = [each in missing for each in answers]
        marks = sorted(mark for mark in missing if not is_blank(mark))
        remark = f" {quoted(marks)} is read as a missing label." if marks else ""
        examples = dataclasses.replace(examples, labels=answers)
        if empty := answers.count(()):
            messages.note(
                f"{table.name}: {empty:,} rows have an empty list, which says that no label fits. "
                "If they are only not labelled yet, add --empty_list=unlabelled."
            )
        if unlabelled is None:
            examples = _without(examples, lacking, table, "label", file.label_columns, remark)
        elif any(lacking):
            examples, blank = examples.parted(itertools.compress(itertools.count(), lacking))
            unlabelled += filter(None, blank.texts)
            messages.note(f"{table.name}: {len(blank):,} rows are unlabelled text.{remark}")
    lacking = [not text for text in examples.texts]
    return _without(examples, lacking, table, "text", file.text_columns)


def _without(
    examples: Examples,
    lacking: list[bool],
    table: Table,
    role: str,
    used: list[int],
    remark: str = "",
) -> Examples:
    """Drop the examples marked in `lacking`, which have no text or no label, with a warning."""
    if lacking and all(lacking):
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
    unlabelled = [name for name, part in named if part.labels[:1] == [None]]
    if 0 < len(unlabelled) < len(parts):
        raise InputError(
            f"{unlabelled[0]} has no labels, but another of the files has. "
            "Add its labels, or leave it out."
        )
    return Examples(
        [text for part in parts for text in part.texts],
        [label for part in parts for label in part.labels],
        [row for part in parts for row in part.rows],
        [group for part in parts for group in part.groups or ()] or None,
        [name for name, part in named for _ in part.rows],
        {key: [cell for part in parts for cell in part.extras[key]] for key in parts[0].extras},
    )
