"""all-MiniLM-L6-v2 fine-tuned on binary SST, with masking in training.

Validation data picks the epoch. Runs that transformer.csv already holds are not repeated.
"""

import argparse
import functools
import time
from collections.abc import Sequence

import numpy as np
import pandas as pd

from experiments.common import publish, resumable
from robust_repr import runtime
from robust_repr.data.examples import Split
from robust_repr.noise import apply_noise
from robust_repr.recipes import resolve_settings
from robust_repr.settings import Settings

RUNS = ({"train_mask": 0.2, "epochs": 4},)
LAMBDA = 0.01
ALPHA = 0.3
DRAWS = 3  # Of the noise, for each model.


def measure(split: Split, settings: Settings) -> pd.DataFrame:
    from robust_repr.fitting.fit import fit_predictor

    began = time.process_time()
    fitted = fit_predictor(split.train, split.validation, settings, progress=True)
    run = {"best_epoch": fitted.best_epoch, "cpu_seconds": round(time.process_time() - began)}
    rows = []
    for part, draws in (("validation", 1), ("test", DRAWS)):
        examples = getattr(split, part)
        for alpha, draw in [(0.0, 0), *((ALPHA, draw) for draw in range(draws))]:
            predicted = fitted.predictor.predict(apply_noise("mask", examples.texts, alpha, draw))
            accuracy = 100 * np.mean(np.array(predicted) == examples.labels)
            level = {"part": part, "examples": len(examples), "alpha": alpha, "draw": draw}
            rows.append({**level, "accuracy": accuracy, **run})
    return pd.DataFrame(rows)


def describe(rows: pd.DataFrame) -> dict[str, str]:
    def cell(part: str, alpha: float) -> str:
        chosen = rows[(rows["part"] == part) & (rows["alpha"] == alpha)]
        mean = chosen["accuracy"].mean()
        margin = 1.96 * np.sqrt(mean * (100 - mean) / chosen["examples"].iloc[0])
        return f"{mean:.2f} ± {margin:.1f}" if part == "test" else f"{mean:.1f}"

    first = rows.iloc[0]
    return {
        "Flags": f"`--train_mask={first['train_mask']:g} --epochs={first['epochs']}`",
        "Validation, clean / masked": f"{cell('validation', 0)} / {cell('validation', ALPHA)}",
        "Test, clean": cell("test", 0),
        f"Test, α = {ALPHA}": cell("test", ALPHA),
        "Training, CPU minutes": f"{first['cpu_seconds'] / 60:.1f}",
    }


def main(argv: Sequence[str] | None = None) -> None:
    options = resumable.parse(argparse.ArgumentParser(description=__doc__), argv)
    runtime.configure(options.threads)
    split, lines = resumable.sst(options.quick), []
    for run in [{"train_mask": 0.2, "epochs": 1}] if options.quick else RUNS:
        settings = resolve_settings(model="transformer", lambda_=LAMBDA, fit_head=False, **run)
        key = {**run, "learning_rate": settings.learning_rate, "lambda": LAMBDA, "seed": 0}
        path = options.output_dir / "transformer.csv"
        lines.append(
            describe(resumable.once(path, key, functools.partial(measure, split, settings)))
        )
    table = publish.markdown_table(pd.DataFrame(lines))
    print(table)
    if not options.quick:
        publish.fill("docs/results/models.md", "transformer", table)


if __name__ == "__main__":
    main()
