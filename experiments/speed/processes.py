"""Runs each contender in a process of its own, and times the contenders in turn."""

import contextlib
import multiprocessing
import os
import time
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection
from typing import Any
from unittest import mock

import numpy as np

from experiments.speed import predicting

Record = tuple[str, str, Any]  # Measure, contender, value.
Pipes = dict[str, Connection]

_THREAD_LIMITS = (
    "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS", "RAYON_NUM_THREADS",
    "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS",
)  # fmt: skip


@contextlib.contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Limit the processes that start within this context to so many cores and threads."""
    cores, limits = os.sched_getaffinity(0), dict.fromkeys(_THREAD_LIMITS, str(count))
    os.sched_setaffinity(0, sorted(cores)[:count])
    try:
        with mock.patch.dict(os.environ, limits, TOKENIZERS_PARALLELISM=str(count > 1).lower()):
            yield
    finally:
        os.sched_setaffinity(0, cores)


@contextlib.contextmanager
def started(makers: dict[str, Callable[[], Any]]) -> Iterator[Pipes]:
    """Start a process for each contender. Send a method's name down its pipe to run that method."""
    context, pipes, processes = multiprocessing.get_context("spawn"), {}, []
    for name, make in makers.items():
        pipes[name], theirs = context.Pipe()
        processes.append(context.Process(target=predicting.serve, args=(theirs, make), daemon=True))
        processes[-1].start()
        theirs.close()
    try:
        for pipe in pipes.values():
            pipe.recv()
        yield pipes
    finally:
        for process in processes:
            process.kill()
            process.join()


def in_turn(pipes: Pipes, measures: Sequence[str], rounds: int) -> list[Record]:
    """Run each measure of each contender in each round, and return the results."""
    records = []
    for number in range(rounds):
        for name in np.roll(list(pipes), number).tolist():  # The order changes in each round.
            for measure in measures:
                pipes[name].send(measure)
                records.append((measure, name, pipes[name].recv()))
            time.sleep(0.05)  # Idle thread pools spin for a moment before they sleep.
    return records
