"""What each way of training gives, before it becomes a `Predictor`."""

from dataclasses import dataclass

import numpy as np

from robust_repr.architectures.architecture import Blueprint
from robust_repr.data.examples import Examples
from robust_repr.inference.network import Weights
from robust_repr.teaching.teacher import Teacher
from robust_repr.text.tokens import BaseEncoder


@dataclass(frozen=True)
class Judged:
    """Labelled rows, with their logits from models that were not trained on them."""

    examples: Examples
    logits: np.ndarray
    weights: np.ndarray | None


@dataclass(frozen=True)
class Trained:
    encoder: BaseEncoder
    blueprint: Blueprint
    weights: Weights
    judged: Judged
    history: list[dict[str, float]]
    best_epoch: int
    teacher: Teacher | None = None
    temperature: float = 1.0  # What divides the logits unless they are calibrated.
