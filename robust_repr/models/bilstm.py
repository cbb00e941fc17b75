"""A bidirectional LSTM over word vectors."""

import keras
import numpy as np

from .embedding import CompactEmbedding, MixingEmbedding


def build_bilstm(
    vocabulary_size: int,
    num_classes: int,
    beta: float = 0.0,
    *,
    vectors: np.ndarray | None = None,
    dimension: int = 300,
    units: int = 128,
    seed: int = 0,
    mixtures: bool = False,
) -> keras.Model:
    """Build a Keras BiLSTM from word ids (0 is padding) to logits.

    The layer `h` joins the final states of the two directions. The arguments are those of
    `build_cnn`, and `units` is the size of each direction's state.

    >>> build_bilstm(100, 2, dimension=8, units=4).get_layer("h").output.shape
    (None, 8)
    """
    seeds = iter(np.random.default_rng(seed).choice(2**30, 7).tolist())

    def lstm(name: str) -> keras.layers.LSTM:
        return keras.layers.LSTM(
            units,
            kernel_initializer=keras.initializers.GlorotUniform(next(seeds)),
            recurrent_initializer=keras.initializers.Orthogonal(seed=next(seeds)),
            go_backwards=name == "backward",
            use_cudnn=False,  # cuDNN has no second derivative.
            name=name,
        )

    embedding = (MixingEmbedding if mixtures else CompactEmbedding)(
        vocabulary_size,
        dimension if vectors is None else vectors.shape[1],
        embeddings_initializer=keras.initializers.RandomUniform(-0.25, 0.25, seed=next(seeds)),
        mask_zero=True,
        name="embedding",
    )
    recurrent = keras.layers.Bidirectional(
        lstm("forward"), backward_layer=lstm("backward"), name="h"
    )
    for layer in (recurrent, recurrent.forward_layer, recurrent.backward_layer):
        layer.supports_masking = True  # They do obey the mask, but Keras 3.16 warns otherwise.
    dropout = keras.layers.Dropout(beta, seed=next(seeds), name="dropout")
    head = keras.layers.Dense(
        num_classes, kernel_initializer=keras.initializers.GlorotUniform(next(seeds)), name="logits"
    )
    ids = keras.Input((None,), dtype="int32", name="ids")
    logits = head(dropout(recurrent(embedding(ids))))
    if vectors is not None:
        embedding.embeddings.assign(vectors)
    return keras.Model(ids, logits, name="bilstm")
