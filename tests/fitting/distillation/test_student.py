import io
import re

import numpy as np
import pandas as pd
import pytest
import wordfreq

from robust_repr import TextClassifier
from robust_repr.data.corpora import load_splits
from robust_repr.data.examples import Examples
from robust_repr.errors import InputWarning
from robust_repr.fitting import fit as fitting
from robust_repr.fitting.batches import Encoded
from robust_repr.fitting.distillation import dataset
from robust_repr.fitting.distillation.augmentation import with_other_polarity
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
    monkeypatch.setattr(fitting, "build_dataset", lambda *_: pytest.fail("it was distilled"))
    settings = resolve_settings("robust", **SMALL, refit=False, epochs=3)
    fitted = fit_predictor(examples(200), examples(20, 1), settings)
    assert settings.teacher == "auto" and fitted.teacher is None


def test_a_folds_texts_owe_nothing_to_it_and_mix_in_the_true_labels():
    task = SingleLabel([0, 1])
    rows = LabelledRows(
        task, ["a", "b", "c"], task.indicator([0, 1, 1]), np.ones(3), np.array([0, 1, NEVER])
    )
    sources = np.array([[0, 0], [1, 1], [2, 2], [1, 0], [1, dataset.NO_ROW]])
    encoded, even = Encoded(np.arange(5), np.arange(6), np.zeros(5)), np.zeros((5, 2))
    shares = np.array([dataset.TRUE_LABEL, dataset.TRUE_LABEL, 1, 0, 0])
    plan = dataset.DistillationSet(
        rows, encoded, sources, {0: even, None: even}, shares, shares < 0
    )
    own = (1 + dataset.TRUE_LABEL) / 2
    assert plan.without(0).ids.tolist() == [1, 2, 4]
    np.testing.assert_allclose(plan.without(0).targets[:, 1], [own, 1, 0.5])
    assert len(plan.without(None)) == 5

    stressed = plan.stressing(np.array([True, False, False]))
    assert stressed.without(None).ids.tolist() == [0, 1, 2, 4, 0, 0]
    assert stressed.without(None).targets[-1].tolist() == [1, 0]
    assert 0 not in stressed.without(0).ids


@pytest.mark.slow
def test_a_student_learns_a_word_order_that_its_teacher_cannot_see():
    frames = "from {} to {}", "go from {} to {}", "a ride from {} to {} now", "from {} to {} please"
    frames += "take me from {} to {}", "book a taxi from {} to {}"
    places = {"outward": ("home", "work"), "return": ("work", "home")}
    texts, labels = zip(
        *((f.format(*p), y) for f in frames for y, p in places.items()), strict=True
    )

    def undecided(texts):
        return np.full((len(texts), 2), 0.5)

    model = TextClassifier(**SMALL, teacher=undecided, teacher_queries=5000, teacher_texts=400)
    new = ["drive us from home to work", "drive us from work to home"]
    probabilities = model.fit(texts, labels).predict_proba(new)
    assert probabilities.diagonal().min() > 0.7


@pytest.mark.slow
def test_with_one_fold_the_held_out_logits_describe_the_saved_student():
    chance, words = np.random.default_rng(0), np.array(NOUNS)
    evidence = chance.normal(size=len(words))

    def draw(count):
        chosen = chance.integers(len(words), size=(count, 6))
        is_yes = evidence[chosen].sum(axis=1) + chance.logistic(size=count) > 0
        texts = [" ".join(row) for row in words[chosen]]
        return Examples(texts, np.where(is_yes, "yes", "no").tolist(), list(range(1, count + 1)))

    settings = resolve_settings("robust", **SMALL, teacher="tfidf", teacher_texts=3000)
    fitted = fit_predictor(draw(1500), draw(600), settings)
    new = draw(3000)
    is_yes, abstention = np.array(new.labels) == "yes", fitted.predictor.abstention
    given = fitted.predictor.predictions(
        new.texts, fitted.predictor.predict_proba(new.texts), fitted.predictor.policy(90)
    ).given
    reported, _ = abstention.curve.at(abstention.threshold(90).confidence)
    assert given.any(axis=1).mean() == pytest.approx(reported / 600, abs=0.08)
    assert (given[:, 1] == is_yes)[given.any(axis=1)].mean() > 0.88


def test_a_negation_is_added_removed_or_reworded():
    assert "I do not want it" in with_other_polarity("I want it")
    assert {"I want it", "I won't want it"} <= set(with_other_polarity("I don't want it"))
    assert "it is good" in with_other_polarity("it isn't good")
    assert "we will go" in with_other_polarity("we won't go")
    assert with_other_polarity("the film is long")[0] == "the film is not long"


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
def test_the_default_run_goes_from_a_csv_file_to_answers_at_a_precision(tmp_path, cli):
    [split] = load_splits("sample")
    rows, texts = split.train + split.validation + split.test, tmp_path / "new.csv"
    pd.DataFrame({"text": rows.texts, "label": rows.labels}).to_csv(tmp_path / "a.csv", index=False)
    flags = f"--data={tmp_path / 'a.csv'}", f"--output_dir={tmp_path / 'run'}", "--alpha=0"
    status, _, notes = cli("run", *flags, "--teacher_texts=1000")
    assert status == 0 and re.search(r"teacher: .*(minilm|e5)", notes)
    assert pd.read_csv(tmp_path / "run/results.csv").accuracy[0] > 85

    mail = "Dear all,\n\nan atroshus, dredful hotel\n\nMany thanks, and best wishes!\nAl Hale"
    new = [mail, "<p>a marvellous stay &amp; more</p> :)", "xkcvb"]
    pd.DataFrame({"text": new}).to_csv(texts, index=False)
    _, out, _ = cli("predict", f"--model={tmp_path / 'run'}", f"--data={texts}", "--precision=80")
    answers = pd.read_csv(io.StringIO(out), keep_default_na=False).iloc[:, -2]
    assert answers.tolist() == ["negative", "positive", ""]
