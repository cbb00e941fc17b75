"""Figure 1: accuracy against training time on SST, with dropout and the regulariser on and off.

Every run lasts 12 epochs, with no early stop. Times are only worth comparing on an idle machine.
"""

from collections.abc import Sequence

from experiments.common import grid

EPOCHS = 12


def main(argv: Sequence[str] | None = None) -> None:
    options = grid.options(__doc__, argv)
    settings = [{**entry, "epochs": EPOCHS, "patience": EPOCHS} for entry in grid.ON_AND_OFF]
    runs = grid.runs(options, "sst", settings, noises=[("mask", 0.0)], track_test=True)
    grid.run("figure1", runs, options)


if __name__ == "__main__":
    main()
