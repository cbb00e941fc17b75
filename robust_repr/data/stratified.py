"""The random, stratified splits of the benchmark corpora. Published results depend on them."""

import random
from typing import Any

from .examples import Examples

TEST = 0.2
VALIDATION = 0.1


def stratified_hold_out(examples: Examples, share: float, seed: int) -> tuple[Examples, Examples]:
    """Hold out a random `share` of each class, and return (rest, held out).

    A class's share is rounded down, or up if its remainder is among the largest. Every class keeps
    a training row.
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
    """Return (rest, held out) for each fold of a stratified cross-validation."""
    dealt = [index for rows in _shuffled_classes(examples, seed) for index in rows]
    return [examples.parted(dealt[fold::folds]) for fold in range(folds)]


def _shuffled_classes(examples: Examples, seed: int) -> list[list[int]]:
    order = list(range(len(examples)))
    random.Random(int(seed)).shuffle(order)
    classes: dict[Any, list[int]] = {}
    for index in order:
        classes.setdefault(examples.labels[index], []).append(index)
    return list(classes.values())
