"""What is to be trained, the folds that judge it, and what comes of it."""

import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from robust_repr.data.duplicates import stable_hash
from robust_repr.data.examples import Examples
from robust_repr.data.splits import units_of
from robust_repr.inference.predictor import Predictor
from robust_repr.inference.tasks import Task
from robust_repr.settings import Settings
from robust_repr.vectors import Vectors

FOLDS = 5
ENOUGH_HELD = 500  # Distinct texts. With so many, an accuracy is known to about two points.
NEVER = -1  # The fold of a row that is not held out.


@dataclass(frozen=True)
class Job:
    """The arguments of `fit_predictor`, checked. The examples' weights include their classes'."""

    train: Examples
    validation: Examples
    watched: Examples | None
    unlabelled: list[str]
    task: Task
    settings: Settings
    vectors: Vectors | None
    progress: bool
    tested: Sequence[str] = ()

    @functools.cached_property
    def labelled(self) -> Examples:
        """The training part, and then the validation part."""
        return self.train + self.validation

    @property
    def has_enough_validation(self) -> bool:
        """Whether the validation part can do without cross-validation."""
        return len(self.validation.distinct()) >= ENOUGH_HELD

    def rows(self) -> "LabelledRows":
        """`labelled` in folds. Cross-validation stands in for a validation part that is small."""
        refit = self.settings.refit
        if self.has_enough_validation or (len(self.validation) and not refit):
            folds = np.repeat([NEVER, 0], [len(self.train), len(self.validation)])
            return LabelledRows.of(self.labelled, self.task, folds, refit)
        folds = deal_folds(self.labelled, self.settings.seed)
        return LabelledRows.of(self.labelled, self.task, folds)


@dataclass(frozen=True)
class Fit:
    """A trained model, and the evidence on it.

    Attributes:
        held_out: Labelled rows that serve as evidence.
        logits: Theirs, from a model like this one that was not trained on them.
        history: The losses and scores of each epoch.
        teacher: If there was one: its `name` and `predict_proba`.
        cascade: What `model=cascade` would have given, if the teacher has an encoder for it.
    """

    predictor: Predictor
    held_out: Examples
    logits: np.ndarray
    history: list[dict[str, float]]
    best_epoch: int
    teacher: Any = None
    cascade: Predictor | None = None

    @property
    def probabilities(self) -> np.ndarray:
        """Those of the held-out rows."""
        return self.predictor.task.probabilities(self.logits)

    def keeping(self, positions: Sequence[int]) -> "Fit":
        """The same, with only these of the held-out rows."""
        held_out, logits = self.held_out.take(positions), self.logits[list(positions)]
        return dataclasses.replace(self, held_out=held_out, logits=logits)

    def rescaled(self, factor: float, offsets: Any = 0.0) -> "Fit":
        """The fit whose logits are `factor` times these, plus `offsets`."""
        predictor = self.predictor.rescaled(factor, offsets)
        return dataclasses.replace(self, predictor=predictor, logits=factor * self.logits + offsets)


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """Labelled texts, each in the fold that holds it out.

    Attributes:
        texts: As written, or corrected for the teacher.
        label_matrix: Whether each has each label.
        weights: How much each counts.
        folds: Numbered from 0, or `NEVER`.
        refit: Whether the finished teacher also learns from the held rows.
    """

    task: Task
    texts: list[str]
    label_matrix: np.ndarray
    weights: np.ndarray
    folds: np.ndarray
    refit: bool = True

    @classmethod
    def of(
        cls, examples: Examples, task: Task, folds: np.ndarray, refit: bool = True
    ) -> "LabelledRows":
        """These examples in these folds."""
        label_matrix = task.indicator(examples.labels)
        return cls(task, examples.texts, label_matrix, example_weights(examples), folds, refit)

    @property
    def held(self) -> np.ndarray:
        return self.folds != NEVER

    @property
    def fold_numbers(self) -> list[int]:
        return np.unique(self.folds[self.held]).tolist()

    def training(self, fold: int | None) -> np.ndarray:
        """Which rows may be learnt from while `fold` is held out. None means the finished model."""
        if fold is None:
            return ~self.held | self.refit
        return self.folds != fold

    def sample(self, size: int, seed: int) -> tuple["LabelledRows", np.ndarray]:
        """At most `size` rows, and their positions. Rare labels and held rows are kept first."""
        if len(self.texts) <= size:
            return self, np.arange(len(self.texts))
        rarity = (self.label_matrix / np.maximum(self.label_matrix.sum(axis=0), 1)).max(axis=1)
        draws = np.random.default_rng(seed).random(len(self.texts))
        draws[draws < 5 * rarity] = 0  # About five rows of each label.
        held = np.flatnonzero(self.held)
        draws[held[np.argsort(draws[held], kind="stable")[: max(size // 4, 1)]]] = -1
        kept = np.sort(np.argsort(draws, kind="stable")[:size])
        texts = [self.texts[i] for i in kept]
        arrays = {name: getattr(self, name)[kept] for name in ("label_matrix", "weights", "folds")}
        return dataclasses.replace(self, texts=texts, **arrays), kept


def example_weights(examples: Examples) -> np.ndarray:
    """How much each example counts."""
    return np.ones(len(examples)) if examples.weights is None else np.array(examples.weights)


def deal_folds(examples: Examples, seed: int, enough: int | None = ENOUGH_HELD) -> np.ndarray:
    """Stratified folds, of which only the first are used once they hold `enough` distinct texts.

    Near-copies share a fold, and so do the rows of one group.
    """
    units = {
        unit: positions
        for unit, positions in units_of(examples).items()
        if any(examples.rows[i] for i in positions)  # A class's name is no evidence.
    }

    def place(unit: int) -> tuple[str, int]:
        return min(repr(examples.labels[i]) for i in units[unit]), stable_hash(seed, unit)

    folds = np.full(len(examples), NEVER)
    if len(units) < 2:
        return folds
    for turn, unit in enumerate(sorted(units, key=place)):
        folds[[i for i in units[unit] if examples.rows[i]]] = turn % FOLDS
    if enough is not None:
        sizes = np.bincount(1 + folds[examples.distinct()])[1:]
        folds[folds > np.searchsorted(np.cumsum(sizes), enough)] = NEVER
    return folds
