"""A list of words with their frequencies, which finds those that look like a given string.

Frequencies are held as costs: −ln of the share of running words, in nats.
"""

import functools
import itertools
from collections.abc import Iterable, Mapping

import numpy as np

from robust_repr.text.letters import base_letters, letter_matrix

Groups = tuple[tuple[int, str], ...]  # A cost in tenths and its words, cheapest first.

LONGEST_WORD = 22  # Longer words are known, but never searched for.
BY_SOUND = 3  # In place of a number of letters left out: the two strings sound alike.

_MULTIPLIERS = np.array([pow(48271, 5 + 7 * i, 2**31 - 1) for i in range(LONGEST_WORD + 1)])
_ENTRY_BITS = 24  # An index entry is a key, then a word's number and two bits for its depth.
_PER_KEY = 14  # Of the words that share a key, only the commonest are worth a look.
_SOUNDS = {"aeiouyhw'": "\0", "ckqszx": "s", "bp": "p", "dt": "t", "fv": "f", "gj": "g"}
_RUN_BITS = 18


def grouped(costs: Mapping[str, float], separator: str = " ") -> Groups:
    """Strings gathered by their costs, which is how a model file holds them.

    >>> grouped({"cat": 9.0, "the": 3.02, "dog": 8.98})
    ((30, 'the'), (90, 'cat dog'))
    """
    groups: dict[int, list[str]] = {}
    for word, cost in costs.items():
        groups.setdefault(round(10 * cost), []).append(word)
    return tuple((tenths, separator.join(sorted(groups[tenths]))) for tenths in sorted(groups))


def ungrouped(groups: Iterable[tuple[int, str]], separator: str = " ") -> dict[str, float]:
    """The costs that `grouped` was given, to a tenth, cheapest first."""
    costs: dict[str, float] = {}
    for tenths, words in groups:
        costs.update(zip(words.split(separator), itertools.repeat(tenths / 10)))
    return costs


class Lexicon:
    """Words and their costs. Each table is made when it is first needed.

    Args:
        groups: From `grouped`.
        searched: How many of the commonest words can be found from one slip away, or by sound.
        deep: How many of those can be found from two slips away.
    """

    def __init__(self, groups: Groups, searched: int, deep: int) -> None:
        self.groups, self._searched, self._deep = groups, searched, deep

    @functools.cached_property
    def costs(self) -> dict[str, float]:
        """Each word's cost, cheapest first."""
        return ungrouped(self.groups)

    @functools.cached_property
    def words(self) -> list[str]:
        """The words that a search can find. It answers with their positions here."""
        return list(itertools.islice(self.costs, self._searched))

    @functools.cached_property
    def word_costs(self) -> np.ndarray:
        """The cost of each of `words`."""
        return np.fromiter(self.costs.values(), float, len(self.words))

    @functools.cached_property
    def letters(self) -> np.ndarray:
        """The `letter_matrix` of `words`."""
        return letter_matrix(self.words, LONGEST_WORD + 1)

    @functools.cached_property
    def lengths(self) -> np.ndarray:
        """The length of each of `words`."""
        return np.fromiter(map(len, self.words), int, len(self.words))

    def near(self, keys: np.ndarray, depths: np.ndarray) -> tuple[np.ndarray, ...]:
        """The words that share a key with some strings.

        Args:
            keys: A row of `search_keys` for each string.
            depths: For each column, how many letters were left out, or `BY_SOUND`.

        Returns:
            For each match: the string's row, the word's position, and both their depths.
        """
        order = np.argsort(keys, axis=None)  # Searching in order stays in the cache.
        wanted = keys.ravel()[order]
        first = np.searchsorted(self._index, wanted)
        highest = wanted | np.uint64((1 << _ENTRY_BITS) - 1)
        found = np.flatnonzero(self._index.take(first, mode="clip") <= highest)
        order, first = order[found], first[found]
        last = np.searchsorted(self._index, highest[found])
        counts = np.minimum(last - first, _PER_KEY)
        entries = self._index.take(ranges(first, counts)).view(np.int64) & (1 << _ENTRY_BITS) - 1
        rows, columns = np.divmod(order, keys.shape[1])
        return rows.repeat(counts), entries >> 2, depths[columns].repeat(counts), entries & 3

    def fitting(self, pattern: str) -> list[str]:
        """The commonest words that `pattern` spells, where a star stands for any letter."""
        rows = np.flatnonzero(self.lengths == len(pattern))
        for place, letter in enumerate(pattern[:LONGEST_WORD]):
            if letter != "*":
                rows = rows[self.letters[rows, place] == ord(letter)]
        return [self.words[row] for row in rows[:_PER_KEY]]

    def spelling_costs(self, words: list[str]) -> np.ndarray:
        """How unlike this lexicon's words each string is: its cost under a model of letter runs."""
        runs = _letter_runs(words)
        chance = np.full(len(runs[0]) - 1, 1 / 40)
        seen = self._run_counts[0].sum()
        for counts, run in zip(self._run_counts, runs, strict=True):
            found = counts[run]  # Each longer run refines the guess of the shorter ones.
            chance = (np.minimum(found[1:], seen) + 8 * chance) / (seen + 8)
            seen = found[:-1]
        # Whole numbers, so that a sum does not depend on the words before it.
        totals = np.cumsum(np.rint(-100 * np.log(chance)).astype(int))
        sizes = np.fromiter(map(len, words), int, len(words))
        starts = np.cumsum(sizes + 3) - sizes - 3
        return (totals[starts + sizes + 2] - totals[starts + 1]) / 100

    @functools.cached_property
    def _run_counts(self) -> list[np.ndarray]:
        runs = _letter_runs(self.words[::2])
        return [np.bincount(run, minlength=1 << _RUN_BITS) for run in runs]

    @functools.cached_property
    def _index(self) -> np.ndarray:
        """Each word under every string that it gives when letters are left out, and its sound."""
        parts = [np.array([2**64 - 1], np.uint64)]  # Never empty; no search reaches this entry.
        for length in range(2, LONGEST_WORD + 1):
            rows = np.flatnonzero(self.lengths == length)
            for depth, some in ((2, rows[rows < self._deep]), (1, rows[rows >= self._deep])):
                if len(some):
                    keys, depths = search_keys(self.letters[some, :length], depth)
                    keys |= depths.astype(np.uint64)
                    keys |= (some[:, None] << 2).astype(np.uint64)
                    parts.append(keys.ravel())
        index = np.concatenate(parts)
        index.sort()
        return index


@functools.lru_cache(4)
def general_lexicon(groups: Groups) -> Lexicon:
    """A language's lexicon. Models that hold the same list share its tables."""
    return Lexicon(groups, searched=50_000, deep=16_000)


def search_keys(letters: np.ndarray, depth: int) -> tuple[np.ndarray, np.ndarray]:
    """Hashes of strings of one length, with up to `depth` letters left out, and of their sounds.

    Two strings that are `depth` slips apart share a key. Accents are ignored.

    Returns:
        A row of keys for each string, and for each column its depth or `BY_SOUND`.
    """
    bare = base_letters().take(letters)
    multipliers, depths = _omissions(letters.shape[1], depth)
    keys = np.empty((len(letters), len(depths)), np.int64)
    keys[:, :-1] = bare.astype(float) @ multipliers  # Exact: the sums stay below 2 ** 53.
    keys[:, -1] = sound_keys(bare)
    keys <<= _ENTRY_BITS
    return keys.view(np.uint64), depths


def sound_keys(bare: np.ndarray) -> np.ndarray:
    """A hash of each row's consonants, where like sounds and doubled letters count as one."""
    sounds = _sound_table().take(bare)
    sounds[:, :-1][(bare[:, :-1] == ord("p")) & (bare[:, 1:] == ord("h"))] = ord("f")
    sounds[:, 0] = np.maximum(sounds[:, 0], 1)  # A first vowel is heard.
    sounds[:, 1:] *= sounds[:, 1:] != sounds[:, :-1]
    places = np.cumsum(sounds > 0, axis=1, dtype=np.uint8) - 1
    return np.einsum("ij,ij->i", _MULTIPLIERS.take(places), sounds.astype(int)) + 1


def ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`range(start, start + count)` for each pair, end to end."""
    ends = np.cumsum(counts)
    return np.repeat(starts - ends + counts, counts) + np.arange(ends[-1] if len(ends) else 0)


@functools.cache
def _omissions(length: int, depth: int) -> tuple[np.ndarray, np.ndarray]:
    """A matrix whose columns hash a string with each choice of letters left out."""
    most = min(depth, max(length - 3, length > 2))  # Very short keys would match everything.
    choices = [
        kept for n in range(most + 1) for kept in itertools.combinations(range(length), length - n)
    ]
    matrix = np.zeros((length, len(choices)))
    for column, kept in enumerate(choices):
        matrix[kept, column] = _MULTIPLIERS[: len(kept)]
    return matrix, np.array([*(length - len(kept) for kept in choices), BY_SOUND])


@functools.cache
def _sound_table() -> np.ndarray:
    table = np.arange(1 << 16, dtype=np.uint16)
    for letters, sound in _SOUNDS.items():
        table[list(map(ord, letters))] = ord(sound)
    return table


def _letter_runs(words: list[str]) -> list[np.ndarray]:
    """Hashes of the one to four characters that end at each place, with three spaces a gap."""
    text = "   " + "   ".join(words) + " "
    characters = np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)
    runs, run = [], np.zeros(len(characters), np.uint32)
    for _ in range(4):
        run = (np.roll(run, 1) + characters) * np.uint32(2654435761)
        run ^= run >> 15
        runs.append(run % (1 << _RUN_BITS))
    return runs
