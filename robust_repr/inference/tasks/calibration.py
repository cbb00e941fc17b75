"""Temperature scaling (Guo et al., 2017), so that a confidence of 0.9 is right 9 times in 10."""

import math

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax


def fit_temperature(
    logits: np.ndarray, classes: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """The divisor of the logits that makes the held-out `classes` likeliest.

    The targets are softened by Laplace's rule. Otherwise a few examples that are all right would
    drive every confidence to 1.
    """
    count, size = logits.shape
    targets = np.full((count, size), 1 / ((count + 2) * (size - 1)))
    targets[np.arange(count), classes] = (count + 1) / (count + 2)
    if weights is not None:
        targets *= weights[:, None]

    def loss(log_temperature: float) -> float:
        return -float(np.sum(targets * log_softmax(logits / math.exp(log_temperature), axis=1)))

    return math.exp(minimize_scalar(loss, bounds=(-math.log(10), math.log(10)), method="bounded").x)
