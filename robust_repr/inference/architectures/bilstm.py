"""`--model=bilstm`: a bidirectional LSTM over word vectors."""

from typing import TYPE_CHECKING, Any

from ...settings import Settings
from .architecture import KerasArchitecture

if TYPE_CHECKING:
    import keras


class BiLSTM(KerasArchitecture):
    """A bidirectional LSTM, whose last states in both directions form the text's vector `h`."""

    name = "bilstm"
    unsupported = ("naive_bayes",)

    def layout(self, settings: Settings, dimension: int) -> dict[str, Any]:
        return {"dimension": dimension, "units": settings.filters}

    def build(
        self, vocabulary_size: int, num_classes: int, beta: float, seed: int, **layout: Any
    ) -> "keras.Model":
        from ...models.bilstm import build_bilstm

        return build_bilstm(vocabulary_size, num_classes, beta, seed=seed, **layout)
