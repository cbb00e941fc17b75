"""The audit's wrapper for a model that gives each text a set of labels."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..data.labels import label_set
from .audited import AuditedModel, Classes, own_classes, predictor_of
from .scores import Answers, Scores, f1_scores

_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


def thresholds_of(model: Any) -> np.ndarray | None:
    """Return the label thresholds of our multi-label model or of its method's owner, else None."""
    predictor = predictor_of(getattr(model, "__self__", model))
    return None if predictor is None else getattr(predictor.task, "thresholds", None)


class AuditedMultiLabelModel(AuditedModel):
    """Wraps a multi-label model. Each label set gets a number, and is compared like a single label.

    An attack succeeds when it removes a right label or adds a wrong one. A text's goal records the
    labels that must stay and those that may be added harmlessly. Goals have negative numbers, so
    that they cannot be confused with label sets.
    """

    def __init__(
        self, name: str, model: Any, classes: Classes, labels: list[Any] | None, given: Any
    ) -> None:
        self._sets: list[tuple[int, ...]] = []
        self._set_numbers: dict[tuple[int, ...], int] = {}
        self._goals: list[tuple[np.ndarray, np.ndarray | None]] = []
        self._thresholds = thresholds_of(model)
        super().__init__(name, model, classes, labels, given)

    def _number_truths(self, labels: list[Any]) -> tuple[np.ndarray, list[int]]:
        sets = [self.classes.number(each).tolist() for each in labels]
        return self._numbered(sets), sorted({number for each in sets for number in each})

    def _declaration(self, model: Any, given: Any) -> Any:
        """Return the model's class names, or the user's list if `classes_` holds positions."""
        own = own_classes(model)
        has_names = own is not None and all(map(np.isscalar, own))
        if has_names and list(own) != list(range(len(own))):
            return own
        return given

    def answer(self, number: int) -> Any:
        return label_set(self.classes.labels[each] for each in self._sets[number])

    def renumbered(self, other: Any, answers: np.ndarray) -> np.ndarray:
        return self._numbered(other._sets[number] for number in answers.tolist())

    def classes_in(self, answers: np.ndarray) -> list[int]:
        return sorted({label for number in set(answers.tolist()) for label in self._sets[number]})

    def scores(self, answers: Answers) -> tuple[Scores, dict[int, Scores]]:
        truths, before, after = map(self._flags, (answers.truths, answers.before, answers.after))
        numbers = self._in_data or list(range(len(self.classes.labels)))
        if not numbers:
            raise self._error("gives no text any label, so there is nothing to audit.")
        return f1_scores(Answers(truths, before, after, answers.labelled), numbers)

    def goals(self, clean: np.ndarray, truths: np.ndarray, target: int | None) -> dict[int, int]:
        """Map the position of each text to attack to a number for the labels that it must keep.

        With `target`, only that label is attacked.
        """
        given, true = self._flags(clean), self._flags(truths)
        kept, wrong = given & true, given & ~true
        if target is None:
            chosen = np.arange(len(clean))
        else:
            chosen = np.flatnonzero(kept[:, target])
            kept = kept & (np.arange(kept.shape[1]) == target)
        goals = {}
        for i in chosen.tolist():
            harmless = np.flatnonzero(true[i] | wrong[i]) if target is None else None
            self._goals.append((np.flatnonzero(kept[i]), harmless))
            goals[i] = -len(self._goals)
        return goals

    def predict(self, texts: list[str]) -> np.ndarray:
        return self._decided(self._margins(texts)) if texts else np.zeros(0, np.int64)

    def judge(self, texts: list[str], truths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a status number for each text, and its score margin before the attack succeeds.

        The status is the text's number from `goals` until then, and afterwards its label set's.
        """
        margins = self._margins(texts)
        leads, is_lost = np.empty(len(texts)), np.empty(len(texts), bool)
        for goal in np.unique(truths).tolist():
            rows = truths == goal
            kept, harmless = self._goals[-goal - 1]
            weakest = margins[rows][:, kept].min(axis=1, initial=np.inf)
            nearest = np.full(len(weakest), -np.inf)
            if harmless is not None:
                nearest = np.delete(margins[rows], harmless, axis=1).max(axis=1, initial=-np.inf)
            leads[rows] = np.minimum(weakest, -nearest)
            is_lost[rows] = (weakest < 0) | (nearest >= 0)
        verdicts = truths.copy()
        verdicts[is_lost] = self._decided(margins[is_lost])
        return verdicts, leads

    def _margins(self, texts: list[str]) -> np.ndarray:
        """Return each text's label scores minus the thresholds. 0 or more predicts the label."""
        answer, _ = self._without_pipeline_form(self._called(texts))
        answer = answer.toarray() if hasattr(answer, "toarray") else answer
        if _is_one_array_for_each_label(answer):
            answer = np.column_stack([each[:, -1] for each in answer])
        if self._lists_labels(answer):
            if len(answer) != len(texts):
                raise self._error(f"returned {len(answer)} answers for {len(texts)} texts.")
            sets = [self._labels(np.array(list(each), object)).tolist() for each in answer]
            return self._flags(self._numbered(sets)) - 0.5
        values, names = self._as_array(answer, len(texts))
        if values.ndim != 2:
            raise self._error(
                "returned one value for each text, but the data is multi-label. Return a list of "
                "labels, or a row with a probability for each label."
            )
        own = self._as_scores(values)
        columns = self._named_columns(own.shape[1], names)
        self.gives_scores |= not np.isin(own, (0, 1)).all()
        usual = 0.0 if self._signed else 0.5
        thresholds = usual if self._thresholds is None else self._thresholds
        margins = np.full((len(texts), len(self.classes.labels)), -np.inf)
        margins[:, columns] = own - thresholds
        if self._predictor is not None:  # Rules and refusals overrule the thresholds.
            given = self._predictor.task.indicator(self._predictor.decide(texts, own))
            overruled = given != (own >= thresholds)
            margins[:, columns] = np.where(overruled, given - 0.5, own - thresholds)
        return margins

    def _lists_labels(self, answer: Any) -> bool:
        """Return whether a model's output holds lists of labels instead of rows of scores."""
        if getattr(answer, "ndim", 1) != 1 or not hasattr(answer, "__len__"):
            return False
        if not all(isinstance(row, _COLLECTIONS) for row in answer):
            return False
        if any(isinstance(row, set | frozenset) or len(row) < 2 for row in answer):
            return True
        values = [value for row in answer for value in row]
        if any(isinstance(value, float | np.floating) for value in values):
            return False
        return len({len(row) for row in answer}) > 1 or not all(value in (0, 1) for value in values)

    def _decided(self, margins: np.ndarray) -> np.ndarray:
        return self._numbered(np.flatnonzero(row >= 0).tolist() for row in margins)

    def _numbered(self, sets: Iterable[list[int]]) -> np.ndarray:
        numbers = []
        for each in map(label_set, sets):
            if each not in self._set_numbers:
                self._set_numbers[each] = len(self._sets)
                self._sets.append(each)
            numbers.append(self._set_numbers[each])
        return np.array(numbers, np.int64)

    def _flags(self, numbers: np.ndarray) -> np.ndarray:
        """Return a Boolean matrix of the labels (columns) in each numbered label set (rows)."""
        distinct, positions = np.unique(numbers, return_inverse=True)
        flags = np.zeros((len(distinct), len(self.classes.labels)), bool)
        for row, number in zip(flags, distinct.tolist(), strict=True):
            row[list(self._sets[number])] = True
        return flags[positions]


def _is_one_array_for_each_label(answer: Any) -> bool:
    """Return whether `answer` is `predict_proba`'s output for a multi-output scikit-learn model."""
    return isinstance(answer, list) and {getattr(each, "ndim", 0) for each in answer} == {2}
