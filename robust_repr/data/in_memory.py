"""Texts, labels and weights as Python callers give them: lists, arrays, Series or columns."""

import itertools
import math
import statistics
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from robust_repr._core.checks import check_number
from robust_repr.data.labels import flattened, label_set, members
from robust_repr.errors import InputError

_GAPS = ("None", "nan", "<NA>")
_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


def _as_column(values: Any, noun: str) -> list[Any]:
    if hasattr(values, "__array__") and not hasattr(values, "shape"):
        values = np.asarray(values, dtype=object)
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise InputError(f"Give a list of {noun}, not a single {type(values).__name__}.")
    if isinstance(values, Mapping):
        raise InputError(f"Give a list of {noun}, not a dict. For its values: list(d.values()).")
    if not hasattr(values, "shape"):
        return list(values)
    array = np.asarray(values, dtype=object)
    if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
        raise InputError(f"The {noun} must be one column, but their shape is {array.shape}.")
    return array.ravel().tolist()


def as_texts(values: Any) -> list[str]:
    """A list of strings."""
    texts = _as_column(values, "texts")
    for position, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(
                f"The text at position {position} is {text!r:.40}, not a string. "
                "Drop it, or replace it with an empty string."
            )
    return texts


def indicator_matrix(values: Any) -> np.ndarray | None:
    """`values` as a matrix, if it has several columns and only 0 and 1 in them; otherwise None."""
    if hasattr(values, "toarray"):
        values = values.toarray()
    elif len(getattr(values, "shape", ())) == 1:  # Such as a Series with a list in each row.
        values = list(values)
    if isinstance(values, list | tuple):
        rows_are_even = all(isinstance(row, list | tuple | np.ndarray) for row in values)
        if not rows_are_even or len({np.size(np.asarray(row, object)) for row in values}) != 1:
            return None
    elif not hasattr(values, "__array__"):
        return None
    matrix = np.asarray(values, dtype=None if isinstance(values, np.ndarray) else object)
    if matrix.ndim != 2 or matrix.shape[1] < 2 or matrix.dtype.kind not in "biufO":
        return None
    if matrix.dtype == object and not all(isinstance(v, Real | np.bool_) for v in matrix.flat):
        return None
    return matrix.astype(int) if ((matrix == 0) | (matrix == 1)).all() else None


def as_labels(values: Any) -> list[Any]:
    """A label for each text; or a tuple of them, from lists or from a 0/1 matrix's positions."""
    if (matrix := indicator_matrix(values)) is not None:
        return [tuple(np.flatnonzero(row).tolist()) for row in matrix]
    column = _as_column(values, "labels")
    are_sets = [isinstance(each, _COLLECTIONS) for each in column]
    if any(are_sets) and not all(are_sets):
        position = are_sets.index(not are_sets[0])
        raise InputError(
            f"The labels mix lists and single values: see positions 0 and {position}. "
            "Give a list for every text, an empty one where it has no label, or a label for each."
        )
    if not any(are_sets):
        labels = [_checked_label(label, position) for position, label in enumerate(column)]
        _check_kind(labels)
        return labels
    sets = [label_set(_checked_label(label, i) for label in each) for i, each in enumerate(column)]
    _check_kind(flattened(sets))
    return sets


def as_classes(values: Any) -> dict[Any, str]:
    """Each label's description, from a list of labels or from a dict. None gives no classes."""
    if isinstance(values, Mapping):
        return dict(zip(as_labels(list(values)), as_texts(list(values.values())), strict=True))
    return {} if values is None else dict.fromkeys(as_labels(values), "")


def labelled_part(values: Any) -> tuple[Any, list[bool] | None]:
    """The labels without their gaps, which are None or NaN; and if there are any, who has one."""
    if len(getattr(values, "shape", (0,))) != 1 or hasattr(values, "toarray"):
        return values, None
    column = _as_column(values, "labels")
    has_label = [isinstance(each, str) or str(each) not in _GAPS for each in column]
    if all(has_label):
        return column, None
    return list(itertools.compress(column, has_label)), has_label


def _checked_label(label: Any, position: int) -> Any:
    label = label.item() if isinstance(label, np.generic) else label
    is_gap = isinstance(label, float) and not math.isfinite(label)
    if is_gap or not isinstance(label, str | int | float):
        raise InputError(
            f"The label at position {position} is {label!r:.40}. "
            "Labels are strings or integers; drop the examples that have none."
        )
    return label


def _check_kind(labels: list[Any]) -> None:
    if len({isinstance(label, str) for label in labels}) > 1:
        raise InputError("The labels mix strings and numbers. Make them all one or the other.")
    if any(isinstance(label, float) and not label.is_integer() for label in labels):
        from sklearn.utils.multiclass import check_classification_targets

        check_classification_targets(labels)  # Raises scikit-learn's error for a regression.


def as_weights(
    sample_weight: Any, class_weight: Mapping[Any, float] | None, labels: list[Any]
) -> list[float] | None:
    """Each example's weight times its class's, or None if all count equally.

    An example with several labels takes the mean of their weights. Those above zero are scaled
    to a mean of 1, so that their unit changes nothing.
    """
    weights = np.ones(len(labels))
    if sample_weight is not None:
        given = _as_column(sample_weight, "weights")
        if len(given) != len(labels):
            raise InputError(f"There are {len(labels)} labels but {len(given)} sample weights.")
        weights *= [_weight(f"sample_weight[{i}]", value) for i, value in enumerate(given)]
    if class_weight is not None:
        present = set(flattened(labels))
        unknown, unweighted = class_weight.keys() - present, present - class_weight.keys()
        if unknown and unweighted:  # Otherwise it is a fold that lacks a class, not a misspelling.
            raise InputError(
                f"class_weight names {min(unknown, key=str)!r}, which is not a label. "
                f"Did you mean a label such as {min(unweighted)!r}?"
            )
        checked = {k: _weight(f"class_weight[{k!r}]", value) for k, value in class_weight.items()}
        of_labels = ([checked.get(label, 1.0) for label in members(each)] for each in labels)
        weights *= [statistics.fmean(each or [1.0]) for each in of_labels]
    if len(weights) and not weights.any():
        raise InputError("Every sample weight is zero. Give some examples a weight above zero.")
    if len(set(weights)) <= 1:
        return None
    return (weights / weights[weights > 0].mean()).tolist()


def _weight(name: str, value: Any) -> float:
    is_flag = isinstance(value, bool | np.bool_)
    return float(value) if is_flag else check_number(name, value, float, least=0)
