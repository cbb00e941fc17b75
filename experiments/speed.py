"""Times us and our peers on MR, interleaved, and fills docs/speed.md. Run it on an idle machine.

Each contender lives in its own process, so that its memory is its own, and only one runs at a
time. It needs the packages in experiments/requirements.txt, and takes about twenty minutes.
"""

import argparse
import contextlib
import dataclasses
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from experiments import publish, speed_report
from experiments.speed_contenders import BATCH, STEPPED, WHOLE, Contender, OnIds
from robust_repr._core.output import write_csv
from robust_repr.data.corpora import load_splits

Record = tuple[str, str, float]  # Measure, contender, value.
_KILOBYTES = 1 / 1024 if sys.platform == "darwin" else 1


class Bench:
    """One contender, with a method for each measure."""

    def __init__(self, name: str, quick: bool) -> None:
        split = load_splits("sample" if quick else "mr", folds=1)[0]
        if quick:
            split = dataclasses.replace(split, train=split.train.take(range(0, 280, 2)))
        self.contender: Contender = {**STEPPED, **WHOLE}[name](split, "none" if quick else "minilm")
        self.test, self.quick = split.test, quick
        self.input = self.contender.prepare(
            [*split.test.texts, *split.validation.texts, *split.train.texts]
        )

    def training_rate(self) -> float:
        began = time.perf_counter()
        return self.contender.train() / (time.perf_counter() - began)

    step_rate = training_rate  # The same, in the longer comparison of our own variants.

    def training_seconds(self) -> float:
        began = time.perf_counter()
        self.contender.finish()
        return time.perf_counter() - began

    def prediction_rate(self) -> float:
        began = time.perf_counter()
        return len(self.contender.predict(self.input)) / (time.perf_counter() - began)

    def cold_prediction_rate(self) -> float:
        self.contender.forget()
        return self.prediction_rate()

    def one_sentence_ms(self) -> float:
        times = []
        for i in range(2 if self.quick else 10):
            one = self.input[i : i + 1]
            began = time.perf_counter()
            self.contender.predict(one)
            times.append(time.perf_counter() - began)
        return 1000 * float(np.median(times))

    def accuracy(self) -> float:
        predicted = self.contender.predict(self.input[: len(self.test)])
        return 100 * float(np.mean(predicted == np.array(self.test.labels)))

    def peak_mb(self) -> float:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _KILOBYTES / 1024

    def matmul_gflops(self) -> float:
        import tensorflow as tf

        square = tf.random.normal((2048, 2048))
        began = time.perf_counter()
        tf.matmul(square, square)
        return 2 * 2048**3 / (time.perf_counter() - began) / 1e9

    def distinct_words(self) -> float:
        assert isinstance(self.contender, OnIds)
        ids = self.contender.x
        return float(np.mean([len(np.unique(ids[i : i + BATCH])) for i in range(0, 640, BATCH)]))


def _serve(pipe: Connection, name: str, quick: bool) -> None:
    bench = Bench(name, quick)
    pipe.send(None)
    with contextlib.suppress(EOFError):
        while True:
            pipe.send(getattr(bench, pipe.recv())())


def _in_turn(pipes: dict[str, Connection], measure: str, rounds: int, warm_up: int) -> list[Record]:
    print(f"{measure}: {', '.join(pipes)}", file=sys.stderr)
    records, names = [], list(pipes)
    for number in range(-warm_up, rounds):
        for name in np.roll(names, number).tolist():  # Nobody always follows the same rival.
            pipes[name].send(measure)
            value = pipes[name].recv()
            time.sleep(0.05)  # Idle thread pools spin for a moment before they sleep.
            if number >= 0:
                records.append((measure, name, value))
    return records


def contenders(names: Sequence[str], quick: bool) -> list[Record]:
    context, pipes = multiprocessing.get_context("spawn"), {}
    for name in names:
        pipes[name], theirs = context.Pipe()
        context.Process(target=_serve, args=(theirs, name, quick), daemon=True).start()
        theirs.close()
    for pipe in pipes.values():
        pipe.recv()

    def run(measure: str, among: Any, rounds: int, warm_up: int = 0) -> list[Record]:
        chosen = {name: pipe for name, pipe in pipes.items() if name in among}
        return _in_turn(chosen, measure, 1 if quick else rounds, warm_up)

    ours = [name for name in STEPPED if name.startswith("ours")]
    predicting = [name for name in names if name not in ours[1:]]
    return [
        *run("training_rate", STEPPED, rounds=8, warm_up=1),  # Three epochs in all.
        *run("training_seconds", WHOLE, rounds=3),
        *run("accuracy", names, rounds=1),
        *run("prediction_rate", predicting, rounds=9, warm_up=1),
        *run("one_sentence_ms", predicting, rounds=5, warm_up=1),
        *run("peak_mb", names, rounds=1),
        *run("cold_prediction_rate", list(WHOLE)[:2], rounds=9),
        *run("step_rate", ours, rounds=21),
        *run("matmul_gflops", ours[:1], rounds=9, warm_up=1),
        *run("distinct_words", ours[:1], rounds=1),
    ]


def _process(*arguments: str, text: str = "") -> tuple[float, float]:
    """The seconds and peak megabytes of one Python process."""
    began, quiet = time.perf_counter(), subprocess.DEVNULL
    child = subprocess.Popen(
        [sys.executable, *arguments], stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, text=True
    )
    with child.stdin:
        child.stdin.write(text)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"python {' '.join(arguments)} failed. Run it alone to see why.")
    return time.perf_counter() - began, usage.ru_maxrss * _KILOBYTES / 1024


def commands(quick: bool) -> Iterator[Record]:
    data = ["--vectors=none", "--epochs=1"] if quick else ["--dataset=sst"]
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(1 if quick else 3):
            flags = ["--lambda=0.01", f"--seed={seed}", f"--output_dir={folder}", "--overwrite"]
            seconds, peak = _process("-m", "robust_repr.run", *data, *flags)
            accuracy = pd.read_csv(Path(folder, "results.csv")).set_index("alpha").accuracy
            yield from [("process_seconds", "SST run", seconds), ("peak_mb", "SST run", peak)]
            yield "accuracy", "SST run", accuracy[0]
            yield "masked_accuracy", "SST run", accuracy[0.3]
        predict = ("-m", "robust_repr", "predict", f"--model={folder}/model.keras")
        for _ in range(1 if quick else 5):
            yield "process_seconds", "predict", _process(*predict, text="a fine film\n")[0]
            yield "process_seconds", "import tensorflow", _process("-c", "import tensorflow")[0]


def main(argv: Sequence[str] | None = None) -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--quick", action="store_true", help="one round on the bundled sample")
    names = [*STEPPED, *WHOLE]
    text = f"one of {'; '.join(names)} (repeatable)"
    flags.add_argument("--only", action="append", choices=names, metavar="NAME", help=text)
    flags.add_argument("--output_dir", type=Path, help="write here, and leave the docs alone")
    options = flags.parse_args(argv)
    if (options.quick or options.only) and not options.output_dir:
        flags.error("--quick and --only need --output_dir")
    records = [] if options.only else list(commands(options.quick))
    records += contenders(options.only or names, options.quick)
    table = pd.DataFrame(records, columns=["measure", "contender", "value"]).round(4)
    write_csv((options.output_dir or publish.RESULTS) / "speed.csv", table)
    print(speed_report.contender_table(table))
    if not options.output_dir:
        speed_report.fill_docs(table)


if __name__ == "__main__":
    main()
