"""A test for each private name of Keras and TensorFlow. After an upgrade, look here first."""

import gc
import weakref

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from robust_repr.runtime import tensorflow_has_started
from robust_repr.training import keras_internals

X = np.ones((2, 1), "float32")


def doubling(**options):
    inputs = keras.Input((1,))
    dense = layers.Dense(1, kernel_initializer=keras.initializers.Constant(2), **options)
    return keras.Model(inputs, dense(inputs))


def test_a_mask_is_read_and_a_copied_one_is_obeyed():
    vectors = layers.Embedding(3, 1, mask_zero=True)(tf.constant([[1, 0]]))
    assert keras_internals.mask_of(vectors).numpy().tolist() == [[True, False]]
    other = tf.constant([[[4.0], [100.0]]])
    assert keras_internals.mask_of(other) is None
    keras_internals.copy_mask(vectors, other)
    assert float(layers.GlobalAveragePooling1D()(other)[0, 0]) == 4


def test_sublayers_are_only_those_directly_inside():
    inner = layers.TimeDistributed(layers.Dense(1))
    assert keras_internals.sublayers(layers.TimeDistributed(inner)) == [inner]


def test_adams_moments_belong_to_their_variable():
    first, second = keras.Variable(0.0), keras.Variable(0.0)
    adam = keras.optimizers.Adam(beta_1=0.5, beta_2=0.75)
    adam.apply([tf.constant(1.0), tf.constant(6.0)], [first, second])
    assert [float(moment) for moment in keras_internals.adam_moments(adam, second)] == [3, 9]


def test_the_compiled_loss_leaves_out_weight_penalties():
    model = doubling(kernel_regularizer="l2")
    model.compile()
    assert keras_internals.compiled_loss(model) is None
    model.compile(loss="mse")
    assert float(keras_internals.compiled_loss(model)(0 * X, model(X), None)) == 4


def test_the_loss_tracker_is_what_is_logged():
    model = doubling()
    model.compile(loss="mse")
    keras_internals.loss_tracker(model).update_state(7.0)
    assert model.get_metrics_result() == {"loss": 7}


def test_callbacks_find_the_direction_of_a_marked_metric():
    class Owner:
        metrics = [keras_internals.marked_as_minimised(keras.metrics.Mean(name="cost"))]

    stopping = keras.callbacks.EarlyStopping("val_cost")
    stopping.set_model(Owner())
    stopping.on_train_begin()
    for epoch, cost in enumerate([2.0, 1.0, 3.0]):
        stopping.on_epoch_end(epoch, {"val_cost": cost})
    assert stopping.best == 1


def test_keras_loops_are_told_from_other_graphs():
    seen = []

    class Watching(keras.Model):
        def call(self, inputs):
            seen.append(keras_internals.in_keras_loop())
            return inputs

    model = Watching()
    tf.function(model)(X)
    assert seen[-1] is False
    model.predict_on_batch(X)
    assert seen[-1] is True


@pytest.mark.parametrize("jit_compile", [False, True])
def test_xla_is_noticed(jit_compile):
    seen = []
    traced = tf.function(lambda: seen.append(keras_internals.in_xla()), jit_compile=jit_compile)
    traced.get_concrete_function()
    assert seen == [jit_compile]


def test_custom_gradients_work_in_the_block_and_are_freed_after_it():
    @tf.custom_gradient
    def steep(x):
        return tf.identity(x), lambda upstream: 5 * upstream

    def step(x):
        with keras_internals.temporary_custom_gradients():
            return tf.gradients(steep(x), x)[0]

    traced = tf.function(step, autograph=False).get_concrete_function(tf.constant(1.0))
    assert float(traced(tf.constant(1.0))) == 5
    graph = weakref.ref(traced.graph)
    del traced
    gc.collect()
    assert graph() is None


def test_the_first_batch_of_one_replica_builds_the_model():
    asked = []

    class Strategy(tf.distribute.OneDeviceStrategy):
        def experimental_local_results(self, value):
            asked.append(value)
            return super().experimental_local_results(value)

        def reduce(self, *args, **kwargs):
            raise AssertionError("The replicas' batches were averaged.")

    class Stop(keras.callbacks.Callback):
        def on_train_begin(self, logs=None):
            raise InterruptedError

    # Not a functional model: Keras would make the base class functional for all its subclasses.
    class Doubling(keras_internals.UnevenBatchModel):
        def __init__(self):
            super().__init__()
            self.inner = doubling()

        def call(self, inputs):
            return self.inner(inputs)

    with Strategy("CPU:0").scope():
        model = Doubling()
        model.compile("sgd", "mse")
    with pytest.raises(InterruptedError):
        model.fit(X, X, callbacks=[Stop()], verbose=0)
    assert asked and model.optimizer.built


def test_a_started_tensorflow_is_noticed():
    tf.constant(1)
    assert tensorflow_has_started()
