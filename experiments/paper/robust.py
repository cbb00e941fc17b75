"""The robust recipe on the vectors, folds and seeds of Tables 1 and 2.

The last run adds NLTK's `pros_cons` as unlabelled text, which it finds through NLTK_DATA.
"""

import argparse
import functools
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from experiments.common import corpus, datasets, grid, resumable
from experiments.paper.table1 import TYPOS
from robust_repr import runtime
from robust_repr.data.corpora import load_splits
from robust_repr.evaluation.experiment import run_experiment
from robust_repr.evaluation.sweep.plan import MASKING
from robust_repr.recipes import resolve_settings

# With vectors from a folder `auto` downloads no encoder, so these are its candidates by name.
TEACHERS = "minilm+e5+tfidf"
RUNS = 3  # Folds of MR, Subj and CR, and seeds of SST.
TRANSFER_SEEDS = 2
CLEAN = [("mask", 0.0)]


def with_unlabelled_reviews(vectors: str) -> pd.DataFrame:
    """Train on MR and test on CR, adding unlabelled product reviews that do not overlap CR."""
    (split,) = load_splits("mr", test_dataset="cr")
    reviews = list(corpus.nltk_texts(datasets.nltk_data(), ["pros_cons"]))
    kept = list(corpus.without(reviews, split.test.texts))
    runtime.configure(threads=1)
    settings = resolve_settings("robust", vectors=vectors, teacher=TEACHERS)
    results = run_experiment(split, settings, CLEAN, unlabelled=kept, progress=True).results
    counts = {"reviews": len(reviews), "overlapping": len(reviews) - len(kept)}
    return results[["dataset", "test_dataset", "accuracy", "examples"]].assign(**counts)


def tables(options: argparse.Namespace) -> None:
    robust = [{"recipe": "robust", "teacher": "tfidf" if options.quick else TEACHERS}]
    noises = [*MASKING, *TYPOS]
    runs = grid.runs(options, "sst", robust, seeds=RUNS, noises=noises)
    if not options.quick:
        for dataset in ("mr", "cr", "subj"):
            runs += grid.runs(options, dataset, robust, folds=RUNS, noises=noises)
        for source, target in (("mr", "cr"), ("cr", "mr")):
            transfer = {"test_dataset": target, "seeds": TRANSFER_SEEDS, "noises": CLEAN}
            runs += grid.runs(options, source, robust, **transfer)
    grid.run("robust", runs, options)


def main(argv: Sequence[str] | None = None) -> None:
    options = grid.options(__doc__, argv)
    tables(options)
    if not options.quick:
        key = {
            "unlabelled": "pros_cons",
            "vectors": Path(options.vectors).resolve().name,
            "seed": 0,
        }
        run = functools.partial(with_unlabelled_reviews, options.vectors)
        resumable.once(options.output_dir / "robust_unlabelled.csv", key, run)


if __name__ == "__main__":
    main()
