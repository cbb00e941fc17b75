"""Ranks the noises and attacks by the harm they did, describes each, and names a remedy."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from .._core.pages import counted
from ..noise.registry import REGISTRY, Defence

# What each noise and attack does to the texts. `{level}` is replaced by, say, "30%" or "2 typos".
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
    "signature": "a signature after {level} of texts",
    "quoted_reply": "a quoted reply under {level} of texts",
    "politeness": "a greeting and a closing around {level} of texts",
    "speech": "{level} of words misheard",
    "worst_typo": "up to {level} chosen by an attacker",
    "worst_synonym": "up to {level} chosen by an attacker",
    "every_typo": "the worst single typo",
}
_ATTACK_TITLES = {
    "worst_typo": "Typo attack",
    "worst_synonym": "Synonym attack",
    "every_typo": "Exhaustive typo attack",
}

# For each defence: how one of our models that lacks it can get it, and what it does.
_REMEDIES: dict[Defence, tuple[str, str]] = {
    "spelling": ("Train it again with --readings", "corrects spelling"),
    "hardening": ("Train it again with --recipe=hardened", "trains against chosen typos"),
    "selection": (
        "Train it again with the defaults",
        "skips the parts of a message that do not matter",
    ),
    "mishearing": ("Train it again with the defaults", "trains on misheard English words"),
}
# In a smaller class, a few texts make a huge loss, and among many classes chance produces one.
LEAST_CLASS_SIZE = 20

NOTHING_CLEAR = "No loss is larger than the sampling error."


@dataclass(frozen=True)
class Wording:
    """The words that a report uses for one noise or attack.

    Attributes:
        title: Its heading.
        phrase: What was done to the texts, with `{level}` for how much.
        defence: The feature of our models that was measured to help against it, if there is one.
        edit: What one edit of an attack is called.
    """

    title: str
    phrase: str
    defence: Defence | None = None
    edit: str = "edit"

    @classmethod
    def of_built_in(cls, name: str) -> "Wording":
        """Return the wording for a noise or attack in the registry."""
        entry = REGISTRY[name]
        title = _ATTACK_TITLES.get(name, f"{entry.family.capitalize()}: {entry.summary}")
        edit = name.rpartition("_")[2] if entry.kind == "attack" else cls.edit
        return cls(title, _PHRASES[name], entry.defence, edit)


@dataclass(frozen=True)
class Origin:
    """Where an audited model came from, which decides the remedies that a report offers.

    Attributes:
        lacks: For one of our models, the defences that it lacks and could have. Otherwise None.
        file: The model's file.
    """

    lacks: frozenset[Defence] | None = None
    file: str | None = None


def remedy(wording: Wording, origin: Origin) -> str | None:
    """Return advice on reducing a noise's harm, or None if no known defence is left to add."""
    if wording.defence is None:
        return None
    step, benefit = _REMEDIES[wording.defence]
    if origin.lacks is None:
        recipe = " --recipe=hardened" if wording.defence == "hardening" else ""
        return (
            f"Compare it with a model that {benefit}: robust-repr run --data=TRAINING_FILE{recipe}"
        )
    return f"{step}: the new model {benefit}." if wording.defence in origin.lacks else None


@dataclass(frozen=True)
class Weakness:
    """A noise or attack whose harm, overall or in one class, is larger than the sampling error.

    Attributes:
        overall: The row of the audit's table for its most harmful strength.
        in_class: The row of the class that loses most, if that loss is clear and the class has
            at least `LEAST_CLASS_SIZE` texts.
    """

    overall: pd.Series
    in_class: pd.Series | None


def loss_column(table: pd.DataFrame | pd.Series) -> str:
    """Return the results' column that measures harm: "drop" with labels, and "flipped" without."""
    return "drop" if "drop" in table else "flipped"


def score_column(table: pd.DataFrame | pd.Series) -> str:
    """Return the main score column: "accuracy", "f1" if multi-label, or "flipped" if unlabelled."""
    return next((column for column in ("accuracy", "f1") if column in table), "flipped")


def score_name(table: pd.DataFrame | pd.Series, in_class: bool = False) -> str:
    """Return the name that reports give to the score, over all texts or within one class."""
    if "f1" in table:
        return "F1" if in_class else "micro-F1"
    return "recall" if in_class else "accuracy"


def is_attack(row: Any) -> bool:
    """Return whether a row of results comes from an attack instead of a noise."""
    return bool(pd.notna(row["edits"]))


def level(row: Any) -> str:
    """Return the strength of a result row's noise or attack, such as "α = 0.3" or "2 edits"."""
    if is_attack(row):
        return counted(row["edits"], "edit")
    return "as given" if pd.isna(row["alpha"]) else f"α = {row['alpha']:g}"


def cause(row: Any, wording: Wording) -> str:
    """Describe what a noise or attack did to the texts, such as "a typo in 30% of words"."""
    amount = counted(row["edits"], wording.edit) if is_attack(row) else f"{100 * row['alpha']:g}%"
    return wording.phrase.replace("{level}", amount).replace(" 100% of texts", " every text")


def interval(row: Any, column: str) -> str:
    """Format the 95% interval of a row's column, such as "1.2 to 3.4"."""
    return f"{row[f'{column}_low']:.1f} to {row[f'{column}_high']:.1f}"


def effect(row: Any) -> str:
    """Describe how a noise or attack changed the score in one row of results, with counts."""
    label, total = f"'{row['label']}'" if "label" in row else None, row["examples"]

    def count(percent: float) -> str:
        return f"{percent * total / 100:,.0f}"

    if "drop" not in row:
        which = f"{label} predictions" if label else "predictions"
        return f"{row['flipped']:.1f}% of {which} change ({count(row['flipped'])} of {total:,})"
    name = f"{score_name(row, in_class=True)} of {label}" if label else score_name(row)
    after = row[score_column(row)]
    before, verb = after + row["drop"], "falls" if row["drop"] > 0 else "goes"
    texts = counted(total, "text")
    counts = f"{count(before)} to {count(after)} of {texts}" if "accuracy" in row else texts
    return f"{name} {verb} from {before:.1f}% to {after:.1f}% ({counts})"


def sentence(row: Any, wording: Wording) -> str:
    """Describe what a noise or attack did to the texts and to the score, in one sentence."""
    return f"With {cause(row, wording)}, {effect(row)}."


def account(weakness: Weakness, wording: Wording) -> list[str]:
    """Return sentences on a harmful noise or attack: the fall in score, and the worst-hit class."""
    row, worst = weakness.overall, weakness.in_class
    loss = loss_column(row)
    size = f"The loss is {row[loss]:.1f} points, with a" if loss == "drop" else "That share has a"
    sentences = [sentence(row, wording), f"{size} 95% interval of {interval(row, loss)}."]
    if worst is None:
        return sentences
    where = "" if level(worst) == level(row) else f"with {cause(worst, wording)}, "
    return [*sentences, f"Worst class: {where}{effect(worst)}."]


def worst_levels(table: pd.DataFrame) -> pd.DataFrame:
    """Return the row of the most harmful strength for each model and noise, the worst first."""
    rows = table[table["noise"] != "clean"]
    rows = rows.sort_values([loss_column(table), "alpha", "edits"], ascending=False, kind="stable")
    return rows.drop_duplicates(["model", "noise"])


def is_clear(table: pd.DataFrame) -> pd.Series:
    """Return, for each result row, whether the 95% interval of its harm is wholly above zero."""
    return table[f"{loss_column(table)}_low"] > 0


def ranked_classes(by_class: pd.DataFrame) -> pd.DataFrame:
    """Sort per-class results: significant harm first, large classes before tiny ones, then by harm.

    The new column `clear` says whether a loss is larger than its sampling error.
    """
    rows = by_class.assign(clear=is_clear(by_class), large=by_class["examples"] >= LEAST_CLASS_SIZE)
    order = ["clear", "large", loss_column(rows)]
    return rows.sort_values(order, ascending=False, kind="stable").drop(columns="large")


def same_test(rows: pd.DataFrame, row: Any) -> pd.DataFrame:
    """Return the `rows` that have the same model, noise and strength as `row`."""
    rows = rows[(rows["model"] == row["model"]) & (rows["noise"] == row["noise"])]
    axis = "edits" if is_attack(row) else "alpha"
    return rows if pd.isna(row[axis]) else rows[rows[axis] == row[axis]]


def weaknesses(table: pd.DataFrame, by_class: pd.DataFrame, model: str) -> list[Weakness]:
    """Return the noises and attacks that clearly harm `model`, the largest overall loss first."""
    table, by_class = table[table["model"] == model], by_class[by_class["model"] == model]
    harmed = by_class[is_clear(by_class) & (by_class["examples"] >= LEAST_CLASS_SIZE)]
    in_class = {row["noise"]: row for _, row in worst_levels(harmed).iterrows()}
    harmful = {*in_class, *table["noise"][is_clear(table)]}
    return [
        Weakness(row, in_class.get(row["noise"]))
        for _, row in worst_levels(table).iterrows()
        if row["noise"] in harmful
    ]


def headlines(found: list[Weakness], noises: int, attacks: int) -> list[Weakness]:
    """Keep the first `noises` noises and the first `attacks` attacks of `found`, in their order.

    Without separate limits, the attacks would often fill the whole list.
    """
    room, chosen = {False: noises, True: attacks}, []
    for weakness in found:
        kind = is_attack(weakness.overall)
        room[kind] -= 1
        if room[kind] >= 0:
            chosen.append(weakness)
    return chosen


def overall(rows: pd.DataFrame, found: list[Weakness], wording: dict[str, Wording]) -> str:
    """Summarise one model's weaknesses, as text that follows the model's name in a sentence."""
    tests = counted(rows["noise"].nunique() - 1, "test")
    if not found:
        return f"is not clearly harmed by any of the {tests}."
    text = f"is clearly harmed by {len(found)} of the {tests}."
    for row in (weakness.overall for weakness in headlines(found, noises=1, attacks=1)):
        text += f" {sentence(row, wording[row['noise']])}"
    return text


def difference(row: Any) -> str:
    """Describe a row of the comparison table, which compares two models on clean text."""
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
    """Return the per-class rows where `model` scores below the first model, the clearest first."""
    if "difference" not in comparison:
        return comparison.head(0)
    rows = comparison[(comparison["model"] == model) & comparison["label"].notna()]
    return rows[rows["difference"] < 0].sort_values("difference_high", kind="stable")
