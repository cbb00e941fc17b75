"""How the console and a run's page put labels, rows and comparisons into words."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ..data.labels import NO_LABEL

if TYPE_CHECKING:
    import pandas as pd

OURS = "this model"
CASCADE = "cascade"
REFUTED = "refuted"
_USUAL_TARGET = 95
_DOMINANT, _RARE, _MOST_RARE = 0.5, 0.2, 3  # A class is rare beside one that has half the rows.
SCORE_NAMES = {"accuracy": "accuracy", "macro_f1": "macro-F1", "micro_f1": "micro-F1"}


def confusion_text(truth: Any, given: Any) -> str:
    """A true label and the one given in its place. Either may be `NO_LABEL`."""
    if truth == NO_LABEL:
        return f"{given} added"
    return f"{truth} missed" if given == NO_LABEL else f"{truth} taken for {given}"


def place_text(record: Mapping[str, Any]) -> str:
    """Where an example is, from its `row` and, if it has one, its `file`."""
    return f"{record['file']}, row {record['row']}" if "file" in record else f"row {record['row']}"


def shortened(text: str, length: int) -> str:
    """The start of a text that is longer than `length`."""
    return text if len(text) <= length else text[: length - 1] + "…"


def verdict(tables: "Mapping[str, pd.DataFrame]") -> list[str]:
    """A run in a few plain sentences, from the tables of `breakdown`."""
    ours, *others = tables["baselines"].to_dict("records")
    texts = "on-topic test texts" if "off_topic" in tables else "test texts"
    opening = f"The model gives the right label to {ours['accuracy']:.1f}% of the {texts}"
    if "micro_f1" in ours:
        opening = (
            f"The model gives exactly the right labels to {ours['accuracy']:.1f}% of the {texts}"
        )
    opening += (
        ", if it must answer them all." if "off_topic" in tables else ", which it had not met."
    )
    if others:
        opening += f" Always giving the commonest answer would get {others[-1]['accuracy']:.1f}%."
    promises = tables["promises"]
    offers = [
        f"If it may leave doubtful texts unlabelled, {row['target']}% of its labels can be right, "
        f"and it keeps about {row['answered']:.0f}% of them."
        for row in promises[promises["promised"] == "yes"].to_dict("records")
        if row["target"] <= _USUAL_TARGET and row["answered"] < 100
    ]
    rivals = losses(tables["baselines"])
    return [
        *rare_classes(tables["classes"]),
        opening,
        *offers[-1:],
        *refutations(promises),
        *rivals,
    ]


def losses(baselines: "pd.DataFrame") -> list[str]:
    """A plain sentence for each method in a run's `baselines` table that beats ours."""
    scores = ("micro_f1", "macro_f1") if "micro_f1" in baselines else ("accuracy",)
    ours, *others = baselines.to_dict("records")
    sentences = []
    for other in others:
        leads = {name: round(other[name], 1) - round(ours[name], 1) for name in scores}
        gaps = [f"{n:.1f} points of {SCORE_NAMES[name]}" for name, n in leads.items() if n > 0]
        if not gaps:
            continue
        if other["method"].startswith(CASCADE):
            sentences.append(
                f"--model=cascade would gain {' and '.join(gaps)}{other['method'][len(CASCADE) :]} "
                "of the texts. Each of those takes some 5 ms, and the file grows by 25 to 120 MB."
            )
            continue
        sentence = (
            f"This model loses to {other['method']} by {' and '.join(gaps)} on clean test text."
        )
        sentences.append(sentence)
    return sentences


def rare_classes(classes: "pd.DataFrame") -> list[str]:
    """A sentence on each class so rare that accuracy says little of it, the rarest first."""
    tested = classes[classes["examples"] > 0].sort_values("examples", kind="stable")
    shares = tested["examples"] / tested["examples"].sum()
    if not len(tested) or shares.max() < _DOMINANT:
        return []
    return [
        f"{row['label']!r} is rare, so judge by it, and not by accuracy: recall "
        f"{row['recall']:.1f}% (95% interval {row['recall_low']:.1f} to {row['recall_high']:.1f}, "
        f"from {row['distinct']:,} distinct test texts), precision {row['precision']:.1f}%."
        for row in tested[shares < _RARE].head(_MOST_RARE).to_dict("records")
    ]


def refutations(promises: "pd.DataFrame") -> list[str]:
    """A sentence on the first promise of precision that the test part refutes, if there is one."""
    return [
        f"The test part refutes --precision={row['target']}: only {row['on_test']:.1f}% of its "
        "answers were right. It is unlike the training rows; add rows like it to those."
        for row in promises[promises["promised"] == REFUTED].head(1).to_dict("records")
    ]
