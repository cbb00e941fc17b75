import functools
import random
import re

import numpy as np
import pytest

from experiments.benchmark import surroundings
from robust_repr.noise import apply_noise, speech

REQUESTS = [f"Where is {{my}} parcel {number}?" for number in range(400)]


def phrases(text):
    """Every run of six words."""
    words = re.findall("[a-z]+", text.lower())
    return {tuple(words[i : i + 6]) for i in range(len(words) - 5)}


@pytest.mark.parametrize("name", ["signature", "quoted_reply", "politeness"])
def test_added_text_keeps_the_request_and_is_not_the_benchmarks(name):
    noisy = apply_noise(name, REQUESTS, 1.0)
    added = {message.replace(text, " ") for text, message in zip(REQUESTS, noisy, strict=True)}
    assert all(text in message for text, message in zip(REQUESTS, noisy, strict=True))
    assert len(added) > 50
    for part in surroundings.PARTS:
        theirs = [each for kind in surroundings.templates(part).values() for each in kind]
        assert not phrases(" x ".join(added)) & phrases(" y ".join(theirs))


def test_speech_drops_splits_and_replaces_words():
    rng = random.Random(0)
    heard = [speech.mishear("(Payment)", rng.getrandbits(53)) for _ in range(2000)]
    sizes = np.array([len(re.findall(r"[\w']+", each)) for each in heard])
    assert np.mean(sizes == 0) == pytest.approx(speech.DROPPED, abs=0.02)
    assert np.mean(sizes[sizes > 0] == 2) == pytest.approx(speech.SPLIT, abs=0.04)
    assert "(Payment)" not in heard
    assert all(re.fullmatch(r"(\([A-Z].*)?\)", each) for each in heard)


@pytest.mark.parametrize(
    ("word", "twin"), [("weak", "week"), ("knight", "night"), ("cart", "card")]
)
def test_a_word_is_often_heard_as_its_nearest_twin(word, twin):
    heard = [apply_noise("speech", [word], 1.0, seed)[0] for seed in range(200)]
    assert heard.count(twin) > 10


def test_speech_spares_numbers_and_other_scripts_and_adds_no_swearing():
    assert apply_noise("speech", ["42 Москва 我爱 £3.50"], 1.0) == ["42 Москва 我爱 £3.50"]
    heard = {apply_noise("speech", ["dam"], 1.0, seed)[0] for seed in range(200)}
    assert len(heard) > 5 and not heard & {"damn", ""}


def test_the_distance_between_sounds_is_a_weighted_edit_distance():
    @functools.cache
    def distance(a, b):
        if not a or not b:
            return len(a + b)
        are_close = any(a[0] in group and b[0] in group for group in speech._CONFUSABLE)
        replaced = distance(a[1:], b[1:]) + (0 if a[0] == b[0] else 0.5 if are_close else 1)
        return min(replaced, distance(a[1:], b) + 1, distance(a, b[1:]) + 1)

    words = ["cart", "guard", "a", "tracks", "start", "curb"]
    vocabulary = speech._Vocabulary(dict.fromkeys(words, 1.0))
    expected = [distance("kards", speech.sounds_of(word)) for word in words]
    assert vocabulary._distances("kards", np.arange(len(words))).tolist() == expected
