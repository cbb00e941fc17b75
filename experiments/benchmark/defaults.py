"""Whether the defaults hold on awkward data: repeated rows, rare classes and files that grow.

    python -m experiments.benchmark.defaults

Each model is trained as a user's would be, through `TextClassifier` and the splitter that follows
content. It fills a table of docs/results/thresholds.md.
"""

import functools
import random
from typing import Any

import numpy as np
import pandas as pd

from experiments.common import datasets, resumable
from robust_repr import TextClassifier
from robust_repr.data.examples import Examples
from robust_repr.data.splits import split_examples
from robust_repr.evaluation.scores import class_scores

Figures = dict[str, float]


def repeated_rows(seed: int, **settings: Any) -> Figures:
    """Ten-shot Banking77 with each row three times, once with a reference number."""
    split, chance = datasets.load("banking77-10"), random.Random(seed)
    rows = split.train + split.validation
    referring = [f"{text} ref {chance.randrange(10_000, 100_000)}" for text in rows.texts]
    model = TextClassifier(random_state=seed, **settings)
    model.fit([*rows.texts, *rows.texts, *referring], 3 * rows.labels)
    answers = model.predict(split.test.texts, precision=95)
    given = pd.notna(answers)
    right = answers[given] == np.array(split.test.labels, object)[given]
    return {"Precision at `precision=95`": 100 * right.mean(), "Answered": 100 * given.mean()}


def few_spam(seed: int) -> Figures:
    """1,200 ordinary messages, and 12 of spam six times each, half with a reference number."""
    texts, chance = datasets.spam(), random.Random(seed)
    texts = texts.take(chance.sample(texts.distinct(), len(texts.distinct())))
    pairs = list(zip(texts.texts, texts.labels, strict=True))
    ham, spam = ([text for text, label in pairs if label == name] for name in ("ham", "spam"))
    copies = [text + f" ref {1000 + n}" * (n % 2) for text in spam[:12] for n in range(6)]
    labels = ["ham"] * 1200 + ["spam"] * len(copies)
    split = split_examples("spam", Examples(ham[:1200] + copies, labels, [*range(len(labels))]))
    known = split.train + split.validation
    model = TextClassifier(random_state=seed).fit(known.texts, known.labels)
    test = split.test.take(split.test.scored())
    interval = class_scores(test.labels, model.predict(test.texts), ["spam"]).iloc[0]
    return {
        "Recall's interval, low end": interval["recall_low"],
        "Its high end": interval["recall_high"],
        "Recall on new spam": 100 * np.mean(model.predict(spam[12:]) == "spam"),
    }


def balanced(seed: int) -> Figures:
    """950 positive and 50 negative rows of SST."""
    split, chance = datasets.load("sst"), random.Random(seed)
    chosen = []
    for label, count in (("positive", 950), ("negative", 50)):
        chosen += chance.sample([i for i, y in enumerate(split.train.labels) if y == label], count)
    rows = split.train.take(chosen)
    model = TextClassifier(class_weight="balanced", teacher="none", random_state=seed)
    right = model.fit(rows.texts, rows.labels).predict(split.test.texts) == split.test.labels
    return {"Balanced accuracy": 100 * pd.Series(right).groupby(split.test.labels).mean().mean()}


def growing(seed: int) -> Figures:
    """2,000 rows of Banking77, and then 400 more in another order."""
    rows, chance = datasets.load("banking77").train, random.Random(seed)
    chosen = chance.sample(range(len(rows)), 2400)
    before, after = (
        split_examples("rows", rows.take(each), seed=seed) for each in (chosen[:2000], chosen[::-1])
    )
    used = set((before.train + before.validation).rows)
    return {
        "New test rows that were trained on": 100 * np.mean([r in used for r in after.test.rows])
    }


CASES: resumable.Cases = {
    "Banking77, a fifth more rows": (growing, 5),
    "SST, 950 and 50 rows, `balanced`, no teacher": (balanced, 3),
    "Ten-shot Banking77, repeated, no teacher": (
        functools.partial(repeated_rows, teacher="none"),
        3,
    ),
    "The same, `--model=encoder`": (functools.partial(repeated_rows, model="encoder"), 3),
    "12 spam texts, repeated": (few_spam, 1),
}


if __name__ == "__main__":
    resumable.run_cases(CASES, "defaults", "docs/results/thresholds.md", __doc__)
