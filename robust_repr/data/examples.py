"""Labelled texts, and their division into training, validation and test parts."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Examples:
    """Texts with their labels, and the row of its source (from 1) that each came from."""

    texts: list[str]
    labels: list[Any]
    rows: list[int]
    groups: list[str] | None = None

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, indices: Iterable[int]) -> "Examples":
        chosen = list(indices)
        return Examples(
            [self.texts[i] for i in chosen],
            [self.labels[i] for i in chosen],
            [self.rows[i] for i in chosen],
            None if self.groups is None else [self.groups[i] for i in chosen],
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
