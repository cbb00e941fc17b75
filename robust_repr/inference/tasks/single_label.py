"""The single-label task, which has a softmax over the labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .task import Task

UNKNOWN = -1  # The target of a label that the model does not have.


class SingleLabel(Task):
    """A task whose answer is the likeliest label. Its targets are positions in `labels`."""

    name = "single_label"
    multi_label = False
    score_name = "accuracy"

    def indicator(self, answers: Sequence[Any]) -> np.ndarray:
        return self.targets(answers)[:, None] == np.arange(len(self.labels))

    def targets(self, answers: Sequence[Any]) -> np.ndarray:
        position = {label: i for i, label in enumerate(self.labels)}
        return np.array([position.get(answer, UNKNOWN) for answer in answers], np.int32)

    def balancing_weights(self, targets: np.ndarray) -> np.ndarray:
        _, class_of, sizes = np.unique(targets, return_inverse=True, return_counts=True)
        return len(targets) / (len(sizes) * sizes[class_of])

    def keras_loss(self, soft: bool = False) -> Any:
        import keras

        if soft:
            return keras.losses.CategoricalCrossentropy(from_logits=True)
        return keras.losses.SparseCategoricalCrossentropy(from_logits=True)

    def keras_metric(self, soft: bool = False) -> Any:
        import keras

        if soft:
            return keras.metrics.CategoricalAccuracy(name="accuracy")
        return keras.metrics.SparseCategoricalAccuracy(name="accuracy")

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        powers = np.exp(logits - logits.max(axis=1, keepdims=True), dtype=np.float64)
        return powers / powers.sum(axis=1, keepdims=True)

    def logits(self, probabilities: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(probabilities, 1e-7))

    def log_odds(self, logits: np.ndarray) -> np.ndarray:
        logits = logits.astype(np.float64)
        is_top = self.chosen(logits)
        total = np.logaddexp.reduce(logits, axis=1, keepdims=True)
        # Subtracting the likeliest label from the total would cancel, so sum the rest afresh.
        rest = np.logaddexp.reduce(np.where(is_top, -np.inf, logits), axis=1, keepdims=True)
        shares = np.where(is_top, 0, np.exp(logits - total))
        return logits - np.where(is_top, rest, total + np.log1p(-shares))

    def margins(self, probabilities: np.ndarray) -> np.ndarray:
        return np.diff(np.sort(probabilities, axis=1)[:, -2:])[:, 0]

    def chosen(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities.argmax(axis=1)[:, None] == np.arange(len(self.labels))

    def losses(self, logits: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        lowered = logits - logits.max(axis=1, keepdims=True)
        return np.log(np.exp(lowered).sum(axis=1)) - (wanted * lowered).sum(axis=1)

    def keras_probabilities(self, logits: Any) -> Any:
        import tensorflow as tf

        return tf.nn.softmax(logits)

    def decide(self, probabilities: np.ndarray) -> list[Any]:
        return [self.labels[i] for i in probabilities.argmax(axis=1).tolist()]

    def score(
        self, logits: np.ndarray, targets: np.ndarray, weights: np.ndarray | None = None
    ) -> tuple[float, float]:
        """Return the accuracy in percent, and the mean cross-entropy."""
        right = logits.argmax(axis=1) == targets
        of_target = self.probabilities(logits)[np.arange(len(targets)), targets]
        likelihood = np.where(targets == UNKNOWN, 0, of_target)
        loss = np.average(-np.log(np.maximum(likelihood, 1e-12)), weights=weights)
        return 100 * float(np.average(right, weights=weights)), float(loss)

    def favouring(self, given: np.ndarray, leads: np.ndarray) -> np.ndarray:
        return np.where(leads.any(axis=1, keepdims=True), self.chosen(leads), given)

    def loss_gradient(self, probabilities: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return probabilities - (targets[:, None] == np.arange(len(self.labels)))
