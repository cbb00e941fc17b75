import re
import string
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from robust_repr import TextClassifier
from robust_repr.auditing.audited import answer_keys_of
from robust_repr.data.tokens import RESERVED, Encoder
from robust_repr.inference.predictor import Predictor
from robust_repr.inference.tasks import SingleLabel
from robust_repr.noise import searches
from robust_repr.noise.attacks import ATTACKS, Budget, count_typos, run_attack
from robust_repr.noise.typos import inner_typos, misspell_inside


def brute_force(text):
    """Every text one inner edit away, found without the code under test."""
    found = set()
    for word in re.finditer(r"[^\W\d_]{4,}", text):
        first, last = word.start() + 1, word.end() - 1
        for i in range(first, last + 1):
            found |= {text[:i] + letter + text[i:] for letter in string.ascii_lowercase}
        for i in range(first, last):
            found |= {text[:i] + letter + text[i + 1 :] for letter in ["", *string.ascii_lowercase]}
        for i in range(first, last - 1):
            found.add(text[:i] + text[i + 1] + text[i] + text[i + 2 :])
    return found - {text}


def attacked(predict, texts, answer_keys=None):
    """Which texts survive, and what the model was asked. Flips must be real."""
    asked = []

    def judge(batch, truths):
        asked.extend(batch)
        predictions = np.asarray(predict(batch))
        return predictions, np.where(predictions == truths, 1.0, -1.0)

    truths = list(predict(texts))
    results = run_attack("every_typo", judge, texts, truths, Budget(queries=1), 0, answer_keys)
    for text, truth, [step] in zip(texts, truths, results, strict=True):
        if step.prediction != truth:
            assert step.text in brute_force(text)
            assert predict([step.text])[0] == step.prediction
    return [step.prediction == truth for truth, [step] in zip(truths, results, strict=True)], asked


def survivors(predict, texts):
    return [len(set(predict([text, *brute_force(text)]))) == 1 for text in texts]


@given(word=st.text("aabZé", min_size=4, max_size=7), bits=st.integers(0, 2**53))
def test_each_typo_is_made_once_and_counted(word, bits):
    assert sorted(inner_typos(word)) == sorted(brute_force(word))
    assert count_typos([f"({word}) is", word]) == 2 * len(brute_force(word))
    assert misspell_inside("good", bits) in set(inner_typos("good"))


def test_it_equals_brute_force_for_a_plain_function(monkeypatch):
    monkeypatch.setattr(searches, "TYPOS_AT_ONCE", 70)

    def predict(texts):
        return [int(zlib.crc32(text.encode()) % 400 == 0) for text in texts]

    texts = [f"a well-made film, no. {number}" for number in range(12)] + ["", "a b c", "café"]
    survived, asked = attacked(predict, texts)
    assert survived == survivors(predict, texts)
    assert set(survived[:12]) == {True, False}
    assert len(asked) < count_typos(texts)


def test_a_text_that_survives_was_tried_with_every_typo():
    text = "Don't miss the well-made café!"
    _, asked = attacked(lambda texts: [0] * len(texts), [text])
    assert sorted(asked) == sorted(brute_force(text))
    assert "every_typo" not in ATTACKS


def test_a_reading_that_depends_on_a_neighbour_is_not_missed():
    words = [*RESERVED, "wonderful", "won"]
    tokenizer = Encoder(words, recover_words=True, rarity=[0, 0, 50, 50], trained=4)

    def predict(texts):
        return [int(words.index("wonderful") in row) for row in tokenizer.padded(texts)]

    # Alone, "derful" is as unknown as the other typos of "derfal". After "won" it is half a word.
    keys = answer_keys_of(Predictor(tokenizer, None, SingleLabel([0, 1]), "cnn", {}, None))
    assert attacked(predict, ["derfal", "won derfal"], keys)[0] == [True, False]


@pytest.mark.parametrize(
    ("reading", "saving"),
    [
        ({"readings": False, "recover_words": False}, 20),
        ({"readings": True}, 2),
    ],
)
@pytest.mark.slow
def test_it_equals_brute_force_for_our_model_with_fewer_queries(reading, saving):
    good, bad = ["good", "fine", "warm"], ["fool", "fake", "worm"]
    train = [f"{a} {b} film" for words in (good, bad) for a in words for b in words]
    labels = [0] * 9 + [1] * 9
    settings = {"vectors": "none", "dimension": 8, "filters": 4, "epochs": 2}
    model = TextClassifier(**reading, **settings).fit(train * 3, labels * 3)
    texts = [*train[::2], *good, *bad, "good fake", "worm fine", "fi lm warm"]

    survived, asked = attacked(model.predict, texts, answer_keys_of(model))
    assert survived == survivors(model.predict, texts)
    assert set(survived) == {True, False}
    assert len(asked) < count_typos(texts) / saving
