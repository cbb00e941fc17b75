"""A word table that is stored at half the size when that loses nothing."""

from typing import Any

import keras
import numpy as np


@keras.saving.register_keras_serializable(package="robust_repr")
class CompactEmbedding(keras.layers.Embedding):
    """An `Embedding` that saves as float16 if every value is one, as in a finished classifier."""

    def save_own_variables(self, store: Any) -> None:
        table = self.embeddings.numpy()
        with np.errstate(over="ignore"):
            halved = table.astype(np.float16)
        store["0"] = halved if np.array_equal(halved, table) else table
