"""One contract for every kind of model."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from robust_repr import RobustRegularizer

N = 12


def mlp(random):
    """Regression, with a weight penalty and a nested model."""
    x = keras.Input((5,))
    h = layers.Dense(6, "tanh", kernel_regularizer="l2", name="h")(x)
    net = keras.Model(x, keras.Sequential([layers.Dense(4, "tanh"), layers.Dense(1)])(h))
    return net, random.normal(size=(N, 5)), random.normal(size=(N, 1)), ["mse"]


def image_cnn(random):
    x = keras.Input((6, 6, 1))
    h = layers.BatchNormalization()(layers.Conv2D(3, 3, name="h")(x))
    pooled = layers.GlobalAveragePooling2D()(layers.Activation("tanh")(h))
    net = keras.Model(x, layers.Dense(3, "softmax")(pooled))
    images = random.normal(size=(N, 6, 6, 1))
    return net, images, random.integers(0, 3, N), ["sparse_categorical_crossentropy"]


def padded_ids(random):
    return random.integers(1, 9, (N, 5)) * (np.arange(5) < random.integers(1, 6, (N, 1)))


def lstm(random):
    ids = keras.Input((5,), dtype="int32")
    vectors = layers.Embedding(9, 4, "normal", mask_zero=True, name="h")(ids)
    net = keras.Model(ids, layers.Dense(1, "sigmoid")(layers.LSTM(4, use_cudnn=False)(vectors)))
    return net, padded_ids(random), random.integers(0, 2, (N, 1)), ["binary_crossentropy"]


def attention(random):
    """Several labels at once."""
    ids = keras.Input((5,), dtype="int32")
    vectors = layers.Embedding(9, 4, "he_normal", mask_zero=True, name="h")(ids)
    mixed = layers.LayerNormalization()(vectors + layers.MultiHeadAttention(2, 3)(vectors, vectors))
    net = keras.Model(ids, layers.Dense(3, "sigmoid")(layers.GlobalAveragePooling1D()(mixed)))
    return net, padded_ids(random), random.integers(0, 2, (N, 3)), ["binary_crossentropy"]


def two_by_two(random):
    inputs = {"a": keras.Input((3,), name="a"), "b": keras.Input((2,), name="b")}
    h = layers.Dense(5, "tanh", name="h")(layers.concatenate(list(inputs.values())))
    net = keras.Model(
        inputs, [layers.Dense(1, name="p")(h), layers.Dense(2, "softmax", name="q")(h)]
    )
    x = {"a": random.normal(size=(N, 3)), "b": random.normal(size=(N, 2))}
    y = [random.normal(size=(N, 1)), random.integers(0, 2, N)]
    return net, x, y, {"p": "mse", "q": "sparse_categorical_crossentropy"}


@pytest.fixture(
    params=[
        mlp,
        *(
            pytest.param(each, marks=pytest.mark.slow)
            for each in (image_cnn, lstm, attention, two_by_two)
        ),
    ]
)
def make(request):
    """Builds the same (model, x, y, losses) at each call."""

    def build():
        keras.utils.set_random_seed(0)
        return request.param(np.random.default_rng(0))

    return build


@pytest.fixture
def float64():
    keras.config.set_floatx("float64")
    keras.config.set_dtype_policy("float64")
    yield
    keras.config.set_floatx("float32")
    keras.config.set_dtype_policy("float32")


def measure(net, x, y, losses):
    """The loss and the mean ‖∂Lᵢ/∂hᵢ‖, by cutting the graph and without the regulariser."""
    opened = keras.Model(net.input, [net.get_layer("h").output, *net.outputs])
    functions = list(losses.values()) if isinstance(losses, dict) else losses
    with tf.GradientTape() as tape:
        h, *outputs = opened(keras.tree.map_structure(tf.constant, x), training=True)
        parts = zip(functions, y if isinstance(y, list) else [y], outputs, strict=True)
        each = sum(keras.losses.get(f)(truth, output) for f, truth, output in parts)
    gradient = tape.gradient(each, h).numpy()
    if getattr(h, "_keras_mask", None) is not None:
        gradient *= h._keras_mask.numpy()[..., None]
    loss = each.numpy().mean() + sum(map(float, net.losses))
    return loss, np.linalg.norm(gradient.reshape(N, -1), axis=1).mean()


def test_gradients_match_finite_differences(make, float64):
    net, x, y, losses = make()
    weights = net.trainable_weights
    start = [each.numpy() for each in weights]
    model = RobustRegularizer(net, lambda_=0.5)
    model.compile(keras.optimizers.SGD(1.0), losses)
    model.train_on_batch(x, y)
    gradients = [before - each.numpy() for before, each in zip(start, weights, strict=True)]

    def objective(direction, distance):
        for each, before, way in zip(weights, start, direction, strict=True):
            each.assign(before + distance * way)
        return np.dot(measure(net, x, y, losses), [1, 0.5])

    for seed in range(3):
        direction = [np.random.default_rng(seed).normal(size=each.shape) for each in start]
        slope = (objective(direction, 1e-5) - objective(direction, -1e-5)) / 2e-5
        assert sum(map(np.vdot, gradients, direction)) == pytest.approx(slope, rel=1e-5)


def test_zero_lambda_is_plain_keras_and_a_large_one_shrinks_the_gradient(make):
    (plain, x, y, losses), net = make(), make()[0]
    start = net.get_weights()
    model = RobustRegularizer(net, lambda_=0)
    for each in (plain, model):
        each.compile(keras.optimizers.SGD(0.05, momentum=0.5), losses)
    histories = [
        each.fit(x, y, batch_size=8, epochs=10, shuffle=False, verbose=0).history
        for each in (plain, model)
    ]
    for name, values in histories[0].items():
        assert histories[1][name] == pytest.approx(values, rel=1e-4)
    for ours, theirs in zip(net.get_weights(), plain.get_weights(), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)

    net.set_weights(start)
    model.lambda_ = 2.0
    model.fit(x, y, batch_size=8, epochs=10, shuffle=False, verbose=0)
    assert measure(net, x, y, losses)[1] < 0.7 * measure(plain, x, y, losses)[1]


def test_saving_keeps_predictions_and_lambda(make, tmp_path):
    net, x, *_ = make()
    model = RobustRegularizer(net)
    model.lambda_ = 0.3
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert loaded.lambda_ == 0.3
    x = keras.tree.map_structure(tf.constant, x)
    keras.tree.map_structure(np.testing.assert_array_equal, loaded(x), net(x))
