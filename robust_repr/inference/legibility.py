"""The words that a model finds in a text, and whether they are anything that it can judge by."""

import difflib

import regex

from robust_repr.data.tokens import RESERVED, UNSPACED, BaseTokenizer, Word

# How subword tokenisers mark a piece: WordPiece, and SentencePiece.
_CONTINUES, _BEGINS = "##", "▁"

_NEAR = 0.75  # Random letters are often corrected to some word, but seldom to one so similar.
_STRETCH = 10_000  # Characters that are read at once, so that other threads need not wait long.
_HAS_MEANING = regex.compile(r"[\p{L}\p{Extended_Pictographic}]")
_STANDS_ALONE = regex.compile(rf"[{UNSPACED}\p{{Hangul}}\p{{Extended_Pictographic}}]")


class Legibility:
    """Two tests of a text. Most texts pass both at their first word, without being read again."""

    def __init__(self, tokenizer: BaseTokenizer) -> None:
        self._tokenizer = tokenizer
        self._words = {
            word.removeprefix(_BEGINS).lower() for word in tokenizer.words[len(RESERVED) :]
        }

    def reads(self, text: str) -> bool:
        """Whether the model can read anything: it cannot in an empty text, or a foreign script."""
        if self._has_plain_word(text):
            return True
        words = self._words_in(text)
        readable = [word for word in words if self._tokenizer.can_read(word.reading)]
        has_meaning = any(_HAS_MEANING.search(word.reading) for word in readable)
        return has_meaning or 0 < len(readable) == len(words)

    def knows(self, text: str) -> bool:
        """Whether the model knows a word in the text: it does not in `xkcvb` or `...`."""
        if self._has_plain_word(text):
            return True
        words = [w for w in self._words_in(text) if _HAS_MEANING.search(w.reading)]
        known = [word.reading for word in words if self.knows_word(word)]
        is_telling = any(len(word) > 2 or _STANDS_ALONE.match(word) for word in known)
        return is_telling or 0 < len(known) == len(words)

    def knows_word(self, word: Word) -> bool:
        """Whether a word is in the vocabulary as it is written, disguised or slightly misspelt."""
        written, reading = word.written.lower(), word.reading.lower()
        if not reading[0].isalnum():
            return self._tokenizer.can_read(reading)
        if reading not in self._words:
            return False
        if written == reading or not written.isalpha():
            return True
        return difflib.SequenceMatcher(None, written, reading).ratio() >= _NEAR

    def _words_in(self, text: str) -> list[Word]:
        stretches = (text[start : start + _STRETCH] for start in range(0, len(text), _STRETCH))
        return [word for stretch in stretches for word in words_of(self._tokenizer, stretch)]

    def _has_plain_word(self, text: str) -> bool:
        for word in text[:200].lower().split():
            if len(word) > 2 and word in self._words and word.isalpha():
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
    """Whether letters that have capitals, as the scripts with spaces do, lie on both sides."""
    pair = text[place - 1 : place + 1]
    return len(pair) == 2 and all(letter.lower() != letter.upper() for letter in pair)
