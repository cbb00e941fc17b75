"""Reads texts as people type them: which word each stretch of characters stands for."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from robust_repr.data.tokens import Word, align
from robust_repr.text.lexicon import Lexicon
from robust_repr.text.normalise import Places, composed, with_emoji_named, without_markup
from robust_repr.text.spelling import characters, compiling, passages
from robust_repr.text.spelling.strings import PASSAGE, Workspace
from robust_repr.text.spelling.tables import Tables

Span = tuple[int, int, str]  # A start, an end and a reading.

_MOST_IDLE = 4  # Workspaces, each with its cache.
_PASSAGE = re.compile(rf"(?s).{{1,{PASSAGE}}}(?:\Z|(?<=\s))|.{{{PASSAGE}}}")
_SEPARATOR = re.compile(f"[ {chr(passages.BEFORE_CLITIC)}]")


class Reader:
    """Turns texts into words or codes, correcting those that are misspelt or disguised.

    A text's result depends on nothing else. Any number of threads may share a reader.

    Args:
        lexicon: What it knows of words.
        vocabulary: What each row of a word table stands for, if it is to give codes.
    """

    def __init__(self, lexicon: Lexicon, vocabulary: Sequence[str] = ()) -> None:
        self.lexicon, self.tables = lexicon, Tables(lexicon, vocabulary)
        self._boxed = {compiled: self.tables.boxed(compiled) for compiled in (False, True)}
        self._idle: dict[bool, list[tuple[Workspace, Any]]] = {False: [], True: []}
        self._care = characters.UNUSUAL | characters.MARKUP * lexicon.reads_markup

    def codes(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """The codes of the texts end to end; and where each starts, and the last ends."""
        return self._run(texts, passages.AS_CODES, normalise=True)

    def rows(self, keys: Sequence[str]) -> list[list[int]]:
        """For each word's key, the rows whose mean is its vector."""
        rows, offsets = self._run([key[:PASSAGE] for key in keys], passages.AS_ROWS)
        return [rows[start:end].tolist() for start, end in itertools.pairwise(offsets.tolist())]

    def costs(self, keys: Sequence[str]) -> np.ndarray:
        """The cost of each word; infinite if no list has it."""
        return self.tables.cost[self.tables.numbers(keys)]

    def likeliest(self, texts: Iterable[str]) -> Iterator[list[str]]:
        """The keys of the likeliest words of each text."""
        for batch in batches_of(texts):
            for spans in self._spans([self._plain(text) for text in batch]):
                yield _SEPARATOR.split(" ".join(span[2] for span in spans)) if spans else []

    def read(self, text: str) -> list[Word]:
        """Each word of a text, with its place and its likeliest reading.

        A word that has no reading is given as it is written.
        """
        [spans], words = self._placed([text], self.lexicon.reads_markup), []
        costs = self.costs([reading for _, _, reading in spans]).tolist()
        for (start, end, reading), cost in zip(spans, costs, strict=True):
            written, parts = text[start:end], _SEPARATOR.split(reading)
            if len(parts) > 1:
                places = align(written, parts)
            else:
                places, parts = [(0, len(written))], [self._shown(written, reading, cost)]
            for part, (first, last) in zip(parts, places, strict=True):
                words.append(Word(written[first:last], start + first, start + last, part))
        return words

    def corrected(self, texts: Iterable[str]) -> list[str]:
        """The texts without markup, and with each misspelt or disguised stretch replaced."""
        found: list[str] = []
        for batch in batches_of(map(without_markup, texts) if self.lexicon.reads_markup else texts):
            found += map(self._with_corrections, batch, self._placed(batch, has_markup=False))
        return found

    def for_encoders(self, texts: Iterable[str]) -> list[str]:
        """`corrected`, with emoji in words, since pretrained encoders know few of them."""
        corrected = self.corrected(texts)
        return list(map(with_emoji_named, corrected)) if self.lexicon.reads_markup else corrected

    def __reduce__(self) -> tuple[Any, ...]:
        return Reader, (self.lexicon,)

    def _with_corrections(self, text: str, spans: list[Span]) -> str:
        parts: list[str] = []
        done = 0
        for start, end, reading in spans:
            written, reading = text[start:end], reading.replace(chr(passages.BEFORE_CLITIC), "")
            if written.lower() == reading or start < done or not any(map(str.isalpha, reading)):
                continue
            plain = "".join(map(characters.plain_character, composed(written, fold=False)))
            if characters.word_key(plain, self.tables.is_turkish) != reading:
                reading = self.lexicon.spellings.get(reading, reading)
                parts += text[done:start], _in_case_of(written, reading)
                done = end
        return "".join(parts) + text[done:]

    def _shown(self, written: str, reading: str, cost: float) -> str:
        if characters.word_key(written, self.tables.is_turkish) == reading:
            if cost == math.inf:
                return written
            if "ß" in written:
                return written.lower()
        return self.lexicon.spellings.get(reading, reading)

    def _plain(self, text: str, places: Places | None = None, has_markup: bool = True) -> str:
        if has_markup and self.lexicon.reads_markup:
            text = without_markup(text, places)
        return text if text.isascii() else composed(text, self.lexicon.fold_unicode, places)

    def _placed(self, texts: list[str], has_markup: bool) -> list[list[Span]]:
        """The spans of each text, placed in it as it arrived."""
        places = [list(itertools.pairwise(range(len(text) + 1))) for text in texts]
        plain = [self._plain(*pair, has_markup) for pair in zip(texts, places, strict=True)]
        return [
            [(theirs[start][0], theirs[end - 1][1], reading) for start, end, reading in spans]
            for spans, theirs in zip(self._spans(plain), places, strict=True)
        ]

    def _spans(self, texts: list[str]) -> Iterator[list[Span]]:
        """The spans of texts that are plain already."""
        parts = [_PASSAGE.findall(text) for text in texts]
        output, offsets = self._run(list(itertools.chain(*parts)), passages.AS_READINGS)
        letters = output.tobytes().decode("utf-32-le", "surrogatepass")
        bounds = itertools.pairwise(offsets.tolist())
        for own in parts:
            spans, offset = [], 0
            for passage, (place, last) in zip(own, bounds, strict=False):
                while place < last:
                    start, end, stop = (
                        *map(ord, letters[place : place + 2]),
                        letters.index("\0", place + 2),
                    )
                    spans.append((offset + start, offset + end, letters[place + 2 : stop]))
                    place = stop + 1
                offset += len(passage)
            yield spans

    def _run(
        self, texts: list[str], wanted: int, normalise: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The kernels' output for the texts end to end, and the offsets that part it."""
        letters, bounds, classes = self._joined(texts)
        if normalise and len(places := (classes & self._care).nonzero()[0]):
            texts = list(texts)
            for i in set((bounds.searchsorted(places, "right") - 1).tolist()):
                texts[i] = self._plain(texts[i])
            letters, bounds, _ = self._joined(texts)
        if max(map(len, texts), default=0) > PASSAGE:
            parts = [_PASSAGE.findall(text) or [""] for text in texts]
            output, offsets = self._run(list(itertools.chain(*parts)), wanted)
            return output, offsets[np.cumsum([0, *map(len, parts)])]

        is_compiled = compiling.should_compile(len(letters))
        read, idle = passages.read_passages, self._idle[is_compiled]
        try:
            workspace, boxed = idle.pop()
        except IndexError:
            boxed = (workspace := Workspace()).boxed(is_compiled)
        if is_compiled:
            read = compiling.compiled(read)
        text, starts = (letters, bounds) if is_compiled else (letters.data, bounds.data)
        outputs, offsets, done = [letters[:0]], np.zeros(len(texts) + 1, np.int64), 0
        while done < len(texts):
            count = read(self._boxed[is_compiled], boxed, text, starts[done:], wanted)
            ends = workspace.output_end[:count]
            outputs.append(workspace.output[: ends[-1]].copy())
            offsets[done + 1 : done + count + 1] = offsets[done] + ends if done else ends
            done += count
        if len(idle) < _MOST_IDLE:  # After an error it is dropped, since its cache may be uneven.
            idle.append((workspace, boxed))
        return np.concatenate(outputs), offsets

    def _joined(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The texts' characters end to end, the bounds that part them, and their classes."""
        letters = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.int32)
        classes = self.tables.classes.take(letters)
        if np.count_nonzero(classes) < len(classes):
            self.tables.describe(letters)
            classes = self.tables.classes.take(letters)
        bounds = itertools.accumulate(map(len, texts), initial=0)
        return letters, np.fromiter(bounds, np.int64, len(texts) + 1), classes


def batches_of(texts: Iterable[str]) -> Iterator[list[str]]:
    """Texts in lists that are short enough to keep memory small."""
    remaining = iter(texts)
    while batch := list(itertools.islice(remaining, 2048)):
        yield batch


def _in_case_of(written: str, reading: str) -> str:
    if written.isupper() and sum(map(str.isalpha, written)) > 1:
        return reading.upper()
    return reading.capitalize() if written[0].isupper() else reading
