"""The table that the paper left out: Gaussian noise on the word vectors, on SST and CR.

It takes Table 1's runs of the two data sets, and trains only those that table1.csv lacks.
gaussian.csv gets the means and the paired differences from the baseline.
"""

from collections.abc import Sequence

from experiments.common import grid
from experiments.paper import table1
from robust_repr._core.output import write_csv
from robust_repr.evaluation.statistics import summarise


def main(argv: Sequence[str] | None = None) -> None:
    options = grid.options(__doc__, argv)
    runs = table1.plan(options, ("sst",) if options.quick else table1.WITH_GAUSSIAN)
    results = grid.finish("table1", runs, options).results
    noisy = results[results["noise"] == "gaussian"]
    table = summarise(noisy, ["beta", "lambda"], {"beta": 0, "lambda": 0})
    write_csv(options.output_dir / "gaussian.csv", table.round(4))


if __name__ == "__main__":
    main()
