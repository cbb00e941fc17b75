"""How each choice of `--model` is built for training, and then used for prediction."""

import keras
import numpy as np

from robust_repr.inference.folded import FoldedCNN
from robust_repr.inference.network import Network
from robust_repr.models.cnn import build_cnn
from robust_repr.settings import Settings


def build_model(settings: Settings, table: np.ndarray, num_classes: int) -> keras.Model:
    """An untrained model from ids to logits, whose word vectors start from `table`."""
    return build_cnn(
        len(table),
        num_classes,
        settings.beta,
        vectors=table,
        filters=settings.filters,
        widths=settings.widths,
        seed=settings.seed,
    )


def table_position(model: keras.Model) -> int:
    """Where the word vectors stand in `model.get_weights()`."""
    return next(i for i, weight in enumerate(model.weights) if weight.name == "embeddings")


def live_network(model: keras.Model, settings: Settings) -> Network:
    """The model's present state, for scoring between epochs."""
    return FoldedCNN(model.get_weights(), settings.widths)


def finished_network(weights: list[np.ndarray], settings: Settings) -> Network:
    """The network to keep. Its weights are in `build_model`'s order, with the head's two last."""
    return FoldedCNN(weights, settings.widths)
