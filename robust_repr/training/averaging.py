"""A running average of weights, which generalises better than any one step's."""

import numpy as np

RECENCY = 3  # Sample k counts about as much as k ** RECENCY, so the start is soon forgotten.


class WeightAverage:
    """Polynomial-decay averaging. Unlike a moving average it has no time scale to tune."""

    def __init__(self) -> None:
        self.weights: list[np.ndarray] = []
        self._samples = 0

    def add(self, weights: list[np.ndarray]) -> None:
        """Take in a sample, whose arrays are used up."""
        self._samples += 1
        keep = 1 - (RECENCY + 1) / (self._samples + RECENCY)
        for new, old in zip(weights, self.weights, strict=False):
            new += np.float32(keep) * (old - new)
        self.weights = weights
