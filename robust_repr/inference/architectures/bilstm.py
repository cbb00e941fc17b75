"""`--model=bilstm`: a bidirectional LSTM over word vectors."""

from typing import TYPE_CHECKING, Any

from robust_repr.inference.architectures.architecture import KerasArchitecture
from robust_repr.settings import Settings

if TYPE_CHECKING:
    import keras


class BiLSTM(KerasArchitecture):
    name = "bilstm"
    unsupported = ("naive_bayes",)

    def layout(self, settings: Settings, dimension: int) -> dict[str, Any]:
        return {"dimension": dimension, "units": settings.filters}

    def build(
        self, vocabulary_size: int, num_classes: int, beta: float, seed: int, **layout: Any
    ) -> "keras.Model":
        from robust_repr.models.bilstm import build_bilstm

        return build_bilstm(vocabulary_size, num_classes, beta, seed=seed, **layout)
