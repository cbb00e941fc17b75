"""A single-threaded child process that trains run after run, importing TensorFlow only once.

Local sweeps and Dask workers both train through it, which gives them the same results to the last
bit. Each child is a loky pool of its own, because a crash breaks a whole pool and should cost only
one run. loky replaces a child whose memory has grown.
"""

import contextlib
import os
import pickle
import signal
import threading
import warnings
from typing import Any

import loky
from loky.backend import get_context
from tqdm import tqdm

from ...errors import InputError, InputWarning

_THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "TF_NUM_INTEROP_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
_LONGEST_ERROR = 400

_held: dict[str, Any] = {}  # In the child: the word vectors of its latest run.


class Worker:
    """A handle on one child process, which starts on first use and restarts after a crash.

    Args:
        number: The worker's index on this machine, which selects its GPU.
    """

    def __init__(self, number: int = 0) -> None:
        self._environment = environment(number)
        self._pool: loky.ProcessPoolExecutor | None = None
        self._sent_vectors: bytes | None = None
        self._lock = threading.Lock()
        self._closed = False
        # Nothing goes through this pipe. It closes however the parent dies, which ends the child.
        self._lifeline = get_context("loky").Pipe(duplex=False)

    def call(self, task: bytes, vectors: bytes) -> dict[str, Any]:
        """Run a task in the child process.

        Return the run's results, or {"error": message} if it failed.
        """
        try:
            record = self._submit(task, None) if vectors is self._sent_vectors else None
            if record is None:
                record = self._submit(task, vectors)
                self._sent_vectors = vectors
        except loky.BrokenProcessPool as error:
            self._stop()
            return {"error": _cause_of_death(str(error))}
        return record

    def close(self) -> None:
        """Kill the child process permanently, even while another thread is waiting in `call`."""
        self._closed = True
        self._stop()
        for end in self._lifeline:
            end.close()

    def _submit(self, task: bytes, vectors: bytes | None) -> Any:
        with self._lock:
            if self._closed:
                raise RuntimeError("The worker is closed.")
            if self._pool is None:
                # loky says this when it replaces a grown child, which loses nothing.
                warnings.filterwarnings("ignore", "A worker (stopped|was restarted)", module="loky")
                self._pool = loky.ProcessPoolExecutor(
                    max_workers=1,
                    initializer=_start_child,
                    initargs=(self._lifeline[0],),
                    env=self._environment,
                )
            future = self._pool.submit(_run, task, vectors)
        return future.result()

    def _stop(self) -> None:
        with self._lock:
            if self._pool is not None:
                self._pool.shutdown(kill_workers=True)
                self._pool = None


def environment(number: int) -> dict[str, str]:
    """Return the environment variables that limit worker `number` to one thread and its GPU."""
    variables = dict.fromkeys(_THREAD_COUNTS, "1")
    variables["PYTHONSAFEPATH"] = "1"  # A user's random.py must not hide the standard one.
    if listed := os.environ.get("CUDA_VISIBLE_DEVICES"):
        # A run trains on the first cards that it sees, so each worker's list starts further on.
        cards = listed.split(",")
        first = number % len(cards)
        variables["CUDA_VISIBLE_DEVICES"] = ",".join(cards[first:] + cards[:first])
    return variables


def _cause_of_death(report: str) -> str:
    if "SIGKILL" in report:
        return "Its process was killed, perhaps for lack of memory. Try fewer workers."
    _, found, rest = report.partition("exit codes of the workers are {")
    status = rest.partition("}")[0] if found else "an unknown status"
    return f"Its process ended with {status}."


def _start_child(lifeline: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C does.
    os.dup2(2, 1)  # What a user's function prints must not end up in the printed summary.
    tqdm.set_lock(threading.RLock())  # Its own lock is a semaphore, which a killed child leaks.

    def exit_with_parent() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(0)

    threading.Thread(target=exit_with_parent, daemon=True).start()


def _run(task: bytes, vectors: bytes | None) -> dict[str, Any] | None:
    """Run a pickled task, and return its results. None means that the word vectors must be sent."""
    if vectors is not None:
        _held["vectors"] = pickle.loads(vectors)
    if "vectors" not in _held:
        return None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InputWarning)
        try:
            record = pickle.loads(task)(_held["vectors"])
        except (Exception, SystemExit) as error:
            return {"error": _one_line(error)}
    ours = [str(each.message) for each in caught if issubclass(each.category, InputWarning)]
    return {**record, "warnings": list(dict.fromkeys(ours))}


def _one_line(error: BaseException) -> str:
    message = " ".join(str(error).split())
    if len(message) > _LONGEST_ERROR:  # TensorFlow puts a traceback first, and the cause last.
        message = f"... {message[-_LONGEST_ERROR:]}"
    return message if isinstance(error, InputError) else f"{type(error).__name__}: {message}"
