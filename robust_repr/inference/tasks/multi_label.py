"""The multi-label task, which has a sigmoid and a threshold for each label."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from .task import Task

_CANDIDATES = np.linspace(0.02, 0.98, 49)
_SMOOTHING = 0.06  # F1 is averaged over thresholds this near, so that luck picks no narrow peak.
_FEW = 5  # Each label's F1 is pooled with this many examples' worth of all labels' F1.


class MultiLabel(Task):
    """A task whose answer is a tuple of labels. Its targets have a 0/1 column for each label."""

    name = "multi_label"
    multi_label = True
    score_name = "mean average precision"

    def __init__(self, labels: Sequence[Any], thresholds: Sequence[float] | None = None) -> None:
        super().__init__(labels)
        self.thresholds = np.array([0.5] * len(labels) if thresholds is None else thresholds, float)
        if self.thresholds.shape != (len(labels),) or not np.isfinite(self.thresholds).all():
            raise ValueError("its thresholds do not fit its labels")

    def to_config(self) -> dict[str, Any]:
        return {"thresholds": self.thresholds.tolist()}

    def indicator(self, answers: Sequence[Any]) -> np.ndarray:
        column = {label: i for i, label in enumerate(self.labels)}
        label_matrix = np.zeros((len(answers), len(self.labels)), bool)
        for row, answer in zip(label_matrix, answers, strict=True):
            row[[column[label] for label in answer if label in column]] = True
        return label_matrix

    def targets(self, answers: Sequence[Any]) -> np.ndarray:
        return self.indicator(answers).astype(np.float32)

    def starting_bias(self, targets: np.ndarray) -> np.ndarray:
        """Return each label's log-odds as its initial bias. A bias of 0 would predict too many."""
        return self.logits((targets.sum(axis=0, dtype=float) + 1) / (len(targets) + 2))

    def balancing_weights(self, targets: np.ndarray) -> np.ndarray:
        """Weight each example by its rarest label. Having no label counts as a class."""
        label_matrix = np.column_stack([targets, ~targets.any(axis=1)])
        weights = (label_matrix / np.maximum(label_matrix.sum(axis=0), 1)).max(axis=1)
        return weights / weights.mean()

    def keras_loss(self, soft: bool = False) -> Any:
        """Return binary cross-entropy summed over labels, so that λ acts as with a softmax."""
        import tensorflow as tf

        def binary_cross_entropy(targets: Any, logits: Any) -> Any:
            return tf.reduce_sum(tf.nn.sigmoid_cross_entropy_with_logits(targets, logits), axis=1)

        return binary_cross_entropy

    def keras_metric(self, soft: bool = False) -> Any:
        import keras

        def agreement(targets: Any, logits: Any) -> Any:
            same = keras.ops.all(keras.ops.equal(targets > 0.5, logits > 0), axis=1)
            return keras.ops.cast(same, "float32")

        return keras.metrics.MeanMetricWrapper(agreement, name="accuracy")

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return np.exp(-np.logaddexp(0, -logits.astype(np.float64)))

    def logits(self, probabilities: np.ndarray) -> np.ndarray:
        clipped = np.clip(probabilities, 1e-7, 1 - 1e-7)
        return np.log(clipped / (1 - clipped))

    def keras_probabilities(self, logits: Any) -> Any:
        import tensorflow as tf

        return tf.sigmoid(logits)

    def log_odds(self, logits: np.ndarray) -> np.ndarray:
        return logits

    def margins(self, probabilities: np.ndarray) -> np.ndarray:
        return np.abs(2 * probabilities - 1).min(axis=1)

    def chosen(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities >= self.thresholds

    def decide(self, probabilities: np.ndarray) -> list[Any]:
        rows = self.chosen(probabilities)
        return [tuple(self.labels[i] for i in np.flatnonzero(row)) for row in rows]

    def losses(self, logits: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        return (np.logaddexp(0, logits) - wanted * logits).sum(axis=1)

    def score(
        self, logits: np.ndarray, targets: np.ndarray, weights: np.ndarray | None = None
    ) -> tuple[float, float]:
        """Return the mean average precision in percent, and the mean cross-entropy."""
        from sklearn.metrics import average_precision_score

        precisions = [
            average_precision_score(targets[:, i], logits[:, i], sample_weight=weights)
            for i in np.flatnonzero(targets.any(axis=0))
        ]
        loss = np.average(self.losses(logits, targets), weights=weights)
        return 100 * float(np.mean(precisions or [0])), float(loss)

    def favouring(self, given: np.ndarray, leads: np.ndarray) -> np.ndarray:
        return given | (leads > 0)

    def tuned(self, probabilities: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Self:
        """Return the task with each label's threshold at its best F1. Rare labels are pooled."""
        if not targets.any():
            return self
        chosen = [probabilities >= candidate for candidate in _CANDIDATES]
        twice_right = 2 * np.array([weights @ (each & (targets > 0)) for each in chosen])
        examples = weights @ targets
        total = np.array([weights @ each for each in chosen]) + examples
        overall = twice_right.sum(axis=1, keepdims=True) / total.sum(axis=1, keepdims=True)
        f1 = (examples * twice_right / np.maximum(total, 1e-9) + _FEW * overall) / (examples + _FEW)
        nearness = np.exp(-0.5 * ((_CANDIDATES[:, None] - _CANDIDATES) / _SMOOTHING) ** 2)
        smoothed = nearness @ f1 / nearness.sum(axis=1, keepdims=True)
        off_centre = 1e-6 * np.abs(_CANDIDATES - 0.5)[:, None]  # Settles ties.
        best = (smoothed - off_centre).argmax(axis=0)
        return type(self)(self.labels, _CANDIDATES[best].round(2).tolist())

    def loss_gradient(self, probabilities: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return probabilities - targets
