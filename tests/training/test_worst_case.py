"""The penalty `worst_case`, against a closed form and against trying every replacement."""

import functools
import itertools

import keras
import numpy as np
import pytest

from robust_repr import RobustRegularizer
from robust_repr.errors import InputError
from robust_repr.training.penalties import worst_case

RANDOM = np.random.default_rng(0)
IDS = np.array([[1, 2, 3], [4, 4, 0], [5, 0, 0], [3, 5, 1]])
LABELS = np.array([1.0, 0, 1, 0])
NEIGHBOURS = np.array([[-1, -1], [2, 5], [3, -1], [1, 4], [2, 3], [-1, -1]])


def wrapped(net, layer, loss, **options):
    model = RobustRegularizer(net, layer, 1.0, functools.partial(worst_case, **options))
    model.compile(keras.optimizers.SGD(1.0), loss)
    return model


def logistic_loss(logits, labels):
    return np.logaddexp(0, (1 - 2 * labels) * logits)


@pytest.mark.parametrize("per_example", [False, True])
def test_a_linear_model_has_a_closed_form(per_example):
    """The margin falls by the most that any shift lowers it, and by no less than 0."""
    x, shifts = RANDOM.normal(size=(4, 3)), RANDOM.normal(size=(2, 3))
    layers = [keras.Input((3,)), keras.layers.Identity(name="h"), keras.layers.Dense(1)]
    net = keras.Sequential(layers)
    given = (lambda probe: 0 * probe.h[:, None] + shifts) if per_example else shifts
    model = wrapped(net, "h", keras.losses.BinaryCrossentropy(from_logits=True), shifts=given)
    kernel, signs = net.get_weights()[0][:, 0], 2 * LABELS - 1
    falls = np.maximum(-signs[:, None] * (shifts @ kernel), 0).max(axis=1)
    expected = logistic_loss(x @ kernel - signs * falls, LABELS).mean()
    assert model.evaluate(x, LABELS, return_dict=True, verbose=0)["penalty"] == pytest.approx(
        expected, rel=1e-5
    )


def bag_of_words():
    """Its logit is linear in each word, so the first-order choice is the true worst."""
    embedding = keras.layers.Embedding(6, 4, keras.initializers.RandomNormal(0, 1, 0), name="words")
    head = keras.layers.Dense(
        1, use_bias=False, kernel_initializer=keras.initializers.RandomNormal(0, 1, 1)
    )
    return keras.Sequential(
        [keras.Input((3,), dtype="int32"), embedding, keras.layers.Flatten(), head]
    )


def brute_force(table, kernel, neighbours, weights):
    """The mean clean loss, and the mean of the worst over every single replacement."""
    clean, worst = [], []
    for ids, label in zip(IDS, LABELS, strict=True):
        variants = [table[ids]]
        for place, k in itertools.product(range(3), range(neighbours.shape[1])):
            if neighbours[ids[place], k, 0] >= 0:
                variants.append(table[ids])
                variants[-1][place] = weights[ids[place], k] @ table[neighbours[ids[place], k]]
        losses = [logistic_loss(each.ravel() @ kernel[:, 0], label) for each in variants]
        clean.append(losses[0]), worst.append(max(losses))
    return np.mean(clean), np.mean(worst)


@pytest.mark.parametrize("mixed", [False, True])
def test_the_penalty_and_its_gradient_equal_those_of_trying_every_replacement(mixed):
    rows, weights = NEIGHBOURS[..., None], np.ones((6, 2, 1))
    if mixed:
        rows, weights = np.dstack([rows, np.where(rows < 0, -1, 5)]), np.full((6, 2, 2), [0.7, 0.3])
    options = {"neighbours": rows, "weights": weights} if mixed else {"neighbours": NEIGHBOURS}
    net = bag_of_words()
    model = wrapped(net, "words", keras.losses.BinaryCrossentropy(from_logits=True), **options)
    table, kernel = (each.astype(float) for each in net.get_weights())
    clean, worst = brute_force(table, kernel, rows, weights)
    logs = model.train_on_batch(IDS, LABELS, return_dict=True)
    assert worst > clean + 0.1 and logs["penalty"] == pytest.approx(worst, rel=1e-5)

    steps = 1e-6 * np.eye(table.size).reshape(-1, *table.shape)
    slopes = [
        sum(brute_force(table + step, kernel, rows, weights)) - clean - worst for step in steps
    ]
    np.testing.assert_allclose(
        (table - net.get_weights()[0]).ravel(), np.array(slopes) / 1e-6, atol=1e-4
    )


def test_its_neighbours_are_saved_with_the_model(tmp_path):
    model = wrapped(bag_of_words(), "words", "mse", neighbours=NEIGHBOURS)
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert loaded.evaluate(IDS, LABELS, verbose=0) == model.evaluate(IDS, LABELS, verbose=0)


@pytest.mark.parametrize(
    ("layer", "options", "cause"),
    [
        ("words", {}, "either shifts or neighbours"),
        ("words", {"neighbours": NEIGHBOURS[:4]}, "for each of the 6 ids"),
        (None, {"neighbours": NEIGHBOURS}, "one Embedding"),
    ],
)
def test_what_it_lacks_is_named(layer, options, cause):
    with pytest.raises(InputError, match=cause):
        wrapped(bag_of_words(), layer, "mse", **options).train_on_batch(IDS, LABELS)
