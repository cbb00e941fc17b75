"""The memory of a reader: each chunk of text that it has met, under a number."""

import array
import itertools
from collections.abc import Iterable

import numpy as np

from robust_repr.text.scanning import Stretch

NOTHING = 0  # The number of the empty chunk, which takes the place of one joined to another.

# What a chunk's neighbours may have to do with it.
STARTS_LONE = 1  # It starts with a letter that stands alone,
ENDS_LONE = 2  # or ends with one.
ODD_HEAD = 4  # Its first letters may be the end of a word that a space has split,
ODD_TAIL = 8  # or its last letters the start of one.
TIED = 16  # It has a word whose readings are close.
NAMES = 32  # It starts with what is taken for a name, unless it opens a sentence.
CLOSES = 64  # It ends a sentence.

_MOST_ENTRIES = 300_000
_MOST_CHARACTERS = 5_000_000


class Chunks:
    """Numbered chunks, held in columns so that NumPy can work on whole batches.

    Attributes:
        numbers: Each chunk's number.
        written: For each number, the chunk.
        stretches: For each number, the chunk's stretches.
        heads: For each number, the letters that the chunk starts with, as a key.
        tails: The same for the letters that it ends with.
        openers: For a chunk that starts with a name, its number where it opens a sentence.
        joins: For two neighbouring chunks, the gain of joining them and the number of the result.
        settled: For a tied chunk between two others, its number when read in their light.
        codes: The encoder's codes for the first chunks, end to end.
        code_starts: Where each of those chunks starts in `codes`, and where the last ends.
    """

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self.written: list[str] = []
        self.stretches: list[tuple[Stretch, ...]] = []
        self.heads: list[str] = []
        self.tails: list[str] = []
        self.openers: dict[int, int] = {}
        self.joins: dict[tuple[int, int], tuple[float, int]] = {}
        self.settled: dict[tuple[int, int, int], int] = {}
        self.codes = array.array("i")
        self.code_starts = array.array("q", [0])
        self._flags = bytearray()
        self._characters = 0
        self.numbers[""] = self.add("", (), "", "", 0)

    def add(
        self, written: str, stretches: tuple[Stretch, ...], head: str, tail: str, flags: int
    ) -> int:
        """Store a chunk, and give its number."""
        self.written.append(written)
        self.stretches.append(stretches)
        self.heads.append(head)
        self.tails.append(tail)
        self._flags.append(flags)
        self._characters += len(written)
        return len(self._flags) - 1

    def find(self, chunks: Iterable[str], count: int) -> np.ndarray:
        """The number of each of `count` chunks; −1 for a new one."""
        return np.fromiter(map(self.numbers.get, chunks, itertools.repeat(-1)), np.int64, count)

    def flags(self, numbers: np.ndarray) -> np.ndarray:
        """The flags of these chunks."""
        return np.frombuffer(self._flags, np.uint8)[numbers]

    def is_full(self) -> bool:
        """Whether it is time to start afresh."""
        entries = max(len(self.written), len(self.joins), len(self.settled))
        return entries > _MOST_ENTRIES or self._characters > _MOST_CHARACTERS
