"""The same CNN trained in three ways, for `experiments.speed`. Each has a process of its own."""

import time
from typing import Any

import numpy as np

from robust_repr import runtime
from robust_repr.data.corpora import load_splits
from robust_repr.fitting.vocabulary import build_vocabulary, vectors_for_texts
from robust_repr.settings import Settings

BATCH, LAMBDA, WIDTHS, FILTERS = 64, 0.01, (3, 4, 5), 128


class Trainer:
    """Trains on MR through `model.fit`, a few batches of padded ids at a time."""

    steps = 48  # In a round, which should last a second or more.

    def __init__(self, quick: bool) -> None:
        runtime.configure()
        import keras

        train = load_splits("sample" if quick else "mr", folds=1)[0].train
        settings = Settings(vectors="none" if quick else "minilm", extra_words=0)
        words = build_vocabulary(train, settings, vectors_for_texts(train.texts, settings))
        self.x, self.y = words.tokenizer.padded(train.texts), np.unique_inverse(train.labels)[1]
        self.random, self.rows = np.random.default_rng(0), BATCH * (1 if quick else self.steps)
        self.model, optimizer = self.build(words.table)
        self.model.compile(optimizer, keras.losses.SparseCategoricalCrossentropy(from_logits=True))

    def build(self, table: np.ndarray) -> tuple[Any, Any]:
        """Return the model and its optimiser."""
        from robust_repr import LazyAdam, RobustRegularizer, build_cnn

        cnn = build_cnn(len(table), 2, vectors=table, filters=FILTERS, widths=WIDTHS, seed=0)
        return RobustRegularizer(cnn, "h", LAMBDA), LazyAdam()

    def batches(self, x: np.ndarray, y: np.ndarray) -> Any:
        import tensorflow as tf

        return tf.data.Dataset.from_tensor_slices((x, y)).batch(BATCH)

    def training(self) -> float:
        """Train on a few batches, and return the sentences a second."""
        from robust_repr.fitting.batches import without_autotuning

        chosen = self.random.permutation(len(self.y))[: self.rows]
        batches = without_autotuning(self.batches(self.x[chosen], self.y[chosen]))
        began = time.perf_counter()
        self.model.fit(batches, shuffle=False, verbose=0)
        return len(chosen) / (time.perf_counter() - began)


class StockKeras(Trainer):
    """`Embedding`, `Conv1D` and Adam, without the penalty, which could only slow it."""

    steps = 16

    def build(self, table: np.ndarray) -> tuple[Any, Any]:
        import keras
        from keras import layers

        ids = keras.Input((None,), dtype="int32")
        words = layers.Embedding(*table.shape, weights=[table])(ids)
        windows = [layers.Conv1D(FILTERS, w, 1, "same", activation="relu")(words) for w in WIDTHS]
        h = layers.Concatenate()([layers.GlobalMaxPooling1D()(each) for each in windows])
        return keras.Model(ids, layers.Dense(2)(h)), keras.optimizers.Adam()


class BucketedKeras(StockKeras):
    """Stock Keras with batches of similar length, each cut to its longest sentence."""

    def batches(self, x: np.ndarray, y: np.ndarray) -> Any:
        import tensorflow as tf

        def cut(ids: Any, labels: Any) -> tuple[Any, Any]:
            return ids[:, : tf.reduce_max(tf.math.count_nonzero(ids, axis=1))], labels

        order = np.argsort(np.count_nonzero(x, axis=1), kind="stable")
        return super().batches(x[order], y[order]).map(cut)


TRAINERS = {"Ours": Trainer, "Stock Keras": StockKeras, "Bucketed Keras": BucketedKeras}
