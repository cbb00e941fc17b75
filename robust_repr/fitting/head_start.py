"""Starting from a head that already fits the untrained layers, as pretrained ones deserve."""

import keras
import numpy as np
import tensorflow as tf

from robust_repr.data.tokens import pad
from robust_repr.fitting.batches import Encoded
from robust_repr.fitting.heads import logistic_head
from robust_repr.inference.tasks import Task

LEAST_STEPS = 40  # In an epoch. With fewer, a few epochs of small data change nothing.
_MOST_ROWS = 4000
_DECAY = 0.1
_BATCH = 32


def start_from_fitted_head(model: keras.Model, task: Task, data: Encoded) -> None:
    """Set the layer `logits` to a logistic regression on the present output of the layer `h`."""
    chosen = np.random.default_rng(0).permutation(len(data))[:_MOST_ROWS]
    data = data.take(chosen[np.argsort(np.diff(data.offsets)[chosen], kind="stable")])
    layers = keras.Model(model.input, model.get_layer("h").output)
    represent = tf.function(layers, [tf.TensorSpec((None, None), tf.int32)], autograph=False)
    parts = map(data.take, np.split(np.arange(len(data)), range(_BATCH, len(data), _BATCH)))
    vectors = np.concatenate([represent(pad(part.ids, part.offsets)) for part in parts])
    marks = data.targets
    if marks.ndim == 1:
        marks = marks[:, None] == np.arange(len(task.labels))
    weights = np.ones(len(data)) if data.weights is None else data.weights
    head = logistic_head(task, vectors, marks, weights, _DECAY)
    model.get_layer("logits").set_weights([head.matrix, head.bias])
