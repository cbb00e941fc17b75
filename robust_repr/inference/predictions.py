"""The one result of a prediction, which CSV, Python and HTTP each present."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from robust_repr.inference.abstention import DECIMALS, Policy
from robust_repr.inference.tasks import Task


@dataclass(frozen=True)
class Predictions:
    """The matrices have a row for each text and a column for each of the task's labels."""

    task: Task
    probabilities: np.ndarray
    given: np.ndarray  # Whether the text gets the label.
    on_topic: np.ndarray  # The columns that are not the off-topic label.

    @classmethod
    def from_probabilities(
        cls,
        probabilities: np.ndarray,
        task: Task,
        policy: Policy | None = None,
        off_topic: Any = None,
    ) -> Self:
        """Give the labels that the task chooses, as far as the `policy` and `off_topic` allow."""
        is_on_topic = np.array([label != off_topic for label in task.labels])
        given = task.chosen(probabilities) & is_on_topic
        if policy and policy.min_confidence:
            given &= probabilities.round(DECIMALS) >= policy.min_confidence
        if policy and policy.favoured:
            leads = np.zeros_like(probabilities)
            for column, least in policy.favoured.items():
                found = probabilities[:, column].round(DECIMALS)
                leads[:, column] = np.where(found >= least, (found + 1e-9) / (least + 1e-9), 0)
            given = task.favouring(given, leads)
        return cls(task, probabilities, given, np.flatnonzero(is_on_topic))

    def answers(self, refusal: Any = None) -> list[Any]:
        """Each text's label, or `refusal`. With several labels for a text, a tuple of them."""
        labels = self.task.labels
        if self.task.multi_label:
            return [tuple(labels[i] for i in np.flatnonzero(row)) for row in self.given]
        columns = np.where(self.given.any(axis=1), self.given.argmax(axis=1), len(labels))
        return list(map([*labels, refusal].__getitem__, columns.tolist()))

    def confidences(self) -> list[Any]:
        """The probability of each text's label, or else of its likeliest; or a tuple of several."""
        if self.task.multi_label:
            rows = zip(self.probabilities.round(DECIMALS), self.given, strict=True)
            return [tuple(row[given].tolist()) for row, given in rows]
        likeliest = self.probabilities[:, self.on_topic].max(axis=1)
        of_given = (self.probabilities * self.given).sum(axis=1)
        return np.where(self.given.any(axis=1), of_given, likeliest).round(DECIMALS).tolist()

    def ranked(self, count: int, given_first: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The columns of each text's likeliest labels, given or not, and their probabilities."""
        ranks = self.probabilities + self.given if given_first else self.probabilities
        order = np.argsort(-ranks[:, self.on_topic], axis=1, kind="stable")
        columns = self.on_topic[order[:, :count]]
        return columns, np.take_along_axis(self.probabilities, columns, 1).round(DECIMALS)
