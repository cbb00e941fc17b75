"""What the naive Bayes vote and the blending of typos earn, on validation data.

    python -m experiments.benchmark.ablation

The models have no teacher, since only those get the vote. It fills a table of docs/recipes.md.
"""

import argparse
import dataclasses
import functools
from collections.abc import Sequence

import pandas as pd

from experiments.common import datasets, publish, resumable
from robust_repr import runtime
from robust_repr.evaluation.scores import overall_scores
from robust_repr.fitting.blending import blend_typos
from robust_repr.fitting.fit import fit_predictor
from robust_repr.noise import apply_noise
from robust_repr.recipes import resolve_settings

TASKS, SEEDS = ("banking77-10", "sst"), 3
BOTH = "Both"


def measure(task: str, seed: int) -> pd.DataFrame:
    """Both ingredients are added after training, so one model serves for each variant."""
    split = datasets.load(task, seed)
    scored = datasets.left_out(task) if task == "banking77-10" else split.validation
    changes = {"teacher": "none", "naive_bayes": 1.0, "blend_typos": False, "seed": seed}
    settings = dataclasses.replace(resolve_settings("robust", **changes), refit=False)
    model, rows = fit_predictor(split.train, split.validation, settings).predictor, []
    plain = model.network.weights()
    blended = {name: array.copy() for name, array in plain.items()}
    blend_typos(model.encoder, blended["table"], blended["word_scores"])
    unvoted = {name: array for name, array in blended.items() if name != "word_scores"}
    for variant, weights in ((BOTH, blended), ("No vote", unvoted), ("No blending", plain)):
        for noise, alpha in (("Clean", 0), ("Typos", 0.3)):
            draws = [apply_noise("typo", scored.texts, alpha, draw) for draw in range(3)]
            answers = model.with_weights(weights).predict([text for d in draws for text in d])
            accuracy = overall_scores(3 * scored.labels, answers)["accuracy"]
            rows.append({"variant": variant, "noise": noise, "accuracy": accuracy})
    return pd.DataFrame(rows)


def report(results: pd.DataFrame) -> str:
    """Accuracy with both, and each variant's paired change: the mean and range over the seeds."""
    scores = results.set_index(["variant", "task", "noise", "seed"])["accuracy"].sort_index()
    rows = []
    for variant in results["variant"].unique():
        values, sign = (
            (scores[BOTH], "") if variant == BOTH else (scores[variant] - scores[BOTH], "+")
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
        publish.fill("docs/recipes.md", "ablation", table)


if __name__ == "__main__":
    main()
