"""An audit's table in plain words, for the terminal and the page."""

from typing import Any

import pandas as pd

from robust_repr._core.output import terminal_safe

# For each noise and attack: its title, and how a sentence describes it at a level.
_WORDING = {
    "mask": ("Masked words", "{} of words masked"),
    "delete": ("Missing words", "{} of words left out"),
    "typo": ("Typos", "a typo in {} of words"),
    "inner_typo": ("Typos inside words", "a typo inside {} of longer words"),
    "case": ("Wrong case", "{} of words in the wrong case"),
    "punctuation": ("Punctuation", "punctuation changed at {} of words"),
    "join": ("Joined words", "{} of spaces left out"),
    "split": ("Split words", "{} of words split in two"),
    "lookalike": ("Look-alike letters", "a look-alike letter in {} of words"),
    "invisible": ("Invisible characters", "an invisible character in {} of words"),
    "chat": ("Chat spellings", "{} of possible chat spellings used"),
    "swap": ("Swapped words", "{} of word pairs swapped"),
    "synonym": ("Synonyms", "{} of possible synonyms used"),
    "distract": ("Irrelevant sentence", "an irrelevant sentence in {} of texts"),
    "worst_typo": ("Typo attack", "up to {} chosen by an attacker"),
    "worst_synonym": ("Synonym attack", "up to {} chosen by an attacker"),
}


def loss_column(table: pd.DataFrame) -> str:
    """What measures harm: points of accuracy lost or, without labels, predictions flipped."""
    return "drop" if "drop" in table else "flipped"


def is_attack(row: Any) -> bool:
    return bool(pd.notna(row["edits"]))


def title(noise: str) -> str:
    return _WORDING[noise][0] if noise in _WORDING else noise


def level(row: Any) -> str:
    if is_attack(row):
        return f"{row['edits']:.0f} edit{'s' * int(row['edits'] != 1)}"
    return f"α = {row['alpha']:g}"


def cause(row: Any) -> str:
    """Such as "a typo in 30% of words"."""
    if row["noise"] not in _WORDING:
        return f"{row['noise']} at {level(row)}"
    phrase = _WORDING[row["noise"]][1]
    if is_attack(row):
        return phrase.format(level(row).replace("edit", row["noise"].removeprefix("worst_")))
    return phrase.format(f"{100 * row['alpha']:g}%")


def sentence(row: Any) -> str:
    if "drop" not in row:
        return f"With {cause(row)}, {row['flipped']:.1f}% of predictions change."
    clean = row["accuracy"] + row["drop"]
    verb = "falls" if row["drop"] > 0 else "goes"
    return f"With {cause(row)}, accuracy {verb} from {clean:.1f}% to {row['accuracy']:.1f}%."


def worst_levels(table: pd.DataFrame) -> pd.DataFrame:
    """For each model and noise, the row of its most harmful level; the worst first."""
    rows = table[table["noise"] != "clean"]
    rows = rows.sort_values([loss_column(table), "alpha", "edits"], ascending=False, kind="stable")
    return rows.drop_duplicates(["model", "noise"])


def weaknesses(table: pd.DataFrame) -> pd.DataFrame:
    """Those of the worst levels whose harm is clear of the sampling error."""
    rows = worst_levels(table)
    return rows[rows[f"{loss_column(table)}_low"] > 0]


def summary(table: pd.DataFrame, notes: list[str]) -> str:
    loss, lines = loss_column(table), []
    for model, rows in table.groupby("model", sort=False):
        clean, worst = rows.iloc[0], worst_levels(rows)
        score = f"{clean['accuracy']:.1f}% accurate on " if loss == "drop" else ""
        lines.append(f"{model}: {score}{clean['examples']:,} clean texts")
        found = weaknesses(rows)
        lines += [
            f"  {sentence(row)}"
            for _, row in found.groupby(found["edits"].isna()).head(1).iterrows()
        ]
        if found.empty:
            lines.append("  No loss is larger than the sampling error.")
        width = max(map(len, worst["noise"]))
        accuracy = "  accuracy" if loss == "drop" else ""
        lines += [
            "",
            f"  {'':{width}}  {'level':<9}{accuracy}  {loss:>7}  {'95% interval':>14}  queries",
        ]
        for _, row in worst.iterrows():
            accuracy = f"  {row['accuracy']:8.1f}" if loss == "drop" else ""
            span = f"{row[f'{loss}_low']:.1f} to {row[f'{loss}_high']:.1f}"
            queries = f"  {row['queries']:7.0f}" if is_attack(row) else ""
            name = f"{row['noise']:{width}}  {level(row):<9}"
            lines.append(f"  {name}{accuracy}  {row[loss]:7.1f}  {span:>14}{queries}")
        lines.append("")
    lines += [f"Note: {note}" for note in notes]
    return "\n".join(map(terminal_safe, lines)).rstrip()
