"""Table 2: nine settings trained on MR and tested on CR, and the reverse, with 5 seeds."""

from collections.abc import Sequence

from experiments.common import grid


def main(argv: Sequence[str] | None = None) -> None:
    options = grid.options(__doc__, argv)
    runs = []
    for source, target in (("mr", "cr"), ("cr", "mr")):
        runs += grid.runs(
            options,
            source,
            grid.ON_AND_OFF[::3] if options.quick else grid.PAPER_SETTINGS,
            test_dataset=target,
            seeds=1 if options.quick else 5,
            noises=[("mask", 0.0)],
            track_test=True,
        )
    grid.run("table2", runs, options)


if __name__ == "__main__":
    main()
