"""Where the time of a training step and of a prediction goes, on MR. Fills docs/speed.md.

Training runs on one thread, so that the parts add up. Run it on an idle machine.
"""

import argparse
import copy
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from experiments import publish, resumable
from experiments.speed_contenders import BATCH, LAMBDA, OurFit
from robust_repr import kernels
from robust_repr._core import runtime
from robust_repr._core.output import write_csv
from robust_repr.data.corpora import load_splits
from robust_repr.data.examples import Split

_LOOPS = {
    "pool_block": "Multiplying words by the kernel, and pooling",
    "by_vectors": "The backward pass",
    "by_kernel": "The backward pass",
}


def _seconds(function: Callable[..., Any], *arguments: Any) -> float:
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


def _timed(loop: Callable[..., Any], part: str, spent: Counter[str]) -> Callable[..., Any]:
    def run(*arguments: Any) -> Any:
        began = time.perf_counter()
        result = loop(*arguments)
        spent[part] += time.perf_counter() - began
        return result

    return run


def training(split: Split, vectors: str, rounds: int) -> list[dict[str, float]]:
    """Milliseconds a step. Our loops are timed inside `fit`, and Adam alone."""
    import tensorflow as tf

    spent: Counter[str] = Counter()
    for name, part in _LOOPS.items():
        setattr(kernels, name, _timed(getattr(kernels, name), part, spent))
    ours = OurFit(split, vectors, LAMBDA)
    steps = ours.train() // BATCH
    kernel = ours.model.model.get_layer("h").kernel
    table = ours.model.model.get_layer("h").embedding.embeddings
    words = [np.unique(ours.x[i * BATCH : (i + 1) * BATCH]) for i in range(steps)]
    batches = [(tf.constant(ids), tf.constant(ours.table[ids])) for ids in words]

    def update(ids: tf.Tensor, rows: tf.Tensor) -> None:
        gradients = [tf.convert_to_tensor(kernel), tf.IndexedSlices(rows, ids)]
        ours.model.optimizer.apply(gradients, [kernel, table])

    signature = [tf.TensorSpec((None,), tf.int32), tf.TensorSpec((None, table.shape[1]))]
    adam = tf.function(update, signature)
    found = []
    for _ in range(1 + rounds):
        spent.clear()
        whole, weights = _seconds(ours.train), ours.model.get_weights()
        spent["Adam"] = sum(_seconds(adam, *batch) for batch in batches)
        ours.model.set_weights(weights)
        spent["Keras, the penalty and the rest"] = whole - spent.total()
        found.append({part: 1000 * seconds / steps for part, seconds in spent.items()})
    return found[1:]


def prediction(split: Split, vectors: str, rounds: int) -> list[dict[str, float]]:
    """Microseconds a sentence, under the paper's recipe."""
    from robust_repr import TextClassifier

    texts = [*split.test.texts, *split.validation.texts, *split.train.texts]
    model = TextClassifier("paper", vectors=vectors, epochs=1)
    trained = model.fit(split.train.texts, split.train.labels).predictor_
    found = []
    for _ in range(1 + rounds):
        fresh = copy.deepcopy(trained)  # A copy has met no word.
        ids, offsets, _ = trained.encoder.encode(texts)
        cold, warm = (
            (_seconds(fresh.encoder.encode, texts), _seconds(fresh.network.logits, ids, offsets))
            for _ in range(2)
        )
        parts = {
            "Looking words up": warm[0],
            "Summing and pooling windows, and the head": warm[1],
            "Just after loading: tokenising new words": cold[0] - warm[0],
            "Just after loading: multiplying new words by the kernel": cold[1] - warm[1],
        }
        found.append({part: 1e6 * seconds / len(texts) for part, seconds in parts.items()})
    return found[1:]


def main(argv: Sequence[str] | None = None) -> None:
    options = resumable.parse(argparse.ArgumentParser(description=__doc__), argv)
    runtime.configure(options.threads or 1)
    split = load_splits("sample" if options.quick else "mr", folds=1)[0]
    arguments = (split, "none", 1) if options.quick else (split, "minilm", 7)
    jobs = {"A training step, ms": training, "Predicting a sentence, µs": prediction}
    rows = [
        {"job": job, "part": part, "time": round(value, 2)}
        for job, measure in jobs.items()
        for found in measure(*arguments)
        for part, value in found.items()
    ]
    results = pd.DataFrame(rows)
    write_csv(options.output_dir / "speed_profile.csv", results)
    times = results.groupby(["job", "part"], sort=False).time
    cells = times.apply(lambda t: f"{t.median():.1f} ({t.min():.1f} to {t.max():.1f})")
    table = cells.reset_index().set_axis(["", "Part", "Median (range)"], axis=1)
    table[""] = table[""].mask(table[""].duplicated(), "")
    print(markdown := publish.markdown_table(table))
    if not options.quick:
        publish.fill("docs/speed.md", "profile", markdown)


if __name__ == "__main__":
    main()
