import random

from robust_repr.data.corpora import load_splits
from robust_repr.inference.drift import WINDOW, DriftMonitor, WordProfile

REQUESTS = "how do i {} my {}?", "why was my {1} not able to {0}?", "can you {} the {} for me"


def requests(count):
    chance = random.Random(0)
    verbs, nouns = ["cancel", "top up", "freeze", "change"], ["card", "account", "pin", "transfer"]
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
