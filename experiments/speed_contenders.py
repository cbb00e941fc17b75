"""The systems that `experiments.speed` times. Each is built in a process of its own.

A contender has `train()`, one pass over its training sample that returns the sentences seen;
`finish()`, which trains it for its accuracy; `predict(texts)`; and `prepare(texts)`, whatever it is
allowed to do to its input before the clock starts.
"""

import functools
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from robust_repr._core import runtime
from robust_repr._core.settings import Settings
from robust_repr.data.examples import Split
from robust_repr.text.tokens import tokenize
from robust_repr.training.vocabulary import build_vocabulary, vectors_for_texts

BATCH, LAMBDA, WIDTHS, FILTERS = 64, 0.01, (3, 4, 5), 128
CORES = os.cpu_count() or 1


class Contender:
    def __init__(self, split: Split, vectors: str) -> None:
        self.split, self.vectors = split, vectors
        self.classes, self.y = np.unique(split.train.labels, return_inverse=True)

    def prepare(self, texts: list[str]) -> Any:
        return texts

    def train(self) -> int:
        raise NotImplementedError

    def finish(self) -> None:
        """Timing has trained most contenders enough."""

    def predict(self, prepared: Any) -> np.ndarray:
        raise NotImplementedError


class OnIds(Contender):
    """A CNN on the training words' ids. Each call of `train` is the next third of an epoch."""

    def __init__(self, split: Split, vectors: str, rows: int | None = None) -> None:
        super().__init__(split, vectors)
        settings = Settings(vectors=vectors, extra_words=0)
        texts = [*split.train.texts, *split.test.texts]  # Test words keep their untrained vectors.
        vocabulary = build_vocabulary(texts, settings, vectors_for_texts(texts, settings))
        self.encoder, self.table = vocabulary.encoder, vocabulary.table
        self.new_ids = np.arange(len(self.table))
        order = np.random.default_rng(0).permutation(len(self.y))
        self.y = self.y[order]
        if rows:  # Spread the words over a larger table, as they would lie in a real one.
            self.new_ids = np.r_[0, 1 + np.random.default_rng(0).permutation(rows - 1)]
            table = np.zeros((rows, self.table.shape[1]), np.float32)
            table[self.new_ids[: len(self.table)]] = self.table
            self.table = table
        self.x, self._calls = self.prepare(split.train.texts)[order], 0

    def next_third(self) -> tuple[np.ndarray, np.ndarray]:
        size = max(len(self.y) // 3 // BATCH, 1) * BATCH
        start, self._calls = self._calls % 3 * size, self._calls + 1
        return self.x[start : start + size], self.y[start : start + size]

    def prepare(self, texts: list[str]) -> Any:
        return self.new_ids[self.encoder.padded(texts)].astype(np.int32)


def _buckets(ids: np.ndarray, size: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """(positions, ids) of batches sorted by length, each cut to its longest sentence."""
    lengths = np.count_nonzero(ids, axis=1)
    parts = np.split(np.argsort(lengths, kind="stable"), range(size, len(ids), size))
    return [(part, ids[part, : max(lengths[part].max(), 1)]) for part in parts]


def _compiled(model: Any, optimizer: Any) -> Any:
    import keras

    model.compile(optimizer, keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    return model


def _untuned(dataset: Any) -> Any:
    """Given bare arrays, Keras would wait for tf.data's tuner, which can double a timing."""
    from robust_repr.training.batches import without_autotuning

    return without_autotuning(dataset)


def _batched(arrays: Any, size: int) -> Any:
    import tensorflow as tf

    return _untuned(tf.data.Dataset.from_tensor_slices(arrays).batch(size))


class OurFit(OnIds):
    """`build_cnn` in a `RobustRegularizer`, through `model.fit` on padded ids."""

    def __init__(self, split: Split, vectors: str, lambda_: float | None, rows: int = 0) -> None:
        super().__init__(split, vectors, rows)
        runtime.configure()
        from robust_repr import LazyAdam, RobustRegularizer, build_cnn

        cnn = build_cnn(len(self.table), len(self.classes), vectors=self.table, seed=0)
        model = cnn if lambda_ is None else RobustRegularizer(cnn, "h", lambda_)
        self.model = _compiled(model, LazyAdam())

    def train(self) -> int:
        x, y = self.next_third()
        self.model.fit(_batched((x, y), BATCH), shuffle=False, verbose=0)
        return len(y)

    def predict(self, prepared: Any) -> np.ndarray:
        batches = prepared if len(prepared) == 1 else _batched(prepared, 256)
        return self.classes[self.model.predict(batches, verbose=0).argmax(axis=1)]


class StockKeras(OurFit):
    """`Embedding`, `Conv1D` and Adam, without the penalty, which could only slow it."""

    def __init__(self, split: Split, vectors: str, bucketed: bool = False) -> None:
        OnIds.__init__(self, split, vectors)
        runtime.configure()
        import keras
        from keras import layers

        keras.utils.set_random_seed(0)
        ids = keras.Input((None,), dtype="int32")
        words = layers.Embedding(*self.table.shape, weights=[self.table])(ids)
        pooled = [
            layers.GlobalMaxPooling1D()(
                layers.Conv1D(FILTERS, w, 1, "same", activation="relu")(words)
            )
            for w in WIDTHS
        ]
        model = keras.Model(ids, layers.Dense(len(self.classes))(layers.Concatenate()(pooled)))
        self.model, self.bucketed = _compiled(model, keras.optimizers.Adam()), bucketed

    def _dataset(self, batches: list[tuple[np.ndarray, ...]]) -> Any:
        import tensorflow as tf

        def batch(i: Any) -> Any:
            ids, y = tf.numpy_function(lambda i: batches[i], [i], (tf.int32, tf.int64))
            return tf.ensure_shape(ids, (None, None)), tf.ensure_shape(y, (None,))

        return _untuned(tf.data.Dataset.range(len(batches)).map(batch).prefetch(2))

    def train(self) -> int:
        if not self.bucketed:
            return super().train()
        x, y = self.next_third()
        batches = [(ids, y[part]) for part, ids in _buckets(x, BATCH)]
        order = np.random.default_rng(self._calls).permutation(len(batches))
        self.model.fit(self._dataset([batches[i] for i in order]), shuffle=False, verbose=0)
        return len(y)

    def predict(self, prepared: Any) -> np.ndarray:
        if not self.bucketed:
            return super().predict(prepared)
        best = np.empty(len(prepared), int)
        for part, ids in _buckets(prepared, 256):
            best[part] = self.model.predict_on_batch(ids).argmax(axis=1)
        return self.classes[best]


class PyTorch(OnIds):
    """The same wide CNN and penalty, tuned: length buckets, sparse and fused Adam."""

    def __init__(self, split: Split, vectors: str) -> None:
        super().__init__(split, vectors)
        import torch
        from torch import nn

        torch.manual_seed(0)
        torch.set_num_threads(CORES)
        torch.set_flush_denormal(True)
        table = torch.from_numpy(self.table)
        self.words = nn.Embedding.from_pretrained(table, False, padding_idx=0, sparse=True)
        self.filters = nn.ModuleList(
            nn.Conv1d(table.shape[1], FILTERS, w, padding=w - 1) for w in WIDTHS
        )
        self.head = nn.Linear(FILTERS * len(WIDTHS), len(self.classes))
        self.optimizers = (
            torch.optim.SparseAdam(self.words.parameters()),
            torch.optim.Adam([*self.filters.parameters(), *self.head.parameters()], fused=True),
        )

    def _h(self, ids: np.ndarray) -> Any:
        import torch

        words = self.words(torch.from_numpy(ids)).transpose(1, 2).contiguous()
        return torch.cat([layer(words).max(dim=2).values for layer in self.filters], dim=1).relu()

    def train(self) -> int:
        import torch

        x, y = self.next_third()
        batches = _buckets(x, BATCH)
        for i in np.random.default_rng(self._calls).permutation(len(batches)):
            part, ids = batches[i]
            h, classes = self._h(ids), torch.from_numpy(y[part])
            loss = torch.nn.functional.cross_entropy(self.head(h), classes, reduction="sum")
            (gradient,) = torch.autograd.grad(loss, h, create_graph=True)
            ((loss + LAMBDA * gradient.norm(dim=1).sum()) / len(part)).backward()
            for optimizer in self.optimizers:
                optimizer.step()
                optimizer.zero_grad()
        return len(y)

    def predict(self, prepared: Any) -> np.ndarray:
        import torch

        best = np.empty(len(prepared), int)
        with torch.inference_mode():
            for part, ids in _buckets(prepared, 128):
                best[part] = self.head(self._h(ids)).argmax(dim=1).numpy()
        return self.classes[best]


class OurClassifier(Contender):
    """`TextClassifier`, from strings. Its training is timed whole, with all its epochs."""

    def __init__(self, split: Split, vectors: str, recipe: str) -> None:
        super().__init__(split, vectors)
        runtime.configure()
        from robust_repr import TextClassifier

        penalty = {"lambda_": LAMBDA} if recipe == "paper" else {}
        self.model = TextClassifier(recipe, vectors=vectors, **penalty)

    def finish(self) -> None:
        train, validation = self.split.train, self.split.validation
        self.model.fit(train.texts + validation.texts, train.labels + validation.labels)

    def predict(self, prepared: Any) -> np.ndarray:
        return self.model.predict(prepared)

    def forget(self) -> None:
        """Start again as a freshly loaded model would, with no word yet seen."""
        with tempfile.TemporaryDirectory() as folder:
            self.model.save(Path(folder, "model.keras"))
            self.model = self.model.load(Path(folder, "model.keras"))


class FastText(Contender):
    """Word bigrams. Its input is tokenised before the clock starts, and it uses its batch call."""

    def __init__(self, split: Split, vectors: str, subwords: bool) -> None:
        super().__init__(split, vectors)
        self.options = {"minn": 3, "maxn": 6} if subwords else {}

    def prepare(self, texts: list[str]) -> Any:
        return [" ".join(tokenize(text)) for text in texts]

    def finish(self) -> None:
        import fasttext

        lines = self.prepare(self.split.train.texts)
        order = np.random.default_rng(0).permutation(len(lines))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "train.txt")
            path.write_text("".join(f"__label__{self.y[i]} {lines[i]}\n" for i in order), "utf-8")
            sizes = {"dim": 32, "bucket": 500_000, "wordNgrams": 2, **self.options}
            self.model = fasttext.train_supervised(
                str(path), lr=0.5, epoch=10, thread=CORES, verbose=0, **sizes
            )

    def predict(self, prepared: Any) -> np.ndarray:
        return self.classes[[int(label[9:]) for (label,) in self.model.predict(prepared)[0]]]


class TfIdf(Contender):
    """Words and word pairs, with logistic regression."""

    def finish(self) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline

        features = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
        self.model = make_pipeline(features, LogisticRegression(C=10, max_iter=1000))
        self.model.fit(self.split.train.texts, self.split.train.labels)

    def predict(self, prepared: Any) -> np.ndarray:
        return self.model.predict(prepared)


STEPPED: dict[str, Callable[..., Contender]] = {
    "ours, model.fit": functools.partial(OurFit, lambda_=LAMBDA, rows=20_000),
    "ours, λ = 0": functools.partial(OurFit, lambda_=0.0, rows=20_000),
    "ours, unwrapped": functools.partial(OurFit, lambda_=None, rows=20_000),
    "ours, 200,000 words": functools.partial(OurFit, lambda_=LAMBDA, rows=200_000),
    "stock Keras": StockKeras,
    "bucketed Keras": functools.partial(StockKeras, bucketed=True),
    "PyTorch": PyTorch,
}
WHOLE: dict[str, Callable[..., Contender]] = {
    "TextClassifier, paper": functools.partial(OurClassifier, recipe="paper"),
    "TextClassifier, robust": functools.partial(OurClassifier, recipe="robust"),
    "fastText": functools.partial(FastText, subwords=False),
    "fastText, subwords": functools.partial(FastText, subwords=True),
    "TF-IDF": TfIdf,
}
