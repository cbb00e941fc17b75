"""The labelled rows that a teacher learns from, and the folds that judge it and its student."""

import dataclasses
import random
from dataclasses import dataclass

import numpy as np

from robust_repr.data.examples import Examples
from robust_repr.inference.tasks import Task

FOLDS = 5
ENOUGH_HELD = 500  # Rows. With so many, an accuracy is known to about two points.
NEVER = -1  # The fold of a row that is not held out.


@dataclass(frozen=True, eq=False)
class Rows:
    """Labelled texts, each in the fold that holds it out.

    Attributes:
        texts: As the teacher reads them.
        marks: Whether each has each label.
        weights: How much each counts.
        folds: Numbered from 0, or `NEVER`.
        refit: Whether the finished teacher also learns from the held rows.
    """

    task: Task
    texts: list[str]
    marks: np.ndarray
    weights: np.ndarray
    folds: np.ndarray
    refit: bool = True

    @property
    def held(self) -> np.ndarray:
        return self.folds != NEVER

    @property
    def fold_numbers(self) -> list[int]:
        return np.unique(self.folds[self.held]).tolist()

    def taught(self, fold: int | None) -> np.ndarray:
        """Which rows may be learnt from while `fold` is held out. None means the finished model."""
        if fold is None:
            return ~self.held | self.refit
        return self.folds != fold

    def sample(self, size: int, seed: int) -> tuple["Rows", np.ndarray]:
        """At most `size` rows, and their positions. Rare labels and held rows are kept first."""
        if len(self.texts) <= size:
            return self, np.arange(len(self.texts))
        rarity = (self.marks / np.maximum(self.marks.sum(axis=0), 1)).max(axis=1)
        draws = np.random.default_rng(seed).random(len(self.texts))
        draws[draws < 5 * rarity] = 0  # About five rows of each label.
        held = np.flatnonzero(self.held)
        draws[held[np.argsort(draws[held], kind="stable")[: max(size // 4, 1)]]] = -1
        kept = np.sort(np.argsort(draws, kind="stable")[:size])
        texts = [self.texts[i] for i in kept]
        arrays = {name: getattr(self, name)[kept] for name in ("marks", "weights", "folds")}
        return dataclasses.replace(self, texts=texts, **arrays), kept


def deal_folds(examples: Examples, seed: int, enough: int | None = ENOUGH_HELD) -> np.ndarray:
    """Stratified folds, of which only the first are used once they hold `enough` rows.

    Rows of one group, or else equal texts, share a fold.
    """
    units: dict[str, list[int]] = {}
    for i, text in enumerate(examples.texts):
        group = examples.groups[i] if examples.groups else ""
        units.setdefault(group or " ".join(text.casefold().split()), []).append(i)
    order = list(units.values())
    random.Random(seed).shuffle(order)
    order.sort(key=lambda unit: repr(examples.labels[unit[0]]))
    folds = np.empty(len(examples), int)
    for turn, unit in enumerate(order):
        folds[unit] = turn % FOLDS
    if len(order) < 2:
        folds[:] = NEVER
    elif enough is not None:
        folds[folds > np.searchsorted(np.cumsum(np.bincount(folds)), enough)] = NEVER
    return folds
