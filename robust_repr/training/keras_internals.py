"""Wraps every private name of Keras and TensorFlow that this package relies on.

These names can change in any release. Each has a test in `test_keras_internals.py`, so after an
upgrade a failure there shows which one changed.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import keras
import tensorflow as tf
from keras.src.trainers.compile_utils import MetricsList
from tensorflow.python.framework import ops as graph_ops

# The graphs that Keras traces for `evaluate` and `predict`. They are never written to a file.
_LOOP_GRAPHS = ("one_step_on_data", "multi_step_on_iterator", "one_step_on_data_distributed")


def mask_of(tensor: tf.Tensor) -> tf.Tensor | None:
    """Return the mask that Keras has attached to a tensor (false at padding), or None."""
    return getattr(tensor, "_keras_mask", None)


def copy_mask(source: tf.Tensor, target: tf.Tensor) -> None:
    """Attach the Keras mask of `source`, if it has one, to `target`."""
    if (mask := mask_of(source)) is not None:
        target._keras_mask = mask


def sublayers(layer: keras.Layer) -> list[keras.Layer]:
    """Return the layers directly inside a layer. Keras lists them publicly only for models."""
    if isinstance(layer, keras.Model):
        return layer.layers
    return layer._flatten_layers(include_self=False, recursive=False)


def adam_moments(optimizer: keras.optimizers.Adam, variable: Any) -> tuple[Any, Any]:
    """Return the TensorFlow variables that hold Adam's first and second moments of `variable`."""
    index = optimizer._get_variable_index(variable)
    return optimizer._momentums[index].value, optimizer._velocities[index].value


def compiled_loss(model: keras.Model) -> Any:
    """Return the loss given to `compile`, or None. Unlike `compute_loss`, it has no penalties."""
    return model._compile_loss


def loss_tracker(model: keras.Model) -> keras.metrics.Metric:
    """Return the running mean that `fit` logs as `loss`."""
    return model._loss_tracker


def marked_as_minimised(metric: keras.metrics.Metric) -> keras.metrics.Metric:
    """Wrap `metric` so that callbacks such as `EarlyStopping` know that lower is better."""
    metric._direction = "down"
    return _ListOfOne([metric], name=metric.name)


class _ListOfOne(MetricsList):
    def result(self) -> tf.Tensor:
        return self.metrics[0].result()


def in_keras_loop() -> bool:
    """Return whether the graph being traced belongs to `fit`, `evaluate` or `predict`."""
    return tf.compat.v1.get_default_graph().name in _LOOP_GRAPHS


def in_xla() -> bool:
    """Return whether the graph being traced will be compiled by XLA."""
    return tf.__internal__.get_enclosing_xla_context() is not None


@contextlib.contextmanager
def temporary_custom_gradients() -> Iterator[None]:
    """Unregister the custom gradients that the block traces. The block must be a whole step.

    `tf.custom_gradient` puts a closure in a process-wide table at each call, and never removes it.
    The closure holds the traced graph, and through it the weights and the optimiser's state, so
    no trained model would ever be freed. Keras's optimisers make such a call in every step.
    """
    if tf.executing_eagerly():
        yield
        return
    graph = tf.compat.v1.get_default_graph()
    earlier = len(graph.get_operations())
    try:
        yield
    finally:
        for operation in graph.get_operations()[earlier:]:
            if operation.type == "IdentityN" and "_gradient_op_type" in operation.node_def.attr:
                name = operation.get_attr("_gradient_op_type").decode()
                if name.startswith("CustomGradient-"):
                    graph_ops._gradient_registry._registry.pop(name, None)


class UnevenBatchModel(keras.Model):
    """A model whose first batch need not divide evenly among the replicas."""

    def _maybe_symbolic_build(self, iterator: Any = None, data_batch: Any = None) -> None:
        # Keras averages the replicas' first batches to learn their shapes, and fails if they are
        # uneven. One replica's batch will do.
        strategy = self._distribute_strategy
        if strategy is not None and iterator is not None:
            *_, batches = next(iter(iterator))
            data_batch = strategy.experimental_local_results(next(batches))[0]
            iterator = None
        super()._maybe_symbolic_build(iterator=iterator, data_batch=data_batch)
