"""Audits four kinds of classifier on the same 300 SST test sentences, under every noise.

They are our default for users' data, TF-IDF, model2vec and a DistilBERT fine-tuned on SST-2.
It resumes, a model and a noise at a time, in audit_comparison.csv. It needs WordNet, the extra
`misspellings` and experiments/requirements.txt. experiments.audit_comparison_report publishes it.
"""

import argparse
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from experiments import peers, resumable
from robust_repr import TextClassifier, audit
from robust_repr.data.examples import Examples, Split
from robust_repr.noise import NOISES, check_noise

ALPHA = 0.3
SENTENCES = 300
DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
MODEL2VEC_TEACHER = "sentence-transformers/all-MiniLM-L6-v2"
MODELS = ("robust_repr", "TF-IDF", "model2vec", "DistilBERT")
COLUMNS = ["alpha", "accuracy", "accuracy_low", "accuracy_high", "drop", "drop_low", "drop_high"]

Scorer = Callable[[list[str]], np.ndarray]  # From texts to P(negative) and P(positive).


def ours(split: Split, saved: str | None) -> Scorer:
    if saved:
        return TextClassifier.load(saved).predict_proba
    from robust_repr.evaluation.experiment import run_experiment
    from robust_repr.recipes import resolve_settings

    outcome = run_experiment(split, resolve_settings("robust"), [("mask", 0.0)])
    return outcome.predictor.predict_proba


def model2vec(split: Split) -> Scorer:
    """Static vectors distilled from MiniLM, with logistic regression tuned on validation data."""
    from model2vec.distill import distill

    encode = distill(MODEL2VEC_TEACHER, device="cpu").encode
    train, validation = encode(split.train.texts), encode(split.validation.texts)
    heads = (
        LogisticRegression(C=strength, max_iter=1000).fit(train, split.train.labels)
        for strength in (0.3, 1, 3, 10, 30, 100)
    )
    head = max(heads, key=lambda head: head.score(validation, split.validation.labels))
    return lambda texts: head.predict_proba(encode(texts))


def distilbert() -> Scorer:
    from transformers import pipeline

    classify = pipeline("text-classification", DISTILBERT, device="cpu")

    def score(texts: list[str]) -> np.ndarray:
        answers = classify(texts, batch_size=16)
        sure = np.array([answer["score"] for answer in answers])
        positive = np.where([answer["label"] == "POSITIVE" for answer in answers], sure, 1 - sure)
        return np.column_stack([1 - positive, positive])

    return score


def remembering(score: Scorer) -> Scorer:
    """Scores each text once, in order of length so that batches need little padding."""
    known: dict[str, np.ndarray] = {}

    def remembered(texts: list[str]) -> np.ndarray:
        if new := sorted(sorted(set(texts) - set(known)), key=len):
            known.update(zip(new, score(new), strict=True))
        return np.array([known[text] for text in texts])

    return remembered


def audited(model: Callable[[], Scorer], test: Examples, noise: str) -> pd.DataFrame:
    noises = ["mask" if noise == "clean" else noise]  # Every audit has a row for clean text.
    classes = sorted(set(test.labels))
    report = audit(
        model(), test.texts, test.labels, noises=noises, alphas=[ALPHA], attacks=[], classes=classes
    )
    return report.table.loc[report.table["noise"] == noise, COLUMNS]


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--saved", help="our model, from run --dataset=sst --recipe=robust")
    options = resumable.parse(parser, argv)
    split = resumable.sst(options.quick)
    chosen = np.random.default_rng(0).permutation(len(split.test))[:SENTENCES]
    test = split.test.take(sorted(chosen.tolist()))
    noises = ["leet"] if options.quick else list(NOISES)
    for noise in noises:
        check_noise(noise)
    makers: dict[str, Callable[[], Any]] = {
        "robust_repr": lambda: ours(split, options.saved),
        "TF-IDF": lambda: peers.train_tfidf(split, quick=options.quick).predict_proba,
        "model2vec": lambda: model2vec(split),
        "DistilBERT": distilbert,
    }

    @functools.cache
    def made(name: str) -> Scorer:
        return remembering(makers[name]())

    for name in options.models:
        for noise in ["clean", *noises]:
            run = functools.partial(audited, functools.partial(made, name), test, noise)
            key = {"model": name, "noise": noise}
            resumable.once(options.output_dir / "audit_comparison.csv", key, run)


if __name__ == "__main__":
    main()
