"""What `robust-repr run` prints."""

import pandas as pd

from robust_repr import architectures
from robust_repr._core.output import terminal_safe
from robust_repr._core.settings import Settings
from robust_repr.evaluation.published import published_accuracy

_MOST_CLASSES_SHOWN = 12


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
            row["macro_f1"] = f"{group.macro_f1.mean():.1f}"
        if comparable and (noise == "mask" or not alpha):
            figure = published_accuracy(
                first.dataset, first.test_dataset, settings.beta, settings.lambda_, alpha
            )
            if figure is not None:
                row["published (word2vec vectors)"] = f"{figure:.1f}"
        rows.append(row)
    return _plain(pd.DataFrame(rows).fillna(""))


def breakdown_tables(tables: dict[str, pd.DataFrame]) -> str:
    parts = [_plain(tables["baselines"])]
    if len(tables["classes"]) <= _MOST_CLASSES_SHOWN:
        parts += [_plain(tables["classes"]), _plain(tables["confusion"])]
    else:
        tested = tables["classes"].query("examples > 0")
        worst = tested.nsmallest(_MOST_CLASSES_SHOWN, "f1")
        parts.append(f"The weakest of {len(tested)} classes with test examples:\n{_plain(worst)}")
    return "\n\n".join(parts)


def _is_as_in_paper(settings: Settings) -> bool:
    return (
        settings.recipe == "paper"
        and architectures.find(settings.model).is_the_papers
        and settings.penalty in ("l2", "authors")
        and settings.penalty_layer == "h"
    )


def _plain(table: pd.DataFrame) -> str:
    shown = table.map(lambda v: f"{v:.1f}" if isinstance(v, float) else terminal_safe(v))
    return shown.rename(columns=terminal_safe).to_string(index=False, col_space=8)
