import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from robust_repr import TextClassifier

TEXTS = ["Très bon café 😀", "太糟糕了 👎🏽", "", "good", "don’t go, unknownword " * 30]
TRAINING = {"très bon café 😀 good": 7, "太糟糕了 👎🏽 don't go": -1, "so so": 0}

STANDALONE = """
import json, sys
sys.modules["robust_repr"] = None
from tokens import Encoder

encoder, texts = Encoder.load("vocabulary.json"), json.load(sys.stdin)
if sys.argv[1] == "onnx":
    import onnxruntime
    session = onnxruntime.InferenceSession("model.onnx")
    run = lambda ids: session.run(["probabilities"], {"ids": ids})[0]
else:
    import tensorflow as tf
    model = tf.saved_model.load(".")
    run = lambda ids: model.signatures["serving_default"](ids=ids)["probabilities"].numpy()
alone = [run(encoder.padded([text]))[0].tolist() for text in texts]
print(json.dumps([run(encoder.padded(texts)).tolist(), alone]))
"""
WORDS = """
import json, sys, tokens
print(json.dumps(tokens.Encoder.load(sys.argv[1]).words))
"""
SAVED = """
import json, sys
from robust_repr.inference.model_file import load_predictor
print(json.dumps(load_predictor(sys.argv[1]).predict_proba(json.load(sys.stdin)).tolist()))
"""


def in_fresh_process(code, argument, folder):
    command = [sys.executable, "-c", code, str(argument)]
    return json.loads(
        subprocess.check_output(command, input=json.dumps(TEXTS).encode(), cwd=folder)
    )


def train(path, **settings):
    classifier = TextClassifier(
        vectors="none", epochs=2, dimension=16, filters=8, learning_rate=0.02, **settings
    )
    classifier.fit(list(TRAINING) * 20, list(TRAINING.values()) * 20).save(path)
    return path


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return train(tmp_path_factory.mktemp("model") / "model.keras")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("architecture", "formats"), [("cnn", ["savedmodel", "onnx"]), ("bilstm", ["onnx"])]
)
def test_exports_agree_with_the_saved_file_without_the_package(
    cli, tmp_path, architecture, formats
):
    pytest.importorskip("tf2onnx")
    model = train(tmp_path / "model.keras", model=architecture)
    expected = in_fresh_process(SAVED, model, Path(__file__).parents[2])
    assert np.ptp(expected, axis=0).max() > 0.01
    for format in formats:
        folder = tmp_path / format
        status, _, err = cli(
            "export", f"--model={model}", f"--format={format}", f"--output={folder}"
        )
        assert status == 0, err
        for found in in_fresh_process(STANDALONE, format, folder):
            np.testing.assert_allclose(found, expected, atol=1e-4, rtol=0)


@pytest.mark.slow
def test_an_export_is_complete_and_is_replaced_only_whole(cli, model, tmp_path, monkeypatch):
    command = ("export", f"--model={model}", f"--output={tmp_path}")
    (tmp_path / "notes.txt").write_text("mine")
    assert cli(*command)[0] == 0
    assert json.loads((tmp_path / "labels.json").read_text()) == [-1, 0, 7]
    assert "café" in in_fresh_process(WORDS, "vocabulary.json", tmp_path)
    assert "add --overwrite" in cli(*command)[2]

    def contents():
        files = (path for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".pyc")
        return {path: path.read_bytes() for path in files}

    def failing(source, target, replace=os.replace):
        if Path(source).match("*.partial/labels.json"):
            raise OSError(28, "No space left on device")
        replace(source, target)

    (tmp_path / "model.onnx").write_text("of an earlier export")
    before = contents()
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", failing)
        error = cli(*command, "--overwrite")[2]
    assert "No space left" in error and f"{tmp_path.name}-2" in error
    assert contents() == before
    assert cli(*command, "--overwrite")[0] == 0
    assert set(before) - set(contents()) == {tmp_path / "model.onnx"}


def test_a_folder_of_other_things_is_left_alone(cli, tmp_path):
    (tmp_path / "assets").mkdir()
    status, _, err = cli("export", "--model=m.keras", f"--output={tmp_path}", "--overwrite")
    assert status == 2 and "not from an export" in err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--format=tflite"], "--format must be"),
        (["--output=out"], "--model is missing"),
        (["--model=m.keras", "--output=out", "--data=a.csv"], "only to --format=portable"),
        (["--model=m.keras"], "--output is missing"),
        (["--model=m.keras", "--output=m.onnx"], "must name a folder"),
    ],
)
def test_bad_flags_get_one_line(cli, flags, cause):
    status, _, err = cli("export", *flags)
    assert (status, err.count("\n")) == (2, 1)
    assert cause in err
