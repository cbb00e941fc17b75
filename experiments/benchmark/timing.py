"""Training time, memory and prediction rate. Each model runs alone, in a fresh process.

Training has all cores and an empty cache of sentence vectors. Prediction has one core, and is timed
on the test texts after a first pass over them.
"""

import functools
import multiprocessing
import os
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd
import threadpoolctl

from experiments.benchmark import baselines
from experiments.benchmark.models import DEFAULT, ENCODER, fit
from experiments.common import datasets, publish, resumable
from experiments.common.memory import peak_mb
from robust_repr import runtime

HEADLINE = "banking77-10"
TIMED = [(HEADLINE, model) for model in (DEFAULT, "No teacher", ENCODER, *baselines.PEERS)]
TIMED += [("sst", DEFAULT)]
_SECONDS = 2  # Of prediction, at least.


def run(path: Path) -> None:
    for task, model in TIMED:
        resumable.once(path, {"task": task, "model": model}, functools.partial(_alone, task, model))


def _alone(task: str, model: str) -> pd.DataFrame:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pd.DataFrame([pool.submit(_timed, task, model).result()])


def _timed(task: str, model: str) -> dict[str, object]:
    split = datasets.load(task)
    with tempfile.TemporaryDirectory() as cache:
        os.environ["ROBUST_REPR_CACHE"] = cache
        began = time.perf_counter()
        if model in baselines.PEERS:
            predict = baselines.PEERS[model](split).predict
        else:
            runtime.configure()
            predict = fit(split, model, seed=0).predict
        seconds = time.perf_counter() - began
    peak = peak_mb() * 2**20

    core = {min(os.sched_getaffinity(0))}
    for thread in os.listdir("/proc/self/task"):
        os.sched_setaffinity(int(thread), core)
    threadpoolctl.threadpool_limits(1)
    texts = split.test.texts
    right = sum(a == b for a, b in zip(predict(texts), split.test.labels, strict=True))
    passes: list[float] = []
    while sum(passes) < _SECONDS:
        began = time.perf_counter()
        predict(texts)
        passes.append(time.perf_counter() - began)
    return {
        "training_seconds": seconds,
        "peak_gigabytes": peak / 1e9,
        "texts_a_second": len(texts) / statistics.median(passes),
        "accuracy": 100 * right / len(texts),
        "hardware": publish.hardware(),
    }
