"""Measures the remedies that the audit's report names, on ten-shot Banking77.

It audits TF-IDF, our default model, and our model without sentence selection, under each noise
that has a remedy or adds text. It writes audit_remedies.csv.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from experiments.benchmark import models
from experiments.common import datasets, peers, publish, resumable
from robust_repr import audit
from robust_repr.auditing.findings import worst_levels
from robust_repr.inference.model_file import load_predictor
from robust_repr.noise.registry import REGISTRY, names

TASK = "banking77-10"
NOISES = [name for name in names("noise") if REGISTRY[name].defence or REGISTRY[name].per_text]


def measure(model_file: Path | None, quick: bool) -> pd.DataFrame:
    """Return each model's accuracy on clean text, and at each noise's most harmful level."""
    split = datasets.load(TASK)
    test = split.test.take(range(0, len(split.test), 100 if quick else 3))
    ours = load_predictor(model_file or models.model_file(TASK))
    compared = {
        "TF-IDF": peers.train_tfidf(split, quick=quick),
        "robust_repr, `--noselect`": ours.reading_whole(),
        "robust_repr": ours,
    }
    table = audit(compared, test.texts, test.labels, noises=NOISES, attacks=[]).table
    rows = pd.concat([table[table["noise"] == "clean"], worst_levels(table)])
    return rows[
        ["model", "noise", "alpha", "examples", "accuracy", "drop", "drop_low", "drop_high"]
    ]


def markdown(results: pd.DataFrame) -> str:
    """Return a table of accuracies, with each loss and half its 95% interval in brackets."""
    lines = {name: {"Noise": f"`{name}`"} for name in ["clean", *NOISES]}
    lines["clean"]["Noise"] = "Clean"
    for row in results.itertuples():
        loss = f" ({row.drop:.1f} ± {(row.drop_high - row.drop_low) / 2:.1f})"
        lines[row.noise][row.model] = f"{row.accuracy:.1f}" + loss * (row.noise != "clean")
    return publish.markdown_table(pd.DataFrame(lines.values()))


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="A saved model. By default, one is trained.")
    options = resumable.parse(parser, argv)
    path = options.output_dir / "audit_remedies.csv"
    results = resumable.once(path, {"task": TASK}, lambda: measure(options.model, options.quick))
    print(markdown(results))
    if options.output_dir == publish.RESULTS:
        publish.fill("docs/results/audit.md", "audit_remedies", markdown(results))


if __name__ == "__main__":
    main()
