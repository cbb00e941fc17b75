import functools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from robust_repr.text.letters import letter_matrix
from robust_repr.text.slips import ACCENT, KINDS

from robust_repr.fitting.lexicon import fitted_slips
from robust_repr.noise.typos import inner_typos
from robust_repr.text.lexicon import Lexicon, grouped, search_keys

WORDS = st.text("abelst", min_size=1, max_size=7)


def cheapest_edits(written, meant, tables):
    """The definition, by recursion."""

    def price(edit, row, column):
        return tables[edit][KINDS.index(row)][KINDS.index(column)]

    def before(word, i):
        return "^" if i == 0 else "=" if word[i - 1] == word[i] else word[i - 1]

    @functools.cache
    def rest(i, j):
        ways = [0 if (i, j) == (len(written), len(meant)) else math.inf]
        if i < len(written):
            ways.append(price("add", before(written, i), written[i]) + rest(i + 1, j))
        if j < len(meant):
            ways.append(price("drop", before(meant, j), meant[j]) + rest(i, j + 1))
        if i < len(written) and j < len(meant):
            differ = written[i] != meant[j]
            ways.append(differ * price("replace", meant[j], written[i]) + rest(i + 1, j + 1))
        if j + 1 < len(meant) and written[i : i + 2] == meant[j + 1] + meant[j]:
            ways.append(price("swap", meant[j], meant[j + 1]) + rest(i + 2, j + 2))
        return min(ways)

    return rest(0, 0)


@given(WORDS, st.lists(WORDS, min_size=1, max_size=6))
def test_distances_match_their_definition(written, words):
    slips = fitted_slips()
    rows = letter_matrix([written] * len(words), len(written))
    found = slips.distances(rows, letter_matrix(words, 8))
    assert found.tolist() == [cheapest_edits(written, word, slips.weights) for word in words]


def test_an_accent_has_its_own_price():
    found = fitted_slips().distances(letter_matrix(["decu"], 4), letter_matrix(["déçu"], 4))
    assert found.tolist() == [2 * ACCENT]


def test_a_word_is_found_from_two_slips_away_and_by_sound():
    lexicon = Lexicon(grouped({"photograph": 9.0, "terrible": 9.5}), searched=2, deep=2)
    once = list(inner_typos("terrible"))[::40]
    twice = [typo for word in once for typo in list(inner_typos(word))[::40]]
    for written, meant in [*((typo, "terrible") for typo in twice), ("fotogruf", "photograph")]:
        words = lexicon.near(*search_keys(letter_matrix([written], len(written)), 2))[1]
        assert meant in {lexicon.words[word] for word in words}, written


def test_word_like_strings_are_cheaper_to_spell(english):
    lexicon = english.reader.speller.general
    costs = lexicon.spelling_costs(["blanding", "xqzjvkwp", "blanding"])
    assert costs[0] == costs[2] == pytest.approx(lexicon.spelling_costs(["blanding"])[0])
    assert costs[1] > 2 * costs[0]
