"""A classifier's weights by name, so that no code depends on the order that Keras keeps them in."""

from collections import Counter

import keras
import numpy as np

from ..training import layer_paths


def named_variables(model: keras.Model) -> dict[str, keras.Variable]:
    """The variables of a model that has layers named `embedding` and `logits`.

    Theirs are `table`, `head` and `head_bias`. Each other variable has its own name, with a number
    if the name recurs. Keras's paths would not do, since they differ between two builds of a model.
    """
    head = model.get_layer("logits")
    named = {
        "table": layer_paths.find(model, "embedding").embeddings,
        "head": head.kernel,
        "head_bias": head.bias,
    }
    taken = {id(variable) for variable in named.values()}
    uses = Counter(list(named))
    for variable in model.weights:
        if id(variable) not in taken:
            earlier = uses[variable.name]
            named[f"{variable.name}:{earlier}" if earlier else variable.name] = variable
            uses[variable.name] += 1
    return named


def get_weights(model: keras.Model) -> dict[str, np.ndarray]:
    return {name: variable.numpy() for name, variable in named_variables(model).items()}


def set_weights(model: keras.Model, weights: dict[str, np.ndarray]) -> None:
    for name, variable in named_variables(model).items():
        variable.assign(weights[name].astype(variable.dtype, copy=False))
