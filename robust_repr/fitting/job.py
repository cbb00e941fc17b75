"""`Job`, which holds the inputs of one training run; its folds; and the results of its stages."""

import abc
import collections
import dataclasses
import functools
from collections.abc import Container
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.duplicates import stable_hash
from ..data.examples import Examples
from ..data.splits import units_of
from ..inference.predictor import Predictor
from ..inference.rules import Rules
from ..inference.tasks import Task
from ..settings import Settings
from ..vectors import Vectors

FOLDS = 5
ENOUGH_HELD = 500  # With so many distinct held-out texts, an accuracy is known to about two points.
CORRECTION_REPEATS = 4  # A network sees each copy of a correction so many times more.
NEVER = -1  # The fold of a row that is not held out.


@dataclass(frozen=True)
class Job:
    """The data and settings of one training run. The examples' weights include class weights.

    Attributes:
        general_text: Everyday sentences, or none if they are not needed or not to be had.
        never_held: Texts never to hold out: corrections, and a saved teacher's training texts.
        corrections: The positions in `train` of the rows that the model must learn.
        off_topic_rows: Off-topic rows that serve only to set thresholds.
        has_true_labels: False if the labels were guessed from the names of the classes.
    """

    train: Examples
    validation: Examples
    watched: Examples | None
    unlabelled: list[str]
    task: Task
    settings: Settings
    vectors: Vectors | None
    progress: bool
    general_text: list[str]
    wants_general_text: bool
    levels: tuple[str, ...]  # The names of the label columns, if labels have several levels.
    never_held: frozenset[str]
    corrections: range
    rules: Rules
    off_topic: Any
    off_topic_rows: Examples
    has_true_labels: bool

    @functools.cached_property
    def labelled(self) -> Examples:
        """The training set, followed by the validation set."""
        return self.train + self.validation

    @property
    def has_enough_validation(self) -> bool:
        """Whether the validation set is large enough to do without cross-validation."""
        return len(self.validation.distinct()) >= ENOUGH_HELD

    @property
    def log_class_weights(self) -> np.ndarray | None:
        """The log of the mean weight of each class's rows, or None if these hardly differ."""
        label_matrix = self.task.indicator(self.labelled.labels)
        sizes, totals = label_matrix.sum(axis=0), example_weights(self.labelled) @ label_matrix
        logs = np.log(np.where(sizes > 0, totals / np.maximum(sizes, 1), 1))
        return logs if np.ptp(logs) > 0.2 else None

    @property
    def validation_fold(self) -> np.ndarray:
        """Each labelled row's fold number: 0 for validation rows, and `NEVER` for training rows."""
        return np.repeat([NEVER, 0], [len(self.train), len(self.validation)])

    def rows(self) -> "LabelledRows":
        """Return the labelled rows in folds. A large enough validation set is the only fold."""
        refit = self.settings.refit
        if self.has_enough_validation or (len(self.validation) and not refit):
            return LabelledRows.of(self.labelled, self.task, self.validation_fold, refit)
        folds = deal_folds(self.labelled, self.settings.seed, never=self.never_held)
        return LabelledRows.of(self.labelled, self.task, folds)

    def validated_on(self, rows: Examples) -> "Job":
        """Return a copy of this job with `rows` as its validation set, and no progress output."""
        return dataclasses.replace(self, validation=rows, progress=False)

    def without_validation(self) -> "Job":
        """Return a copy of this job with no validation set, for a model trained on every row."""
        return dataclasses.replace(self, validation=self.validation.take([]), watched=None)


@dataclass(frozen=True)
class Trained:
    """A trained model that is not yet calibrated, with its `logits` for the validation set."""

    predictor: Predictor
    logits: np.ndarray
    history: list[dict[str, float]]  # The losses and scores of each epoch.
    best_epoch: int


class TrainingSet(abc.ABC):
    """The training examples for one kind of model, with methods that train a model on them."""

    folds: np.ndarray  # The fold of each labelled row.

    @abc.abstractmethod
    def train(self) -> Trained:
        """Train the model that will be saved."""

    @abc.abstractmethod
    def train_without(self, fold: int) -> Trained:
        """Train a model without the rows of `fold`, and use those rows as its validation set."""


@dataclass(frozen=True)
class HeldOut:
    """Labelled rows, each with its logits from a fold model that was not trained on it.

    `models` has each row's fold model, and `history` their mean losses and scores in each epoch.
    """

    rows: Examples
    logits: np.ndarray
    models: list[Predictor]
    history: list[dict[str, float]]

    def take(self, positions: list[int]) -> "HeldOut":
        """Return only the rows at these positions."""
        models = [self.models[i] for i in positions]
        return HeldOut(self.rows.take(positions), self.logits[positions], models, self.history)

    def with_logits(self, logits: np.ndarray) -> "HeldOut":
        """Return the same rows with other logits."""
        return dataclasses.replace(self, logits=logits)

    def read_as(self, texts: list[str]) -> "HeldOut":
        """Return these rows with logits predicted from `texts`, which are edits of their own."""
        logits, changed = self.logits.copy(), collections.defaultdict(list)
        for i, (text, written) in enumerate(zip(texts, self.rows.texts, strict=True)):
            if text != written:
                changed[self.models[i]].append(i)
        for model, positions in changed.items():
            logits[positions] = model.logits([texts[i] for i in positions], warn=False)
        return self.with_logits(logits)

    def lead_over(self, other: "HeldOut") -> float:
        """Return by how many standard errors the accuracy of these logits exceeds the other's."""
        if not self.models:
            return 0.0
        task = self.models[0].task
        ours, theirs = (
            task.chosen(task.probabilities(each.logits)) != task.indicator(self.rows.labels)
            for each in (self, other)
        )
        gains = theirs.sum(axis=1) - ours.sum(axis=1)
        return float(gains.sum() / max(np.linalg.norm(gains), 1))


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """Labelled texts, each in the fold that holds it out.

    Attributes:
        texts: The texts, as written or as corrected for the teacher.
        label_matrix: Whether each row has each label.
        weights: Each row's weight in training.
        folds: Each row's fold, numbered from 0, or `NEVER` if it is never held out.
        refit: Whether the finished teacher also learns from the held-out rows.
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
        """Return the examples as arrays, with the given fold of each."""
        label_matrix = task.indicator(examples.labels)
        return cls(task, examples.texts, label_matrix, example_weights(examples), folds, refit)

    @property
    def held(self) -> np.ndarray:
        """Whether each row is held out in some fold."""
        return self.folds != NEVER

    @property
    def fold_numbers(self) -> list[int]:
        """The numbers of the folds that hold rows."""
        return np.unique(self.folds[self.held]).tolist()

    def training(self, fold: int | None) -> np.ndarray:
        """Return a mask of the rows to train on without `fold`, or for None the final model's."""
        if fold is None:
            return ~self.held | self.refit
        return self.folds != fold

    def sample(self, size: int, seed: int) -> tuple["LabelledRows", np.ndarray]:
        """Return at most `size` rows, and their positions. Rare and held-out rows are favoured."""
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
    """Return each example's weight in training, which is 1 if the examples have none."""
    return np.ones(len(examples)) if examples.weights is None else np.array(examples.weights)


def deal_folds(
    examples: Examples, seed: int, enough: int | None = ENOUGH_HELD, never: Container[str] = ()
) -> np.ndarray:
    """Return a stratified fold for each row. Near-copies, and the rows of a group, share a fold.

    Args:
        examples: The labelled rows. A class's name, whose row is 0, is never held out.
        seed: Decides which rows go into which fold.
        enough: Folds are used only until they hold this many distinct texts. None uses them all.
        never: Texts that must not be held out, with their near-copies.
    """
    units = {
        unit: positions
        for unit, positions in units_of(examples).items()
        if any(examples.rows[i] for i in positions)
        if not any(examples.texts[i] in never for i in positions)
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
