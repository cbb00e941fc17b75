"""The one result of a prediction, which each way of presenting it starts from."""

from dataclasses import dataclass

import numpy as np

DECIMALS = 6


@dataclass(frozen=True)
class Predictions:
    """Each text's likeliest labels. The arrays have a row for each text, likeliest first."""

    classes: np.ndarray  # Positions in the model's labels.
    confidences: np.ndarray  # Their probabilities, to `DECIMALS` places.
    answered: np.ndarray  # For each text, whether the model was sure enough to answer.

    @classmethod
    def from_probabilities(
        cls, probabilities: np.ndarray, top_k: int = 1, min_confidence: float = 0.0
    ) -> "Predictions":
        classes = np.argsort(-probabilities, axis=1, kind="stable")[:, :top_k]
        # Rounded before the threshold is applied, so that it agrees with the printed figure.
        confidences = np.take_along_axis(probabilities, classes, 1).astype(float).round(DECIMALS)
        return cls(classes, confidences, confidences[:, 0] >= min_confidence)
