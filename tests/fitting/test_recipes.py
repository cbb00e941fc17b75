import numpy as np
import pytest
from scipy.special import softmax
from sklearn.naive_bayes import MultinomialNB

from robust_repr.data.corpora import load_splits
from robust_repr.errors import InputError
from robust_repr.fitting.batches import Encoded, training_batches
from robust_repr.fitting.callbacks import RECENCY, WeightAverage
from robust_repr.fitting.fit import fit_predictor
from robust_repr.fitting.heads import fit_blend
from robust_repr.fitting.supervised import word_scores
from robust_repr.inference.tasks import SingleLabel
from robust_repr.kernels import word_evidence
from robust_repr.recipes import RECIPES, resolve_settings
from robust_repr.settings import Settings
from robust_repr.training import penalties

TINY = {"vectors": "none", "dimension": 16, "filters": 8, "epochs": 3, "learning_rate": 0.02}


@pytest.fixture(scope="module")
def split():
    return load_splits("sample")[0]


def test_explicit_settings_override_a_recipe():
    settings = resolve_settings("robust", refit=False, naive_bayes=0, beta=None)
    assert (settings.refit, settings.naive_bayes, settings.recover_words) == (False, 0, True)
    undone = {name: getattr(Settings, name) for name in RECIPES["robust"]}
    assert resolve_settings("robust", **undone) == Settings(recipe="robust")


def test_a_recipe_leaves_out_what_a_model_cannot_use_but_a_flag_is_refused():
    assert not resolve_settings("robust", model="bilstm").naive_bayes
    with pytest.raises(
        InputError, match="(recover_words|readings) does not apply to the transformer"
    ):
        resolve_settings(model="transformer", recover_words=True)


def test_word_scores_are_naive_bayes():
    texts, classes = [[2, 3, 3], [3, 4], [4, 5, 1], [2]], np.array([0, 1, 2, 0])
    ids, offsets = np.concatenate(texts).astype(np.int32), np.cumsum([0, *map(len, texts)])
    scores = word_scores(Encoded(ids, offsets, classes), 6, 3)
    present = [[word in text and word > 1 for word in range(6)] for text in texts]
    expected = MultinomialNB().fit(present, classes).feature_log_prob_.T
    np.testing.assert_allclose(softmax(scores[2:], 1), softmax(expected[2:], 1), atol=1e-6)
    found = word_evidence(scores, np.array([2, 2, 1, 99], np.int32), np.array([0, 0, 4]))
    np.testing.assert_allclose(found, [[0, 0, 0], scores[2]], atol=1e-6)


def fit_temperature(logits, classes):
    task = SingleLabel(range(logits.shape[1]))
    return 1 / fit_blend(task, [logits], task.indicator(classes), np.ones(len(classes))).factors[0]


def test_temperature_undoes_overconfidence_and_never_gives_certainty():
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (5000, 3))
    classes = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    assert fit_temperature(3 * logits, classes) == pytest.approx(3, rel=0.05)
    all_right = np.tile([1.0, -1.0], (8, 1))
    confidence = softmax(all_right[0] / fit_temperature(all_right, np.zeros(8, int)))[0]
    assert confidence == pytest.approx(0.9, abs=1e-3)


def test_the_running_average_has_polynomial_weights():
    average, samples = WeightAverage(), np.array([5.0, -1.0, 2.0, 7.0])
    for sample in samples:
        average.add({"bias": np.array([sample])})
    weights = [np.prod(np.arange(k, k + RECENCY)) for k in range(1, 5)]
    assert average.weights["bias"][0] == pytest.approx(np.average(samples, weights=weights))


def test_each_epoch_has_every_example_once_and_masks_at_the_rate_asked():
    data = Encoded(np.full(2000, 7, np.int32), np.arange(101) * 20, np.arange(100, dtype=np.int32))
    batches = list(training_batches(data, Settings(train_mask=0.3)).take(4).as_numpy_iterator())
    first, second = (np.concatenate([b[1] for b in half]) for half in (batches[:2], batches[2:]))
    assert sorted(first) == sorted(second) == list(range(100)) != first.tolist() != second.tolist()
    assert np.mean(np.concatenate([b[0] for b in batches]) == 1) == pytest.approx(0.3, abs=0.03)


def test_no_data_set_that_training_reads_waits_for_the_autotuner(split, monkeypatch):
    import tensorflow as tf

    autotuned, iterate = [], tf.data.Dataset.__iter__

    def watched(dataset):
        autotuned.append(dataset.options().autotune.enabled is not False)
        return iterate(dataset)

    monkeypatch.setattr(tf.data.Dataset, "__iter__", watched)
    fit_predictor(split.train, split.validation, Settings(**TINY | {"epochs": 1}))
    assert autotuned and not any(autotuned)


@pytest.mark.slow
def test_test_data_chooses_nothing_and_the_best_averaged_epoch_is_kept(split):
    settings = Settings(**TINY, average_weights=True)
    plain = fit_predictor(split.train, split.validation, settings)
    watched = fit_predictor(split.train, split.validation, settings, watched=split.test)
    probabilities = [fit.predictor.predict_proba(split.test.texts) for fit in (plain, watched)]
    np.testing.assert_array_equal(*probabilities)
    right = np.array(plain.predictor.predict(split.validation.texts)) == split.validation.labels
    assert 100 * right.mean() == max(epoch["val_accuracy"] for epoch in plain.history)


@pytest.mark.slow
def test_the_robust_recipe_refits_and_shrugs_off_typos(split):
    predictor = fit_predictor(
        split.train, split.validation, resolve_settings("robust", **TINY)
    ).predictor
    assert 1 not in predictor.tokenizer.encode(split.validation.texts)[0]
    clean, noisy = predictor.predict_proba(
        ["excellent and wonderful", "excelent\u200b аnd wodnerful"]
    )
    np.testing.assert_allclose(noisy, clean, atol=1e-6)
    assert np.mean(np.array(predictor.predict(split.test.texts)) == split.test.labels) > 0.8


def test_the_training_step_is_traced_once(split):
    traces = []

    def counted(probe):
        traces.append(probe)
        return penalties.l2(probe)

    # In one batch, since Keras from 3.16 also traces for the first few shapes that it meets.
    settings = resolve_settings("paper", penalty=counted, lambda_=0.01, batch_size=500, **TINY)
    fit_predictor(split.train, split.validation, settings)
    assert len(traces) == 1
