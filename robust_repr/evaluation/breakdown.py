"""The tables of a run: its test predictions by method, class, row and confidence, in percent."""

import bisect
import itertools
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..data.examples import Examples
from ..data.labels import NO_LABEL, flattened, members
from ..data.rules_file import Rule
from ..inference.predictor import Predictor
from . import targets
from .comparison import comparison_table
from .scores import class_scores
from .trial import Trial, pooled_test

_BINS = 10
_SECONDS_TO_CHECK = 60  # A slow model is checked on as many training rows as it reads in this time.


def breakdown(trials: Sequence[Trial], saved: Predictor | None = None) -> dict[str, pd.DataFrame]:
    """Return the data frames that describe a model's test predictions, by their CSV files' names.

    Args:
        trials: The model with its split, or each fold's model under cross-validation.
        saved: The model that is saved, if it was trained afterwards on the test rows too.
    """
    test, model = pooled_test(trials), saved or trials[0].predictor
    predicted = [answer for trial in trials for answer in trial.answers()]
    confidences = np.concatenate([trial.probabilities.max(axis=1) for trial in trials])
    labels = list(dict.fromkeys([*model.labels, *flattened(test.labels), *flattened(predicted)]))
    rows = _rows(test, predicted, confidences)
    tables = {
        "baselines": comparison_table(trials),
        "classes": class_scores(test.labels, predicted, labels),
        "confused_pairs": _confused_pairs(test.labels, predicted),
        "precision": targets.curve_table(model.abstention.curve),
        "promises": targets.precision_targets(model, None if saved else trials[0]),
        "calibration": _calibration(trials),
        "test_part": rows.drop(columns=["prediction", "confidence"]),
        "misclassified": _mistakes(rows),
    }
    if not model.task.multi_label:
        tables["confusion"] = _confusion_matrix(test.labels, predicted, labels)
    if model.abstention.off_topic is not None:
        tables["off_topic"] = targets.off_topic_table(trials)
    if model.levels.names:
        tables["levels"] = targets.level_table(trials)
    return tables


def training_mistakes(predictor: Predictor, training: Examples) -> tuple[pd.DataFrame, int]:
    """Return the training rows that a model gets wrong, and how many rows were checked.

    A slow model is checked on the first rows only, for about a minute.
    """
    words = list(itertools.accumulate(len(text.split()) for text in training.texts))
    rows = training.take(range(bisect.bisect(words, _SECONDS_TO_CHECK * predictor.words_a_second)))
    probabilities = predictor.task.probabilities(predictor.logits(rows.texts, warn=False))
    answers = predictor.decide(rows.texts, probabilities)
    return _mistakes(_rows(rows, answers, probabilities.max(axis=1))), len(rows)


def rule_table(predictor: Predictor, labelled: Examples) -> pd.DataFrame:
    """Return how many distinct labelled texts each label rule decides, and its precision."""
    rows = labelled.take(labelled.scored())
    is_right: dict[Rule, list[bool]] = {rule: [] for rule in predictor.rules.labelling}
    for row, rules in predictor.matching_rules(predictor.kept(rows.texts)).items():
        for rule in set(rules):
            is_right[rule].append(rule.label in members(rows.labels[row]))
    return pd.DataFrame(
        {
            "text": rule.text,
            "label": rule.label,
            "matches": len(each),
            "right": sum(each),
            "precision": 100 * sum(each) / len(each) if each else math.nan,
        }
        for rule, each in is_right.items()
    )


def confusions(truth: Any, answer: Any) -> list[tuple[Any, Any]]:
    """Pair each true label that an answer lacks with each wrong label that it has instead."""
    missed = [label for label in members(truth) if label not in members(answer)]
    added = [label for label in members(answer) if label not in members(truth)]
    if not missed and not added:
        return []
    return list(itertools.product(missed or [NO_LABEL], added or [NO_LABEL]))


def _rows(examples: Examples, answers: list[Any], confidences: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(
        {
            **examples.places(),
            "text": pd.Series(examples.texts, dtype=object),
            "label": examples.labels,
            "prediction": answers,
            "confidence": confidences.round(4),
        }
    )


def _mistakes(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the rows whose prediction is wrong, the most confident first."""
    pairs = zip(rows["label"], rows["prediction"], strict=True)
    wrong = rows[np.array([bool(confusions(*pair)) for pair in pairs], bool)]
    return wrong.sort_values("confidence", ascending=False, kind="stable")


def _confused_pairs(truths: list[Any], answers: list[Any]) -> pd.DataFrame:
    pairs = itertools.chain.from_iterable(map(confusions, truths, answers))
    rows = [(*pair, count) for pair, count in Counter(pairs).most_common()]
    return pd.DataFrame(rows, columns=["label", "prediction", "examples"], dtype=object)


def _confusion_matrix(truths: list[Any], answers: list[Any], labels: list[Any]) -> pd.DataFrame:
    counts = Counter(zip(truths, answers, strict=True))
    rows = [[truth, *(counts[truth, answer] for answer in labels)] for truth in labels]
    return pd.DataFrame(rows, columns=["true \\ predicted", *labels])


def _calibration(trials: Sequence[Trial]) -> pd.DataFrame:
    """Bin the test answers by confidence. Return each bin's mean confidence, accuracy and size."""
    parts = []
    for trial in trials:
        chosen = trial.predictor.task.chosen(trial.probabilities)
        right = trial.predictor.task.indicator(trial.test.labels)[chosen]
        parts.append(
            pd.DataFrame({"confidence": trial.probabilities[chosen], "right": 1.0 * right})
        )
    answers = pd.concat(parts, ignore_index=True)
    bins = (100 * answers).groupby(
        (answers["confidence"] * _BINS).clip(upper=_BINS - 1).astype(int)
    )
    return bins.mean().assign(answers=bins.size()).reset_index(drop=True)
