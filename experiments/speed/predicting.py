"""The classifiers that `experiments.speed` times, from strings to labels. Each has a process."""

import contextlib
import pickle
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

from experiments.common.memory import peak_mb
from robust_repr.noise import apply_noise

Predict = Callable[[list[str]], Sequence[Any]]
_CALL = 10_000  # Texts.


@dataclass(frozen=True)
class Texts:
    """Four sets that no model was trained on, and that share no text."""

    first_call: list[str]
    singles: list[str]
    stream: list[str]
    subj: list[str]


class Contender:
    """Has a method for each measure, which loads the model afresh and returns texts a second."""

    most_texts: int | None = None  # A slow model gets only so many of each set.

    def __init__(self, path: Path, texts: Texts) -> None:
        self.path = path
        self.texts = Texts(*(each[: self.most_texts] for each in vars(texts).values()))

    def load(self) -> Predict:
        raise NotImplementedError

    def stream(self) -> float:
        self._start()
        return self._rate(self.texts.stream, _CALL)

    def singles(self) -> float:
        self._start()
        return self._rate(self.texts.singles, 1)

    def first(self) -> float:
        self.predict = self.load()
        return self.warm()

    def warm(self) -> float:
        """Return the rate on the texts that `first` has just labelled."""
        return self._rate(self.texts.subj, _CALL)

    def memory(self) -> float:
        """Return the peak megabytes over a million copies of the stream, with new typos in each."""
        self._start()
        for seed in range(
            -(-1_000_000 // len(self.texts.stream)) if self.texts.stream[999:] else 1
        ):
            self._rate(apply_noise("typo", self.texts.stream, 0.3, seed), _CALL)
        return peak_mb()

    def _start(self) -> None:
        self.predict = self.load()
        self.predict(self.texts.first_call)

    def _rate(self, texts: list[str], size: int) -> float:
        began = time.perf_counter()
        for start in range(0, len(texts), size):
            self.predict(texts[start : start + size])
        return len(texts) / (time.perf_counter() - began)


def serve(pipe: Connection, make: Callable[[], Any]) -> None:
    """Run each method that is asked for. A new process could not import this from `__main__`."""
    contender = make()
    pipe.send(None)
    with contextlib.suppress(EOFError):
        while True:
            pipe.send(getattr(contender, pipe.recv())())


class Ours(Contender):
    def load(self) -> Predict:
        from robust_repr import TextClassifier

        return TextClassifier.load(self.path).predict


class OurEncoder(Ours):
    most_texts = 300


class OtherCheckout(Ours):
    """Another version of this package, with its own model."""

    def __init__(self, checkout: Path, path: Path, texts: Texts) -> None:
        super().__init__(path, texts)
        sys.path.insert(0, str(checkout))
        for name in [name for name in sys.modules if name.startswith("robust_repr")]:
            del sys.modules[name]


class FastText(Contender):
    """fastText's batch call on raw texts, without the tokenizing that it would really need."""

    def load(self) -> Predict:
        import fasttext

        model = fasttext.load_model(str(self.path))
        return lambda texts: model.predict(texts)[0]


class Tfidf(Contender):
    most_texts = 5000

    def load(self) -> Predict:
        return pickle.loads(self.path.read_bytes()).predict  # This run wrote the file.


class Model2Vec(Contender):
    """The model2vec package, with MiniLM's tokenizer and a table of a distilled model's size.

    The time does not depend on the table's values or the head's, so they are random.
    """

    def load(self) -> Predict:
        from model2vec import StaticModel
        from tokenizers import Tokenizer

        from robust_repr.sentence.encoder import load_encoder

        pieces = load_encoder("minilm").checkpoint.pieces
        tokenizer = Tokenizer.from_str(pieces.to_config()["tokenizer"])
        tokenizer.no_padding()
        table = np.random.default_rng(0).standard_normal((len(pieces.words), 256), np.float32)
        model = StaticModel(table, tokenizer, normalize=True)
        return _with_head(lambda texts: model.encode(texts, use_multiprocessing=False), 256)


class Frozen(Contender):
    """The sentence encoder that `path` names, on ONNX Runtime in int8, without a cache."""

    most_texts = 300

    def load(self) -> Predict:
        from robust_repr.sentence.encoder import load_encoder

        return _with_head(load_encoder(self.path.name).compute, 384)


def _with_head(encode: Callable[[list[str]], np.ndarray], dimension: int) -> Predict:
    head = np.random.default_rng(0).standard_normal((dimension, 2), np.float32)
    return lambda texts: (encode(texts) @ head).argmax(axis=1)


def train_fasttext(texts: list[str], labels: list[Any], path: Path, subwords: bool) -> Path:
    """Save a model of words and word pairs, and perhaps of runs of 2 to 5 letters."""
    import fasttext

    lines = path.with_suffix(".txt")
    rows = (f"__label__{label} {text}\n" for text, label in zip(texts, labels, strict=True))
    lines.write_text("".join(rows), encoding="utf-8")
    sizes = {
        "dim": 32,
        "bucket": 500_000,
        "wordNgrams": 2,
        "minn": 2 * subwords,
        "maxn": 5 * subwords,
    }
    model = fasttext.train_supervised(str(lines), lr=0.5, epoch=10, thread=1, verbose=0, **sizes)
    model.save_model(str(path))
    return path
