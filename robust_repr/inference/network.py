"""What a trained architecture offers to a `Predictor`."""

from typing import TYPE_CHECKING, Protocol

import numpy as np

if TYPE_CHECKING:
    import keras

# By the names of `models.weights`. `word_scores`, where present, are the naive Bayes vote's.
Weights = dict[str, np.ndarray]


class Network(Protocol):
    """Ids in, logits out."""

    words_a_second: int  # Roughly, on one core. A server bounds a request's work by it.

    def logits(
        self, ids: np.ndarray, offsets: np.ndarray, shift: np.ndarray | None = None
    ) -> np.ndarray:
        """Scores for texts that lie end to end. `shift[t]` is added to the vector of word t.

        `ids` are those of an encoder: rows of the table or, if it mixes them, codes.
        """

    def word_vectors(self) -> np.ndarray:
        """A row for each id."""

    def weights(self) -> Weights:
        """What `Architecture.network` makes this network from."""

    def keras_model(self) -> "keras.Model":
        """The same function as a Keras model from padded ids to logits."""
