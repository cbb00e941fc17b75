"""Finds the words that some strings may be misspellings of."""

from collections.abc import Iterable, Iterator

import numpy as np

from robust_repr.text.lexicon import BY_SOUND, Lexicon, search_keys
from robust_repr.text.slips import Slips

_CANDIDATES = 24  # From each lexicon, so many of the nearest words get their exact cost.


def candidates(
    lexicons: Iterable[tuple[Lexicon, float]],
    slips: Slips,
    letters: np.ndarray,
    depth: int,
    limits: np.ndarray,
    margin: float,
) -> Iterator[tuple[int, str, float]]:
    """Rows of `letters`, with words near them and the costs of those words and their slips.

    Args:
        lexicons: Where to search, in turn, and what to add to the costs of each one's words.
        slips: The costs of misspellings.
        letters: The letter matrix of some strings of one length.
        depth: How many slips away to search.
        limits: For each string, the cost above which a word is of no interest.
        margin: Nor is one that costs this much more than the cheapest so far.
    """
    keys, depths = search_keys(letters, depth)
    limits = limits.copy()
    for lexicon, shift in lexicons:
        rows, words = _shortlist(lexicon, keys, depths, limits - shift)
        if len(rows):
            meant = lexicon.letters[words, : lexicon.lengths[words].max()]
            costs = lexicon.word_costs[words] + shift + slips.costs(letters[rows], meant)
            differs = (lexicon.lengths[words] != letters.shape[1]) | (
                lexicon.letters[words, : letters.shape[1]] != letters[rows]
            ).any(axis=1)
            np.minimum.at(limits, rows[differs], costs[differs] + margin)
            close = differs & (costs <= limits[rows])
            names = map(lexicon.words.__getitem__, words[close].tolist())
            yield from zip(rows[close].tolist(), names, costs[close].tolist(), strict=True)


def _shortlist(
    lexicon: Lexicon, keys: np.ndarray, depths: np.ndarray, limits: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a string's row and a word, chosen by a rough and low estimate of their cost."""
    rows, words, extra, missing = lexicon.near(keys, depths)
    slips = 3.5 * np.maximum(extra, missing) + 1.5 * np.minimum(extra, missing)
    rough = lexicon.word_costs[words] + np.where(extra == BY_SOUND, 6.0, slips)
    possible = rough - 0.5 < limits[rows]
    # One integer holds a row, a word and a cost, so that a plain sort orders them.
    packed = rows << 36 | words << 12 | (10 * rough).astype(int).clip(0, 4095)
    packed = np.sort(packed[possible])
    packed = packed[np.diff(packed >> 12, prepend=-1) > 0]  # Each pair once, at its cheapest.
    packed = np.sort(packed >> 36 << 36 | (packed & 4095) << 24 | packed >> 12 & 0xFFFFFF)
    rows = packed >> 36
    among_best = np.arange(len(rows)) - np.searchsorted(rows, rows) < _CANDIDATES
    return rows[among_best], packed[among_best] & 0xFFFFFF
