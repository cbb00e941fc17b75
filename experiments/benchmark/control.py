"""Measures what rules and corrections change, and what rules and selection cost in speed.

    python -m experiments.benchmark.control

The last case is a timing, for which the machine should be idle.
"""

import functools
import random
import time

import numpy as np

from experiments.benchmark import models
from experiments.common import datasets, resumable
from robust_repr.data.rules_file import Rule
from robust_repr.fitting.vocabulary import common_words
from robust_repr.inference.predictor import Predictor
from robust_repr.text.compiling import expect_large_job

Figures = dict[str, float]

# A model wrote the three sets from Curekart's training rows, without seeing its test texts.
KEYWORD_RULES = [
    Rule("pincode", None, "CHECK_PINCODE"),
    Rule("pin code", None, "CHECK_PINCODE"),
    Rule("expiry", None, "EXPIRY_DATE"),
    Rule("seller", None, "FRANCHISE"),
    Rule("refund", None, "REFUNDS_RETURNS_REPLACEMENTS"),
    Rule("invoice", None, "PAYMENT_AND_BILL"),
    Rule("referral", None, "REFER_EARN"),
    Rule("side effect", None, "SIDE_EFFECT"),
    Rule("cash on delivery", None, "ORDER_TAKING"),
    Rule("cod", "cash on delivery", "ORDER_TAKING"),
]
# Each is from a row that cross-validation gets wrong, and agrees with every training row.
MISTAKE_RULES = [
    Rule("franchise", None, "FRANCHISE"),
    Rule("dealership", None, "FRANCHISE"),
    Rule("cart", None, "PORTAL_ISSUE"),
    Rule("sign up", None, "SIGN_UP"),
    Rule("fake", None, "ORIGINAL_PRODUCT"),
    Rule("fraud", None, "CHAT_WITH_AGENT"),
    Rule("delay", None, "DELAY_IN_PARCEL"),
    Rule("late", None, "DELAY_IN_PARCEL"),
    Rule("pay online", None, "MODES_OF_PAYMENTS"),
    Rule("out of india", None, "INTERNATIONAL_SHIPPING"),
]
# These are the shop's words for products and goals. Each agrees with every training row.
_PRODUCTS = "gainer", "multivitamins", "pre workout", "protein powder", "best whey", "supplements"
_GOALS = "biceps", "muscles", "hair", "height"
PRODUCT_RULES = [Rule(phrase, None, "RECOMMEND_PRODUCT") for phrase in _PRODUCTS + _GOALS]


def rules(table: list[Rule], seed: int) -> Figures:
    """Compare a model of Curekart with and without ten rules."""
    plain, test = models.trained("curekart", seed).predictor_, datasets.load("curekart").test
    ruled = plain.edited(table)
    before, after = (np.array(model.predict(test.texts)) for model in (plain, ruled))
    matches = np.array([rule is not None for rule in ruled.classify(test.texts).rules])
    return {
        "Test texts that match a rule": 100 * matches.mean(),
        "Accuracy on those, without the rules": 100 * (before == test.labels)[matches].mean(),
        "Accuracy on those, with the rules": 100 * (after == test.labels)[matches].mean(),
        "Other texts whose label changed": 100 * (before != after)[~matches].mean(),
    }


def corrections(seed: int) -> Figures:
    """Give 20 wrongly labelled test texts back as corrections, and train again."""
    split = datasets.load("banking77-10", seed)
    before = np.array(models.trained("banking77-10", seed).predictor_.predict(split.test.texts))
    given = random.Random(seed).sample(np.flatnonzero(before != split.test.labels).tolist(), 20)
    model = models.fit(split, models.DEFAULT, seed, corrections=split.test.take(given))
    was_right, is_right = (
        answers == split.test.labels
        for answers in (before, np.array(model.predict(split.test.texts)))
    )
    return {
        "Corrections that are right afterwards": 100 * is_right[given].mean(),
        "Accuracy on the other test texts, before": 100 * np.delete(was_right, given).mean(),
        "Accuracy on the other test texts, after": 100 * np.delete(is_right, given).mean(),
    }


def rates(seed: int) -> Figures:
    """Time SST's model on new tweets, in turns, with and without selection and 1,000 rules."""
    expect_large_job()
    chance, tweets = random.Random(seed), datasets.tweet_stream()
    usual, whole, base = (models.trained("sst").predictor_ for _ in range(3))
    words = chance.sample(common_words(usual.tokenizer, 20_000)[200:], 1500)
    phrases = words[:500] + [f"{a} {b}" for a, b in zip(words[500:750], words[750:], strict=False)]
    table = [Rule(phrase, None, chance.choice(usual.labels)) for phrase in phrases]
    table += [Rule(word[::2] + "q", word) for word in words[1000:1250]]
    contenders: list[Predictor] = [usual, whole.reading_whole(), base.edited(table)]
    seconds = np.zeros(3)
    for start in range(0, len(tweets), 500):
        for turn in chance.sample(range(3), 3):
            began = time.process_time()
            contenders[turn].predict(tweets[start : start + 500])
            seconds[turn] += (time.process_time() - began) * (start >= 2000)  # After a warm-up.
    return {
        "Rate with selection, as a share of that without": 100 * seconds[1] / seconds[0],
        "Rate with 1,000 rules, as a share of that without": 100 * seconds[0] / seconds[2],
    }


CASES: resumable.Cases = {
    "Curekart, ten rules for keywords": (functools.partial(rules, KEYWORD_RULES), 2),
    "Curekart, ten rules for mistakes": (functools.partial(rules, MISTAKE_RULES), 2),
    "Curekart, ten rules for products": (functools.partial(rules, PRODUCT_RULES), 2),
    "Ten-shot Banking77, 20 corrections": (corrections, 3),
    "SST's model on new tweets, one core": (rates, 5),
}

if __name__ == "__main__":
    resumable.run_cases(CASES, "control", "docs/results/control.md", __doc__)
