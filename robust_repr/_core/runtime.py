"""Process-wide set-up for our own commands. The library itself never calls `configure`."""

import contextlib
import ctypes
import importlib.metadata
import logging
import os
import platform
import sys
from collections.abc import Iterator

from robust_repr._core.version import __version__

_LIBRARIES = ("tensorflow", "keras", "numpy", "numba", "pandas", "scikit-learn", "gensim", "regex")


def configure(threads: int | None = None) -> None:
    """Import TensorFlow without its log noise, on `threads` threads (by default, all cores)."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    _keep_freed_memory()
    with _silenced_stderr():
        import tensorflow as tf

        has_gpu = bool(tf.config.list_physical_devices("GPU"))
    tf.get_logger().setLevel(logging.ERROR)
    if has_gpu:
        tf.config.experimental.enable_op_determinism()
    if threads is not None:
        import threadpoolctl

        threadpoolctl.threadpool_limits(threads)
        tf.config.threading.set_intra_op_parallelism_threads(threads)
        tf.config.threading.set_inter_op_parallelism_threads(threads)


def versions() -> dict[str, str]:
    found = {"robust_repr": __version__, "python": platform.python_version()}
    for name in _LIBRARIES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            found[name] = importlib.metadata.version(name)
    return found


def _keep_freed_memory() -> None:
    """glibc hands large blocks back to the system, so each step would fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max, arena_max = -1, -4, -8
        options = {trim_threshold: 128 << 20, mmap_max: 0, arena_max: 1}
        for option, value in options.items():
            ctypes.CDLL(None).mallopt(option, value)


@contextlib.contextmanager
def _silenced_stderr() -> Iterator[None]:
    """TensorFlow's C++ start-up notices ignore its log level, so shut the descriptor itself."""
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
