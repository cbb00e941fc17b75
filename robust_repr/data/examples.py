"""Labelled texts, and their division into training, validation and test sets."""

import functools
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from .duplicates import duplicate_groups, plain_text

_COLUMNS = ("texts", "labels", "rows", "groups", "files", "weights")


@dataclass(frozen=True)
class Examples:
    """Texts with their labels. Each list has one entry for each example.

    Attributes:
        texts: The texts.
        labels: The labels. In multi-label data each entry is a sorted tuple, which may be empty.
        rows: Each example's row number in its file, from 1. Row 0 marks a class name that stands
            in for an example.
        groups: The group, such as a customer, whose examples must stay in one set.
        files: Each example's file, if there were several.
        extras: Further columns of text, by name.
        weights: How much each example counts in training, with a mean near 1.
        is_public: Whether this is a benchmark corpus. A model may keep all of its words.
        levels: The names of the label columns, if each label combines several of them.
    """

    texts: list[str]
    labels: list[Any]
    rows: list[int]
    groups: list[str] | None = None
    files: list[str] | None = None
    extras: dict[str, list[str]] = field(default_factory=dict)
    weights: list[float] | None = None
    is_public: bool = False
    levels: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.texts)

    def __add__(self, other: "Examples") -> "Examples":
        """Return these examples followed by the others, with the columns that both have."""
        columns = {
            name: ours + theirs
            for name in _COLUMNS
            if (ours := getattr(self, name)) is not None
            if (theirs := getattr(other, name)) is not None
        }
        is_public = self.is_public and other.is_public
        return Examples(**columns, is_public=is_public, levels=self.levels or other.levels)

    def take(self, indices: Iterable[int]) -> "Examples":
        """Return the examples at these positions."""
        chosen = list(indices)
        columns = {
            name: [column[i] for i in chosen]
            for name in _COLUMNS
            if (column := getattr(self, name)) is not None
        }
        extras = {name: [cells[i] for i in chosen] for name, cells in self.extras.items()}
        return Examples(**columns, extras=extras, is_public=self.is_public, levels=self.levels)

    def parted(self, indices: Iterable[int]) -> tuple["Examples", "Examples"]:
        """Split the examples in two: those not at these positions, then those at them."""
        held = set(indices)
        return self.take(i for i in range(len(self)) if i not in held), self.take(sorted(held))

    def written(self) -> "Examples":
        """Return the real examples, without the synthetic rows whose text is a class's name."""
        return self.take(i for i, row in enumerate(self.rows) if row)

    @functools.cached_property
    def copies(self) -> list[int]:
        """A group number for each example. Copies and near-copies have the same number."""
        return duplicate_groups(self.texts, self.labels)

    def distinct(self) -> list[int]:
        """Return the position of one example for each group of near-copies and each label."""
        first: dict[tuple[int, Any], int] = {}
        for i, key in enumerate(zip(self.copies, self.labels, strict=True)):
            first.setdefault(key, i)
        return list(first.values())

    def scored(self) -> list[int]:
        """Return the positions that count in a score: one for each group of near-copies.

        Every row of a benchmark corpus counts, as it does in published results.
        """
        return list(range(len(self))) if self.is_public else self.distinct()

    def conflicts(self) -> list[list[int]]:
        """Return a list of positions for each text that occurs with different labels."""
        positions: dict[str, list[int]] = defaultdict(list)
        for i, text in enumerate(self.texts):
            positions[plain_text(text)].append(i)
        return [each for each in positions.values() if len({self.labels[i] for i in each}) > 1]

    def place(self, position: int) -> str:
        """Return an example's row number, as `file:row` if there are several files."""
        row = self.rows[position]
        return str(row) if self.files is None else f"{self.files[position]}:{row}"

    def places(self) -> dict[str, list[Any]]:
        """Return the columns that locate the examples: row numbers, and file names if several."""
        return {**({} if self.files is None else {"file": self.files}), "row": self.rows}


@dataclass(frozen=True)
class Split:
    """The training, validation and test sets of one experiment.

    Attributes:
        dataset: The name of the training data.
        test_dataset: The name of the test data.
        fold: The number of the cross-validation fold, or 0 if there is a single split.
        unlabelled: The texts of the rows that had no label.
        corrections: Rows that are always trained on and never scored.
    """

    dataset: str
    test_dataset: str
    fold: int
    train: Examples
    validation: Examples
    test: Examples
    unlabelled: tuple[str, ...] = ()
    corrections: Examples = field(default_factory=lambda: Examples([], [], []))
