"""The BiLSTM and the transformer, from training to a reloaded file; and `--devices`."""

import json
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
import tokenizers
from safetensors.numpy import save_file

from robust_repr import audit
from robust_repr.data.examples import Examples
from robust_repr.data.tokens import MASK, MASK_ID
from robust_repr.errors import InputError, InputWarning
from robust_repr.fitting.batches import Encoded, training_batches
from robust_repr.fitting.fit import fit_predictor
from robust_repr.fitting.supervised import mirrored
from robust_repr.inference.architectures.transformer import Transformer
from robust_repr.inference.export import export
from robust_repr.inference.model_file import load_predictor, save_predictor
from robust_repr.models.transformer import load_pretrained
from robust_repr.recipes import resolve_settings
from robust_repr.settings import Settings
from robust_repr.text.pieces import PieceEncoder

TEXTS = [f"{'a ' * n}{word} film" for n in range(8) for word in ("good", "bad")]
LABELS = ["up", "down"] * 8
EXAMPLES = Examples(TEXTS, LABELS, list(range(1, 17)))
PIECES = ["[CLS]", "[PAD]", "[UNK]", "[SEP]", "a", "good", "bad", "film", "##s", "[MASK]"]


def tokenizer_json():
    vocabulary = {piece: i for i, piece in enumerate(PIECES)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 3), ("[CLS]", 0))
    tokenizer.add_special_tokens([piece for piece in PIECES if piece.startswith("[")])
    return tokenizer.to_str()


def write_tiny_bert(folder):
    """Random weights, laid out as on huggingface.co."""
    random, tensors = np.random.default_rng(0), {}
    for name, rows in {"word": len(PIECES), "position": 16, "token_type": 2}.items():
        tensors[f"embeddings.{name}_embeddings.weight"] = random.normal(size=(rows, 8))
    block = "encoder.layer.0."
    dense = [f"attention.self.{part}" for part in ("query", "key", "value")]
    dense += ["attention.output.dense", "intermediate.dense", "output.dense"]
    for name in [*(block + each for each in dense), "pooler.dense"]:
        tensors |= {f"{name}.weight": random.normal(0, 0.1, (8, 8)), f"{name}.bias": np.zeros(8)}
    for name in ("embeddings", f"{block}attention.output", f"{block}output"):
        tensors |= {f"{name}.LayerNorm.weight": np.ones(8), f"{name}.LayerNorm.bias": np.zeros(8)}
    save_file({k: v.astype("float32") for k, v in tensors.items()}, folder / "model.safetensors")
    config = {
        "model_type": "bert",
        "vocab_size": len(PIECES),
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "hidden_size": 8,
        "intermediate_size": 8,
        "max_position_embeddings": 16,
    }
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(tokenizer_json())


@pytest.fixture(
    scope="module", params=["bilstm", pytest.param("transformer", marks=pytest.mark.slow)]
)
def predictor(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    options = {"vectors": "none", "dimension": 4, "filters": 4}
    if request.param == "transformer":
        pytest.importorskip("keras_hub")
        write_tiny_bert(folder)
        options = {"pretrained": folder, "penalty_layer": "embedding", "train_mask": 0.05}
    settings = Settings(
        model=request.param, lambda_=0.01, learning_rate=0.05, batch_size=4, epochs=12, **options
    )
    fitted = fit_predictor(EXAMPLES, EXAMPLES.take([]), settings)
    for file in folder.iterdir():  # What follows must need nothing but the predictor.
        file.unlink()
    return fitted.predictor


@pytest.mark.filterwarnings("error:.*does not support masking")
def test_it_learns_and_can_be_audited(predictor):
    assert predictor.predict(TEXTS) == LABELS
    table = audit(predictor.predict, TEXTS, LABELS, noises=["mask"]).table
    assert table["accuracy"].max() == 100 > table["accuracy"].min()


def test_a_prediction_does_not_depend_on_its_batch(predictor):
    texts = ["", "good", TEXTS[-1], "unheard of \ud800"]
    alone = np.vstack([predictor.predict_proba([text]) for text in texts])
    np.testing.assert_allclose(predictor.predict_proba(texts), alone, atol=1e-5)
    assert predictor.predict_proba([]).shape == (0, 2)


def test_shifting_each_tokens_vector_equals_shifting_the_table(predictor):
    ids, offsets, _ = predictor.tokenizer.encode(TEXTS[:5])
    change = (
        np.random.default_rng(0)
        .normal(size=predictor.network.word_vectors().shape)
        .astype("float32")
    )
    model = predictor.keras_model()
    model.weights[0].assign_add(change)
    shifted = predictor.network.logits(ids, offsets, change[ids])
    np.testing.assert_allclose(shifted, model(predictor.tokenizer.padded(TEXTS[:5])), atol=1e-4)


def test_it_survives_saving_and_pickling(predictor, tmp_path):
    path, ids = tmp_path / "model.keras", predictor.tokenizer.padded(TEXTS)
    save_predictor(predictor, path)
    expected = predictor.keras_model()(ids)
    np.testing.assert_array_equal(keras.saving.load_model(path)(ids), expected)

    # Keras's own description of the model, which could name code, is not even read.
    with zipfile.ZipFile(path) as whole, zipfile.ZipFile(tmp_path / "bare.keras", "w") as bare:
        for name in set(whole.namelist()) - {"config.json"}:
            bare.writestr(name, whole.read(name))
    for copy in (load_predictor(tmp_path / "bare.keras"), pickle.loads(pickle.dumps(predictor))):
        np.testing.assert_array_equal(copy.tokenizer.padded(TEXTS), ids)
        np.testing.assert_array_equal(copy.keras_model()(ids), expected)


@pytest.mark.slow
def test_predict_starts_tensorflow_quietly():
    model = Path(__file__).parents[2] / "releases/0.1.0/bilstm.keras"
    command = [sys.executable, "-m", "robust_repr", "predict", f"--model={model}"]
    done = subprocess.run(command, input="good\n", text=True, capture_output=True, check=True)
    assert (len(done.stdout.splitlines()), done.stderr) == (2, "")


@pytest.mark.slow
def test_it_exports_as_a_savedmodel(predictor, tmp_path):
    export(predictor, "savedmodel", tmp_path)
    loaded = tf.saved_model.load(tmp_path)
    served = loaded.serve(predictor.tokenizer.padded(TEXTS))["probabilities"]
    np.testing.assert_allclose(served, predictor.predict_proba(TEXTS), atol=1e-5)


@pytest.mark.slow
def test_training_starts_from_the_pretrained_function_and_a_seed_of_its_own(tmp_path):
    keras_hub = pytest.importorskip("keras_hub")
    write_tiny_bert(tmp_path)
    numbers = np.array([[PIECES.index(piece) for piece in ("[CLS]", "bad", "[MASK]", "[SEP]")]])
    inputs = {"token_ids": numbers, "segment_ids": 0 * numbers, "padding_mask": 0 * numbers + 1}
    states = keras_hub.models.Backbone.from_preset(str(tmp_path))(inputs)["sequence_output"]

    pretrained, settings = (
        load_pretrained(str(tmp_path)),
        resolve_settings(model="transformer", pretrained=tmp_path),
    )
    model, twin = (Transformer().starting_model(settings, pretrained.table, 2) for _ in range(2))
    ids = pretrained.tokenizer.padded([f"bad {MASK}", "a longer text pads the first"])
    np.testing.assert_allclose(model.get_layer("h")(ids)[0], np.mean(states[0], axis=0), atol=1e-5)
    np.testing.assert_array_equal(model(ids, training=True), twin(ids, training=True))


def test_pieces_pad_with_0_and_mask_with_1():
    encoder = PieceEncoder(tokenizer_json(), "[PAD]", "[MASK]", max_tokens=6)
    rows = encoder.padded([f"{MASK} films", "[PAD]", "a a a a a good"])
    assert [" ".join(encoder.words[i] for i in row) for row in rows] == [
        "[CLS] [MASK] film ##s [SEP] [PAD]",
        "[CLS] [UNK] [UNK] [UNK] [SEP] [PAD]",
        "[CLS] a a a a [SEP]",
    ]
    assert (rows[0, 1], rows[0, -1]) == (MASK_ID, 0)
    assert [PIECES[number] for number in encoder.order] == encoder.words
    assert encoder.encode(["a", "a " * 5])[2] == [1]


def test_batches_are_bucketed_by_length_and_spare_the_end_markers():
    lengths = np.random.default_rng(0).integers(3, 40, 203)
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    data = Encoded(np.full(offsets[-1], 2, np.int32), offsets, np.arange(203, dtype=np.int32))
    settings = Settings(batch_size=10, train_mask=0.5)
    stream = training_batches(data, settings, bucketed=True, spare_ends=True)
    batches = list(stream.take(21).as_numpy_iterator())
    assert sorted(np.concatenate([batch[1] for batch in batches])) == list(range(203))
    assert sum(batch[0].size for batch in batches) < 1.1 * lengths.sum()
    for ids, examples, _ in batches:
        assert (ids[:, 0] == 2).all() and (ids[range(len(ids)), lengths[examples] - 1] == 2).all()
    assert any((batch[0] == MASK_ID).any() for batch in batches)


@pytest.mark.slow
def test_an_unusable_encoder_is_explained(tmp_path, monkeypatch):
    pytest.importorskip("keras_hub")
    monkeypatch.setenv("ROBUST_REPR_OFFLINE", "1")

    def train(pretrained):
        fit_predictor(EXAMPLES, EXAMPLES, Settings(model="transformer", pretrained=pretrained))

    with pytest.raises(InputError, match="not cached.*--pretrained"):
        train("nobody/nothing")
    with pytest.raises(InputError, match="no config.json"):
        train(tmp_path)
    (tmp_path / "config.json").write_text('{"model_type": "gpt2"}')
    with pytest.raises(InputError, match="'gpt2'.*BERT or DistilBERT"):
        train(tmp_path)


@pytest.mark.slow
def test_a_text_longer_than_the_encoder_reads_is_cut_with_a_warning():
    pytest.importorskip("keras_hub")
    loaded = load_predictor(Path(__file__).parents[2] / "releases/0.1.0/transformer.keras")
    with pytest.warns(InputWarning, match="Row 2 is longer than \\d+ tokens"):
        loaded.predict(["good", "good " * 999])


def test_devices_that_cannot_be_had_are_explained():
    keras.ops.ones(1)
    with pytest.raises(InputError, match="devices is 37, but TensorFlow has .* Lower --devices"):
        mirrored(37)


@pytest.mark.slow
def test_the_devices_flag_trains_the_same_model(tmp_path, cli):
    flags = ["run", "--vectors=none", "--dimension=8", "--filters=4", "--epochs=2", "--lambda=0.1"]
    assert cli(*flags, f"--output_dir={tmp_path / 'one'}")[0] == 0
    command = [sys.executable, "-m", "robust_repr", *flags, f"--output_dir={tmp_path / 'three'}"]
    run = subprocess.run([*command, "--devices=3"], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    one, three = (load_predictor(tmp_path / name) for name in ("one", "three"))
    assert three.settings.devices == 3
    np.testing.assert_allclose(one.predict_proba(TEXTS), three.predict_proba(TEXTS), atol=1e-4)
