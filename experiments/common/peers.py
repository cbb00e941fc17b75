"""The classifiers that a practitioner would otherwise use, each tuned on validation data.

    model = PEERS["fastText"](split)
    model.predict_proba(texts), model.classes_, model.chosen_

They get the same tokens as our models, so that tokenizers do not affect the comparison.
`quick=True` tries one setting. fastText comes from experiments/requirements.txt.
"""

import functools
import itertools
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline, make_union

from robust_repr.data.examples import Split
from robust_repr.data.tokens import tokenize


def train_tfidf(split: Split, seed: int = 0, quick: bool = False) -> Pipeline:
    """Train logistic regression on TF-IDF of word 1-2-grams and character 2-5-grams."""
    features = make_union(
        TfidfVectorizer(
            tokenizer=tokenize, token_pattern=None, ngram_range=(1, 2), sublinear_tf=True
        ),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2),
    )
    train = features.fit_transform(split.train.texts)
    validation = features.transform(split.validation.texts)
    heads = (
        LogisticRegression(C=strength, max_iter=1000, random_state=seed).fit(
            train, split.train.labels
        )
        for strength in ([3] if quick else [0.3, 1, 3, 10, 30, 100])
    )
    head = max(heads, key=lambda head: head.score(validation, split.validation.labels))
    model = make_pipeline(features, head)
    model.chosen_ = {"C": head.C}
    return model


class FastText:
    """A trained fastText model with scikit-learn's prediction interface."""

    def __init__(self, model: Any, classes: np.ndarray, chosen: dict[str, Any]) -> None:
        self.model, self.classes_, self.chosen_ = model, classes, chosen
        self._columns = {f"__label__{i}": i for i in range(len(classes))}

    def predict_proba(self, texts: Sequence[str]) -> np.ndarray:
        scores = np.zeros((len(texts), len(self.classes_)))
        # With NumPy 2, fastText's batch call returns wrong probabilities, so ask one by one.
        predict = self.model.f.predict
        for row, text in zip(scores, texts, strict=True):
            for probability, label in predict(f"{fasttext_line(text)}\n", -1, 0.0, "strict"):
                row[self._columns[label]] = probability
        return scores / scores.sum(axis=1, keepdims=True)

    def predict(self, texts: Sequence[str]) -> np.ndarray:
        return self.classes_[self.predict_proba(texts).argmax(axis=1)]


def train_fasttext(
    split: Split,
    seed: int = 0,
    quick: bool = False,
    subwords: bool = False,
    grid: Sequence[dict[str, Any]] = (),
) -> FastText:
    """Train fastText with each setting of `grid`, and return the best on the validation set.

    By default, the grid is of word n-grams, rates and epochs.
    """
    import fasttext

    classes, numbers = np.unique(split.train.labels, return_inverse=True)
    order = np.random.default_rng(seed).permutation(
        len(numbers)
    )  # fastText never shuffles its input.
    lines = [f"__label__{numbers[i]} {fasttext_line(split.train.texts[i])}\n" for i in order]
    fixed = {"dim": 32, "bucket": 500_000, "thread": 1, "seed": seed, "verbose": 0}
    fixed |= {"minn": 3, "maxn": 6} if subwords else {}
    schedules = (0.1, 10), (0.5, 5), (0.5, 10), (1.0, 10), (0.5, 25)
    usual = [(2, (0.5, 25))] if quick else itertools.product((1, 2, 3), schedules)
    grid = grid or [{"wordNgrams": n, "lr": rate, "epoch": epochs} for n, (rate, epochs) in usual]

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "train.txt")
        path.write_text("".join(lines), encoding="utf-8")

        def train(chosen: dict[str, Any]) -> FastText:
            model = fasttext.train_supervised(str(path), **fixed, **chosen)
            return FastText(model, classes, chosen)

        texts, labels = split.validation.texts, split.validation.labels
        return max(map(train, grid), key=lambda model: np.mean(model.predict(texts) == labels))


def fasttext_line(text: str) -> str:
    return " ".join(tokenize(text))


PEERS: dict[str, Callable[..., Any]] = {
    "TF-IDF": train_tfidf,
    "fastText": train_fasttext,
    "fastText, subwords": functools.partial(train_fasttext, subwords=True),
}
