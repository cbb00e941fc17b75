"""Turns texts into numbered chunks: each chunk is read once, then set among its neighbours.

NumPy finds the few places in a batch where neighbours matter, and each such case is remembered.
"""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import regex

from robust_repr.data.tokens import MASK, UNSPACED
from robust_repr.text.chunks import (
    CLOSES,
    DOUBTFUL,
    ENDS_LONE,
    NAMES,
    NO_LETTERS,
    NOTHING,
    ODD_HEAD,
    ODD_TAIL,
    OPENS,
    SLIPPED,
    STARTS_LONE,
    TIED,
    Cache,
    Chunks,
)
from robust_repr.text.lexicon import Groups, ungrouped
from robust_repr.text.scanning import Scanner, Stretch, words_of
from robust_repr.text.speller import (
    NAME,
    ONE_LETTER_WORDS,
    Readings,
    Speller,
    Written,
    may_be_a_slip,
    weighted,
)

_ODD, _ODD_IF_SHORT = 11.5, 8.5  # A string that costs more may be half of a word.
_CHUNKS_A_SLIP = 10  # A text with a slip in so many chunks was written carelessly.
_SURE = 0.95  # Neighbours are not asked about a reading with this much weight.
_HEAD = regex.compile(r"[\p{L}\p{M}]{1,30}(?![\w\p{Cf}*@$]|-\w)")
_TAIL = regex.compile(r"(?r)(?<![\w\p{Cf}*@$'’.])[\p{L}\p{M}]{1,30}")
# In some scripts a character is a syllable or a word, and stands alone by right.
_LONE_LETTER = rf"(?![{UNSPACED}\p{{Hangul}}])[\p{{L}}\p{{N}}@$]\p{{M}}*"
_LONE_START = regex.compile(_LONE_LETTER + r"(?![\w\p{Cf}*@$]|\.\w)")
_LONE_END = regex.compile(r"(?r)(?<![\w\p{Cf}*@$'’.])" + _LONE_LETTER)


class Resolver:
    """Finds the chunks that texts are read as.

    Args:
        scanner: Cuts chunks into words.
        speller: Reads single words.
        pairs: Pairs of words, parted by tabs, and by how many nats they are likelier together.

    Attributes:
        chunks: Those met so far.
        new_cache: Makes a faster way to their numbers, if there is one.
    """

    def __init__(self, scanner: Scanner, speller: Speller, pairs: Groups) -> None:
        self._scanner, self._speller, self._pairs = scanner, speller, pairs
        self.chunks = Chunks()
        self.new_cache: Callable[[], Cache] | None = None

    def resolve(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """A number for each chunk of the texts, and the offsets that part the texts.

        Chunks that are read as one have its number first, then `NOTHING`.
        """
        numbers, offsets, new = self.chunks.split(texts, self.new_cache)
        self._learn(new)
        if self._scanner.recover_words and len(numbers):
            has_next = np.ones(len(numbers), bool)
            has_next[offsets[1:] - 1] = False
            self._open_sentences(numbers, has_next)
            self._join_letters(numbers, has_next)
            self._join_halves(numbers, has_next)
            self._doubt_the_careless(numbers, offsets)
            self._settle_ties(numbers, has_next)
        return numbers, offsets

    def _numbers(self, written: list[str]) -> list[int]:
        numbers, _, new = self.chunks.number([written])
        self._learn(new)
        return numbers.tolist()

    def _learn(self, new: range) -> None:
        """Read chunks that are met for the first time. Most are simply known words."""
        chunks, speller, others = self.chunks, self._speller, []
        for number, chunk in enumerate(chunks.written[new.start :], new.start):
            if len(chunk) > 2 and chunk.isascii() and chunk.isalpha() and speller.is_plain(chunk):
                is_doubtful = may_be_a_slip(chunk, speller.known.get(chunk, 0))
                odd = (ODD_HEAD | ODD_TAIL) * self._is_odd(chunk)
                chunks.flags[number] = odd | DOUBTFUL * is_doubtful
            else:
                others.append(number)
        if others:
            self._parse(others)

    def _parse(self, numbers: Sequence[int], careless: bool = False) -> None:
        """The speller takes the words of all these chunks at once."""
        chunks = self.chunks
        scanned = [
            self._scanner.scan(chunks.written[n], chunks.flags[n] & OPENS > 0, careless)
            for n in numbers
        ]
        tokens = (token for found in scanned for _, _, token in found)
        strings = list(dict.fromkeys(token for token in tokens if isinstance(token, Written)))
        readings = dict(zip(strings, self._speller.read(strings), strict=True))
        for number, found in zip(numbers, scanned, strict=True):
            stretches, flags = [], self._edges(number) | chunks.flags[number] & OPENS
            for start, end, token in found:
                if isinstance(token, str):
                    stretches.append(Stretch(start, end, ((token, 1.0),)))
                    flags |= DOUBTFUL * may_be_a_slip(token, self._speller.known.get(token, 0))
                    continue
                # A word that is likeliest as written stays so. Neighbours only choose a mending.
                reading, weight = readings[token][0]
                is_unknown = not self._speller.is_correct(token.word)
                tied = weight < _SURE and (reading != token.word or careless and is_unknown)
                slipped = self._speller.shows_carelessness(token, readings[token])
                flags |= DOUBTFUL | SLIPPED * slipped
                flags |= TIED * tied | NAMES * (token.capitals == NAME and start < 2)
                stretches.append(Stretch(start, end, readings[token], tied))
            chunks.parsed[number], chunks.flags[number] = tuple(stretches), flags

    def _edges(self, number: int) -> int:
        """Note the letters at each end of a chunk, and give the flags that they call for."""
        chunk, key, flags = self.chunks.written[number], self._scanner.key, 0
        if len(chunk) > 1 and chunk.isalpha():
            head = tail = key(chunk)
        elif " " in chunk:
            head = tail = NO_LETTERS
        else:
            first, last = _HEAD.match(chunk), _TAIL.match(chunk)
            head, tail = (
                key(first[0]) if first else NO_LETTERS,
                key(last[0]) if last else NO_LETTERS,
            )
            is_title = chunk[0].isupper() and len(chunk) < 6 and chunk[-1] == "."  # As `Mrs.`
            flags |= CLOSES * (chunk[-1] in ".!?" and not is_title)
            flags |= STARTS_LONE * bool(_LONE_START.match(chunk))
            flags |= ENDS_LONE * bool(_LONE_END.match(chunk))
        if chunk[0].isupper() and not chunk[:2].isupper():  # A capital starts a word.
            head = NO_LETTERS
        self.chunks.heads[number], self.chunks.tails[number] = head, tail
        return flags | ODD_HEAD * self._is_odd(head) | ODD_TAIL * self._is_odd(tail)

    def _is_odd(self, letters: str) -> bool:
        if len(letters) == 1:
            return letters != NO_LETTERS and letters not in ONE_LETTER_WORDS
        limit = _ODD if len(letters) > 3 else _ODD_IF_SHORT
        return letters != MASK and self._speller.known.get(letters, math.inf) > limit

    def _open_sentences(self, numbers: np.ndarray, has_next: np.ndarray) -> None:
        """Read again what was taken for a name, where its capital may only open a sentence."""
        chunks = self.chunks
        flags = chunks.flags_of(numbers)
        places = np.flatnonzero(flags & NAMES > 0)
        if not len(places):
            return
        places = places[(flags[places - 1] & CLOSES > 0) | ~has_next[places - 1]]
        numbers[places] = self._read_again(numbers[places], careless=False)

    def _doubt_the_careless(self, numbers: np.ndarray, offsets: np.ndarray) -> None:
        """Read doubtful words again in texts with many slips, where one more is no surprise."""
        flags, lengths = self.chunks.flags_of(numbers), np.diff(offsets)
        slips = np.diff(np.searchsorted(np.flatnonzero(flags & SLIPPED > 0), offsets))
        is_careless = slips * _CHUNKS_A_SLIP >= lengths
        if not is_careless.any():
            return
        places = np.flatnonzero(is_careless.repeat(lengths) & (flags & DOUBTFUL > 0))
        numbers[places] = self._read_again(numbers[places], careless=True)

    def _read_again(self, numbers: np.ndarray, careless: bool) -> np.ndarray:
        """The numbers of these chunks in a careless text, or else at the start of a sentence."""
        chunks = self.chunks
        done = chunks.careless if careless else chunks.openers
        done.frombytes(bytes(4 * (len(chunks.written) - len(done))))
        if new := np.unique(numbers[np.frombuffer(done, np.int32)[numbers] == NOTHING]).tolist():
            for number in new:
                done[number] = chunks.add(chunks.written[number], ())
                chunks.flags[-1] = chunks.flags[number] & OPENS if careless else OPENS
            self._parse([done[number] for number in new], careless)
        return np.frombuffer(done, np.int32).take(numbers)

    def _join_letters(self, numbers: np.ndarray, has_next: np.ndarray) -> None:
        """Make one chunk of three or more letters in a row with spaces between them."""
        flags = self.chunks.flags_of(numbers)
        gaps = (flags[:-1] & ENDS_LONE > 0) & (flags[1:] & STARTS_LONE > 0) & has_next[:-1]
        if not (gaps[1:] & gaps[:-1]).any():
            return
        edges = np.flatnonzero(np.diff(gaps, prepend=False, append=False)).reshape(-1, 2)
        runs = [slice(first, last + 1) for first, last in edges.tolist() if last > first + 1]
        written = self.chunks.written.__getitem__
        joined = self._numbers([" ".join(map(written, numbers[run].tolist())) for run in runs])
        for run, number in zip(runs, joined, strict=True):
            numbers[run] = NOTHING
            numbers[run.start] = number

    def _join_halves(self, numbers: np.ndarray, has_next: np.ndarray) -> None:
        """Make one chunk of the halves of a word. Where two joins overlap, the likelier wins."""
        chunks = self.chunks
        flags = chunks.flags_of(numbers)
        odd = (flags[:-1] & ODD_TAIL | flags[1:] & ODD_HEAD > 0) & has_next[:-1]
        places = np.flatnonzero(odd)
        if not len(places):
            return
        wholes = chunks.recent_joins.results(self._joined, numbers[places], numbers[places + 1])
        joins = zip(wholes[wholes > 0].tolist(), places[wholes > 0].tolist(), strict=True)
        taken: set[int] = set()
        for whole, place in sorted(joins, key=lambda join: -chunks.gains[join[0]]):
            if place not in taken and place + 1 not in taken:
                taken.update((place, place + 1))
                numbers[place], numbers[place + 1] = whole, NOTHING

    def _joined(self, lefts: list[int], rights: list[int]) -> list[int]:
        chunks = self.chunks
        tails, heads = map(chunks.tails.__getitem__, lefts), map(chunks.heads.__getitem__, rights)
        is_word = map(self._speller.known.__contains__, map(operator.add, tails, heads))
        pairs = {i: (lefts[i], rights[i]) for i in itertools.compress(itertools.count(), is_word)}
        self._learn_joins(pair for pair in pairs.values() if pair not in chunks.joins)
        wholes = [NOTHING] * len(lefts)
        for i, pair in pairs.items():
            wholes[i] = chunks.joins[pair]
        return wholes

    def _learn_joins(self, pairs: Iterable[tuple[int, int]]) -> None:
        chunks, gains = self.chunks, {}
        for left, right in pairs:
            chunks.joins[left, right] = NOTHING
            gain = self._speller.gain_of_joining(chunks.tails[left], chunks.heads[right])
            # In `a CT scan` and `Dan E. Smith`, the capitals show where a word starts.
            same_case = chunks.written[left].isupper() or not chunks.written[right][0].isupper()
            if gain > 0 and same_case:
                gains[left, right] = gain
        if not gains:
            return
        closed = self._numbers([chunks.written[a] + chunks.written[b] for a, b in gains])
        for ((left, right), gain), number in zip(gains.items(), closed, strict=True):
            gap = len(chunks.written[left])
            stretches = tuple(
                Stretch(start + (start >= gap), end + (end > gap), readings)
                for start, end, readings, _ in chunks.stretches(number)
            )
            whole = chunks.add(f"{chunks.written[left]} {chunks.written[right]}", stretches)
            chunks.joins[left, right], chunks.gains[whole] = whole, gain

    def _settle_ties(self, numbers: np.ndarray, has_next: np.ndarray) -> None:
        """Weigh close readings again, by how well each goes with the words beside it."""
        places = np.flatnonzero(self.chunks.flags_of(numbers) & TIED > 0)
        if len(places) and self._pairs:
            before = np.where(has_next[places - 1], numbers[places - 1], NOTHING)
            after = np.where(has_next[places], numbers[(places + 1) % len(numbers)], NOTHING)
            recent = self.chunks.recent_ties
            numbers[places] = recent.results(self._settled, before, numbers[places], after)

    def _settled(self, *columns: list[int]) -> Iterator[int]:
        settled = self.chunks.settled
        for context in zip(*columns, strict=True):
            if context not in settled:
                settled[context] = self._in_context(*context)
            yield settled[context]

    def _in_context(self, before: int, number: int, after: int) -> int:
        chunks = self.chunks
        previous, stretches, following = map(chunks.stretches, (before, number, after))
        likeliest = [
            words_of(previous[-1].readings[0][0])[-1] if previous else "",
            *(stretch.readings[0][0] for stretch in stretches),
            words_of(following[0].readings[0][0])[0] if following else "",
        ]
        settled = tuple(
            Stretch(stretch.start, stretch.end, self._between(left, stretch.readings, right), True)
            if stretch.tied
            else stretch
            for left, stretch, right in zip(likeliest, stretches, likeliest[2:], strict=False)
        )
        return number if settled == stretches else chunks.add(chunks.written[number], settled)

    def _between(self, left: str, readings: Readings, right: str) -> Readings:
        bonus = self._bonuses.get
        bonuses = [bonus(f"{left} {word}", 0) + bonus(f"{word} {right}", 0) for word, _ in readings]
        if not any(bonuses):
            return readings
        both = zip(readings, bonuses, strict=True)
        return weighted({word: weight * math.exp(nats) for (word, weight), nats in both}, 0)

    @functools.cached_property
    def _bonuses(self) -> dict[str, float]:
        return ungrouped(self._pairs, "\t")
