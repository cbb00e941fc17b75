"""What each way of training gives, before it becomes a `Predictor`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from robust_repr.data.examples import Examples
from robust_repr.data.tokens import BaseEncoder
from robust_repr.inference.architectures.architecture import NetworkConfig
from robust_repr.inference.network import Weights


@dataclass(frozen=True)
class Judged:
    """Labelled rows, with their logits from models that were not trained on them."""

    examples: Examples
    logits: np.ndarray
    weights: np.ndarray | None


@dataclass(frozen=True)
class Trained:
    encoder: BaseEncoder
    blueprint: NetworkConfig
    weights: Weights
    judged: Judged
    history: list[dict[str, float]]
    best_epoch: int
    teacher: Any = None
    temperature: float = 1.0  # What divides the logits unless they are calibrated.
