import csv
import errno
import json
import pickle
import pydoc
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import robust_repr.models  # noqa: F401 (it registers the layers with Keras)
from robust_repr import TextClassifier
from robust_repr.data.corpora import SAMPLE, load_splits
from robust_repr.data.examples import Examples
from robust_repr.data.tokens import MAX_TOKENS
from robust_repr.errors import InputError, InputWarning
from robust_repr.inference.model_file import save_predictor
from robust_repr.settings import Settings

FIXTURES = Path(__file__).parent / "releases/format_1"
TINY = {"vectors": "none", "dimension": 16, "filters": 8, "learning_rate": 0.02, "epochs": 4}
TINY["teacher"] = "none"
TEXTS = [
    f"{a} is {b}" for a in ("it", "this", "café", "食物") for b in ("good", "bad", "so-so")
] * 9
LABELS = ["007", "NA", "null"] * 36
PROBES = ["it is good", "", "bad", "café 👍 食物 is so-so", "unseen"]


@pytest.fixture(scope="module")
def fitted():
    return TextClassifier(**{**TINY, "epochs": 12}).fit(pd.Series(TEXTS), np.array(LABELS))


@pytest.fixture(scope="module")
def saved(fitted, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.keras"
    fitted.save(path)
    return path


def rewritten(path, target, member, change):
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            new.writestr(
                name, json.dumps(change(json.loads(content))) if name == member else content
            )
    return target


def test_it_learns_and_gives_labels_back_as_they_went_in(fitted):
    assert fitted.predict(["it is good", "it is bad", "it is so-so"]).tolist() == LABELS[:3]
    assert fitted.score(TEXTS, LABELS) == 1
    np.testing.assert_allclose(fitted.predict_proba(PROBES).sum(axis=1), 1)
    assert fitted.predict([]).shape == (0,)


def test_every_setting_is_an_argument():
    arguments = set(TextClassifier().get_params()) - {"off_topic", "random_state", "verbose"}
    assert arguments == set(Settings().to_dict()) - {"seed"}


def test_saving_pickling_and_keras_all_keep_the_probabilities(fitted, saved):
    expected = fitted.predict_proba(PROBES)
    loaded = TextClassifier.load(saved)
    assert loaded.classes_.tolist() == LABELS[:3]
    assert loaded.predictor_.settings == fitted.predictor_.settings == clone(loaded)._settings()
    for other in (loaded, pickle.loads(pickle.dumps(fitted))):
        np.testing.assert_allclose(other.predict_proba(PROBES), expected, atol=1e-6)
    logits = keras.saving.load_model(saved)(fitted.predictor_.tokenizer.padded(PROBES))
    np.testing.assert_allclose(keras.ops.softmax(logits), expected, atol=1e-5)


def test_loading_and_predicting_import_no_tensorflow(saved):
    code = (
        "import sys, robust_repr\n"
        f"print(robust_repr.TextClassifier.load({str(saved)!r}).predict(['it is bad'])[0])\n"
        "print(sorted({'tensorflow', 'keras'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["NA", "[]"]


def test_a_model_of_format_1_still_predicts_as_it_did():
    expected = json.loads((FIXTURES / "model_v1.json").read_text(encoding="utf-8"))
    loaded = TextClassifier.load(FIXTURES / "model_v1.keras")
    assert loaded.classes_.tolist() == expected["labels"]
    found = loaded.predict_proba(expected["texts"])
    np.testing.assert_allclose(found, expected["probabilities"], atol=1e-5)
    model = keras.saving.load_model(FIXTURES / "model_v1.keras")
    logits = model(loaded.predictor_.tokenizer.padded(expected["texts"]))
    np.testing.assert_allclose(keras.ops.softmax(logits), found, atol=1e-5)


def test_damaged_foreign_and_newer_files_are_named(saved, tmp_path):
    (tmp_path / "cut.keras").write_bytes(saved.read_bytes()[:5000])
    keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)]).save(tmp_path / "other.keras")
    rewritten(
        saved, tmp_path / "new.keras", "robust_repr.json", lambda m: m | {"format_version": 9}
    )
    rewritten(saved, tmp_path / "odd.keras", "robust_repr.json", lambda m: m | {"labels": ["a"]})
    rewritten(
        saved, tmp_path / "tokeniser.keras", "robust_repr.json",
        lambda m: m | {"encoder": m["encoder"] | {"version": 3}},
    )  # fmt: skip
    with zipfile.ZipFile(
        shutil.copy(saved, tmp_path / "bomb.keras"), "a", zipfile.ZIP_DEFLATED
    ) as bomb:
        bomb.writestr("more", bytes(60_000_000))
    model = TextClassifier.load(saved).predictor_
    weights = model.network.weights()
    save_predictor(
        model.with_weights(weights | {"head": weights["head"] * np.nan}), tmp_path / "nan.keras"
    )
    causes = {
        "tokeniser": "Upgrade",
        "bomb": "would unpack to 6. MB",
        "nan": "damaged",
        "cut": "cut short",
        "other": "no vocabulary",
        "new": "Upgrade",
        "odd": "do not fit",
        "absent": "No model file",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause) as error:
            TextClassifier.load(tmp_path / f"{name}.keras")
        assert f"{name}.keras" in str(error.value)


def test_code_that_a_file_names_is_never_run(saved, tmp_path):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")

    def name_code(manifest):
        manifest["settings"]["penalty"] = f"{tmp_path / 'own.py'}:penalty"
        manifest["settings"]["teacher"] = f"{tmp_path / 'own.py'}:teacher"
        return manifest

    loaded = TextClassifier.load(
        rewritten(saved, tmp_path / "m.keras", "robust_repr.json", name_code)
    )
    loaded.set_params(epochs=1, refit=False, teacher_texts=50).fit(TEXTS, LABELS)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_a_failed_save_leaves_the_earlier_model(fitted, tmp_path, monkeypatch, fault):
    def fail(self, path):
        Path(path).write_bytes(b"half")
        raise fault

    (tmp_path / "model.keras").write_bytes(b"earlier")
    monkeypatch.setattr(keras.Model, "save", fail)
    with pytest.raises((KeyboardInterrupt, InputError)):
        fitted.save(tmp_path / "model.keras")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"earlier"]


def test_a_long_text_is_cut_with_a_warning(fitted):
    with pytest.warns(InputWarning, match="Row 2 is longer than 50,000"):
        found = fitted.predict_proba(["good", "is " * MAX_TOKENS + "bad"])
    np.testing.assert_allclose(found[1], fitted.predict_proba(["is " * MAX_TOKENS])[0], atol=1e-6)


def test_threads_change_no_answer_and_no_warning(fitted, monkeypatch):
    texts = [*PROBES * 300, "is " * MAX_TOKENS + "bad"]
    found = []
    for threads in ("1", "3"):
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        with pytest.warns(InputWarning, match="Row 1501 is longer"):
            found.append(fitted.predict_proba(texts))
    np.testing.assert_allclose(*found, atol=1e-6)


def test_a_common_word_that_training_lacks_keeps_its_vector(tmp_path):
    lines = ["good 1 1", "bad -1 -1", "superb 1 1.1", "dire -1 -1.1", "beyond 5 5"]
    (tmp_path / "vectors.txt").write_text("\n".join(lines))
    settings = {**TINY, "vectors": tmp_path / "vectors.txt", "extra_words": 4}
    TextClassifier("paper", **settings).fit(["good", "bad"] * 40, [10, -3] * 40).save(
        tmp_path / "m.keras"
    )
    (tmp_path / "vectors.txt").unlink()
    loaded = TextClassifier.load(tmp_path / "m.keras")
    assert loaded.predict(["superb", "dire"]).tolist() == [10, -3]
    assert "beyond" not in loaded.predictor_.tokenizer.words


def test_low_coverage_names_the_multilingual_vectors(tmp_path):
    from robust_repr.fitting.vocabulary import build_vocabulary, vectors_for_texts

    (tmp_path / "vectors.txt").write_text("good 1 1\nbad -1 -1\n")
    settings, texts = Settings(vectors=tmp_path / "vectors.txt"), ["很 好 good"]
    with pytest.warns(InputWarning, match="33%.*--vectors=multilingual"):
        build_vocabulary(Examples(texts, [0], [1]), settings, vectors_for_texts(texts, settings))


@pytest.mark.slow
def test_multilingual_vectors_carry_a_classifier_to_unseen_words():
    good = ["excelente", "perfecto", "bueno", "maravilloso", "отлично", "хорошо", "好", "优"]
    bad = ["terrible", "malo", "horrible", "peor", "плохо", "ужасно", "坏", "差"]
    classifier = TextClassifier(vectors="multilingual", teacher="none", batch_size=8)
    classifier.fit((good + bad) * 10, (["+"] * 8 + ["-"] * 8) * 10)
    assert classifier.predict(good + bad).tolist() == [*"+" * 8, *"-" * 8]  # No list has them all.
    assert classifier.predict(["excellent", "perfect", "poor"]).tolist() == [*"++-"]


@pytest.mark.slow
def test_balanced_class_weights_favour_the_rare_class():
    texts, labels = ["same"] * 200, [0] * 180 + [1] * 20
    settings = {**TINY, "epochs": 10, "patience": 10}
    for class_weight, expected in (("none", 0.1), ("balanced", 0.5)):
        classifier = TextClassifier("paper", **settings, class_weight=class_weight, batch_size=180)
        rare = classifier.fit(texts, labels).predict_proba(["same"])[0, 1]
        assert rare == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize(
    ("class_weight", "sample_weight"),
    [(None, [1] * 180 + [27] * 20), ({1: 27}, None), ({0: 1, 1: 9}, [2] * 180 + [6] * 20)],
)
def test_weights_of_examples_and_of_classes_multiply(class_weight, sample_weight):
    settings = {**TINY, "epochs": 14, "patience": 14, "batch_size": 180}
    classifier = TextClassifier("paper", **settings, class_weight=class_weight)
    classifier.fit(["same"] * 200, [0] * 180 + [1] * 20, sample_weight)
    assert classifier.predict_proba(["same"])[0, 1] == pytest.approx(540 / 720, abs=0.1)


def test_an_example_of_no_weight_is_left_out():
    classifier = TextClassifier("paper", **{**TINY, "epochs": 1})
    classifier.fit(["good", "bad", "ignored"], [0, 1, 1], sample_weight=[1, 1, 0])
    assert "ignored" not in classifier.predictor_.tokenizer.words


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        ({}, {"sample_weight": [1]}, "2 labels but 1 sample weights"),
        ({}, {"sample_weight": [1, -1]}, r"sample_weight\[1\]"),
        ({}, {"unlabelled": "one text"}, "Give a list"),
        ({"class_weight": {"z": 2}}, {}, "'z', which is not a label"),
        ({"off_topic": "z"}, {}, "off_topic is 'z'"),
    ],
)
def test_bad_weights_and_options_are_named(arguments, options, cause):
    with pytest.raises(InputError, match=cause):
        TextClassifier(**TINY, **arguments).fit(["a", "b"], ["x", "y"], **options)


def test_fitting_changes_no_argument_and_order_changes_no_prediction(fitted):
    assert fitted.get_params() == TextClassifier(**{**TINY, "epochs": 12}).get_params()
    expected = fitted.predict_proba(PROBES)
    np.testing.assert_allclose(fitted.predict_proba(PROBES[::-1])[::-1], expected, atol=1e-6)
    np.testing.assert_allclose(fitted.predict_proba(PROBES[:1]), expected[:1], atol=1e-6)


def test_help_describes_every_argument():
    lines = pydoc.plain(pydoc.render_doc(TextClassifier)).splitlines()
    described = {line.strip(" |").partition(": ")[0] for line in lines}
    assert set(TextClassifier().get_params()) | {"sample_weight", "unlabelled"} <= described


def test_a_model_without_a_limit_on_tokens_gets_one_line(cli, saved, tmp_path):
    def unlimited(manifest):
        manifest["encoder"]["max_tokens"] = None
        return manifest

    path = rewritten(saved, tmp_path / "m.keras", "robust_repr.json", unlimited)
    status, out, err = cli("predict", f"--model={path}", f"--data={SAMPLE}")
    assert (status, out) == (2, "")
    assert err.splitlines()[-1].startswith("error: ") and "max_tokens" in err.splitlines()[-1]


def test_it_says_how_it_read_each_text(fitted):
    assert fitted.read(["It is GOOD", "", "this is Zq7"]) == [
        ["it", "is", "good"],
        [],
        ["this", "is", "Zq7"],
    ]


def test_it_works_inside_scikit_learn():
    with open(SAMPLE, encoding="utf-8") as file:
        frame = pd.DataFrame(csv.DictReader(file))
    classifier = TextClassifier("paper", **TINY)
    assert cross_val_score(classifier, TEXTS, LABELS, cv=2).min() > 0.6
    pipeline = make_pipeline(FunctionTransformer(lambda rows: rows[["text"]]), classifier)
    half = [(np.flatnonzero(frame.index % 4), np.arange(0, len(frame), 4))]
    search = GridSearchCV(pipeline, {"textclassifier__learning_rate": [1e-9, 0.02]}, cv=half)
    assert search.fit(frame, frame.label).best_params_ == {"textclassifier__learning_rate": 0.02}


@pytest.mark.parametrize(
    ("texts", "labels", "cause"),
    [
        ("one text", [1], "Give a list"),
        (["a", None], [0, 1], "position 1 is None"),
        (["a", "b"], [0, float("inf")], "position 1 is inf"),
        ({"id": "a"}, [0], "not a dict"),
        (["a", "b"], [0, "x"], "mix strings and numbers"),
        (["a", "b"], [0], "2 texts but 1 labels"),
        (["a", "b"], [0, 0], "at least two classes"),
        ([], [], "at least two classes"),
        (np.array([["a", "b"]]), [0], "one column"),
    ],
)
def test_bad_input_is_named(texts, labels, cause):
    with pytest.raises(InputError, match=cause):
        TextClassifier(**TINY).fit(texts, labels)


def test_two_examples_are_enough_and_none_is_not_fitted():
    with pytest.raises(NotFittedError):
        TextClassifier().predict(["a"])
    classifier = TextClassifier("paper", **{**TINY, "epochs": 10}).fit(["a", ""], [True, False])
    assert classifier.predict(["a", ""]).tolist() == [True, False]


@pytest.mark.slow
def test_balanced_weights_move_the_decision_of_a_model_that_fits_every_row(corpora):
    [split] = load_splits("sst")
    rare = [i for i, label in enumerate(split.train.labels) if label == "negative"][:50]
    rows = split.train.take(
        rare + [i for i, y in enumerate(split.train.labels) if y != "negative"][:950]
    )

    def share_given(class_weight):
        model = TextClassifier(**TINY, class_weight=class_weight).fit(rows.texts, rows.labels)
        return np.mean(model.predict(split.test.texts) == "negative")

    assert share_given("none") < 0.1 < share_given("balanced")


@pytest.mark.slow
def test_repeated_rows_make_no_false_promise():
    """The labels are random, so only a model that is judged on copies could seem precise."""
    [split] = load_splits("sample")
    labels = np.random.default_rng(0).integers(2, size=len(split.train)).tolist()
    texts = [
        text + f" ref {copy}471" * (copy % 2) for copy in range(4) for text in split.train.texts
    ]
    model = TextClassifier(**TINY).fit(texts, 4 * labels)
    with pytest.warns(InputWarning, match="promise 95%"):
        assert set(model.predict(split.test.texts, precision=95)) == {None}
