"""The check that Keras runs on TensorFlow."""

import os

from robust_repr.errors import InputError


def require_tensorflow() -> None:
    """Refuse any other Keras backend: training here is written with `tf.GradientTape`."""
    try:
        import keras

        backend = keras.backend.backend()
    except (ImportError, ValueError):
        # Keras cannot even be imported when the backend that it is told to use is not installed.
        backend = os.environ.get("KERAS_BACKEND") or "tensorflow"
        if backend == "tensorflow":
            raise
    if backend != "tensorflow":
        raise InputError(
            f"robust_repr needs the TensorFlow backend of Keras, not '{backend}'. "
            "Set KERAS_BACKEND=tensorflow before Keras is imported."
        )
