"""`TextClassifier` in a fresh process: its log, its memory over many fits, and forks."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

START = """
import gc, json, multiprocessing, psutil
from robust_repr import TextClassifier

TEXTS = [f"w{i} w{i + 1} is {word}" for i in range(1000) for word in ("good", "bad")]
LABELS = ["yes", "no"] * 1000

def fit(**options):
    options = {"vectors": "none", "teacher": "none", "epochs": 1, "batch_size": 500, **options}
    return TextClassifier(**options).fit(TEXTS, LABELS)
"""
TEN_FITS = """
megabytes = []
for _ in range(10):
    fit()
    megabytes.append(psutil.Process().memory_info().rss // 10**6)
print(json.dumps(megabytes))
"""
FORKS = """
def in_fork(function, *arguments, **options):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            return str(pool.apply_async(function, arguments, options).get(60))
        except ValueError as error:
            return str(error)

def predict_inherited():
    return bilstm.predict(TEXTS[:1])

cnn = fit(recipe="paper", dimension=4, filters=2)
bilstm = fit(recipe="paper", model="bilstm")
bilstm.save("bilstm.keras")
print(json.dumps({
    "fit": in_fork(fit),
    "inherited bilstm": in_fork(predict_inherited),
    "pickled bilstm": in_fork(bilstm.predict, TEXTS[:1]),
    "loaded bilstm": in_fork(TextClassifier.load, "bilstm.keras"),
    "saved cnn": in_fork(cnn.save, "cnn.keras"),
    "cnn": [in_fork(cnn.predict_proba, TEXTS[:1]), str(cnn.predict_proba(TEXTS[:1]))],
}))
"""


def run(script, folder=None):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    command = [sys.executable, "-W", "ignore", "-c", START + script]
    done = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), done.stderr


def test_ten_fits_print_nothing_and_end_within_50_mb_of_the_third():
    megabytes, log = run(TEN_FITS)
    print("MB after each fit:", megabytes)
    assert megabytes[-1] - megabytes[2] < 50
    assert log == ""


def test_saving_a_loaded_model_prints_nothing_and_leaves_garbage_collection_on(tmp_path):
    shutil.copy(Path(__file__).parent / "releases/0.3.0/robust_cnn.keras", tmp_path / "model.keras")
    script = "TextClassifier.load('model.keras').save('model.keras'); print(int(gc.isenabled()))"
    assert run(script, tmp_path) == (1, "")


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_after_a_fork_tensorflow_is_refused_and_a_cnn_still_predicts(tmp_path):
    outcomes, _ = run(FORKS, tmp_path)
    in_child, in_parent = outcomes.pop("cnn")
    assert in_child == in_parent
    assert [case for case, outcome in outcomes.items() if "spawn" not in outcome] == []
