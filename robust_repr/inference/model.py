"""The Python interface of a trained model, shared by `TextClassifier` and exported wheels."""

import dataclasses
import itertools
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np

from .._core import messages
from ..data.in_memory import column_like, texts_with_gaps
from . import drift, explanations
from .abstention import Predictions
from .legibility import words_of
from .predictor import Predictor


class TextModel:
    """A trained text classifier. Its methods take a list, array or data-frame column of texts.

    A text that is None, NaN or pandas' NA is missing, and gets a missing result.

    Attributes:
        classes_: The labels, in the order of `predict_proba`'s columns.
    """

    def predict_proba(self, X: Iterable[str]) -> np.ndarray:
        """Return the class probabilities of the texts `X`, with a row of NaN for a missing text."""
        predictor, (texts, missing) = self._predictor(), texts_with_gaps(X)
        probabilities = predictor.predict_proba(texts)
        probabilities[missing] = np.nan
        return probabilities

    def predict(
        self,
        X: Iterable[str],
        precision: float | None = None,
        recall: Mapping[Any, float] | None = None,
    ) -> Any:
        """Label texts.

        Args:
            X: The texts.
            precision: The percentage of the labels given that should be right. Doubtful and
                off-topic texts then get None. A warning says if the target may be missed.
            recall: For some labels, the percentage of their texts that should get them. A note
                in the log says what precision to expect.

        Returns:
            An array with a label for each text. A multi-label model answers in the form that it
            was trained on: a list of labels for each text, or a 0/1 matrix. A missing text gets
            None, or NaN in a matrix. If `X` is a data-frame column with missing texts, the result
            is a column of the same library, as from `predict_column`.
        """
        predictor, (texts, missing) = self._predictor(), texts_with_gaps(X)
        has_gaps, off_topic = np.count_nonzero(missing), predictor.abstention.off_topic
        if predictor.gives_likeliest and precision is None and recall is None and not has_gaps:
            return self.classes_[predictor.logits(texts).argmax(axis=1)]  # The usual case, quickly.
        predictions = self._predictions(texts, missing, precision, recall)
        if predictor.as_matrix:
            matrix = predictions.given.astype(int)
            return np.where(missing[:, None], np.nan, matrix) if has_gaps else matrix
        are_classes = precision is None and not has_gaps and not predictor.task.multi_label
        answers = _answers(predictions, missing, off_topic if precision is None else None)
        if has_gaps and (column := self._column_like(X, answers)) is not answers:
            return column
        if predictor.task.multi_label:
            return answers
        are_classes = are_classes and off_topic in (None, *predictor.labels)
        return np.array(answers, self.classes_.dtype if are_classes else object)

    def predict_column(
        self,
        texts: Iterable[str],
        precision: float | None = None,
        recall: Mapping[Any, float] | None = None,
    ) -> Any:
        """Label a data-frame column exactly as `robust-repr predict` labels a file.

        Args:
            texts: A pandas Series, a Polars Series or an Arrow array of texts.
            precision: As for `predict`.
            recall: As for `predict`.

        Returns:
            A column of the same library, with the labels' own type; for other input, a list. The
            label is missing where the text is missing, empty, unreadable or refused. A multi-label
            model gives a list of labels in each row.
        """
        strings, _ = texts_with_gaps(texts)
        missing = np.array([not text.strip() for text in strings], bool)
        predictions = self._predictions(strings, missing, precision, recall, refuses_blank=True)
        return self._column_like(texts, _answers(predictions, missing))

    def read(self, texts: Iterable[str]) -> list[list[str]]:
        """Return each text's words after spelling correction. Unknown words stay as written."""
        tokenizer = self._predictor().tokenizer
        readings = (words_of(tokenizer, text) for text in texts_with_gaps(texts)[0])
        return [[word.reading for word in words] for words in readings]

    def explain(self, texts: Iterable[str], label: Any = None) -> list[Any]:
        """Show which words led to each prediction.

        Args:
            texts: The texts.
            label: The label to explain. By default, each text's likeliest.

        Returns:
            For each text, a dict for each word: the `word` as written, what it was `read_as`, its
            `start` and `end` in the text, its `weight`, which is how far the label's log-odds fall
            when the word is deleted, and whether sentence selection `skipped` it.
        """
        return [[word._asdict() for word in each.words] for each in self._explained(texts, label)]

    def _predictions(
        self,
        texts: list[str],
        missing: np.ndarray,
        precision: float | None,
        recall: Mapping[Any, float] | None,
        refuses_blank: bool = False,
    ) -> Predictions:
        """Predict, and warn if a precision or recall target may be missed."""
        predictor = self._predictor()
        policy = predictor.policy(precision, recall)
        if policy.caveat:
            messages.warn(policy.caveat)
        if policy.outlook:
            messages.note(policy.outlook)
        if precision is not None or recall:
            monitor = drift.DriftMonitor(predictor.abstention.profile)
            monitor.add(list(itertools.compress(texts, ~missing)))
            if monitor.has_drifted():
                messages.warn(drift.WARNING)
        if refuses_blank:
            policy = dataclasses.replace(policy, refuses_blank=True)
        return predictor.classify(texts, policy)

    def _column_like(self, texts: Any, answers: list[Any]) -> Any:
        predictor = self._predictor()
        labels = predictor.labels
        return column_like(texts, answers, [labels] if predictor.task.multi_label else labels)

    def _explained(self, texts: Iterable[str], label: Any) -> list[explanations.Explanation]:
        numbered = enumerate(texts_with_gaps(texts)[0], 1)
        return [explanations.explain(self._predictor(), text, label, row) for row, text in numbered]

    def _predictor(self) -> Predictor:
        return self.predictor_

    def _adopt(self, predictor: Predictor) -> Self:
        self.predictor_ = predictor
        self.classes_ = np.array(predictor.labels)
        if self.classes_.tolist() != predictor.labels:  # NumPy has rounded huge numbers.
            self.classes_ = np.array(predictor.labels, object)
        return self


def _answers(predictions: Predictions, missing: np.ndarray, refusal: Any = None) -> list[Any]:
    """Return each text's label or list of labels, `refusal` if it has none, or None if missing."""
    answers = predictions.answers(refusal)
    if predictions.task.multi_label:
        answers = list(map(list, answers))
    for position in np.flatnonzero(missing).tolist():
        answers[position] = None
    return answers
