"""Time and peak memory of `run` and `predict` as the data grows, on synthetic text.

Each measurement is a whole command in a process of its own, start-up included. Needs Linux or
macOS. Run as `python -m experiments.speed.scaling`, or with `--quick --output_dir=DIR` for a trial.
"""

import csv
import itertools
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from absl import app, flags

from robust_repr.data.examples import Examples
from robust_repr.data.splits import split_examples

WORDS, LENGTH, LONG, CLASSES = 30_000, 20, 20_000, 4


def synthetic(count: int, long_row: int | None = None) -> Iterator[tuple[str, int]]:
    """Make texts of 20 words on average, by Zipf's law. The first word gives the class."""
    rng = random.Random(0)
    words = [f"w{rank}" for rank in range(WORDS)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, WORDS + 1)))
    for row in range(count):
        label = row % CLASSES
        text = rng.choices(words, cum_weights=weights, k=rng.randint(4, 2 * LENGTH - 6))
        if row == long_row:
            text = random.Random(1).choices(words, cum_weights=weights, k=LONG - 1)
        yield f"cue{label} {' '.join(text)}", label


def training_row(count: int) -> int:
    """Return the first row at which `run` will train on the long text, rather than hold it out."""

    def is_trained_on(row: int) -> bool:
        texts, labels = zip(*synthetic(count, row), strict=True)
        examples = Examples(list(texts), list(labels), list(range(count)))
        return row in split_examples("synthetic", examples).train.rows

    return next(filter(is_trained_on, range(count)))


def measure(arguments: list[str], source: Path | str = os.devnull) -> dict[str, float]:
    """Return the seconds and peak resident megabytes of one command."""
    command = [sys.executable, "-m", "robust_repr", *arguments]
    with open(source, "rb") as stdin, tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdin=stdin, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"{' '.join(command)} failed:\n{log.read().decode()}")
    size = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{arguments[0]}: {seconds:.1f} s, {size / 1e6:,.0f} MB", file=sys.stderr)
    return {"seconds": round(seconds, 2), "peak_mb": round(size / 1e6)}


def train(folder: Path, count: int, long: bool, extra: list[str]) -> dict[str, Any]:
    data = folder / "train.csv"
    with open(data, "w", newline="") as file:
        rows = synthetic(count, training_row(count) if long else None)
        csv.writer(file).writerows(itertools.chain([("text", "label")], rows))
    fixed = ["--vectors=none", "--epochs=1", "--alpha=0", "--overwrite", *extra]
    cost = measure(["run", f"--data={data}", f"--output_dir={folder / 'run'}", *fixed])
    return {"command": "run", "rows": count, "long_text": long, **cost}


def predict(folder: Path, count: int, long: bool) -> dict[str, Any]:
    data, output = folder / "lines.txt", folder / "predictions.csv"
    with open(data, "w") as file:
        file.writelines(f"{text}\n" for text, _ in synthetic(count, count // 2 if long else None))
    model = folder / "run/model.keras"
    cost = measure(["predict", f"--model={model}", f"--output={output}", "--overwrite"], data)
    with open(output) as file:
        if (written := sum(1 for _ in file) - 1) != count:
            raise RuntimeError(f"predict wrote {written} rows for {count} lines")
    return {"command": "predict", "rows": count, "long_text": long, **cost}


def report(measurements: list[dict[str, Any]], output_dir: str | None) -> None:
    # Imported last, because a child's peak memory is never reported as below its parent's.
    import pandas as pd

    from experiments.common import publish
    from robust_repr._core.output import write_csv

    results = pd.DataFrame(measurements)
    write_csv(Path(output_dir or publish.RESULTS, "scaling.csv"), results)
    steps = results[~results.long_text].groupby("command")[["rows", "seconds"]].diff()
    slopes = (1e4 * steps.seconds / steps.rows).reindex(results.index)
    table = pd.DataFrame(
        {
            "Command": "`" + results.command + "`",
            "Rows": [
                f"{row.rows:,}" + (f", one of {LONG:,} words" if row.long_text else "")
                for row in results.itertuples()
            ],
            "Seconds": results.seconds.map("{:.1f}".format),
            "Seconds for each 10,000 rows added": slopes.map("{:.2f}".format).replace("nan", ""),
            "Peak MB": results.peak_mb.map("{:,}".format),
        }
    )
    markdown = f"{publish.markdown_table(table)}\n\nOne run each, on {publish.hardware()}."
    print(markdown)
    if not output_dir:
        publish.fill("docs/results/speed.md", "scaling", markdown)


def main(_: list[str]) -> None:
    options = flags.FLAGS
    if options.quick and not options.output_dir:
        raise app.UsageError("--quick needs --output_dir.")
    sizes, lines = ([20_000, 60_000, 200_000], [100_000, 300_000, 1_000_000])
    extra = []
    if options.quick:
        sizes, lines, extra = (
            [200],
            [1000, 3000],
            ["--dimension=8", "--filters=4", "--recipe=paper"],
        )
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if not options.quick:  # A first run compiles the kernels, which later ones find cached.
            train(folder, 200, False, extra)
            predict(folder, 100, False)
        measurements = [train(folder, count, False, extra) for count in sizes]
        measurements.append(train(folder, sizes[0], True, extra))
        measurements += [predict(folder, count, False) for count in lines]
        measurements.append(predict(folder, lines[0], True))
    report(measurements, options.output_dir)


if __name__ == "__main__":
    flags.DEFINE_bool("quick", False, "Tiny sizes, to check that the script works.")
    flags.DEFINE_string("output_dir", None, "Write here, and leave the docs as they are.")
    app.run(main)
