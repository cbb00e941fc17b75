"""Which of an audit's losses matter most, and each of them in plain words."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from robust_repr.auditing.wording import Wording

NOTHING_CLEAR = "No loss is larger than the sampling error."


@dataclass(frozen=True)
class Weakness:
    """A loss that is clear of its sampling error.

    Attributes:
        overall: The row of the audit's table.
        in_class: The row of the class that it harms most, if that class's own loss is clear.
    """

    overall: pd.Series
    in_class: pd.Series | None

    @property
    def worst(self) -> pd.Series:
        return self.overall if self.in_class is None else self.in_class


def loss_column(table: pd.DataFrame | pd.Series) -> str:
    """What measures harm: points of accuracy lost or, without labels, predictions flipped."""
    return "drop" if "drop" in table else "flipped"


def score_column(table: pd.DataFrame | pd.Series) -> str:
    """What is plotted: accuracy, F1 for multi-label data or, without labels, flips."""
    return next((column for column in ("accuracy", "f1") if column in table), "flipped")


def score_name(table: pd.DataFrame | pd.Series, in_class: bool = False) -> str:
    """What labelled data's score is called, over all texts or in one class."""
    if "f1" in table:
        return "F1" if in_class else "micro-F1"
    return "recall" if in_class else "accuracy"


def capitalised(name: str) -> str:
    return name[:1].upper() + name[1:]


def is_attack(row: Any) -> bool:
    return bool(pd.notna(row["edits"]))


def level(row: Any) -> str:
    if is_attack(row):
        return _counted(row["edits"], "edit")
    return "as given" if pd.isna(row["alpha"]) else f"α = {row['alpha']:g}"


def _counted(count: float, noun: str) -> str:
    return f"{count:.0f} {noun}" if count == 1 else f"{count:.0f} {noun}s"


def cause(row: Any, wording: Wording) -> str:
    """Such as "a typo in 30% of words"."""
    amount = _counted(row["edits"], wording.edit) if is_attack(row) else f"{100 * row['alpha']:g}%"
    return wording.phrase.replace("{level}", amount)


def interval(row: Any, column: str) -> str:
    return f"{row[f'{column}_low']:.1f} to {row[f'{column}_high']:.1f}"


def effect(row: Any) -> str:
    """What happened in a row of the table, or of the scores by class."""
    label = f"'{row['label']}'" if "label" in row else None
    if "drop" not in row:
        which = f"{label} predictions" if label else "predictions"
        return f"{row['flipped']:.1f}% of {which} change"
    name = f"{score_name(row, in_class=True)} of {label}" if label else score_name(row)
    score = row[score_column(row)]
    verb = "falls" if row["drop"] > 0 else "goes"
    return f"{name} {verb} from {score + row['drop']:.1f}% to {score:.1f}%"


def sentence(row: Any, wording: Wording) -> str:
    return f"With {cause(row, wording)}, {effect(row)}."


def account(weakness: Weakness, wording: Wording) -> str:
    """The loss with its interval; for a loss in one class, then the change over all classes."""
    row, loss = weakness.worst, loss_column(weakness.worst)
    size = f"{row[loss]:.1f} points; " if loss == "drop" else ""
    text = f"With {cause(row, wording)}, {effect(row)} ({size}95% interval {interval(row, loss)})."
    return text if weakness.in_class is None else f"{text} Overall, {effect(weakness.overall)}."


def worst_levels(table: pd.DataFrame) -> pd.DataFrame:
    """For each model and noise, the row of its most harmful level; the worst first."""
    rows = table[table["noise"] != "clean"]
    rows = rows.sort_values([loss_column(table), "alpha", "edits"], ascending=False, kind="stable")
    return rows.drop_duplicates(["model", "noise"])


def is_clear(table: pd.DataFrame) -> pd.Series:
    """For each row, whether the interval of its loss is above zero."""
    return table[f"{loss_column(table)}_low"] > 0


def ranked_classes(by_class: pd.DataFrame) -> pd.DataFrame:
    """The scores by class with the clear losses first, the worst at the top; `clear` marks them."""
    rows = by_class.assign(clear=is_clear(by_class))
    return rows.sort_values(["clear", loss_column(rows)], ascending=False, kind="stable")


def same_test(rows: pd.DataFrame, row: Any) -> pd.DataFrame:
    """Those of `rows` that have the model, noise and level of `row`."""
    rows = rows[(rows["model"] == row["model"]) & (rows["noise"] == row["noise"])]
    axis = "edits" if is_attack(row) else "alpha"
    return rows if pd.isna(row[axis]) else rows[rows[axis] == row[axis]]


def weaknesses(table: pd.DataFrame, by_class: pd.DataFrame, model: str) -> list[Weakness]:
    """One for each noise and attack that clearly harms `model`; the worst class loss first."""
    table, by_class = table[table["model"] == model], by_class[by_class["model"] == model]
    found = {
        row["noise"]: Weakness(same_test(table, row).iloc[0], row)
        for _, row in worst_levels(by_class[is_clear(by_class)]).iterrows()
    }
    for _, row in worst_levels(table[is_clear(table)]).iterrows():
        found.setdefault(row["noise"], Weakness(row, None))
    return list(found.values())


def headlines(found: list[Weakness], noises: int, attacks: int) -> list[Weakness]:
    """The first few of each kind, since attacks would otherwise crowd out every noise."""
    room, chosen = {False: noises, True: attacks}, []
    for weakness in found:
        kind = is_attack(weakness.overall)
        room[kind] -= 1
        if room[kind] >= 0:
            chosen.append(weakness)
    return chosen
