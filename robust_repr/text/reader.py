"""Splits raw texts into words, and corrects the words that are misspelt or disguised."""

import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..data.tokens import LONGEST_RULE, NO_RULES, Rules, Word, align, tokenize
from .compiling import Program, compiled
from .lexicon import Lexicon
from .normalise import Places, composed, with_emoji_named, without_markup
from .spelling import characters, markup, output
from .spelling.records import empty_block
from .spelling.scratch import PASSAGE
from .spelling.tables import Tables, code_points

Span = tuple[int, int, str]  # A token's start, its end and its likeliest correction.
Ragged = tuple[np.ndarray, np.ndarray]  # Texts' values end to end, and the offsets between texts.

BATCH = 2048  # Texts that are read together.
_SECONDS_A_CHARACTER = 2e-5  # Uncompiled, on new text.
_MOST_IDLE = 4  # Workspaces that are kept between calls, each with its cache.
_PASSAGE = re.compile(rf"(?s).{{1,{PASSAGE}}}(?:\Z|(?<=\s))|.{{{PASSAGE}}}")
_SEPARATOR = re.compile(f"[ {chr(output.BEFORE_CLITIC)}]")


class _Kernels(NamedTuple):
    """The speller's two entry points, compiled or not."""

    mark_texts: Callable[..., int]
    read_batch: Callable[..., int]
    is_compiled: bool


def _load_kernels() -> _Kernels:
    kernels = _Kernels(compiled(markup.mark_texts), compiled(output.read_batch), True)
    tables, no_texts = empty_block(Tables), (*_joined([]), np.zeros(0, np.uint8))
    kernels.mark_texts(tables, *no_texts)
    kernels.read_batch(tables, empty_block(output.Workspace), *no_texts, output.AS_CODES)
    return kernels


_UNCOMPILED = _Kernels(markup.mark_texts, output.read_batch, False)
_PROGRAM = Program(_load_kernels, compile_seconds=60)


def is_compiled() -> bool:
    """Return whether this process now runs the speller as compiled code."""
    return _PROGRAM.code_for(0) is not None


class Reader:
    """Turns texts into words or token ids, and corrects misspelt or disguised words.

    A text's result does not depend on other texts. Any number of threads may share a reader.

    Args:
        lexicon: The words that the reader knows, and its options.
        vocabulary: What each embedding row stands for. Only `codes` and `rows` need it.
        rules: The user's spellings, which apply before correction, and phrases.
    """

    def __init__(
        self, lexicon: Lexicon, vocabulary: Sequence[str] = (), rules: Rules = NO_RULES
    ) -> None:
        self.lexicon, self.rules = lexicon, rules
        self._is_turkish = lexicon.languages[:1] == ["tr"]
        readings = {self._plain(text): self._key(to) for text, to in rules.spellings.items()}
        for text, to in rules.spellings.items():  # Normalising can empty a text, or lengthen it.
            if not (self._key(text) and 0 < len(self._key(to)) <= 2 * LONGEST_RULE):
                raise ValueError(
                    f"the spelling {text!r:.60} → {to!r:.60} is only markup, or too long"
                )
        self._rule_outputs = {self._key(to): to for to in rules.spellings.values()}
        self.tables = Tables(self._lexicon_with_rules(readings), vocabulary, readings)
        self._start_afresh()
        if rules.phrases:
            phrases = filter(None, self.likeliest(rules.phrases))
            rarest = [words[self.costs(words).argmax()] for words in phrases]
            self.tables.mark_key_words(self.tables.ids(rarest).tolist())
            self._start_afresh()

    def codes(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return the texts' token ids end to end, and the offsets that separate the texts.

        Each id packs an embedding row and a weight; see `codes.py`.
        """
        return self._run_on_raw(texts, output.AS_CODES)

    def codes_and_hashes(self, texts: list[str]) -> tuple[Ragged, Ragged]:
        """Return the results of `codes` and `word_hashes`, from one reading of the texts.

        A text that cannot contain any of the user's phrases may get no hashes.
        """
        values, offsets = self._run_on_raw(texts, output.AS_CODES_AND_HASHES)
        is_half = values < 0
        halves = is_half.nonzero()[0].searchsorted(offsets)
        return (values[~is_half], offsets - halves), (values[is_half].view(np.uint64), halves // 2)

    def word_hashes(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return a uint64 hash of each corrected word, and the offsets that separate the texts."""
        halves, offsets = self._run_on_raw(texts, output.AS_HASHES)
        return halves.view(np.uint64), offsets // 2

    def rows(self, keys: Sequence[str]) -> list[list[int]]:
        """Return, for each lower-case word, the embedding rows whose mean is its vector."""
        rows, offsets = self._run([key[:PASSAGE] for key in keys], output.AS_ROWS)
        return [rows[start:end].tolist() for start, end in itertools.pairwise(offsets.tolist())]

    def costs(self, keys: Sequence[str]) -> np.ndarray:
        """Return −ln of each lower-case word's frequency, or infinity if no word list has it."""
        return self.tables.cost[self.tables.ids(keys)]

    def likeliest(self, texts: Iterable[str]) -> Iterator[list[str]]:
        """Yield the words of each text, corrected and in lower case."""
        for batch in batches_of(texts):
            for spans in self._spans([self._plain(text) for text in batch]):
                yield _SEPARATOR.split(" ".join(span[2] for span in spans)) if spans else []

    def read(self, text: str) -> list[Word]:
        """Return each word of a text, with its position and its likeliest correction.

        A word that is not corrected, and is in no word list, is returned as it is written.
        """
        [spans], words = self._placed([text], has_markup=True), []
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
        """Return the texts without markup, and with each misspelt or disguised word replaced."""
        found: list[str] = []
        for batch in batches_of(map(self._without_markup, texts)):
            found += map(self._with_corrections, batch, self._placed(batch, has_markup=False))
        return found

    def for_encoders(self, texts: Iterable[str]) -> list[str]:
        """Return the corrected texts with emoji as their names, for a sentence encoder."""
        corrected = self.corrected(texts)
        return list(map(with_emoji_named, corrected)) if self.lexicon.reads_markup else corrected

    def __reduce__(self) -> tuple[Any, ...]:
        return Reader, (self.lexicon, (), self.rules)

    def _start_afresh(self) -> None:
        """Drop the cached corrections, and wrap the lookup arrays for Python and for Numba."""
        self._boxed = {way: self.tables.boxed(compiled=way) for way in (False, True)}
        self._idle: dict[bool, list[tuple[output.Workspace, Any]]] = {False: [], True: []}

    def _key(self, text: str) -> str:
        """Return the text of a user's rule as lower-case tokens with spaces between them."""
        tokens = tokenize(self._plain(text).replace("I", "ı" if self._is_turkish else "I"))
        return " ".join(map(characters.word_key, tokens))

    def _lexicon_with_rules(self, readings: dict[str, str]) -> Lexicon:
        """Return the lexicon plus the words of the user's rules, so their typos are corrected.

        `readings` maps the text of each spelling rule to its replacement.
        """
        if not (readings or self.rules.phrases):
            return self.lexicon
        meanings = {self._key(text): reading for text, reading in readings.items()}
        phrases = [*meanings, *meanings.values(), *map(self._key, self.rules.phrases)]
        aliases = {key: to for key, to in meanings.items() if key.isalnum() and len(key) > 2}
        return self.lexicon.with_words(" ".join(phrases).split(), aliases)

    def _with_corrections(self, text: str, spans: list[Span]) -> str:
        parts: list[str] = []
        done = 0
        for start, end, reading in spans:
            written, reading = text[start:end], reading.replace(chr(output.BEFORE_CLITIC), "")
            if written.lower() == reading or start < done:
                continue
            if reading in self._rule_outputs:
                if self._key(written) == reading:
                    continue
                reading = self._rule_outputs[reading]
            else:
                plain = "".join(map(characters.plain_character, composed(written, fold=False)))
                is_same = characters.word_key(plain, self._is_turkish) == reading
                if is_same or not any(map(str.isalpha, reading)):
                    continue
                reading = self.lexicon.spellings.get(reading, reading)
            parts += text[done:start], _in_case_of(written, reading)
            done = end
        return "".join(parts) + text[done:]

    def _shown(self, written: str, reading: str, cost: float) -> str:
        if characters.word_key(written, self._is_turkish) == reading:
            if cost == math.inf:
                return written
            if "ß" in written:
                return written.lower()
        return self.lexicon.spellings.get(reading, reading)

    def _without_markup(self, text: str, places: Places | None = None) -> str:
        if not self.lexicon.reads_markup:
            return text
        return without_markup(text, places, self.lexicon.reads_bare_entities)

    def _plain(self, text: str, places: Places | None = None, has_markup: bool = True) -> str:
        if has_markup:
            text = self._without_markup(text, places)
        return text if text.isascii() else composed(text, self.lexicon.fold_unicode, places)

    def _placed(self, texts: list[str], has_markup: bool) -> list[list[Span]]:
        """Return each text's tokens as (start, end, correction), positioned in the raw text.

        `has_markup` says whether HTML and other markup must still be removed.
        """
        places = [list(itertools.pairwise(range(len(text) + 1))) for text in texts]
        plain = [self._plain(*pair, has_markup) for pair in zip(texts, places, strict=True)]
        return [
            [(own[start][0], own[end - 1][1], reading) for start, end, reading in spans]
            for spans, own in zip(self._spans(plain), places, strict=True)
        ]

    def _spans(self, texts: list[str]) -> Iterator[list[Span]]:
        """Yield each text's tokens as (start, end, likeliest correction).

        The texts must already be free of markup, and in composed Unicode.
        """
        passages = [_PASSAGE.findall(text) for text in texts]
        values, offsets = self._run(list(itertools.chain(*passages)), output.AS_READINGS)
        letters = values.tobytes().decode("utf-32-le", "surrogatepass")
        bounds = itertools.pairwise(offsets.tolist())
        for own in passages:
            spans, offset = [], 0
            for passage, (place, last) in zip(own, bounds, strict=False):
                while place < last:
                    start, end = ord(letters[place]), ord(letters[place + 1])
                    stop = letters.index("\0", place + 2)
                    spans.append((offset + start, offset + end, letters[place + 2 : stop]))
                    place = stop + 1
                offset += len(passage)
            yield spans

    def _run(self, passages: list[str], wanted: int) -> tuple[np.ndarray, np.ndarray]:
        """Correct normalised texts, and return the output end to end and each text's offset.

        `wanted` is the kind of output, such as `output.AS_CODES`.
        """
        letters, bounds = _joined(passages)
        self.tables.describe(letters)
        marks = np.full(len(passages), markup.NEEDS_NORMALISING, np.uint8)
        return self._read(_kernels_for(letters), letters, bounds, marks, wanted)

    def _run_on_raw(self, texts: list[str], wanted: int) -> Ragged:
        """Normalise and correct texts, and return the output end to end and each text's offset.

        `wanted` is the kind of output, such as `output.AS_CODES`.
        """
        letters, bounds = _joined(texts)
        marks = np.empty(len(texts), np.uint8)
        kernels = _kernels_for(letters)
        arrays = (letters, bounds) if kernels.is_compiled else (letters.data, bounds.data)
        if not kernels.mark_texts(self._boxed[kernels.is_compiled], *arrays, marks):
            return self._read(kernels, letters, bounds, marks, wanted)

        texts, marked = list(texts), marks.nonzero()[0].tolist()
        for i in marked:
            texts[i] = self._plain(texts[i])
        self.tables.describe(code_points("".join([texts[i] for i in marked])))
        if all(len(texts[i]) <= PASSAGE for i in marked):
            return self._read(kernels, *_joined(texts), marks, wanted)
        passages = [_PASSAGE.findall(text) or [""] for text in texts]
        counts = list(map(len, passages))
        letters, bounds = _joined(list(itertools.chain(*passages)))
        values, offsets = self._read(kernels, letters, bounds, marks.repeat(counts), wanted)
        return values, offsets[np.cumsum([0, *counts])]

    def _read(
        self, kernels: _Kernels, letters: Any, bounds: Any, marks: np.ndarray, wanted: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Run the speller on a batch, and return its output end to end and each text's offset.

        `output.read_batch` describes the arguments. Each thread uses a workspace of its own.
        """
        tables, idle = self._boxed[kernels.is_compiled], self._idle[kernels.is_compiled]
        try:
            workspace, boxed = idle.pop()
        except IndexError:
            boxed = (workspace := output.Workspace()).boxed(kernels.is_compiled)
        if not kernels.is_compiled:
            letters, bounds = letters.data, bounds.data
        result = workspace.output
        done = kernels.read_batch(tables, boxed, letters, bounds, marks, wanted)
        offsets = result.ends[: done + 1].copy()
        parts = [result.values[: offsets[done]].copy()]
        while done < len(marks):
            count = kernels.read_batch(tables, boxed, letters, bounds[done:], marks[done:], wanted)
            parts.append(result.values[: result.ends[count]].copy())
            offsets = np.concatenate([offsets, offsets[-1] + result.ends[1 : count + 1]])
            done += count
        if len(idle) < _MOST_IDLE:  # After an error the workspace is dropped with its cache.
            idle.append((workspace, boxed))
        return parts[0] if len(parts) == 1 else np.concatenate(parts), offsets


def batches_of(texts: Iterable[str]) -> Iterator[list[str]]:
    """Yield the texts in lists that are short enough to keep memory small."""
    remaining = iter(texts)
    while batch := list(itertools.islice(remaining, BATCH)):
        yield batch


def _kernels_for(letters: np.ndarray) -> _Kernels:
    return _PROGRAM.code_for(len(letters) * _SECONDS_A_CHARACTER) or _UNCOMPILED


def _joined(texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the code points of the texts end to end, and the offsets that separate the texts."""
    bounds = itertools.accumulate(map(len, texts), initial=0)
    return code_points("".join(texts)), np.fromiter(bounds, np.int64, len(texts) + 1)


def _in_case_of(written: str, reading: str) -> str:
    if written.isupper() and sum(map(str.isalpha, written)) > 1:
        return reading.upper()
    return reading[:1].title() + reading[1:] if written[0].isupper() else reading
