"""Labelled texts, and their division into training, validation and test parts."""

import functools
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from robust_repr.data.duplicates import duplicate_groups, plain_text

_COLUMNS = ("texts", "labels", "rows", "groups", "files", "weights")


@dataclass(frozen=True)
class Examples:
    """Texts with their labels, and the row of its source (from 1) that each came from.

    In multi-label data each entry of `labels` is a sorted tuple, which may be empty. `files` names
    each one's source, where there were several. `extras` holds further columns of text, by name.
    """

    texts: list[str]
    labels: list[Any]
    rows: list[int]
    groups: list[str] | None = None
    files: list[str] | None = None
    extras: dict[str, list[str]] = field(default_factory=dict)
    weights: list[float] | None = None  # How much each counts in training, with a mean near 1.
    is_public: bool = False  # A model may keep every word of a benchmark corpus.
    levels: tuple[str, ...] = ()  # The label columns, if each label combines several.

    def __len__(self) -> int:
        return len(self.texts)

    def __add__(self, other: "Examples") -> "Examples":
        """These examples and then the others, with the columns that both have."""
        columns = {
            name: ours + theirs
            for name in _COLUMNS
            if (ours := getattr(self, name)) is not None
            if (theirs := getattr(other, name)) is not None
        }
        is_public = self.is_public and other.is_public
        return Examples(**columns, is_public=is_public, levels=self.levels or other.levels)

    def take(self, indices: Iterable[int]) -> "Examples":
        """The examples at these positions."""
        chosen = list(indices)
        columns = {
            name: [column[i] for i in chosen]
            for name in _COLUMNS
            if (column := getattr(self, name)) is not None
        }
        extras = {name: [cells[i] for i in chosen] for name, cells in self.extras.items()}
        return Examples(**columns, extras=extras, is_public=self.is_public, levels=self.levels)

    def parted(self, indices: Iterable[int]) -> tuple["Examples", "Examples"]:
        """The examples that are not at these positions, and those that are."""
        held = set(indices)
        return self.take(i for i in range(len(self)) if i not in held), self.take(sorted(held))

    def written(self) -> "Examples":
        """Without the names of classes that stand in for examples, whose row is 0."""
        return self.take(i for i, row in enumerate(self.rows) if row)

    @functools.cached_property
    def copies(self) -> list[int]:
        """For each example, a number that it shares with the near-copies of its text."""
        return duplicate_groups(self.texts, self.labels)

    def distinct(self) -> list[int]:
        """The position of one example for each distinct text and label: the evidence."""
        first: dict[tuple[int, Any], int] = {}
        for i, key in enumerate(zip(self.copies, self.labels, strict=True)):
            first.setdefault(key, i)
        return list(first.values())

    def conflicts(self) -> list[list[int]]:
        """The positions of each text that has several labels, case and spaces aside."""
        positions: dict[str, list[int]] = defaultdict(list)
        for i, text in enumerate(self.texts):
            positions[plain_text(text)].append(i)
        return [each for each in positions.values() if len({self.labels[i] for i in each}) > 1]

    def place(self, position: int) -> str:
        """An example's row, after its file if there are several."""
        row = self.rows[position]
        return str(row) if self.files is None else f"{self.files[position]}:{row}"

    def places(self) -> dict[str, list[Any]]:
        """The same as columns of a table."""
        return {**({} if self.files is None else {"file": self.files}), "row": self.rows}


@dataclass(frozen=True)
class Split:
    """The data of one run. `fold` is 0 where there is a single split."""

    dataset: str
    test_dataset: str
    fold: int
    train: Examples
    validation: Examples
    test: Examples
    unlabelled: tuple[str, ...] = ()  # The texts of the rows that had no label.
