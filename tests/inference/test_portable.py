"""The portable export, against the NumPy forward pass of the model that it was built from."""

import dataclasses
import json
import re
import shutil
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest

from robust_repr.data import trained_on
from robust_repr.data.corpora import SAMPLE
from robust_repr.data.tokens import RESERVED
from robust_repr.inference.model_file import load_predictor
from robust_repr.inference.portable.folder import build_portable
from robust_repr.inference.portable.misspellings import likeliest_misspellings
from robust_repr.inference.portable.narrowing import narrowed
from robust_repr.text.mixing import MixingTokenizer

RELEASES = Path(__file__).parents[1] / "releases"
MODELS = RELEASES / "0.3.0"
WORDS = """the food was great terrible service do n't it 's ! . ... ? & " ( ) # you 🙂 😡 2024 cafe
    un play ##play ##able ##ful ##ing ##s 太 糟 糕 了 strasse über كتاب नमस्ते σοφός""".split()  # noqa: SIM905


def with_words(languages, columns=24, corrects=False):
    """A CNN with random weights, whose vocabulary has word pieces and several scripts."""
    model, random = load_predictor(MODELS / "robust_cnn.keras"), np.random.default_rng(0)
    changes = {"languages": languages, "recover_words": corrects}
    lexicon = dataclasses.replace(model.tokenizer.reader.lexicon, **changes)
    tokenizer = MixingTokenizer([*RESERVED, *WORDS], lexicon, trained=8)
    shapes = {name: each.shape for name, each in model.network.weights().items()}
    shapes |= {"table": (len(WORDS) + 2, columns), "kernel": (shapes["kernel"][0], columns)}
    shapes["word_scores"] = 8, len(model.labels)
    weights = {name: random.normal(0, 0.3, shape).astype("f") for name, shape in shapes.items()}
    weights["table"][0] = weights["word_scores"][0] = 0
    return dataclasses.replace(model, tokenizer=tokenizer).with_weights(weights)


@pytest.fixture(scope="module")
def english():
    full = with_words(["en"])
    return full, build_portable(full, tolerance=0)


def assert_alike(full, portable, texts, tolerance=0.01):
    found, expected = portable.predict_proba(texts), full.predict_proba(texts)
    assert np.ptp(expected, axis=0).max() > 5 * tolerance
    differences = np.abs(found - expected).max(axis=1)
    assert [text for text, each in zip(texts, differences, strict=True) if each > tolerance] == []


def test_words_pieces_and_markup_are_read_as_the_full_model_reads_them(english):
    texts = [
        *("", "great", "The food was GREAT!", "unplayable playful playing foods", "It’s great…"),
        *("don't", "do n't", "the<br />food &amp; service", "great :)", "😡 2024"),
        *("ＧＲＥＡＴ fo\u200bod", "café", "-lrb- `` food '' -rrb-", "ᚠᚢᚦ food", "xqzxq food"),
    ]
    assert_alike(*english, texts)


def test_other_languages_keep_their_accents_and_scripts():
    full = with_words(["de", "zh", "ar"])
    texts = ["太糟糕了", "Straße ÜBER", "كِتاب", "नमस्ते food", "food太great", "σοφός"]
    assert_alike(full, build_portable(full, tolerance=0), texts)


def test_listed_misspellings_are_corrected():
    full = with_words(["en"], corrects=True)
    portable = build_portable(full, tolerance=0)
    texts = ["dont", "u", "terible", "servcie", "terrrrrible", "servixe", "graet"]
    assert_alike(full, portable, texts, tolerance=0.02)
    unlisted = build_portable(full, tolerance=0, misspellings=0).predict_proba(texts)
    assert np.abs(unlisted - full.predict_proba(texts)).max() > 0.1


def test_the_spellings_of_rules_are_included_and_do_not_chain():
    full = with_words(["en"], corrects=True)
    spellings = {"Yum": "great food", "great": "terrible", "not bad": "great", "c++": "service"}
    tokenizer = full.tokenizer.with_spellings(spellings | {"u": "u", "好": "play"})
    full = dataclasses.replace(full, tokenizer=tokenizer)
    texts = ["YUM!", "great", "not  bad", "the c++", "u", "太好了", "it was yum", "ᚠᚢᚦyum"]
    assert_alike(full, build_portable(full, tolerance=0), texts)


def test_the_words_that_matter_get_their_misspellings_listed_first():
    listed = likeliest_misspellings({"card": 1.0, "lost": 0.001, "is": 9.0}, 50)
    assert {"crad", "crd", "carrd", "xard", "kard"} <= set(listed) and "lsot" not in listed


@pytest.mark.parametrize(
    "file", ["0.3.0/paper_cnn", "0.3.0/several_labels", "0.3.0/student", "0.1.0/robust_cnn"]
)
def test_each_kind_of_stored_cnn_is_portable(file):
    full = load_predictor(RELEASES / f"{file}.keras")
    words = [word for word in full.tokenizer.words[2:60] if word.isalpha()]
    texts = [" ".join(words[start : start + 1 + start % 7]) for start in range(len(words))]
    portable = build_portable(full, tolerance=0, misspellings=100)
    np.testing.assert_allclose(portable.predict_proba(texts), full.predict_proba(texts), atol=0.01)


@pytest.mark.parametrize("side", ["left", "right"])
def test_an_answer_does_not_depend_on_the_batch(english, side):
    portable, texts = english[1], ["", "great", "unplayable food", "the food was terible " * 40]
    tokenizer, session = dataclasses.replace(portable)._runtime
    tokenizer.enable_padding(direction=side, pad_id=5)  # The mask alone must mark the padding.
    batch = tokenizer.encode_batch(texts)
    inputs = {
        "input_ids": np.array([text.ids for text in batch]),
        "attention_mask": np.array([text.attention_mask for text in batch]),
    }
    [together] = session.run(["probabilities"], inputs)
    np.testing.assert_allclose(together, portable.predict_proba(texts), atol=1e-6)


def test_the_graph_has_only_standard_operators_and_8_bit_tables(english):
    model = onnx.load_from_string(english[1].onnx)
    onnx.checker.check_model(model, full_check=True)
    assert {node.domain for node in model.graph.node} == {""}
    tables = [each for each in model.graph.initializer if each.dims == [len(WORDS) + 2, 24]]
    assert [table.data_type for table in tables] == [onnx.TensorProto.INT8]


def test_narrowing_keeps_just_the_columns_that_the_kernel_uses():
    model, random = with_words(["en"], columns=64), np.random.default_rng(1)
    weights = dict(model.network.weights(), table=random.normal(size=(500, 64)).astype("f"))
    used = np.linalg.qr(random.normal(size=(64, 10)))[0]
    weights["kernel"] = (weights["kernel"] @ used @ used.T).astype("f")
    narrow = narrowed(weights, model.config["widths"], model.task, np.ones(500), 4, 1e-4)
    assert narrow["table"].shape == (500, 16) and len(narrow["table_rest"]) == 4
    product = narrow["table"] @ narrow["kernel"][:, :16].T
    np.testing.assert_allclose(product, weights["table"] @ weights["kernel"].T, atol=1e-3)


def test_a_model_that_is_sure_of_random_words_is_not_narrowed_further():
    model = with_words(["en"], columns=64)
    weights, frequencies = model.network.weights(), np.ones(len(WORDS) + 2)
    sure = {**weights, "head_bias": weights["head_bias"] + 50 * np.eye(len(model.labels))[0]}
    widths = [
        narrowed(each, model.config["widths"], model.task, frequencies, 2, 1e-4)["table"].shape[1]
        for each in (weights, sure)
    ]
    assert widths[0] == widths[1] > 16


@pytest.fixture
def export(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("robust_repr.inference.portable.folder._MOST_MISSPELLINGS", 500)

    def call(*flags, model=MODELS / "robust_cnn.keras"):
        output = f"--output={tmp_path / 'out'}"
        return cli("export", "--format=portable", f"--model={model}", output, *flags)

    return call


@pytest.mark.parametrize("name", ["robust_cnn", "several_labels"])
def test_the_folder_holds_no_code_and_its_card_runs(export, tmp_path, monkeypatch, capsys, name):
    assert export(model=MODELS / f"{name}.keras")[0] == 0
    monkeypatch.chdir(tmp_path / "out")
    names = {path.name for path in Path().iterdir()}
    assert names == {"README.md", "config.json", "model.onnx", "tokenizer.json"}
    full, config = (
        load_predictor(MODELS / f"{name}.keras"),
        json.loads(Path("config.json").read_text()),
    )
    assert list(config["id2label"].values()) == full.labels and "min_confidence" not in config
    card = Path("README.md").read_text(encoding="utf-8")
    assert "applies no label rules" in card and "Precision target" not in card
    [code] = re.findall(r"```python\n(.*?)```", card, re.DOTALL)
    exec(code.replace("The first text", "great food"), {})
    [answer] = full.predict(["great food"])
    expected = str(list(answer)) if full.task.multi_label else answer
    assert capsys.readouterr().out.startswith(expected)


def test_data_gives_scores_and_thresholds_but_not_from_training_rows(export, tmp_path):
    run, data = tmp_path / "run", tmp_path / "data.csv"
    run.mkdir()
    full = load_predictor(shutil.copy(MODELS / "robust_cnn.keras", run / "model.keras"))
    table = pd.read_csv(SAMPLE)[["text"]]
    table["label"] = full.predict(table.text.tolist())  # So the full model is always right.
    table.to_csv(data, index=False)
    (run / trained_on.FILE).write_text(trained_on.file_content(table.text[:100]))
    status, out, err = export(f"--data={data}", model=run)
    assert status == 0 and "Leaving out 100 rows" in err and "full model 100.0" in out
    assert "thresholds for these precisions: 80, 90" in out
    card = (tmp_path / "out/README.md").read_text(encoding="utf-8")
    [portable] = re.findall(r"Clean \| (\S+) \| 100.0", card)
    [texts] = re.findall(r"on (\d+) distinct", card)
    assert float(portable) > 95 and 250 < int(texts) <= 300 and "Typos in 30%" in card
    assert "80" in json.loads((tmp_path / "out/config.json").read_text())["min_confidence"]
    (run / trained_on.FILE).write_text(trained_on.file_content(table.text))
    assert "every text" in export(f"--data={data}", "--overwrite", model=run)[2]
    table.assign(label="other").to_csv(data, index=False)
    assert "none of the model's labels" in export(f"--data={data}", "--overwrite", model=run)[2]


def test_a_cascade_exports_its_cnn_only_if_asked(export):
    assert "--cnn_only" in export(model=MODELS / "cascade.keras")[2]
    assert "Only a CNN" in export(model=MODELS / "encoder.keras")[2]
    assert export("--cnn_only", model=MODELS / "cascade.keras")[0] == 0


def test_only_an_earlier_export_is_replaced(export, tmp_path):
    readme = tmp_path / "out/README.md"
    readme.parent.mkdir()
    readme.write_text("mine")
    assert "not from an export" in export("--overwrite")[2] and readme.read_text() == "mine"
    for name in ("vocabulary.json", "tokens.py"):
        (readme.parent / name).write_text("of an ONNX export")
    assert "not from an export" in export("--overwrite")[2]
    readme.unlink()
    assert export("--overwrite")[0] == 0 and not (readme.parent / "tokens.py").exists()
    assert "add --overwrite" in export()[2]
