"""What narrowing the word table costs, on texts outside the tasks' training and test sets.

    python -m experiments.portable.widths

Ten-shot Banking77 is scored on the full task's other training rows. SST's model was also trained on
its validation set, so it is scored on CR's product reviews.
"""

import argparse
import functools
from collections.abc import Sequence

import pandas as pd

from experiments.benchmark import models
from experiments.common import datasets, publish, resumable
from experiments.portable.accuracy import PAGE, folder_megabytes, score
from robust_repr.inference.model_file import load_predictor
from robust_repr.inference.portable.folder import build_portable
from robust_repr.inference.portable.narrowing import TOLERANCE

TOLERANCES = 0.0, 0.01, TOLERANCE, 0.03, 0.06


def measure(task: str, tolerance: float) -> pd.DataFrame:
    """Export the task's model of seed 0 with one tolerance, and compare it with the full model."""
    full = load_predictor(models.model_file(task))
    rows = datasets.load("sst>cr").test if task == "sst" else datasets.left_out(task)
    portable = build_portable(full, tolerance)
    exact, found = (model.predict_proba(rows.texts) for model in (full, portable))
    loss = score(exact, full.task, rows.labels) - score(found, full.task, rows.labels)
    figures = {
        "texts": len(rows),
        "columns": portable.columns,
        "megabytes": folder_megabytes(full, portable),
        "agreement": 100 * (exact.argmax(axis=1) == found.argmax(axis=1)).mean(),
        "loss": loss,
    }
    return pd.DataFrame([figures])


def main(argv: Sequence[str] | None = None) -> None:
    options = resumable.parse(argparse.ArgumentParser(description=__doc__), argv)
    path, rows = options.output_dir / "portable_widths.csv", []
    for task in ("banking77-10", "sst"):
        for tolerance in [TOLERANCE] if options.quick else TOLERANCES:
            key = {"task": task, "tolerance": tolerance}
            found = resumable.once(path, key, functools.partial(measure, **key)).iloc[0]
            figures = (f"{found[name]:.1f}" for name in ("megabytes", "agreement", "loss"))
            title = f"{datasets.TITLES[task]} ({found.texts:,} texts)" * (not tolerance)
            shown = f"**{tolerance:g}**" if tolerance == TOLERANCE else f"{tolerance:g}"
            rows.append([title, shown, found["columns"], *figures])
    names = ["Model", "Tolerance", "Columns", "Folder, MB", "Same label, %", "Loss, points"]
    print(table := publish.markdown_table(pd.DataFrame(rows, columns=names)))
    if options.output_dir == publish.RESULTS:
        publish.fill(PAGE, "widths", table)


if __name__ == "__main__":
    main()
