import re

import numpy as np
import pytest
import wordfreq

from robust_repr import TextClassifier
from robust_repr.data.corpora import load_splits
from robust_repr.data.examples import Examples
from robust_repr.errors import InputWarning
from robust_repr.fitting.batches import Encoded
from robust_repr.fitting.distillation import dataset, student
from robust_repr.fitting.fit import fit_predictor
from robust_repr.fitting.job import NEVER, LabelledRows
from robust_repr.inference.tasks import SingleLabel
from robust_repr.recipes import resolve_settings
from tests.checkpoints import BAD, GOOD, reviews

SMALL = {"vectors": "none", "dimension": 16, "filters": 8, "learning_rate": 0.01}
NOUNS = [word for word in wordfreq.top_n_list("en", 3000)[2000:] if word.isalpha()][:80]


def examples(count, seed=0):
    return Examples(*reviews(count, seed), list(range(1, count + 1)))


class Oracle:
    """It knows two words that no labelled row has, and keeps what it is asked."""

    def __init__(self):
        self.asked = []

    def __call__(self, texts):
        self.asked += texts
        leads = np.array([
            sum((word in (*GOOD, "splendid")) - (word in (*BAD, "dismal")) for word in text.split())
            for text in texts
        ])  # fmt: skip
        return SingleLabel([0, 1]).probabilities(3.0 * np.column_stack([-leads, leads]))


@pytest.mark.slow
def test_a_student_learns_what_only_its_teacher_knows_and_never_meets_test_text():
    oracle, tested = Oracle(), ["Zebra story, really!"]
    unlabelled = [
        f"{text[:-4]} {word}" for text in reviews(40, 2)[0] for word in ("splendid", "dismal")
    ]
    settings = resolve_settings(
        "robust", **SMALL, teacher=oracle, teacher_texts=1500, teacher_queries=1700, refit=False
    )

    def fit():
        with pytest.warns(InputWarning, match="Dropped 1 unlabelled"):
            more = [*unlabelled, "zebra story really"]
            return fit_predictor(
                examples(40), examples(10, 1), settings, unlabelled=more, tested=tested
            )

    fitted = fit()
    texts = ["the film was splendid", "the film was dismal"]
    assert fitted.predictor.predict(texts) == ["good", "bad"]
    assert 800 < len(oracle.asked) <= 1700 and not any("zebra" in text for text in oracle.asked)
    assert fitted.history[-1]["val_accuracy"] == 100 and len(fitted.held_out.rows) == 10
    again = fit().predictor.predict_proba(texts)
    np.testing.assert_array_equal(again, fitted.predictor.predict_proba(texts))


@pytest.mark.slow
def test_held_out_answers_come_from_students_that_never_met_the_row(tiny_encoder, tmp_path):
    texts = [f"{text} {word}" for text, word in zip(reviews(80)[0], NOUNS, strict=True)]
    labels = np.random.default_rng(0).permutation(reviews(80)[1]).tolist()
    data = Examples(texts, labels, list(range(80)))
    settings = resolve_settings("robust", **SMALL, teacher="tfidf", teacher_texts=3000)
    fitted = fit_predictor(data.take(range(70)), data.take(range(70, 80)), settings)
    held = fitted.predictor.task.decide(fitted.held_out.logits)
    assert len(held) > 70 and np.mean(np.array(held) == fitted.held_out.rows.labels) < 0.7
    assert np.mean(np.array(fitted.predictor.predict(texts)) == labels) > 0.8


@pytest.mark.slow
def test_a_folder_or_a_saved_model_teaches_and_is_not_needed_afterwards(tiny_encoder, tmp_path):
    texts, labels = reviews(60)
    options = {**SMALL, "teacher_texts": 1500, "refit": False}
    TextClassifier(**options, teacher=tiny_encoder).fit(texts, labels).save(tmp_path / "a.keras")
    student = TextClassifier(**options, teacher=tmp_path / "a.keras").fit(texts, labels)
    student.save(tmp_path / "b.keras")
    (tmp_path / "a.keras").unlink()
    assert TextClassifier.load(tmp_path / "b.keras").score(*reviews(50, 1)) == 1


def test_auto_goes_without_a_teacher_that_cannot_help(monkeypatch):
    monkeypatch.setattr(student, "build_dataset", lambda *_: pytest.fail("it was distilled"))
    settings = resolve_settings("robust", **SMALL, refit=False, epochs=3)
    fitted = fit_predictor(examples(200), examples(20, 1), settings)
    assert settings.teacher == "auto" and fitted.teacher is None


def test_a_folds_texts_owe_nothing_to_it_and_mix_in_the_true_labels():
    task = SingleLabel([0, 1])
    rows = LabelledRows(
        task, ["a", "b", "c"], task.indicator([0, 1, 1]), np.ones(3), np.array([0, 1, NEVER])
    )
    folds = np.array([[0, 0], [1, 1], [NEVER, NEVER], [1, 0], [1, NEVER]])
    encoded = Encoded(np.arange(5), np.arange(6), np.zeros(5))
    even = np.zeros((4, 2))
    plan = dataset.DistillationSet(rows, encoded, folds, {0: even, None: even}, np.arange(5) != 2)
    own = (1 + dataset.TRUE_LABEL) / 2
    assert plan.without(0).ids.tolist() == [1, 2, 4]
    np.testing.assert_allclose(plan.without(0).targets[:, 1], [own, 1, 0.5])
    assert len(plan.without(None)) == 5


@pytest.mark.slow
def test_a_saved_model_teaches_a_task_that_has_gained_a_class(tmp_path):
    options = {**SMALL, "teacher_texts": 1500}
    TextClassifier(**options, teacher="none").fit(*reviews(200)).save(tmp_path / "old.keras")
    texts, labels = reviews(24, 1)
    questions = [f"{word} is {text[:-6]} ?" for text in texts[:6] for word in ("where", "when")]
    model = TextClassifier(**options, teacher=tmp_path / "old.keras")
    model.fit(texts + questions, labels + ["question"] * len(questions))
    assert model.score(*reviews(50, 2)) > 0.9
    assert model.predict(["where is the phone ?"]).tolist() == ["question"]


@pytest.mark.slow
def test_the_default_fit_learns_from_its_encoders_and_keeps_its_promises(tmp_path, caplog):
    [split] = load_splits("sample")
    with caplog.at_level("INFO", "robust_repr"):
        model = TextClassifier(teacher_texts=2000).fit(split.train.texts, split.train.labels)
    assert re.search(r"teacher: .*(minilm|e5)", caplog.text)
    model.save(tmp_path / "model.keras")
    model = TextClassifier.load(tmp_path / "model.keras")
    assert model.score(split.test.texts, split.test.labels) > 0.85
    texts = ["an atroshus, dredful hotel", "<p>a marvellous stay &amp; more</p> :)", "", "xkcvb"]
    assert model.predict(texts, precision=80).tolist() == ["negative", "positive", None, None]
