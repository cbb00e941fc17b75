"""Labelled texts, and their division into training, validation and test parts."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any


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

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, indices: Iterable[int]) -> "Examples":
        chosen = list(indices)
        return Examples(
            [self.texts[i] for i in chosen],
            [self.labels[i] for i in chosen],
            [self.rows[i] for i in chosen],
            None if self.groups is None else [self.groups[i] for i in chosen],
            None if self.files is None else [self.files[i] for i in chosen],
            {name: [cells[i] for i in chosen] for name, cells in self.extras.items()},
            weights=None if self.weights is None else [self.weights[i] for i in chosen],
        )


@dataclass(frozen=True)
class Split:
    """The data of one run. `fold` is 0 where there is a single split."""

    dataset: str
    test_dataset: str
    fold: int
    train: Examples
    validation: Examples
    test: Examples
