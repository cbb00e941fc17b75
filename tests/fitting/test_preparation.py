import random

import numpy as np
import pytest

from robust_repr import TextClassifier
from robust_repr.data import trained_on
from robust_repr.data.examples import Examples
from robust_repr.errors import InputError, InputWarning
from robust_repr.fitting.fit import fit_predictor
from robust_repr.fitting.languages import is_english
from robust_repr.fitting.preparation import prepare
from robust_repr.inference.text_sketch import TextSketch
from robust_repr.recipes import resolve_settings
from tests.checkpoints import reviews

SMALL = {"vectors": "none", "dimension": 16, "filters": 8, "learning_rate": 0.01}


def examples(texts, labels):
    return Examples(list(texts), list(labels), list(range(1, len(texts) + 1)))


def nonsense(count, seed=0, letters="abcdefghijklmnopqrstuvwxyz"):
    chance = random.Random(seed)
    return [" ".join("".join(chance.choices(letters, k=5)) for _ in range(3)) for _ in range(count)]


def held_texts(job):
    rows = job.rows()
    return {text for text, is_held in zip(rows.texts, rows.held, strict=True) if is_held}


def test_rows_that_a_saved_teacher_was_trained_on_are_never_held_out(tmp_path):
    rows = examples(nonsense(60), ["a", "b"] * 30)
    old = TextClassifier("paper", **SMALL, epochs=1).fit(rows.texts[:40], rows.labels[:40])
    old.save(tmp_path / "model.keras")
    settings = resolve_settings("robust", **SMALL, teacher=tmp_path / "model.keras")
    held = held_texts(prepare(*rows.parted(range(0, 60, 10)), settings, None, False))
    assert held <= set(rows.texts[40:]) and len(held) > 12

    (tmp_path / trained_on.FILE).write_text(trained_on.file_content(rows.texts[:40]))
    held = held_texts(prepare(*rows.parted(range(0, 60, 10)), settings, None, False))
    assert held == set(rows.texts[40:])


def test_the_sketch_of_the_training_texts_cannot_confirm_a_number_or_a_text():
    sketch = TextSketch.of([*nonsense(500), "my pin is 4921"])
    assert all(sketch.may_hold([*nonsense(500), "My PIN is 0000"]))
    assert 0.08 < np.mean(sketch.may_hold(nonsense(2000, 1))) < 0.16


@pytest.mark.parametrize("teacher", ["none", pytest.param("tfidf", marks=pytest.mark.slow)])
def test_a_correction_is_learned_against_the_other_rows_and_is_never_evidence(teacher):
    corrections = examples(["the lovely film was lovely", "where is it ?"], ["bad", "question"])
    settings = resolve_settings("robust", **SMALL, teacher=teacher, teacher_texts=600, epochs=12)
    train, validation = examples(*reviews(120)).parted(range(0, 120, 10))
    fitted = fit_predictor(train, validation, settings, corrections=corrections)
    assert fitted.predictor.predict(corrections.texts) == corrections.labels
    assert not set(corrections.texts) & set(fitted.held_out.rows.texts)


def test_an_unknown_label_in_a_rule_stops_a_fit_before_it_trains():
    with pytest.raises(InputError, match="gives the label 'fine'"):
        TextClassifier(**SMALL).fit(*reviews(20), rules=[("okay", None, "fine")])


def test_rare_off_topic_rows_are_set_aside_to_measure_their_recall():
    train = examples(nonsense(900), ["a"] * 500 + ["other"] * 400)
    validation = examples(nonsense(600, 1), ["a"] * 570 + ["other"] * 30)
    job = prepare(
        train, validation, resolve_settings("robust", **SMALL), None, False, off_topic="other"
    )
    assert job.off_topic_rows.labels == ["other"] * 100
    assert not set(job.off_topic_rows.texts) & set(job.labelled.texts)


def test_all_rows_that_are_cut_share_one_warning():
    model = TextClassifier("paper", **SMALL, epochs=1).fit(*reviews(20))
    long = "good " * (model.predictor_.tokenizer.max_tokens + 1)
    with pytest.warns(InputWarning, match="3 rows, of which row 2 is the first") as caught:
        model.predict(["good", long, long, long])
    assert len(caught) == 1


ENGLISH = ["where is my order", "I want my money back", "the app keeps crashing lol"] * 8
FRENCH = ["où est ma commande", "je veux être remboursé", "le colis est arrivé cassé"] * 2


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (ENGLISH + FRENCH, False),
        (ENGLISH + ["我的包裹在哪里"] * 6, False),
        (["kifurushi changu kiko wapi", "nataka kurudisha pesa zangu"] * 30, False),
        (10 * ENGLISH + FRENCH, True),
        ([f"XQ-{i} {text.upper()} pump fault" for i, text in enumerate(nonsense(200))], True),
        ([f"{text} error" for text in nonsense(200)], True),
    ],
)
def test_a_sizeable_second_language_counts_and_codes_do_not(texts, expected):
    assert is_english(texts) == expected
