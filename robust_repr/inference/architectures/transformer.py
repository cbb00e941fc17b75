"""`--model=transformer`: a pretrained encoder, fine-tuned under a linear head."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ...data.tokens import BaseTokenizer
from ...settings import Settings
from .architecture import KerasArchitecture

if TYPE_CHECKING:
    import keras

    from ...models.transformer import Pretrained

WARM_UP = 0.1  # The share of the steps over which the learning rate rises.


class Transformer(KerasArchitecture):
    """A pretrained BERT-style encoder, all of whose layers are fine-tuned."""

    name = "transformer"
    presets = {"learning_rate": 1e-4, "batch_size": 32, "epochs": 3, "fit_head": True}
    unsupported = (
        "naive_bayes",
        "readings",
        "fold_unicode",
        "recover_words",
        "against",
    )
    opt_in = ("teacher", "widths", "vectors")
    uses_word_vectors = False

    def vocabulary(self, settings: Settings) -> tuple[BaseTokenizer, np.ndarray]:
        pretrained = _pretrained(settings)
        return pretrained.tokenizer, pretrained.table

    def layout(self, settings: Settings, dimension: int) -> dict[str, Any]:
        return _pretrained(settings).layout

    def build(
        self, vocabulary_size: int, num_classes: int, beta: float, seed: int, **layout: Any
    ) -> "keras.Model":
        from ...models.transformer import build_transformer

        return build_transformer(vocabulary_size, num_classes, beta, seed=seed, **layout)

    def starting_model(
        self, settings: Settings, table: np.ndarray, num_classes: int
    ) -> "keras.Model":
        model = super().starting_model(settings, table, num_classes)
        model.get_layer("h").set_weights([table, *_pretrained(settings).other_weights])
        return model

    def learning_rate(self, settings: Settings, steps_per_epoch: int) -> Any:
        """Return a schedule that warms up and then decays, to protect the pretrained weights."""
        import keras

        steps = settings.epochs * steps_per_epoch
        rising = int(WARM_UP * steps)
        return keras.optimizers.schedules.CosineDecay(
            0.0, steps - rising, warmup_target=settings.learning_rate, warmup_steps=rising
        )


def _pretrained(settings: Settings) -> "Pretrained":
    from ...models.transformer import load_pretrained

    return load_pretrained(settings.pretrained)
