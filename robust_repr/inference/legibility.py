"""Decides whether a text has any words that a model can base a prediction on."""

import difflib
import functools
import re
from collections.abc import Iterator

import regex

from ..data.tokens import RESERVED, UNSPACED, BaseTokenizer, Word

# How subword tokenizers mark a piece: WordPiece, and SentencePiece.
_CONTINUES, _BEGINS = "##", "▁"

_SIMILAR = 0.75  # Random letters are often corrected to some word, but seldom to one so similar.
_STRETCH = 10_000  # Characters that are read at once, so that other threads need not wait long.
_HAS_MEANING = regex.compile(r"[\p{L}\p{Extended_Pictographic}]")
_STANDS_ALONE = regex.compile(rf"[{UNSPACED}\p{{Hangul}}\p{{Extended_Pictographic}}]")
_UNSPACED_LETTER = regex.compile(rf"(?=\p{{L}})[{UNSPACED}]\p{{M}}*")
_PLAIN_WORD = regex.compile(r"\p{L}[\p{L}\p{M}\p{N}]*")  # Such as `card`, `mp3` or `किताब`.
_REPEATS = re.compile(r"(.)\1{2,}")


class Legibility:
    """Tests whether a model can read a text, and whether it knows any of the text's words.

    Most texts pass both tests at their first word, without being tokenized again.
    """

    def __init__(self, tokenizer: BaseTokenizer) -> None:
        self._tokenizer = tokenizer
        self._can_read = functools.lru_cache(50_000)(tokenizer.can_read)
        self._words = {
            word.removeprefix(_BEGINS).lower() for word in tokenizer.words[len(RESERVED) :]
        }

    def reads(self, text: str) -> bool:
        """Return whether the text has a readable token. Empty text or a foreign script has none."""
        if self._has_plain_word(text):
            return True
        words = readable = 0
        for word in self._distinct_words(text):
            words += 1
            if self._can_read(word.reading):
                if _HAS_MEANING.search(word.reading):
                    return True
                readable += 1
        return 0 < readable == words

    def knows(self, text: str) -> bool:
        """Return whether the model knows any word of the text. It is false for `xkcvb` or `...`."""
        if self._has_plain_word(text):
            return True
        words = known = 0
        for word in self._distinct_words(text):
            if _HAS_MEANING.search(word.reading):
                words += 1
                if self.knows_word(word):
                    if len(word.reading) > 2 or _STANDS_ALONE.match(word.reading):
                        return True
                    known += 1
        return 0 < known == words

    def knows_word(self, word: Word) -> bool:
        """Return whether a word is in the vocabulary, as written or after a confident correction.

        A correction is confident if it undoes a disguise, a listed spelling such as `thanx`,
        stretched letters, one swap of neighbouring letters, or a small share of wrong letters.
        """
        written, reading = word.written.lower(), word.reading.lower()
        if not reading[0].isalnum():
            return self._can_read(reading)
        if reading not in self._words:
            return False
        if written == reading or not written.isalpha():
            return True
        return _is_similar(written, reading) or (written, reading) in self._listed_corrections

    @functools.cached_property
    def _listed_corrections(self) -> set[tuple[str, str]]:
        """The (written, corrected) word pairs in the tokenizer's fixed list of spellings."""
        words = words_of(self._tokenizer, " , ".join(self._tokenizer.listed_spellings()))
        return {(word.written.lower(), word.reading.lower()) for word in words}

    def _distinct_words(self, text: str) -> Iterator[Word]:
        """Yield the words of a text lazily. A Chinese, Japanese or Thai letter comes only once."""
        for start in range(0, len(text), _STRETCH):
            stretch = text[start : start + _STRETCH]
            if letters := dict.fromkeys(_UNSPACED_LETTER.findall(stretch)):
                yield from (Word(letter, 0, len(letter), letter) for letter in letters)
                stretch = " ".join(dict.fromkeys(_UNSPACED_LETTER.sub(" ", stretch).split()))
            yield from words_of(self._tokenizer, stretch)

    def _has_plain_word(self, text: str) -> bool:
        for word in text[:200].lower().split():
            if len(word) > 2 and word in self._words and _PLAIN_WORD.fullmatch(word):
                return True
        return False


def _is_similar(written: str, reading: str) -> bool:
    """Return whether `written` is the word `reading` with stretched letters or a few typos."""
    for spelling in {_REPEATS.sub(r"\1", written), _REPEATS.sub(r"\1\1", written)}:
        swaps = (
            spelling[:i] + spelling[i + 1] + spelling[i] + spelling[i + 2 :]
            for i in range(len(spelling) - 1)
        )
        if reading in swaps or difflib.SequenceMatcher(None, spelling, reading).ratio() >= _SIMILAR:
            return True
    return False


def words_of(tokenizer: BaseTokenizer, text: str) -> list[Word]:
    """Return the words that a tokenizer reads in a text, with word pieces joined."""
    entries = tokenizer.read(text)
    if not tokenizer.marks_ends:
        return entries
    pieces = [entry for entry in entries if entry.end > entry.start]
    marks_beginnings = any(piece.reading.startswith(_BEGINS) for piece in pieces)
    words: list[Word] = []
    for piece in pieces:
        reading = piece.reading.removeprefix(_CONTINUES).removeprefix(_BEGINS)
        start = piece.end - len(piece.written.lstrip())
        if marks_beginnings:
            continues = bool(words) and words[-1].end == start and _is_inside_word(text, start)
        else:
            continues = bool(words) and piece.reading.startswith(_CONTINUES)
        if continues:
            earlier = words.pop()
            start, reading = earlier.start, earlier.reading + reading
        if reading:
            words.append(Word(text[start : piece.end], start, piece.end, reading))
    return words


def _is_inside_word(text: str, place: int) -> bool:
    """Return whether index `place` lies between two letters that have upper and lower case."""
    pair = text[place - 1 : place + 1]
    return len(pair) == 2 and all(letter.lower() != letter.upper() for letter in pair)
