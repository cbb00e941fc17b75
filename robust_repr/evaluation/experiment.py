"""One experiment: train on a split, then test under each noise."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..data.examples import Split
from ..data.tokens import RESERVED
from ..fitting.vocabulary import vectors_for_texts
from ..inference.predictor import Predictor
from ..noise import Noise, acts_on_vectors, apply_noise
from ..settings import Settings, public_name
from ..text import codes
from ..text.compiling import expect_large_job
from ..vectors import Vectors
from .scores import overall_scores
from .trial import Trial


@dataclass(frozen=True)
class Outcome:
    """The result of one experiment.

    Attributes:
        results: The scores, with a row for each noise and strength.
        history: The losses and scores of training, with a row for each epoch.
        predictions: A row for each noise, level and test example.
        trial: The model, with its split and its teacher.
    """

    results: pd.DataFrame
    history: pd.DataFrame
    predictions: pd.DataFrame
    trial: Trial

    @property
    def predictor(self) -> Predictor:
        """The trained model."""
        return self.trial.predictor


def vectors_for(
    splits: Sequence[Split], settings: Settings, unlabelled: Sequence[str] = ()
) -> Vectors | None:
    """Load the word vectors for all of these splits at once. Each fit takes only its own words."""
    sets = (each for split in splits for each in (split.train, split.validation, split.corrections))
    texts = (text for examples in sets for text in examples.texts)
    return vectors_for_texts(
        list(dict.fromkeys([*texts, *splits[0].unlabelled, *unlabelled])), settings
    )


def run_experiment(
    split: Split,
    settings: Settings,
    noises: Sequence[tuple[Noise, float]],
    vectors: Vectors | None = None,
    *,
    track_test: bool = False,
    progress: bool = False,
    unlabelled: Sequence[str] = (),
    **inputs: Any,
) -> Outcome:
    """Train one model and test it. In users' data, a text and its near-copies are scored once.

    Args:
        split: The data.
        settings: How to train.
        noises: Each noise to test under, with its level.
        vectors: Word vectors that are already loaded.
        track_test: Whether to add each epoch's test accuracy to the history. It chooses nothing.
        progress: Whether to show notes and progress bars.
        unlabelled: Further texts for the teacher. Any that is in the test set is dropped.
        inputs: Further inputs of `fit_predictor`, such as `classes`, `rules` and `off_topic`.
            A refusal is scored as the off-topic label.

    Returns:
        The scores, the history, the predictions and the model.
    """
    from ..fitting.fit import fit_predictor  # Imports TensorFlow.

    expect_large_job()  # Otherwise the last digits would depend on what ran before.
    began = time.perf_counter()
    fitted = fit_predictor(
        split.train,
        split.validation,
        settings,
        vectors,
        watched=split.test if track_test else None,
        progress=progress,
        unlabelled=[*split.unlabelled, *unlabelled],
        tested=split.test.texts,
        corrections=split.corrections,
        **inputs,
    )
    seconds = time.perf_counter() - began
    predictor, test = fitted.predictor, split.test
    clean, scored = predictor.predict_proba(test.texts, test.rows), test.scored()
    truths = test.take(scored).labels

    described = {public_name(name): value for name, value in predictor.settings.to_dict().items()}
    described["widths"] = ",".join(map(str, settings.widths))
    run = {"dataset": split.dataset, "test_dataset": split.test_dataset, "fold": split.fold}
    summary = {
        "examples": len(scored),
        "train_examples": len(split.train),
        "best_epoch": fitted.best_epoch,
        "validation_accuracy": fitted.history[fitted.best_epoch - 1]["val_accuracy"],
        "gradient_norm": _gradient_norm(predictor, clean[scored], truths),
        "seconds": round(seconds, 2),
    }
    results, predictions = [], []
    for noise, alpha in noises:
        probabilities = clean
        if alpha:
            probabilities = noisy_probabilities(predictor, test.texts, noise, alpha, settings.seed)
        decided, confidence = predictor.decide(test.texts, probabilities), probabilities.max(axis=1)
        level = {"noise": getattr(noise, "__name__", str(noise)), "alpha": alpha}
        scores = overall_scores(truths, [decided[i] for i in scored])
        scores["confidence"] = float(confidence[scored].mean())
        results.append({**run, **described, **level, **scores, **summary})
        answers = {
            **test.places(),
            "label": test.labels,
            "prediction": decided,
            "confidence": confidence.round(4),
            "scored": np.isin(np.arange(len(test)), scored),
        }
        predictions.append(pd.DataFrame({"fold": split.fold, **level, **answers}))
    trial = Trial(split, predictor, fitted.teacher, fitted.as_cascade)
    return Outcome(
        pd.DataFrame(results), pd.DataFrame(fitted.history), pd.concat(predictions), trial
    )


def noisy_probabilities(
    predictor: Predictor, texts: Sequence[str], noise: Noise, alpha: float, seed: int
) -> np.ndarray:
    """Return class probabilities for `texts` under a noise on the text or on the word vectors."""
    if not acts_on_vectors(noise):
        return predictor.predict_proba(apply_noise(noise, texts, alpha, seed))
    table = predictor.network.word_vectors()
    deviation, dimension = alpha * table[len(RESERVED) :].std(), table.shape[1]
    logits, texts = [], predictor.kept(texts)
    for start in range(0, len(texts), 128):
        batch = texts[start : start + 128]
        ids, offsets, _ = predictor.tokenizer.encode(batch)
        is_word = codes.starts_word(ids) if predictor.tokenizer.mixes else np.ones(len(ids), bool)
        lengths = np.diff(np.concatenate([[0], np.cumsum(is_word)])[offsets])
        draws = [
            _generator(text, seed).standard_normal((length, dimension), np.float32)
            for text, length in zip(batch, lengths, strict=True)
        ]
        logits.append(predictor.network.logits(ids, offsets, deviation * np.concatenate(draws)))
    return predictor.task.probabilities(predictor.final_logits(texts, np.concatenate(logits)))


def _generator(text: str, seed: int) -> np.random.Generator:
    digest = hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).digest()
    return np.random.default_rng([seed, int.from_bytes(digest)])


def _gradient_norm(predictor: Predictor, probabilities: np.ndarray, labels: list[Any]) -> float:
    """Return the mean of ‖∂L/∂h‖₂, which for a linear head W is ‖W(p − y)‖₂."""
    errors = predictor.task.loss_gradient(probabilities, predictor.task.targets(labels))
    return float(np.linalg.norm(errors @ predictor.network.weights()["head"].T, axis=1).mean())
