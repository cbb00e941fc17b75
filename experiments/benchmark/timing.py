"""Training time and memory. Each model trains alone, in a fresh process, with an empty cache."""

import functools
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd

from experiments.benchmark import baselines
from experiments.benchmark.models import DEFAULT, ENCODER, fit
from experiments.common import datasets, publish, resumable
from experiments.common.memory import peak_mb
from robust_repr import runtime

HEADLINE = "banking77-10"
TIMED = [(HEADLINE, model) for model in (DEFAULT, "No teacher", ENCODER, *baselines.PEERS)]
TIMED += [("sst", DEFAULT)]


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
            baselines.PEERS[model](split)
        else:
            runtime.configure()
            fit(split, model, seed=0)
        seconds = time.perf_counter() - began
    peak = peak_mb() * 2**20
    return {
        "training_seconds": seconds,
        "peak_gigabytes": peak / 1e9,
        "hardware": publish.hardware(),
    }
