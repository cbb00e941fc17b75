"""Explanations in Python and from `robust-repr explain`."""

import csv
import io
import random
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit

from robust_repr import TextClassifier
from robust_repr.data.corpora import SAMPLE
from robust_repr.errors import InputError
from robust_repr.inference.explanations import PASSAGE

FIXTURES = Path(__file__).parents[1] / "releases/0.1.0"
TINY = {"vectors": "none", "teacher": "none", "dimension": 16, "filters": 8, "learning_rate": 0.02}
ROWS = pd.read_csv(SAMPLE).sample(frac=1, random_state=0)
UNSEEN = ROWS.text[300:].tolist()


@pytest.fixture(scope="module")
def classifier():
    texts = [*ROWS.text[:300], *["a wonderful breakfast", "terrible service"] * 10]
    labels = [*ROWS.label[:300], *["positive", "negative"] * 10]
    return TextClassifier(**TINY, epochs=4, refit=False).fit(texts, labels)


def without(text, word):
    return f"{text[: word.start]} {text[word.end :]}"


def test_deleting_the_top_word_flips_far_more_predictions_than_a_random_one(classifier):
    tables, rng = classifier.explain(UNSEEN), random.Random(0)
    before = classifier.predict(UNSEEN)
    assert [table.attrs["label"] for table in tables] == before.tolist()

    def flipped(choose):
        words = [table.iloc[choose(table)] for table in tables]
        return np.mean(classifier.predict(list(map(without, UNSEEN, words))) != before)

    by_top = flipped(lambda table: table.weight.argmax())
    by_chance = np.mean([flipped(lambda table: rng.randrange(len(table))) for _ in range(5)])
    assert by_top > max(0.2, 3 * by_chance)


def test_a_weight_is_the_fall_in_log_odds(classifier):
    text = "wonderful room but terrible service"
    [table] = classifier.explain([text], label="negative")
    assert list(table) == ["word", "read_as", "start", "end", "weight", "skipped"]
    variants = [text, *(without(text, word) for word in table.itertuples())]
    whole, *others = logit(classifier.predict_proba(variants)[:, 0])
    np.testing.assert_allclose(table.weight, whole - np.array(others), atol=1e-3)
    assert table.weight[0] < 0 < table.weight[3]
    with pytest.raises(InputError, match="not one of the model's labels"):
        classifier.explain([text], label="neutral")


@pytest.mark.parametrize(
    ("text", "written", "readings"),
    [
        ("  A wondreful  room", ["A", "wondreful", "room"], ["a", "wonderful", "room"]),
        ("terribleservice!", ["terrible", "service", "!"], ["terrible", "service", "!"]),
        ("a wond erful room", ["a", "wond erful", "room"], ["a", "wonderful", "room"]),
        ("👨‍👩‍👧 room😊", ["👨‍👩‍👧", "room", "😊"], None),
        ("房间很好 room", ["房", "间", "很", "好", "room"], None),
        ("", [], []),
    ],
)
def test_spans_of_mended_joined_split_emoji_and_cjk_text(classifier, text, written, readings):
    [table] = classifier.explain([text])
    assert [text[word.start : word.end] for word in table.itertuples()] == written
    assert table.word.tolist() == written
    assert [table.read_as.tolist()] == classifier.read([text])
    assert readings in (None, table.read_as.tolist())


@given(st.text(st.characters(exclude_categories=()), max_size=30))
def test_any_text_has_finite_weights_and_true_spans(classifier, text):
    [table] = classifier.explain([text])
    assert np.isfinite(table.weight).all()
    assert [text[word.start : word.end] for word in table.itertuples()] == table.word.tolist()


def test_a_long_text_is_explained_in_passages(classifier):
    words = ["the"] * (3 * PASSAGE)
    words[500] = "terrible"
    [table] = classifier.explain([" ".join(words)], label="negative")
    assert len(table) == len(words) and table.weight.argmax() == 500


@pytest.mark.parametrize(
    "name", ["robust_cnn", "bilstm", pytest.param("transformer", marks=pytest.mark.slow)]
)
def test_every_architecture_is_explained_by_whole_words(name):
    if name == "transformer":
        pytest.importorskip("keras_hub")
    [table] = TextClassifier.load(FIXTURES / f"{name}.keras").explain(["it is goods, or bad"])
    assert table.word.tolist() == ["it", "is", "goods", ",", "or", "bad"]
    assert table.weight.abs().max() > 0


@pytest.fixture(scope="module")
def model(classifier, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.keras"
    classifier.save(path)
    return f"--model={path}"


def test_the_command_writes_the_same_table(cli, classifier, model, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"fine\n  =terrible room\n")))
    status, out, _ = cli("explain", model, "--output=-")
    rows = [row for row in csv.DictReader(io.StringIO(out)) if row["row"] == "2"]
    [table] = classifier.explain(["  =terrible room"])
    assert status == 0 and [row["word"] for row in rows] == ["'=", "terrible", "room"]
    assert [int(row["start"]) for row in rows] == table.start.tolist()
    np.testing.assert_allclose([float(row["weight"]) for row in rows], table.weight, atol=1e-3)
    assert "the model's labels are" in cli("explain", model, "--label=so-so", "a")[2]


def test_words_are_coloured_only_on_a_terminal_and_cannot_control_it(cli, model, monkeypatch):
    text = "terrbile \x1b[2J service"
    plain = cli("explain", model, text)[1]
    assert plain.startswith("negative (") and "terrbile (terrible)" in plain and "\x1b" not in plain
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.delenv("NO_COLOR", raising=False)
    coloured = cli("explain", model, text)[1]
    assert coloured != plain == re.sub(r"\x1b\[[\d;]+m", "", coloured)
    monkeypatch.setenv("NO_COLOR", "1")
    assert cli("explain", model, text)[1] == plain
