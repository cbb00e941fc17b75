"""Training time and memory. Each model trains alone, in a fresh process with its own cache."""

import functools
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

from experiments.benchmark import baselines
from experiments.benchmark.models import DEFAULT, ENCODER, fit, trained
from experiments.common import datasets, publish, resumable
from experiments.common.memory import peak_mb
from robust_repr import runtime
from robust_repr.fitting.distillation.dataset import COMMON_WORDS
from robust_repr.fitting.distillation.general_text import general_sentences
from robust_repr.fitting.distillation.teacher import ENGLISH_ENCODERS
from robust_repr.fitting.vocabulary import common_words
from robust_repr.sentence.encoder import load_encoder
from robust_repr.text.normalise import with_emoji_named

HEADLINE = "banking77-10"
EMPTY, SHARED = "empty", "as another task left it"
TIMED = [(task, DEFAULT, cache) for task in (HEADLINE, "imdb") for cache in (EMPTY, SHARED)]
TIMED += [(HEADLINE, model, EMPTY) for model in ("No teacher", ENCODER, *baselines.PEERS)]


def run(path: Path) -> None:
    for task, model, cache in TIMED:
        key = {"task": task, "model": model, "cache": cache}
        resumable.once(path, key, functools.partial(_alone, task, model, cache))


def _alone(task: str, model: str, cache: str) -> pd.DataFrame:
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, context) as pool:
        if cache == SHARED:
            _share(folder)
        return pd.DataFrame([pool.submit(_timed, task, model, folder).result()])


def _share(folder: str) -> None:
    """Fill a cache with what all tasks have in common: general text, and Curekart's lone words."""
    words = common_words(trained("curekart").predictor_.tokenizer, COMMON_WORDS)
    texts = list(map(with_emoji_named, [*general_sentences(), *words]))
    for encoder in map(load_encoder, ENGLISH_ENCODERS):
        vectors = encoder.vectors(texts).astype(np.float16)
        with mock.patch.dict(os.environ, ROBUST_REPR_CACHE=folder):
            encoder.cache().put(dict(zip(texts, vectors, strict=True)))


def _timed(task: str, model: str, cache: str) -> dict[str, object]:
    split, os.environ["ROBUST_REPR_CACHE"] = datasets.load(task), cache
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
