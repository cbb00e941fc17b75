"""Runs the README's commands and code, with tiny models in place of the downloaded vectors."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text(encoding="utf-8")
TINY = "--vectors=none --dimension=16 --filters=8 --learning_rate=0.02 --epochs=2"
# Installing is what `.ci/run` does around this test.
PRELUDE = """
pip() { :; }
python() { "$PYTHON" "$@"; }
robust-repr() { "$PYTHON" -m robust_repr "$@"; }
"""

pytestmark = pytest.mark.slow


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", README, re.DOTALL)


COMMANDS = [block for block in blocks("sh") if not block.startswith("pytest")]


@pytest.mark.parametrize("block", COMMANDS, ids=lambda block: block[:40])
def test_the_commands_run(block, tmp_path, request):
    if "--dataset=" in block:
        request.getfixturevalue("corpora")
    shutil.copy(ROOT / "robust_repr" / "data" / "sample.csv", tmp_path / "reviews.csv")
    script, trainings = re.subn(r"repr[ .](run|sweep)\b", rf"\g<0> {TINY}", block)
    environment = {**os.environ, "PYTHON": sys.executable, "PYTHONPATH": str(ROOT)}
    command = ["bash", "-e", "-o", "pipefail", "-c", PRELUDE + script]
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    results = [pd.read_csv(path) for path in tmp_path.glob("runs/*/results.csv")]
    assert len(results) == trainings
    assert all(table["accuracy"].max() > 55 for table in results)
    assert ("a terible, disapointing phone" in printed) == ("robust-repr predict" in block)
    assert any(tmp_path.glob("runs/*/audit/report.html")) == ("robust-repr audit" in block)


def test_the_wrapper_trains_the_model_that_it_is_given():
    import keras

    hidden = keras.layers.Dense(4, "tanh", name="hidden")
    net = keras.Sequential([keras.Input((3,)), hidden, keras.layers.Dense(1, "sigmoid")])
    x = np.random.default_rng(0).normal(size=(32, 3))
    before = hidden.get_weights()[0]
    (block,) = (block for block in blocks("python") if "RobustRegularizer" in block)
    exec(block, {"net": net, "x": x, "y": x[:, 0] > 0})
    assert (hidden.get_weights()[0] != before).all()
