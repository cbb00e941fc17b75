"""Renders a run's `report.html`: one page, with no script and nothing to fetch."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from .._core import pages
from ..auditing.charts import Chart, Point, chart
from ..data.labels import answer_text
from ..inference.card import Scores, model_card
from ..inference.predictor import Predictor
from . import wording
from .breakdown import confusions

_PAIRS = 10
_EXAMPLES = 3  # For each pair.
_CLASSES = 10
_FEWEST_IN_A_POINT = 10  # With fewer answers, a point of the calibration chart is mostly chance.


def document(
    title: str, tables: Mapping[str, pd.DataFrame], predictor: Predictor, notes: Sequence[str] = ()
) -> str:
    """Return the HTML of a run's `report.html`.

    Args:
        title: What the data is called.
        tables: The tables of `breakdown`, with the run's `results` and `history`.
        predictor: The saved model.
        notes: Sentences to put at the top.

    Returns:
        The whole page.
    """
    results = tables["results"]
    return (
        pages.environment("evaluation")
        .get_template("run.html")
        .render(
            title=title,
            verdict=wording.verdict(tables),
            notes=notes,
            wording=wording,
            answer_text=answer_text,
            run=_records(results)[0],
            multi_label=predictor.task.multi_label,
            abstention=predictor.abstention,
            scores={key: name for key, name in wording.SCORE_NAMES.items() if key in results},
            methods=_records(tables["baselines"]),
            has_teacher=tables["baselines"]["method"].str.startswith("teacher").any(),
            noisy=_records(pooled_results(results).query("alpha > 0")),
            pairs=_pairs(tables),
            weakest=_records(wording.weakest_classes(tables["classes"], _CLASSES)),
            rare=_records(wording.rare_classes(tables["classes"]).head(_CLASSES)),
            levels=_records(tables.get("levels", pd.DataFrame())),
            rules=_records(tables.get("rules", pd.DataFrame())),
            training_mistakes=_records(
                tables.get("training_mistakes", pd.DataFrame()).head(_PAIRS)
            ),
            folds=results["fold"].nunique(),
            tested=len(tables["test_part"])
            if "test_part" in tables
            else results["examples"].iloc[0],
            targets=_records(tables["promises"]),
            refusals=_records(tables.get("off_topic", pd.DataFrame())),
            calibration_error=_calibration_error(tables["calibration"]),
            score_name=predictor.task.score_name,
            charts=_charts(tables),
        )
    )


def model_card_of(tables: Mapping[str, pd.DataFrame], predictor: Predictor) -> str:
    """Return the model card for a run's folder, with the scores of the model and the baselines."""
    methods = _records(tables["baselines"])
    folds, kind = tables["results"]["fold"].nunique(), "on-topic " * ("off_topic" in tables)
    source = f"by {folds}-fold cross-validation" if folds > 1 else "that were held out for testing"
    percentages = {
        row["method"]: {name: row[key] for key, name in wording.SCORE_NAMES.items() if key in row}
        for row in methods
        if not row["method"].startswith("teacher")  # A teacher's name may be a local path.
    }
    method = f"Scores in percent on {methods[0]['examples']:,} distinct {kind}texts {source}."
    return model_card(predictor, Scores(method, percentages))


def pooled_results(results: pd.DataFrame) -> pd.DataFrame:
    """Return the scores for each noise and strength, averaged over the folds by test size."""
    scores = results.filter(wording.SCORE_NAMES)
    keys = [results["noise"], results["alpha"]]
    totals = scores.mul(results["examples"], axis=0).groupby(keys, sort=False).sum()
    return totals.div(results["examples"].groupby(keys, sort=False).sum(), axis=0).reset_index()


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.to_dict("records")


def _pairs(tables: Mapping[str, pd.DataFrame]) -> list[dict[str, Any]]:
    """Return the commonest (true, predicted) label confusions, with their surest mistakes."""
    mistakes = defaultdict(list)
    for row in _records(tables["misclassified"]):
        for pair in confusions(row["label"], row["prediction"]):
            mistakes[pair].append(row)
    return [
        {**pair, "shown": mistakes[pair["label"], pair["prediction"]][:_EXAMPLES]}
        for pair in _records(tables["confused_pairs"].head(_PAIRS))
    ]


def _calibration_error(bins: pd.DataFrame) -> float:
    gaps = (bins["confidence"] - bins["right"]).abs()
    return float((gaps * bins["answers"]).sum() / max(bins["answers"].sum(), 1))


def _charts(tables: Mapping[str, pd.DataFrame]) -> dict[str, Chart | None]:
    history = tables["history"].groupby("epoch", as_index=False).mean()  # Over the folds.

    def points(table: pd.DataFrame, x: str, y: str) -> list[Point]:
        return list(zip(table[x], table[y], strict=True))

    def by_epoch(**columns: str) -> Chart | None:
        return chart(
            {name: points(history, "epoch", y) for name, y in columns.items()}, whole_x=True
        )

    bins = tables["calibration"]
    bins = bins[bins["answers"] >= min(_FEWEST_IN_A_POINT, bins["answers"].max())]
    observed = list(zip(bins["confidence"], bins["right"], strict=True))
    return {
        "precision": chart({"held-out rows": points(tables["precision"], "answered", "precision")}),
        "calibration": chart({"test set": observed, "perfect": [(0, 0), (100, 100)]}),
        "loss": by_epoch(validation="val_loss", training="task_loss"),
        "score": by_epoch(validation="val_accuracy"),
    }
