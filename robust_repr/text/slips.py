"""How likely a word is to be written as some other string: the channel of a noisy-channel model.

The cost of a misspelling is a weighted sum of a few features. The chief one is an edit distance
in which each edit has its own price (Kernighan, Church and Gale, 1990).
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from robust_repr.text.letters import base_letters
from robust_repr.text.lexicon import sound_keys

# Tables of prices have a row and a column for each of these kinds of letter.
KINDS = "^abcdefghijklmnopqrstuvwxyz'?="
START, OTHER, REPEAT = map(KINDS.index, "^?=")  # `=`: the letter before is this same letter.
EDITS = ("replace", "drop", "add", "swap")
FEATURES = (
    "edits", "further_edits", "first_letter", "last_letter", "sound", "consonants", "letter_set",
    "same_start", "length", "shortening", "constant",
)  # fmt: skip
_ONE_EDIT = 7.0  # About the most that one slip costs.
_START = 4
_VOWELS = np.uint32(sum(1 << KINDS.index(letter) for letter in "aeiouy"))
ACCENT = 8  # The price, in tenths of a nat, of a letter that is right but for its accent.


class Slips:
    """The costs of misspellings.

    Args:
        weights: Under `features`, a weight for each of `FEATURES`. Under each of `EDITS`, a table
            of prices in tenths of a nat: `replace[meant, written]`, `drop[before, meant]`,
            `add[before, written]` and `swap[first meant, second meant]`. Under `listed`,
            the speller's weight for each of `listed.EVIDENCE`.

    Attributes:
        compiled_distances: If set, as to `kernels.edit_distances`, it does the work of `distances`.
    """

    def __init__(self, weights: dict[str, Any]) -> None:
        self.weights = weights
        self._features = [float(weights["features"][name]) for name in FEATURES]
        tables = [weights[edit] for edit in EDITS]
        self._prices = np.array(tables, np.int16).reshape(len(EDITS), len(KINDS) ** 2)
        self._replace, self._drop, self._add, self._swap = self._prices
        self.compiled_distances: Callable[..., np.ndarray] | None = None

    def costs(self, written: np.ndarray, meant: np.ndarray) -> np.ndarray:
        """The cost, in nats, of writing each row of `meant` as that row of `written`.

        Both are letter matrices. Only `meant` may have padding.
        """
        features = zip(self._features, self.features(written, meant), strict=True)
        return np.sum([weight * feature for weight, feature in features], axis=0)

    def features(self, written: np.ndarray, meant: np.ndarray) -> list[np.ndarray]:
        """Each of `FEATURES` for each pair of rows, as in `costs`."""
        lengths = np.count_nonzero(meant, axis=1)
        bare_written, bare_meant = base_letters().take(written), base_letters().take(meant)
        distances = self.distances(written, meant) / 10
        sets = _letter_sets(bare_written), _letter_sets(bare_meant)
        shared = min(written.shape[1], meant.shape[1], _START)
        same_start = np.logical_and.accumulate(
            bare_written[:, :shared] == bare_meant[:, :shared], 1
        )
        return [
            distances,
            np.maximum(distances - _ONE_EDIT, 0),
            bare_written[:, 0] != bare_meant[:, 0],
            bare_written[:, -1] != bare_meant[np.arange(len(meant)), lengths - 1],
            sound_keys(bare_written) != sound_keys(bare_meant),
            np.bitwise_count((sets[0] ^ sets[1]) & ~_VOWELS),
            np.bitwise_count(sets[0] ^ sets[1]),
            same_start.sum(axis=1),
            np.log(lengths / 8),
            lengths > written.shape[1],
            np.ones(len(lengths)),
        ]

    def distances(self, written: np.ndarray, meant: np.ndarray) -> np.ndarray:
        """The price of the cheapest edits for each pair of rows, in tenths of a nat."""
        if self.compiled_distances:
            written, meant = np.ascontiguousarray(written), np.ascontiguousarray(meant)
            tables = base_letters(), _kind_table(), self._prices
            return self.compiled_distances(written, meant, *tables)
        lengths = np.count_nonzero(meant, axis=1)
        written, meant = np.ascontiguousarray(written.T), np.ascontiguousarray(meant.T)
        bare_written, bare_meant = base_letters().take(written), base_letters().take(meant)
        written_kinds, meant_kinds = map(_kind_table().take, (bare_written, bare_meant))
        adds = self._add.take(_with_letter_before(bare_written, written_kinds))
        drops = self._drop.take(_with_letter_before(bare_meant, meant_kinds))
        meant_rows = meant_kinds * np.int16(len(KINDS))
        swaps = self._swap.take(meant_rows[:-1] + meant_kinds[1:]) - drops[:-1] - drops[1:]

        # row[j] is the price of writing the first j letters meant as the letters seen so far, minus
        # that of dropping all j. A drop is then free, and a running minimum finds the best drops.
        row = earlier = np.zeros((len(meant) + 1, len(lengths)), np.int16)
        same_before = np.zeros(meant.shape, bool)
        for i in range(len(written)):
            same = bare_meant == bare_written[i]
            replace = self._replace.take(meant_rows + written_kinds[i]) * ~same
            replace += (same & (meant != written[i])) * np.int16(ACCENT)
            new = row + adds[i]
            np.minimum(new[1:], row[:-1] + replace - drops, out=new[1:])
            swapped = same[:-1] & same_before[1:]
            np.minimum(new[2:], earlier[:-2] + swaps, out=new[2:], where=swapped)
            for j in range(len(meant)):
                np.minimum(new[j], new[j + 1], out=new[j + 1])
            earlier, row, same_before = row, new, same
        pairs = np.arange(len(lengths))
        return row[lengths, pairs] + (drops * (meant > 0)).sum(axis=0)


def _letter_sets(letters: np.ndarray) -> np.ndarray:
    """For each row, a bit for each kind of letter that it has."""
    return np.bitwise_or.reduce(_bit_table().take(letters.T))


def _with_letter_before(letters: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """Each letter's place in a flat table of prices whose rows are the letter before."""
    before = np.full_like(kinds, START)
    before[1:] = np.where(letters[1:] == letters[:-1], REPEAT, kinds[:-1])
    return before * np.int16(len(KINDS)) + kinds


@functools.cache
def _bit_table() -> np.ndarray:
    table = np.uint32(1) << _kind_table().astype(np.uint32)
    table[0] = 0  # Padding.
    return table


@functools.cache
def _kind_table() -> np.ndarray:
    table = np.full(1 << 16, OTHER, np.int16)
    table[list(map(ord, KINDS[1:OTHER]))] = range(1, OTHER)
    return table
