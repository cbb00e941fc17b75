"""The shape that every format is read into."""

import datetime
import itertools
import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")
Row = tuple[int, list[Any]]  # The number that the user's editor shows, and the cells.


@dataclass
class Table:
    """Rows as wide as `columns`, read once. Only a `typed` format holds more than strings."""

    name: str
    columns: list[str]
    rows: Iterator[Row]
    typed: bool = False
    note: str = ""

    def sample(self) -> list[list[Any]]:
        """The cells of the first rows, which stay in `rows`."""
        head, self.rows = peek(self.rows, lambda row: sum(len(as_text(c)) for c in row[1]))
        return [cells for _, cells in head]


def peek(items: Iterator[T], size: Callable[[T], int]) -> tuple[list[T], Iterator[T]]:
    """Up to 1,000 first items, fewer if they are large, and an iterator that still has them."""
    head, total = [], 0
    for item in items:
        head.append(item)
        total += size(item)
        if len(head) == 1000 or total > 2_000_000:
            break
    return head, itertools.chain(head, items)


def as_text(cell: Any) -> str:
    """A cell of any format as its owner would write it. A missing one is empty."""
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
    return not as_text(cell).strip()
