import functools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from robust_repr.fitting.lexicon import error_model
from robust_repr.noise.typos import inner_typos
from robust_repr.text.lexicon import Lexicon, grouped
from robust_repr.text.spelling import search, strings
from robust_repr.text.spelling.scratch import Scratch
from robust_repr.text.spelling.tables import KINDS, UNLISTED, Tables, code_points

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
        self.owner = Tables(Lexicon(error_model(), general=grouped(costs)))
        self.tables, self.scratch = self.owner.view(), Scratch().view()
        self.search = self.scratch.search

    def string(self, text):
        return strings.String(code_points(text).data, self.tables.classes, 0, len(text), UNLISTED)

    def near(self, written):
        search.start_search(self.tables, self.search, self.string(written), 2)
        count = search.fill_shortlist(self.tables, self.search, 0, self.tables.ranks, 99.0)
        return {self.words[search.shortlisted(self.search, i)] for i in range(count)}

    def distance(self, written, meant, limit=search.FAR):
        search.describe(self.tables, self.search.written, self.string(written), search.ADD)
        search.describe(self.tables, self.search.meant, self.string(meant), search.DROP)
        return search.edit_distance(self.tables, self.search, limit)


@pytest.fixture(scope="module")
def kernels():
    return Kernels("photograph", "terrible", "déçu")


@given(WORDS, WORDS)
def test_distances_match_their_definition(kernels, written, meant):
    expected = cheapest_edits(written, meant, error_model())
    assert (
        kernels.distance(written, meant) == kernels.distance(written, meant, expected) == expected
    )


def test_an_accent_has_its_own_cost(kernels):
    assert kernels.distance("decu", "déçu") == 2 * search.ACCENT


def test_a_word_is_found_from_two_typos_away_and_by_sound(kernels):
    once = list(inner_typos("terrible"))[::40]
    twice = [typo for word in once for typo in list(inner_typos(word))[::40]]
    for written, meant in [*((typo, "terrible") for typo in twice), ("fotogruf", "photograph")]:
        assert meant in kernels.near(written), written


@given(st.text("abeilrt", min_size=3, max_size=9))
def test_a_limit_never_hides_a_typo_that_meets_it(kernels, written):
    search.start_search(kernels.tables, kernels.search, kernels.string(written), 2)
    cost = search.typo_cost(kernels.tables, kernels.search, 1, math.inf)
    assert search.typo_cost(kernels.tables, kernels.search, 1, cost) == cost < math.inf


def test_word_like_strings_are_cheaper_to_spell(english, kernels):
    tables = english.reader.tables.view()
    likely, odd = (
        search.oddness(tables, kernels.scratch, kernels.string(s)) for s in ("blanding", "xqzjvkwp")
    )
    assert odd > 2 * likely
