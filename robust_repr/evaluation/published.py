"""The accuracies in Tables 1 and 2 of the paper.

published.csv holds the figures of Yitong Li, Trevor Cohn and Timothy Baldwin, "Learning Robust
Representations of Text", EMNLP 2016. They are the authors' measurements, not ours.
"""

import csv
import functools
from pathlib import Path

PUBLISHED = Path(__file__).with_name("published.csv")


def published_accuracy(
    dataset: str, test_dataset: str, beta: float, lambda_: float, alpha: float
) -> float | None:
    """The paper's accuracy in percent under word masking, or None if it has no such cell.

    >>> published_accuracy("mr", "mr", 0, 0, 0.3)
    76.5
    """
    return _cells().get((dataset, test_dataset, beta, lambda_, alpha))


@functools.cache
def _cells() -> dict[tuple[str, str, float, float, float], float]:
    with open(PUBLISHED, encoding="utf-8", newline="") as file:
        return {
            (
                row["dataset"],
                row["test_dataset"],
                float(row["beta"]),
                float(row["lambda"]),
                float(row["alpha"]),
            ): float(row["accuracy"])
            for row in csv.DictReader(file)
        }
