"""Linear heads on fixed features, and the weights that combine several heads' scores."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize

from robust_repr.inference.tasks import Task

_MOST_STEPS = 80


@dataclass(frozen=True, eq=False)
class Head:
    matrix: np.ndarray
    bias: np.ndarray

    def __call__(self, features: Any) -> np.ndarray:
        return np.asarray(features @ self.matrix + self.bias, np.float32)


def logistic_head(
    task: Task, vectors: np.ndarray, marks: np.ndarray, weights: np.ndarray, decay: float
) -> Head:
    """Minimise the task's summed loss plus `decay` / 2 times the squared weights.

    The vectors are centred and scaled first, so that a decay means the same for every encoder.
    """
    centre = vectors.mean(axis=0)
    spread = max(float(np.sqrt(np.square(vectors - centre).sum(axis=1).mean())), 1e-6)
    inputs = ((vectors - centre) / spread).astype(np.float32)
    # The search runs along the principal axes, each scaled by its curvature, so it ends sooner.
    variances, axes = np.linalg.eigh((inputs.T @ inputs).astype(np.float64))
    curvature = 1 / marks.shape[1] / 4
    stretch = 1 / np.sqrt(decay + curvature * np.maximum(variances, 0))
    basis = (axes * stretch).astype(np.float32)
    bias_stretch = np.float32(1 / np.sqrt(curvature * len(inputs)))
    inputs = np.column_stack([inputs @ basis, np.full(len(inputs), bias_stretch)])
    decays = np.append(decay * stretch**2, 1e-3 * bias_stretch**2).astype(np.float32)[:, None]
    wanted, shares = marks.astype(np.float32), weights.astype(np.float32)

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        matrix = flat.reshape(inputs.shape[1], -1).astype(np.float32)
        logits = inputs @ matrix
        errors = (task.probabilities(logits).astype(np.float32) - wanted) * shares[:, None]
        loss = weights @ task.losses(logits, wanted) + np.sum(decays * matrix**2, dtype=float) / 2
        return loss, (inputs.T @ errors + decays * matrix).ravel().astype(np.float64)

    options = {"maxiter": _MOST_STEPS, "ftol": 1e-4, "maxcor": 5}
    start = np.zeros(inputs.shape[1] * marks.shape[1])
    found = minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x
    found = found.reshape(inputs.shape[1], -1).astype(np.float32)
    matrix = basis @ found[:-1] / np.float32(spread)
    return Head(matrix, found[-1] * bias_stretch - centre @ matrix)


def svm_head(features: Any, marks: np.ndarray, weights: np.ndarray, decay: float) -> Head:
    """A linear SVM for each label against the rest, on sparse features."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    matrix = np.zeros((features.shape[1], marks.shape[1]), np.float32)
    bias = np.where(marks.all(axis=0), 1, -1).astype(np.float32)
    features = features.astype(np.float64)
    for i in np.flatnonzero(marks.any(axis=0) & ~marks.all(axis=0)):
        svm = LinearSVC(C=1 / decay, dual=True, tol=0.05, max_iter=100, random_state=0)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            svm.fit(features, marks[:, i], sample_weight=weights)
        matrix[:, i], bias[i] = svm.coef_[0], svm.intercept_[0]
    return Head(matrix, bias)


@dataclass(frozen=True, eq=False)
class Blend:
    """Logits as a weighted sum of several members' scores, and their held-out loss."""

    factors: np.ndarray
    offset: float
    loss: float

    def __call__(self, scores: list[np.ndarray]) -> np.ndarray:
        return (np.tensordot(self.factors, scores, 1) + self.offset).astype(np.float32)


def fit_blend(
    task: Task, scores: list[np.ndarray], marks: np.ndarray, weights: np.ndarray
) -> Blend:
    """The non-negative factors that make held-out `marks` likeliest, which also calibrates them.

    The marks are softened by Laplace's rule, or a few rows that are all right would drive every
    confidence to 1.
    """
    if not len(marks):
        return Blend(np.full(len(scores), 1 / len(scores)), 0.0, 0.0)
    stacked, shares = np.array(scores, np.float64), weights / weights.sum()
    vague = task.probabilities(np.zeros(marks.shape))
    wanted = (len(marks) * marks + 2 * vague) / (len(marks) + 2)

    def objective(values: np.ndarray) -> tuple[float, np.ndarray]:
        logits = np.tensordot(values[:-1], stacked, 1) + values[-1]
        errors = (task.probabilities(logits) - wanted) * shares[:, None]
        slopes = np.append(np.tensordot(stacked, errors, 2), errors.sum())
        return shares @ task.losses(logits, wanted), slopes

    start = np.append(np.full(len(scores), 1 / len(scores)), 0)
    bounds = [(0.01, 30)] * len(scores) + [(None, None)]
    found = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds)
    return Blend(found.x[:-1], float(found.x[-1]), float(found.fun))
