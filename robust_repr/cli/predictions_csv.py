"""Predictions as CSV: the input's rows, each followed by its labels and confidences."""

from typing import TYPE_CHECKING, TextIO

import numpy as np

from robust_repr._core.output import csv_cell, terminal_safe
from robust_repr.data.streaming import Source
from robust_repr.data.tables.reading import joined
from robust_repr.inference.predictions import DECIMALS, Predictions

if TYPE_CHECKING:
    from robust_repr.inference.predictor import Predictor


def write_predictions(
    model: "Predictor", source: Source, file: TextIO, top_k: int = 1, min_confidence: float = 0.0
) -> None:
    """Write each row with its `top_k` labels and their probabilities, a batch at a time."""
    cell = _terminal_cell if file.isatty() else csv_cell
    top_k = min(top_k, len(model.labels))
    endings = ["", *(f"_{rank}" for rank in range(2, top_k + 1))]
    added = [name + ending for ending in endings for name in ("label", "confidence")]
    file.write(",".join(map(cell, [*_set_apart(source.columns, added), *added])) + "\n")
    file.flush()
    labels = np.array([cell(str(label)) for label in model.labels], object)
    for batch in source.batches:
        texts = [joined(cells, source.text_columns) for _, cells in batch]
        probabilities = model.predict_proba(texts, rows=[row for row, _ in batch])
        predictions = Predictions.from_probabilities(probabilities, top_k, min_confidence)
        inputs = [",".join(map(cell, cells)) for _, cells in batch]
        rows = zip(inputs, *_answer_columns(predictions, labels), strict=True)
        file.write("\n".join(map(",".join, rows)) + "\n")
        file.flush()


def _answer_columns(predictions: Predictions, labels: np.ndarray) -> list[list[str]]:
    """For each rank, a column of labels and one of confidences."""
    columns = []
    for classes, confidences in zip(predictions.classes.T, predictions.confidences.T, strict=True):
        columns.append(np.where(predictions.answered, labels[classes], "").tolist())
        columns.append([f"{value:.{DECIMALS}f}" for value in confidences.tolist()])
    return columns


def _terminal_cell(value: object) -> str:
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
