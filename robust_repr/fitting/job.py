"""What is to be trained, and on what."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from robust_repr.data.examples import Examples
from robust_repr.fitting.folds import ENOUGH_HELD, NEVER, Rows, deal_folds
from robust_repr.inference.tasks import Task
from robust_repr.settings import Settings
from robust_repr.vectors import Vectors


@dataclass(frozen=True)
class Job:
    """The arguments of `fit_predictor`, checked and completed."""

    train: Examples
    validation: Examples
    watched: Examples | None
    unlabelled: list[str]
    task: Task
    settings: Settings
    vectors: Vectors | None
    progress: bool

    @property
    def labelled(self) -> Examples:
        """The training part, and then the validation part."""
        parts = {
            name: first + second
            for name in ("texts", "labels", "rows", "groups", "weights")
            if (first := getattr(self.train, name)) is not None
            if (second := getattr(self.validation, name)) is not None
        }
        return Examples(**parts)

    def rows(self) -> Rows:
        """`labelled` in folds. Cross-validation stands in for a validation part that is small."""
        examples, held, settings = self.labelled, len(self.validation), self.settings
        weights = np.array(examples.weights or np.ones(len(examples)))
        if settings.class_weight == "balanced":
            weights = weights * self.task.balancing_weights(self.task.targets(examples.labels))
        folds = np.repeat([NEVER, 0], [len(self.train), held])
        marks = self.task.indicator(examples.labels)
        rows = Rows(self.task, examples.texts, marks, weights, folds, settings.refit)
        if held >= ENOUGH_HELD or (held and not settings.refit):
            return rows
        return dataclasses.replace(rows, folds=deal_folds(examples, settings.seed), refit=True)
