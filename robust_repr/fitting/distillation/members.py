"""The members of a teacher's ensemble. Each turns texts into features, and fits a linear head."""

import abc
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...data.labels import label_key, quoted
from ...data.tokens import tokenize
from ...errors import InputError
from ...inference.model_file import load_predictor
from ...inference.tasks import Task
from ...sentence.encoder import load_encoder
from ..heads import Head, logistic_head, svm_head

_MOST_WEIGHTS = 10_000_000  # TF-IDF features times labels, so that memory is bounded.

Correct = Callable[[Sequence[str]], list[str]]


class Member(abc.ABC):
    """One model in a teacher's ensemble."""

    name: str
    block = 4000  # Texts whose features are worked out at once.
    decays: tuple[float, ...] = (0.0,)  # Those worth trying, from the strongest.

    def prepare(self, real: Sequence[str], correct: Correct) -> None:  # noqa: B027
        """Let the member see the user's `real`, uncorrected texts before it is fitted."""

    def labelled_features(self, texts: Sequence[str], task: Task) -> Any:
        """Return the features of the labelled texts. This is called once, before `features`."""
        return self.features(texts)

    @abc.abstractmethod
    def features(self, texts: Sequence[str]) -> Any:
        """Return a matrix of features, with a row for each text."""

    @abc.abstractmethod
    def fit(
        self, task: Task, features: Any, label_matrix: np.ndarray, weights: np.ndarray, decay: float
    ) -> Head:
        """Fit a linear head from features to a score for each label, with weight decay `decay`."""


class EncoderMember(Member):
    """A frozen sentence encoder under logistic regression."""

    block = 100_000  # The encoder has blocks of its own, and shows the time left for them all.
    decays = (3.0, 0.3, 0.03)

    def __init__(self, name: str, exact: bool = False) -> None:
        self.name, self.encoder, self.exact = name, load_encoder(name), exact

    def features(self, texts: Sequence[str]) -> np.ndarray:
        return self.encoder.vectors(texts, self.exact)

    def fit(
        self, task: Task, features: Any, label_matrix: np.ndarray, weights: np.ndarray, decay: float
    ) -> Head:
        return logistic_head(task, features, label_matrix, weights, decay)


class TfidfMember(Member):
    """Linear SVMs on the TF-IDF of words, word pairs and character n-grams of length 2 to 5."""

    name = "tfidf"
    decays = (10.0, 1.0)

    def labelled_features(self, texts: Sequence[str], task: Task) -> Any:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.pipeline import make_union

        most = min(100_000, _MOST_WEIGHTS // (2 * len(task.labels)))
        shared = {"sublinear_tf": True, "max_features": most, "dtype": np.float32}
        self._vectorizer = make_union(
            TfidfVectorizer(tokenizer=tokenize, token_pattern=None, ngram_range=(1, 2), **shared),
            TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), **shared),
        )
        return self._vectorizer.fit_transform([*texts, "empty"])[:-1]  # It refuses to be empty.

    def features(self, texts: Sequence[str]) -> Any:
        return self._vectorizer.transform(texts)

    def fit(
        self, task: Task, features: Any, label_matrix: np.ndarray, weights: np.ndarray, decay: float
    ) -> Head:
        return svm_head(features, label_matrix, weights, decay)


class TrainedMember(Member):
    """A member that needs no fitting, because its features are already logits."""

    def fit(
        self, task: Task, features: Any, label_matrix: np.ndarray, weights: np.ndarray, decay: float
    ) -> Head:
        return Head(np.eye(len(task.labels)), np.zeros(len(task.labels)))


class SavedMember(TrainedMember):
    """A saved model as a teacher. It gives no opinion on the labels that it lacks (`missing`)."""

    def __init__(self, path: str, task: Task) -> None:
        self.name, self._predictor, self._task = path, load_predictor(path), task
        own = {label_key(label): i for i, label in enumerate(self._predictor.labels)}
        self._columns = np.array([own.get(label_key(label), -1) for label in task.labels])
        self.missing = self._columns < 0
        if self.missing.all():
            raise InputError(
                f"The teacher {path} has none of the labels {quoted(task.labels)}. "
                "Give a model that was trained on this data's labels."
            )

    def features(self, texts: Sequence[str]) -> np.ndarray:
        task, logits = self._task, self._predictor.logits(texts, warn=False)[:, self._columns]
        known = task.logits(task.probabilities(logits[:, ~self.missing]))
        logits[:, ~self.missing] = known
        logits[:, self.missing] = 0 if task.multi_label else known.max(axis=1, keepdims=True)
        return logits
