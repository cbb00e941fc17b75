"""Text classifiers that stay right on noisy input, and tools to measure whether they do.

Each name is imported on first use, so `import robust_repr` does not load TensorFlow.
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

from ._core.version import __version__ as __version__

if TYPE_CHECKING:
    from .auditing import audit
    from .classifier import TextClassifier
    from .evaluation.labelling import suggest
    from .models.cnn import build_cnn
    from .training.lazy_adam import LazyAdam
    from .training.regularizer import RobustRegularizer

# Libraries read these when they are imported, and would otherwise report to their makers.
for _name in (
    "ORT_DISABLE_TELEMETRY",
    "HF_HUB_DISABLE_TELEMETRY",
    "DISABLE_SAFETENSORS_CONVERSION",
):
    os.environ.setdefault(_name, "1")

__all__ = ["LazyAdam", "RobustRegularizer", "TextClassifier", "audit", "build_cnn", "suggest"]

_HOMES = {
    "LazyAdam": "training.lazy_adam",
    "RobustRegularizer": "training.regularizer",
    "TextClassifier": "classifier",
    "audit": "auditing",
    "build_cnn": "models.cnn",
    "suggest": "evaluation.labelling",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *__all__])
