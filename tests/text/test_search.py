import functools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from robust_repr.fitting.lexicon import error_model
from robust_repr.noise.typos import inner_typos
from robust_repr.text.lexicon import Lexicon, grouped
from robust_repr.text.spelling import search, strings
from robust_repr.text.spelling.tables import KINDS, Tables

WORDS = st.text("abelst", min_size=1, max_size=7)


def cheapest_edits(written, meant, tables):
    """The definition, by recursion."""

    def cost(edit, row, column):
        return tables[edit][KINDS.index(row)][KINDS.index(column)]

    def before(word, i):
        return "^" if i == 0 else "=" if word[i - 1] == word[i] else word[i - 1]

    @functools.cache
    def rest(i, j):
        ways = [0 if (i, j) == (len(written), len(meant)) else math.inf]
        if i < len(written):
            ways.append(cost("add", before(written, i), written[i]) + rest(i + 1, j))
        if j < len(meant):
            ways.append(cost("drop", before(meant, j), meant[j]) + rest(i, j + 1))
        if i < len(written) and j < len(meant):
            differ = written[i] != meant[j]
            ways.append(differ * cost("replace", meant[j], written[i]) + rest(i + 1, j + 1))
        if j + 1 < len(meant) and written[i : i + 2] == meant[j + 1] + meant[j]:
            ways.append(cost("swap", meant[j], meant[j + 1]) + rest(i + 2, j + 2))
        return min(ways)

    return rest(0, 0)


class Kernels:
    """The uncompiled kernels of the search, over some words."""

    def __init__(self, *words):
        self.words = words
        costs = {word: 5 + rank / 10 for rank, word in enumerate(words)}
        self.t = Tables(Lexicon(error_model(), general=grouped(costs))).view()
        self.w = strings.Workspace().view()

    def string(self, text):
        self.w.top = 0
        start = strings.begin(self.w)
        for letter in text:
            strings.push(self.w, ord(letter))
        return strings.finish(self.t, self.w, start)

    def near(self, written):
        keys = search.start_search(self.t, self.w, self.string(written), 2)
        count = search.shortlist(self.t, self.w, keys, 0, self.t.ranks, 99.0)
        return {self.words[search.shortlisted(self.w, i)] for i in range(count)}

    def distance(self, written, meant):
        pairs = (self.w.written, written, search.ADD), (self.w.meant, meant, search.DROP)
        for spelling, text, edit in pairs:
            for i, letter in enumerate(text):
                spelling.letters[i] = ord(letter)
            search.describe(self.t, spelling, len(text), edit)
        return search.edit_distance(self.t, self.w, len(written), len(meant))


@pytest.fixture(scope="module")
def kernels():
    return Kernels("photograph", "terrible", "déçu")


@given(WORDS, WORDS)
def test_distances_match_their_definition(kernels, written, meant):
    assert kernels.distance(written, meant) == cheapest_edits(written, meant, error_model())


def test_an_accent_has_its_own_cost(kernels):
    assert kernels.distance("decu", "déçu") == 2 * search.ACCENT


def test_a_word_is_found_from_two_typos_away_and_by_sound(kernels):
    once = list(inner_typos("terrible"))[::40]
    twice = [typo for word in once for typo in list(inner_typos(word))[::40]]
    for written, meant in [*((typo, "terrible") for typo in twice), ("fotogruf", "photograph")]:
        assert meant in kernels.near(written), written


def test_word_like_strings_are_cheaper_to_spell(english, kernels):
    tables = english.reader.tables.view()
    likely, odd = (
        search.oddness(tables, kernels.w, kernels.string(s)) for s in ("blanding", "xqzjvkwp")
    )
    assert odd > 2 * likely
