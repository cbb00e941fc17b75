"""Gets and sets a classifier's weights by name, independently of their order in Keras."""

from collections import Counter

import keras
import numpy as np

from ..training import layer_paths


def named_variables(model: keras.Model) -> dict[str, keras.Variable]:
    """Return the variables, by name, of a model that has layers named `embedding` and `logits`.

    The variables of those two layers are called `table`, `head` and `head_bias`. Every other
    variable keeps its own name, numbered if it recurs. Keras's variable paths are not used, because
    they differ between two builds of one model.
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
    """Return a copy of the model's weights, under the names of `named_variables`."""
    return {name: variable.numpy() for name, variable in named_variables(model).items()}


def set_weights(model: keras.Model, weights: dict[str, np.ndarray]) -> None:
    """Assign weights, under the names of `named_variables`, to the model."""
    for name, variable in named_variables(model).items():
        variable.assign(weights[name].astype(variable.dtype, copy=False))
