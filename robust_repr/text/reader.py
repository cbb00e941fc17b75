"""Reads whole texts: each chunk once, and then what depends on its neighbours."""

import contextlib
import functools
import itertools
import math
import operator
import threading
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
import regex

from robust_repr.text.chunks import (
    CLOSES,
    ENDS_LONE,
    NAMES,
    NOTHING,
    ODD_HEAD,
    ODD_TAIL,
    STARTS_LONE,
    TIED,
    Chunks,
)
from robust_repr.text.letters import lower_case, plain_form, word_key
from robust_repr.text.lexicon import Groups, ungrouped
from robust_repr.text.scanning import Scanner, Stretch, words_of
from robust_repr.text.speller import NAME, ONE_LETTER_WORDS, Readings, Speller, Written, weighted
from robust_repr.text.tokens import MASK, Word, align, chunks_of

READER_VERSION = 2
CREDIT = "Word frequencies are from wordfreq by Robyn Speer, under CC BY-SA 4.0."

_BATCH = 2000  # Texts. Their chunks then stay in the processor's cache.
_ODD, _ODD_IF_SHORT = 11.5, 8.5  # A string that costs more may be half of a word.
_SURE = 0.95  # Neighbours are not asked about a reading with this much weight.
_HEAD = regex.compile(r"[\p{L}\p{M}]{1,30}(?![\w\p{Cf}*@$])")
_TAIL = regex.compile(r"(?r)(?<![\w\p{Cf}*@$'’.])[\p{L}\p{M}]{1,30}")
_LONE_START = regex.compile(r"[\p{L}\p{N}@$]\p{M}*+(?![\w\p{Cf}*@$]|\.\w)")
_LONE_END = regex.compile(r"(?r)(?<![\w\p{Cf}*@$'’.])[\p{L}\p{N}@$]\p{M}*+")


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
        self._chunks, self._lock = Chunks(), threading.Lock()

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

    def mended(self, text: str) -> str:
        """The text with each misspelt or disguised stretch replaced by its likeliest reading."""
        parts, done = [], 0
        for start, end, reading in self._placed(text):
            written = text[start:end]
            if written.lower() == reading or start < done or not any(map(str.isalpha, reading)):
                continue
            if self._key(plain_form(written, fold=False)[0]) != reading:
                parts += (
                    text[done:start],
                    _in_case_of(written, self.spellings.get(reading, reading)),
                )
                done = end
        return "".join(parts) + text[done:]

    def likeliest(self, texts: Iterable[str]) -> Iterator[list[str]]:
        """The keys of the likeliest words of each text."""
        for batch in batches_of(texts):
            with self.memory() as chunks:
                numbers, offsets = self.resolve(batch)
                words = {
                    number: [
                        word
                        for stretch in chunks.stretches[number]
                        for word in words_of(stretch.readings[0][0])
                    ]
                    for number in np.unique(numbers).tolist()
                }
            each = list(map(words.__getitem__, numbers.tolist()))
            for start, end in itertools.pairwise(offsets.tolist()):
                yield list(itertools.chain.from_iterable(each[start:end]))

    @contextlib.contextmanager
    def memory(self) -> Iterator[Chunks]:
        """The chunks met so far, for one thread at a time. Numbers last until it is left."""
        with self._lock:
            try:
                yield self._chunks
            except BaseException:  # An interruption may have left its columns uneven.
                self._chunks = Chunks()
                raise
            if self._chunks.is_full():
                self._chunks = Chunks()

    def resolve(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """A number for each chunk of the texts, and the offsets that part the texts.

        Chunks that are read as one have its number first, then `NOTHING`. Call it within `memory`.
        """
        split = [text.split() for text in texts]
        offsets = np.fromiter(itertools.accumulate(map(len, split), initial=0), np.int64)
        written = list(itertools.chain.from_iterable(split))
        numbers = self._numbers(written)
        if self.recover_words and written:
            has_next = np.ones(len(written), bool)
            has_next[offsets[1:] - 1] = False
            self._open_sentences(numbers, has_next)
            self._join_letters(numbers, written, has_next)
            self._join_halves(numbers, has_next)
            self._settle_ties(numbers, has_next)
        return numbers, offsets

    def _numbers(self, written: list[str]) -> np.ndarray:
        numbers = self._chunks.find(written, len(written))
        missing = np.flatnonzero(numbers < 0)
        if len(missing):
            new = list(map(written.__getitem__, missing.tolist()))
            self._learn(dict.fromkeys(new))
            numbers[missing] = self._chunks.find(new, len(new))
        return numbers

    def _learn(self, new: Iterable[str]) -> None:
        """Read chunks that are met for the first time."""
        chunks, known, others = self._chunks, self.speller.known, []
        for chunk in new:
            if chunk in known and len(chunk) > 1 and chunk.isascii() and chunk.isalpha():
                flags = (ODD_HEAD | ODD_TAIL) * self._is_odd(chunk)
                whole = (Stretch(0, len(chunk), ((chunk, 1.0),)),)
                chunks.numbers[chunk] = chunks.add(chunk, whole, chunk, chunk, flags)
            else:
                others.append(chunk)
        chunks.numbers.update(zip(others, self._add_all(others), strict=True))

    def _add_all(self, written: list[str], opens_sentence: bool = False) -> list[int]:
        """Read and number some chunks. The speller takes all their words at once."""
        scanned = [self._scanner.scan(chunk, opens_sentence) for chunk in written]
        tokens = (token for found in scanned for _, _, token in found)
        strings = list(dict.fromkeys(token for token in tokens if isinstance(token, Written)))
        readings = dict(zip(strings, self.speller.read(strings), strict=True))
        numbers = []
        for chunk, found in zip(written, scanned, strict=True):
            stretches = [
                Stretch(start, end, ((token, 1.0),) if isinstance(token, str) else readings[token])
                for start, end, token in found
            ]
            names = any(isinstance(t, Written) and t.capitals == NAME for _, _, t in found[:2])
            numbers.append(self._add(chunk, tuple(stretches), NAMES * names))
        return numbers

    def _add(self, chunk: str, stretches: tuple[Stretch, ...], flags: int) -> int:
        if chunk.isalpha():
            head = tail = self._key(chunk)
            flags |= (STARTS_LONE | ENDS_LONE) * (len(chunk) == 1)
        elif " " in chunk:
            head = tail = ""
        else:
            first, last = _HEAD.match(chunk), _TAIL.match(chunk)
            head, tail = (self._key(edge[0]) if edge else "" for edge in (first, last))
            is_title = chunk[0].isupper() and len(chunk) < 6 and chunk[-1] == "."  # As `Mrs.`
            flags |= CLOSES * (chunk[-1] in ".!?" and not is_title)
            flags |= STARTS_LONE * bool(_LONE_START.match(chunk))
            flags |= ENDS_LONE * bool(_LONE_END.match(chunk))
        if chunk[0].isupper() and not chunk[:2].isupper():  # A capital starts a word.
            head = ""
        flags |= ODD_HEAD * self._is_odd(head) | ODD_TAIL * self._is_odd(tail)
        for stretch in stretches if self.pairs else ():
            if self._is_tied(chunk, stretch):
                flags |= TIED
        # No word has a space, so an edge without letters joins nothing.
        return self._chunks.add(chunk, stretches, head or " ", tail or " ", flags)

    def _is_odd(self, letters: str) -> bool:
        if len(letters) == 1:
            return letters not in ONE_LETTER_WORDS
        limit = _ODD if len(letters) > 3 else _ODD_IF_SHORT
        return letters not in ("", MASK) and self.speller.known.get(letters, math.inf) > limit

    def _is_tied(self, chunk: str, stretch: Stretch) -> bool:
        """A word that is likeliest as written stays so: neighbours choose only among mendings."""
        reading, weight = stretch.readings[0]
        return weight < _SURE and reading != self._key(chunk[stretch.start : stretch.end])

    def _open_sentences(self, numbers: np.ndarray, has_next: np.ndarray) -> None:
        """Read again what was taken for a name, where its capital may only open a sentence."""
        chunks = self._chunks
        flags = chunks.flags(numbers)
        places = np.flatnonzero(flags & NAMES)
        places = places[(flags[places - 1] & CLOSES > 0) | ~has_next[places - 1]]
        opening = numbers[places].tolist()
        if new := [number for number in dict.fromkeys(opening) if number not in chunks.openers]:
            again = self._add_all([chunks.written[number] for number in new], opens_sentence=True)
            chunks.openers.update(zip(new, again, strict=True))
        numbers[places] = list(map(chunks.openers.__getitem__, opening))

    def _join_letters(self, numbers: np.ndarray, written: list[str], has_next: np.ndarray) -> None:
        """Make one chunk of three or more letters in a row with spaces between them."""
        flags = self._chunks.flags(numbers)
        gaps = (flags[:-1] & ENDS_LONE > 0) & (flags[1:] & STARTS_LONE > 0) & has_next[:-1]
        if not (gaps[1:] & gaps[:-1]).any():
            return
        firsts, lasts = np.flatnonzero(np.diff(gaps, prepend=False, append=False)).reshape(-1, 2).T
        runs = [
            (a, b + 1) for a, b in zip(firsts.tolist(), lasts.tolist(), strict=True) if b > a + 1
        ]
        joined = self._numbers([" ".join(written[start:end]) for start, end in runs])
        for (start, end), number in zip(runs, joined.tolist(), strict=True):
            numbers[start:end] = NOTHING
            numbers[start] = number

    def _join_halves(self, numbers: np.ndarray, has_next: np.ndarray) -> None:
        """Make one chunk of the halves of a word. Where two joins overlap, the likelier wins."""
        chunks = self._chunks
        flags = chunks.flags(numbers)
        odd = (flags[:-1] & ODD_TAIL | flags[1:] & ODD_HEAD > 0) & has_next[:-1]
        places = np.flatnonzero(odd & (numbers[:-1] != NOTHING) & (numbers[1:] != NOTHING))
        tails = map(chunks.tails.__getitem__, numbers[places].tolist())
        heads = map(chunks.heads.__getitem__, numbers[places + 1].tolist())
        is_word = map(self.speller.known.__contains__, map(operator.add, tails, heads))
        places = places[np.fromiter(is_word, bool, len(places))]
        pairs = list(zip(numbers[places].tolist(), numbers[places + 1].tolist(), strict=True))
        self._learn_joins([pair for pair in dict.fromkeys(pairs) if pair not in chunks.joins])
        joins = zip(map(chunks.joins.__getitem__, pairs), places.tolist(), strict=True)
        taken: set[int] = set()
        for (gain, number), place in sorted(joins, key=lambda join: -join[0][0]):
            if gain <= 0:
                break
            if place not in taken and place + 1 not in taken:
                taken.update((place, place + 1))
                numbers[place : place + 2] = number, NOTHING

    def _learn_joins(self, pairs: list[tuple[int, int]]) -> None:
        chunks, gains = self._chunks, {}
        for left, right in pairs:
            gain = self.speller.gain_of_joining(chunks.tails[left], chunks.heads[right])
            chunks.joins[left, right] = 0.0, NOTHING
            if gain > 0:
                gains[left, right] = gain
        closed = self._numbers([chunks.written[a] + chunks.written[b] for a, b in gains])
        for ((left, right), gain), whole in zip(gains.items(), closed.tolist(), strict=True):
            gap = len(chunks.written[left])
            stretches = tuple(
                Stretch(start + (start >= gap), end + (end > gap), readings)
                for start, end, readings in chunks.stretches[whole]
            )
            written = f"{chunks.written[left]} {chunks.written[right]}"
            chunks.joins[left, right] = gain, chunks.add(written, stretches, " ", " ", 0)

    def _settle_ties(self, numbers: np.ndarray, has_next: np.ndarray) -> None:
        """Weigh close readings again, by how well each goes with the words beside it."""
        places = np.flatnonzero(self._chunks.flags(numbers) & TIED)
        if not len(places):
            return
        before = np.where(has_next[places - 1], numbers[places - 1], NOTHING)
        after = np.where(has_next[places], numbers[(places + 1) % len(numbers)], NOTHING)
        contexts = list(zip(before.tolist(), numbers[places].tolist(), after.tolist(), strict=True))
        settled = self._chunks.settled
        for context in itertools.filterfalse(settled.__contains__, contexts):
            settled[context] = self._in_context(*context)
        numbers[places] = list(map(settled.__getitem__, contexts))

    def _in_context(self, before: int, number: int, after: int) -> int:
        chunks = self._chunks
        chunk, stretches = chunks.written[number], chunks.stretches[number]
        likeliest = [
            "".join(words_of(last.readings[0][0])[-1] for last in chunks.stretches[before][-1:]),
            *(stretch.readings[0][0] for stretch in stretches),
            "".join(words_of(first.readings[0][0])[0] for first in chunks.stretches[after][:1]),
        ]
        settled = tuple(
            stretch._replace(readings=self._between(left, stretch.readings, right))
            if self._is_tied(chunk, stretch)
            else stretch
            for left, stretch, right in zip(likeliest, stretches, likeliest[2:], strict=False)
        )
        return number if settled == stretches else chunks.add(chunk, settled, " ", " ", 0)

    def _between(self, left: str, readings: Readings, right: str) -> Readings:
        bonus = self._bonuses.get
        bonuses = [bonus(f"{left} {word}", 0) + bonus(f"{word} {right}", 0) for word, _ in readings]
        if not any(bonuses):
            return readings
        both = zip(readings, bonuses, strict=True)
        return weighted({word: weight * math.exp(nats) for (word, weight), nats in both}, 0)

    @functools.cached_property
    def _bonuses(self) -> dict[str, float]:
        return ungrouped(self.pairs, "\t")

    def _placed(self, text: str) -> list[tuple[int, int, str]]:
        """The start, end and likeliest reading of each stretch of a text."""
        with self.memory() as chunks:
            numbers = self.resolve([text])[0].tolist()
        found, placed = list(chunks_of(text)), []
        for i, number in enumerate(numbers):
            places: range | list[int] = range(found[i][1], len(text))
            if gaps := chunks.written[number].count(" "):  # A gap in the text may be wider.
                parts = found[i : i + gaps + 1]
                places = [at + j for part, at in parts for j in range(len(part) + 1)]
            for start, end, readings in chunks.stretches[number]:
                placed.append((places[start], places[end - 1] + 1, readings[0][0]))
        return placed

    def _key(self, written: str) -> str:
        return word_key(written, self._scanner.turkish)

    def _shown(self, written: str, reading: str) -> str:
        if self._key(written) == reading:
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
        if config["version"] > READER_VERSION:
            raise ValueError(
                f"its tokeniser has version {config['version']}, newer than {READER_VERSION}"
            )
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


def _in_case_of(written: str, reading: str) -> str:
    if written.isupper() and sum(map(str.isalpha, written)) > 1:
        return reading.upper()
    return reading.capitalize() if written[0].isupper() else reading
