"""A wrapper that calls any kind of classifier in one way, and checks its answers."""

import functools
import itertools
import warnings
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._core import messages
from ..data.labels import label_key
from ..errors import InputError, InputWarning
from ..inference import architectures
from ..inference.cascade import Cascade
from ..inference.predictor import Predictor
from ..noise.attacks import AnswerKeys
from ..noise.registry import Defence
from .findings import Origin
from .foreign import adapt, is_labelled_score
from .scores import Answers, Scores, accuracy_scores


class Classes:
    """Numbers the class labels of an audit. Case is ignored, and True and False match 1 and 0."""

    def __init__(self) -> None:
        self.labels: list[Any] = []
        self._numbers: dict[str, int] = {}
        self._exact: set[str] = set()

    def number(self, labels: Iterable[Any]) -> np.ndarray:
        """Return the number of each label. A label that is new gets the next number."""
        return np.array([self._number(label) for label in labels], dtype=np.int64)

    def keep_apart(self, labels: Iterable[Any]) -> None:
        """Keep a model's classes distinct even if they differ only in case.

        Call this before `number`.
        """
        spellings: dict[str, set[str]] = {}
        for label in labels:
            spellings.setdefault(label_key(label), set()).add(str(label))
        self._exact.update(*(each for each in spellings.values() if len(each) > 1))

    def find(self, label: Any) -> int | None:
        """Return the number of a label, or None if it has not been numbered."""
        return self._numbers.get(self._key(label))

    def _key(self, label: Any) -> str:
        if str(label) in self._exact:
            return f"\0{label}"
        key = label_key(label)
        return {"true": "1", "false": "0"}.get(key, key)

    def _number(self, label: Any) -> int:
        label = label.item() if isinstance(label, np.generic) else label
        key = self._key(label)
        if key not in self._numbers:
            self._numbers[key] = len(self.labels)
            self.labels.append(label)
        return self._numbers[key]

    def show(self, numbers: Iterable[int]) -> str:
        """Return the labels of the first few of these class numbers, quoted for a message."""
        names = [f"{self.labels[number]!r:.40}" for number in numbers]
        return ", ".join(names[:6] + ["..."] * (len(names) > 6))


def own_classes(model: Any) -> Any:
    """Return the `classes_` of a model or of a bound method's owner, or None if it has none."""
    return getattr(getattr(model, "__self__", model), "classes_", None)


def predictor_of(model: Any) -> Predictor | None:
    """Return the `Predictor` inside one of our models, or None for any other model."""
    predictor = getattr(model, "predictor_", model)
    return predictor if isinstance(predictor, Predictor) else None


def answer_keys_of(model: Any) -> AnswerKeys | None:
    """Return a function that gives equal keys to texts that `model` must label alike, or None.

    Other libraries' models have none. Nor has a cascade, whose second model tokenizes differently.
    """
    is_ours = type(model).__module__.startswith("robust_repr.")  # A subclass may read differently.
    predictor = predictor_of(model)
    if not is_ours or predictor is None or isinstance(predictor, Cascade):
        return None
    return functools.partial(_answer_keys, predictor)


def _answer_keys(predictor: Predictor, texts: list[str]) -> list[Hashable]:
    """Return a key for each text, from all that decides its prediction: tokens, rules and refusal.

    Whole texts are encoded, because how a word is corrected can depend on its neighbours.
    """
    kept = predictor.kept(texts)
    codes, offsets, _ = predictor.tokenizer.encode(kept)
    tokens = (codes[start:end].tobytes() for start, end in itertools.pairwise(offsets.tolist()))
    matches = predictor.matching_rules(kept)
    rules = (tuple(matches.get(row, ())) for row in range(len(texts)))
    policy, legibility = predictor.policy(), predictor.legibility
    is_legible = legibility.knows if policy.refuses_nonsense else legibility.reads
    refused = (policy.refuses_blank and not is_legible(text) for text in texts)
    return list(zip(tokens, rules, refused, strict=True))


def _origin_of(model: Any) -> Origin:
    """Return the model's `Origin`, which lists the noise defences that retraining could add."""
    predictor = predictor_of(getattr(model, "__self__", model))
    if predictor is None:
        return Origin()
    settings = predictor.settings
    architecture = architectures.find(predictor.architecture)
    unsupported = set(architecture.unsupported)
    is_lacking: dict[Defence, bool] = {
        "spelling": not settings.readings and "readings" not in unsupported,
        "hardening": settings.recipe != "hardened" and not {"readings", "lambda_"} & unsupported,
        # The hardened recipe reads everything on purpose, so that nothing can be hidden from it.
        "selection": not settings.select and settings.recipe != "hardened",
        "mishearing": not settings.mishear
        and "teacher" not in {*unsupported, *architecture.opt_in},
    }
    return Origin(frozenset(defence for defence, lacks in is_lacking.items() if lacks))


class GivesLabelSets(InputError):
    """Raised when a model that was treated as single-label returns several labels for a text."""


class AuditedModel:
    """Wraps a single-label model, and returns its answers as class numbers.

    Args:
        name: The model's name in messages and reports.
        model: Anything that `audit` accepts as one model.
        classes: The numbering of labels, which all models of an audit share.
        labels: The texts' true labels, or None. `truths` holds their numbers.
        given: The user's list of the model's classes, or None.
    """

    def __init__(
        self, name: str, model: Any, classes: Classes, labels: list[Any] | None, given: Any
    ) -> None:
        self.name, self.classes = name, classes
        self.gives_scores = self._asked = False
        self.truths: np.ndarray | None = None
        self._in_data: list[int] | None = None
        if labels is not None:
            self.truths, self._in_data = self._number_truths(labels)
        self.answer_keys = answer_keys_of(model)
        self.origin = _origin_of(model)
        self._predictor = predictor_of(model)
        adapted = adapt(model)
        self._call = adapted.call
        declared = self._declaration(model, given)
        if declared is None and adapted.names is not None:
            declared = self._names_or_positions(adapted.names)
        self._declared = None if declared is None else classes.number(declared)

        # decision_function's single score is a margin around 0, not a probability.
        self._signed = getattr(self._call, "__name__", "") == "decision_function"
        if not callable(self._call):
            raise self._error(
                f"is a {type(model).__name__}. Give a classifier with predict_proba or predict, "
                "or a function from a list of texts to labels or probabilities."
            )
        # The off-topic label is an answer, although it need not have a column of scores.
        off_topic = self._predictor.abstention.off_topic if self._predictor else None
        self._refusal = [] if off_topic is None else classes.number([off_topic]).tolist()
        if self._declared is not None and self._in_data is not None:
            self._check_classes([*self._declared.tolist(), *self._refusal], self._in_data)

    def _number_truths(self, labels: list[Any]) -> tuple[np.ndarray, list[int]]:
        """Return the number of each true label, and the distinct class numbers among them."""
        truths = self.classes.number(labels)
        return truths, self.classes_in(truths)

    def _declaration(self, model: Any, given: Any) -> Any:
        """Return the model's own list of classes or, if it has none, the user's list."""
        return given if own_classes(model) is None else own_classes(model)

    def _names_or_positions(self, names: list[str]) -> list[Any]:
        """Return the model's class names, or 0, 1, 2... if the data's labels are such positions."""
        positions = list(range(len(names)))
        in_data = set(self._in_data or ())
        if not in_data or in_data & set(map(self.classes.find, names)):
            return names
        return positions if in_data <= set(map(self.classes.find, positions)) else names

    def _check_classes(self, declared: list[int], in_data: list[int]) -> None:
        """Warn of labels in the data that the model lacks, and raise if it lacks them all."""
        unknown = [number for number in in_data if number not in declared]
        problem = (
            f"has the classes {self.classes.show(declared)}, "
            f"but the data has the labels {self.classes.show(unknown)}."
        )
        if len(unknown) == len(in_data):
            levels = ",".join(self._predictor.levels.names) if self._predictor else ""
            advice = f"Give --label_column={levels}." if levels else "Rename the labels to match."
            raise self._error(f"{problem} {advice}")
        if unknown:
            message = f"The model '{self.name}' {problem} Those texts count as wrong."
            messages.warn(message)

    def answer(self, number: int) -> Any:
        """Return the label that has this class number."""
        return self.classes.labels[number]

    def renumbered(self, other: Any, answers: np.ndarray) -> np.ndarray:
        """Convert predictions from the class numbers of the model `other` to this model's."""
        return answers

    def classes_in(self, answers: np.ndarray) -> list[int]:
        """Return the distinct class numbers that occur in these answers."""
        return np.unique(answers).tolist()

    def scores(self, answers: Answers) -> tuple[Scores, dict[int, Scores]]:
        """Return accuracy figures over all texts, and within each class by its class number."""
        return accuracy_scores(answers)

    def goals(self, clean: np.ndarray, truths: np.ndarray, target: int | None) -> dict[int, int]:
        """Choose the texts to attack: those that the model gets right, in class `target` if given.

        The result maps each text's position to its true class. An attack succeeds when `judge`
        returns another class.
        """
        right = clean == truths
        chosen = np.flatnonzero(right if target is None else right & (truths == target))
        return dict(zip(chosen.tolist(), truths[chosen].tolist(), strict=True))

    def predict(self, texts: list[str]) -> np.ndarray:
        """Return the class number of the predicted label for each text."""
        return self._ask(texts)[0] if texts else np.zeros(0, np.int64)

    def judge(self, texts: list[str], truths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the predicted classes, and each true class's score minus the best other score."""
        predictions, scores, columns = self._ask(texts)
        if columns is None:
            return predictions, np.where(predictions == truths, scores, -scores)
        true = columns == truths[:, None]
        best_true = np.where(true, scores, -np.inf).max(axis=1)
        return predictions, best_true - np.where(true, -np.inf, scores).max(axis=1)

    def _ask(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Call the model. Return the predicted classes, the scores, and each score column's class.

        For a model that returns only labels, the columns are None and each text has one score.
        """
        answer, confidence = self._without_pipeline_form(self._called(texts))
        if _are_label_sets(answer):
            raise GivesLabelSets(
                f"The model '{self.name}' returned lists of labels for some texts and not for "
                "others. Return the same kind of answer for every text."
            )
        values, names = self._as_array(answer, len(texts))
        if values.ndim == 1 and not self._is_score(values):
            return self._labels(values), np.array(confidence or [1.0] * len(texts)), None
        scores = self._as_scores(values)
        if scores.ndim == 1:
            scores = np.column_stack([-scores if self._signed else 1 - scores, scores])
        columns = self._named_columns(scores.shape[1], names)
        self.gives_scores = True
        if self._predictor is None:
            return columns[scores.argmax(axis=1)], scores, columns
        return self._decided_by(self._predictor, texts, scores, columns)

    def _decided_by(
        self, predictor: Predictor, texts: list[str], scores: np.ndarray, columns: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return (predicted classes, scores, columns' classes), with refusals and rules applied."""
        positions, distinct = pd.factorize(np.array(predictor.decide(texts, scores), object))
        if self._refusal:  # For an attack, refusing competes at the confidence that answers need.
            floor = np.full(len(scores), predictor.abstention.floor)
            scores, columns = np.column_stack([scores, floor]), np.append(columns, self._refusal)
        return self.classes.number(distinct)[positions], scores, columns

    def _called(self, texts: list[str]) -> Any:
        """Call the model on the texts, and turn any exception into an InputError."""
        try:
            with warnings.catch_warnings():
                if self._asked:  # Warn of an overlong text once, not for each noisy copy.
                    warnings.simplefilter("ignore", InputWarning)
                self._asked = True
                answer = self._call(list(texts))
            return list(answer) if hasattr(answer, "__next__") else answer
        except Exception as error:
            reason = " ".join(str(error).split())[:300]
            raise self._error(
                f"raised {type(error).__name__} ({reason}). It must take a list of any strings, "
                "even empty ones."
            ) from error

    def _as_scores(self, values: np.ndarray) -> np.ndarray:
        try:
            scores = values.astype(float)
        except (TypeError, ValueError) as error:
            raise self._error(
                "returned rows that are not numbers. Return one label, or one row of "
                "probabilities, for each text."
            ) from error
        if not np.isfinite(scores).all():
            raise self._error("returned an infinite score. Return finite probabilities.")
        return scores

    def _named_columns(self, width: int, names: Any) -> np.ndarray:
        """Return the class number of each score column, from `names` if the answer has them."""
        if names is None:
            return self._columns(width)
        columns = self.classes.number(names)
        if self._in_data and not set(columns) & set(self._in_data):
            self._check_classes(columns.tolist(), self._in_data)
        return columns

    def _without_pipeline_form(self, answer: Any) -> tuple[Any, list[float]]:
        """Convert a Hugging Face pipeline's output to labels and confidences, or to score dicts.

        Any other output is returned unchanged, with an empty list of confidences.
        """
        if not isinstance(answer, list) or not answer:
            return answer, []
        rows = [row if isinstance(row, list) else [row] for row in answer]
        if not all(row and all(map(is_labelled_score, row)) for row in rows):
            return answer, []
        try:
            scores = [{each["label"]: float(each["score"]) for each in row} for row in rows]
        except (TypeError, ValueError) as error:
            raise self._error("returned scores that are not numbers. Return numbers.") from error
        self.gives_scores = True
        if all(len(row) == 1 for row in scores):
            return [min(row) for row in scores], [min(row.values()) for row in scores]
        # With top_k, a row lacks its least likely labels.
        lowest = min(0.0, *(min(row.values()) for row in scores))
        absent = dict.fromkeys(sorted(set().union(*scores)), lowest)
        return [absent | row for row in scores], []

    def _as_array(self, answer: Any, count: int) -> tuple[np.ndarray, Any]:
        """Return the model's output as an array with a row for each text, and any column names."""
        if isinstance(answer, list | tuple) and answer and isinstance(answer[0], Mapping):
            answer = pd.DataFrame([row if isinstance(row, Mapping) else {} for row in answer])
        named = isinstance(answer, pd.DataFrame) and not isinstance(answer.columns, pd.RangeIndex)
        try:
            values = np.asarray(answer, dtype=object if isinstance(answer, list | tuple) else None)
        except (TypeError, ValueError, RuntimeError):
            values = np.asarray(None)
        if values.ndim == 2 and values.shape[1] == 1:
            values, named = values[:, 0], False
        if values.ndim not in (1, 2) or len(values) != count or not values.size:
            found = f"{len(values)} answers" if values.ndim == 1 else f"the shape {values.shape}"
            raise self._error(
                f"returned {found if values.ndim else type(answer).__name__} for {count} texts. "
                "Return one label, or one row of probabilities, for each text."
            )
        missing = np.flatnonzero(pd.isna(values).reshape(count, -1).any(axis=1))
        if missing.size:
            raise self._error(
                f"returned NaN or None for {missing.size} of {count} texts. It must answer for any "
                "string, even one that is empty or has no known word."
            )
        if values.ndim == 1 and values.dtype == object and not all(map(np.isscalar, values)):
            raise self._error(
                "returned rows of unequal length, or objects that are not labels. Return one "
                "string or number, or one row of probabilities, for each text."
            )
        return values, answer.columns if named else None

    def _is_score(self, values: np.ndarray) -> bool:
        """Return whether a model's one number per text is a binary score instead of a label."""
        if self._signed:
            return True
        if not all(isinstance(value, float | np.floating) for value in values):
            return False
        numbers = values.astype(float)
        known = [self.classes.labels[number] for number in self._known() or []]
        if set(numbers.tolist()) <= {label for label in known if not isinstance(label, str)}:
            return False
        return bool(((numbers >= 0) & (numbers <= 1)).all())

    def _known(self) -> list[int] | None:
        return self._in_data if self._declared is None else self._declared.tolist()

    def _labels(self, values: np.ndarray) -> np.ndarray:
        positions, distinct = pd.factorize(values)
        numbers, known = self.classes.number(distinct), self._known()
        unknown = [] if known is None else [n for n in numbers.tolist() if n not in known]
        if known and unknown:
            raise self._error(
                f"returned the unknown label {self.classes.show(unknown[:1])}; the labels are "
                f"{self.classes.show(known)}. Rename them to match, or list every valid label in "
                "classes (--classes)."
            )
        return numbers[positions]

    def _columns(self, width: int) -> np.ndarray:
        """Return each score column's class: as declared, else by position, else by sorted label."""
        if self._declared is not None:
            columns = self._declared
        else:
            columns = self.classes.number(range(width))
            if self._in_data is not None and not set(self._in_data) <= set(columns.tolist()):
                columns = np.array(sorted(self._in_data, key=self._sort_key))
        if len(columns) != width:
            raise self._error(
                f"returned scores for {width} classes, but there are {len(columns)}: "
                f"{self.classes.show(columns)}. Name each column's label in classes (--classes)."
            )
        return columns

    def _sort_key(self, number: int) -> tuple[float, str]:
        label = self.classes.labels[number]
        try:
            return float(label), ""  # A file's "2" comes before its "10".
        except (TypeError, ValueError):
            return np.inf, str(label)

    def _error(self, problem: str) -> InputError:
        return InputError(f"The model '{self.name}' {problem}")


def _are_label_sets(answer: Any) -> bool:
    """Return whether a model's output is multi-label: some text has no label, or several."""
    if not isinstance(answer, list):
        return False
    if not all(isinstance(row, list | tuple | set | frozenset) for row in answer):
        return False
    are_names = all(isinstance(label, str) for row in answer for label in row)
    return are_names and any(len(row) != 1 for row in answer)
