"""The paper's model: the sentence CNN of Kim (2014)."""

from collections.abc import Sequence

import keras
import numpy as np

from .._core.checks import check_number
from ..errors import InputError
from ..settings import Settings
from .convolution import SentenceConvolution


def build_cnn(
    vocabulary_size: int,
    num_classes: int,
    beta: float = 0.0,
    *,
    vectors: np.ndarray | None = None,
    dimension: int = 300,
    filters: int = 128,
    widths: Sequence[int] = (3, 4, 5),
    seed: int | None = None,
    mixtures: bool = False,
) -> keras.Model:
    """Build the paper's CNN, a Keras model from word ids (0 is padding) to logits.

    >>> build_cnn(vocabulary_size=100, num_classes=2).get_layer("h").output.shape
    (None, 384)

    Args:
        vocabulary_size: The number of word ids, including 0.
        num_classes: The number of logits.
        beta: The dropout rate on the sentence representation h.
        vectors: The initial word vectors, a row for each id. They override `dimension`. Without
            them, the vectors start from U[-0.25, 0.25).
        dimension: The size of a word vector.
        filters: The number of filters of each width.
        widths: The widths of the convolutions, in words.
        seed: Makes the initial weights and the dropout repeatable.
        mixtures: Whether the ids are tokenizer 2's codes, each of which holds a row and a weight.

    Returns:
        An uncompiled functional model, whose layer `h` gives the sentence representation.
    """
    vocabulary_size = check_number("vocabulary_size", vocabulary_size, int, least=1)
    num_classes = check_number("num_classes", num_classes, int, least=1)
    if vectors is not None:
        if np.ndim(vectors) != 2 or len(vectors) != vocabulary_size:
            raise InputError(
                f"vectors must have one row for each of the {vocabulary_size} ids, "
                f"but its shape is {np.shape(vectors)}."
            )
        dimension = np.shape(vectors)[1]
    sizes = Settings(beta=beta, dimension=dimension, filters=filters, widths=tuple(widths))
    seeds = [None] * 3 if seed is None else np.random.default_rng(seed).choice(2**30, 3).tolist()

    convolution = SentenceConvolution(
        vocabulary_size, sizes.dimension, sizes.filters, sizes.widths, seeds[0], mixtures, name="h"
    )
    head = keras.layers.Dense(
        num_classes, kernel_initializer=keras.initializers.GlorotUniform(seeds[1]), name="logits"
    )
    ids = keras.Input((None,), dtype="int32", name="ids")
    h = convolution(ids)
    logits = head(keras.layers.Dropout(sizes.beta, seed=seeds[2], name="dropout")(h))
    if vectors is not None:
        convolution.embedding.embeddings.assign(vectors)
    return keras.Model(ids, logits, name="cnn")
