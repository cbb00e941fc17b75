"""One experiment: train on a split, then test under each noise."""

import hashlib
import time
from collections.abc import Mapping, Sequence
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
from ..text.spelling.compiling import expect_large_job
from ..vectors import Vectors
from .scores import overall_scores


@dataclass(frozen=True)
class Outcome:
    results: pd.DataFrame  # A row for each noise and level.
    history: pd.DataFrame  # A row for each epoch.
    predictions: pd.DataFrame  # A row for each noise, level and test example.
    predictor: Predictor
    teacher: Any = None  # If there was one: its `name` and `predict_proba`.
    cascade: Predictor | None = None  # What `model=cascade` would have given, where that is known.


def vectors_for(
    splits: Sequence[Split], settings: Settings, unlabelled: Sequence[str] = ()
) -> Vectors | None:
    """Load once the vectors that any of these splits needs. Each run takes only its own."""
    texts = (text for split in splits for text in (*split.train.texts, *split.validation.texts))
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
    off_topic: Any = None,
    classes: Mapping[Any, str] | None = None,
) -> Outcome:
    """Train one model and test it.

    Args:
        split: The data.
        settings: How to train.
        noises: Each noise to test under, with its level.
        vectors: Word vectors that are already loaded.
        track_test: Whether to add each epoch's test accuracy to the history. It chooses nothing.
        progress: Whether to show notes and progress bars.
        unlabelled: Further texts for the teacher. Any that is in the test part is dropped.
        off_topic: The label of texts that should be refused. A refusal is scored as that label.
        classes: Classes with their descriptions.

    Returns:
        The scores, the history, the predictions and the model.
    """
    from ..fitting.fit import fit_predictor  # Imports TensorFlow.

    expect_large_job()  # Or the last digits would depend on what this process has done before.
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
        off_topic=off_topic,
        classes=classes,
    )
    seconds = time.perf_counter() - began
    predictor, test = fitted.predictor, split.test
    clean = predictor.predict_proba(test.texts, test.rows)

    described = {public_name(name): value for name, value in predictor.settings.to_dict().items()}
    described["widths"] = ",".join(map(str, settings.widths))
    run = {"dataset": split.dataset, "test_dataset": split.test_dataset, "fold": split.fold}
    summary = {
        "examples": len(test),
        "train_examples": len(split.train),
        "best_epoch": fitted.best_epoch,
        "validation_accuracy": fitted.history[fitted.best_epoch - 1]["val_accuracy"],
        "gradient_norm": _gradient_norm(predictor, clean, test.labels),
        "seconds": round(seconds, 2),
    }
    results, predictions = [], []
    for noise, alpha in noises:
        probabilities = clean
        if alpha:
            probabilities = noisy_probabilities(predictor, test.texts, noise, alpha, settings.seed)
        decided, confidence = predictor.decide(test.texts, probabilities), probabilities.max(axis=1)
        level = {"noise": getattr(noise, "__name__", str(noise)), "alpha": alpha}
        scores = {**overall_scores(test.labels, decided), "confidence": float(confidence.mean())}
        results.append({**run, **described, **level, **scores, **summary})
        answers = {
            **test.places(),
            "label": test.labels,
            "prediction": decided,
            "confidence": confidence.round(4),
        }
        predictions.append(pd.DataFrame({"fold": split.fold, **level, **answers}))
    history = pd.DataFrame(fitted.history)
    return Outcome(
        pd.DataFrame(results),
        history,
        pd.concat(predictions),
        predictor,
        fitted.teacher,
        fitted.cascade,
    )


def noisy_probabilities(
    predictor: Predictor, texts: Sequence[str], noise: Noise, alpha: float, seed: int
) -> np.ndarray:
    """The probabilities of `texts` under a noise on the text or on the word vectors."""
    if not acts_on_vectors(noise):
        return predictor.predict_proba(apply_noise(noise, texts, alpha, seed))
    table = predictor.network.word_vectors()
    deviation, dimension = alpha * table[len(RESERVED) :].std(), table.shape[1]
    logits = []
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
    return predictor.task.probabilities(predictor.with_second_stage(texts, np.concatenate(logits)))


def _generator(text: str, seed: int) -> np.random.Generator:
    digest = hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).digest()
    return np.random.default_rng([seed, int.from_bytes(digest)])


def _gradient_norm(predictor: Predictor, probabilities: np.ndarray, labels: list[Any]) -> float:
    """The mean of ‖∂L/∂h‖₂, which for a linear head W is ‖W(p − y)‖₂."""
    errors = predictor.task.loss_gradient(probabilities, predictor.task.targets(labels))
    return float(np.linalg.norm(errors @ predictor.network.weights()["head"].T, axis=1).mean())
