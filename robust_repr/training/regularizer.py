"""Training any Keras model on L + λ‖∂L/∂h‖₂ (Li, Cohn and Baldwin, 2016, Equation 1)."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import keras
import tensorflow as tf

from .._core.checks import check_number
from ..errors import InputError
from ..runtime import refuse_forked_process, require_tensorflow
from . import keras_internals, layer_paths, penalties
from .probe import Probe, Recording, Site

CONFIG_VERSION = 1
Layers: TypeAlias = str | keras.Layer | Sequence[str | keras.Layer] | None


@keras.saving.register_keras_serializable(package="robust_repr")
class RobustRegularizer(keras_internals.UnevenBatchModel):
    """Trains `model`'s own weights on its loss plus λ times a penalty at a hidden layer h.

    >>> net = keras.Sequential([keras.layers.Dense(8, "tanh", name="h"), keras.layers.Dense(1)])
    >>> model = RobustRegularizer(net, layer="h", lambda_=0.01)
    >>> model.compile(optimizer="adam", loss="mse")
    >>> sorted(model.fit(tf.ones((4, 3)), tf.ones((4, 1)), verbose=0).history)
    ['loss', 'penalty', 'task_loss']

    `task_loss` is the compiled loss and `penalty` the penalty before λ. `loss` is what is
    minimised: `task_loss + λ * penalty`, plus the model's own weight and activity penalties.

    Args:
        model: The Keras model to train. It stays available as `.model`.
        layer: The layer whose output is h: a name, a path such as "block/dense", a layer, or a
            list of them. By default the layer named "h", or else the input of the last layer with
            weights.
        lambda_: The penalty's weight. Assign to `.lambda_` to change it, even during `fit`.
        penalty: "l2" (Equation 1), "authors", "jacobian", "jacobian_projection", "adversarial",
            or a function such as `worst_case` in `robust_repr.training.penalties`.
    """

    def __init__(
        self,
        model: keras.Model,
        layer: Layers = None,
        lambda_: float = 0.01,
        penalty: str | penalties.Penalty = "l2",
        **kwargs: Any,
    ) -> None:
        require_tensorflow()
        refuse_forked_process()
        if not isinstance(model, keras.Model):
            raise InputError(f"model must be a keras.Model, not {type(model).__name__}.")
        # The policy tells `compile` whether to scale the loss. Casting is left to the model.
        super().__init__(**{"dtype": model.dtype_policy, "autocast": False, **kwargs})
        self.model = model
        self._penalty = penalties.get(penalty)
        self._site = None if layer is None and not model.built else self._find_site(layer)
        self._layer_names: list[str] | None = None
        if self._site is not None and layer is not None:
            self._layer_names = [layer_paths.stable_name(model, one) for one in self._site.layers]
        self._lambda = self.add_weight(
            shape=(), initializer="zeros", trainable=False, autocast=False, name="lambda"
        )
        self.lambda_ = lambda_
        self._task_loss_tracker = keras.metrics.Mean(name="task_loss")
        self._penalty_tracker = keras.metrics.Mean(name="penalty")
        if hasattr(model, "output_names"):
            self.output_names = model.output_names  # For losses and metrics given by name.
        self.built = model.built

    @keras_internals.temporary_custom_gradients()
    def train_step(self, data: Any) -> dict[str, tf.Tensor]:
        x, y, sample_weight = keras.utils.unpack_x_y_sample_weight(data)
        with tf.GradientTape() as outer:
            objective, y_pred = self._objective(x, y, sample_weight, training=True)
            objective = self.optimizer.scale_loss(objective)
        weights = self.trainable_weights
        with layer_paths.checked(self.model, objective):
            gradients = outer.gradient(objective, weights)
        self.optimizer.apply_gradients(zip(gradients, weights, strict=True))
        return self.compute_metrics(x, y, y_pred, sample_weight)

    def _objective(self, x: Any, y: Any, sample_weight: Any, training: bool) -> tuple[Any, Any]:
        """Return the loss plus λ times the penalty, and the model's outputs.

        On several devices, the value is weighted by this replica's share of the batch.
        """
        count, share = self._count_examples(x)
        h = self._start_recording(x)

        with tf.GradientTape(persistent=True, watch_accessed_variables=False) as inner:
            with h.watching(inner):
                y_pred = self(x, training=training)
            loss = self._mean_loss(y, y_pred, sample_weight)
            summed_loss = loss * count  # So that row i of the gradient is ∂Lᵢ/∂hᵢ.
        dloss_dh = inner.gradient(summed_loss, h.tensors)
        own_losses = sum(tf.reduce_sum(tf.cast(own, loss.dtype)) for own in self.losses)

        def loss_again() -> tf.Tensor:
            return self._mean_loss(y, self(x, training=training), sample_weight)

        probe = Probe(h, dloss_dh, y_pred, inner, loss_again, self._step_seed)
        penalty = _mean_penalty(self._penalty(probe), count)  # By default, of ‖∂Lᵢ/∂hᵢ‖₂.
        objective = loss + tf.cast(self._lambda.value, loss.dtype) * penalty + own_losses

        keras_internals.loss_tracker(self).update_state(objective, sample_weight=count)
        self._task_loss_tracker.update_state(loss, sample_weight=count)
        self._penalty_tracker.update_state(penalty, sample_weight=count)
        return objective * share, y_pred

    @keras_internals.temporary_custom_gradients()
    def test_step(self, data: Any) -> dict[str, tf.Tensor]:
        x, y, sample_weight = keras.utils.unpack_x_y_sample_weight(data)
        _, y_pred = self._objective(x, y, sample_weight, training=False)
        return self.compute_metrics(x, y, y_pred, sample_weight)

    def call(self, inputs: Any, training: bool | None = None) -> Any:
        return self.model(inputs, training=training)

    def build(self, input_shape: Any) -> None:
        """Do nothing, since the wrapped model builds itself when it is first called."""

    def export(self, *args: Any, **kwargs: Any) -> Any:
        """Export the wrapped model, with the arguments of `keras.Model.export`."""
        return self.model.export(*args, **kwargs)

    @property
    def metrics(self) -> list[keras.metrics.Metric]:
        """The model's metrics, with `task_loss` and `penalty` marked as better when lower."""
        ours = (self._task_loss_tracker, self._penalty_tracker)
        return [
            keras_internals.marked_as_minimised(metric) if metric in ours else metric
            for metric in super().metrics
        ]

    @property
    def lambda_(self) -> float:
        """The penalty's weight. It is a variable, so changing it needs no recompile."""
        return float(str(self._lambda.numpy()))  # Through text, or 0.01 reads 0.009999999776.

    @lambda_.setter
    def lambda_(self, value: float) -> None:
        self._lambda.assign(check_number("lambda_", value, float, least=0))

    def _mean_loss(self, y: Any, y_pred: Any, sample_weight: Any) -> tf.Tensor:
        """Return the mean compiled loss of this replica's examples, without weight penalties."""
        loss = keras_internals.compiled_loss(self)
        if loss is None:
            raise InputError("There is no loss to differentiate. Pass loss= to compile().")
        # Keras has divided by the number of replicas, as if they all had equal shares.
        replicas = tf.distribute.get_strategy().num_replicas_in_sync
        return tf.reduce_sum(loss(y, y_pred, sample_weight)) * replicas

    def _count_examples(self, x: Any) -> tuple[tf.Tensor, tf.Tensor | float]:
        """Return the number of examples on this replica, and their share of the global batch."""
        first = next(part for part in keras.tree.flatten(x) if part is not None)
        count = tf.cast(tf.shape(first)[0], keras.config.floatx())
        replica = tf.distribute.get_replica_context()
        if replica is None or replica.num_replicas_in_sync == 1:
            return count, 1.0
        return count, count / replica.all_reduce("SUM", count)

    def _step_seed(self) -> tf.Tensor:
        """Return a random seed from the step and replica numbers, so that a resumed run repeats."""
        step = 0 if self.optimizer is None else self.optimizer.iterations
        replica = tf.distribute.get_replica_context().replica_id_in_sync_group
        return tf.stack([tf.cast(step, tf.int32), tf.cast(replica, tf.int32)])

    def _start_recording(self, x: Any) -> Recording:
        if self._site is None:  # Which layers have weights shows only once the model is built.
            self.model(x, training=False)
            self._site = self._find_site(self._layer_names)
        return Recording(self._site)

    def _find_site(self, layer: Layers) -> Site:
        inside = [path[-1] for path in layer_paths.walk(self.model)]
        if layer is None and not any(each.name == "h" for each in inside):
            return Site((layer_paths.last_with_weights(self.model),), at_input=True)
        wanted = layer if isinstance(layer, list | tuple) else ["h" if layer is None else layer]
        if not wanted:
            raise InputError("layer is an empty list. Name at least one layer, or omit layer=.")
        layers = tuple(dict.fromkeys(layer_paths.find(self.model, each) for each in wanted))
        if self._penalty is not penalties.authors:
            return Site(layers)
        dropouts = tuple(each for each in inside if isinstance(each, keras.layers.Dropout))
        return Site(layers, dropouts=dropouts)

    def get_config(self) -> dict[str, Any]:
        return {
            "version": CONFIG_VERSION,
            "name": self.name,
            "dtype": keras.dtype_policies.serialize(self.dtype_policy),
            "model": keras.saving.serialize_keras_object(self.model),
            "layer": self._layer_names and list(self._layer_names),
            "lambda_": self.lambda_,
            "penalty": penalties.to_config(self._penalty),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "RobustRegularizer":
        config = dict(config)
        if config.pop("version") > CONFIG_VERSION:
            raise InputError(
                "This model was saved by a newer robust_repr. Upgrade robust_repr to load it."
            )
        model = keras.saving.deserialize_keras_object(config.pop("model"))
        names = config.pop("layer")
        penalty = penalties.from_config(config.pop("penalty"))
        # From 3.16, Keras may build the model only later, so some layers may not exist yet.
        wrapper = cls(model, names if model.built else None, penalty=penalty, **config)
        wrapper._layer_names = names
        return wrapper

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.built = self.model.built  # Or Keras would not restore the optimiser's state.
        super().compile_from_config(config)

    def get_build_config(self) -> None:
        """Return None, since the wrapped model stores its own build config."""


def _mean_penalty(values: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    if not tf.is_tensor(values) or values.shape.rank not in (0, 1):
        found = f"shape {values.shape}" if tf.is_tensor(values) else type(values).__name__
        raise InputError(
            f"A penalty must return a tensor with a value for each example, not {found}. "
            "Reduce over the features, as in tf.reduce_sum(tf.abs(probe.gradient), axis=1)."
        )
    values = tf.cast(values, count.dtype)
    # A replica's share of the last batch may be empty.
    return tf.math.divide_no_nan(tf.reduce_sum(values), count) if values.shape.rank else values
