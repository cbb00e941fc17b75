"""Audits four kinds of classifier on the same 300 SST test sentences, under every noise.

They are our default for users' data, TF-IDF, model2vec and a DistilBERT fine-tuned on SST-2.
It resumes, a model and a noise at a time, in audit_comparison.csv, and then publishes what that
holds. It needs WordNet, the extras `misspellings` and `plot`, and experiments/requirements.txt.
"""

import argparse
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from experiments.audit import comparison_report
from experiments.benchmark import models
from experiments.common import datasets, peers, resumable
from robust_repr import audit
from robust_repr._core.output import write_csv
from robust_repr.data.examples import Examples, Split
from robust_repr.noise import NOISES, Noise, apply_noise, check_noise, misspelling_from

ALPHA = 0.3
SENTENCES = 300
DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
MODEL2VEC_TEACHER = "sentence-transformers/all-MiniLM-L6-v2"
COLUMNS = ["alpha", "accuracy", "accuracy_low", "accuracy_high", "drop", "drop_low", "drop_high"]

Scorer = Callable[[list[str]], np.ndarray]  # From texts to P(negative) and P(positive).


def ours(split: Split, quick: bool) -> Scorer:
    return models.trained("sst", 0).predict_proba


def tfidf(split: Split, quick: bool) -> Scorer:
    return peers.train_tfidf(split, quick=quick).predict_proba


def model2vec(split: Split, quick: bool) -> Scorer:
    """Train model2vec's classifier on static vectors distilled from MiniLM."""
    from model2vec.distill import distill
    from model2vec.train import StaticModelForClassification

    vectors = distill(MODEL2VEC_TEACHER, device="cpu")
    model = StaticModelForClassification.from_static_model(model=vectors)
    validation = {"X_val": split.validation.texts, "y_val": split.validation.labels}
    return model.fit(
        split.train.texts, split.train.labels, device="cpu", **validation
    ).predict_proba


def distilbert(split: Split, quick: bool) -> Scorer:
    from transformers import pipeline

    classify = pipeline("text-classification", DISTILBERT, device="cpu")

    def score(texts: list[str]) -> np.ndarray:
        answers = classify(texts, batch_size=16)
        sure = np.array([answer["score"] for answer in answers])
        positive = np.where([answer["label"] == "POSITIVE" for answer in answers], sure, 1 - sure)
        return np.column_stack([1 - positive, positive])

    return score


MODELS = {"robust_repr": ours, "TF-IDF": tfidf, "model2vec": model2vec, "DistilBERT": distilbert}


def remembering(score: Scorer) -> Scorer:
    """Wrap a scorer so that it scores each text once, in order of length to reduce padding."""
    known: dict[str, np.ndarray] = {}

    def remembered(texts: list[str]) -> np.ndarray:
        if new := sorted(sorted(set(texts) - set(known)), key=len):
            known.update(zip(new, score(new), strict=True))
        return np.array([known[text] for text in texts])

    return remembered


def audited(model: Callable[[], Scorer], test: Examples, noise: Noise | None) -> pd.DataFrame:
    """Return the audit's row for a noise, or for clean text. `right` has a y or n for each text."""
    classes = sorted(set(test.labels))
    options: dict[str, Any] = {
        "noises": [noise or "mask"],
        "alphas": [ALPHA],
        "attacks": [],
        "classes": classes,
    }
    clean, noisy = audit(model(), test.texts, test.labels, **options).table[COLUMNS].to_numpy()
    texts = apply_noise(noise, test.texts, ALPHA) if noise else test.texts
    right = np.array(classes)[model()(texts).argmax(axis=1)] == test.labels
    row = pd.DataFrame([noisy if noise else clean], columns=COLUMNS)
    return row.assign(right="".join(np.where(right, "y", "n")))


def forget(path: Path, models: Sequence[str]) -> None:
    if path.exists():
        write_csv(path, pd.read_csv(path).query("model not in @models"))


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--again", action="store_true", help="Replace these models' results.")
    options = resumable.parse(parser, argv)
    split = resumable.sst(options.quick)
    chosen = np.random.default_rng(0).permutation(len(split.test))[:SENTENCES]
    test = split.test.take(sorted(chosen.tolist()))
    noises = {name: check_noise(name) for name in (["leet"] if options.quick else NOISES)}
    noises["toefl_spell"] = misspelling_from(datasets.toefl_pairs())

    @functools.cache
    def made(name: str) -> Scorer:
        return remembering(MODELS[name](split, options.quick))

    path = options.output_dir / "audit_comparison.csv"
    if options.again:
        forget(path, options.models)
    for model in options.models:
        for name, noise in {"clean": None, **noises}.items():
            run = functools.partial(audited, functools.partial(made, model), test, noise)
            resumable.once(path, {"model": model, "noise": name}, run)
    if not options.quick:
        comparison_report.publish_all(pd.read_csv(path))


if __name__ == "__main__":
    main()
