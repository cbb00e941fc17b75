"""The packed, plain and folded forward passes against stock Keras layers."""

import os
from unittest import mock

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from robust_repr import LazyAdam, RobustRegularizer, build_cnn
from robust_repr._core import taps
from robust_repr.data.tokens import pad
from robust_repr.errors import InputError
from robust_repr.inference import folded
from robust_repr.inference.folded import FoldedCNN, pooled_windows
from robust_repr.kernels import predicting
from robust_repr.kernels.products import BLOCK, multiply, weighted_sums
from robust_repr.models import convolution
from robust_repr.models.weights import get_weights
from robust_repr.text.codes import CONTINUES, ROWS

WORDS, DIMENSION, FILTERS, WIDTHS = 30, 90, 5, (3, 4, 5)
TEXTS = [[3, 4, 5, 3, 9, 11, 2], [7], [8, 8, 8, 1], [20, 21], [5, 6, 7, 8, 9, 10, 11, 12, 29]]
LABELS = np.array([0, 1, 2, 1, 0])


def end_to_end(texts):
    ids = np.array([word for text in texts for word in text], np.int32)
    return ids, np.cumsum([0, *map(len, texts)])


def padded(texts):
    return pad(*end_to_end(texts))


@pytest.fixture(autouse=True)
def compiled(monkeypatch):
    monkeypatch.setenv("ROBUST_REPR_COMPILE", "1")


@pytest.fixture(scope="module")
def cnn():
    model = build_cnn(WORDS, 3, dimension=DIMENSION, filters=FILTERS, seed=0)
    random = np.random.default_rng(0)
    model.set_weights([random.normal(0, 0.2, w.shape) for w in model.get_weights()])
    return model


class Stock:
    """`Embedding`, `Conv1D` and pooling on one sentence at a time, so that nothing is padding."""

    def __init__(self, cnn):
        kernel, bias, table, head, head_bias = cnn.get_weights()
        self.embedding = keras.layers.Embedding(WORDS, DIMENSION, weights=[table])
        self.convolutions = [keras.layers.Conv1D(FILTERS, w, activation="relu") for w in WIDTHS]
        kernels = np.split(kernel, np.cumsum(WIDTHS)[:-1] * FILTERS)
        for layer, taps_, b in zip(self.convolutions, kernels, np.split(bias, 3), strict=True):
            layer.build((None, None, DIMENSION))
            layer.set_weights([taps_.reshape(-1, FILTERS, DIMENSION).transpose(0, 2, 1), b])
        self.head = keras.layers.Dense(3)
        self.head.build((None, len(bias)))
        self.head.set_weights([head, head_bias])

    def logits(self, vectors):
        pooled = [
            keras.layers.GlobalMaxPooling1D()(layer(keras.layers.ZeroPadding1D(w - 1)(vectors)))
            for layer, w in zip(self.convolutions, WIDTHS, strict=True)
        ]
        return self.head(tf.concat(pooled, axis=1))

    def gradients(self, lambda_):
        """Of the mean of L + λ‖∂L/∂vectors‖, in the order and layout of `build_cnn`'s weights."""
        with tf.GradientTape() as outer:
            total = 0.0
            for text, label in zip(TEXTS, LABELS, strict=True):
                vectors = self.embedding(np.array([text]))
                with tf.GradientTape() as inner:
                    inner.watch(vectors)
                    loss = -tf.math.log(tf.nn.softmax(self.logits(vectors))[0, label])
                total += (loss + lambda_ * tf.norm(inner.gradient(loss, vectors))) / len(TEXTS)
        sources = [[c.kernel for c in self.convolutions], [c.bias for c in self.convolutions]]
        kernels, biases, table, *head = outer.gradient(
            total, [*sources, self.embedding.embeddings, *self.head.weights]
        )
        kernel = np.concatenate([np.swapaxes(k, 1, 2).reshape(-1, DIMENSION) for k in kernels])
        return [kernel, np.concatenate(biases), tf.convert_to_tensor(table), *head]


def tapped(cnn, texts):
    with taps.tapping([cnn.get_layer("h").embedding]):
        return cnn(padded(texts))


def from_folded(cnn, texts, switch="1"):
    with mock.patch.dict(os.environ, ROBUST_REPR_COMPILE=switch):
        return FoldedCNN(get_weights(cnn), WIDTHS).logits(*end_to_end(texts))


PASSES = {
    "packed": lambda cnn, texts: cnn(padded(texts)),
    "tapped": tapped,
    "plain": lambda cnn, texts: tf.function(cnn)(padded(texts)),
    "folded": from_folded,
    "folded, without Numba": lambda cnn, texts: from_folded(cnn, texts, "0"),
}


@pytest.mark.parametrize("name", PASSES)
def test_outputs_equal_stock_layers(cnn, name):
    stock = Stock(cnn)
    expected = np.concatenate([stock.logits(stock.embedding(np.array([t]))) for t in TEXTS])
    np.testing.assert_allclose(PASSES[name](cnn, TEXTS), expected, atol=1e-5)


@pytest.mark.parametrize("name", PASSES)
def test_a_prediction_does_not_depend_on_its_batch(cnn, name):
    texts = [[], [7], list(range(1, 30)) * 3]
    alone = np.concatenate([PASSES[name](cnn, [text]) for text in texts])
    np.testing.assert_allclose(PASSES[name](cnn, texts), alone, atol=1e-5)
    _, bias, _, head, head_bias = cnn.get_weights()
    np.testing.assert_allclose(alone[0], np.maximum(bias, 0) @ head + head_bias, atol=1e-5)


def test_padding_may_stand_on_either_side(cnn):
    ids = np.array([[4, 5, 6, 0, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 0, 4, 5, 6]])
    for logits in (cnn(ids), tf.function(cnn)(ids)):
        np.testing.assert_allclose(logits, np.tile(cnn(ids[:1, :3]), (2, 1)), atol=1e-5)


@pytest.mark.parametrize(
    ("layer", "lambda_", "jit_compile"),
    [("h", 0.0, False), ("embedding", 0.5, False), ("h", 0.0, True)],
    ids=["packed", "second derivative", "plain under XLA"],
)
def test_gradients_equal_stock_layers(cnn, layer, lambda_, jit_compile):
    copy = keras.models.clone_model(cnn)
    copy.set_weights(cnn.get_weights())
    trainer = RobustRegularizer(copy, layer=layer, lambda_=lambda_)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    trainer.compile(keras.optimizers.SGD(1.0), loss, jit_compile=jit_compile)
    trainer.train_on_batch(padded(TEXTS), LABELS)
    steps = [old - new for old, new in zip(cnn.get_weights(), copy.get_weights(), strict=True)]
    for step, expected in zip(steps, Stock(cnn).gradients(lambda_), strict=True):
        assert np.abs(expected).max() > 1e-3
        np.testing.assert_allclose(step, expected, atol=2e-5)


def test_predict_is_packed_and_other_graphs_hold_only_stock_operations(cnn, monkeypatch):
    graph = tf.function(cnn).get_concrete_function(tf.TensorSpec((None, None), tf.int32)).graph
    assert not any("PyFunc" in operation.type for operation in graph.get_operations())
    monkeypatch.setattr(type(cnn.get_layer("h")), "_plain", None)
    np.testing.assert_allclose(cnn.predict(padded(TEXTS), verbose=0), cnn(padded(TEXTS)), atol=1e-5)


def test_a_full_cache_of_folded_words_starts_again(cnn, monkeypatch):
    monkeypatch.setattr(folded, "CACHE_BYTES", 4 * sum(WIDTHS) * FILTERS * 7)
    network = FoldedCNN(get_weights(cnn), WIDTHS)
    for text in TEXTS * 2:
        expected = cnn(padded([text]))
        np.testing.assert_allclose(network.logits(*end_to_end([text])), expected, atol=1e-5)


def test_a_folded_word_does_not_depend_on_those_folded_with_it(cnn):
    alone = [from_folded(cnn, [text]) for text in TEXTS]
    np.testing.assert_array_equal(from_folded(cnn, TEXTS), np.concatenate(alone))


def test_a_row_beyond_the_table_is_refused(cnn):
    weights = get_weights(cnn)
    with pytest.raises(IndexError):
        FoldedCNN(weights, WIDTHS).logits(*end_to_end([[1, len(weights["table"])]]))


def maxima(projected, codes, offsets, widths):
    """The kernel's pooled values, through a head that only adds 16, which no ReLU then cuts."""
    size = projected.shape[1] // sum(widths) * len(widths)
    layers = np.array(widths), np.full(size, 16, "f"), np.eye(size, dtype="f")
    slots = np.arange(len(projected), dtype=np.int32)
    return predicting.pooled_scores(projected, slots, codes, offsets, *layers) - 16


# Around the lengths at which the loop takes a new passage.
LONG_TEXTS = st.sampled_from([47, 48, 49, 50, 96, 97, 150]).map(
    lambda size: np.random.default_rng(size).integers(0, 9, size).tolist()
)


def test_pooling_mixes_rows_through_a_long_text():
    random, widths = np.random.default_rng(0), np.array([1, 3])
    projected = random.normal(size=(9, 4 * 64)).astype(np.float32)
    pairs = random.integers(0, 9, (200, 2))
    codes = np.array(
        [[a + 768 * ROWS, b + 256 * ROWS + CONTINUES] for a, b in pairs], np.int32
    ).ravel()
    words = 0.25 * projected[pairs[:, 0]] + 0.75 * projected[pairs[:, 1]]
    found = maxima(projected, codes, np.array([0, 400]), widths)
    np.testing.assert_allclose(found, pooled_windows(words, np.array([0, 200]), [1, 3]), atol=1e-5)


@given(
    st.lists(st.integers(1, 6), min_size=1, max_size=3),
    st.sampled_from([1, 5, 64, 100, 128]),
    st.lists(st.lists(st.integers(0, 8), max_size=9) | LONG_TEXTS, max_size=4),
)
def test_pooling_equals_the_best_of_all_windows(widths, filters, texts):
    projected = (
        np.random.default_rng(0).normal(-0.5, 0.5, (9, sum(widths), filters)).astype(np.float32)
    )
    expected = np.zeros((len(texts), len(widths), filters))
    for w, table in enumerate(np.split(projected, np.cumsum(widths)[:-1], axis=1)):
        for i, text in enumerate(texts):
            windows = np.zeros((len(text) + widths[w] - 1, filters))
            for t, word in enumerate(text):
                windows[t : t + widths[w]] += table[word, ::-1]
            expected[i, w] = windows.max(axis=0) if text else 0
    found = maxima(projected.reshape(9, -1), *end_to_end(texts), widths)
    np.testing.assert_allclose(found.reshape(expected.shape), expected, atol=1e-5)


@given(st.integers(1, 200), st.integers(0, 50), st.integers(0, 2**16))
def test_sparse_product_equals_the_dense_one(columns, terms, seed):
    random = np.random.default_rng(seed)
    targets, sources = random.integers(0, [[6], [9]], (2, terms)).astype(np.uint32)
    weights, matrix = random.random(terms, np.float32), random.random((9, columns), np.float32)
    dense = np.zeros((6, 9))
    np.add.at(dense, (targets, sources), weights)
    order = np.argsort(targets)
    bounds = np.searchsorted(targets[order], np.arange(7))
    found = weighted_sums(bounds, sources[order], weights[order], matrix)
    np.testing.assert_allclose(found, dense @ matrix, rtol=1e-5)


@given(st.integers(1, 20), st.integers(1, 70), st.integers(1, BLOCK), st.integers(0, 2**16))
def test_the_product_with_a_block_of_taps_equals_numpys(words, dimension, count, seed):
    random = np.random.default_rng(seed)
    vectors, taps = (random.random((rows, dimension), np.float32) for rows in (words, count))
    products = np.full((words + 1, BLOCK), -1, np.float32)
    multiply(vectors, taps, products[:words])
    np.testing.assert_allclose(products[:words, :count], vectors @ taps.T, rtol=1e-5)
    assert (products[words] == -1).all()


def test_blocks_of_filters_give_the_plain_result_on_any_number_of_threads(monkeypatch):
    layer = build_cnn(20, 2, dimension=7, filters=2 * BLOCK + 3, seed=0).get_layer("h")
    ids = np.random.default_rng(0).integers(0, 20, (9, 11), np.int32)
    found = []
    for threads in (1, 3):
        monkeypatch.setattr(convolution, "_threads", lambda threads=threads: threads)
        found.append(layer._packed(tf.constant(ids)).numpy())
    np.testing.assert_array_equal(*found)
    np.testing.assert_allclose(found[0], layer._plain(ids), atol=1e-5)


def test_the_papers_sizes_and_a_small_config(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(500, 300)).astype(np.float32)
    model = build_cnn(500, 2, beta=0.5, vectors=vectors)
    assert model.get_layer("h").output.shape == (None, 384)
    assert model.count_params() == 500 * 300 + 12 * 128 * 300 + 384 + 384 * 2 + 2
    assert len(model.to_json()) < 10_000
    model.save(tmp_path / "cnn.keras")
    loaded = keras.saving.load_model(tmp_path / "cnn.keras")
    np.testing.assert_array_equal(loaded.get_layer("h").embedding.embeddings, vectors)
    np.testing.assert_array_equal(loaded(padded(TEXTS)), model(padded(TEXTS)))


@pytest.mark.parametrize("arguments", [{"beta": 1}, {"vectors": np.ones((3, 4))}, {"widths": ()}])
def test_bad_sizes_are_named(arguments):
    with pytest.raises(InputError, match=next(iter(arguments))):
        build_cnn(10, 2, **arguments)


def test_lazy_adam_equals_adam_on_dense_gradients():
    gradients = np.random.default_rng(0).normal(size=(5, 4, 3)).astype(np.float32)
    results = []
    for optimizer in (LazyAdam(0.1), keras.optimizers.Adam(0.1)):
        weight = keras.Variable(np.ones((4, 3), np.float32))
        for gradient in gradients:
            optimizer.apply([tf.constant(gradient)], [weight])
        results.append(weight.numpy())
    np.testing.assert_allclose(*results, atol=1e-5)


def test_lazy_adam_sums_repeated_rows_and_leaves_unused_ones():
    table, optimizer = keras.Variable(np.zeros((3, 1), np.float32)), LazyAdam(0.1)
    optimizer.apply([tf.IndexedSlices(tf.constant([[1.0], [2.0], [-4.0]]), [0, 0, 1])], [table])
    np.testing.assert_allclose(table.numpy().ravel(), [-0.1, 0.1, 0], atol=1e-5)
    optimizer.apply([tf.IndexedSlices(tf.constant([[1.0]]), [0])], [table])
    m, v = (0.09 * 3 + 0.1) / (1 - 0.9**2), (0.000999 * 9 + 0.001) / (1 - 0.999**2)
    np.testing.assert_allclose(table.numpy().ravel(), [-0.1 - 0.1 * m / v**0.5, 0.1, 0], atol=1e-5)
