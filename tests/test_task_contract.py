"""Each task goes through fit, save, load, predict, export, explain, serve, audit and run."""

import importlib.util
import json
import pickle
import random
import sys

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

from robust_repr import TextClassifier, audit
from robust_repr.data.labels import members
from robust_repr.data.tables import read_examples

TINY = {"vectors": "none", "teacher": "none", "dimension": 16, "filters": 16, "learning_rate": 0.03}
TINY |= {"epochs": 8, "batch_size": 32, "refit": False}
CUES = {"a|b": "refund", "post": "parcel", "repair": "broken"}
FILLERS = ["my", "the", "please", "today", "hello", "again", "order", "thanks"]
ANSWERS = {
    "one label": list(CUES),
    "several labels": [("a|b",), ("post",), ("repair",), ("a|b", "post"), ("post", "repair"), ()],
}


def texts_for(answers, seed):
    rng = random.Random(seed)
    words = [[*map(CUES.get, members(answer)), *rng.sample(FILLERS, 3)] for answer in answers]
    return [" ".join(rng.sample(each, len(each))) for each in words]


def as_lists(answers):
    return [list(answer) if isinstance(answer, tuple) else answer for answer in answers]


@pytest.fixture(scope="module", params=ANSWERS)
def answers(request):
    return ANSWERS[request.param]


@pytest.fixture(scope="module")
def texts(answers):
    return texts_for(answers, seed=1)


@pytest.fixture(scope="module")
def fitted(answers):
    return TextClassifier(**TINY).fit(texts_for(answers * 60, seed=0), as_lists(answers * 60))


@pytest.fixture(scope="module")
def saved(fitted, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.keras"
    fitted.save(path)
    return path


def test_fit_save_and_load(fitted, saved, texts, answers):
    for model in (fitted, TextClassifier.load(saved), pickle.loads(pickle.dumps(fitted))):
        assert model.classes_.tolist() == list(CUES)
        assert list(model.predict(texts)) == as_lists(answers)
        assert model.score(texts, as_lists(answers)) == 1
        assert model.score(texts[:2], as_lists(answers[:1] * 2), sample_weight=[3, 1]) == 0.75
        np.testing.assert_allclose(
            model.predict_proba(texts), fitted.predict_proba(texts), atol=1e-6
        )
        assert model.predictor_.task.to_config() == fitted.predictor_.task.to_config()
        assert model.predictor_.abstention == fitted.predictor_.abstention


def test_the_output_of_predict_reads_back(cli, saved, texts, answers, tmp_path):
    data, output = tmp_path / "texts.txt", tmp_path / "out.csv"
    data.write_text("\n".join(texts))
    flags = [f"--data={data}", f"--output={output}", "--suggestions=1", "--precision=80"]
    assert cli("predict", f"--model={saved}", *flags)[0] == 0
    table = pd.read_csv(output)
    assert table.suggestion_1[:3].tolist() == list(CUES)
    assert read_examples(output, label_column="label").labels == answers


def test_export(cli, fitted, saved, texts, answers, tmp_path):
    assert cli("export", f"--model={saved}", f"--output={tmp_path}")[0] == 0
    spec = importlib.util.spec_from_file_location("exported_tokens", tmp_path / "tokens.py")
    tokens = importlib.util.module_from_spec(spec)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, spec.name, tokens)
        spec.loader.exec_module(tokens)
    ids = tokens.Encoder.load(tmp_path / "vocabulary.json").padded(texts)
    exported = tf.saved_model.load(tmp_path)
    found = exported.serve(ids)["probabilities"]
    np.testing.assert_allclose(found, fitted.predict_proba(texts), atol=1e-4)
    assert json.loads((tmp_path / "labels.json").read_text()) == list(CUES)
    thresholds = json.loads((tmp_path / "decision.json").read_text())["thresholds"]
    given = found.numpy() >= (thresholds or np.max(found, axis=1, keepdims=True))
    assert [tuple(fitted.classes_[row]) for row in given] == [tuple(members(a)) for a in answers]


def test_explain(fitted, texts, answers):
    for text, answer in zip(texts, answers, strict=True):
        for label in members(answer):
            [table] = fitted.explain([text], label)
            assert table.word[table.weight.argmax()] == CUES[label]


@pytest.mark.slow
def test_serve(fitted, texts, answers):
    testing = pytest.importorskip("fastapi.testclient")
    from robust_repr.serving import Limits, app, schemas

    client = testing.TestClient(app.create_app(fitted.predictor_, Limits()))
    response = client.post("/predict", json={"texts": texts, "top_k": 2, "explain": True})
    rows = schemas.PredictResponse.model_validate_json(response.content).predictions
    assert [row.label for row in rows] == as_lists(answers)


def test_audit(fitted, texts, answers):
    report = audit(fitted, texts, as_lists(answers), noises=["mask"], alphas=[1], attacks=[])
    assert len(report.flips) >= len(answers) - 1
    assert report.table.set_index("noise").flipped["mask"] > 50


def write_data(answers, folder):
    rows = zip(texts_for(answers * 60, seed=0), as_lists(answers * 60), strict=True)
    data = folder / "data.jsonl"
    data.write_text("\n".join(json.dumps({"text": text, "label": label}) for text, label in rows))
    return data


def test_run(cli, answers, tmp_path):
    data = write_data(answers, tmp_path)
    flags = [f"--{name}={value}" for name, value in TINY.items()]
    status, out, _ = cli("run", f"--data={data}", f"--output_dir={tmp_path}", *flags)
    multi_label = isinstance(answers[0], tuple)
    assert status == 0 and ("micro-F1" in out) == ("tuned thresholds" in out) == multi_label
    ours, tfidf, majority = pd.read_csv(tmp_path / "baselines.csv").macro_f1
    assert min(ours, tfidf) > 90 > majority
    assert pd.read_csv(tmp_path / "classes.csv").label.tolist() == list(CUES)
    assert set(read_examples(tmp_path / "test_part.csv").labels) == set(answers)
    assert ("micro-F1" in (tmp_path / "report.html").read_text()) == multi_label


@pytest.mark.slow
def test_sweep(cli, answers, tmp_path):
    flags = [f"--{name}={value}" for name, value in TINY.items()]
    flags += [f"--data={write_data(answers, tmp_path)}", f"--output_dir={tmp_path / 'sweep'}"]
    status, out, _ = cli("sweep", *flags, "--lambda=0,0.01", "--alpha=0", "--workers=1")
    results = pd.read_csv(tmp_path / "sweep" / "results.csv")
    multi_label = isinstance(answers[0], tuple)
    assert status == 0 and len(results) == 2 and results.macro_f1.min() > 90
    assert ("micro_f1" in results) == ("F1" in out) == multi_label


def test_a_matrix_gets_a_matrix_back_even_after_saving(tmp_path):
    answers = ANSWERS["several labels"]
    matrix = np.array([[label in answer for label in [*CUES, "unused"]] for answer in answers], int)
    classifier = TextClassifier(**TINY).fit(texts_for(answers * 60, 0), np.tile(matrix, (60, 1)))
    classifier.save(tmp_path / "model.keras")
    loaded, texts = TextClassifier.load(tmp_path / "model.keras"), texts_for(answers, 1)
    np.testing.assert_array_equal(loaded.predict(texts), matrix)
    assert loaded.score(texts, matrix) == 1 and loaded.predict([]).shape == (0, 4)


def test_an_empty_text_does_not_get_the_rare_labels():
    answers = ([[label] for label in CUES] + [[]] * 7) * 10
    classifier = TextClassifier(**TINY | {"learning_rate": 1e-3, "epochs": 1, "calibrate": False})
    classifier.fit(texts_for(map(tuple, answers), 0), answers)
    np.testing.assert_allclose(classifier.predict_proba([""]), 0.1, atol=0.03)


@pytest.mark.slow
def test_a_multi_label_model_that_is_refitted_averages_its_weights():
    answers = ANSWERS["several labels"] * 12
    texts, options = texts_for(answers, 0), TINY | {"epochs": 1, "batch_size": 8, "refit": True}
    by_default, asked = (
        TextClassifier(**options, **more).fit(texts, as_lists(answers)).predict_proba(texts)
        for more in ({}, {"average_weights": True})
    )
    np.testing.assert_array_equal(by_default, asked)
