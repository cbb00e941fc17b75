"""A user's program, written against release 0.1.0 from its README, docs and notebooks.

It must keep working, so never change it to suit the package. Each part works in the current
folder, needs no network and checks what the docs promised. The models are tiny.
"""

import contextlib
import functools
import io
import json
import runpy
import shutil
import subprocess
import sys
from importlib import resources
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

TINY = {"vectors": "none", "dimension": 8, "filters": 4, "epochs": 2, "learning_rate": 0.02}
TINY_FLAGS = " ".join(f"--{name}={value}" for name, value in TINY.items())
MINE = """
def l1(probe):
    import tensorflow as tf
    return tf.reduce_sum(tf.abs(probe.gradient), axis=1)

def ocr(text, alpha, rng):
    return "".join("1" if c == "l" and rng.random() < alpha else c for c in text)

def predict(texts):
    return [[0.2, 0.8] if "great" in text else [0.7, 0.3] for text in texts]
"""


def command(line, module="robust_repr", status=0):
    """What `python -m MODULE LINE` prints. It runs in this process, to import TensorFlow once."""
    printed = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
    with mock.patch("sys.argv", [module, *line.split()]), contextlib.redirect_stdout(printed):
        try:
            runpy.run_module(module, run_name="__main__")
        except SystemExit as end:
            assert (end.code or 0) == status, f"{line} ended with {end.code}"
    return printed.buffer.getvalue().decode()


def set_up():
    shutil.copy(resources.files("robust_repr.data") / "sample.csv", "reviews.csv")
    Path("mine.py").write_text(MINE)
    table = pd.read_csv("reviews.csv")
    tickets = {"subject": "Re:", "body": table.text, "team": table.label}
    pd.DataFrame({**tickets, "customer": table.index // 2}).to_csv("tickets.csv", index=False)
    return table.text.tolist(), table.label.tolist()


def has_columns(path, names):
    assert set(names.split()) <= set(pd.read_csv(path).columns), path


def the_wrapper():
    import keras
    import tensorflow as tf
    from keras import layers

    from robust_repr import LazyAdam, RobustRegularizer, build_cnn
    from robust_repr.training import penalties

    x = np.random.default_rng(0).normal(size=(32, 20))
    y = x[:, 0] > 0
    hidden = layers.Dense(4, "tanh", name="hidden")
    net = keras.Sequential([keras.Input((20,)), hidden, layers.Dense(1, "sigmoid")])
    model = RobustRegularizer(net, layer="hidden", lambda_=0.01)
    model.compile(optimizer="adam", loss="binary_crossentropy", metrics=["accuracy"])
    ramp = keras.callbacks.LambdaCallback(
        on_epoch_begin=lambda epoch, logs: setattr(model, "lambda_", 0.01 * epoch)
    )
    logs = model.fit(x, y, epochs=2, validation_data=(x, y), callbacks=[ramp], verbose=0).history
    assert {"loss", "task_loss", "penalty", "val_task_loss"} <= set(logs) and model.model is net
    model.save("regularised.keras")
    keras.saving.load_model("regularised.keras").fit(x, y, verbose=0)

    def own(probe):
        terms = probe.h, probe.outputs, probe.gradient, probe.pull_back(probe.outputs)
        sizes = sum(tf.reduce_sum(tf.abs(each), axis=1) for each in terms)
        return sizes + probe.loss_at(probe.gradient)

    named = "l2", "authors", "jacobian", "jacobian_projection", "adversarial"
    for penalty in (*named, own, functools.partial(penalties.adversarial, epsilon=0.3)):
        other = RobustRegularizer(net, layer=[hidden], lambda_=0.1, penalty=penalty)
        other.compile(optimizer="adam", loss="binary_crossentropy")
        assert other.evaluate(x, y, verbose=0, return_dict=True)["penalty"] > 0

    ids = np.random.default_rng(0).integers(1, 50, (32, 12))
    start = build_cnn(vocabulary_size=50, num_classes=2, beta=0.5, vectors=np.eye(50, 4))
    cnn = RobustRegularizer(start, lambda_=0.01)
    cnn.compile(LazyAdam(), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    cnn.fit(ids, ids[:, 0] % 2, batch_size=64, verbose=0)


def the_estimator_and_the_audit():
    import keras

    import robust_repr.models  # noqa: F401
    from robust_repr import TextClassifier, audit, runtime
    from robust_repr.data.corpora import load_splits
    from robust_repr.errors import InputError
    from robust_repr.noise import NOISES, apply_noise

    runtime.configure()
    (split,) = load_splits("sample")
    texts, labels = split.test.texts, split.test.labels
    robust = TextClassifier(**TINY, batch_size=16, extra_words=5000, random_state=0)
    paper = TextClassifier("paper", **TINY, beta=0.5, lambda_=0.01)
    for model in (robust, paper):
        assert model.fit(split.train.texts, split.train.labels).score(texts, labels) > 0.5
    robust.save("model.keras")
    loaded = TextClassifier.load("model.keras")
    best = loaded.classes_[loaded.predict_proba(texts).argmax(axis=1)]
    assert best.tolist() == robust.predict(texts).tolist()
    assert keras.saving.load_model("model.keras")(np.array([[2, 3, 0]])).shape == (1, 2)
    try:
        TextClassifier(epochs=0).fit(texts, labels)
    except InputError as error:
        assert isinstance(error, ValueError)
    else:
        raise AssertionError("epochs=0 was accepted")

    unknown = functools.partial(NOISES["mask"], token="[UNK]")
    assert apply_noise(unknown, ["so good"], alpha=1, seed=0) == ["[UNK] [UNK]"]
    report = audit({"old": paper, "new": loaded}, texts, labels, noises=["typo"], attacks=[])
    report.save("old_and_new", overwrite=True)
    scores = "accuracy drop flipped accuracy_low accuracy_high drop_low drop_high"
    has_columns("old_and_new/audit.csv", f"model noise alpha edits {scores} changed queries")
    has_columns("old_and_new/flips.csv", "row text noisy_text label before after")
    assert len(report.by_class) == 2 * len(report.table) and isinstance(report.notes, list)
    options = {"alphas": [0.1], "tries": 2, "max_queries": 20, "mask_token": "?", "seed": 1}
    options |= {"noises": [], "attacks": ["worst_typo"], "edits": [1], "classes": loaded.classes_}
    table = audit(lambda batch: loaded.predict_proba(batch), texts, labels, **options).table
    clean, attacked = table["accuracy"]
    assert attacked <= clean


def a_run_and_what_follows():
    texts, _ = set_up()
    columns = "--text_column=subject,body --label_column=team --group_column=customer"
    run = f"run {TINY_FLAGS} --data=tickets.csv {columns} --output_dir=runs/a"
    command(f"{run} --class_weight=balanced --test_data=tickets.csv")
    command(run, status=2)
    results = "accuracy macro_f1 confidence best_epoch validation_accuracy gradient_norm seconds"
    has_columns("runs/a/results.csv", f"fold noise alpha lambda {results}")
    has_columns("runs/a/predictions.csv", "fold noise alpha row label prediction confidence")
    for name in ("misclassified", "baselines", "classes", "confusion", "history"):
        assert len(pd.read_csv(f"runs/a/{name}.csv").columns) > 1
    assert json.loads(Path("runs/a/config.json").read_text())["format_version"] >= 1

    model = "--model=runs/a/model.keras"
    command(f"predict {model} --data=reviews.csv --top_k=2 --min_confidence=0.1 --output=p.csv")
    has_columns("p.csv", "text input_label label confidence label_2 confidence_2")
    piped = [sys.executable, "-m", "robust_repr", "predict", model]
    answer = subprocess.check_output(piped, input="a terible phone\n", text=True)
    assert answer.splitlines()[0] == "text,label,confidence"

    audit = f"audit {model} --model=mine.py:predict --data=runs/a/test_part.csv --overwrite"
    command(f"{audit} --noise=typo,case,mine.py:ocr --alpha=0.1 --attack=none --max_drop=100")
    attack = "--noise=none --attack=worst_typo --edits=1 --tries=2 --max_queries=20 --seed=1"
    flags = "--classes=negative,positive --mask_token=x --output_dir=runs/a/audit --max_drop=0"
    command(f"{audit} {attack} {flags}", status=1)
    assert Path("runs/audit/report.html").exists() and Path("runs/a/audit/report.html").exists()

    command(f"export {model} --format=savedmodel --output=serving/1")
    load = "import tensorflow as tf; model = tf.saved_model.load('.')"
    serve = "model.serve(ids)['probabilities'].numpy()"
    _check_export("serving/1", f"{load}; rows = {serve}", texts[:5])


def an_export_to_onnx():
    texts, _ = set_up()
    command(f"run {TINY_FLAGS} --data=reviews.csv --output_dir=runs/a")
    command("export --model=runs/a/model.keras --format=onnx --output=served --overwrite")
    serve = "onnxruntime.InferenceSession('model.onnx').run(['probabilities'], {'ids': ids})"
    _check_export("served", f"import onnxruntime; [rows] = {serve}", texts[:5])


def _check_export(folder, serving, texts):
    from robust_repr import TextClassifier

    code = (
        "import sys; sys.modules['robust_repr'] = None; from tokens import Encoder; "
        f"ids = Encoder.load('vocabulary.json').padded({texts!r}); {serving}; print(rows.tolist())"
    )
    rows = json.loads(subprocess.check_output([sys.executable, "-c", code], cwd=folder))
    model = TextClassifier.load("runs/a/model.keras")
    np.testing.assert_allclose(rows, model.predict_proba(texts), atol=1e-4)
    assert json.loads(Path(folder, "labels.json").read_text()) == model.classes_.tolist()


def the_papers_runs_and_sweeps():
    from robust_repr.data.corpora import load_splits
    from robust_repr.evaluation.statistics import select, summarise
    from robust_repr.evaluation.sweep import Run, grid, sweep

    set_up()
    penalty = "--lambda=0.01 --penalty=mine.py:l1 --penalty_layer=embedding --beta=0.5"
    sizes = "--widths=2,3 --batch_size=32 --patience=1 --seed=1 --train_mask=0.2"
    noises = "--noise=gaussian --alpha=0,1,2 --output_dir=runs/paper"
    command(f"{TINY_FLAGS} {penalty} {sizes} {noises}", module="robust_repr.run")
    assert pd.read_csv("runs/paper/results.csv")["alpha"].tolist() == [0, 1, 2]

    Path("grid.toml").write_text(
        'dataset = ["sample"]\nnoise = ["mask", "typo"]\nalpha = [0, 0.3]\noutput_dir = "grid"\n'
        '[[settings]]\n[[settings]]\nlambda = [0.01]\npenalty = ["mine.py:l1"]\n'
    )
    command(f"sweep grid.toml {TINY_FLAGS} --workers=1 --refit=false")
    has_columns("grid/results.csv", "run test_part accuracy")
    has_columns("grid/summary.csv", "accuracy margin difference difference_margin p_holm")
    assert len(list(Path("grid/finished").glob("*.json"))) == 2

    settings = grid(lambda_=[0, 0.01], **TINY)
    runs = [Run(split, each) for split in load_splits("sample") for each in settings]
    outcome = sweep(runs, "runs/python", progress=print, workers=1)
    assert len(outcome.history) and not outcome.failures
    table = summarise(outcome.results, by=["lambda"], baseline={"lambda": 0})
    assert len(select(table, {"alpha": 0})) == 2


def word_vectors():
    from robust_repr.data.tokens import tokenize
    from robust_repr.vectors import explore, load_vectors, plotting, skipgram
    from robust_repr.vectors.corpus import stream_corpus
    from robust_repr.vectors.settings import SkipGramSettings

    texts, _ = set_up()
    Path("corpus.txt").write_text("\n".join(texts), encoding="utf-8")
    assert tokenize("The battery lasts") == ["the", "battery", "lasts"]
    corpus = [*stream_corpus([Path("corpus.txt")])]
    model = skipgram.train_skipgram(corpus, SkipGramSettings(epochs=1, min_count=3))
    skipgram.save_word2vec(model.wv, Path("own.bin"))
    shares = skipgram.keep_probabilities(model), skipgram.negative_probabilities(model)
    assert set(map(len, shares)) == {len(model.wv.index_to_key)}
    vectors = load_vectors("own.bin", ["the"], 30_000)
    assert vectors.matrix[vectors.index["the"]].shape == (300,)
    assert len(explore.nearest(vectors, [(1, "the")], 5)) == 5
    [(word, cosine)] = explore.nearest(vectors, explore.parse_terms(["the + and"]), 1)
    assert word in vectors.index and -1 <= cosine <= 1.001
    np.testing.assert_allclose(np.linalg.norm(explore.unit_vectors(vectors, ["the"])), 1, 1e-5)
    assert len(plotting.CAPITALS) > 1
    plotting.plot_words(vectors, [("the", "and"), ("is", "was")])

    flags = "--window=2 --negatives=2 --exponent=0.75 --threshold=0 --min_count=1 --epochs=1"
    train = f"--data=reviews.csv --text_column=text --dimension=8 --workers=1 --seed=0 {flags}"
    command(f"vectors train {train} --output=own.vec.gz --overwrite")
    source = "--vectors=own.vec.gz --limit=500"
    assert "good" in command(f"vectors neighbours good bad {source} --top_k=3")
    assert command(f"vectors analogy good bad great {source}")
    assert "SimLex" in command(f"vectors evaluate {source}")
    command(f"vectors plot good:bad great --output=words.svg {source}")
    assert Path("words.svg").exists()


# Each part, with the modules of the extras that it needs.
PARTS = {
    the_wrapper: (),
    the_estimator_and_the_audit: (),
    a_run_and_what_follows: (),
    an_export_to_onnx: ("tf2onnx",),
    the_papers_runs_and_sweeps: (),
    word_vectors: ("matplotlib",),
}
