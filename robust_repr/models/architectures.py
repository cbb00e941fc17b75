"""How each choice of `--model` is built for training, and then used for prediction."""

from typing import Any

import keras
import numpy as np

from robust_repr._core.settings import Settings
from robust_repr.inference.folded import FoldedCNN
from robust_repr.inference.keras_network import KerasNetwork
from robust_repr.inference.network import Network
from robust_repr.models.bilstm import build_bilstm
from robust_repr.models.cnn import build_cnn
from robust_repr.models.pretrained import load_pretrained
from robust_repr.models.transformer import build_transformer

WARM_UP = 0.1  # The share of a transformer's steps over which its rate rises.


def build_model(settings: Settings, table: np.ndarray, num_classes: int) -> keras.Model:
    """An untrained model from ids to logits, whose word vectors start from `table`."""
    sizes, seed = (len(table), num_classes, settings.beta), settings.seed
    if settings.model == "cnn":
        return build_cnn(
            *sizes,
            vectors=table,
            filters=settings.filters,
            widths=settings.widths,
            seed=seed,
        )
    if settings.model == "bilstm":
        return build_bilstm(*sizes, vectors=table, units=settings.filters, seed=seed)
    pretrained = load_pretrained(settings.pretrained)
    model = build_transformer(*sizes, seed=seed, **pretrained.layout)
    model.get_layer("h").set_weights([table, *pretrained.other_weights])
    return model


def learning_rate(settings: Settings, steps_per_epoch: int) -> Any:
    """A constant, except for pretrained weights, which full steps from a new head would harm."""
    if settings.model != "transformer":
        return settings.learning_rate
    steps = settings.epochs * steps_per_epoch
    rising = int(WARM_UP * steps)
    return keras.optimizers.schedules.CosineDecay(
        0.0, steps - rising, warmup_target=settings.learning_rate, warmup_steps=rising
    )


def table_position(model: keras.Model) -> int:
    """Where the word vectors stand in `model.get_weights()`."""
    return next(i for i, weight in enumerate(model.weights) if weight.name == "embeddings")


def live_network(model: keras.Model, settings: Settings) -> Network:
    """The model's present state, for scoring between epochs."""
    if settings.model == "cnn":
        return FoldedCNN(model.get_weights(), settings.widths)
    if "_live_network" not in vars(model):  # One for all epochs, so that it is traced once.
        vars(model)["_live_network"] = KerasNetwork(model, blueprint={})
    return model._live_network


def finished_network(
    weights: list[np.ndarray], settings: Settings, scores: np.ndarray | None
) -> Network:
    """The network to keep. Its weights are in `build_model`'s order, with the head's two last."""
    if settings.model == "cnn":
        return FoldedCNN(weights, settings.widths, scores)
    rows, dimension = weights[0].shape
    blueprint = {
        "model": settings.model,
        "vocabulary_size": rows,
        "num_classes": len(weights[-1]),
        "beta": settings.beta,
    }
    if settings.model == "bilstm":
        blueprint.update(dimension=dimension, units=settings.filters)
    else:
        blueprint.update(load_pretrained(settings.pretrained).layout)
    return KerasNetwork.build(blueprint, weights)
