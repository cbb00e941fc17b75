"""Measures how many wrong labels `suspects` finds, for docs/results/labelling.md.

python -m experiments.benchmark.suspects
"""

import random

from experiments.common import datasets, resumable
from robust_repr.data.examples import Examples
from robust_repr.evaluation.labelling import find_suspects
from robust_repr.recipes import resolve_settings

ROWS_A_CLASS, CHANGED = 20, 0.05


def with_changed_labels(examples: Examples, seed: int) -> tuple[Examples, set[int]]:
    """Return a few rows of each class, some with another label, and the row numbers of those."""
    rng, classes = random.Random(seed), sorted(set(examples.labels))
    order = rng.sample(range(len(examples)), len(examples))
    by_class = ([i for i in order if examples.labels[i] == label] for label in classes)
    sample = examples.take(i for rows in by_class for i in rows[:ROWS_A_CLASS])
    changed = rng.sample(range(len(sample)), round(CHANGED * len(sample)))
    for i in changed:
        sample.labels[i] = rng.choice([label for label in classes if label != sample.labels[i]])
    return sample, {sample.rows[i] for i in changed}


def found(seed: int) -> dict[str, float]:
    """Return the share of the changed rows that are among equally many first suspects."""
    sample, changed = with_changed_labels(datasets.load("banking77", seed).train, seed)
    listed = find_suspects(sample, resolve_settings("robust"))["row"][: len(changed)]
    return {
        "Changed labels among the first suspects": 100 * len(changed & set(listed)) / len(changed)
    }


CASES: resumable.Cases = {
    f"Banking77, {ROWS_A_CLASS} rows a class, {CHANGED:.0%} of labels changed at random": (found, 3)
}

if __name__ == "__main__":
    resumable.run_cases(CASES, "suspects", "docs/results/labelling.md", __doc__)
