"""The memory of a reader: each chunk of text that it has met, under a number."""

import array
import collections
import itertools
import struct
from collections.abc import Callable, Iterable
from typing import Protocol

import numpy as np

from robust_repr.text.scanning import Stretch

NOTHING = 0  # The number of the empty chunk, which takes the place of one joined to another.
NO_LETTERS = " "  # As a chunk's head or tail. No word has a space, so it joins nothing.

# What a chunk's neighbours may have to do with it.
STARTS_LONE = 1  # It starts with a letter that stands alone,
ENDS_LONE = 2  # or ends with one.
ODD_HEAD = 4  # Its first letters may be the end of a word that a space has split,
ODD_TAIL = 8  # or its last letters the start of one.
TIED = 16  # It has a word whose readings are close.
NAMES = 32  # It starts with what is taken for a name, unless it opens a sentence.
CLOSES = 64  # It ends a sentence.
OPENS = 128  # It was read as the first of a sentence.
SLIPPED = 256  # It has what looks like a slip.
DOUBTFUL = 512  # It has a word that might be read otherwise if the writer were careless.

_MOST_ENTRIES = 300_000
_MOST_CHARACTERS = 5_000_000
_LEAST_FOR_CACHE = 8  # Texts.
_NUMBER_BITS = 21
_SLOT_BITS = 19


class Cache(Protocol):
    """A faster way to the numbers of chunks met before, as `kernels.ChunkCache` is."""

    def number(
        self, texts: list[str], ask: Callable[[list[str]], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of the texts' chunks and the offsets, using `ask` for unknown chunks."""


class Chunks:
    """Numbered chunks, held in columns so that NumPy can work on whole batches.

    Attributes:
        written: For each number, the chunk.
        heads: For each number, the letters that the chunk starts with, as a key.
        tails: The same for the letters that it ends with.
        flags: For each number, the sum of the chunk's flags.
        parsed: The stretches of each chunk that is not simply a known word.
        openers: For a chunk that starts with a name, its number where it opens a sentence.
        careless: For a doubtful chunk, its number in a text that has many slips. In both
            columns, a chunk that was not yet read in that way has `NOTHING`, or no entry.
        joins: For two neighbouring chunks, their number as one, or `NOTHING`.
        gains: For such a number, how much likelier the two are as one, in nats.
        settled: For a tied chunk between two others, its number when read in their light.
        codes: The encoder's codes for the first chunks, end to end.
        code_starts: Where each of those chunks starts in `codes`, and where the last ends.
    """

    def __init__(self) -> None:
        self.written: list[str] = []
        self.heads: list[str] = []
        self.tails: list[str] = []
        self.flags = array.array("H")
        self.parsed: dict[int, tuple[Stretch, ...]] = {}
        self.openers, self.careless = array.array("i"), array.array("i")
        self.joins: dict[tuple[int, int], int] = {}
        self.gains: dict[int, float] = {}
        self.settled: dict[tuple[int, ...], int] = {}
        self.recent_joins, self.recent_ties = Recent(), Recent()
        self.codes = array.array("i")
        self.code_starts = array.array("q", [0])
        self._packed: collections.defaultdict[str, bytes] = collections.defaultdict()
        self._characters = 0
        self._cache: Cache | None = None
        self.add("", ())

    def split(
        self, texts: list[str], new_cache: Callable[[], Cache] | None = None
    ) -> tuple[np.ndarray, np.ndarray, range]:
        """`number` for whole texts, through a cache if one can be made and there are enough."""
        if new_cache is None or len(texts) < _LEAST_FOR_CACHE:
            return self.number(map(str.split, texts))
        self._cache, first = self._cache or new_cache(), len(self.written)
        numbers, offsets = self._cache.number(texts, lambda chunks: self.number([chunks])[0])
        return numbers, offsets, range(first, len(self.written))

    def number(self, texts: Iterable[Iterable[str]]) -> tuple[np.ndarray, np.ndarray, range]:
        """Look up the chunks of some texts. A new one is entered as if it were a known word.

        Returns:
            The chunks' numbers end to end, the offsets that part the texts, and the new numbers.
        """
        first, before = len(self.written), len(self._packed)
        self._packed.default_factory = map(struct.Struct("i").pack, itertools.count(first)).__next__
        look_up = self._packed.__getitem__
        packed = [b"".join(map(look_up, chunks)) for chunks in texts]
        new = list(itertools.islice(reversed(self._packed), len(self._packed) - before))[::-1]
        for column in (self.written, self.heads, self.tails):
            column += new
        self.flags.frombytes(bytes(2 * len(new)))
        self._characters += sum(map(len, new))
        offsets = np.fromiter(itertools.accumulate(map(len, packed), initial=0), np.int64) // 4
        numbers = np.frombuffer(b"".join(packed), np.int32).astype(np.int64)
        return numbers, offsets, range(first, len(self.written))

    def add(self, written: str, stretches: tuple[Stretch, ...]) -> int:
        """Enter another reading of a chunk, which `number` will not find, and give its number."""
        self.written.append(written)
        self.heads.append(NO_LETTERS)
        self.tails.append(NO_LETTERS)
        self.flags.append(0)
        self._characters += len(written)
        self.parsed[len(self.written) - 1] = stretches
        return len(self.written) - 1

    def stretches(self, number: int) -> tuple[Stretch, ...]:
        """The parts of a chunk, with their readings."""
        if number in self.parsed:
            return self.parsed[number]
        word = self.written[number]
        return (Stretch(0, len(word), ((word, 1.0),)),)

    def flags_of(self, numbers: np.ndarray) -> np.ndarray:
        """The flags of these chunks."""
        return np.frombuffer(self.flags, np.uint16).take(numbers)

    def is_full(self) -> bool:
        """Whether it is time to start afresh."""
        entries = max(len(self.written), len(self.joins), len(self.settled))
        return entries > _MOST_ENTRIES or self._characters > _MOST_CHARACTERS


class Recent:
    """Recent results of a function of two or three chunks, in a table that NumPy can look up.

    Each key has two slots to choose from. A result may take the slot of an older one, so a
    function may be asked the same thing again.
    """

    def __init__(self) -> None:
        self._keys = np.zeros(1 << _SLOT_BITS, np.int64)
        self._results = np.zeros(1 << _SLOT_BITS, np.int32)

    def results(self, function: Callable[..., Iterable[int]], *columns: np.ndarray) -> np.ndarray:
        """What `function` gives for each row. It takes a list of numbers for each column."""
        keys = np.zeros(len(columns[0]), np.int64)
        for column in columns:
            if column.max(initial=0) >> _NUMBER_BITS:
                return np.fromiter(function(*(column.tolist() for column in columns)), np.int32)
            keys = keys << _NUMBER_BITS | column
        slots = keys * 0x5851F42D4C957F2D >> (64 - _SLOT_BITS) & (1 << _SLOT_BITS) - 1
        missed = np.flatnonzero(self._keys.take(slots) != keys)
        slots[missed] ^= self._keys.take(slots[missed]) != 0
        missed = missed[self._keys.take(slots[missed]) != keys[missed]]
        results = self._results.take(slots)
        if len(missed):
            found = function(*(column[missed].tolist() for column in columns))
            results[missed] = np.fromiter(found, np.int32, len(missed))
            self._keys[slots[missed]] = keys[missed]
            kept = missed[self._keys[slots[missed]] == keys[missed]]
            self._results[slots[kept]] = results[kept]
        return results
