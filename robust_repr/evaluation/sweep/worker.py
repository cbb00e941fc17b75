"""A one-thread child process that trains run after run, so that TensorFlow is imported once.

Local sweeps and Dask workers both train through it. That gives them the same results to the last
bit, and a crash costs one run. The pickles here pass only between a parent and its own child.
"""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import warnings
from typing import Any

from robust_repr.errors import InputError, InputWarning

ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "NUMBA_NUM_THREADS",
        "RAYON_NUM_THREADS",
        "TF_NUM_INTRAOP_THREADS",
        "TF_NUM_INTEROP_THREADS",
        "VECLIB_MAXIMUM_THREADS",
    ),
    "1",
)
# TensorFlow never frees all of a traced model, so a process is replaced now and then.
MOST_RUNS = 40
MOST_GROWTH = 2**30


class Worker:
    """The parent's end. The child starts on first use, and again after a crash."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._closed = False

    def call(self, task: bytes, vectors: bytes) -> dict[str, Any]:
        """The task's record, or {"error": one line}."""
        process = self._started()
        assert process.stdin and process.stdout
        try:
            pickle.dump((task, None if vectors is self._vectors else vectors), process.stdin)
            process.stdin.flush()
            self._vectors: bytes | None = vectors
            record, memory = pickle.load(process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            return {"error": self._cause_of_death(process)}
        self._memory.append(memory)
        if len(self._memory) >= MOST_RUNS or memory - self._memory[0] > MOST_GROWTH:
            self._stop()
        return record

    def close(self) -> None:
        """End the child for good. Another thread may be waiting in `call`."""
        self._closed = True
        self._stop()

    def _started(self) -> "subprocess.Popen[bytes]":
        with self._lock:
            if self._closed:
                raise RuntimeError("The worker is closed.")
            if self._process is None:
                self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed in _stop)
                self._vectors = None
                self._memory: list[int] = []
                path = os.pathsep.join(folder or os.getcwd() for folder in sys.path)
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=self._log,
                    env={**os.environ, **ONE_THREAD, "PYTHONPATH": path},
                )
            return self._process

    def _stop(self) -> None:
        with self._lock:
            process, self._process = self._process, None
            if process is None:
                return
            process.kill()
            process.wait()
            for stream in (process.stdin, process.stdout, self._log):
                with contextlib.suppress(OSError):
                    stream.close()  # type: ignore[union-attr]

    def _cause_of_death(self, process: "subprocess.Popen[bytes]") -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(5)
        last = ""
        with contextlib.suppress(ValueError, IndexError):
            self._log.seek(0)
            last = f", after: {self._log.read().decode(errors='replace').strip().splitlines()[-1]}"
        self._stop()
        if process.returncode == -9:
            return "Its process was killed, perhaps for lack of memory. Try fewer workers."
        return f"Its process ended with status {process.returncode}{last}"


def serve() -> None:
    """The child's end: answer tasks until the parent goes away."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C does.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # What a user's function prints must not end up among the replies.
    inbox: queue.SimpleQueue[tuple[bytes, bytes | None]] = queue.SimpleQueue()

    def listen() -> None:
        # The pipe closes however the parent dies, and this thread notices even during a run.
        try:
            while True:
                inbox.put(pickle.load(requests))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    vectors = None
    while True:
        task, new_vectors = inbox.get()
        if new_vectors is not None:
            vectors = pickle.loads(new_vectors)
        pickle.dump((_attempt(task, vectors), _peak_memory()), replies)
        replies.flush()


def _attempt(task: bytes, vectors: Any) -> dict[str, Any]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InputWarning)
        try:
            record = pickle.loads(task)(vectors)
        except Exception as error:
            kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
            message = " ".join(str(error).split())
            # TensorFlow puts a traceback first, and the cause last.
            return {"error": kind + (message if len(message) < 400 else f"... {message[-400:]}")}
    ours = [str(each.message) for each in caught if issubclass(each.category, InputWarning)]
    return {**record, "warnings": list(dict.fromkeys(ours))}


def _peak_memory() -> int:
    if sys.platform == "win32":
        return 0
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
