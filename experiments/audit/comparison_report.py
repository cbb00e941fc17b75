"""Makes the table and the picture of experiments.audit.comparison from its results."""

from collections import Counter

import pandas as pd
from matplotlib.figure import Figure

from experiments.common import publish
from robust_repr._core.output import atomic_path
from robust_repr.auditing.scores import drop_interval
from robust_repr.noise.registry import REGISTRY

STYLES = {
    "robust_repr": ("#0072B2", "o"),
    "TF-IDF": ("#E69F00", "s"),
    "model2vec": ("#009E73", "^"),
    "DistilBERT": ("#D55E00", "D"),
}


def by_noise(results: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return a table of noises by models, with clean text first and the worst noise last."""
    order = results.groupby("noise")["accuracy"].mean().sort_values(ascending=False, kind="stable")
    noises = ["clean", *order.index.drop("clean")]
    table = results.pivot(index="noise", columns="model", values=column)
    return table.loc[noises, [model for model in STYLES if model in table]]


def is_clearly_behind(answers: str, best: str) -> bool:
    """Return whether `best` beats `answers` beyond a paired 95% interval. Each is y/n by text."""
    pairs = Counter(zip(best, answers, strict=True))
    _, low, _ = drop_interval(pairs["y", "n"], pairs["n", "y"], len(best))
    return low > 0


def markdown(results: pd.DataFrame) -> str:
    accuracies, answers = by_noise(results, "accuracy"), by_noise(results, "right")
    rows = []
    for noise, scores in accuracies.iterrows():
        best = answers.loc[noise, scores.idxmax()]
        row = {"Noise": "Clean" if noise == "clean" else f"`{noise}`"}
        for model, score in scores.items():
            is_behind = is_clearly_behind(answers.loc[noise, model], best)
            row[model] = f"{score:.1f}" if is_behind else f"**{score:.1f}**"
        rows.append(row)
    noisy = accuracies.drop("clean")
    summaries = {
        "Mean under noise": noisy.mean().map("{:.1f}".format),
        "Mean loss to noise": (accuracies.loc["clean"] - noisy.mean()).map("{:.1f}".format),
        "Under its worst noise": noisy.min().map("{:.1f}".format),
        "Noises at which it is first": noisy.eq(noisy.max(axis=1), axis=0).sum(),
    }
    rows += [{"Noise": name, **values} for name, values in summaries.items()]
    margins = (results["accuracy_high"] - results["accuracy_low"]) / 2
    return (
        publish.markdown_table(pd.DataFrame(rows))
        + f"\n\nOne cell's 95% interval is ± {margins.min():.1f} to {margins.max():.1f} points."
    )


def _described(noise: str) -> str:
    others = {"clean": "clean text", "toefl_spell": "misspellings from essays"}
    return others.get(noise) or REGISTRY[noise].summary


def picture(results: pd.DataFrame) -> Figure:
    accuracies = by_noise(results, "accuracy")
    figure = Figure(figsize=(8, 6.6), layout="constrained")
    axis, places = figure.subplots(), range(len(accuracies))
    axis.hlines(places, accuracies.min(axis=1), accuracies.max(axis=1), color="#cccccc", zorder=1)
    for model, scores in accuracies.items():
        colour, marker = STYLES[model]
        depth = 3 if model == "robust_repr" else 2
        axis.scatter(scores, places, color=colour, marker=marker, label=model, zorder=depth)
    axis.set_yticks(places, map(_described, accuracies.index))
    axis.set_ylim(len(places) - 0.5, -0.7)
    sentences, alpha = len(results["right"].iloc[0]), results["alpha"].max()
    axis.set_xlabel(f"accuracy on {sentences} SST sentences, with noise at α = {alpha:g} (%)")
    axis.grid(axis="x", color="#eeeeee")
    axis.set_axisbelow(True)
    axis.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(STYLES), frameon=False)
    return figure


def publish_all(results: pd.DataFrame) -> None:
    publish.fill("docs/results/audit.md", "audit_comparison", markdown(results))
    with atomic_path(publish.IMAGES / "audit.png") as scratch:
        picture(results).savefig(scratch, dpi=110, format="png")
