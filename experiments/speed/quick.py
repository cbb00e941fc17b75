"""Times the figures that a change to the speller is likeliest to move, in under four minutes.

    ROBUST_REPR_DATA=folder python -m experiments.speed.quick --model=sst.keras

It needs an idle Linux machine, fasttext-wheel, and a default model of SST. Everything runs on one
core, on tweets that are each seen once. It prints a table, and writes it to docs/results/speed.md.
"""

import argparse
import functools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from unittest import mock

import pandas as pd

from experiments.common import datasets, publish
from experiments.speed import predicting, report
from experiments.speed.processes import in_turn, on_cores, started
from robust_repr._core.output import write_csv
from robust_repr.data.corpora import load_splits

ROUNDS = 5
SINGLE_CALLS, LINES = 3000, 5000
PATIENCE = 150  # Seconds to wait for a new installation to reach the compiled rate.

Figures = dict[str, list[float]]  # Each measure's value in each round.


class NewInstall(predicting.Ours):
    """Our model in a process whose cache of compiled code starts empty."""

    def until_compiled(self) -> tuple[float, float]:
        """Return the seconds of the slowest single call, and the seconds until code is compiled.

        After `SINGLE_CALLS` calls without a pause, it makes ten a second until the speller is
        compiled, so the slowest call includes those during which compiled code is loaded.
        """
        from robust_repr.text import reader

        predict, slowest, began = self.load(), 0.0, time.perf_counter()
        for number, text in enumerate(self.texts.stream):
            start = time.perf_counter()
            predict([text])
            slowest = max(slowest, time.perf_counter() - start)
            if number >= SINGLE_CALLS:
                if reader.is_compiled():
                    return slowest, start - began
                if start - began > PATIENCE:
                    break
                time.sleep(0.1)
        return slowest, float("inf")


def rates(model: Path, texts: predicting.Texts, folder: Path) -> Figures:
    """Return our rates on a stream and on single calls, and their ratios to fastText's."""
    [split] = load_splits("sst")
    peer = predicting.train_fasttext(split.train.texts, split.train.labels, folder / "peer", True)
    kinds = {"ours": (predicting.Ours, model), "peer": (predicting.FastText, peer)}
    with started({name: functools.partial(*kind, texts) for name, kind in kinds.items()}) as pipes:
        records = in_turn(pipes, ["stream", "singles"], ROUNDS)
    table = pd.DataFrame(records, columns=["measure", "contender", "value"]).assign(part="")

    def ratio(measure: str, own: str, other: str) -> list[float]:
        return list(report.ratio(table, "", measure, other, own))

    return {
        "A stream, texts a second": list(report.values(table, "", "stream", "ours")),
        f"A stream ÷ {report.SUBWORDS}": ratio("stream", "ours", "peer"),
        f"One tweet a call ÷ {report.SUBWORDS}": ratio("singles", "ours", "peer"),
    }


def predict_seconds(model: Path, lines: list[str], cache: str, checkout: Path | None) -> float:
    """Return the seconds of a whole `robust-repr predict`, with compiled code kept in `cache`."""
    command = [sys.executable, "-P", "-m", "robust_repr", "predict", f"--model={model}"]
    environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
    environment["PYTHONPATH"] = str(checkout or publish.ROOT)
    began, text = time.perf_counter(), "\n".join(lines)
    subprocess.run(command, input=text, capture_output=True, text=True, env=environment, check=True)
    return time.perf_counter() - began


def on_new_install(model: Path, lines: list[str], checkout: Path | None = None) -> float:
    """Return `predict_seconds` with an empty cache."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
        seconds = predict_seconds(model, lines, cache, checkout)
    time.sleep(2)  # The background compiler stops once its cache is gone.
    return seconds


def measure(model: Path, against: Sequence[Path] | None) -> Figures:
    """Return all the figures. `against` is another checkout and a model that it can load."""
    tweets, stream = datasets.load("emotion").train.texts, datasets.tweet_stream()
    texts, lines = predicting.Texts(tweets[:1000], tweets[1000:2000], stream, []), stream[:LINES]
    with (
        on_cores(1),
        tempfile.TemporaryDirectory() as cache,
        mock.patch.dict(os.environ, NUMBA_CACHE_DIR=cache, ROBUST_REPR_COMPILE=""),
    ):
        with started({"ours": functools.partial(NewInstall, model, texts)}) as pipes:
            [(_, _, (slowest, until_compiled))] = in_turn(pipes, ["until_compiled"], 1)
        with mock.patch.dict(os.environ, ROBUST_REPR_COMPILE="1"):
            figures = rates(model, texts, Path(cache))
        ours = [on_new_install(model, lines) for _ in range(2)]
        command = f"`predict` of {LINES:,} lines"
        figures |= {
            "The slowest single call on a new install, seconds": [slowest],
            "From a new install's first call to the compiled rate, seconds": [until_compiled],
            f"{command} once compiled, seconds": [predict_seconds(model, lines, cache, None)],
            f"{command} on a new install, seconds": ours,
        }
        if against:
            theirs = on_new_install(against[1], lines, against[0])
            figures["The same ÷ the other checkout"] = [seconds / theirs for seconds in ours]
    return figures


def table(results: pd.DataFrame) -> str:
    """Return the Markdown table of the stored figures."""
    groups = results.groupby("measure", sort=False).value
    rows = [
        {"One core": name, "Median (range)": report.spread(values), "Rounds": len(values)}
        for name, values in groups
    ]
    return f"{publish.markdown_table(pd.DataFrame(rows))}\n\nMeasured on {results.hardware[0]}."


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, required=True, help="A default model of SST.")
    text = "Also time a new install of another checkout, with a model that it can load."
    parser.add_argument("--against", type=Path, nargs=2, metavar=("CHECKOUT", "MODEL"), help=text)
    parser.add_argument("--print_only", action="store_true", help="Leave the docs as they are.")
    options = parser.parse_args(argv)
    figures = measure(options.model, options.against)
    rows = [(name, round(value, 4)) for name, values in figures.items() for value in values]
    results = pd.DataFrame(rows, columns=["measure", "value"]).assign(hardware=publish.hardware())
    print(markdown := table(results))
    if not options.print_only:
        write_csv(publish.RESULTS / "speed_quick.csv", results)
        publish.fill(report.PAGE, "quick", markdown)


if __name__ == "__main__":
    main()
