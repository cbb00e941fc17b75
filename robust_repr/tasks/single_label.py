"""One label for each text, by a softmax."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from robust_repr.tasks.task import Task

UNKNOWN = -1  # The target of a label that the model does not have.


class SingleLabel(Task):
    """Targets are positions in `labels`, and the answer is the likeliest label."""

    name = "single_label"

    def targets(self, answers: Sequence[Any]) -> np.ndarray:
        position = {label: i for i, label in enumerate(self.labels)}
        return np.array([position.get(answer, UNKNOWN) for answer in answers], np.int32)

    def balancing_weights(self, targets: np.ndarray) -> np.ndarray:
        _, class_of, sizes = np.unique(targets, return_inverse=True, return_counts=True)
        return len(targets) / (len(sizes) * sizes[class_of])

    def keras_loss(self) -> Any:
        import keras

        return keras.losses.SparseCategoricalCrossentropy(from_logits=True)

    def keras_metric(self) -> Any:
        import keras

        return keras.metrics.SparseCategoricalAccuracy(name="accuracy")

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        powers = np.exp(logits - logits.max(axis=1, keepdims=True), dtype=np.float64)
        return powers / powers.sum(axis=1, keepdims=True)

    def keras_probabilities(self, logits: Any) -> Any:
        import tensorflow as tf

        return tf.nn.softmax(logits)

    def decide(self, probabilities: np.ndarray) -> list[Any]:
        return [self.labels[i] for i in probabilities.argmax(axis=1).tolist()]

    def score(
        self, logits: np.ndarray, targets: np.ndarray, weights: np.ndarray | None = None
    ) -> tuple[float, float]:
        """Accuracy and cross-entropy."""
        right = logits.argmax(axis=1) == targets
        of_target = self.probabilities(logits)[np.arange(len(targets)), targets]
        likelihood = np.where(targets == UNKNOWN, 0, of_target)
        loss = np.average(-np.log(np.maximum(likelihood, 1e-12)), weights=weights)
        return 100 * float(np.average(right, weights=weights)), float(loss)

    def temperature(
        self, logits: np.ndarray, targets: np.ndarray, weights: np.ndarray | None = None
    ) -> float:
        from robust_repr.tasks.calibration import fit_temperature  # SciPy is slow to import.

        return fit_temperature(logits, targets, weights)

    def loss_gradient(self, probabilities: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return probabilities - (targets[:, None] == np.arange(len(self.labels)))
