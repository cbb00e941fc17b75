"""The classifiers that `experiments.speed` times, from strings to labels. Each has a process."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from robust_repr.text.lexicon import general_lexicon

Predict = Callable[[list[str]], Sequence[Any]]
_ONE_AT_A_TIME = 20  # Texts.


class Contender:
    """A model that is loaded, and a method for each measure. Rates are in sentences a second.

    Args:
        path: Its file, if it has one.
        clean: Texts that it has never seen.
        noisy: The same with typos.
    """

    most_texts: int | None = None

    def __init__(self, path: Path, clean: list[str], noisy: list[str]) -> None:
        self.path = path
        self.clean, self.noisy = clean[: self.most_texts], noisy[: self.most_texts]
        self.predict = self.load()

    def load(self) -> Predict:
        raise NotImplementedError

    def warm(self) -> float:
        return self._rate(self.clean)

    def typos(self) -> float:
        return self._rate(self.noisy)

    # These differ only in what the process has done before.
    new_process, first_typos = warm, typos

    def first(self) -> float:
        self.predict = self.load()
        return self.warm()

    def one_at_a_time(self) -> float:
        began = time.perf_counter()
        for text in self.clean[:_ONE_AT_A_TIME]:
            self.predict([text])
        return _ONE_AT_A_TIME / (time.perf_counter() - began)

    def _rate(self, texts: list[str]) -> float:
        began = time.perf_counter()
        return len(self.predict(texts)) / (time.perf_counter() - began)


class Ours(Contender):
    def load(self) -> Predict:
        from robust_repr import TextClassifier

        general_lexicon.cache_clear()  # Models would share its tables, and spare a first pass.
        return TextClassifier.load(self.path).predict


class FastText(Contender):
    """Its batch call. The texts come tokenised, which it would otherwise need to have done."""

    def load(self) -> Predict:
        import fasttext

        model = fasttext.load_model(str(self.path))
        return lambda texts: model.predict(texts)[0]


class Model2Vec(Contender):
    """MiniLM's tokeniser and a table of the size that distilling MiniLM gives.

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
        return _with_head(StaticModel(table, tokenizer, normalize=True).encode, 256)


class MiniLM(Contender):
    """The frozen encoder on ONNX Runtime in int8, without its cache of vectors."""

    most_texts = 300

    def load(self) -> Predict:
        from robust_repr.sentence.encoder import load_encoder

        return _with_head(load_encoder("minilm").compute, 384)


def _with_head(encode: Callable[[list[str]], np.ndarray], dimension: int) -> Predict:
    head = np.random.default_rng(0).standard_normal((dimension, 2), np.float32)
    return lambda texts: (encode(texts) @ head).argmax(axis=1)


def train_fasttext(texts: list[str], labels: list[Any], path: Path) -> None:
    """Save a model of words and word pairs."""
    import fasttext

    lines = path.with_suffix(".txt")
    rows = (f"__label__{label} {text}\n" for text, label in zip(texts, labels, strict=True))
    lines.write_text("".join(rows), encoding="utf-8")
    sizes = {"dim": 32, "bucket": 500_000, "wordNgrams": 2}
    model = fasttext.train_supervised(str(lines), lr=0.5, epoch=10, thread=1, verbose=0, **sizes)
    model.save_model(str(path))


CONTENDERS = {"Ours": Ours, "fastText": FastText, "model2vec": Model2Vec, "MiniLM": MiniLM}
