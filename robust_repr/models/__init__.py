"""The Keras models. Importing this package lets `keras.saving.load_model` read our files.

Start at `cnn`, whose layers are in `embedding` and `convolution`. The others stand alone.
"""

from ..runtime import require_tensorflow

require_tensorflow()

from . import embedding, frozen, transformer  # noqa: E402, F401
from .cnn import build_cnn  # noqa: E402

__all__ = ["build_cnn"]
