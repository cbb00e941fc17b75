"""The robust recipe on the splits and seeds of Tables 1 and 2, and its ablation on SST."""

from collections.abc import Sequence
from typing import Any

from experiments import grid
from experiments.table1 import TYPOS
from robust_repr.evaluation.sweep.plan import MASKING

ROBUST = {"recipe": "robust"}
ABLATION: dict[str, dict[str, Any]] = {
    "The recipe": {},
    "without naive Bayes": {"naive_bayes": 0.0},
    "without refitting": {"refit": False},
    "without word recovery": {"recover_words": False},
    "without blending": {"blend_typos": False},
    "without Unicode folding": {"fold_unicode": False},
    "without calibration": {"calibrate": False},
    "with the paper's regulariser (λ = 0.01)": {"lambda_": 0.01},
}
ABLATION_NOISES = [("mask", 0.0), ("mask", 0.3), ("inner_typo", 1.0), ("lookalike", 0.3)]


def main(argv: Sequence[str] | None = None) -> None:
    flags = grid.parser(__doc__)
    parts = ["tables", "ablation"]
    flags.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options = grid.options(flags, argv)
    if "tables" in options.parts:
        runs = []
        for dataset in ("sst",) if options.quick else ("sst", "cr", "mr", "subj"):
            seeds = 5 if dataset == "sst" else 1
            runs += grid.runs(options, dataset, [ROBUST], seeds=seeds, noises=[*MASKING, *TYPOS])
        for source, target in () if options.quick else (("mr", "cr"), ("cr", "mr")):
            clean = [("mask", 0.0)]
            runs += grid.runs(options, source, [ROBUST], test_dataset=target, seeds=5, noises=clean)
        grid.run("robust", runs, options)
    if "ablation" in options.parts:
        variants = [ROBUST | change for change in ABLATION.values()][: 2 if options.quick else None]
        runs = grid.runs(options, "sst", variants, seeds=3, noises=ABLATION_NOISES)
        grid.run("robust_ablation", runs, options)


if __name__ == "__main__":
    main()
