"""Runs a sweep's training runs in local processes or on a Dask cluster."""

import concurrent.futures
import itertools
import multiprocessing
import queue
import threading
import uuid
import warnings
from collections.abc import Generator, Sequence
from typing import Any

from ...errors import InputError, require
from .plan import PreparedRun
from .store import Record
from .worker import Worker

Finished = Generator[tuple[PreparedRun, Record], None, None]

_dask_thread = threading.local()
_dask_thread_numbers = itertools.count()


def run_locally(jobs: Sequence[PreparedRun], count: int) -> Finished:
    """Train the prepared runs in `count` local processes. Yield (run, results) as each finishes."""
    workers = [Worker(number) for number in range(count)]
    idle: queue.LifoQueue[Worker] = queue.LifoQueue()
    for worker in reversed(workers):
        idle.put(worker)
    packing = threading.Lock()  # cloudpickle's list of modules to send by value is global.

    def call(job: PreparedRun) -> tuple[PreparedRun, Record]:
        with packing:
            task = job.task()
        worker = idle.get()
        try:
            return job, worker.call(task, job.vectors)
        finally:
            idle.put(worker)

    threads = concurrent.futures.ThreadPoolExecutor(count)
    try:
        futures = [threads.submit(call, job) for job in jobs]
        for future in concurrent.futures.as_completed(futures):
            yield future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.close()


def connect(address: str) -> Any:
    """Return a Dask client for the scheduler at `address`, or raise `InputError`."""
    distributed = require("distributed", "cluster", "A sweep on a cluster")
    try:
        return distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address} ({error}). "
            "Give the address that `dask scheduler` prints, such as tcp://HOST:8786."
        ) from error


def run_on_cluster(jobs: Sequence[PreparedRun], client: Any) -> Finished:
    """Train the prepared runs on a Dask cluster. Yield (run, results) as each finishes."""
    import distributed

    sweep = uuid.uuid4().hex
    vectors: dict[int, Any] = {}
    waiting = {}
    with warnings.catch_warnings():
        # Scattered data would die with its worker. As a task, the scheduler can make it again.
        warnings.filterwarnings("ignore", "Sending large graph")
        for position, job in enumerate(jobs):
            if id(job.vectors) not in vectors:
                name = f"vectors-{sweep}-{position}"
                vectors[id(job.vectors)] = client.submit(bytes, job.vectors, key=name)
            arguments = job.task(), vectors[id(job.vectors)]
            name = f"run-{sweep}-{position}"
            waiting[client.submit(_call, *arguments, key=name, priority=-position)] = job
    for future in distributed.as_completed(list(waiting), loop=client.loop):
        job = waiting.pop(future)
        try:
            record = future.result()
        except Exception as error:
            if client.status != "running" or future.cancelled():
                raise InputError(
                    "Lost the Dask scheduler. Finished runs are kept: repeat the command to go on."
                ) from error
            record = {"error": f"{type(error).__name__}: {error}"}
        future.release()  # Or the loss of its worker would make Dask train it again.
        yield job, record


def _call(task: bytes, vectors: bytes) -> Record:
    """Run one task from a Dask worker's thread, in a child process that the thread reuses."""
    if not hasattr(_dask_thread, "worker"):
        # Dask's workers are daemons, which may have no children in case those are orphaned.
        # Our child exits with its parent, so it is safe.
        multiprocessing.current_process().daemon = False
        _dask_thread.worker = Worker(next(_dask_thread_numbers))
    return _dask_thread.worker.call(task, vectors)
