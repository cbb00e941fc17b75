"""The `Table` that every file format is read into, and the user's options for reading."""

import datetime
import itertools
import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from ...errors import InputError

T = TypeVar("T")
Row = tuple[int, list[Any]]  # The number that the user's editor shows, and the cells.

NO_SEPARATOR = "\x1f"  # Text does not hold it, so each record is one cell.
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "none": NO_SEPARATOR}


@dataclass
class Table:
    """A stream of rows, each as wide as `columns`, that can be read once.

    Cells are strings, unless the format is `typed`, as JSON, xlsx and Parquet are.
    """

    name: str
    columns: list[str]
    rows: Iterator[Row]
    typed: bool = False
    note: str = ""

    def sample(self) -> list[list[Any]]:
        """Return the cells of the first rows, without removing them from `rows`."""
        head, self.rows = peek(self.rows, lambda row: sum(len(as_text(c)) for c in row[1]))
        return [cells for _, cells in head]


def peek(items: Iterator[T], size: Callable[[T], int]) -> tuple[list[T], Iterator[T]]:
    """Return up to 1,000 first items (fewer if they are large), and an iterator over all items."""
    head, total = [], 0
    for item in items:
        head.append(item)
        total += size(item)
        if len(head) == 1000 or total > 2_000_000:
            break
    return head, itertools.chain(head, items)


def as_text(cell: Any) -> str:
    """Return a cell of any type as text. A missing value gives an empty string."""
    if isinstance(cell, str):
        return cell
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, bytes):
        return cell.decode("utf-8", "replace")
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    if isinstance(cell, datetime.datetime) and cell.timetz() == datetime.time():
        return str(cell.date())
    return str(cell)


def is_blank(cell: Any) -> bool:
    """Return whether a cell is missing or holds only white space."""
    return not as_text(cell).strip()


@dataclass(frozen=True)
class ReadOptions:
    """How to read a table. Whatever is left as None is detected.

    Args:
        encoding: The name of a text encoding, such as `cp1251`.
        header_row: The row, from 1, that holds the column names; 0 if there is none.
        separator: The character between columns, `tab`, `space`, or `none` for a single column.
        label_separator: The text between labels in a cell, or `space`. It implies multi-label data.
        empty_list: What an empty list of labels means: `none` (no label fits) or `unlabelled`.
    """

    encoding: str | None = None
    header_row: int | None = None
    separator: str | None = None
    label_separator: str | None = None
    empty_list: str | None = None

    def __post_init__(self) -> None:
        if self.empty_list not in (None, "none", "unlabelled"):
            raise InputError("--empty_list takes none, if no label fits such rows, or unlabelled.")
        if self.encoding is not None:
            check_encoding(self.encoding)
        if self.label_separator == "":
            raise InputError(
                "--label_separator is empty. Give the text between labels, such as '|'."
            )
        if self.header_row is not None and self.header_row < 0:
            raise InputError("--header_row takes the number of a row, or 0 if there is no header.")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\\'):
            raise InputError(
                f"--separator={self.separator} cannot separate columns. "
                "Give one character such as ';', or tab, space or none."
            )

    @property
    def delimiter(self) -> str | None:
        """The character that `separator` stands for."""
        if self.separator is None:
            return None
        return _SEPARATOR_NAMES.get(self.separator.lower(), self.separator)

    @property
    def label_delimiter(self) -> str | None:
        """The characters that `label_separator` stands for."""
        if self.label_separator is None:
            return None
        return _SEPARATOR_NAMES.get(self.label_separator.lower(), self.label_separator)


DETECT = ReadOptions()


def check_encoding(encoding: str) -> None:
    """Raise `InputError` unless Python knows this text encoding."""
    try:
        "a".encode(encoding)
    except (LookupError, ValueError) as error:
        raise InputError(
            f"--encoding={encoding} is not a known text encoding. "
            "Give a name such as utf-8, cp1252 or shift_jis."
        ) from error
