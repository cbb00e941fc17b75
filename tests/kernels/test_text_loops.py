"""The compiled loops that an encoder borrows, against the plain code that they replace."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from robust_repr.text.letters import letter_matrix
from robust_repr.text.slips import Slips

from robust_repr import kernels
from robust_repr.fitting.lexicon import fitted_slips
from robust_repr.kernels import splitting

PARTS = [*"ab \t\n\x1c\x85\xa0\u2003\0é好😊\ud800\udc00", "a" * 11, "b" * 22]
TEXTS = st.lists(st.lists(st.sampled_from(PARTS), max_size=12).map("".join), max_size=6)
WORDS = st.text("abcéeny'ж", min_size=1, max_size=9)


class Numbering(dict):
    def __init__(self):
        self.asked = 0

    def ask(self, chunks):
        self.asked += len(chunks)
        return np.array([self.setdefault(chunk, len(self) + 1) for chunk in chunks])


@given(st.lists(TEXTS, max_size=3))
def test_the_cache_splits_as_python_does(batches):
    cache, numbering = kernels.ChunkCache(), Numbering()
    for texts in batches * 2:
        numbers, offsets = cache.number(texts, numbering.ask)
        assert numbers.tolist() == [numbering[chunk] for text in texts for chunk in text.split()]
        assert np.diff(offsets).tolist() == [len(text.split()) for text in texts]


@pytest.mark.parametrize(("count", "all_kept"), [(1000, True), (2 << splitting._SLOT_BITS, False)])
def test_the_cache_asks_again_only_when_it_is_full(count, all_kept):
    cache, numbering = kernels.ChunkCache(), Numbering()
    texts = [" ".join(map(str, range(count)))]
    for _ in range(2):
        assert (cache.number(texts, numbering.ask)[0] == np.arange(1, count + 1)).all()
    assert (numbering.asked == count) == all_kept


@given(WORDS, st.lists(WORDS, min_size=1, max_size=5))
def test_compiled_distances_equal_numpys(written, meant):
    plain, compiled = (Slips(fitted_slips().weights) for _ in range(2))
    compiled.compiled_distances = kernels.edit_distances
    pair = letter_matrix([written] * len(meant), len(written)), letter_matrix(meant, 9)
    assert compiled.distances(*pair).tolist() == plain.distances(*pair).tolist()
