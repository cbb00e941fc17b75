"""Which of an audit's losses matter most, each in plain words, and what would help."""

import shlex
from dataclasses import dataclass
from typing import Any

import pandas as pd

from robust_repr._core.pages import counted
from robust_repr.noise.registry import REGISTRY

# What a level means for each test; `{level}` stands for "30%" or "2 typos".
_PHRASES = {
    "mask": "{level} of words masked",
    "delete": "{level} of words left out",
    "typo": "a typo in {level} of words",
    "inner_typo": "a typo inside {level} of longer words",
    "case": "{level} of words in the wrong case",
    "punctuation": "punctuation changed at {level} of words",
    "join": "{level} of spaces left out",
    "split": "{level} of words split in two",
    "lookalike": "a look-alike letter in {level} of words",
    "invisible": "an invisible character in {level} of words",
    "chat": "{level} of possible chat spellings used",
    "swap": "{level} of word pairs swapped",
    "synonym": "{level} of possible synonyms used",
    "distract": "an irrelevant sentence in {level} of texts",
    "stretch": "{level} of words stretched",
    "leet": "digits for letters in {level} of words",
    "spaced": "{level} of words spaced out",
    "starred": "stars for letters in {level} of words",
    "apostrophe": "{level} of apostrophes left out",
    "ocr": "a scanning error in {level} of words",
    "sounds_alike": "{level} of possible mishearings used",
    "misspelling": "{level} of possible misspellings used",
    "worst_typo": "up to {level} chosen by an attacker",
    "worst_synonym": "up to {level} chosen by an attacker",
    "every_typo": "the worst single typo",
}
_ATTACK_TITLES = {
    "worst_typo": "Typo attack",
    "worst_synonym": "Synonym attack",
    "every_typo": "Exhaustive typo attack",
}

NOTHING_CLEAR = "No loss is larger than the sampling error."


@dataclass(frozen=True)
class Wording:
    """How to speak of one test.

    Attributes:
        title: Its heading.
        phrase: What was done to the texts, with `{level}` for how much.
        augment_with: The noise whose copies a model can train on against it.
        is_spelling: Whether it is of the kind that `--readings` corrects.
        edit: For an attack, what one edit is called.
    """

    title: str
    phrase: str
    augment_with: str | None = None
    is_spelling: bool = False
    edit: str = "edit"

    @classmethod
    def of_built_in(cls, name: str) -> "Wording":
        entry = REGISTRY[name]
        title = _ATTACK_TITLES.get(name, f"{entry.family.capitalize()}: {entry.summary}")
        phrase = _PHRASES.get(name, name + " at {level}")
        edit = name.rpartition("_")[2] if entry.kind == "attack" else cls.edit
        return cls(title, phrase, entry.augment_with, entry.is_spelling, edit)


@dataclass(frozen=True)
class Origin:
    """What is known of a model.

    Attributes:
        lacks_readings: Whether it is one of ours that `--readings` would change.
        can_be_hardened: Whether it is one of ours that `--recipe=hardened` would change.
        file: Where it is.
        training_file: What it was trained on.
    """

    lacks_readings: bool = False
    can_be_hardened: bool = False
    file: str | None = None
    training_file: str | None = None


def remedy(wording: Wording, origin: Origin) -> str:
    """A step that would change this model under this test."""
    if wording.edit == "typo" and origin.can_be_hardened:
        return "Train it again with --recipe=hardened, which guards against chosen typos."
    if wording.is_spelling and origin.lacks_readings:
        return "Train it again with --readings, which corrects spelling."
    if wording.augment_with is None:
        return "Add noisy texts like these, from other rows, to the training data."
    data, noise = map(shlex.quote, (origin.training_file or "TRAINING_FILE", wording.augment_with))
    return (
        "Add noisy copies of its training rows, and train it again: "
        f"robust-repr augment --data={data} --noise={noise} --output=augmented.csv"
    )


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


def is_attack(row: Any) -> bool:
    return bool(pd.notna(row["edits"]))


def level(row: Any) -> str:
    if is_attack(row):
        return counted(row["edits"], "edit")
    return "as given" if pd.isna(row["alpha"]) else f"α = {row['alpha']:g}"


def cause(row: Any, wording: Wording) -> str:
    """Such as "a typo in 30% of words"."""
    amount = counted(row["edits"], wording.edit) if is_attack(row) else f"{100 * row['alpha']:g}%"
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


def overall(rows: pd.DataFrame, found: list[Weakness], wording: dict[str, Wording]) -> str:
    """How one model fared in all its tests, as the rest of a sentence that names it."""
    tests = counted(rows["noise"].nunique() - 1, "test")
    if not found:
        return f"is not clearly harmed by any of the {tests}."
    text = f"is clearly harmed by {len(found)} of the {tests}."
    worst = sorted(found, key=lambda weakness: -weakness.overall[loss_column(rows)])
    for row in (weakness.overall for weakness in headlines(worst, noises=1, attacks=1)):
        text += f" {sentence(row, wording[row['noise']])}"
    return text


def difference(row: Any) -> str:
    """What a row of the comparison says of its two models."""
    names = f"'{row['model']}'", f"'{row['reference']}'"
    if "difference" not in row:
        return f"{' and '.join(names)} disagree on {row['flipped']:.1f}% of the clean texts."
    judged = "is not clearly better or worse than"
    if row["difference_low"] > 0 or row["difference_high"] < 0:
        judged = "is better than" if row["difference"] > 0 else "is worse than"
    score = row[score_column(row)]
    return (
        f"{names[0]} {judged} {names[1]} on clean text: {score_name(row)} {score:.1f}% against "
        f"{score - row['difference']:.1f}%, a difference of {row['difference']:+.1f} points on the "
        f"same texts (95% interval {interval(row, 'difference')})."
    )


def worse_classes(comparison: pd.DataFrame, model: str) -> pd.DataFrame:
    """The classes in which `model` does worse than the reference, the clearest loss first."""
    if "difference" not in comparison:
        return comparison.head(0)
    rows = comparison[(comparison["model"] == model) & comparison["label"].notna()]
    return rows[rows["difference"] < 0].sort_values("difference_high", kind="stable")
