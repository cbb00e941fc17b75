"""A trained classifier: strings in, probabilities out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from robust_repr._core import messages
from robust_repr.data.tokens import BaseEncoder
from robust_repr.inference.large_jobs import prepare_for
from robust_repr.inference.network import Network
from robust_repr.inference.predictions import Abstention, Predictions
from robust_repr.inference.tasks import Task
from robust_repr.runtime import import_tensorflow
from robust_repr.settings import Settings

if TYPE_CHECKING:
    import keras

_BATCH_TEXTS = 2048
_BATCH_CHARACTERS = 400_000


@dataclass(frozen=True, eq=False)
class Predictor:
    """What a model file holds. `TextClassifier` and the commands all predict through this."""

    encoder: BaseEncoder
    network: Network
    task: Task
    architecture: str  # With `blueprint`, the plain data that builds the network again.
    blueprint: dict[str, Any]
    settings: Settings  # How it was trained. Predictions depend on none of them.
    abstention: Abstention = field(default_factory=Abstention)
    as_matrix: bool = False  # Whether it was trained on a 0/1 matrix, and so answers with one.

    @property
    def labels(self) -> list[Any]:
        return self.task.labels

    @property
    def classes_(self) -> list[Any]:
        return self.labels

    def predict_proba(self, texts: Sequence[str], rows: Sequence[int] | None = None) -> np.ndarray:
        """A row for each text and a column for each label. `rows` name the texts in warnings."""
        return self.task.probabilities(self.logits(texts, rows))

    def logits(
        self, texts: Sequence[str], rows: Sequence[int] | None = None, *, warn: bool = True
    ) -> np.ndarray:
        """The scores behind `predict_proba`. Without `warn`, a text is cut in silence."""
        texts = list(texts)
        prepare_for(texts, self.encoder)
        logits = np.empty((len(texts), len(self.labels)), np.float32)
        for part in _batches(texts):
            ids, offsets, cut = self.encoder.encode(texts[part])
            for position in cut if warn else ():
                position += part.start
                warn_of_cut(position + 1 if rows is None else rows[position], self.encoder)
            logits[part] = self.network.logits(ids, offsets)
        return logits

    def predictions(self, probabilities: np.ndarray, min_confidence: float = 0.0) -> Predictions:
        """The labels that these probabilities give, less the doubtful and the off-topic."""
        least, off_topic = max(min_confidence, self.abstention.floor), self.abstention.off_topic
        return Predictions.from_probabilities(probabilities, self.task, least, off_topic)

    def decide(self, probabilities: np.ndarray) -> list[Any]:
        """An answer for every row. A text that is refused as off-topic gets that label."""
        if self.abstention.off_topic is None:
            return self.task.decide(probabilities)
        return self.predictions(probabilities).answers(refusal=self.abstention.off_topic)

    def predict(self, texts: Sequence[str]) -> list[Any]:
        return self.decide(self.predict_proba(texts))

    def word_vectors(self) -> np.ndarray:
        """Row i is the vector of `encoder.words[i]`."""
        return self.network.word_vectors()

    def keras_model(self) -> "keras.Model":
        """A Keras model from `encoder.padded(texts)` to logits."""
        import_tensorflow()
        return self.network.keras_model()


def warn_of_cut(row: int, encoder: BaseEncoder) -> None:
    message = f"Row {row} is longer than {encoder.max_tokens:,} tokens; only those were read."
    messages.warn(message)


def _batches(texts: list[str]) -> Iterator[slice]:
    """Slices that are bounded in texts and in characters, so that memory is too."""
    start = 0
    while start < len(texts):
        size = min(_BATCH_TEXTS, len(texts) - start)
        while size > 1 and sum(map(len, texts[start : start + size])) > _BATCH_CHARACTERS:
            size //= 2
        yield slice(start, start + size)
        start += size
