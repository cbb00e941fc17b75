"""Measures abstaining, refusing off-topic texts and finding wrong labels. Fills docs/your-data.md.

The models are those of `experiments.benchmark.models`, which trains any that it has not stored.
Each threshold comes from held-out training rows; the test parts only score it.
"""

import argparse
import functools
import random
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from experiments.common import datasets, publish, resumable
from robust_repr import TextClassifier
from robust_repr.data.examples import Examples
from robust_repr.evaluation.labelling import find_suspects
from robust_repr.recipes import resolve_settings

PRECISION = 95
ROWS_A_CLASS, CHANGED = 20, 0.05

# For each study, its task and how many seeds it runs.
STUDIES = {
    "ten-shot": ("banking77-10", 3),
    "full": ("banking77", 1),
    "off-topic": ("clinc150", 1),
    "suspects": ("banking77", 3),
}
_MEASURES = {
    "precision": f"Precision of `--precision={PRECISION}`",
    "answered": "Share that it answers",
    "answerable": f"Share that can be answered at a true {PRECISION}%",
    "on_topic_accuracy": "Accuracy on in-scope queries, a refusal being wrong",
    "off_topic_recall": "Out-of-scope queries refused",
    "found": "Changed labels in a list of `suspects` as long as their number",
}


def abstaining(model: TextClassifier, test: Examples) -> dict[str, float]:
    """`answerable` takes its threshold from the test part, so it is a bound and not a promise."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of too few rows to promise; here we see what came of it.
        answers = model.predict(test.texts, precision=PRECISION)
    truths = np.array(test.labels, object)
    given = np.array([answer is not None for answer in answers])
    probabilities = model.predict_proba(test.texts)
    right = model.classes_[probabilities.argmax(axis=1)] == truths
    surest_first = right[np.argsort(-probabilities.max(axis=1), kind="stable")]
    counts = np.arange(1, len(test) + 1)
    precise = 100 * np.cumsum(surest_first) >= PRECISION * counts
    return {
        "precision": 100 * np.mean(answers[given] == truths[given]),
        "answered": 100 * given.mean(),
        "answerable": 100 * counts[precise].max(initial=0) / len(test),
    }


def refusing(model: TextClassifier, test: Examples) -> dict[str, float]:
    truths = np.array(test.labels, object)
    right, off_topic = model.predict(test.texts) == truths, truths == model.off_topic
    return {
        "on_topic_accuracy": 100 * right[~off_topic].mean(),
        "off_topic_recall": 100 * right[off_topic].mean(),
    }


def with_changed_labels(examples: Examples, seed: int) -> tuple[Examples, set[int]]:
    """A few rows of each class, some of them given another label, and the `rows` of those."""
    rng, classes = random.Random(seed), sorted(set(examples.labels))
    order = rng.sample(range(len(examples)), len(examples))
    by_class = ([i for i in order if examples.labels[i] == label] for label in classes)
    sample = examples.take(i for rows in by_class for i in rows[:ROWS_A_CLASS])
    changed = rng.sample(range(len(sample)), round(CHANGED * len(sample)))
    for i in changed:
        sample.labels[i] = rng.choice([label for label in classes if label != sample.labels[i]])
    return sample, {sample.rows[i] for i in changed}


def suspecting(examples: Examples, seed: int) -> dict[str, float]:
    sample, changed = with_changed_labels(examples, seed)
    listed = find_suspects(sample, resolve_settings("robust"))["row"][: len(changed)]
    return {"found": 100 * len(changed & set(listed)) / len(changed)}


def run(study: str, seed: int) -> pd.DataFrame:
    task, _ = STUDIES[study]
    split = datasets.load(task, seed)
    if study == "suspects":
        found = suspecting(split.train, seed)
    else:
        from experiments.benchmark.models import trained

        found = (refusing if study == "off-topic" else abstaining)(trained(task, seed), split.test)
    return pd.DataFrame({"measure": list(found), "value": list(found.values())})


def report(results: pd.DataFrame) -> str:
    rows = []
    for study, (task, _) in STUDIES.items():
        title = datasets.TITLES[task]
        if study == "suspects":
            title += f", {ROWS_A_CLASS} rows a class, {CHANGED:.0%} of labels changed at random"
        for measure, values in results[results.study == study].groupby("measure", sort=False).value:
            spread = f" ({values.min():.1f} to {values.max():.1f})" if len(values) > 1 else ""
            rows.append([title, _MEASURES[measure], f"{values.mean():.1f}{spread}", len(values)])
            title = ""
    columns = ["Task", "Measure", "Mean (range), %", "Seeds"]
    return publish.markdown_table(pd.DataFrame(rows, columns=columns))


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=STUDIES, help="One study (repeatable).")
    parser.add_argument("--output_dir", type=Path, help="Write here, and leave the docs alone.")
    options = parser.parse_args(argv)
    path = (options.output_dir or publish.RESULTS) / "decisions.csv"
    for study in options.only or STUDIES:
        for seed in range(STUDIES[study][1]):
            key = {"study": study, "seed": seed}
            resumable.once(path, key, functools.partial(run, study, seed))
    print(markdown := report(pd.read_csv(path)))
    if not options.output_dir:
        publish.fill("docs/your-data.md", "decisions", markdown)


if __name__ == "__main__":
    main()
