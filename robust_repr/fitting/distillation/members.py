"""What a teacher is made of. A member turns texts into features, and fits a head to them."""

import abc
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from robust_repr.data.labels import label_key, quoted
from robust_repr.data.tokens import tokenize
from robust_repr.errors import InputError
from robust_repr.fitting.heads import Head, logistic_head, svm_head
from robust_repr.inference.model_file import load_predictor
from robust_repr.inference.tasks import Task
from robust_repr.sentence.encoder import load_encoder

_MOST_WEIGHTS = 10_000_000  # TF-IDF features times labels, so that memory is bounded.


class Member(abc.ABC):
    name: str
    block = 4000  # Texts whose features are worked out at once.
    decays: tuple[float, ...] = (0.0,)  # Those worth trying, from the strongest.

    def labelled_features(self, texts: Sequence[str], task: Task) -> Any:
        """The features of the labelled texts. This comes before any call of `features`."""
        return self.features(texts)

    @abc.abstractmethod
    def features(self, texts: Sequence[str]) -> Any:
        """A matrix with a row for each text."""

    @abc.abstractmethod
    def fit(
        self, task: Task, features: Any, label_matrix: np.ndarray, weights: np.ndarray, decay: float
    ) -> Head:
        """The map from features to a score for each label."""


class EncoderMember(Member):
    """A frozen sentence encoder under logistic regression."""

    block = 100_000  # The encoder has blocks of its own, and shows the time left for them all.
    decays = (3.0, 0.3, 0.03)

    def __init__(self, name: str, exact: bool = False) -> None:
        self.name, self.encoder, self._exact = name, load_encoder(name), exact

    def features(self, texts: Sequence[str]) -> np.ndarray:
        return self.encoder.vectors(texts, self._exact)

    def fit(
        self, task: Task, features: Any, label_matrix: np.ndarray, weights: np.ndarray, decay: float
    ) -> Head:
        return logistic_head(task, features, label_matrix, weights, decay)


class TfidfMember(Member):
    """TF-IDF of words, pairs of words and runs of 2 to 5 characters, under linear SVMs."""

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


class FunctionMember(Member):
    """A function from a list of texts to their probabilities, with a column for each label."""

    def __init__(self, name: str, function: Callable[[list[str]], Any], task: Task) -> None:
        self.name, self._function, self._task = name, function, task

    def features(self, texts: Sequence[str]) -> np.ndarray:
        try:
            answer = np.asarray(self._function(list(texts)), np.float64)
        except InputError:
            raise
        except Exception as error:  # The user's code may raise anything.
            reason = str(error).strip().partition("\n")[0].rstrip(".")
            raise self._fault(f"failed ({type(error).__name__}: {reason})") from error
        if answer.shape != (len(texts), len(self._task.labels)):
            raise self._fault(f"gave an array of shape {answer.shape} for {len(texts):,} texts")
        sums_to_1 = self._task.multi_label or np.allclose(answer.sum(axis=1), 1, atol=0.02)
        if not (np.all((answer >= 0) & (answer <= 1 + 1e-6)) and sums_to_1):
            raise self._fault("gave numbers that are not probabilities")
        return self._task.logits(answer)

    def fit(
        self, task: Task, features: Any, label_matrix: np.ndarray, weights: np.ndarray, decay: float
    ) -> Head:
        return Head(np.eye(len(task.labels)), np.zeros(len(task.labels)))

    def _fault(self, what: str) -> InputError:
        return InputError(
            f"The teacher {self.name} {what}. It must take a list of texts and give a row of "
            f"probabilities for each, in the order {quoted(self._task.labels)}."
        )


def saved_member(path: str, task: Task) -> FunctionMember:
    """One of our model files, whose labels include the task's."""
    predictor = load_predictor(path)
    column = {label_key(label): i for i, label in enumerate(predictor.labels)}
    if missing := [label for label in task.labels if label_key(label) not in column]:
        raise InputError(
            f"The teacher {path} lacks the labels {quoted(missing)}. "
            "Give a model that was trained on this data's labels."
        )
    columns = [column[label_key(label)] for label in task.labels]

    def probabilities(texts: list[str]) -> np.ndarray:
        return task.probabilities(predictor.logits(texts, warn=False)[:, columns])

    return FunctionMember(path, probabilities, task)
