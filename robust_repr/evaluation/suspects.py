"""The rows whose label is probably wrong."""

import itertools

import numpy as np
import pandas as pd

from robust_repr.data.examples import Examples
from robust_repr.data.labels import flattened, quoted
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
    from robust_repr.fitting.distillation.teacher import out_of_fold_probabilities

    if len(labels := set(flattened(examples.labels))) < 2:
        raise InputError(
            f"The data has only the label {quoted(labels)}, so there is no other to suggest. "
            "Choose another --label_column."
        )
    task = task_for(examples.labels)
    probabilities = out_of_fold_probabilities(examples, task, settings)
    return rank_suspects(examples, task, probabilities)


def rank_suspects(examples: Examples, task: Task, probabilities: np.ndarray) -> pd.DataFrame:
    """The rows that out-of-fold `probabilities` or an equal text contradict, the worst first.

    Returns:
        Each row's place, `text`, `label` and `likelier_label`; its `doubt`, which is the largest
        gap between a label's probability and its being given, so for one label a text 1 minus that
        label's probability; and `conflicts_with`, the rows with the same text and another label.
    """
    label_matrix = task.indicator(examples.labels)
    doubts, conflicts = np.abs(label_matrix - probabilities).max(axis=1), _conflicts(examples)
    likelier = task.decide(
        _spared(label_matrix, probabilities) if task.multi_label else probabilities
    )
    table = pd.DataFrame(
        {
            **examples.places(),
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


def _spared(label_matrix: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """`probabilities`, with 1 for each given label that its text makes likelier than usual.

    Among many labels a true one is often below a half, and that alone is no cause for doubt.
    """
    return np.where(label_matrix & (probabilities >= label_matrix.mean(axis=0)), 1.0, probabilities)


def _conflicts(examples: Examples) -> list[str]:
    """For each row, the rows that have its text, case and spaces aside, under another label."""
    found = [""] * len(examples)
    for positions in examples.conflicts():
        named = {}
        for label in {examples.labels[i] for i in positions}:
            others = (examples.place(i) for i in positions if examples.labels[i] != label)
            named[label] = " ".join(itertools.islice(others, _MOST_CONFLICTS_NAMED))
        for i in positions:
            found[i] = named[examples.labels[i]]
    return found
