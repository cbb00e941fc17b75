"""Scores a model beside its teacher, its cascade and the baselines, on the same test texts."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..data.examples import Examples, Split
from ..inference.abstention import Policy
from ..inference.predictor import Predictor
from . import baselines
from .scores import exact_interval, overall_scores
from .trial import Trial
from .wording import CASCADE, OURS

_CLEAR_LEAD = 2.0  # The cascade is scored if the teacher leads the model by this many points.


def comparison_table(trials: Sequence[Trial]) -> pd.DataFrame:
    """Return each method's scores in percent, with a 95% interval of its accuracy.

    The baselines cannot refuse a text. So off-topic rows are left out, and every method must answer
    all of the other rows.
    """
    pairs = [(trial, _on_topic(trial)) for trial in trials]
    pairs = [(trial, split) for trial, split in pairs if len(split.test)]
    truths = [label for _, split in pairs for label in split.test.labels]

    def pooled(answers: Callable[[Trial, Split], list[Any]]) -> list[Any]:
        return [answer for pair in pairs for answer in answers(*pair)]

    methods = {OURS: pooled(_own_answers)}
    if pairs and all(len(set(split.train.labels)) > 1 for _, split in pairs):
        if all(trial.teacher is not None for trial, _ in pairs):
            name, *others = {trial.teacher.name for trial, _ in pairs}
            theirs = methods["teacher" if others else f"teacher ({name})"] = pooled(
                _teacher_answers
            )
            if _score(truths, theirs) - _score(truths, methods[OURS]) >= _CLEAR_LEAD:
                methods |= _cascade_answers(pairs)
        model = trials[0].predictor
        name = "TF-IDF, linear SVM" + (", tuned thresholds" if model.task.multi_label else "")
        balanced = model.settings.class_weight == "balanced"
        methods[name] = pooled(lambda _, split: baselines.tfidf_svm(split, balanced))
        methods["majority class"] = pooled(lambda _, split: baselines.majority_class(split))
    rows = []
    for name, answers in methods.items():
        scores = overall_scores(truths, answers)
        low, high = exact_interval(round(scores["accuracy"] * len(truths) / 100), len(truths))
        interval = {"accuracy_low": low, "accuracy_high": high, "examples": len(truths)}
        rows.append({"method": name, **scores, **interval})
    return pd.DataFrame(rows)


def _on_topic(trial: Trial) -> Split:
    """Return the trial's split without off-topic rows, and with --corrections as training rows."""
    split, off_topic = trial.split, trial.predictor.abstention.off_topic

    def kept(examples: Examples) -> Examples:
        return examples.take(i for i, label in enumerate(examples.labels) if label != off_topic)

    train, validation = kept(split.train + split.corrections), kept(split.validation)
    return dataclasses.replace(split, train=train, validation=validation, test=kept(trial.test))


def _own_answers(trial: Trial, split: Split) -> list[Any]:
    off_topic = trial.predictor.abstention.off_topic
    is_on_topic = [label != off_topic for label in trial.test.labels]
    return _forced(trial.predictor, split.test.texts, trial.probabilities[is_on_topic])


def _teacher_answers(trial: Trial, split: Split) -> list[Any]:
    probabilities = np.asarray(trial.teacher.predict_proba(split.test.texts))
    return trial.predictor.task.decide(_without_off_topic(trial.predictor, probabilities))


def _cascade_answers(pairs: list[tuple[Trial, Split]]) -> dict[str, list[Any]]:
    """Map the cascade's display name to its test predictions, or return {} if a trial has none."""
    answers, passed_on = [], 0
    for trial, split in pairs:
        cascade, texts = trial.build_cascade(), split.test.texts
        if cascade is None:
            return {}
        probabilities = cascade.task.probabilities(cascade.logits(texts, warn=False))
        answers += _forced(cascade, texts, probabilities)
        kept = cascade.kept(texts)
        passed_on += cascade.passed_on(cascade.first.logits_of_whole(kept)[0], kept).sum()
    return {f"{CASCADE} ({passed_on / len(answers):.0%} of texts go to the encoder)": answers}


def _forced(model: Predictor, texts: list[str], probabilities: np.ndarray) -> list[Any]:
    """Return a model's predicted labels, with its label rules applied and no text refused."""
    predictions = model.predictions(texts, _without_off_topic(model, probabilities), Policy())
    return predictions.answers(model.abstention.off_topic)


def _without_off_topic(model: Predictor, probabilities: np.ndarray) -> np.ndarray:
    return probabilities * [label != model.abstention.off_topic for label in model.labels]


def _score(truths: list[Any], answers: list[Any]) -> float:
    scores = overall_scores(truths, answers)
    return scores.get("micro_f1", scores["accuracy"])
