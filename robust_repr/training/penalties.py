"""The penalties. Each takes a `Probe` and returns a value for each example, or their mean."""

import functools
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from .._core.checks import check_number
from .._core.functions import load_function
from ..errors import InputError
from .probe import Probe

Penalty = Callable[[Probe], tf.Tensor]

AUTHORS_BATCH_SIZE = 64
MOST_EXACT_OUTPUTS = 100


def safe_norm(rows: tf.Tensor) -> tf.Tensor:
    """Return the ℓ2 norm of each row.

    At a zero row its gradient is 0, where `tf.norm` gives NaN.
    """
    squares = tf.reduce_sum(tf.square(rows), axis=1)
    zero = tf.equal(squares, 0)
    return tf.where(zero, squares, tf.sqrt(tf.where(zero, tf.ones_like(squares), squares)))


def l2(probe: Probe) -> tf.Tensor:
    """Return ‖∂L/∂h‖₂ for each example: Equation 1 of Li, Cohn and Baldwin (2016)."""
    return safe_norm(probe.gradient)


def authors(probe: Probe) -> tf.Tensor:
    """Return the penalty of the authors' code, ½ Σᵢ ‖∂Lᵢ/∂hᵢ‖₂² summed over a batch of 64.

    Their code differentiates each example's own loss and sums over its batch. We take 64 times the
    mean, which is the same at their batch size and keeps λ's meaning at any other. As in their
    code, h is taken after dropout: the regulariser steps past a `Dropout` that directly follows h.
    """
    return AUTHORS_BATCH_SIZE * 0.5 * tf.reduce_sum(tf.square(probe.gradient), axis=1)


def jacobian(probe: Probe) -> tf.Tensor:
    """Return the exact ‖∂y/∂h‖_F of each example, using one backward pass for each output."""
    y = probe.outputs
    size = y.shape[1]
    if size is None or size > MOST_EXACT_OUTPUTS:
        raise InputError(
            f"The exact Jacobian needs a fixed number of outputs, at most {MOST_EXACT_OUTPUTS}, "
            f"and this model has {size or 'a varying number'}. Use the penalty jacobian_projection."
        )
    unit_vectors = tf.unstack(tf.eye(size, dtype=y.dtype))
    rows = [probe.pull_back(tf.zeros_like(y) + unit) for unit in unit_vectors]
    return safe_norm(tf.concat(rows, axis=1))


def jacobian_projection(probe: Probe) -> tf.Tensor:
    """Return √C ‖vᵀ ∂y/∂h‖₂ for a random unit vector v over the C outputs (Hoffman et al., 2019).

    Its square is an unbiased estimate of ‖∂y/∂h‖²_F. Hoffman et al. penalise half that square; the
    root keeps λ on the scale of `jacobian`.
    """
    y = probe.outputs
    directions = tf.random.stateless_normal(tf.shape(y), probe.seed, dtype=y.dtype)
    v = tf.math.l2_normalize(directions, axis=1)
    return tf.sqrt(tf.cast(tf.shape(y)[1], y.dtype)) * safe_norm(probe.pull_back(v))


def adversarial(probe: Probe, epsilon: float = 1.0) -> tf.Tensor:
    """Return the loss L(h + ε g/‖g‖₂), with g = ∂L/∂h held constant (Miyato et al., 2017).

    It needs no second derivative. Set ε with `functools.partial(adversarial, epsilon=0.5)`.
    """
    g = tf.stop_gradient(probe.gradient)
    return probe.loss_at(epsilon * tf.math.divide_no_nan(g, safe_norm(g)[:, tf.newaxis]))


def worst_case(
    probe: Probe, shifts: Any = None, neighbours: Any = None, weights: Any = None
) -> tf.Tensor:
    """Return the loss L(h + δ) for the given shift δ that has the largest positive δ · ∂L/∂h.

    Equation 1 guards against a step in any direction. This penalty guards only against the steps
    that a particular noise makes, and needs no second derivative. Pass `shifts` or `neighbours`
    with `functools.partial`.

    Args:
        probe: The batch's forward pass.
        shifts: A matrix with a row for each shift of the flattened h. Or a function of the probe
            that gives such a matrix for each example.
        neighbours: Where h is an `Embedding`'s output: for each id, the ids that may replace it,
            padded with -1. A shift then replaces one id of an example.
        weights: If given, `neighbours` has a third axis, and each neighbour is the weighted sum
            of the rows along that axis.

    Returns:
        The batch's mean loss under each example's worst shift.
    """
    if (shifts is None) == (neighbours is None):
        raise InputError(
            "worst_case needs either shifts or neighbours, as in "
            "functools.partial(penalties.worst_case, neighbours=table)."
        )
    if shifts is None:
        return probe.loss_at(_worst_replacement(probe, neighbours, weights))
    g = tf.stop_gradient(probe.gradient)
    shifts = tf.cast(shifts(probe) if callable(shifts) else shifts, g.dtype)
    gains = tf.linalg.matvec(shifts, g)
    worst = tf.gather(shifts, tf.argmax(gains, axis=1), batch_dims=shifts.shape.rank - 2)
    return probe.loss_at(tf.where(tf.reduce_max(gains, axis=1, keepdims=True) > 0, worst, 0))


def _worst_replacement(probe: Probe, neighbours: Any, weights: Any) -> tf.Tensor:
    """Return the change in each example's embeddings from its most harmful word replacement.

    `neighbours` lists the ids that may replace each id. `worst_case` describes it and `weights`.
    """
    ids, table = probe.embedding()
    rows = np.atleast_3d(neighbours).astype(np.int32)
    shares = (rows >= 0) * np.asarray(1 if weights is None else weights, np.float32)
    if len(rows) != table.shape[0] or rows.max() >= len(rows):
        raise InputError(f"neighbours must have a row of ids for each of the {table.shape[0]} ids.")
    count, length = tf.shape(ids)[0], tf.reduce_prod(tf.shape(ids)[1:])
    ids = tf.reshape(ids, [count, length])
    h, g = (tf.reshape(each, [count, length, table.shape[1]]) for each in (probe.h, probe.gradient))

    def vectors(index: tf.Tensor, all_rows: Any, all_shares: Any) -> tf.Tensor:
        found = tf.cast(tf.gather(table, tf.gather(all_rows, index)), h.dtype)
        mix = tf.cast(tf.gather(all_shares, index), h.dtype)
        return tf.linalg.matvec(found, mix, transpose_a=True)

    # Most ids have no neighbours, so only the places of the others are scored.
    places = tf.where(tf.gather(shares.any(axis=(1, 2)), ids))
    words, rows = tf.gather_nd(ids, places), rows.clip(0)
    moves = vectors(words, rows, shares) - tf.gather_nd(h, places)[:, tf.newaxis]
    gains = tf.linalg.matvec(moves, tf.gather_nd(g, places))
    gains = tf.where(tf.gather(shares.any(axis=2), words), tf.stop_gradient(gains), 0)
    size = rows.shape[1]
    gains = tf.scatter_nd(tf.cast(places, tf.int32), gains, [count, length, size])
    gains = tf.reshape(gains, [count, length * size])
    worst = tf.argmax(gains, axis=1, output_type=tf.int32)
    word = tf.gather(ids, worst // size, batch_dims=1)
    flat = (each.reshape(-1, rows.shape[2]) for each in (rows, shares))
    replacement = vectors(word * size + worst % size, *flat)[:, tf.newaxis]
    is_replaced = (tf.range(length) == worst[:, tf.newaxis] // size) & (
        tf.reduce_max(gains, axis=1, keepdims=True) > 0
    )
    return tf.reshape(tf.where(is_replaced[..., tf.newaxis], replacement - h, 0), tf.shape(probe.h))


BUILT_IN: dict[str, Penalty] = {
    "l2": l2,
    "authors": authors,
    "jacobian": jacobian,
    "jacobian_projection": jacobian_projection,
    "adversarial": adversarial,
    "worst_case": worst_case,
}


def get(penalty: str | Penalty) -> Penalty:
    """Return the penalty function for a built-in name, a `file.py:function` or a callable."""
    if isinstance(penalty, functools.partial) and "epsilon" in penalty.keywords:
        check_number("epsilon", penalty.keywords["epsilon"], float, least=0)
    if callable(penalty):
        return penalty
    if isinstance(penalty, str) and ":" in penalty:
        return load_function(penalty)
    if not isinstance(penalty, str) or penalty not in BUILT_IN:
        raise InputError(
            f"penalty must be one of {', '.join(BUILT_IN)} or a function, not {penalty!r}."
        )
    return BUILT_IN[penalty]


def to_config(penalty: Penalty) -> dict[str, Any]:
    """Return a penalty's name and any `functools.partial` keywords for saving, but no code."""
    options = {}
    if isinstance(penalty, functools.partial):
        options, penalty = dict(penalty.keywords), penalty.func
    if isinstance(penalty, _Absent):
        return {"name": penalty.name, "own": True, "options": options}
    name = keras.saving.get_registered_name(
        penalty if hasattr(penalty, "__name__") else type(penalty)
    )
    return {"name": name, "own": penalty not in BUILT_IN.values(), "options": options}


def from_config(config: dict[str, Any]) -> Penalty:
    """Return the penalty that `to_config` described.

    A user's own is looked up among Keras's custom objects, and never imported.
    """
    name = config["name"]
    found = keras.saving.get_registered_object(name) if config["own"] else BUILT_IN.get(name)
    penalty = _Absent(name) if found is None or isinstance(found, type) else found
    options = keras.saving.deserialize_keras_object(config["options"])
    return functools.partial(penalty, **options) if options else penalty


class _Absent:
    """A placeholder for a user's penalty that was not supplied on loading.

    The model can still predict, but training or evaluating it raises `InputError`.
    """

    def __init__(self, name: str) -> None:
        self.name = name

    def __call__(self, probe: Probe, **options: Any) -> tf.Tensor:
        raise InputError(
            f"This model was saved with the penalty {self.name!r}, whose code is not in the file. "
            f"To train or evaluate it, load it with custom_objects={{{self.name!r}: function}}."
        )
