import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from robust_repr.data.examples import Examples
from robust_repr.errors import InputError, InputWarning
from robust_repr.fitting.distillation.augmentation import LONGEST, make_texts, nearest_words
from robust_repr.fitting.distillation.members import EncoderMember, TfidfMember
from robust_repr.fitting.distillation.teacher import (
    fit_teacher,
    members_for,
    out_of_fold_probabilities,
    select_members,
)
from robust_repr.fitting.heads import fit_blend, logistic_head
from robust_repr.fitting.job import NEVER, LabelledRows, deal_folds
from robust_repr.inference.tasks import MultiLabel, SingleLabel
from robust_repr.recipes import resolve_settings
from robust_repr.sentence import encoder
from tests.checkpoints import reviews

TASK = SingleLabel(["bad", "good"])


def numbered(texts, labels, groups=None):
    return Examples(texts, labels, list(range(1, len(texts) + 1)), groups)


def rows_of(texts, labels):
    folds = deal_folds(numbered(texts, labels), seed=0)
    return LabelledRows(TASK, texts, TASK.indicator(labels), np.ones(len(texts)), folds)


def test_the_head_is_scikit_learns_logistic_regression():
    chance, task = np.random.default_rng(0), SingleLabel([0, 1, 2])
    classes, weights = chance.integers(3, size=300), chance.uniform(0.5, 1.5, 300)
    vectors = 5 + chance.normal(size=(300, 6)) + np.eye(3, 6)[classes]
    head = logistic_head(task, vectors, task.indicator(classes), weights, decay=3.0)
    scaled = (vectors - vectors.mean(axis=0)) / np.sqrt(vectors.var(axis=0).sum())
    reference = LogisticRegression(C=1 / 3, tol=1e-8).fit(scaled, classes, weights)
    expected = reference.predict_proba(scaled)
    np.testing.assert_allclose(task.probabilities(head(vectors)), expected, atol=0.01)


@pytest.mark.parametrize("task", [SingleLabel([0, 1, 2]), MultiLabel([0, 1, 2])])
def test_the_blend_finds_the_factors_that_made_the_labels(task):
    chance = np.random.default_rng(0)
    first, second, useless = chance.normal(size=(3, 8000, 3))
    logits = 2 * first + 0.5 * second
    if task.multi_label:
        label_matrix = chance.random(logits.shape) < task.probabilities(logits)
    else:
        label_matrix = task.chosen(logits + chance.gumbel(size=logits.shape))
    blend = fit_blend(task, [first, second, useless], label_matrix, np.ones(len(label_matrix)))
    np.testing.assert_allclose(blend.factors, [2, 0.5, 0], atol=0.08)


def test_folds_keep_groups_and_equal_texts_together_and_stop_when_they_hold_enough():
    texts = [f"text {i // 2}" for i in range(2000)]
    labels = [i // 2 % 2 for i in range(2000)]
    folds = deal_folds(numbered(texts, labels), seed=0)
    assert list(folds[::2]) == list(folds[1::2])
    assert np.unique(folds, return_counts=True)[1].tolist() == [800, 400, 400, 400]
    assert np.mean(np.array(labels)[folds == 0]) == 0.5
    groups = [str(i // 2 % 7) for i in range(2000)]
    folds = deal_folds(numbered(texts, labels, groups), seed=0, enough=None)
    assert len(set(zip(groups, folds, strict=True))) == 7 and NEVER not in folds


def test_a_sample_is_bounded_and_keeps_a_rare_label_and_held_rows():
    texts, labels = [str(i) for i in range(3000)], ["good"] * 2997 + ["bad"] * 3
    sample, kept = rows_of(texts, labels).sample(100, seed=0)
    assert sample.texts == [texts[i] for i in kept] and len(kept) == 100
    assert sample.label_matrix[:, 0].sum() == 3 and 25 <= sample.held.sum() < 100


def test_out_of_fold_probabilities_know_nothing_of_a_rows_own_label(tiny_encoder):
    texts, labels = reviews(100)
    settings = resolve_settings("robust", teacher=[tiny_encoder, "tfidf"])
    planted = ["bad", *labels[1:]]
    probabilities = out_of_fold_probabilities(numbered(texts, planted), TASK, settings)
    assert TASK.decide(probabilities) == labels
    shuffled = np.random.default_rng(0).permutation(labels).tolist()
    guesses = TASK.decide(out_of_fold_probabilities(numbered(texts, shuffled), TASK, settings))
    assert np.mean(np.array(guesses) == shuffled) < 0.7


def test_a_member_that_adds_nothing_is_left_out(tiny_encoder):
    texts, labels = reviews(200)
    members = members_for(resolve_settings("robust", teacher=tiny_encoder), TASK)
    settings = resolve_settings(
        "robust", teacher=lambda t: [[0.1, 0.9] if "bad" in x else [0.5] * 2 for x in t]
    )
    [wrong] = members_for(settings, TASK)
    assert fit_teacher([*members, wrong], rows_of(texts, labels)).name == str(tiny_encoder)


@pytest.mark.parametrize("vectors", ["none", "my/vectors.txt"])
def test_auto_downloads_nothing_for_vectors_that_need_no_download(vectors, monkeypatch):
    monkeypatch.setattr(encoder, "_from_hub", lambda name: pytest.fail(f"asked for {name}"))
    members = members_for(resolve_settings("robust", vectors=vectors), TASK)
    assert [member.name for member in members] == ["tfidf"]


def test_auto_goes_on_without_an_encoder_but_a_named_one_is_an_error(monkeypatch):
    def unreachable(name):
        raise OSError("no network")

    monkeypatch.setattr(encoder, "_from_hub", unreachable)
    with pytest.warns(InputWarning, match="encoder multilingual: no network. Going on without"):
        members = members_for(resolve_settings("robust", vectors="multilingual"), TASK)
    assert [member.name for member in members] == ["tfidf"]
    with pytest.raises(InputError, match="encoder e5: no network"):
        members_for(resolve_settings("robust", teacher="e5"), TASK)


def test_augmented_texts_come_from_their_sources_and_mostly_survive_another_split():
    sources = [" ".join(f"w{i}x{j}" for j in range(3 + i % 60)) for i in range(300)] + [""]
    made = make_texts(sources, 1500, {"w1x0": ["near"]})
    assert len(set(made.texts)) == 1500
    for text, pair in zip(made.texts, made.sources, strict=True):
        assert 0 < len(text.split()) <= LONGEST
        assert set(text.split()) <= {"near", *" ".join(sources[i] for i in pair).split()}
    other = make_texts(sources[30:][::-1], 1350, {"w1x0": ["near"]})
    assert len(set(other.texts) & set(made.texts)) > 0.75 * 1350
    assert make_texts(["", " "], 10, {}).texts == []


def test_nearest_words_are_ranked_by_cosine_without_the_word_itself():
    vectors = np.array([[1, 0], [9, 1], [0, 1], [1, 1]], float)
    assert nearest_words(["a"], vectors[:1], list("abcd"), vectors) == {"a": ["b", "d", "c"]}


class Knowing(EncoderMember):
    """An encoder whose vector of a numbered text is a row of a matrix."""

    def __init__(self, name, matrix):
        self.name, self.matrix = name, matrix

    def features(self, texts):
        return self.matrix[[int(text.split()[0]) for text in texts]]


@pytest.mark.parametrize("words", [1, 100])
def test_an_encoder_stays_only_if_it_knows_something_that_the_other_does_not(words):
    first, second, noise = np.random.default_rng(0).normal(size=(3, 400, 2))
    labels = np.where(first[:, 0] + second[:, 0] > 0, "good", "bad").tolist()
    texts = [f"{number} " * words for number in range(400)]
    rows = LabelledRows(TASK, texts, TASK.indicator(labels), np.ones(400), np.arange(400) % 5)

    def kept(quick, slow):
        fitted = select_members([Knowing("quick", quick), Knowing("slow", slow)], rows)
        assert all(each.rows is rows for each in fitted)
        return [each.member.name for each in fitted]

    assert kept(first, second) == ["quick", "slow"]
    assert kept(first, first) == ["quick"]
    assert kept(noise, first + second) == ["slow"]


def test_tfidf_has_no_say_on_text_from_elsewhere(tiny_encoder):
    rows = rows_of(*reviews(60))
    assert fit_teacher([TfidfMember()], rows).general_text_teacher() is None
    both = fit_teacher([TfidfMember(), EncoderMember(str(tiny_encoder))], rows)
    assert both.general_text_teacher().name == str(tiny_encoder)
