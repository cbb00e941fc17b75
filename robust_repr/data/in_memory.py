"""Converts the lists, arrays and data-frame columns of Python callers to plain lists, and back."""

import itertools
import math
import statistics
import sys
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from .._core.checks import check_number
from ..errors import InputError
from .labels import flattened, label_set, members

_MISSING = ("None", "nan", "<NA>")  # How the missing values of Python, NumPy and pandas print.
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
    """Return a list, array or column of texts as a list. Raise InputError for a non-string."""
    texts = _as_column(values, "texts")
    for position, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(
                f"The text at position {position} is {text!r:.40}, not a string. "
                "Drop it, or replace it with an empty string."
            )
    return texts


def texts_with_gaps(values: Any) -> tuple[list[str], np.ndarray]:
    """Return the texts, with an empty string for each missing one, and a mask of the missing ones.

    None, NaN and pandas' NA count as missing.
    """
    column = list(values) if type(values) is list else _as_column(values, "texts")
    if set(map(type, column)) <= {str}:  # The usual case, found without a loop in Python.
        return column, np.zeros(len(column), bool)
    missing = list(map(_is_missing, column))
    texts = ["" if lacks else text for text, lacks in zip(column, missing, strict=True)]
    return as_texts(texts), np.array(missing, bool)


def column_like(model_input: Any, cells: list[Any], examples: list[Any]) -> Any:
    """Return `cells` as a column named `label`, of the library that `model_input` belongs to.

    Args:
        model_input: A pandas, Polars or Arrow column. For anything else the result is a list.
        cells: The values of the column. None is a missing value.
        examples: Values that give the column its type, even if every cell is missing.
    """

    def belongs_to(library: str) -> bool:
        return any(kind.__module__.split(".")[0] == library for kind in type(model_input).__mro__)

    if belongs_to("pandas"):
        pd = sys.modules["pandas"]
        dtype = pd.Series(examples).convert_dtypes().dtype
        return pd.Series(cells, getattr(model_input, "index", None), dtype, "label")
    if belongs_to("polars"):
        pl = sys.modules["polars"]
        return pl.Series("label", cells, pl.Series(examples).dtype)
    if belongs_to("pyarrow"):
        arrow = sys.modules["pyarrow"]
        return arrow.array(cells, arrow.array(examples).type)
    return cells


def _is_missing(value: Any) -> bool:
    return not isinstance(value, str) and str(value) in _MISSING


def indicator_matrix(values: Any) -> np.ndarray | None:
    """Return `values` as a matrix if it has several columns of only 0 and 1; otherwise None."""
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
    """Return each text's label or, for multi-label data, a tuple of its labels.

    The labels of a 0/1 matrix are the numbers of its columns.
    """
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
    """Return each class's description, from a dict, a list of labels (undescribed) or None."""
    if isinstance(values, Mapping):
        return dict(zip(as_labels(list(values)), as_texts(list(values.values())), strict=True))
    return {} if values is None else dict.fromkeys(as_labels(values), "")


def labelled_part(values: Any) -> tuple[Any, list[bool] | None]:
    """Return the labels that are not None or NaN, and for each row whether it has a label.

    The second result is None if no label is missing.
    """
    if len(getattr(values, "shape", (0,))) != 1 or hasattr(values, "toarray"):
        return values, None
    column = _as_column(values, "labels")
    has_label = [not _is_missing(each) for each in column]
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
    """Return each example's weight times its class's weight, or None if all are equal.

    An example with several labels takes the mean of their class weights. The positive weights are
    scaled to a mean of 1, so only their ratios matter.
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
        if unknown and unweighted:  # A fold may lack a class, so `unknown` alone is no error.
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
