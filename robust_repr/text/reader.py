"""Reads texts as people type them: which word each stretch of characters stands for."""

import contextlib
import gc
import itertools
import math
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

import numpy as np

from robust_repr.data.tokens import Word, align, check_version, chunks_of
from robust_repr.text.chunks import Cache, Chunks
from robust_repr.text.context import Resolver
from robust_repr.text.letters import lower_case, plain_form
from robust_repr.text.lexicon import Groups
from robust_repr.text.scanning import Scanner, words_of
from robust_repr.text.speller import Speller

READER_VERSION = 2
CREDIT = (
    "Word frequencies are from wordfreq by Robyn Speer, under CC BY-SA 4.0. "
    "English spellings were checked with pyspellchecker by Tyler Barrus, under the MIT licence."
)

_BATCH = 10_000  # Texts.


class Reader:
    """Turns texts into words, mending those that are misspelt or disguised.

    Args:
        speller: Reads single words.
        languages: The codes of the text's languages, the chief one first.
        pairs: Pairs of words, parted by tabs, and by how many nats they are likelier together.
        spellings: How to show each word whose key is not its usual spelling, such as `mäßig`.
        fold_unicode: Whether to see through look-alike and invisible characters.
        recover_words: Whether to mend words at all.
    """

    def __init__(
        self,
        speller: Speller,
        languages: list[str],
        pairs: Groups = (),
        spellings: dict[str, str] | None = None,
        fold_unicode: bool = True,
        recover_words: bool = True,
    ) -> None:
        self.speller, self.languages, self.pairs = speller, languages, pairs
        self.spellings = spellings or {}
        self.fold_unicode, self.recover_words = fold_unicode, recover_words
        self._scanner = Scanner(speller, languages, fold_unicode, recover_words)
        self._resolver, self._lock = Resolver(self._scanner, speller, pairs), threading.Lock()

    def speed_up(self, new_cache: Callable[[], Cache], distances: Callable[..., Any]) -> None:
        """Take compiled loops for looking up chunks and for edit distances. No reading changes."""
        self._resolver.new_cache, self.speller.slips.compiled_distances = new_cache, distances

    def read(self, text: str) -> list[Word]:
        """Each word of a text, with its place and its likeliest reading.

        A word that has no reading is given as it is written.
        """
        words = []
        for start, end, reading in self._placed(text):
            written, parts = text[start:end], words_of(reading)
            if len(parts) > 1:
                places = align(written, parts)
            else:
                places, parts = [(0, len(written))], [self._shown(written, reading)]
            for part, (first, last) in zip(parts, places, strict=True):
                words.append(Word(written[first:last], start + first, start + last, part))
        return words

    def corrected(self, text: str) -> str:
        """The text with each misspelt or disguised stretch replaced by its likeliest reading."""
        parts: list[str] = []
        done = 0
        for start, end, reading in self._placed(text):
            written = text[start:end]
            if written.lower() == reading or start < done or not any(map(str.isalpha, reading)):
                continue
            if self._scanner.key(plain_form(written, fold=False)[0]) != reading:
                parts += (
                    text[done:start],
                    _in_case_of(written, self.spellings.get(reading, reading)),
                )
                done = end
        return "".join(parts) + text[done:]

    def all_corrected(self, texts: Iterable[str]) -> Iterator[str]:
        """`corrected` for many texts, whose new words are searched for together."""
        for batch in batches_of(texts):
            with self.resolved(batch):
                pass
            yield from map(self.corrected, batch)

    def likeliest(self, texts: Iterable[str]) -> Iterator[list[str]]:
        """The keys of the likeliest words of each text."""
        for batch in batches_of(texts):
            with self.resolved(batch) as (chunks, numbers, offsets):
                words = {
                    number: [
                        word
                        for stretch in chunks.stretches(number)
                        for word in words_of(stretch.readings[0][0])
                    ]
                    for number in np.unique(numbers).tolist()
                }
            each = list(map(words.__getitem__, numbers.tolist()))
            for start, end in itertools.pairwise(offsets.tolist()):
                yield list(itertools.chain.from_iterable(each[start:end]))

    @contextlib.contextmanager
    def resolved(self, texts: list[str]) -> Iterator[tuple[Chunks, np.ndarray, np.ndarray]]:
        """The chunks met so far, for one thread at a time, and what `Resolver.resolve` gives."""
        resolver = self._resolver
        with self._lock, _without_collecting():
            try:
                yield resolver.chunks, *resolver.resolve(texts)
            except BaseException:  # An interruption may have left the columns uneven.
                resolver.chunks = Chunks()
                raise
            if resolver.chunks.is_full():
                resolver.chunks = Chunks()

    def _placed(self, text: str) -> list[tuple[int, int, str]]:
        """The start, end and likeliest reading of each stretch of a text."""
        with self.resolved([text]) as (chunks, numbers, _):
            entries = [(chunks.written[n], chunks.stretches(n)) for n in numbers.tolist()]
        found, placed = list(chunks_of(text)), []
        for i, (written, stretches) in enumerate(entries):
            places: range | list[int] = range(found[i][1], len(text))
            if gaps := written.count(" "):  # A gap in the text may be wider.
                parts = found[i : i + gaps + 1]
                places = [at + j for part, at in parts for j in range(len(part) + 1)]
            for start, end, readings, _ in stretches:
                placed.append((places[start], places[end - 1] + 1, readings[0][0]))
        return placed

    def _shown(self, written: str, reading: str) -> str:
        if self._scanner.key(written) == reading:
            if self.speller.cost(reading) == math.inf:
                return written
            if "ß" in written:
                return lower_case(written)
        return self.spellings.get(reading, reading)

    def to_config(self) -> dict[str, Any]:
        """Plain data for `from_config`."""
        return {
            "version": READER_VERSION,
            "credit": CREDIT,
            "languages": self.languages,
            "fold_unicode": self.fold_unicode,
            "recover_words": self.recover_words,
            "spellings": self.spellings,
            "pairs": [list(group) for group in self.pairs],
            "speller": self.speller.to_config(),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """The reader that gave this `to_config`."""
        check_version(config, READER_VERSION)
        return cls(
            Speller.from_config(config["speller"]),
            list(config["languages"]),
            tuple((int(tenths), str(pairs)) for tenths, pairs in config["pairs"]),
            {str(key): str(spelling) for key, spelling in config["spellings"].items()},
            bool(config["fold_unicode"]),
            bool(config["recover_words"]),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_config, (self.to_config(),)


def batches_of(texts: Iterable[str]) -> Iterator[list[str]]:
    """Texts in lists of the size that a reader takes best."""
    remaining = iter(texts)
    while batch := list(itertools.islice(remaining, _BATCH)):
        yield batch


@contextlib.contextmanager
def _without_collecting() -> Iterator[None]:
    """New chunks make many tuples and no cycles, so Python would search for those in vain."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _in_case_of(written: str, reading: str) -> str:
    if written.isupper() and sum(map(str.isalpha, written)) > 1:
        return reading.upper()
    return reading.capitalize() if written[0].isupper() else reading
