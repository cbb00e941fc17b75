"""The one result of a prediction, which CSV, Python and HTTP each present."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from robust_repr.inference.precision import DECIMALS, PrecisionCurve, Threshold
from robust_repr.inference.tasks import Task


@dataclass(frozen=True)
class Abstention:
    """What a model knows of when not to answer.

    `off_topic` is the label, if any, of texts that should be refused; it need not be one of the
    model's classes. Such a model never answers below the confidence `floor`.
    """

    curve: PrecisionCurve = field(default_factory=PrecisionCurve)
    off_topic: Any = None
    floor: float = 0.0

    def threshold(self, precision: float | None = None) -> Threshold:
        """The confidence that an answer needs, for a `precision` in percent if one is asked."""
        found = Threshold(0.0) if precision is None else self.curve.threshold(precision)
        return Threshold(max(found.confidence, self.floor), found.caveat)

    def to_config(self) -> dict[str, Any]:
        return {"curve": self.curve.to_config(), "off_topic": self.off_topic, "floor": self.floor}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        curve = PrecisionCurve.from_config(config["curve"])
        return cls(curve, config["off_topic"], float(config["floor"]))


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
        min_confidence: float = 0.0,
        off_topic: Any = None,
    ) -> Self:
        """Give the labels that the task chooses, unless they are doubtful or `off_topic`."""
        is_on_topic = np.array([label != off_topic for label in task.labels])
        given = task.chosen(probabilities) & is_on_topic
        if min_confidence:
            given &= probabilities.round(DECIMALS) >= min_confidence
        return cls(task, probabilities, given, np.flatnonzero(is_on_topic))

    def answers(self, refusal: Any = None) -> list[Any]:
        """Each text's label, or `refusal`. With several labels for a text, a tuple of them."""
        labels = self.task.labels
        if self.task.multi_label:
            return [tuple(labels[i] for i in np.flatnonzero(row)) for row in self.given]
        columns = np.where(self.given.any(axis=1), self.given.argmax(axis=1), len(labels))
        return list(map([*labels, refusal].__getitem__, columns.tolist()))

    def confidences(self) -> list[Any]:
        """The probability of each text's likeliest label; or a tuple, one for each label given."""
        if self.task.multi_label:
            rows = zip(self.probabilities.round(DECIMALS), self.given, strict=True)
            return [tuple(row[given].tolist()) for row, given in rows]
        return self.probabilities[:, self.on_topic].max(axis=1).round(DECIMALS).tolist()

    def ranked(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The columns of each text's likeliest labels, given or not, and their probabilities."""
        order = np.argsort(-self.probabilities[:, self.on_topic], axis=1, kind="stable")
        columns = self.on_topic[order[:, :count]]
        return columns, np.take_along_axis(self.probabilities, columns, 1).round(DECIMALS)
