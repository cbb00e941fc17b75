"""The penalty `worst_case` on text."""

import numpy as np
import pytest

from robust_repr import TextClassifier, audit
from robust_repr.data.corpora import load_splits
from robust_repr.data.examples import Examples
from robust_repr.data.tokens import MASK
from robust_repr.errors import InputError
from robust_repr.fitting.neighbours import neighbours_under
from robust_repr.fitting.vocabulary import build_vocabulary
from robust_repr.recipes import resolve_settings

TEXTS = ["a good god", "gold is good", "the film"]


@pytest.mark.parametrize(
    ("recipe", "noise", "expected"),
    [
        ("paper", "mask", {MASK}),
        ("paper", "typo", {MASK, "god", "gold"}),
        ("robust", "typo", {MASK, "god", "gold"}),
    ],
)
def test_a_words_neighbours_are_what_the_noise_makes_of_it(recipe, noise, expected):
    settings = resolve_settings(recipe, vectors="none", dimension=2)
    tokenizer = build_vocabulary(Examples(TEXTS, [], [], is_public=True), settings, None).tokenizer
    rows, weights = neighbours_under(noise, tokenizer, tokenizer.encode(TEXTS)[0])
    good, short = map(tokenizer.words.index, ("good", "is"))
    assert {tokenizer.words[row] for row in rows[good].ravel() if row >= 0} - {"good"} == expected
    np.testing.assert_allclose(weights.sum(axis=2)[rows[:, :, 0] >= 0], 1, atol=1e-6)
    assert (rows[short] >= 0).any() == (noise == "mask") and (rows[0] < 0).all()


def test_the_penalty_acts_on_the_word_vectors_and_needs_a_model_that_trains():
    assert resolve_settings(penalty="worst_case").penalty_layer == "embedding"
    assert resolve_settings("hardened", penalty="l2").penalty_layer == "h"
    with pytest.raises(InputError, match="penalty_layer of worst_case"):
        resolve_settings("hardened", penalty_layer="h")
    with pytest.raises(InputError, match="which the encoder cannot have"):
        resolve_settings("hardened", model="encoder")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("recipe", "model"), [("paper", "cnn"), ("paper", "bilstm"), ("hardened", "cnn")]
)
def test_a_model_trains_under_it_and_says_against_what(recipe, model, caplog, tmp_path):
    [split] = load_splits("sample")
    tiny = {
        "vectors": "none",
        "teacher": "auto" if recipe == "hardened" else "none",
        "dimension": 16,
        "filters": 8,
        "learning_rate": 0.02,
    }
    classifier = TextClassifier(
        recipe, model=model, penalty="worst_case", lambda_=1, epochs=6, **tiny
    )
    with caplog.at_level("INFO", "robust_repr"):
        classifier.fit(split.train.texts, split.train.labels).save(tmp_path / "model.keras")
    assert ("any one typo" if recipe == "hardened" else "masking of any one word") in caplog.text
    assert ("no teacher" in caplog.text) == (recipe == "hardened")  # Its rival has no penalty.
    assert all(epoch["penalty"] > epoch["task_loss"] for epoch in classifier.history_)
    loaded = TextClassifier.load(tmp_path / "model.keras")
    report = audit(loaded, split.test.texts, split.test.labels, noises=[], attacks=["worst_typo"])
    assert report.table["accuracy"][0] > 70
    assert ("hardening" in report.origins["model"].lacks) == (recipe == "paper")
