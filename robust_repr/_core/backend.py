"""The checks that Keras runs on TensorFlow, and that TensorFlow can run in this process."""

import os
import sys

from robust_repr.errors import InputError

_forked_after_start = False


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


def refuse_forked_process() -> None:
    """A fork copies TensorFlow without its threads, so work given to them would wait for ever."""
    if _forked_after_start:
        raise InputError(
            "This process was forked after TensorFlow had started, so TensorFlow would hang in it. "
            "Start processes with spawn, as in multiprocessing.get_context('spawn').Pool(), "
            "or train or load the model only after the fork."
        )


def tensorflow_has_started() -> bool:
    """Whether TensorFlow has made its threads. Importing it does not; running anything does."""
    module = sys.modules.get("tensorflow.python.eager.context")  # It has no public way to ask.
    context = module.context_safe() if module else None
    return context is not None and context._initialized


def _note_fork() -> None:
    global _forked_after_start
    _forked_after_start = tensorflow_has_started()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_note_fork)
