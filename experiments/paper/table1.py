"""Table 1: nine settings on MR, Subj and CR (10 folds) and SST (5 seeds), under word masking.

Training is the costly part, so the same models are also scored with typos, with Gaussian noise
on the word vectors (SST and CR), and on the test set after every epoch, which is only recorded.
"""

import argparse
from collections.abc import Sequence

from experiments.common import grid
from robust_repr.evaluation.sweep.plan import MASKING, Run

TYPOS = [("inner_typo", 0.3), ("inner_typo", 1.0)]
GAUSSIAN = [("gaussian", alpha) for alpha in (0.5, 1.0, 2.0)]
WITH_GAUSSIAN = ("sst", "cr")


def plan(options: argparse.Namespace, datasets: Sequence[str]) -> list[Run]:
    return [
        run
        for dataset in datasets
        for run in grid.runs(
            options,
            dataset,
            grid.ON_AND_OFF[::3] if options.quick else grid.PAPER_SETTINGS,
            seeds=5 if dataset == "sst" else 1,
            noises=[*MASKING, *TYPOS, *(GAUSSIAN if dataset in WITH_GAUSSIAN else [])],
            track_test=True,
        )
    ]


def main(argv: Sequence[str] | None = None) -> None:
    options = grid.options(__doc__, argv)
    datasets = ("sst",) if options.quick else ("sst", "cr", "mr", "subj")
    grid.run("table1", plan(options, datasets), options)


if __name__ == "__main__":
    main()
