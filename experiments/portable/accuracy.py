"""The size of the portable export, and its accuracy beside the full model's on test sets.

    python -m experiments.portable.accuracy

It uses the benchmark's default models, and trains any that is not stored.
"""

import argparse
import functools
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from experiments.benchmark import models, noises
from experiments.common import datasets, publish, resumable
from robust_repr.evaluation.scores import overall_scores
from robust_repr.inference.model_file import load_predictor
from robust_repr.inference.portable.folder import PortableModel, build_portable, write_portable
from robust_repr.inference.predictor import Predictor
from robust_repr.inference.tasks import Task
from robust_repr.noise import apply_noise

PAGE = "docs/results/portable.md"
TASKS = ("banking77-10", "sst", "xsid-de", "xsid-zh", "goemotions")
DRAWS = 3


def megabytes(folder: Path) -> float:
    """Return the size of the files in a folder and its subfolders."""
    files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return sum(path.stat().st_size for path in files) / 1e6


def folder_megabytes(full: Predictor, portable: PortableModel) -> float:
    """Return the size of a portable model's folder."""
    with tempfile.TemporaryDirectory() as folder:
        write_portable(full, portable, Path(folder))
        return megabytes(Path(folder))


def score(probabilities: np.ndarray, task: Task, labels: list[object]) -> float:
    """Return the accuracy in percent, or the macro-F1 for a multi-label task."""
    answers = task.decide(probabilities)
    return overall_scores(labels, answers)["macro_f1" if task.multi_label else "accuracy"]


def measure(task: str, seed: int) -> pd.DataFrame:
    """Export one model, and score both forms under each noise."""
    full, test = load_predictor(models.model_file(task, seed)), datasets.load(task, seed).test
    portable, draws = build_portable(full), range(DRAWS)
    versions: Mapping[str, list[list[str]]] = {
        "Clean": [test.texts],
        "`typo`, α = 0.3": [apply_noise("typo", test.texts, 0.3, draw) for draw in draws],
        "TOEFL-Spell": [noises.noisy("human", test.texts, draw) for draw in draws],
    }
    rows = []
    for noise in list(versions)[: 2 if task.startswith("xsid") else 3]:  # TOEFL-Spell is English.
        texts, labels = sum(versions[noise], []), test.labels * len(versions[noise])
        scores = (score(m.predict_proba(texts), full.task, labels) for m in (full, portable))
        rows.append([noise, len(test), *scores])
    table = pd.DataFrame(rows, columns=["noise", "texts", "full", "portable"])
    return table.assign(megabytes=folder_megabytes(full, portable), columns=portable.columns)


def summary(results: pd.DataFrame) -> str:
    """Return the Markdown table of the means over the seeds."""

    def spread(values: pd.Series) -> str:
        extremes = f" ({values.min():.1f} to {values.max():.1f})" if len(values) > 1 else ""
        return f"{values.mean():.1f}{extremes}"

    rows = []
    for (task, noise), runs in results.groupby(["task", "noise"], sort=False):
        about = [datasets.TITLES[task], f"{runs.texts.max():,}", len(runs), spread(runs.megabytes)]
        scores = f"{runs.full.mean():.1f}", f"{runs.portable.mean():.1f}"
        about = about if noise == "Clean" else [""] * len(about)
        rows.append([*about, noise, *scores, spread(runs.full - runs.portable)])
    names = ["Task", "Test texts", "Models", "Folder, MB", "Text", "Full, %", "Portable, %", "Loss"]
    return publish.markdown_table(pd.DataFrame(rows, columns=names))


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", default=TASKS, choices=TASKS)
    parser.add_argument("--seeds", type=int, default=3, help="How many models of each task.")
    options = resumable.parse(parser, argv)
    path = options.output_dir / "portable.csv"
    for task in options.tasks[: 1 if options.quick else None]:
        for seed in range(1 if options.quick else options.seeds):
            resumable.once(
                path, {"task": task, "seed": seed}, functools.partial(measure, task, seed)
            )
    print(table := summary(pd.read_csv(path)))
    if options.output_dir == publish.RESULTS:
        publish.fill(PAGE, "accuracy", table)


if __name__ == "__main__":
    main()
