"""Scores a portable model beside the full model that it was built from."""

import numpy as np

from ..data.examples import Examples
from ..inference.abstention import PrecisionCurve, Predictions
from ..inference.card import Scores
from ..inference.portable.folder import PortableModel
from ..inference.predictor import Predictor
from ..noise import apply_noise
from .scores import overall_scores

TYPO_RATE = 0.3


def compare_with_full(
    portable: PortableModel, full: Predictor, examples: Examples
) -> tuple[Scores, PrecisionCurve]:
    """Score both models on clean texts and with typos. Near-copies of a text count once.

    Args:
        portable: The portable model.
        full: The saved model, with its rules, its sentence selection and any second stage.
        examples: Labelled texts that the model was not trained on.

    Returns:
        The table for the model card, and the precision curve of the portable model's answers to
        the clean texts.
    """
    examples, task = examples.take(examples.scored()), full.task
    off_topic, measure = full.abstention.off_topic, "macro_f1" if task.multi_label else "accuracy"
    noisy = apply_noise("typo", examples.texts, TYPO_RATE)
    percentages, predictions = {}, []
    for title, texts in (("Clean", examples.texts), (f"Typos in {TYPO_RATE:.0%} of words", noisy)):
        probabilities = portable.predict_proba(texts)
        predictions.append(Predictions.from_probabilities(probabilities, task, None, off_topic))
        answers = {
            "Portable": predictions[-1].answers(off_topic),
            "Full model": full.predict(texts),
        }
        percentages[title] = {
            name: overall_scores(examples.labels, each)[measure] for name, each in answers.items()
        }
    name = "Macro-F1" if task.multi_label else "Accuracy"
    scores = Scores(f"{name} in percent, on {len(examples):,} distinct texts.", percentages)
    return scores, _precision_curve(predictions[0], task.indicator(examples.labels))


def _precision_curve(predictions: Predictions, label_matrix: np.ndarray) -> PrecisionCurve:
    probabilities, given = predictions.probabilities, predictions.given
    total = int(predictions.task.chosen(probabilities).sum())
    return PrecisionCurve.measure(probabilities[given], label_matrix[given], total)
