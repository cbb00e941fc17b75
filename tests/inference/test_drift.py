import random

import pytest

from robust_repr.data.corpora import load_splits
from robust_repr.fitting.privacy import without_secrets
from robust_repr.inference.drift import WINDOW, DriftMonitor, WordProfile

WORD = str.maketrans("01234567", "bakotimu")
REQUESTS = "how do i {} my {}?", "why was my {1} not able to {0}?", "can you {} the {} for me"


def requests(count):
    chance = random.Random(0)
    verbs = ["cancel", "top up", "freeze", "change", "renew", "block", "check", "move", "close"]
    nouns = ["card", "account", "pin", "transfer", "loan", "limit", "wallet", "salary", "fee"]
    return [
        chance.choice(REQUESTS).format(chance.choice(verbs), chance.choice(nouns))
        for _ in range(count)
    ]


def test_other_text_is_flagged_until_familiar_text_is_back():
    [split] = load_splits("sample")
    texts = (split.train + split.validation + split.test).texts
    monitor = DriftMonitor(WordProfile.of(texts[::2]))
    monitor.add(texts[1::2])
    assert not monitor.has_drifted()
    monitor.add(requests(WINDOW))
    assert monitor.has_drifted()
    monitor.add(texts[::2] * 5)
    assert not monitor.has_drifted()


def test_a_few_texts_or_a_model_without_a_profile_raise_no_alarm():
    for profile, count in ((WordProfile.of(["a fine film"] * 500), 20), (WordProfile(), WINDOW)):
        monitor = DriftMonitor(profile)
        monitor.add(requests(count))
        assert not monitor.has_drifted()


def test_the_profile_has_only_words_that_several_texts_share():
    assert WordProfile.of(["my secret plan", "my card", "my pin"]).words == ("my",)


def drifts(profile, texts):
    monitor = DriftMonitor(profile)
    monitor.add(texts)
    return monitor.has_drifted()


@pytest.fixture(scope="module")
def reviews():
    [split] = load_splits("sample")
    return (split.train + split.validation + split.test).texts


def test_links_in_the_training_texts_are_no_drift(reviews):
    linked = [f"{text} https://shop.example/help/page/{i}" for i, text in enumerate(reviews)]
    assert not drifts(WordProfile.of(map(without_secrets, linked)), linked)

    plain = WordProfile.of(reviews)
    stored_earlier = WordProfile(("https", *plain.words), (len(reviews), *plain.counts))
    assert not drifts(stored_earlier, linked) and drifts(stored_earlier, requests(WINDOW))


@pytest.mark.parametrize("slot", [lambda i: 10_000 + i, lambda i: f"{i:o}".translate(WORD)])
def test_a_template_in_the_training_texts_is_no_drift(reviews, slot):
    texts = reviews + [f"Your parcel {slot(i)} is on its way to you today" for i in range(3600)]
    profile = WordProfile.of(texts)
    assert not drifts(profile, texts)
    assert not drifts(profile, random.Random(0).sample(texts, len(texts)))


@pytest.mark.parametrize("words", [["pizza"], ["taxi", "rain", "jazz"]])
def test_one_word_lines_are_drift(reviews, words):
    assert drifts(WordProfile.of(reviews), words * 2000)
    assert not drifts(WordProfile.of(words * 5 + ["bus", "sun", "rock"]), words * 2000)
