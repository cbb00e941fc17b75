import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest

from robust_repr import TextClassifier, audit
from robust_repr.errors import InputError
from robust_repr.recipes import resolve_settings
from tests.checkpoints import reviews

TEXTS = ["", "a dreadfull story", "the film was l0v3ly", "good " * 10, "😀 неизвестно"]


@pytest.fixture(scope="module")
def saved(tiny_encoder, tmp_path_factory):
    """The fitted classifier and its file. The checkpoint that it came from is gone."""
    folder = tmp_path_factory.mktemp("encoder")
    copy = shutil.copytree(tiny_encoder, folder / "checkpoint")
    model = TextClassifier(model="encoder", pretrained=str(copy)).fit(*reviews(60))
    model.save(folder / "model.keras")
    shutil.rmtree(copy)
    return model, folder / "model.keras"


def test_it_learns_mends_words_and_is_audited(saved):
    model, _ = saved
    texts, labels = reviews(40, 1)
    assert model.score(texts, labels) == 1
    assert list(model.predict(TEXTS[1:3])) == ["bad", "good"]
    assert model.read(TEXTS[2:3]) == [["the", "film", "was", "lovely"]]
    table = audit(model, texts, labels, noises=["stretch"], alphas=[1.0], attacks=[]).table
    assert list(table.accuracy) == [100, 100]


def test_its_file_its_keras_model_and_any_batch_give_the_same_probabilities(saved):
    model, path = saved
    expected = model.predict_proba(TEXTS)
    for copy in (TextClassifier.load(path), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal([copy.predict_proba([text])[0] for text in TEXTS], expected)
    predictor = model.predictor_
    logits = predictor.keras_model()(predictor.tokenizer.padded(TEXTS))
    np.testing.assert_allclose(logits, predictor.logits(TEXTS), atol=1e-4)


def test_the_same_seed_gives_the_same_model(saved, tiny_encoder):
    again = TextClassifier(model="encoder", pretrained=str(tiny_encoder)).fit(*reviews(60))
    np.testing.assert_array_equal(again.predict_proba(TEXTS), saved[0].predict_proba(TEXTS))


def test_settings_that_it_cannot_use_are_refused():
    assert resolve_settings("robust", model="encoder").teacher == "none"
    with pytest.raises(InputError, match="lambda does not apply to the encoder"):
        resolve_settings("robust", model="encoder", lambda_=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("format", ["savedmodel", "onnx"])
def test_it_exports_with_a_tokeniser_that_stands_alone(saved, format, cli, tmp_path):
    if format == "onnx":
        pytest.importorskip("tf2onnx")
    model, path = saved
    folder = tmp_path / "export"
    assert cli("export", f"--model={path}", f"--format={format}", f"--output={folder}")[0] == 0
    program = (
        "import sys; from tokens import Encoder; encoder = Encoder.load('vocabulary.json');"
        f"print(encoder.padded({TEXTS!a}).tolist(), 'robust_repr' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=folder, text=True)
    assert printed.strip() == f"{model.predictor_.tokenizer.padded(TEXTS).tolist()} False"
    assert [file.name for file in folder.glob("*.py")] == ["tokens.py"]


@pytest.mark.slow
def test_the_transformer_starts_from_a_fitted_head(tiny_encoder):
    pytest.importorskip("keras_hub")
    options = {"pretrained": str(tiny_encoder), "learning_rate": 1e-9, "epochs": 1, "refit": False}
    model = TextClassifier(model="transformer", **options).fit(*reviews(60))
    assert model.score(*reviews(40, 1)) == 1
    assert model.history_[0]["task_loss"] < 0.2
