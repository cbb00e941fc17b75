"""Models of other libraries, as objects and as the command line names them."""

import shutil
import sys
from unittest import mock

import pandas as pd
import pytest

from robust_repr import audit
from robust_repr.auditing import foreign

TEXTS = [f"{word} film number {i}" for i in range(20) for word in ("good", "poor")]
LABELS = ["pos", "neg"] * 20
FEW = {"noises": ["mask"], "alphas": [1], "attacks": ["worst_typo"], "edits": [1]}


@pytest.fixture
def command(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"text": TEXTS, "label": LABELS}).to_csv("data.csv", index=False)
    flags = ("--data=data.csv", "--noise=mask", "--attack=none")
    return lambda model: cli("audit", f"--model={model}", *flags)


def test_a_missing_extra_gives_its_install_command(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    status, _, err = command("hf:some/name")
    assert (status, '".[hf]"' in err) == (2, True)


@pytest.mark.slow
def test_a_fasttext_model(command, tmp_path):
    fasttext = pytest.importorskip("fasttext")
    lines = [f"__label__{label} {text}\n" for label, text in zip(LABELS, TEXTS, strict=True)]
    (tmp_path / "train.txt").write_text("".join(lines))
    model = fasttext.train_supervised("train.txt", epoch=50, lr=1, thread=10, verbose=0)
    report = audit(model, [f"\n{text}" for text in TEXTS], LABELS, **FEW)
    assert report.table["accuracy"].tolist()[:2] == [100, 50]
    model.save_model("model.bin")
    assert "100.0% accurate" in command("model.bin")[1]


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(), (1,)])
def test_a_keras_model_that_takes_strings(command, shape):
    import keras
    import numpy as np

    words = keras.layers.TextVectorization(vocabulary=["good", "poor"], output_mode="multi_hot")
    head = keras.layers.Dense(1, activation="sigmoid", use_bias=False)
    model = keras.Sequential([keras.Input(shape, dtype="string"), words, head])
    head.set_weights([np.array([[-1.0], [5.0], [-5.0]])])
    assert audit(model, TEXTS, LABELS, **FEW).table["accuracy"].tolist() == [100, 50, 50]
    model.save("theirs.keras")
    assert "100.0% accurate" in command("theirs.keras")[1]


@pytest.mark.slow
def test_a_hugging_face_model(command):
    transformers = pytest.importorskip("transformers")
    pytest.importorskip("torch")
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "good", "poor"]
    tokenizer = transformers.BertTokenizer(
        vocab={word: i for i, word in enumerate(vocabulary)}, model_max_length=16
    )
    sizes = {"hidden_size": 8, "num_attention_heads": 1, "num_hidden_layers": 1}
    config = transformers.BertConfig(
        vocab_size=7, max_position_embeddings=16, id2label={0: "POS", 1: "NEG"}, **sizes
    )
    model = transformers.BertForSequenceClassification(config).eval()
    model.classifier.bias.data[0] = 10  # It always answers POS.
    pipeline = transformers.pipeline("text-classification", model=model, tokenizer=tokenizer)
    texts = ["good", "good " * 50, "poor"]
    for labels in (["pos", "pos", "neg"], [0, 0, 1]):
        assert audit(pipeline, texts, labels, **FEW).by_class["accuracy"].tolist()[:2] == [100, 0]
    for form in (pipeline.predict, lambda batch: pipeline(batch, top_k=None)):
        report = audit(form, ["good", "poor"], ["pos", "neg"], **FEW)
        assert report.by_class["accuracy"].tolist()[:2] == [100, 0]

    pipeline.save_pretrained("tuned")
    assert "50.0% accurate" in command("hf:tuned")[1]
    model.bert.save_pretrained("headless")
    tokenizer.save_pretrained("headless")
    shutil.rmtree("runs")
    assert "no trained classifier" in command("hf:headless")[2]


def test_a_pipeline_without_a_length_limit_cuts_and_nothing_is_fetched_offline(monkeypatch):
    pipeline = mock.Mock(
        return_value=[[{"label": "a", "score": 0.7}, {"label": "b", "score": 0.3}]]
    )
    pipeline.tokenizer.model_max_length = 10**30
    pipeline.model.config.configure_mock(id2label={0: "a", 1: "b"}, max_position_embeddings=514)
    assert foreign._pipeline(pipeline).call(["long " * 9000]) == [[0.7, 0.3]]
    assert pipeline.call_args.kwargs["max_length"] == 512

    transformers = mock.Mock()
    load = transformers.AutoModelForSequenceClassification.from_pretrained
    load.return_value = None, {"missing_keys": []}
    monkeypatch.setattr(foreign, "require", lambda *_: transformers)
    monkeypatch.setenv("ROBUST_REPR_OFFLINE", "1")
    foreign.load_foreign("hf:some/model")
    for call in (load, transformers.AutoTokenizer.from_pretrained):
        assert call.call_args.kwargs["local_files_only"]
