"""What `robust-repr run` prints. The details are in `report.html` and the CSV files."""

import math
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._core.output import terminal_safe
from ..data.labels import answer_text
from ..evaluation import wording
from ..evaluation.baselines import published_accuracy
from ..settings import Settings

_CLASSES_SHOWN, _RULES_SHOWN, _MISTAKES_SHOWN = 3, 5, 3
_LONGEST_LABEL = 30

Tables = Mapping[str, pd.DataFrame]


def accuracy_table(results: pd.DataFrame, settings: Settings, benchmark: bool) -> str:
    """Format the accuracy for each noise and strength, beside the paper's figure if it has one."""
    first, folds = results.iloc[0], results["fold"].nunique()
    comparable = benchmark and _is_as_in_paper(settings)
    rows = []
    for (noise, alpha), group in results.groupby(["noise", "alpha"], sort=False):
        weights = None if benchmark else group["examples"]
        row = {"noise": noise, "alpha": f"{alpha:g}"}
        for name in ["accuracy"] if benchmark else group.filter(wording.SCORE_NAMES):
            row[wording.SCORE_NAMES[name]] = float(np.average(group[name], weights=weights))
        if folds > 1:
            row[f"sd of {folds} folds"] = group.accuracy.std()
        if comparable and (noise == "mask" or not alpha):
            figure = published_accuracy(
                first.dataset, first.test_dataset, settings.beta, settings.lambda_, alpha
            )
            if figure is not None:
                row["published (word2vec vectors)"] = figure
        rows.append(row)
    table = pd.DataFrame(rows)
    return _table(list(table), table.itertuples(index=False))


def summary(tables: Tables, folds: int = 1) -> str:
    """Format a run's main findings to fit on one screen.

    Args:
        tables: The tables of `breakdown`, with `rules` if the model has label rules.
        folds: The number of cross-validation folds that the scores come from, or 1.
    """
    advice = "\n".join(wording.precision_advice(tables))
    parts = [_scores(tables, folds), advice, _classes(tables)]
    if "off_topic" in tables:
        parts.append(_refusals(tables["off_topic"]))
    if "levels" in tables:
        parts.append(_levels(tables["levels"]))
    if "rules" in tables:
        parts.append(_rules(tables["rules"]))
    return "\n\n".join(filter(None, parts))


def training_mistakes(mistakes: pd.DataFrame, checked: int) -> str:
    """Format how many of the `checked` training rows the saved model gets wrong, with a few."""
    if not len(mistakes):
        return f"The saved model is right on all {checked:,} training rows that were checked."
    lines = [
        f"The saved model gets {len(mistakes):,} of {checked:,} training rows wrong; "
        "see training_mistakes.csv."
    ]
    for row in mistakes.head(_MISTAKES_SHOWN).to_dict("records"):
        truth, given = (_label(answer_text(row[name])) for name in ("label", "prediction"))
        text = wording.shortened(row["text"], _LONGEST_LABEL)
        lines.append(f'  {wording.place_text(row)}: "{text}" is {truth}, but gets {given}')
    return "\n".join(map(terminal_safe, lines))


def next_command(folder: Path, tables: Tables) -> str:
    """Return a `predict` command for the saved model, with a precision if the evidence allows."""
    target = wording.advised_target(tables["promises"])
    precision = f" --precision={target['target']}" if target else ""
    model = terminal_safe(shlex.quote(str(folder)))
    return f'Next: echo "a new text" | robust-repr predict --model={model}{precision}'


def _scores(tables: Tables, folds: int) -> str:
    methods = tables["baselines"].to_dict("records")
    names = [name for name in wording.SCORE_NAMES if name in methods[0]]
    count, kind = methods[0]["examples"], "on-topic " * ("off_topic" in tables)
    heading = f"On {count:,} {kind}test texts"
    if folds > 1:
        heading = f"On {count:,} {kind}texts, by {folds}-fold cross-validation"
    heading += ", none refused" * ("off_topic" in tables)
    rows = [
        [each["method"], *map(each.get, names), _interval(each, "accuracy")] for each in methods
    ]
    columns = [heading, *map(wording.SCORE_NAMES.__getitem__, names), "95% interval"]
    order = [0, 1, -1, *range(2, len(columns) - 1)]  # The interval is the accuracy's.
    table = _table([columns[i] for i in order], ([row[i] for i in order] for row in rows))
    is_remarkable = ~tables["baselines"]["method"].str.startswith("teacher")
    return "\n".join(
        [table, *map(terminal_safe, wording.losses(tables["baselines"][is_remarkable]))]
    )


def _classes(tables: Tables) -> str:
    """Format the scores of the rare classes if there are any, or else of the weakest classes."""
    classes, heading = tables["classes"], "Weakest classes"
    if len(rare := wording.rare_classes(classes)):
        heading = "Rare classes, which accuracy hides"
        if len(rare) > _CLASSES_SHOWN:
            heading = f"Weakest of {len(rare)} rare classes"
        classes = rare
    pairs = tables["confused_pairs"].drop_duplicates("label")
    taken_for = dict(zip(pairs["label"], pairs["prediction"], strict=True))
    rows = [
        [
            _label(row["label"]),
            *map(row.get, ("examples", "precision", "recall")),
            _interval(row, "recall"),
            _label(taken_for.get(row["label"], "-")),
        ]
        for row in wording.weakest_classes(classes, _CLASSES_SHOWN).to_dict("records")
    ]
    return _table(
        [heading, "texts", "precision", "recall", "95% interval", "often taken for"], rows
    )


def _refusals(off_topic: pd.DataFrame) -> str:
    shown = off_topic[~off_topic["setting"].str.startswith("predict --precision")]
    columns = ["setting", "off_topic_recall", "on_topic_refused", "on_topic_accuracy"]
    return _table(
        [
            "With refusals",
            "off-topic refused",
            "on-topic refused",
            "on-topic accuracy",
        ],
        shown[columns].itertuples(index=False),
    )


def _levels(levels: pd.DataFrame) -> str:
    return _table(
        ["Level", "accuracy", f"answered at --precision={wording.USUAL_TARGET}", "precision"],
        levels[["level", "accuracy", "answered", "precision"]].itertuples(index=False),
    )


def _rules(rules: pd.DataFrame) -> str:
    heading = "Label rules, on all labelled rows"
    if len(rules) > _RULES_SHOWN:
        heading = f"Least precise of {len(rules):,} rules (rules.csv)"
    worst = rules.sort_values("precision", kind="stable").head(_RULES_SHOWN).to_dict("records")
    rows = [[_label(r["text"]), _label(r["label"]), r["matches"], r["precision"]] for r in worst]
    return _table([heading, "label", "matches", "precision"], rows)


def _is_as_in_paper(settings: Settings) -> bool:
    return (
        settings.recipe == "paper"
        and settings.model == Settings.model
        and settings.penalty in ("l2", "authors")
        and settings.penalty_layer == "h"
    )


def _interval(row: Mapping[str, Any], score: str) -> str:
    return f"{row[f'{score}_low']:.0f} to {row[f'{score}_high']:.0f}"


def _label(label: Any) -> str:
    return wording.shortened(str(label), _LONGEST_LABEL)


def _table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Align a table: the first column to the left, and the others to the right."""
    lines = [[_cell(value) for value in row] for row in (headings, *rows)]
    first, *others = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join([line[0].ljust(first), *map(str.rjust, line[1:], others)]) for line in lines
    )


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return "-" if math.isnan(value) else f"{value:.1f}"
    return terminal_safe(value)
