"""A run as one page, in the audit's style, with no script and nothing to fetch."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from .._core import pages
from ..auditing.charts import Chart, Point, chart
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
    """The HTML of a run's `report.html`.

    Args:
        title: What the data is called.
        tables: Those of `breakdown`, with the run's `results` and `history`.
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
            run=_records(results)[0],
            multi_label=predictor.task.multi_label,
            abstention=predictor.abstention,
            scores={key: name for key, name in wording.SCORE_NAMES.items() if key in results},
            methods=_records(tables["baselines"]),
            has_teacher=tables["baselines"]["method"].str.startswith("teacher").any(),
            noisy=_records(results[results["alpha"] > 0]),
            pairs=_pairs(tables),
            weakest=_records(weakest_classes(tables["classes"], _CLASSES)),
            targets=_records(tables["promises"]),
            refusals=_records(tables.get("off_topic", pd.DataFrame())),
            calibration_error=_calibration_error(tables["calibration"]),
            score_name=predictor.task.score_name,
            charts=_charts(tables),
        )
    )


def weakest_classes(classes: pd.DataFrame, count: int) -> pd.DataFrame:
    """The classes with the lowest F1, among those that have test examples."""
    return classes[classes["examples"] > 0].sort_values("f1", kind="stable").head(count)


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.to_dict("records")


def _pairs(tables: Mapping[str, pd.DataFrame]) -> list[dict[str, Any]]:
    """The commonest confusions, each with its most confident mistakes."""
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
    def points(table: str, x: str, y: str) -> list[Point]:
        return list(zip(tables[table][x], tables[table][y], strict=True))

    def by_epoch(**columns: str) -> Chart | None:
        return chart(
            {name: points("history", "epoch", y) for name, y in columns.items()}, whole_x=True
        )

    bins = tables["calibration"]
    bins = bins[bins["answers"] >= min(_FEWEST_IN_A_POINT, bins["answers"].max())]
    observed = list(zip(bins["confidence"], bins["right"], strict=True))
    return {
        "precision": chart({"held-out rows": points("precision", "answered", "precision")}),
        "calibration": chart({"test part": observed, "perfect": [(0, 0), (100, 100)]}),
        "loss": by_epoch(validation="val_loss", training="task_loss"),
        "score": by_epoch(validation="val_accuracy"),
    }
