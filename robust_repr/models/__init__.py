"""The Keras models. Importing this package lets `keras.saving.load_model` read our files."""

from robust_repr._core.backend import require_tensorflow

require_tensorflow()

from robust_repr.models import evidence, frozen, transformer  # noqa: E402, F401
from robust_repr.models.cnn import build_cnn  # noqa: E402

__all__ = ["build_cnn"]
