"""Fits the costs of misspellings, `robust_repr/fitting/error_model.json`, on codespell's pairs.

    ROBUST_REPR_DATA=folder NLTK_DATA=folder python -m experiments.reading.error_model

Pairs that toefl_spell has are left out, because it is the test. So are the misspellings of one
word in ten, on which the fit is checked. Examples of rare but correct words come from NLTK's
WordNet, Gutenberg and State of the Union corpora.
"""

import functools
import json
import math
import os
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import wordfreq
from scipy.optimize import minimize
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression

import robust_repr
from experiments.common.datasets import toefl_pairs
from robust_repr.fitting.languages import word_list
from robust_repr.noise.misspellings import public_list
from robust_repr.noise.typos import misspell, misspell_inside
from robust_repr.text.lexicon import TRUSTED, Lexicon
from robust_repr.text.spelling import search, strings
from robust_repr.text.spelling.candidates import DOUBT
from robust_repr.text.spelling.keys import LONGEST_WORD
from robust_repr.text.spelling.scratch import Scratch
from robust_repr.text.spelling.tables import (
    EDITS,
    EVIDENCE,
    FEATURES,
    KINDS,
    OTHER,
    REPEAT,
    START,
    Tables,
    code_points,
)
from robust_repr.text.spelling.words import is_correct, misspelling_odds

OUTPUT = Path(robust_repr.__file__).parent / "fitting" / "error_model.json"
ATTESTED = 8.0  # The weight of a misspelling that is common enough for wordfreq to have met it.
RANDOM_SHARE = 0.25  # Of typos, the share that is taken to favour no letter.
RANKED_PAIRS, RANDOM_PAIRS = 12_000, 2000

Pair = tuple[str, str]  # A misspelling and its correction.
Edit = tuple[str, int, int]  # Its name, and its row and column in that table.


def codespell_pairs() -> tuple[list[Pair], list[Pair]]:
    """Return the pairs to fit on, and the pairs to check the fit on."""
    tested, words = set(toefl_pairs()), set(word_list(("en",)).costs)
    parts: tuple[list[Pair], list[Pair]] = [], []
    corrections = Counter(wrong for wrongs in public_list().values() for wrong in wrongs)
    for right, wrongs in public_list().items():
        for wrong in (wrong for wrong in wrongs if corrections[wrong] == 1):
            plain = wrong.isascii() and wrong.isalpha() and 2 < len(wrong) <= LONGEST_WORD
            if plain and right in words and right.isascii() and (wrong, right) not in tested:
                parts[zlib.crc32(right.encode()) % 10 == 0].append((wrong, right))
    return parts


def weight_of(wrong: str) -> float:
    """Return how much a pair counts. Most of codespell's were made once, by one programmer."""
    return ATTESTED if wrong in wordfreq.get_frequency_dict("en") else 1.0


def before(word: str, i: int) -> int:
    """Return the row, in the tables `drop` and `add`, of a word's letter."""
    return START if i == 0 else REPEAT if word[i - 1] == word[i] else KINDS.index(word[i - 1])


def fewest_edits(wrong: str, right: str) -> tuple[Edit, ...]:
    """Return the fewest edits from `right` to `wrong`, matching letters as early as possible."""

    @functools.cache
    def rest(i: int, j: int) -> tuple[Edit, ...]:
        written, meant = wrong[i : i + 2], right[j : j + 2]
        if written[:1] == meant[:1]:
            return rest(i + 1, j + 1) if written else ()
        ways = []
        if len(meant) == 2 and written == meant[::-1]:
            ways.append((("swap", *map(KINDS.index, meant)), *rest(i + 2, j + 2)))
        if meant:
            ways.append((("drop", before(right, j), KINDS.index(meant[0])), *rest(i, j + 1)))
        if written:
            ways.append((("add", before(wrong, i), KINDS.index(written[0])), *rest(i + 1, j)))
        if written and meant:
            edit = ("replace", KINDS.index(meant[0]), KINDS.index(written[0]))
            ways.append((edit, *rest(i + 1, j + 1)))
        return min(ways, key=len)

    return rest(0, 0)


def edit_costs(pairs: Iterable[Pair]) -> dict[str, list[list[int]]]:
    """Return −10 ln of how often each edit is made, out of the times that it could have been."""
    size = len(KINDS)
    made = {edit: np.zeros((size, size)) for edit in EDITS}
    chances = {edit: np.zeros((size, size)) for edit in EDITS}
    for wrong, right in pairs:
        weight, kinds = weight_of(wrong), [KINDS.index(letter) for letter in right]
        for edit, row, column in fewest_edits(wrong, right):
            made[edit][row, column] += weight
        chances["add"][START, 0] += weight
        for i, kind in enumerate(kinds):
            chances["drop"][before(right, i), kind] += weight
            chances["add"][kind, 0] += weight
            if i:
                chances["swap"][kinds[i - 1], kind] += weight
    letters = chances["add"][:, 0].copy()
    chances["replace"][:] = chances["add"][:] = letters[:, None]
    chances["add"][REPEAT] = letters

    costs = {}
    for edit in EDITS:
        # A random typo is one of four kinds, at one of eight places, with one of 26 letters.
        at_random = np.full((size, size), 1 / 32 / (26 if edit in ("replace", "add") else 1))
        if edit == "add":
            at_random[REPEAT] = 1 / 32
        by_people = (made[edit] + 100 * at_random) / (chances[edit] + 100)
        by_people[OTHER] = at_random[OTHER]
        rates = (1 - RANDOM_SHARE) * by_people + RANDOM_SHARE * at_random
        costs[edit] = np.rint(-10 * np.log(rates)).astype(int).tolist()
    return costs


@dataclass(frozen=True)
class Candidate:
    """A word that a string may stand for, with what the reader's own kernels make of the two."""

    word: str
    prior: float
    typo: float
    features: list[float]
    evidence: list[float]


def searcher(weights: dict[str, Any]) -> Callable[[str], list[Candidate]]:
    """Return a function that gives the candidates of a string in English, the cheapest first."""
    listed = word_list(("en",))
    tables = Tables(Lexicon(weights, general=listed.groups, vouched=listed.vouched))
    view, scratch, ranked = tables.view(), Scratch().view(), list(listed.costs)

    def candidates(text: str) -> list[Candidate]:
        letters, found = code_points(text).data, []
        written = strings.string_in(view, letters, 0, len(text), int(tables.ids([text])[0]))
        if not search.start_search(view, scratch.search, written, 2):
            return []
        for i in range(search.fill_shortlist(view, scratch.search, 0, view.ranks, 99.0)):
            rank = search.shortlisted(scratch.search, i)
            if ranked[rank] != text:
                typo = search.typo_cost(view, scratch.search, rank, math.inf)
                meant = search.ranked_word(view, rank)
                misspelling_odds(view, scratch, written, meant, typo)
                prior = view.ranked_cost[rank] + DOUBT * (not is_correct(view, meant.id))
                features, evidence = list(scratch.search.features), list(scratch.evidence)
                found.append(Candidate(ranked[rank], prior, typo, features, evidence))
        return sorted(found, key=lambda each: each.prior + each.typo)

    return candidates


def feature_weights(pairs: list[Pair], weights: dict[str, Any]) -> dict[str, float]:
    """Return the weights that make the right word likeliest among a typo's candidates."""
    candidates, cases = searcher(weights), []
    for wrong, right in pairs:
        near = sorted(candidates(wrong), key=lambda each: each.word != right)
        if len(near) > 1 and near[0].word == right:
            cases.append((wrong, near))
    width = max(len(near) for _, near in cases)
    features = np.zeros((len(cases), width, len(FEATURES)))
    priors = np.full((len(cases), width), 1e3)
    for i, (_, near) in enumerate(cases):
        features[i, : len(near)] = [each.features for each in near]
        priors[i, : len(near)] = [each.prior for each in near]
    # A list has each word once, but text has common words more often.
    counts = np.array([weight_of(wrong) for wrong, _ in cases]) * np.exp(-priors[:, 0] / 2)

    def loss(values: np.ndarray) -> float:
        costs = priors + features @ values
        return float(np.average(costs[:, 0] + logsumexp(-costs, axis=1), weights=counts))

    best = minimize(loss, [weights["features"][name] for name in FEATURES], method="L-BFGS-B")
    # A ranking cannot tell the constant. It keeps the mean cost that the edits alone give.
    values, right = best.x, np.average(features[:, 0], axis=0, weights=counts)
    values[FEATURES.index("constant")] += right[FEATURES.index("edits")] - right @ values
    return dict(zip(FEATURES, values.round(2).tolist(), strict=True))


def random_pairs() -> list[Pair]:
    """Return words of any frequency with one or two random typos, to be ranked as well."""
    rng, listed = Random(0), word_list(("en",)).costs
    words = [word for word in list(listed)[:20_000] if word.isascii() and word.isalpha()]
    pairs = []
    for right in rng.sample([word for word in words if len(word) > 3], RANDOM_PAIRS):
        wrong = right
        for _ in range(rng.choice((1, 1, 2))):
            wrong = rng.choice((misspell, misspell_inside))(wrong, rng.getrandbits(60))
        if wrong not in listed:
            pairs.append((wrong, right))
    return pairs


def correct_words() -> set[str]:
    """Return the lower-case words of some edited texts, less any that codespell would correct."""
    corpora, words = Path(os.environ["NLTK_DATA"], "corpora"), set()
    for pattern in ("wordnet/data.*", "gutenberg/[ac]*.txt", "state_union/*.txt"):
        for path in corpora.glob(pattern):
            words.update(re.findall(r"\b[a-z]+\b", path.read_text(encoding="latin-1")))
    return words.difference(*public_list().values())


def listed_weights(pairs: list[Pair], weights: dict[str, Any]) -> dict[str, float]:
    """Return the weights of a logistic regression on whether a rare listed word is a typo."""
    candidates, wrong = searcher(weights), dict(pairs)
    listed, judged = word_list(("en",)).costs, correct_words() | wrong.keys()
    rows, answers, counts = [], [], []
    for word in (word for word, cost in listed.items() if cost >= TRUSTED and word in judged):
        for best in candidates(word)[:1]:
            if best.prior + best.typo < listed[word] + 5:
                rows.append(best.evidence)
                answers.append(word in wrong)
                counts.append(np.exp(14 - listed[word]))
    model = LogisticRegression(C=100, fit_intercept=False, solver="newton-cholesky")
    fitted = model.fit(rows, answers, counts).coef_[0]
    return dict(zip(EVIDENCE, fitted.round(2).tolist(), strict=True))


def ranked_first(pairs: list[Pair], weights: dict[str, Any]) -> float:
    """Return the share of misspellings whose cheapest candidate is the right word."""
    candidates = searcher(weights)
    hits = [[each.word for each in candidates(wrong)[:1]] == [right] for wrong, right in pairs]
    return float(np.mean(hits))


def main() -> None:
    fitting, checking = codespell_pairs()
    weights: dict[str, Any] = edit_costs(fitting)
    weights["features"] = {name: float(name == "edits") for name in FEATURES}
    weights["listed"] = dict.fromkeys(EVIDENCE, 0.0)
    print(f"Edits alone rank {ranked_first(checking, weights):.1%} of unseen pairs first.")
    sample = np.random.default_rng(0).permutation(len(fitting))[:RANKED_PAIRS]
    weights["features"] = feature_weights([fitting[i] for i in sample] + random_pairs(), weights)
    print(f"With {weights['features']}: {ranked_first(checking, weights):.1%}.")
    weights["listed"] = listed_weights(fitting + checking, weights)
    print(f"A listed word is a misspelling by {weights['listed']}.")
    text = json.dumps(weights, separators=(",", ":")).replace("],", "],\n")
    OUTPUT.write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
