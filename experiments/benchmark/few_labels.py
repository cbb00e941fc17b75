"""From no labels to a model that stays good: class names, a costly teacher, `suggest` and drift.

    python -m experiments.benchmark.few_labels

All but drift is on Banking77, whose true labels stand in for a person or an LLM. It fills a table
of docs/results/labelling.md.
"""

import random
import time
from typing import Any

import numpy as np

from experiments.benchmark import models
from experiments.common import datasets, resumable
from robust_repr import TextClassifier, suggest
from robust_repr.data.corpora import load_splits
from robust_repr.data.examples import Examples
from robust_repr.inference.drift import DriftMonitor

SHOTS, MORE, QUERIES, SAMPLE = 5, 385, 1000, 1000


def _banking() -> tuple[Examples, Examples]:
    split = datasets.load("banking77")
    return split.train + split.validation, split.test


def without_labels(seed: int, **settings: Any) -> dict[str, float]:
    rows, test = _banking()
    model = TextClassifier(random_state=seed, **settings)
    model.fit(rows.texts, classes=sorted(set(rows.labels)))
    return {"Accuracy": 100 * model.score(test.texts, test.labels)}


def from_a_function(seed: int) -> dict[str, float]:
    rows, _ = _banking()
    truth = dict(zip(rows.texts, rows.labels, strict=True))

    def true_labels(texts: list[str]) -> list[str]:
        return [truth[text] for text in texts]

    return without_labels(seed, teacher=true_labels, teacher_queries=QUERIES)


def suggested(seed: int) -> dict[str, float]:
    """Five rows a class, and then more: at random, or as `suggest` lists them."""
    (rows, test), chance = _banking(), random.Random(seed)
    order, labels = chance.sample(range(len(rows)), len(rows)), [None] * len(rows)
    for label in set(rows.labels):
        for i in [i for i in order if rows.labels[i] == label][:SHOTS]:
            labels[i] = label
    first, rest = ([i for i in order if (labels[i] is None) == blank] for blank in (False, True))
    began = time.process_time()
    listed = suggest(rows.texts, labels, MORE, seed=seed).index.tolist()
    print(f"suggest took {time.process_time() - began:.0f} s of one core")
    scores = []
    for chosen in (rest[:MORE], listed):
        known = rows.take(first + chosen)
        model = TextClassifier(model="encoder", random_state=seed).fit(known.texts, known.labels)
        scores.append(100 * model.score(test.texts, test.labels))
    return {
        f"Accuracy with {MORE} more at random": scores[0],
        f"With {MORE} suggested": scores[1],
        "Gain": scores[1] - scores[0],
    }


def flagged(task: str, seed: int) -> dict[str, float]:
    """For each kind of text, the share of 20 samples that a task's default model flags."""
    profile, chance = models.trained(task).predictor_.abstention.profile, random.Random(seed)
    kinds = {"Its own test part": datasets.load(task).test.texts}
    if task == "sst":
        kinds["Banking77"] = _banking()[1].texts
        kinds["Tweets"] = datasets.tweet_stream()
        [cr] = load_splits("cr", folds=1)
        kinds["CR"] = (cr.train + cr.validation + cr.test).texts
    else:
        kinds["Text messages"] = datasets.spam().texts

    def is_flagged(texts: list[str]) -> bool:
        monitor = DriftMonitor(profile)
        monitor.add(chance.sample(texts, SAMPLE))
        return monitor.has_drifted()

    return {
        kind: 100 * np.mean([is_flagged(texts) for _ in range(20)]) for kind, texts in kinds.items()
    }


CASES: resumable.Cases = {
    "Samples flagged by a model of SST": (lambda seed: flagged("sst", seed), 1),
    "By one of ten-shot Banking77": (lambda seed: flagged("banking77-10", seed), 1),
    "Five rows a class, `--model=encoder`": (suggested, 3),
    "Class names and 10,003 unlabelled texts": (without_labels, 1),
    f"The same, and a function that labels {QUERIES:,}": (from_a_function, 1),
}

if __name__ == "__main__":
    resumable.run_cases(CASES, "few_labels", "docs/results/labelling.md", __doc__)
