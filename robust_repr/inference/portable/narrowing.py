"""Narrows a CNN's embedding table to the few directions that its kernel uses most.

The commonest training words make up most of any text but little of the table, so they keep all
their columns. Only the other rows are narrowed.
"""

from collections.abc import Sequence

import numpy as np

from ...data.tokens import PAD_ID
from ..folded import pooled_windows
from ..network import Weights
from ..tasks import Task

_COLUMN_STEP = 16
# How far narrowing may move a text's most affected probability, on average over the texts.
# `python -m experiments.portable.widths` shows its effect on tuning data.
TOLERANCE = 0.018
_FLATTENING = 0.75  # A power of the frequencies, so that rare words count for something.
_PROBES, _LONGEST_PROBE = 1000, 12  # Texts of random words, and the most words in one.


def narrowed(
    weights: Weights,
    widths: Sequence[int],
    task: Task,
    frequencies: np.ndarray,
    whole_rows: int,
    tolerance: float = TOLERANCE,
) -> Weights:
    """Return the CNN's weights with the fewest embedding columns that keep its probabilities.

    The probabilities are compared on texts of random words from the model's own vocabulary, so no
    labelled text takes part in the choice.

    Args:
        weights: The CNN's weights.
        widths: The widths of its convolutions.
        task: Turns its logits into probabilities.
        frequencies: How often each row of the table is expected to be used.
        whole_rows: How many of the first rows keep all their columns.
        tolerance: The mean change of the probabilities that is allowed.

    Returns:
        The weights with a new `kernel`, the first columns of every row as `table`, and the other
        columns of the whole rows as `table_rest`.
    """
    is_narrowed = np.arange(len(frequencies)) >= whole_rows
    table, kernel = _in_order_of_use(weights, widths, frequencies * is_narrowed)
    generator = np.random.default_rng(0)
    offsets = np.r_[0, generator.integers(1, _LONGEST_PROBE + 1, _PROBES).cumsum()]
    rows = generator.choice(len(table), offsets[-1], p=frequencies / frequencies.sum())

    def logits(columns: int) -> np.ndarray:
        vectors = table[rows]
        vectors[is_narrowed[rows], columns:] = 0
        pooled = pooled_windows(vectors @ kernel.T, offsets, widths)
        return np.maximum(pooled + weights["bias"], 0) @ weights["head"]

    # Random words tend to get one answer, such as "not spam", too surely for any change to show.
    # So the bias is replaced by one that gives every label an equal share of these texts.
    exact = logits(table.shape[1])
    bias = -np.quantile(exact, 1 - 1 / max(exact.shape[1], 2), axis=0)
    for columns in range(_COLUMN_STEP, table.shape[1] + _COLUMN_STEP, _COLUMN_STEP):
        change = task.probabilities(logits(columns) + bias) - task.probabilities(exact + bias)
        if np.abs(change).max(axis=1).mean() <= tolerance:
            break
    rest = table[:whole_rows, columns:].copy()
    rest[PAD_ID] = 0  # The narrowed rows borrow this row.
    return {**weights, "kernel": kernel, "table": table[:, :columns], "table_rest": rest}


def _in_order_of_use(
    weights: Weights, widths: Sequence[int], frequencies: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return an embedding table and kernel with the same product, most useful columns first.

    Keeping the first columns gives the best low-rank copy of the product, where a word counts by
    its frequency and a filter by its weight in the head.
    """
    table, kernel = weights["table"].astype(np.float64), weights["kernel"].astype(np.float64)
    by_filter = np.linalg.norm(weights["head"], axis=1).reshape(len(widths), -1)
    importance = np.repeat(by_filter, widths, axis=0).ravel()
    importance = np.maximum(importance, 1e-3 * importance.max() + 1e-12)
    weighted = kernel * importance[:, None]
    covariance = table.T @ (table * (frequencies**_FLATTENING)[:, None])
    basis, factor = np.linalg.qr(weighted)
    directions = basis @ np.linalg.eigh(factor @ covariance @ factor.T)[1][:, ::-1]
    new_table, new_kernel = table @ (weighted.T @ directions), directions / importance[:, None]
    scale = np.abs(new_kernel).max()  # The kernel must fit the range of float16.
    return (new_table * scale).astype(np.float32), (new_kernel / scale).astype(np.float32)
