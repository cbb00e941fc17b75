"""Variations that might support the paper's claims, or explain its figures.

  penalty    the authors' own penalty, on Table 1's runs of SST and half those of MR
  schedule   their slow schedule (Adam at 1e-4), on a few of those runs and from MR to CR
  sst3       three-class SST, which the paper says it used
  prior      how much of the loss from MR to CR comes from CR's larger share of positives

Each writes best_chance_PART.csv. The bias of choosing the epoch on test data needs no runs of its
own: it is read from the histories of Tables 1 and 2.
"""

import argparse
from collections.abc import Sequence

import numpy as np
import pandas as pd

from experiments.common import grid
from robust_repr import runtime
from robust_repr._core.output import write_csv

AUTHORS = [{"penalty": "authors", "lambda_": 0.01, "beta": beta} for beta in (0.0, 0.5)]
SLOW = {"learning_rate": 1e-4, "epochs": 60, "patience": 5}


def main(argv: Sequence[str] | None = None) -> None:
    flags = grid.parser(__doc__)
    flags.add_argument("--parts", nargs="+", choices=("penalty", "schedule", "sst3", "prior"))
    options = grid.options(flags, argv)
    slow = [SLOW, SLOW | AUTHORS[-1]]
    clean = [("mask", 0.0)]
    parts = {
        "penalty": grid.runs(options, "sst", AUTHORS, seeds=5),
        "schedule": grid.runs(options, "sst", slow, seeds=2, track_test=True),
        "sst3": grid.runs(options, "sst3", [{}], seeds=3),
    }
    if options.quick:
        parts = {part: runs[-1:] for part, runs in parts.items()}
    else:
        parts["penalty"] += grid.runs(options, "mr", AUTHORS, folds=5)
        parts["schedule"] += grid.runs(options, "mr", slow, folds=2, track_test=True)
        parts["schedule"] += grid.runs(
            options, "mr", slow, test_dataset="cr", seeds=2, noises=clean, track_test=True
        )
    for part in options.parts or (*parts, "prior"):
        if part == "prior":
            write_csv(options.output_dir / "best_chance_prior.csv", prior(options).round(2))
        else:
            grid.run(f"best_chance_{part}", parts[part], options)


def prior(options: argparse.Namespace) -> pd.DataFrame:
    """Retrain Table 2's baseline from MR to CR, and measure the effect of CR's class balance.

    `accuracy_at_true_share` moves the threshold until as many texts are called positive as are.
    That uses the test labels, so it is a diagnosis and not a score.
    """
    runtime.configure(threads=1)
    from robust_repr.evaluation.experiment import run_experiment, vectors_for

    runs = grid.runs(options, "mr", [{}], test_dataset="cr", seeds=1 if options.quick else 5)
    vectors = vectors_for([run.split for run in runs], runs[0].settings)
    rows = []
    for run in runs:
        predictor = run_experiment(run.split, run.settings, [("mask", 0.0)], vectors).predictor
        score = predictor.predict_proba(run.split.test.texts)[:, predictor.labels.index("positive")]
        truth = np.array(run.split.test.labels) == "positive"
        shares = {
            "true_positive_share": truth,
            "predicted_positive_share": score > 0.5,
            "accuracy": (score > 0.5) == truth,
            "positive_recall": score[truth] > 0.5,
            "negative_recall": score[~truth] <= 0.5,
            "accuracy_at_true_share": (score > np.quantile(score, 1 - truth.mean())) == truth,
        }
        rows.append({"seed": run.settings.seed} | {k: 100 * v.mean() for k, v in shares.items()})
    return pd.DataFrame(rows)


if __name__ == "__main__":
    main()
