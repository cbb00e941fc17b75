"""What `robust-repr run` prints."""

import math
from typing import Any

import pandas as pd

from .._core.output import terminal_safe
from ..evaluation.baselines import published_accuracy
from ..evaluation.run_page import weakest_classes
from ..evaluation.wording import confusion_text, losses, refutations
from ..inference.predictor import Predictor
from ..settings import Settings

_MOST_CLASSES_SHOWN = 12
_CONFUSIONS_SHOWN = 5


def accuracy_table(results: pd.DataFrame, settings: Settings, benchmark: bool) -> str:
    """Accuracy by noise and level, with the paper's figure where this is one of its settings."""
    first, folds = results.iloc[0], results["fold"].nunique()
    comparable = benchmark and _is_as_in_paper(settings)
    rows = []
    for (noise, alpha), group in results.groupby(["noise", "alpha"], sort=False):
        row = {"noise": noise, "alpha": f"{alpha:g}", "accuracy": f"{group.accuracy.mean():.1f}"}
        if folds > 1:
            row[f"sd of {folds} folds"] = f"{group.accuracy.std():.1f}"
        if not benchmark:
            row |= group.filter(["macro_f1", "micro_f1"]).mean().to_dict()
        if comparable and (noise == "mask" or not alpha):
            figure = published_accuracy(
                first.dataset, first.test_dataset, settings.beta, settings.lambda_, alpha
            )
            if figure is not None:
                row["published (word2vec vectors)"] = f"{figure:.1f}"
        rows.append(row)
    return _plain(pd.DataFrame(rows).fillna(""))


def breakdown_tables(tables: dict[str, pd.DataFrame]) -> str:
    """The baselines and who wins, scores by class, the top confusions and off-topic recall."""
    heading = ["On the on-topic rows, with none refused:"] if "off_topic" in tables else []
    sentences = map(terminal_safe, losses(tables["baselines"]))
    parts = ["\n".join([*heading, _plain(tables["baselines"]), *sentences])]
    classes = tables["classes"].drop(
        columns=["distinct", "recall_low", "recall_high"], errors="ignore"
    )
    if len(classes) <= _MOST_CLASSES_SHOWN:
        parts += [
            _plain(table) for table in (classes, tables.get("confusion")) if table is not None
        ]
    else:
        tested = (tables["classes"]["examples"] > 0).sum()
        worst = weakest_classes(classes, _MOST_CLASSES_SHOWN)
        parts.append(f"The weakest of {tested} classes with test examples:\n{_plain(worst)}")
    pairs = tables["confused_pairs"].head(_CONFUSIONS_SHOWN).itertuples(index=False)
    if lines := [f"{count:>6,}  {confusion_text(*pair)}" for *pair, count in pairs]:
        parts.append("\n".join(["Most confused:", *map(terminal_safe, lines)]))
    if "off_topic" in tables:
        parts.append(f"Refusing off-topic test texts:\n{_with_targets(tables['off_topic'])}")
    return "\n\n".join(parts)


def precision_table(predictor: Predictor, promises: pd.DataFrame) -> str:
    """Precision against the share answered on held-out rows, and what the test part says to it."""
    total = predictor.abstention.curve.total
    if not total:
        return "There were too few held-out answers for predict --precision to promise anything."
    table = promises.rename(columns={"on_test": "on test"})
    if predictor.task.multi_label:
        table = table.rename(columns={"answered": "labels kept"})
    heading = f"When not to answer, from {total:,} held-out answers (not the test part):"
    return "\n".join([heading, _with_targets(table), *refutations(promises)])


def _with_targets(table: pd.DataFrame) -> str:
    shown = table.assign(min_confidence=table["min_confidence"].map("{:.3f}".format))
    return _plain(shown.rename(columns={"target": "--precision"}))


def _is_as_in_paper(settings: Settings) -> bool:
    return (
        settings.recipe == "paper"
        and settings.model == Settings.model
        and settings.penalty in ("l2", "authors")
        and settings.penalty_layer == "h"
    )


def _plain(table: pd.DataFrame) -> str:
    return table.map(_cell).rename(columns=terminal_safe).to_string(index=False, col_space=8)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return "-" if math.isnan(value) else f"{value:.1f}"
    return terminal_safe(value)
