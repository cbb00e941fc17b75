"""Texts, labels and weights as Python callers give them: lists, arrays, Series or columns."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets

from robust_repr._core.checks import check_number
from robust_repr.errors import InputError


def _as_column(values: Any, noun: str) -> list[Any]:
    if hasattr(values, "__array__") and not hasattr(values, "shape"):
        values = np.asarray(values, dtype=object)
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise InputError(f"Give a list of {noun}, not a single {type(values).__name__}.")
    if not hasattr(values, "shape"):
        return list(values)
    array = np.asarray(values, dtype=object)
    if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
        raise InputError(f"The {noun} must be one column, but their shape is {array.shape}.")
    return array.ravel().tolist()


def as_texts(values: Any) -> list[str]:
    texts = _as_column(values, "texts")
    for position, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(
                f"The text at position {position} is {text!r:.40}, not a string. "
                "Drop it, or replace it with an empty string."
            )
    return texts


def as_labels(values: Any) -> list[Any]:
    labels = [v.item() if isinstance(v, np.generic) else v for v in _as_column(values, "labels")]
    for position, label in enumerate(labels):
        if not isinstance(label, str | int | float) or (
            isinstance(label, float) and not math.isfinite(label)
        ):
            raise InputError(
                f"The label at position {position} is {label!r:.40}. "
                "Labels are strings or integers; drop the examples that have none."
            )
    if len({isinstance(label, str) for label in labels}) > 1:
        raise InputError("The labels mix strings and numbers. Make them all one or the other.")
    if any(isinstance(label, float) and not label.is_integer() for label in labels):
        check_classification_targets(labels)  # Raises scikit-learn's error for a regression.
    return labels


def as_weights(
    sample_weight: Any, class_weight: Mapping[Any, float] | None, labels: list[Any]
) -> list[float] | None:
    """Each example's weight times its class's, or None if all count equally.

    Those above zero are scaled to a mean of 1, so that their unit changes nothing.
    """
    weights = np.ones(len(labels))
    if sample_weight is not None:
        given = _as_column(sample_weight, "weights")
        if len(given) != len(labels):
            raise InputError(f"There are {len(labels)} labels but {len(given)} sample weights.")
        weights *= [_weight(f"sample_weight[{i}]", value) for i, value in enumerate(given)]
    if class_weight is not None:
        unknown, unweighted = class_weight.keys() - set(labels), set(labels) - class_weight.keys()
        if unknown and unweighted:  # Otherwise it is a fold that lacks a class, not a misspelling.
            raise InputError(
                f"class_weight names {min(unknown, key=str)!r}, which is not a label. "
                f"Did you mean a label such as {min(unweighted)!r}?"
            )
        checked = {k: _weight(f"class_weight[{k!r}]", value) for k, value in class_weight.items()}
        weights *= [checked.get(label, 1.0) for label in labels]
    if len(weights) and not weights.any():
        raise InputError("Every sample weight is zero. Give some examples a weight above zero.")
    if len(set(weights)) <= 1:
        return None
    return (weights / weights[weights > 0].mean()).tolist()


def _weight(name: str, value: Any) -> float:
    is_flag = isinstance(value, bool | np.bool_)
    return float(value) if is_flag else check_number(name, value, float, least=0)
