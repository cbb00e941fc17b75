"""A trained model as Python's callers use it. `TextClassifier` and an exported package are this."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np

from robust_repr._core import messages
from robust_repr.data.in_memory import as_texts
from robust_repr.inference import drift, explanations
from robust_repr.inference.legibility import words_of
from robust_repr.inference.predictor import Predictor


class TextModel:
    """Strings in, labels out.

    Attributes:
        classes_: The labels, in the order of `predict_proba`'s columns.
    """

    def predict_proba(self, X: Iterable[str]) -> np.ndarray:
        """The probabilities of the texts `X`: a row for each, and a column for each class."""
        return self._predictor().predict_proba(as_texts(X))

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
                off-topic texts then get None, and a warning says if that cannot be promised.
            recall: For some labels, the percentage of their texts that should get them. A note
                in the log says what precision to expect.

        Returns:
            An array with a label for each text. A model of several labels gives what it was
            trained on: a list of labels for each text, or a 0/1 matrix.
        """
        predictor, texts = self._predictor(), as_texts(X)
        policy = predictor.policy(precision, recall)
        if policy.caveat:
            messages.warn(policy.caveat)
        if policy.outlook:
            messages.note(policy.outlook)
        if precision is not None or recall:
            monitor = drift.DriftMonitor(predictor.abstention.profile)
            monitor.add(texts)
            if monitor.has_drifted():
                messages.warn(drift.WARNING)
        predictions = predictor.predictions(texts, predictor.predict_proba(texts), policy)
        if predictor.as_matrix:
            return predictions.given.astype(int)
        if predictor.task.multi_label:
            return list(map(list, predictions.answers()))
        if precision is not None:
            return np.array(predictions.answers(), object)
        off_topic = predictor.abstention.off_topic
        if off_topic is None:
            return self.classes_[predictions.given.argmax(axis=1)]
        is_a_class = off_topic in predictor.labels
        return np.array(
            predictions.answers(off_topic), self.classes_.dtype if is_a_class else object
        )

    def read(self, texts: Iterable[str]) -> list[list[str]]:
        """For each text, the words of its likeliest reading. One that has none stays as written."""
        tokenizer = self._predictor().tokenizer
        readings = (words_of(tokenizer, text) for text in as_texts(texts))
        return [[word.reading for word in words] for words in readings]

    def explain(self, texts: Iterable[str], label: Any = None) -> list[Any]:
        """Show which words led to each prediction.

        Args:
            texts: The texts.
            label: The label to explain. By default, each text's likeliest.

        Returns:
            For each text, a dict for each word: the `word` as written, what it was `read_as`, its
            `start` and `end` in the text, and its `weight`, which is how far the label's log-odds
            fall when the word is deleted.
        """
        return [[word._asdict() for word in each.words] for each in self._explained(texts, label)]

    def _explained(self, texts: Iterable[str], label: Any) -> list[explanations.Explanation]:
        numbered = enumerate(as_texts(texts), 1)
        return [explanations.explain(self._predictor(), text, label, row) for row, text in numbered]

    def _predictor(self) -> Predictor:
        return self.predictor_

    def _adopt(self, predictor: Predictor) -> Self:
        self.predictor_ = predictor
        self.classes_ = np.array(predictor.labels)
        if self.classes_.tolist() != predictor.labels:  # NumPy has rounded huge numbers.
            self.classes_ = np.array(predictor.labels, object)
        return self
