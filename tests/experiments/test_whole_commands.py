"""The benchmarks that time whole commands, in their briefest form."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import pytest

from robust_repr.data.corpora import SAMPLE

ROOT = Path(__file__).parents[2]
MODEL = ROOT / "tests" / "releases" / "0.3.0" / "robust_cnn.keras"
pytestmark = pytest.mark.slow


def rows_of(path):
    with open(path, encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def run(script, *flags):
    command = [sys.executable, "-m", f"experiments.speed.{script}", *flags]
    environment = {**os.environ, "no_proxy": "127.0.0.1"}
    return subprocess.check_output(command, cwd=ROOT, env=environment, text=True)


def test_the_load_benchmark_runs(tmp_path):
    pytest.importorskip("fastapi")
    flags = f"--model={MODEL}", f"--texts={SAMPLE}", "--seconds=1", f"--output_dir={tmp_path}"
    run("serve_load", *flags)
    predicting, empty = rows_of(tmp_path / "serve_load.csv")
    assert min(int(predicting["requests"]), int(empty["requests"])) >= 32
    assert (predicting["errors"], predicting["different"]) == ("0", "0")


@pytest.mark.skipif(not hasattr(os, "wait4"), reason="measures memory with wait4")
def test_the_scaling_benchmark_runs(tmp_path):
    assert "one of 20,000 words" in run("scaling", "--quick", f"--output_dir={tmp_path}")
    rows = rows_of(tmp_path / "scaling.csv")
    assert [row["command"] for row in rows] == ["run"] * 2 + ["predict"] * 3
    assert all(float(row["peak_mb"]) > 20 for row in rows)
