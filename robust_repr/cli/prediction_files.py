"""The output of `predict`: the input's rows, each followed by its labels and confidences."""

import dataclasses
import json
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from .._core import messages
from .._core.output import csv_cell, terminal_safe
from ..data.labels import missing_labels, quoted
from ..data.streaming import Source
from ..data.tables.label_cells import with_empty_lists_read
from ..data.tables.reading import joined
from ..data.tables.table import as_text
from ..errors import InputError
from ..inference import drift
from ..inference.abstention import DECIMALS, Policy, Predictions
from ..inference.predictor import Predictor

Columns = list[list[Any]]


@dataclasses.dataclass
class Output:
    """A table whose rows are predicted while it is written.

    Attributes:
        names: The name of every column.
        batches: For each batch of rows, the input's columns and then the added columns.
        examples: A cell for each column, or None. It gives an empty column its type.
    """

    names: list[str]
    batches: Iterator[tuple[Columns, Columns]]
    examples: list[Any]


def predicted(
    model: Predictor, source: Source, policy: Policy, top_k: int = 1, suggestions: int = 0
) -> Output:
    """Return the source's rows with their predictions, which are made as the rows are read.

    If the source has a label column, only its blank cells are filled.

    Args:
        model: The model.
        source: The rows.
        policy: The thresholds that decide which texts get a label.
        top_k: How many labels an answered row gets, the likeliest first.
        suggestions: How many of the likeliest labels to add to every row, answered or not.
    """
    if model.task.multi_label and top_k > 1:  # A set of labels has no runners-up.
        top_k, suggestions = 1, max(top_k, suggestions)
    choices = sum(label != model.abstention.off_topic for label in model.labels)
    top_k, suggestions = min(top_k, choices), min(suggestions, choices)
    added = _added_columns(model, source, top_k, suggestions)

    def batches() -> Iterator[tuple[Columns, Columns]]:
        monitor, has_warned = drift.DriftMonitor(model.abstention.profile), False
        for number, batch in enumerate(source.batches):
            texts = [joined(cells, source.text_columns) for _, cells in batch]
            predictions = model.classify(texts, policy, rows=[row for row, _ in batch])
            inputs = list(map(list, zip(*(cells for _, cells in batch), strict=True)))
            results = _answers(predictions, texts, top_k) + _ranked(predictions, suggestions)
            details: Columns = [*model.level_answers(texts, predictions, policy).values()]
            details += [list(predictions.rules)] if model.rules.labelling else []
            if (column := source.label_column) is not None:
                meaning = source.empty_list if model.task.multi_label else "unlabelled"
                inputs[column] = with_empty_lists_read(source.name, inputs[column], meaning)
                results[0] = _fill(inputs[column], results[0], predictions.rules)
                for row in (row for row, origin in enumerate(results[0]) if origin == "file"):
                    for cells in (results[1], *details):
                        cells[row] = None
            yield inputs, results + details
            monitor.add(texts, most=drift.WINDOW if number == 0 else 50)
            if not has_warned and (len(texts) > 1 or number % 100 == 0) and monitor.has_drifted():
                messages.warn(drift.WARNING)
                has_warned = True

    names = [*_renamed_inputs(source.columns, list(added)), *added]
    return Output(names, batches(), [None] * len(source.columns) + list(added.values()))


def _added_columns(
    model: Predictor, source: Source, top_k: int, suggestions: int
) -> dict[str, Any]:
    """Return the name of each column that `predicted` adds, with an example of its cells."""
    label = model.labels[0]
    added: dict[str, Any] = {"label": label, "confidence": 1.0}
    if model.task.multi_label:
        added = {name: (example,) for name, example in added.items()}
    if source.label_column is not None:
        if source.columns[source.label_column].lower() in map(str.lower, model.levels.names):
            raise InputError(
                "--fill fills one column, but this model's labels have the levels "
                f"{quoted(model.levels.names)}. Leave out --fill to get a new column for each."
            )
        added = {"labelled_by": "model", "confidence": added["confidence"]}
    for rank in range(2, top_k + 1):
        added |= {f"label_{rank}": label, f"confidence_{rank}": 1.0}
    for rank in range(1, suggestions + 1):
        added |= {f"suggestion_{rank}": label, f"probability_{rank}": 1.0}
    last = {"rule": ""} if model.rules.labelling else {}
    for name in model.levels.names:
        while name.lower() in map(str.lower, [*added, *last]):
            name = f"level_{name}"
        added[name] = ""
    return added | last


def write_csv(output: Output, file: TextIO) -> None:
    """Write CSV a batch at a time, with each cell made safe for a spreadsheet or terminal."""
    cell = _terminal_cell if file.isatty() else csv_cell

    def own_cell(value: Any) -> str:
        if isinstance(value, float):
            return f"{value:.{DECIMALS}f}"
        return "" if value is None else cell(value if isinstance(value, tuple) else str(value))

    file.write(",".join(map(cell, output.names)) + "\n")
    file.flush()
    for inputs, results in output.batches:
        columns = [map(cell, map(as_text, column)) for column in inputs]
        columns += [map(own_cell, column) for column in results]
        file.write("\n".join(map(",".join, zip(*columns, strict=True))) + "\n")
        file.flush()


def write_json_lines(output: Output, file: TextIO) -> None:
    """Write a JSON object for each row. The cells keep their types."""
    names = _distinct(output.names)
    for inputs, results in output.batches:
        for row in zip(*inputs, *results, strict=True):
            cells = (None if isinstance(c, float) and not math.isfinite(c) else c for c in row)
            record = dict(zip(names, cells, strict=True))
            file.write(json.dumps(record, ensure_ascii=False, default=as_text) + "\n")


def write_parquet(output: Output, path: Path) -> None:
    """Write a Parquet file in bounded memory. Each column keeps the type of its cells."""
    from .parquet_output import write_batches

    batches = (inputs + results for inputs, results in output.batches)
    write_batches(_distinct(output.names), batches, output.examples, path)


def _answers(predictions: Predictions, texts: list[str], top_k: int) -> Columns:
    """Return the output columns that hold the texts' predicted labels and their confidences."""
    if not predictions.task.multi_label:
        return _ranked(predictions, top_k, answered_only=True)
    # A row without text gets no list, because an empty list would say that no label fits.
    pairs = zip(predictions.answers(), texts, strict=True)
    return [[labels if text else None for labels, text in pairs], predictions.confidences()]


def _ranked(predictions: Predictions, count: int, answered_only: bool = False) -> Columns:
    """Return two columns for each of the `count` likeliest labels: label and probability."""
    if not count:
        return []
    labels = np.array([*predictions.task.labels, None], object)
    positions, probabilities = predictions.ranked(count, given_first=answered_only)
    if answered_only:
        positions[~predictions.given.any(axis=1)] = -1
    pairs = zip(labels[positions].T.tolist(), probabilities.T.tolist(), strict=True)
    return [column for pair in pairs for column in pair]


def _fill(labels: list[Any], answers: list[Any], rules: list[str | None]) -> list[str | None]:
    """Fill the blanks of `labels` from `answers`, and return where each row's label came from."""
    missing = missing_labels(map(as_text, labels))
    origins: list[str | None] = []
    for row, answer in enumerate(answers):
        if as_text(labels[row]) not in missing:
            origins.append("file")
        elif answer is None:
            origins.append(None)
        else:
            labels[row] = list(answer) if isinstance(answer, tuple) else answer
            origins.append("model" if rules[row] is None else "rule")
    return origins


def _distinct(names: Iterable[str]) -> list[str]:
    """Return the column names, with the column's number added to any repeated name."""
    found: list[str] = []
    for position, name in enumerate(names, 1):
        found.append(f"{name}_{position}" if name in found else name)
    return found


def _terminal_cell(value: object) -> str:
    if isinstance(value, tuple):
        return terminal_safe(csv_cell(value))
    return csv_cell(terminal_safe(value))


def _renamed_inputs(names: list[str], added: list[str]) -> list[str]:
    """Return the input's column names, with `input_` before any that an added column has."""
    used = {name.lower() for name in (*names, *added)}
    result = []
    for name in names:
        if name.lower() in map(str.lower, added):
            while name.lower() in used:
                name = f"input_{name}"
            used.add(name.lower())
        result.append(name)
    return result
