"""The plots of docs/results/reproduction.md and of the notebooks."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from experiments.paper.claims import (
    ALPHAS,
    BASELINE,
    BOTH,
    SETTINGS,
    gain,
    label,
    pooled,
    published,
    rows_of,
    scores,
)

NAMES = {"mr": "MR", "subj": "Subj", "cr": "CR", "sst": "SST"}
COLOURS = {BASELINE: "#444444", (0.5, 0): "#E69F00", (0, 0.01): "#0072B2", BOTH: "#009E73"}


def gains(table1: pd.DataFrame, table2: pd.DataFrame) -> Figure:
    """Plot each setting's gain over the baseline, in our runs and in the paper."""
    panels = [
        ("Clean text", table1, published(1), 0.0),
        ("30% of words masked", table1, published(1), 0.3),
        ("Across domains (MR ↔ CR)", table2, published(2), 0.0),
    ]
    figure, axes = plt.subplots(1, 3, figsize=(10, 3.6), sharey=True, layout="constrained")
    settings, places = SETTINGS[1:], range(len(SETTINGS) - 1)
    for axis, (title, ours, paper, alpha) in zip(axes, panels, strict=True):
        found = [pooled(gain(ours, [each], alphas=[alpha]), ours) for each in settings]
        axis.axvline(0, color="grey", linewidth=0.8)
        axis.errorbar(
            [each.mean for each in found],
            places,
            xerr=[each.margin(len(settings)) for each in found],
            fmt="o",
            color="#0072B2",
            label="reproduction, with simultaneous 95% intervals in each panel",
        )
        claimed = [gain(paper, [each], alphas=[alpha]).mean() for each in settings]
        axis.plot(claimed, places, "x", color="#D55E00", label="paper", zorder=3)
        axis.set(title=title, xlabel="accuracy over the baseline, points")
    axes[0].set_yticks(places, map(label, settings))
    axes[0].invert_yaxis()
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def accuracy_by_alpha(table1: pd.DataFrame) -> Figure:
    figure, axes = plt.subplots(1, 4, figsize=(11, 3.4), layout="constrained")
    for axis, (dataset, name) in zip(axes, NAMES.items(), strict=True):
        ours, paper = (rows[rows["dataset"] == dataset] for rows in (table1, published(1)))
        for setting, colour in COLOURS.items():
            found = [pooled(scores(ours, [setting], [alpha]), ours) for alpha in ALPHAS]
            axis.plot(ALPHAS, [each.mean for each in found], color=colour, label=label(setting))
            bounds = np.transpose([each.interval() for each in found])
            axis.fill_between(ALPHAS, *bounds, color=colour, alpha=0.12, linewidth=0)
            claimed = rows_of(paper, [setting]).sort_values("alpha")
            axis.plot(claimed["alpha"], claimed["accuracy"], ":", color=colour)
        axis.set(title=name, xlabel="α, the share of words masked", xticks=ALPHAS)
    axes[0].set_ylabel("accuracy, %")
    figure.legend(
        *axes[0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=4,
        title="solid, with 95% bands: reproduction; dotted: paper",
    )
    return figure


def convergence(results: pd.DataFrame, history: pd.DataFrame) -> Figure:
    """Plot accuracy against training time, as the paper's Figure 1 does."""
    figure, axes = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
    for setting, colour in COLOURS.items():
        epochs = history[history["run"] == rows_of(results, [setting])["run"].iloc[0]]
        for axis, column in zip(axes, ("accuracy", "test_accuracy"), strict=True):
            axis.plot(epochs["seconds"], epochs[column], ".-", color=colour, label=label(setting))
    for axis, part in zip(axes, ("training", "test"), strict=True):
        axis.set(xlabel="seconds of training, one thread", ylabel=f"{part} accuracy on SST, %")
    axes[0].legend()
    return figure


def effect_of_lambda(table1: pd.DataFrame) -> Figure:
    """Plot gradient norm, confidence and accuracy against λ, on clean text and without dropout."""
    settings = [setting for setting in SETTINGS if not setting[0]]
    titles = {"gradient_norm": "‖∂L/∂h‖₂", "confidence": "confidence", "accuracy": "accuracy, %"}
    figure, axes = plt.subplots(1, 3, figsize=(10, 3.2), layout="constrained")
    for axis, (column, title) in zip(axes, titles.items(), strict=True):
        for dataset, name in NAMES.items():
            ours = table1[table1["dataset"] == dataset]
            found = [pooled(scores(ours, [setting], [0], column), ours) for setting in settings]
            axis.errorbar(
                [f"{weight:g}" for _, weight in settings],
                [each.mean for each in found],
                [each.margin() for each in found],
                marker=".",
                label=name,
            )
        axis.set(xlabel="λ", title=f"mean {title}")
    axes[0].legend()
    return figure
