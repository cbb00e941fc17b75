"""What the naive Bayes vote earns, on validation data.

    python -m experiments.benchmark.ablation

The models have no teacher, since only those get the vote. The table is in docs/results/models.md.
"""

import argparse
import dataclasses
import functools
from collections.abc import Sequence

import pandas as pd

from experiments.common import datasets, publish, resumable
from robust_repr import runtime
from robust_repr.evaluation.scores import overall_scores
from robust_repr.fitting.fit import fit_predictor
from robust_repr.noise import apply_noise
from robust_repr.recipes import resolve_settings

TASKS, SEEDS = ("banking77-10", "sst"), 3
VOTED = "With the vote"


def measure(task: str, seed: int) -> pd.DataFrame:
    """The vote is added after training, so one model serves with it and without."""
    split = datasets.load(task, seed)
    scored = datasets.left_out(task) if task == "banking77-10" else split.validation
    changes = {"teacher": "none", "seed": seed}
    settings = dataclasses.replace(resolve_settings("robust", **changes), refit=False)
    model, rows = fit_predictor(split.train, split.validation, settings).predictor, []
    voted = model.network.weights()
    unvoted = {name: array for name, array in voted.items() if name != "word_scores"}
    for variant, weights in ((VOTED, voted), ("Without", unvoted)):
        for noise, alpha in (("Clean", 0), ("Typos", 0.3)):
            draws = [apply_noise("typo", scored.texts, alpha, draw) for draw in range(3)]
            answers = model.with_weights(weights).predict([text for d in draws for text in d])
            accuracy = overall_scores(3 * scored.labels, answers)["accuracy"]
            rows.append({"variant": variant, "noise": noise, "accuracy": accuracy})
    return pd.DataFrame(rows)


def report(results: pd.DataFrame) -> str:
    """Accuracy with the vote, and the paired change without: the mean and range over the seeds."""
    scores = results.set_index(["variant", "task", "noise", "seed"])["accuracy"].sort_index()
    rows = []
    for variant in results["variant"].unique():
        values, sign = (
            (scores[VOTED], "") if variant == VOTED else (scores[variant] - scores[VOTED], "+")
        )
        cells = {
            f"{datasets.TITLES[task]}: {noise.lower()}": (
                f"{each.mean():{sign}.1f} ({each.min():{sign}.1f} to {each.max():{sign}.1f})"
            )
            for (task, noise), each in values.groupby(["task", "noise"])
        }
        rows.append({"": variant, **cells})
    return publish.markdown_table(pd.DataFrame(rows))


def main(argv: Sequence[str] | None = None) -> None:
    options = resumable.parse(argparse.ArgumentParser(description=__doc__), argv)
    runtime.configure(options.threads)
    path = options.output_dir / "ablation.csv"
    for task in TASKS:
        for seed in range(SEEDS):
            resumable.once(
                path, {"task": task, "seed": seed}, functools.partial(measure, task, seed)
            )
    print(table := report(pd.read_csv(path)))
    if options.output_dir == publish.RESULTS:
        publish.fill("docs/results/models.md", "ablation", table)


if __name__ == "__main__":
    main()
