"""Chooses and words the findings of a run, for both the console and `report.html`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ..data.labels import NO_LABEL

if TYPE_CHECKING:
    import pandas as pd

OURS = "this model"
CASCADE = "cascade"
USUAL_TARGET = 95
# The values of the column `promised` in promises.csv.
SUPPORTED, UNCONFIRMED, REFUTED, TOO_FEW = "yes", "unconfirmed", "refuted", "too few rows"
SCORE_NAMES = {"accuracy": "accuracy", "macro_f1": "macro-F1", "micro_f1": "micro-F1"}

_DOMINANT, _RARE = 0.5, 0.2  # A class is rare only beside a class that has half of the rows.
_PRIOR_TEXTS = 3  # In a ranking, each class's F1 is pooled with so many texts of the overall F1.


def confusion_text(truth: Any, given: Any) -> str:
    """Describe a true label and the label predicted instead. Either may be `NO_LABEL`."""
    if truth == NO_LABEL:
        return f"{given} added"
    return f"{truth} missed" if given == NO_LABEL else f"{truth} taken for {given}"


def place_text(record: Mapping[str, Any]) -> str:
    """Describe an example's place in the data: its `row` number and, if known, its `file`."""
    return f"{record['file']}, row {record['row']}" if "file" in record else f"row {record['row']}"


def shortened(text: str, length: int) -> str:
    """Cut a text to `length` characters, with an ellipsis if it was longer."""
    return text if len(text) <= length else text[: length - 1] + "…"


def verdict(tables: "Mapping[str, pd.DataFrame]") -> list[str]:
    """Return the report's opening sentences on how well the model did, from a run's results."""
    ours, *others = tables["baselines"].to_dict("records")
    labels = "exactly the right labels" if "micro_f1" in ours else "the right label"
    share = f"{labels} to {ours['accuracy']:.1f}% of {ours['examples']:,}"
    opening = f"The model gives {share} test texts that it was not trained on."
    if "off_topic" in tables:
        opening = f"If it may refuse nothing, the model gives {share} on-topic test texts."
    if others:
        opening += f" Always giving the commonest answer would get {others[-1]['accuracy']:.1f}%."
    sentences = [opening]
    if "off_topic" in tables:
        sentences.append(default_refusals(tables["off_topic"]))
    return [*sentences, *precision_advice(tables), *losses(tables["baselines"])]


def default_refusals(off_topic: "pd.DataFrame") -> str:
    """Say how many test texts the model refuses by default, from a run's `off_topic` table."""
    row = off_topic.iloc[0].dropna()
    shares = [
        f"{row[column]:.1f}% of the {kind} test texts"
        for column, kind in (("off_topic_recall", "off-topic"), ("on_topic_refused", "on-topic"))
        if column in row
    ]
    sentence = f"By default the model refuses {' and '.join(shares)}."
    if "on_topic_accuracy" in row:
        sentence += f" Its on-topic accuracy is then {row['on_topic_accuracy']:.1f}%."
    return sentence


def losses(baselines: "pd.DataFrame") -> list[str]:
    """Return a sentence for each method in a run's `baselines` table that beats the model."""
    scores = ("micro_f1", "macro_f1") if "micro_f1" in baselines else ("accuracy",)
    ours, *others = baselines.to_dict("records")
    sentences = []
    for other in others:
        leads = {name: round(other[name], 1) - round(ours[name], 1) for name in scores}
        gaps = " and ".join(
            f"{n:.1f} points of {SCORE_NAMES[k]}" for k, n in leads.items() if n > 0
        )
        if gaps and other["method"].startswith(CASCADE):
            sentences.append(
                f"--model=cascade would gain {gaps}, for 25 to 120 MB more and about 5 ms "
                "for each doubtful text."
            )
        elif gaps:
            sentences.append(f"This model loses to {other['method']} by {gaps} on clean test text.")
    return sentences


def weakest_classes(classes: "pd.DataFrame", count: int) -> "pd.DataFrame":
    """Return the rows of the per-class scores `classes` with the `count` lowest F1, lowest first.

    F1 is shrunk toward the overall F1 for the ranking, so that one test text cannot decide it.
    """
    tested = classes[classes["examples"] > 0]
    sizes, totals = tested["examples"], tested["f1"] * tested["examples"]
    shrunk = (totals + _PRIOR_TEXTS * totals.sum() / sizes.sum()) / (sizes + _PRIOR_TEXTS)
    return tested.loc[shrunk.sort_values(kind="stable").index[:count]]


def rare_classes(classes: "pd.DataFrame") -> "pd.DataFrame":
    """Return the per-class scores of classes too rare to move the accuracy, the largest first."""
    tested = classes[classes["examples"] > 0]
    shares = tested["examples"] / tested["examples"].sum()
    rare = tested[(shares < _RARE) & (shares.max() >= _DOMINANT)]
    return rare.sort_values("examples", ascending=False, kind="stable")


def target_verdict(row: Mapping[str, Any]) -> str:
    """Say whether a precision target can be relied on, with the figure that the verdict rests on.

    `row` is a row of `promises.csv`.
    """
    tested = f"{row['on_test']:.1f}% of {row['test_answers']:,} test answers were right"
    held_out = f"{row['precision']:.1f}% of {row['answers']:,} held-out answers were right"
    if row["promised"] == REFUTED:
        return f"Missed: only {tested}."
    if row["promised"] == UNCONFIRMED:
        return f"Not confirmed: {tested}. That is under the target, but chance could explain it."
    if row["promised"] == SUPPORTED:
        return f"Met: {tested}." if row["test_answers"] else f"Expected: {held_out}."
    if not row["answers"]:
        return "Unknown: no held-out answer reached this threshold."
    return f"Unknown: {held_out}, but so few answers cannot establish this precision."


def advised_target(promises: "pd.DataFrame") -> dict[str, Any] | None:
    """Return the `promises.csv` row with the highest usable precision target up to 95, or None."""
    usable = promises["promised"].isin([SUPPORTED, UNCONFIRMED])
    rows = promises[usable & (promises["target"] <= USUAL_TARGET)].to_dict("records")
    return rows[-1] if rows else None


def precision_advice(tables: "Mapping[str, pd.DataFrame]") -> list[str]:
    """Return sentences that advise a precision target, and name the lowest that the test missed."""
    promises, sentences = tables["promises"], []
    if row := advised_target(promises):
        keeps = (
            "keeps {} of its labels" if "micro_f1" in tables["baselines"] else "answers {} of texts"
        )
        share = keeps.format(f"about {row['answered']:.0f}%")
        sentences += [
            f"With --precision={row['target']} the model {share}, at a confidence of "
            f"{row['min_confidence']:.2f} or more.",
            row["verdict"],
        ]
    sentences += [
        f"On the test set, --precision={row['target']} reached only {row['on_test']:.1f}% of "
        f"{row['test_answers']:,} answers. Add training rows that are like the test texts."
        for row in promises[promises["promised"] == REFUTED].head(1).to_dict("records")
    ]
    return sentences or [
        "The held-out answers are too few or too often wrong to set a --precision threshold."
    ]
