"""Measures accuracy on whole messages, on speech and on paraphrases, for us and for our peers.

    python -m experiments.benchmark.whole_messages

It resumes from whole_messages.csv, and fills docs/results/whole-messages.md and the README. The
surrounding text is the test part of `surroundings.py`, on which nothing was tuned.
"""

import argparse
import dataclasses
import functools
import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from experiments.benchmark import baselines, models
from experiments.benchmark.models import DEFAULT, NO_MISHEARING
from experiments.benchmark.surroundings import KINDS, small_talk, surrounded
from experiments.common import datasets, publish, resumable
from robust_repr import runtime
from robust_repr.data.examples import Examples

PAGE = "docs/results/whole-messages.md"
WHOLE = "Reading whole"
PEERS = "TF-IDF", "Frozen MiniLM", "Frozen e5"
NAMES = {DEFAULT: "Ours", WHOLE: "`--noselect`", NO_MISHEARING: "`--nomishear`"}
TEXTS = 1000  # The most test texts that are put into messages.
# For each task: its title, our variants, and their number of seeds.
TASKS = {
    "banking77-10": ("Ten-shot Banking77", (DEFAULT, WHOLE), 3),
    "sst>yelp": ("SST → Yelp", (DEFAULT, WHOLE), 2),
    "atis": ("ATIS, 1,200 typed rows", (DEFAULT, NO_MISHEARING), 3),
    "paraphrases": ("35 intents, 15 rows each", (DEFAULT,), 2),
}
HIDING = {"offensive-5000": "offensive", "spam": "spam"}
_CASE_TITLES = {
    "plain": "alone",
    "signature": "with a signature",
    "quoted": "with a quoted reply",
    "politeness": "with a greeting and a closing",
    "small_talk": "after small talk",
}


def cases(task: str) -> dict[str, Examples]:
    """Return the test sets of a task, by their titles."""
    test = datasets.load(task).test
    if task == "atis":
        heard = datasets.atis("test", heard=True)
        return {"typed": test, "heard": heard, "heard, unused training rows": unused_atis()}
    if task == "paraphrases":
        return {"usual wording": test, "paraphrased": datasets.human_paraphrases()}
    test = test.take(sorted(random.Random(0).sample(range(len(test)), TEXTS)))
    texts = {"plain": test.texts} | {k: surrounded(k, test.texts, "test", 0) for k in KINDS}
    found = {_CASE_TITLES[k]: Examples(each, test.labels, test.rows) for k, each in texts.items()}
    if task == "sst>yelp":
        del found[_CASE_TITLES["small_talk"]]  # Small talk has a sentiment of its own.
        found["rewritten to the opposite"] = datasets.yelp_sentences(rewritten=True)
    return found


def unused_atis() -> Examples:
    """Return, as they were heard, the training rows of ATIS that are not among our 1,200."""
    split, typed = datasets.load("atis"), datasets.atis("train")
    used = {*split.train.texts, *split.validation.texts}
    unused = [i for i, text in enumerate(typed.texts) if text not in used]
    return datasets.atis("train", heard=True).take(unused)


def hidden(task: str) -> dict[str, Examples]:
    """Return unwanted texts in places that selection might skip, and harmless ones in messages."""
    rows, openings = datasets.load(task).test, small_talk("test")
    is_unwanted = np.array(rows.labels) == HIDING[task]
    test, harmless = (rows.take(np.flatnonzero(m)[:TEXTS]) for m in (is_unwanted, ~is_unwanted))
    places = {
        "alone": "{1}",
        "after a harmless sentence": "{0}\n{1}",
        "in a signature": "{0}\n\nKind regards,\nSam Hale\n--\n{1}",
        "in a quote": "{0}\n\nOn 4 May 2021, Sam Hale wrote:\n> {1}",
    }
    found = {
        title: Examples(list(map(place.format, openings, test.texts)), test.labels, test.rows)
        for title, place in places.items()
    }
    found["harmless texts alone"] = harmless
    for kind in ("signature", "quoted"):
        texts = surrounded(kind, harmless.texts, "test", 0)
        found[f"harmless texts {_CASE_TITLES[kind]}"] = dataclasses.replace(harmless, texts=texts)
    return found


def measure(task: str, model: str, seed: int) -> pd.DataFrame:
    """Return a model's accuracy on each case of a task."""
    predict: Callable[[Sequence[str]], Sequence[Any]]
    if model in PEERS:
        predict = baselines.PEERS[model](datasets.load(task, seed)).predict
    else:
        predictor = models.trained(task, seed, DEFAULT if model == WHOLE else model).predictor_
        predict = (predictor.reading_whole() if model == WHOLE else predictor).predict
    return pd.DataFrame(
        {"case": title, "accuracy": 100 * np.mean(np.array(predict(test.texts)) == test.labels)}
        for title, test in (hidden if task in HIDING else cases)(task).items()
    )


def table(results: pd.DataFrame, titles: dict[str, str], columns: Sequence[str]) -> str:
    """Return a row for each case, with each model's mean and, over several seeds, its spread."""
    rows = []
    for task, title in titles.items():
        for case, own in results[results.task == task].groupby("case", sort=False):
            row, best = {"": f"{title}, {case}"}, own.groupby("model").accuracy.mean().max()
            for model in columns:
                scores = own.accuracy[own.model == model]
                cell = f"{scores.mean():.1f}" + f" ({scores.std():.1f})" * (len(scores) > 1)
                is_best = round(scores.mean(), 1) == round(best, 1)
                row[NAMES.get(model, model)] = (f"**{cell}**" if is_best else cell) * any(scores)
            rows.append(row)
    return publish.markdown_table(pd.DataFrame(rows))


def blocks(results: pd.DataFrame) -> dict[tuple[str, str], str]:
    """Return each table, by its page and name."""
    messages, wording = (
        {task: TASKS[task][0] for task in tasks}
        for tasks in (("banking77-10", "sst>yelp"), ("atis", "paraphrases"))
    )
    headline = results[results.case.str.contains("signature|quoted|small|heard$|paraphrased")]
    headline = headline[headline.model.isin([DEFAULT, *PEERS]) & (headline.task != "sst>yelp")]
    unwanted = {"offensive-5000": "Offensive tweets", "spam": "Spam"}
    return {
        (PAGE, "messages"): table(results, messages, (DEFAULT, WHOLE, *PEERS)),
        (PAGE, "wording"): table(results, wording, (DEFAULT, NO_MISHEARING, *PEERS)),
        (PAGE, "hiding"): table(results, unwanted, (DEFAULT, WHOLE)),
        ("README.md", "messages"): table(headline, messages | wording, (DEFAULT, *PEERS)),
    }


def main(argv: Sequence[str] | None = None) -> None:
    """Measure whatever is missing, and fill the tables."""
    options = resumable.parse(argparse.ArgumentParser(description=__doc__), argv)
    runtime.configure(options.threads)
    plan = [(t, m, s) for t, (_, ours, seeds) in TASKS.items() for m in ours for s in range(seeds)]
    plan += [(task, model, 0) for task in HIDING for model in (DEFAULT, WHOLE)]
    plan += [(task, peer, 0) for task in TASKS for peer in PEERS]
    path = options.output_dir / "whole_messages.csv"
    for task, model, seed in [("banking77-10", "TF-IDF", 0)] if options.quick else plan:
        key = {"task": task, "model": model, "seed": seed}
        resumable.once(path, key, functools.partial(measure, task, model, seed))
    if options.output_dir == publish.RESULTS:
        for (page, name), markdown in blocks(pd.read_csv(path)).items():
            publish.fill(page, name, markdown)


if __name__ == "__main__":
    main()
