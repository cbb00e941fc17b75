"""What `predict` writes: the input's rows, each followed by its labels and confidences."""

import dataclasses
import json
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from robust_repr._core import messages
from robust_repr._core.output import csv_cell, terminal_safe
from robust_repr.data.labels import missing_labels
from robust_repr.data.streaming import Source
from robust_repr.data.tables.reading import joined
from robust_repr.data.tables.table import as_text
from robust_repr.errors import require
from robust_repr.inference import drift
from robust_repr.inference.abstention import DECIMALS, Policy, Predictions
from robust_repr.inference.predictor import Predictor

Columns = list[list[Any]]


@dataclasses.dataclass
class Output:
    """A table that is worked out as it is written. A batch has the input's columns and ours."""

    names: list[str]
    batches: Iterator[tuple[Columns, Columns]]


def predicted(
    model: Predictor, source: Source, policy: Policy, top_k: int = 1, suggestions: int = 0
) -> Output:
    """The rows with their answers. If the source has a label column, only its blanks are filled.

    Args:
        model: What predicts.
        source: The rows.
        policy: Which texts get a label.
        top_k: How many labels an answered row gets, the likeliest first.
        suggestions: How many of the likeliest labels to add to every row, answered or not.
    """
    if model.task.multi_label and top_k > 1:  # A set of labels has no runners-up.
        top_k, suggestions = 1, max(top_k, suggestions)
    choices = sum(label != model.abstention.off_topic for label in model.labels)
    top_k, suggestions = min(top_k, choices), min(suggestions, choices)
    added = ["label" if source.label_column is None else "labelled_by", "confidence"]
    for rank in range(2, top_k + 1):
        added += [f"label_{rank}", f"confidence_{rank}"]
    for rank in range(1, suggestions + 1):
        added += [f"suggestion_{rank}", f"probability_{rank}"]

    def batches() -> Iterator[tuple[Columns, Columns]]:
        monitor, has_warned = drift.DriftMonitor(model.abstention.profile), False
        for number, batch in enumerate(source.batches):
            texts = [joined(cells, source.text_columns) for _, cells in batch]
            probabilities = model.predict_proba(texts, rows=[row for row, _ in batch])
            predictions = model.predictions(texts, probabilities, policy)
            theirs = list(map(list, zip(*(cells for _, cells in batch), strict=True)))
            ours = _answers(predictions, top_k) + _ranked(predictions, suggestions)
            if source.label_column is not None:
                _fill(theirs[source.label_column], ours)
            yield theirs, ours
            monitor.add(texts, most=drift.WINDOW if number == 0 else 50)
            if not has_warned and (len(texts) > 1 or number % 100 == 0) and monitor.has_drifted():
                messages.warn(drift.WARNING)
                has_warned = True

    return Output([*_set_apart(source.columns, added), *added], batches())


def write_csv(output: Output, file: TextIO) -> None:
    """Write a batch at a time, with each cell made safe for a spreadsheet or terminal."""
    cell = _terminal_cell if file.isatty() else csv_cell

    def own_cell(value: Any) -> str:
        if isinstance(value, float):
            return f"{value:.{DECIMALS}f}"
        return "" if value is None else cell(value if isinstance(value, tuple) else str(value))

    file.write(",".join(map(cell, output.names)) + "\n")
    file.flush()
    for theirs, ours in output.batches:
        columns = [map(cell, map(as_text, column)) for column in theirs]
        columns += [map(own_cell, column) for column in ours]
        file.write("\n".join(map(",".join, zip(*columns, strict=True))) + "\n")
        file.flush()


def write_json_lines(output: Output, file: TextIO) -> None:
    """Write an object for each row, with its cells as they are."""
    names = _distinct(output.names)
    for theirs, ours in output.batches:
        for row in zip(*theirs, *ours, strict=True):
            cells = (None if isinstance(c, float) and not math.isfinite(c) else c for c in row)
            record = dict(zip(names, cells, strict=True))
            file.write(json.dumps(record, ensure_ascii=False, default=as_text) + "\n")


def write_parquet(output: Output, path: Path) -> None:
    """Write the cells as they are. A column's type needs all of them, so they wait in memory."""
    arrow = require("pyarrow", "tables", "Writing Parquet")
    parquet = require("pyarrow.parquet", "tables", "Writing Parquet")
    columns: Columns = [[] for _ in output.names]
    for theirs, ours in output.batches:
        for column, cells in zip(columns, theirs + ours, strict=True):
            column += cells

    def typed(column: list[Any]) -> Any:
        try:
            return arrow.array(column)
        except (arrow.ArrowException, OverflowError):  # It mixes types.
            return arrow.array([None if cell is None else as_text(cell) for cell in column])

    parquet.write_table(arrow.table(list(map(typed, columns)), _distinct(output.names)), path)


def _answers(predictions: Predictions, top_k: int) -> Columns:
    if predictions.task.multi_label:
        return [predictions.answers(), predictions.confidences()]
    return _ranked(predictions, top_k, answered_only=True)


def _ranked(predictions: Predictions, count: int, answered_only: bool = False) -> Columns:
    """For each rank, a column of labels and one of their probabilities."""
    if not count:
        return []
    labels = np.array([*predictions.task.labels, None], object)
    positions, probabilities = predictions.ranked(count, given_first=answered_only)
    if answered_only:
        positions[~predictions.given.any(axis=1)] = -1
    pairs = zip(labels[positions].T.tolist(), probabilities.T.tolist(), strict=True)
    return [column for pair in pairs for column in pair]


def _fill(labels: list[Any], ours: Columns) -> None:
    """Move our answers into the blanks of `labels`, and say in their place whose each label is."""
    answers, missing = ours[0], missing_labels(map(as_text, labels))
    for i, (label, answer) in enumerate(zip(labels, answers, strict=True)):
        if as_text(label) not in missing:
            answers[i], ours[1][i] = "file", None
        elif answer is not None:
            labels[i], answers[i] = list(answer) if isinstance(answer, tuple) else answer, "model"


def _distinct(names: Iterable[str]) -> list[str]:
    """The names, with its position after each that repeats an earlier one."""
    found: list[str] = []
    for position, name in enumerate(names, 1):
        found.append(f"{name}_{position}" if name in found else name)
    return found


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
