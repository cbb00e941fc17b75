"""Linear heads on fixed features, and the weights that combine several heads' scores."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize

from ..inference.tasks import Task

_MOST_STEPS = 80
_PRIOR_ROWS = 0.5  # What a prior on the offsets is worth, in held-out rows.


@dataclass(frozen=True, eq=False)
class Head:
    """A linear layer from features to logits."""

    matrix: np.ndarray
    bias: np.ndarray

    def __call__(self, features: Any) -> np.ndarray:
        return np.asarray(features @ self.matrix + self.bias, np.float32)


def logistic_head(
    task: Task, vectors: np.ndarray, label_matrix: np.ndarray, weights: np.ndarray, decay: float
) -> Head:
    """Fit a logistic regression whose penalty is `decay` / 2 times the squared weights.

    The vectors are centred and scaled first, so that a decay means the same for every encoder.
    """
    centre = vectors.mean(axis=0)
    spread = max(float(np.sqrt(np.square(vectors - centre).sum(axis=1).mean())), 1e-6)
    inputs = ((vectors - centre) / spread).astype(np.float32)
    # The search runs along the principal axes, each scaled by its curvature, so it ends sooner.
    variances, axes = np.linalg.eigh((inputs.T @ inputs).astype(np.float64))
    curvature = 1 / label_matrix.shape[1] / 4
    stretch = 1 / np.sqrt(decay + curvature * np.maximum(variances, 0))
    basis = (axes * stretch).astype(np.float32)
    bias_stretch = np.float32(1 / np.sqrt(curvature * len(inputs)))
    inputs = np.column_stack([inputs @ basis, np.full(len(inputs), bias_stretch)])
    decays = np.append(decay * stretch**2, 1e-3 * bias_stretch**2).astype(np.float32)[:, None]
    wanted, shares = label_matrix.astype(np.float32), weights.astype(np.float32)

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        matrix = flat.reshape(inputs.shape[1], -1).astype(np.float32)
        logits = inputs @ matrix
        errors = (task.probabilities(logits).astype(np.float32) - wanted) * shares[:, None]
        loss = weights @ task.losses(logits, wanted) + np.sum(decays * matrix**2, dtype=float) / 2
        return loss, (inputs.T @ errors + decays * matrix).ravel().astype(np.float64)

    options = {"maxiter": _MOST_STEPS, "ftol": 1e-4, "maxcor": 5}
    start = np.zeros(inputs.shape[1] * label_matrix.shape[1])
    found = minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x
    found = found.reshape(inputs.shape[1], -1).astype(np.float32)
    matrix = basis @ found[:-1] / np.float32(spread)
    return Head(matrix, found[-1] * bias_stretch - centre @ matrix)


def svm_head(features: Any, label_matrix: np.ndarray, weights: np.ndarray, decay: float) -> Head:
    """Fit a linear SVM for each label against the rest, on sparse features."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    matrix = np.zeros((features.shape[1], label_matrix.shape[1]), np.float32)
    bias = np.where(label_matrix.all(axis=0), 1, -1).astype(np.float32)
    features = features.astype(np.float64)
    for i in np.flatnonzero(label_matrix.any(axis=0) & ~label_matrix.all(axis=0)):
        svm = LinearSVC(C=1 / decay, dual=True, tol=0.05, max_iter=100, random_state=0)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            svm.fit(features, label_matrix[:, i], sample_weight=weights)
        matrix[:, i], bias[i] = svm.coef_[0], svm.intercept_[0]
    return Head(matrix, bias)


@dataclass(frozen=True, eq=False)
class Blend:
    """A weighted sum that turns several members' scores into logits, with its held-out loss."""

    factors: np.ndarray
    offsets: np.ndarray  # One for all labels, or one for each.
    loss: float

    def __call__(self, scores: list[np.ndarray]) -> np.ndarray:
        return (np.tensordot(self.factors, scores, 1) + self.offsets).astype(np.float32)


def fit_blend(
    task: Task,
    scores: list[np.ndarray],
    label_matrix: np.ndarray,
    weights: np.ndarray,
    prior: np.ndarray | None = None,
) -> Blend:
    """Fit the positive weights of several members' scores that minimise the held-out loss.

    For one member, this is temperature scaling (Guo et al., 2017). The labels are softened by
    Laplace's rule, or a few rows that are all right would drive every confidence to 1.

    Args:
        task: Gives the loss.
        scores: Each member's scores for the held-out rows.
        label_matrix: Whether each row has each label.
        weights: How much each row counts.
        prior: If given, each label has an offset of its own, which is drawn toward this.
    """
    count = len(scores)
    start = np.append(np.full(count, 1 / count), 0 if prior is None else prior)
    if not len(label_matrix):
        return Blend(start[:count], start[count:], 0.0)
    stacked, shares = np.array(scores, np.float64), weights / weights.sum()
    vague = task.probabilities(np.zeros(label_matrix.shape))
    wanted = (len(label_matrix) * label_matrix + 2 * vague) / (len(label_matrix) + 2)
    pull = 0 if prior is None else _PRIOR_ROWS / len(label_matrix)

    def objective(values: np.ndarray) -> tuple[float, np.ndarray]:
        logits = np.tensordot(values[:count], stacked, 1) + values[count:]
        errors = (task.probabilities(logits) - wanted) * shares[:, None]
        moved = (values - start)[count:]
        by_offset = errors.sum(axis=None if prior is None else 0) + pull * moved
        loss = shares @ task.losses(logits, wanted) + pull * moved @ moved / 2
        return loss, np.append(np.tensordot(stacked, errors, 2), by_offset)

    bounds = [(0.01, 30)] * count + [(None, None)] * (len(start) - count)
    found = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds)
    return Blend(found.x[:count], found.x[count:], float(found.fun))
