"""Measures what the penalty `worst_case` gains and costs. It fills docs/results/hardening.md.

    python -m experiments.paper.worst_case --vectors=EN_CORE_WEB_LG_FOLDER

It resumes from worst_case.csv, and keeps the recipes' models in runs/real_tasks.
"""

import argparse
import functools
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import pandas as pd

from experiments.benchmark import models
from experiments.common import datasets, grid, publish, resumable
from experiments.common.memory import peak_mb
from robust_repr import audit, runtime
from robust_repr._core.output import atomic_path
from robust_repr.data.corpora import load_splits
from robust_repr.data.examples import Examples
from robust_repr.evaluation.experiment import run_experiment
from robust_repr.evaluation.statistics import estimate, select
from robust_repr.recipes import resolve_settings

Figures = dict[str, float]
Entry = tuple[str, str, int, Callable[[], Figures]]  # A task, a model, a seed and its measure.

PARTS = ("recipes", "tasks", "cost", "curve", "masking")
RECIPES = (models.DEFAULT, models.HARDENED)
SEEDS = 3
# The points of the plot. To save time they name the teacher that `auto` picks, and halve its work.
QUICKER = {
    "teacher": "e5+tfidf",
    "teacher_texts": 12_000,
    "refit": False,
    "penalty_layer": "embedding",
}
CURVES = {"l2": (0.1, 1), "adversarial": (0.3, 3), "dropout": (0.3, 0.7), "worst_case": (0.3, 1, 3)}
NO_PENALTY = "none 0"


def attacked(model: Any, test: Examples, two_edits: bool = True, target: Any = None) -> Figures:
    """Measure accuracy on clean and attacked text, or the recall of the class `target` if given."""
    attacks = ["every_typo", "worst_typo"][: 1 + two_edits]
    report = audit(
        model, test.texts, test.labels, noises=[], attacks=attacks, edits=[2], target_class=target
    )
    table = report.table if target is None else report.by_class[report.by_class.label == target]
    return dict(zip(table.noise, table.accuracy, strict=True))


def of_recipe(task: str, model: str, seed: int) -> Figures:
    target = "offensive" if task == "offensive" else None
    return attacked(models.trained(task, seed, model), datasets.load(task).test, target=target)


def cost(model: str) -> Figures:
    """Measure the CPU seconds of a fit of SST with an empty cache, and then with a warm one."""
    split, figures = datasets.load("sst"), {}
    with tempfile.TemporaryDirectory() as cache:
        os.environ["ROBUST_REPR_CACHE"] = cache
        for measure in ("first_seconds", "cached_seconds"):
            began = time.process_time()
            models.fit(split, model, seed=0)
            figures[measure] = time.process_time() - began
            figures.setdefault("gigabytes", peak_mb() * 2**20 / 1e9)
    return figures


def on_curve(penalty: str, weight: float) -> Figures:
    changes: dict[str, Any] = {"penalty": penalty, "lambda_": weight}
    if penalty in ("dropout", "none"):
        changes = {"beta": weight, "penalty_layer": "h"}
    split = datasets.load("sst")
    return attacked(models.fit(split, models.DEFAULT, 0, **QUICKER | changes), split.test, False)


def under_masking(task: str, weight: float, number: int, vectors: str) -> Figures:
    """Measure the paper's recipe under masking, on seed `number` of SST or that fold of CR."""
    split = load_splits(task, folds=None if task == "sst" else SEEDS)[number * (task != "sst")]
    penalty = {"penalty": "worst_case", "lambda_": weight} if weight else {}
    settings = resolve_settings(vectors=vectors, seed=number * (task == "sst"), **penalty)
    results = run_experiment(split, settings, [("mask", 0.0), ("mask", 0.3)]).results
    return dict(zip(("clean", "mask"), results.accuracy, strict=True))


def plan(part: str, vectors: str) -> Iterator[Entry]:
    call = functools.partial
    if part in ("recipes", "tasks"):
        tasks = [("sst", seed) for seed in range(SEEDS)]
        for task, seed in tasks if part == "recipes" else [("banking77-10", 0), ("offensive", 0)]:
            yield from ((task, name, seed, call(of_recipe, task, name, seed)) for name in RECIPES)
    if part == "cost":
        yield from (("cost", name, 0, call(cost, name)) for name in RECIPES)
    if part == "curve":
        for name, weights in {"none": [0], **CURVES}.items():
            yield from (("sst", f"{name} {w}", 0, call(on_curve, name, w)) for w in weights)
    if part == "masking":
        for task, number, w in (
            (t, n, w) for t in ("sst", "cr") for n in range(SEEDS) for w in (0, 1)
        ):
            yield task, f"paper {w}", number, call(under_masking, task, w, number, vectors)


def _alone(measure: Callable[[], Figures]) -> pd.DataFrame:
    """Run `measure` in a fresh one-thread process, so that time and memory are measured alone."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, runtime.configure, (1,)) as pool:
        figures = pool.submit(measure).result()
    return pd.DataFrame({"measure": list(figures), "value": list(figures.values())})


def _paired(
    results: pd.DataFrame, task: str, pair: Sequence[str], titles: dict[str, str]
) -> list[list[str]]:
    """Return table rows with each measure's mean under two models, and the second one's gain."""
    values, rows = select(results, {"task": task}).set_index(["measure", "model", "seed"]).value, []
    for measure, title in titles.items():
        first, second = (values.sort_index()[measure, model] for model in pair)
        gain = estimate(second - first, overlap=(task == "cr") / 9)
        spread = f" ± {gain.margin():.1f}" if len(first) > 1 else ""
        name = datasets.TITLES.get(task, "CR") * (not rows)
        rows.append(
            [
                name,
                title,
                f"{first.mean():.1f}",
                f"{second.mean():.1f}",
                f"{gain.mean:+.1f}{spread}",
            ]
        )
    return rows


def blocks(results: pd.DataFrame) -> dict[str, str]:
    titles = {
        "clean": "Clean",
        "every_typo": "`every_typo`",
        "worst_typo": "`worst_typo`, two edits",
    }
    tasks = "sst", "banking77-10", "offensive"
    recipes = [row for task in tasks for row in _paired(results, task, RECIPES, titles)]
    titles = {"clean": "Clean", "mask": "Masked, α = 0.3"}
    masking = [
        row
        for task in ("sst", "cr")
        for row in _paired(results, task, ("paper 0", "paper 1"), titles)
    ]
    costs = select(results, {"task": "cost"}).pivot_table("value", "model", "measure")
    ours, ratio = costs.loc[models.HARDENED], costs.loc[models.HARDENED] / costs.loc[models.DEFAULT]
    return {
        "recipes": publish.markdown_table(
            pd.DataFrame(recipes, columns=["", " ", *RECIPES, "Gain"])
        ),
        "cost": (
            f"A hardened fit of SST takes {ours.first_seconds:.0f} s of one core, which is "
            f"{ratio.first_seconds:.1f} times the default's, and {ours.gigabytes:.1f} GB. Once the "
            f"teacher's vectors are cached it takes {ours.cached_seconds:.0f} s, or "
            f"{ratio.cached_seconds:.1f} times the default's."
        ),
        "masking": publish.markdown_table(
            pd.DataFrame(masking, columns=["", " ", "Baseline", "`worst_case`, λ = 1", "Gain"])
        ),
    }


def trade_off(results: pd.DataFrame) -> Any:
    """Plot clean against certified accuracy as each penalty's weight grows."""
    import matplotlib.pyplot as plt

    points = select(results, {"task": "sst"}).pivot_table("value", "model", "measure")
    figure, axis = plt.subplots(figsize=(6.5, 4.2), layout="constrained")
    colours = "#0072B2", "#009E73", "#E69F00", "#D55E00"
    for (name, weights), colour in zip(CURVES.items(), colours, strict=True):
        line = points.loc[[NO_PENALTY, *(f"{name} {weight}" for weight in weights)]]
        axis.plot(line.every_typo, line.clean, "o-", color=colour, label=name)
        for weight, point in zip(weights, line[1:].itertuples(), strict=True):
            place = point.every_typo, point.clean
            offset = {"adversarial": (-18, 5), "dropout": (-16, 6)}.get(name, (4, -12))
            axis.annotate(f"{weight:g}", place, offset, textcoords="offset points", color=colour)
    axis.plot(*points.loc[NO_PENALTY, ["every_typo", "clean"]], "ks", label="no penalty")
    axis.set(xlabel="certified against any one typo (%)", ylabel="clean accuracy (%)")
    axis.spines[["top", "right"]].set_visible(False)
    axis.legend(frameon=False)
    return figure


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vectors", help="For the part `masking`: those of Table 1.")
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=PARTS)
    options = resumable.parse(parser, argv)
    if "masking" in options.parts and not options.vectors:
        parser.error("the part `masking` needs --vectors; or choose others with --parts")
    for part in options.parts:
        for task, model, seed, measure in plan(part, options.vectors):
            key = {"task": task, "model": model, "seed": seed}
            resumable.once(
                options.output_dir / "worst_case.csv", key, functools.partial(_alone, measure)
            )
    if options.output_dir == publish.RESULTS and set(options.parts) == set(PARTS):
        results = grid.read("worst_case")
        for name, markdown in blocks(results).items():
            publish.fill("docs/results/hardening.md", name, markdown)
        with atomic_path(publish.IMAGES / "worst_case.png") as scratch:
            trade_off(results).savefig(scratch, dpi=130)


if __name__ == "__main__":
    main()
