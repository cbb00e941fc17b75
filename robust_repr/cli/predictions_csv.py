"""Predictions as CSV: the input's rows, each followed by its labels and confidences."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np

from robust_repr._core.output import csv_cell, terminal_safe
from robust_repr.data.streaming import Source
from robust_repr.data.tables.reading import joined
from robust_repr.inference.precision import DECIMALS
from robust_repr.inference.predictions import Predictions

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from robust_repr.inference.predictor import Predictor

Cell = Callable[[Any], str]


def write_predictions(
    model: "Predictor",
    source: Source,
    file: TextIO,
    top_k: int = 1,
    min_confidence: float = 0.0,
    suggestions: int = 0,
) -> None:
    """Write each row with its answer, a batch at a time.

    Args:
        model: What predicts.
        source: The rows.
        file: Where they go.
        top_k: How many labels an answered row gets, the likeliest first.
        min_confidence: Below this, a row is left unlabelled.
        suggestions: How many of the likeliest labels to add to every row, answered or not.
    """
    cell = _terminal_cell if file.isatty() else csv_cell
    if model.task.multi_label and top_k > 1:  # A set of labels has no runners-up.
        top_k, suggestions = 1, max(top_k, suggestions)
    choices = sum(label != model.abstention.off_topic for label in model.labels)
    top_k, suggestions = min(top_k, choices), min(suggestions, choices)
    added = ["label", "confidence"]
    for rank in range(2, top_k + 1):
        added += [f"label_{rank}", f"confidence_{rank}"]
    for rank in range(1, suggestions + 1):
        added += [f"suggestion_{rank}", f"probability_{rank}"]
    file.write(",".join(map(cell, [*_set_apart(source.columns, added), *added])) + "\n")
    file.flush()
    for batch in source.batches:
        texts = [joined(cells, source.text_columns) for _, cells in batch]
        probabilities = model.predict_proba(texts, rows=[row for row, _ in batch])
        predictions = model.predictions(probabilities, min_confidence)
        columns = [
            [",".join(map(cell, cells)) for _, cells in batch],
            *_answer_columns(predictions, top_k, cell),
            *_ranked_columns(predictions, suggestions, cell, shown=True),
        ]
        file.write("\n".join(map(",".join, zip(*columns, strict=True))) + "\n")
        file.flush()


def _answer_columns(predictions: Predictions, top_k: int, cell: Cell) -> list[list[str]]:
    if predictions.task.multi_label:
        return [list(map(cell, predictions.answers())), list(map(cell, predictions.confidences()))]
    return _ranked_columns(predictions, top_k, cell, shown=predictions.given.any(axis=1))


def _ranked_columns(
    predictions: Predictions, count: int, cell: Cell, shown: "ArrayLike"
) -> list[list[str]]:
    """For each rank, a column of labels, empty where not `shown`, and one of probabilities."""
    if not count:
        return []
    labels = np.array([cell(str(label)) for label in predictions.task.labels], object)
    positions, probabilities = predictions.ranked(count)
    columns = []
    for ranked, values in zip(positions.T, probabilities.T, strict=True):
        columns.append(np.where(shown, labels[ranked], "").tolist())
        columns.append([f"{value:.{DECIMALS}f}" for value in values.tolist()])
    return columns


def _terminal_cell(value: object) -> str:
    if isinstance(value, tuple):
        return terminal_safe(csv_cell(value))
    return csv_cell(terminal_safe(value))


def _set_apart(names: list[str], added: list[str]) -> list[str]:
    """The input's column names, with `input_` before any that the output needs for itself."""
    used = {name.lower() for name in (*names, *added)}
    result = []
    for name in names:
        if name.lower() in added:
            while name.lower() in used:
                name = f"input_{name}"
            used.add(name.lower())
        result.append(name)
    return result
