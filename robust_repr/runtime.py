"""Starts TensorFlow in a process, and checks that it can run there.

The commands call `configure`. The Python API never does, since it changes the whole process.
"""

import contextlib
import ctypes
import functools
import gc
import logging
import os
import platform
import sys
from collections.abc import Iterator

from ._core import messages
from ._core.version import __version__
from .errors import InputError

_LIBRARIES = ("tensorflow", "keras", "numpy", "numba", "pandas", "scikit-learn", "gensim", "regex")

# The options of glibc's `mallopt`.
_M_TRIM_THRESHOLD = -1
_M_MMAP_MAX = -4
_M_ARENA_MAX = -8

_forked_after_start = False


def import_tensorflow() -> None:
    """Import TensorFlow without its start-up log, and check that this process can use it."""
    refuse_forked_process()
    if "tensorflow" in sys.modules:
        return
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")  # Errors are still logged.
    with _silenced_stderr(), _paused_garbage_collection():
        import tensorflow as tf

        tf.config.list_physical_devices()  # The search for GPUs has notices of its own.


def prepare() -> None:
    """Set environment variables that make a later TensorFlow quiet and sparing of GPU memory."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # Otherwise the first process on a GPU claims all of its memory.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")


def configure(threads: int | None = None) -> None:
    """Set up the whole process for training, as the commands do.

    This imports TensorFlow, hides its log and makes a GPU deterministic. `threads` limits the
    threads that TensorFlow and NumPy use; by default they use all cores.
    """
    prepare()
    _keep_freed_memory()
    import_tensorflow()
    _freeze_modules()
    import tensorflow as tf

    tf.get_logger().setLevel(logging.ERROR)
    # Once the user has set this variable, to 0 or 1, TensorFlow reads it for itself.
    if tf.config.get_visible_devices("GPU") and "TF_DETERMINISTIC_OPS" not in os.environ:
        tf.config.experimental.enable_op_determinism()
        messages.note(
            "The GPU runs deterministically, so each training step copies the word table to the "
            "host and back. TF_DETERMINISTIC_OPS=0 avoids that, but one seed then gives "
            "slightly different models."
        )
    if threads is not None:
        import threadpoolctl

        threadpoolctl.threadpool_limits(threads)
        tf.config.threading.set_intra_op_parallelism_threads(threads)
        tf.config.threading.set_inter_op_parallelism_threads(threads)


def versions() -> dict[str, str]:
    """Return the versions of this package, of Python and of the libraries that affect results."""
    import importlib.metadata  # At the top of the file, it would slow a short `predict` by 10%.

    found = {"robust_repr": __version__, "python": platform.python_version()}
    for name in _LIBRARIES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            found[name] = importlib.metadata.version(name)
    return found


@functools.cache
def _freeze_modules() -> None:
    """Exempt existing objects from garbage collection, so that it skips TensorFlow's modules."""
    gc.freeze()


def _keep_freed_memory() -> None:
    """Tell glibc to keep freed memory, so that each training step need not ask for it again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_TRIM_THRESHOLD, 128 * 2**20)
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_ARENA_MAX, 1)


@contextlib.contextmanager
def _paused_garbage_collection() -> Iterator[None]:
    """Pause garbage collection, which would take a third of the time of importing TensorFlow."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextlib.contextmanager
def _silenced_stderr() -> Iterator[None]:
    """Redirect file descriptor 2, since TensorFlow's C++ start-up notices ignore its log level."""
    if sys.stderr is None:  # The process has no standard error.
        yield
        return
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def require_tensorflow() -> None:
    """Raise `InputError` unless Keras uses the TensorFlow backend, which training needs."""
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
    """Raise `InputError` if this process was forked after TensorFlow had started.

    A fork copies TensorFlow without its threads, so any computation in it would hang.
    """
    if _forked_after_start:
        raise InputError(
            "This process was forked after TensorFlow had started, so TensorFlow would hang in it. "
            "Start processes with spawn, as in multiprocessing.get_context('spawn').Pool(), "
            "or train or load the model only after the fork."
        )


def tensorflow_has_started() -> bool:
    """Return whether TensorFlow has started its threads, which it does on its first operation."""
    module = sys.modules.get(
        "tensorflow.python.eager.context"
    )  # TensorFlow has no public API for it.
    context = module.context_safe() if module else None
    return context is not None and context._initialized


def _note_fork() -> None:
    global _forked_after_start
    _forked_after_start = tensorflow_has_started()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_note_fork)
