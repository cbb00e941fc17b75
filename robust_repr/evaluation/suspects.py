"""The rows whose label is probably wrong."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from robust_repr.data.examples import Examples
from robust_repr.data.label_sets import flattened
from robust_repr.data.labels import quoted
from robust_repr.errors import InputError
from robust_repr.inference.tasks import Task, task_for
from robust_repr.settings import Settings

_MOST_CONFLICTS_NAMED = 10


def find_suspects(examples: Examples, settings: Settings) -> pd.DataFrame:
    """Judge each row by a model that was fitted on the others.

    Args:
        examples: The labelled rows.
        settings: Their `teacher`, `vectors` and `seed` decide the model.

    Returns:
        The table of `rank_suspects`.
    """
    from robust_repr.fitting.distillation import out_of_fold_probabilities

    if len(labels := set(flattened(examples.labels))) < 2:
        raise InputError(
            f"The data has only the label {quoted(labels)}, so there is no other to suggest. "
            "Choose another --label_column."
        )
    task = task_for(examples.labels)
    probabilities = out_of_fold_probabilities(examples.texts, examples.labels, task, settings)
    return rank_suspects(examples, task, probabilities)


def rank_suspects(examples: Examples, task: Task, probabilities: np.ndarray) -> pd.DataFrame:
    """The rows that out-of-fold `probabilities` or an equal text contradict, the worst first.

    Returns:
        Each row's place, `text`, `label` and `likelier_label`; its `doubt`, which is the largest
        gap between a label's probability and its being given, so for one label a text 1 minus that
        label's probability; and `conflicts_with`, the rows with the same text and another label.
    """
    marks = task.indicator(examples.labels)
    doubts, conflicts = np.abs(marks - probabilities).max(axis=1), _conflicts(examples)
    likelier = task.decide(_spared(marks, probabilities) if task.multi_label else probabilities)
    table = pd.DataFrame(
        {
            **places(examples),
            "text": pd.Series(examples.texts, dtype=object),
            "label": examples.labels,
            "likelier_label": likelier,
            "doubt": doubts.round(4),
            "conflicts_with": conflicts,
        }
    )
    order = np.argsort(-doubts, kind="stable")
    suspected = [i for i in order if likelier[i] != examples.labels[i] or conflicts[i]]
    return table.iloc[suspected].reset_index(drop=True)


def _spared(marks: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """`probabilities`, with 1 for each given label that its text makes likelier than usual.

    Among many labels a true one is often below a half, and that alone is no cause for doubt.
    """
    return np.where(marks & (probabilities >= marks.mean(axis=0)), 1.0, probabilities)


def places(examples: Examples) -> dict[str, list[Any]]:
    """The columns that say where each example is: `row`, after `file` if there are several."""
    files = {} if examples.files is None else {"file": examples.files}
    return {**files, "row": examples.rows}


def _conflicts(examples: Examples) -> list[str]:
    """For each row, the rows that have its text, case and spaces aside, under another label."""
    keys = [" ".join(text.casefold().split()) for text in examples.texts]
    names = list(map(str, examples.rows))
    if examples.files is not None:
        names = [f"{file}:{row}" for file, row in zip(examples.files, names, strict=True)]
    rows_of: dict[str, dict[Any, list[str]]] = defaultdict(lambda: defaultdict(list))
    for key, label, name in zip(keys, examples.labels, names, strict=True):
        rows_of[key][label].append(name)

    def others(key: str, label: Any) -> str:
        groups = (rows for other, rows in rows_of[key].items() if other != label)
        named = [name for rows in groups for name in rows[:_MOST_CONFLICTS_NAMED]]
        return " ".join(named[:_MOST_CONFLICTS_NAMED])

    return [others(key, label) for key, label in zip(keys, examples.labels, strict=True)]
