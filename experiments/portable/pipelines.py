"""Runs each example of docs/guides/pipelines.md on 100,000 rows, and compares it with `predict`.

    python -m experiments.portable.pipelines

It needs polars, duckdb, pyspark and Java.
"""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from experiments.benchmark import models
from experiments.common import datasets, publish
from experiments.portable.accuracy import PAGE
from robust_repr.cli.main import main as command
from robust_repr.noise import apply_noise

LIBRARIES = ("pandas", "polars", "duckdb", "spark")
ROWS, PARTS, MISSING_EVERY = 100_000, 4, 50
_SCRIPT = re.compile(r"```python\n(# (\w+\.py)\n.*?)```", re.DOTALL)


def compare_with_predict(
    model: Path, texts: Sequence[str], folder: Path, libraries: Sequence[str] = LIBRARIES
) -> dict[str, int]:
    """Run the guide's scripts, and return how many rows each labels as `predict` does.

    Args:
        model: A single-label model file whose labels are strings.
        texts: The rows. One in `MISSING_EVERY` is replaced by a missing value.
        folder: An empty folder to work in.
        libraries: The scripts to run.
    """
    guide = (publish.ROOT / "docs/guides/pipelines.md").read_text(encoding="utf-8")
    table = pd.DataFrame({"id": range(len(texts)), "text": texts})
    table.loc[::MISSING_EVERY, "text"] = None
    settings = {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = {**os.environ, **settings, "PYTHONPATH": str(publish.ROOT)}
    model = model.resolve()
    with contextlib.chdir(folder):
        Path("runs/reviews").mkdir(parents=True)
        shutil.copy(model, "runs/reviews/model.keras")
        Path("texts").mkdir()
        for part in range(PARTS):
            table[part::PARTS].to_parquet(f"texts/part-{part}.parquet", index=False)
        for code, name in _SCRIPT.findall(guide):
            Path(name).write_text(code, encoding="utf-8")
        if command(["predict", "--model=runs/reviews", "--data=texts", "--output=out.parquet"]):
            raise SystemExit(1)
        expected, same = _labels("out.parquet"), {}
        assert not any(expected[::MISSING_EVERY]) and any(expected)
        for library in libraries:
            subprocess.run([sys.executable, f"with_{library}.py"], env=settings, check=True)
            pairs = zip(_labels(f"labelled_{library}.parquet"), expected, strict=True)
            same[library] = sum(found == label for found, label in pairs)
    return same


def _labels(path: str) -> list[str | None]:
    labels = pd.read_parquet(path).sort_values("id")["label"]
    return [None if pd.isna(label) else label for label in labels]


def main() -> None:
    clean = datasets.tweet_stream() + datasets.left_out("banking77-10").texts
    texts = (clean + apply_noise("typo", clean, 0.3))[:ROWS]
    with tempfile.TemporaryDirectory() as folder:
        same = compare_with_predict(models.model_file("banking77-10"), texts, Path(folder))
    rows = [[f"`with_{name}.py`", f"{count:,} of {len(texts):,}"] for name, count in same.items()]
    table = pd.DataFrame(rows, columns=["Script", "Rows with the label of `predict`"])
    print(markdown := publish.markdown_table(table))
    publish.fill(PAGE, "pipelines", markdown)


if __name__ == "__main__":
    main()
