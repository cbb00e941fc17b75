"""The penalties against closed forms, and the ways of naming h."""

import functools

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from robust_repr import RobustRegularizer
from robust_repr.errors import InputError
from robust_repr.runtime import require_tensorflow
from robust_repr.training import penalties

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(6, 4)).astype("float32")
Y = np.array([0, 1, 2, 0, 1, 2])
LOSS = keras.losses.SparseCategoricalCrossentropy(from_logits=True)


def network(*between, name="h"):
    keras.utils.set_random_seed(0)
    hidden = layers.Dense(5, "tanh", name=name)
    return keras.Sequential([keras.Input((4,)), hidden, *between, layers.Dense(3, name="logits")])


def wrap(net, *args, loss=LOSS, eager=True, **kwargs):
    model = RobustRegularizer(net, *args, **kwargs)
    model.compile(keras.optimizers.SGD(1.0), loss, run_eagerly=eager)
    return model


def step(model, x=X, y=Y, **kwargs):
    return model.train_on_batch(x, y, return_dict=True, **kwargs)


def by_hand(weights, shift=0.0):
    """Each example's loss, and its ∂L/∂h = W(p − y), in float64."""
    a, b, w, c = (np.asarray(each, "float64") for each in weights)
    p = np.exp((np.tanh(X @ a + b) + shift) @ w + c)
    p /= p.sum(axis=1, keepdims=True)
    return -np.log(p[np.arange(6), Y]), (p - np.eye(3)[Y]) @ w.T


def norms(rows):
    return np.linalg.norm(rows, axis=1)


def slopes(function, weights):
    """Central differences for every weight."""
    weights = [each.astype("float64") for each in weights]
    result = [np.zeros_like(each) for each in weights]
    for weight, slope in zip(weights, result, strict=True):
        for index in np.ndindex(weight.shape):
            for sign in (1, -1):
                weight[index] += sign * 1e-6
                slope[index] += sign * function(weights) / 2e-6
                weight[index] -= sign * 1e-6
    return result


def l1(probe):
    return tf.reduce_sum(tf.abs(probe.gradient), axis=1)


def adversarial_by_hand(weights, start):
    g = by_hand(start)[1]
    return by_hand(weights, 0.3 * g / norms(g)[:, None])[0].mean()


CLOSED_FORMS = {
    "l2": ("l2", lambda w, _: norms(by_hand(w)[1]).mean()),
    "authors": ("authors", lambda w, _: 0.5 * (by_hand(w)[1] ** 2).sum() * 64 / len(X)),
    "jacobian": ("jacobian", lambda w, _: np.linalg.norm(w[2])),
    "adversarial": (functools.partial(penalties.adversarial, epsilon=0.3), adversarial_by_hand),
    "own": (l1, lambda w, _: np.abs(by_hand(w)[1]).sum(axis=1).mean()),
}


@pytest.mark.parametrize("name", CLOSED_FORMS)
def test_penalty_and_weight_gradients_match_the_closed_form(name):
    penalty, closed_form = CLOSED_FORMS[name]
    net = network()
    start = net.get_weights()
    logs = step(wrap(net, "h", 0.2, penalty, eager=name != "l2"))

    assert logs["penalty"] == pytest.approx(closed_form(start, start), rel=1e-5)
    assert logs["task_loss"] == pytest.approx(by_hand(start)[0].mean(), rel=1e-5)
    assert logs["loss"] == pytest.approx(logs["task_loss"] + 0.2 * logs["penalty"], rel=1e-5)
    expected = slopes(lambda w: by_hand(w)[0].mean() + 0.2 * closed_form(w, start), start)
    for before, after, slope in zip(start, net.get_weights(), expected, strict=True):
        np.testing.assert_allclose(before - after, slope, atol=1e-5)


def test_the_squared_projection_estimates_the_squared_jacobian():
    net = network()
    model = wrap(net, penalty=lambda probe: penalties.jacobian_projection(probe) ** 2)
    logs = model.test_on_batch(np.tile(X, (3000, 1)), np.tile(Y, 3000), return_dict=True)
    assert logs["penalty"] == pytest.approx((net.get_weights()[2] ** 2).sum(), rel=0.02)


@pytest.mark.parametrize("penalty", ["l2", "authors", "adversarial"])
def test_lambda_means_the_same_at_every_batch_size(penalty):
    model = wrap(network(), penalty=penalty)
    one, other = (model.evaluate(X, Y, batch_size=n, verbose=0, return_dict=True) for n in (6, 4))
    assert one == pytest.approx(other, rel=1e-5)


def test_authors_penalty_is_taken_after_dropout_and_equation_1_before():
    def dropped_share(penalty):
        model = wrap(network(layers.Dropout(0.5)), "h", penalty=penalty)
        model._penalty = lambda probe: tf.reduce_mean(tf.cast(probe.h == 0, "float32"), axis=1)
        return step(model, np.tile(X, (50, 1)), np.tile(Y, 50))["penalty"]

    assert dropped_share("authors") == pytest.approx(0.5, abs=0.05)
    assert dropped_share("l2") == 0


@pytest.mark.parametrize("penalty", penalties.BUILT_IN)
def test_a_zero_gradient_gives_no_nan(penalty):
    net = network()
    net.get_layer("logits").kernel.assign(np.zeros((5, 3)))
    if penalty == "worst_case":
        penalty = functools.partial(penalties.worst_case, shifts=np.eye(5))
    logs = step(wrap(net, penalty=penalty))
    assert np.isfinite([*logs.values(), *(each.sum() for each in net.get_weights())]).all()


def test_weights_scale_each_examples_loss_and_penalty():
    net, weights = network(), np.array([2.0, 0, 1, 2, 0, 1])
    expected = (weights * norms(by_hand(net.get_weights())[1])).mean()
    assert step(wrap(net), sample_weight=weights)["penalty"] == pytest.approx(expected, rel=1e-5)
    by_class = wrap(network()).fit(X, Y, class_weight={0: 2.0, 1: 0.0, 2: 1.0}, verbose=0)
    assert by_class.history["penalty"] == pytest.approx([expected], rel=1e-5)


def test_the_models_own_penalties_are_added_but_are_no_part_of_l():
    net = network(layers.ActivityRegularization(l2=0.1))
    net.get_layer("h").kernel.regularizer = keras.regularizers.L2(0.5)
    a, b, *_ = start = net.get_weights()
    own = 0.5 * (a**2).sum() + 0.1 * (np.tanh(X @ a + b) ** 2).sum() / 6
    logs = step(wrap(net, "h", 1.0))
    assert logs["penalty"] == pytest.approx(norms(by_hand(start)[1]).mean(), rel=1e-5)
    assert logs["loss"] == pytest.approx(logs["task_loss"] + logs["penalty"] + own, rel=1e-5)


class Encoder(keras.Model):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.dense = layers.Dense(5, "tanh")

    def call(self, x):
        return self.dense(x)


def nested():
    inner = keras.Sequential([layers.Dense(5, "tanh", name="deep")], name="inner")
    return keras.Sequential([keras.Input((4,)), inner, layers.Dense(3)])


def subclassed():
    return keras.Sequential([keras.Input((4,)), Encoder(name="encoder"), layers.Dense(3)])


@pytest.mark.parametrize(
    ("make", "layer"),
    [
        (network, lambda net: None),
        (network, lambda net: net.layers[0]),
        (network, lambda net: ["h", net.layers[0]]),
        (lambda: network(name="other"), lambda net: None),
        (nested, lambda net: "deep"),
        (nested, lambda net: "inner/deep"),
        (nested, lambda net: "inner"),
        (subclassed, lambda net: "encoder"),
        (subclassed, lambda net: net.layers[0].dense),
    ],
)
def test_each_way_of_naming_h_survives_a_reload(make, layer):
    net = make()
    expected = norms(by_hand(net.get_weights())[1]).mean()
    config = keras.saving.serialize_keras_object(RobustRegularizer(net, layer(net)))
    with keras.saving.custom_object_scope({"Encoder": Encoder}):
        model = keras.saving.deserialize_keras_object(config)
    model.model.set_weights(net.get_weights())
    model.compile("sgd", LOSS, run_eagerly=True)
    assert step(model)["penalty"] == pytest.approx(expected, rel=1e-5)
    assert not any("call" in vars(each) for each in model._flatten_layers())


def test_a_model_that_is_not_yet_built_gets_the_default_layer():
    net = keras.Sequential([layers.Dense(5, "tanh"), layers.Dense(3), layers.Identity()])
    logs = wrap(net, eager=False).evaluate(X, Y, verbose=0, return_dict=True)
    assert logs["penalty"] == pytest.approx(norms(by_hand(net.get_weights())[1]).mean(), rel=1e-5)


@pytest.mark.parametrize("shared", [True, False])
def test_several_tensors_share_one_norm(shared):
    x, first = keras.Input((4,)), layers.Dense(2)
    second = first if shared else layers.Dense(3)
    net = keras.Model(x, layers.Dense(1)(layers.concatenate([first(x), second(-x)])))
    errors = net(X).numpy()[:, 0] - Y
    expected = 2 * np.abs(errors).mean() * np.linalg.norm(net.get_weights()[-2])
    logs = step(wrap(net, [first, second], loss="mse"))
    assert logs["penalty"] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("penalty", ["l2", "adversarial"])
def test_padding_is_ignored_and_the_tables_gradient_stays_sparse(penalty):
    class Sum(layers.Layer):  # It passes a gradient to the padding too.
        def call(self, vectors):
            return tf.reduce_sum(vectors, axis=1)

        def compute_mask(self, inputs, mask=None):
            return None

    class Spy(keras.optimizers.SGD):
        def update_step(self, gradient, variable, learning_rate):
            kinds.append(type(gradient))

    kinds, table = [], layers.Embedding(9, 4, mask_zero=True)
    net = keras.Sequential([keras.Input((None,), dtype="int32"), table, Sum(), layers.Dense(3)])
    table.embeddings.assign(np.vstack([np.zeros(4), RANDOM.normal(size=(8, 4))]))
    model = RobustRegularizer(net, table, penalty=penalty)
    model.compile(Spy(), LOSS, run_eagerly=True)
    ids = RANDOM.integers(1, 9, (6, 3))
    assert step(model, ids) == pytest.approx(step(model, np.pad(ids, [(0, 0), (0, 4)])), rel=1e-5)
    assert kinds[0] is tf.IndexedSlices


def test_the_adversarial_pass_leaves_batch_statistics_alone():
    plain, wrapped = network(layers.BatchNormalization()), network(layers.BatchNormalization())
    plain(X, training=True)
    step(wrap(wrapped, "h", 1.0, "adversarial"))
    np.testing.assert_allclose(wrapped.layers[1].moving_mean, plain.layers[1].moving_mean)


class SparseMixer(layers.Layer):
    def call(self, x):
        rows = tf.range(tf.shape(x)[0])
        return tf.reshape(tf.sparse.segment_sum(x, rows, rows), [-1, 5])


def test_a_layer_without_a_second_derivative_is_named_before_any_weight_moves():
    net = network(SparseMixer(name="mixer_2"))
    start = net.get_weights()
    with pytest.raises(InputError, match="'mixer_2' has no second derivative.*adversarial"):
        wrap(net, eager=False).fit(X, Y, verbose=0)
    np.testing.assert_array_equal(net.get_weights()[0], start[0])
    assert step(wrap(net, penalty="adversarial"))["penalty"] > 0
    assert step(wrap(net, "mixer_2"))["penalty"] > 0


def test_a_gradient_computed_outside_tensorflow_is_not_silently_taken_as_constant():
    class Outside(layers.Layer):
        def call(self, x):
            @tf.custom_gradient
            def double(x):
                def backward(up):
                    return tf.reshape(tf.numpy_function(lambda g: 2 * g, [up], up.dtype), [-1, 5])

                return 2 * x, backward

            return double(x)

    with pytest.raises(InputError, match="'outside' has no second derivative"):
        wrap(network(Outside(name="outside")), eager=False).fit(X, Y, verbose=0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"layer": "hidden"}, "no layer 'hidden'. Its layers are: h, logits"),
        ({"layer": layers.Dense(1, name="h")}, "no layer 'h'"),
        ({"layer": []}, "empty list"),
        ({"lambda_": float("nan")}, "lambda_ must be a finite number"),
        ({"lambda_": -1}, "at least 0"),
        ({"penalty": "l3"}, "one of l2, authors"),
        ({"penalty": functools.partial(penalties.adversarial, epsilon=-1)}, "epsilon"),
        ({"penalty": lambda probe: probe.gradient}, "a value for each example"),
        ({"loss": None}, "Pass loss="),
    ],
)
def test_bad_arguments_are_explained(arguments, message):
    with pytest.raises(InputError, match=message):
        step(wrap(network(), **arguments))


def test_unusable_layers_are_explained():
    with pytest.raises(InputError, match="Sequential"):
        model = Encoder()
        model(X)
        RobustRegularizer(model)
    twins = [keras.Sequential([layers.Dense(4, name="d")], name=name) for name in "ab"]
    with pytest.raises(InputError, match="a/d, b/d"):
        RobustRegularizer(keras.Sequential(twins), "d")
    cut = layers.Lambda(tf.stop_gradient, output_shape=(5,))
    with pytest.raises(InputError, match="no gradient at the output of layer 'h'"):
        step(wrap(network(cut)))
    with pytest.raises(InputError, match="jacobian_projection"):
        wide = keras.Sequential([keras.Input((4,)), layers.Dense(101)])
        step(wrap(wide, penalty="jacobian"))


def test_another_backend_is_refused(monkeypatch):
    net = network()
    require_tensorflow()
    monkeypatch.setattr(keras.backend, "backend", lambda: "jax")
    with pytest.raises(InputError, match="not 'jax'. Set KERAS_BACKEND=tensorflow"):
        RobustRegularizer(net)
