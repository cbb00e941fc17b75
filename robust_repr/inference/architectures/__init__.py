"""The choices of `--model`: a file for each, and the registry that finds one by its name.

Importing this package does not load TensorFlow.
"""

from typing import cast

from ..._core.checks import check_choice
from .architecture import Architecture, KerasArchitecture
from .bilstm import BiLSTM
from .cascade import CascadedCNN
from .cnn import CNN
from .encoder import FrozenEncoder
from .transformer import Transformer

ARCHITECTURES: dict[str, Architecture] = {}


def register(architecture: Architecture) -> None:
    """Make `architecture.name` a choice of `model`, for training and for loading."""
    ARCHITECTURES[architecture.name] = architecture


def find(name: str) -> Architecture:
    """Return the registered architecture with this name."""
    check_choice("model", name, tuple(ARCHITECTURES))
    return ARCHITECTURES[name]


def find_trainable(name: str) -> KerasArchitecture:
    """Return the registered architecture with this name, which must be trainable with Keras."""
    return cast(KerasArchitecture, find(name))


register(CNN())
register(BiLSTM())
register(Transformer())
register(FrozenEncoder())
register(CascadedCNN())
