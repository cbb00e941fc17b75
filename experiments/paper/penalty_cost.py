"""Milliseconds for a training step of the CNN on SST, for each penalty at each depth."""

import argparse
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from experiments.common import publish, resumable
from robust_repr import runtime
from robust_repr._core.output import write_csv
from robust_repr.data.examples import Examples
from robust_repr.fitting.vocabulary import build_vocabulary
from robust_repr.settings import PENALTIES, Settings

LAYERS = ("h", "embedding")


def stepper(train: Examples, steps: int, layer: str, penalty: str) -> Callable[[], float]:
    """Return a function that trains for `steps` batches of 64 and returns milliseconds a step."""
    import keras
    import tensorflow as tf

    from robust_repr import LazyAdam, RobustRegularizer, build_cnn

    tokenizer = build_vocabulary(train, Settings(vectors="none"), None).tokenizer
    classes = np.unique(train.labels, return_inverse=True)[1]
    batches = [
        (tf.constant(tokenizer.padded(train.texts[i : i + 64])), tf.constant(classes[i : i + 64]))
        for i in range(0, 64 * steps, 64)
    ]
    model: Any = build_cnn(len(tokenizer.words), 2, seed=0)
    if penalty != "none":
        model = RobustRegularizer(model, layer, 0.01, penalty)
    model.compile(LazyAdam(), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    signature = (tf.TensorSpec((None, None), tf.int32), tf.TensorSpec((None,), tf.int64))
    step = tf.function(model.train_step, [signature], autograph=False)

    def run() -> float:
        began = time.perf_counter()
        for batch in batches:
            step(batch)
        return 1000 * (time.perf_counter() - began) / steps

    run()  # Traces the step.
    return run


def main(argv: Sequence[str] | None = None) -> None:
    options = resumable.parse(argparse.ArgumentParser(description=__doc__), argv)
    runtime.configure(options.threads)
    train = resumable.sst(options.quick).train
    penalties, steps, rounds = (PENALTIES[:1], 1, 2) if options.quick else (PENALTIES, 20, 7)
    cases = [("h", "none"), *((layer, penalty) for penalty in penalties for layer in LAYERS)]
    runs = {case: stepper(train, steps, *case) for case in cases}
    # The cases take turns, so that a slow spell of the machine falls on all alike.
    times = pd.DataFrame(
        [(*case, i, run()) for i in range(rounds) for case, run in runs.items()],
        columns=["penalty_layer", "penalty", "round", "milliseconds"],
    )
    write_csv(options.output_dir / "penalty_cost.csv", times.round(3))

    spread = times.groupby(["penalty_layer", "penalty"])["milliseconds"].agg(["mean", "std"])
    cell = {case: f"{mean:.1f} ± {std:.1f}" for case, (mean, std) in spread.iterrows()}
    lines = [
        {"Penalty": f"`{name}`", **{f"At `{layer}`": cell[layer, name] for layer in LAYERS}}
        for name in penalties
    ]
    text = (
        f"{publish.markdown_table(pd.DataFrame(lines))}\n\nThe unwrapped model takes "
        f"{cell['h', 'none']}. Mean ± standard deviation of {rounds} rounds, "
        f"on {publish.hardware()}."
    )
    print(text)
    if not options.quick:
        publish.fill("docs/results/reproduction.md", "penalty_cost", text)


if __name__ == "__main__":
    main()
