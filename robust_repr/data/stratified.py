"""The random, stratified splits of the benchmark corpora. Published results depend on them."""

import random
from typing import Any

from robust_repr.data.examples import Examples

TEST = 0.2
VALIDATION = 0.1


def stratified_hold_out(examples: Examples, share: float, seed: int) -> tuple[Examples, Examples]:
    """(rest, held). A class gives its share rounded down, or up if its remainder is among the top.

    Every class keeps a row.
    """
    classes = _shuffled_classes(examples, seed)
    classes.sort(key=lambda rows: -(len(rows) * share % 1))
    lacking = round(len(examples) * share) - sum(int(len(each) * share) for each in classes)
    held = []
    for rows in classes:
        count = int(len(rows) * share)
        if lacking > 0 and count + 1 < len(rows):
            count, lacking = count + 1, lacking - 1
        held += rows[:count]
    return examples.parted(held)


def stratified_folds(examples: Examples, folds: int, seed: int) -> list[tuple[Examples, Examples]]:
    """(rest, held) for each fold."""
    dealt = [index for rows in _shuffled_classes(examples, seed) for index in rows]
    return [examples.parted(dealt[fold::folds]) for fold in range(folds)]


def _shuffled_classes(examples: Examples, seed: int) -> list[list[int]]:
    order = list(range(len(examples)))
    random.Random(int(seed)).shuffle(order)
    classes: dict[Any, list[int]] = {}
    for index in order:
        classes.setdefault(examples.labels[index], []).append(index)
    return list(classes.values())
