"""The interface of all tokenizers, and version 1 of the tokenizer, which maps words to ids.

`robust-repr export` copies this file beside the model, so it imports nothing from robust_repr.
It needs only NumPy and regex:

    ids = Encoder.load("vocabulary.json").padded(["Don't buy it!"])

Saved models depend on these rules. A change to them needs a new `VERSION` that keeps the old.
"""

import abc
import difflib
import functools
import itertools
import json
import math
import os
import struct
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import regex

VERSION = 1
PAD_ID = 0
MASK_ID = 1  # Stands for a masked word, and for any word outside the vocabulary.
MASK = "xqzxq"  # The non-word that masking noise writes.
RESERVED = ("<pad>", MASK)
MAX_TOKENS = 50_000
LONGEST_RULE = 200  # Characters, on either side of a spelling rule and in a phrase.

# Scripts that put no spaces between words are read one character (with its marks) at a time.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{UNSPACED}]]"
_INSIDE = rf"[{_LETTER}\p{{M}}\u200c\u200d]"
_TOKEN = regex.compile(
    rf"""(?:n't|'(?:s|m|d|re|ve|ll))(?!{_INSIDE})      # a clitic, as the Penn Treebank cuts it
    | (?![0-9]\ufe0f?\u20e3){_LETTER}(?:(?!n't(?!{_INSIDE})){_INSIDE})*
    | \.\.\.+ | --+
    | (?![\p{{Cc}}\p{{Cf}}\p{{Cs}}])\X                 # any other visible character or emoji
    """,
    regex.VERBOSE | regex.V1,
)
_QUOTES = str.maketrans({"’": "'", "‘": "'", "ʼ": "'", "´": "'", "“": '"', "”": '"', "…": "..."})
TREEBANK = {"``": '"', "''": '"', "`": "'", "-lrb-": "(", "-rrb-": ")"}

_INVISIBLE = regex.compile(r"(?![\u200c\u200d\U000e0020-\U000e007f])\p{Cf}")  # Not emoji's parts.
_JOINERS_AND_MARKS = regex.compile(r"[\u200c\u200d]|(?<=\p{Latin})\p{Mn}+")
_CYRILLIC, _ITS_TWINS = "аеіјорсѕухһАВЕІЈКМНОРСЅТУХ", "aeijopcsyxhABEIJKMHOPCSTYX"
_OTHERS, _THEIR_TWINS = "ԁԛԝӏɡıαικνορυΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", "dqwlgiaikvopuABEZHIKMNOPTYX"
TO_LATIN = str.maketrans(_CYRILLIC + _OTHERS, _ITS_TWINS + _THEIR_TWINS)
TO_CYRILLIC = str.maketrans(_ITS_TWINS, _CYRILLIC)


def tokenize(text: str) -> list[str]:
    """Return the lower-cased words, punctuation and emoji of a text.

    >>> tokenize("Don’t miss the café!")
    ['do', "n't", 'miss', 'the', 'café', '!']
    """
    return [token for chunk in text.split() for token in _tokens_of[chunk]]


def _tokenize_chunk(chunk: str) -> tuple[str, ...]:
    """Return the tokens of a stretch of text without spaces."""
    chunk = unicodedata.normalize("NFC", chunk.lower())
    if chunk.isascii() and chunk.isalnum():
        return (chunk,)
    return tuple(_TOKEN.findall(TREEBANK.get(chunk, chunk).translate(_QUOTES)))


class _Memo(dict[str, Any]):
    """Remembers a function's results for short strings, in bounded memory."""

    def __init__(self, function: Callable[[str], Any]) -> None:
        self._function = function

    def __missing__(self, chunk: str) -> Any:
        value = self._function(chunk)
        if len(chunk) <= 64:
            if len(self) >= 200_000:
                self.clear()
            self[chunk] = value
        return value


_tokens_of = _Memo(_tokenize_chunk)


class NewerVersion(ValueError):
    """A stored tokenizer is of a newer version than this code can run."""


def check_version(config: dict[str, Any], newest: int) -> None:
    """Raise `NewerVersion` if a stored tokenizer's `version` is above `newest`."""
    if config["version"] > newest:
        raise NewerVersion(f"its tokenizer has version {config['version']}, newer than {newest}")


class Word(NamedTuple):
    """One word of a text: `written` is `text[start:end]`, and `reading` is its corrected form."""

    written: str
    start: int
    end: int
    reading: str


def chunks_of(text: str) -> Iterator[tuple[str, int]]:
    """Yield each stretch that `text.split()` gives, and where it starts."""
    end = 0
    for chunk in text.split():
        start = text.index(chunk, end)
        end = start + len(chunk)
        yield chunk, start


def align(written: str, parts: Sequence[str]) -> list[tuple[int, int]]:
    """Return where each of `parts` lies in `written`, of which they are a plainer spelling.

    >>> align("Wait…what", ["wait", "...", "what"])
    [(0, 4), (4, 5), (5, 9)]
    """
    plain = "".join(parts)
    cuts = list(itertools.accumulate(map(len, parts), initial=0))
    if len(parts) > 1 and plain != written.lower() and len(written) <= 200:
        lowered = "".join(character.lower()[0] for character in written)
        matcher = difflib.SequenceMatcher(None, plain, lowered, autojunk=False)
        blocks = matcher.get_matching_blocks()
        ours = [0, *(place for a, _, size in blocks for place in (a, a + size))]
        theirs = [0, *(place for _, b, size in blocks for place in (b, b + size))]
        cuts = [0, *np.interp(cuts[1:], ours, theirs).round().astype(int).tolist()]
    elif len(plain) != len(written):
        cuts = [cut * len(written) // max(len(plain), 1) for cut in cuts]
    return list(itertools.pairwise(cuts))


class Speller:
    """Finds the likeliest correction of an unknown word: a typo, words run together, or a new word.

    Each candidate costs minus its log probability. A new word costs what a model of letter
    sequences says, so one that is spelt like a real word or name is left alone.
    """

    JOIN, SPLIT, NEW_WORD = 8.0, 4.0, 5.0  # The costs of a lost space, an added one and a new word.
    AT_AN_END = 1.5  # People make fewer typos at a word's first and last letters.
    CAPITAL = 4.0  # How much cheaper a new word is when it is written as a name.
    AFFIX = 4.0  # How much cheaper a new word is when it differs from a known one at an end.
    LONGEST = 40

    def __init__(self, costs: dict[str, float]) -> None:
        self.costs = {word: cost for word, cost in costs.items() if word.isalpha()}
        self._shortened: dict[int, dict[str, str]] = {}

    def read(self, word: str, capitalised: bool) -> tuple[str, ...]:
        if not (2 < len(word) <= self.LONGEST and word.isalpha()):
            return (word,)
        readings = [
            self._run_together(word),
            (self.cost(word) - self.CAPITAL * capitalised, (word,)),
        ]
        if typos := list(self.typos(word)):
            cost, known = min(typos)
            inner = (known[0], known[-1]) == (word[0], word[-1])
            readings.append((cost if inner else cost + self.AFFIX, (known,)))
        return min(readings)[1]

    def is_split(self, left: str, right: str) -> bool:
        whole = self.costs.get(left + right)
        if whole is None:
            return False
        return whole + self.SPLIT + math.log(len(left + right)) < self.cost(left) + self.cost(right)

    def cost(self, word: str) -> float:
        if word in self.costs:
            return self.costs[word]
        count, marked, total = self._letter_runs.get, f"   {word} ", self.NEW_WORD
        for end in range(4, len(marked) + 1):
            chance = 1 / 27
            for start in (end - 2, end - 3, end - 4):  # Longer runs refine the shorter ones' guess.
                seen = count(marked[start : end - 1] + "*", 0)
                chance = (count(marked[start:end], 0) + 10 * chance) / (seen + 10)
            total -= math.log(chance)
        return total

    @functools.cached_property
    def _letter_runs(self) -> Counter[str]:
        """Counts of runs of two to four letters; `*` stands for any last letter."""
        text = "   " + "   ".join(list(self.costs)[:: 1 + len(self.costs) // 20_000]) + " "
        counts: Counter[str] = Counter()
        for run, count in Counter(text[i : i + 4] for i in range(len(text) - 3)).items():
            if not run.endswith("  "):
                for start in range(3):
                    counts[run[start:]] += count
                    counts[run[start:3] + "*"] += count
        return counts

    def typos(self, word: str) -> Iterator[tuple[float, str]]:
        """Yield (cost, known word) for each known word one edit away. A lower cost is likelier."""
        last, any_letter = len(word) - 1, math.log(26)

        def edit(known: str, cost: float, at_an_end: bool) -> tuple[float, str]:
            cost += math.log(4 * len(known)) + self.AT_AN_END * at_an_end
            return self.costs[known] + cost, known

        for i in range(len(word) + 1):
            before, after = word[:i], word[i + 1 :]
            for letter in self._with_a_gap(len(word) + 1).get(f"{before}*{word[i:]}", ""):
                yield edit(before + letter + word[i:], 0, i in (0, len(word)))
            if i > last:
                break
            if last > 2 and before + after in self.costs:
                repeated = before.endswith(word[i]) or after.startswith(word[i])
                yield edit(before + after, 0 if repeated else any_letter, i in (0, last))
            for letter in self._with_a_gap(len(word)).get(f"{before}*{after}", ""):
                yield edit(before + letter + after, any_letter, i in (0, last))
            if after and (known := before + after[0] + word[i] + after[1:]) in self.costs:
                yield edit(known, 0, i in (0, last - 1))

    def _with_a_gap(self, length: int) -> dict[str, str]:
        """Map each known word of this length, with one letter as `*`, to the letters that fit."""
        if length not in self._shortened:
            index: dict[str, str] = {}
            for word in [word for word in self.costs if len(word) == length]:
                for i, letter in enumerate(word):
                    gapped = f"{word[:i]}*{word[i + 1 :]}"
                    index[gapped] = index.get(gapped, "") + letter
            self._shortened[length] = index
        return self._shortened[length]

    def _run_together(self, word: str) -> tuple[float, tuple[str, ...]]:
        best: dict[int, tuple[float, tuple[str, ...]]] = {0: (-self.JOIN, ())}
        for end in range(1, len(word) + 1):
            ways = [
                (cost + self.JOIN + self.costs[word[start:end]], (*parts, word[start:end]))
                for start, (cost, parts) in best.items()
                if word[start:end] in self.costs
            ]
            if ways:
                best[end] = min(ways)
        return best.get(len(word), (math.inf, ()))


class Rules:
    """A user's spellings, and the phrases that `BaseTokenizer.find_phrases` looks for.

    Args:
        spellings: What each word or phrase is read as. One that is read as itself is protected.
        phrases: Words or phrases.

    Raises:
        ValueError: If a text is blank, or longer than `LONGEST_RULE`.
    """

    def __init__(self, spellings: Mapping[str, str], phrases: Sequence[str]) -> None:
        self.spellings, self.phrases = dict(spellings), list(phrases)
        for text in (*self.spellings, *self.spellings.values(), *self.phrases):
            if not (isinstance(text, str) and len(text) <= LONGEST_RULE and tokenize(text)):
                raise ValueError(
                    f"a rule needs a text of 1 to {LONGEST_RULE} characters, not {text!r:.60}"
                )
        self._by_tokens = {tuple(tokenize(text)): to for text, to in self.spellings.items()}
        self._first_tokens = {tokens[0] for tokens in self._by_tokens}
        self._most_tokens = max(map(len, self._by_tokens), default=0)

    def to_config(self) -> dict[str, Any]:
        """Return the entries that these rules add to a tokenizer's `to_config`."""
        own = {"spellings": list(map(list, self.spellings.items())), "phrases": self.phrases}
        return {"rules": own} if self.spellings or self.phrases else {}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """Return the rules in a tokenizer's `to_config`."""
        own = config.get("rules", {"spellings": [], "phrases": []})
        return cls(dict(own["spellings"]), own["phrases"])

    def respelt(self, texts: Iterable[str]) -> Iterable[str]:
        """Return the texts with each word or phrase that has a spelling rule replaced."""
        return (self._respelt(text)[0] for text in texts) if self.spellings else texts

    def read(self, text: str, read: Callable[[str], list[Word]]) -> list[Word]:
        """Apply the spelling rules, and return the words that `read` finds, at their old spans."""
        respelt, places = self._respelt(text)
        if not places:
            return read(text)
        places.append((len(text), len(text)))
        words = []
        for _, first, last, reading in read(respelt):
            start = places[first][0]
            end = places[last - 1][1] if last > first else start
            words.append(Word(text[start:end], start, end, reading))
        return words

    def _respelt(self, text: str) -> tuple[str, list[tuple[int, int]]]:
        """Return the text after the spelling rules and, if any matched, its original spans."""
        tokens = tuple(tokenize(text)) if self.spellings else ()
        if self._first_tokens.isdisjoint(tokens):
            return text, []
        spans = [
            (start + first, start + last)
            for chunk, start in chunks_of(text)
            for first, last in align(chunk, _tokens_of[chunk])
        ]
        parts: list[str] = []
        places, done, i = [], 0, 0
        while i < len(tokens):
            sizes = range(min(self._most_tokens, len(tokens) - i), 0, -1)
            size = next((size for size in sizes if tokens[i : i + size] in self._by_tokens), 0)
            if size:
                start, end = spans[i][0], spans[i + size - 1][1]
                spelling = self._by_tokens[tokens[i : i + size]]
                parts += text[done:start], spelling
                places += [*itertools.pairwise(range(done, start + 1))]
                places += [(start, end)] * len(spelling)
                done = end
            i += size or 1
        places += itertools.pairwise(range(done, len(text) + 1))
        return "".join(parts) + text[done:], places


NO_RULES = Rules({}, ())
Occurrence = tuple[int, int]  # The position of a text, and that of a phrase which it contains.


class _PhraseIndex:
    """Finds phrases in texts, where both are given as uint64 hashes of words and offsets."""

    _FACTOR = np.uint64(0x9E3779B97F4A7C15)

    def __init__(self, hashes: np.ndarray, offsets: np.ndarray) -> None:
        self._phrases_of: dict[int, list[int]] = {}  # By the hash of all their words.
        prefixes: list[set[int]] = [set() for _ in range(np.diff(offsets).max(initial=0))]
        for phrase, words in enumerate(np.split(hashes, offsets[1:-1])):
            key = 0
            for size, word in enumerate(words.tolist()):
                key = (key * int(self._FACTOR) + word) % 2**64
                prefixes[size].add(key)
            self._phrases_of.setdefault(key, []).append(phrase)
        self._prefixes = [np.array(sorted(keys), np.uint64) for keys in prefixes]

    def find(self, hashes: np.ndarray, offsets: np.ndarray) -> list[Occurrence]:
        """Return the position of the text and of the phrase, for each occurrence of a phrase."""
        found, keys, last = [], hashes, np.arange(len(hashes))  # A match's last word so far.
        for prefixes in self._prefixes:
            matches = (prefixes.take(prefixes.searchsorted(keys), mode="clip") == keys).nonzero()[0]
            if not len(matches):
                break
            keys, last = keys[matches], last[matches]
            texts = offsets.searchsorted(last, "right") - 1
            for text, key in zip(texts.tolist(), keys.tolist(), strict=True):
                for phrase in self._phrases_of.get(key, ()):
                    found.append((text, phrase))
            continues = last + 1 < offsets[texts + 1]
            last = last[continues] + 1
            keys = keys[continues] * self._FACTOR + hashes[last]
        return found


class BaseTokenizer(abc.ABC):
    """Turns texts into token ids. `words[i]` has id `i`; id 0 is padding and id 1 is the mask."""

    kind: ClassVar[str]  # Its name in a model file.
    marks_ends: bool = False  # Whether each text starts and ends with a marker.
    mixes: ClassVar[bool] = False  # Whether its ids are the codes of `text/codes.py`.
    rules = NO_RULES

    def __init__(self, words: Sequence[str], max_tokens: int, trained: int = 0) -> None:
        if not (isinstance(max_tokens, int) and max_tokens > 0):
            raise ValueError(f"max_tokens is {max_tokens!r}, not a positive whole number")
        if not (isinstance(trained, int) and 0 <= trained <= len(words)):
            raise ValueError(f"trained is {trained!r}, not a count of its words")
        self.words, self.max_tokens, self.trained = list(words), max_tokens, trained
        if set(map(type, self.words)) - {str}:
            raise ValueError("some of its words are not strings")

    @abc.abstractmethod
    def encode(self, texts: Iterable[str]) -> tuple[np.ndarray, np.ndarray, list[int]]:
        """Return the concatenated ids, each text's offset, and the positions of truncated texts."""

    @abc.abstractmethod
    def read(self, text: str) -> list[Word]:
        """Return each word that `encode` sees in the text, with its span and its corrected form."""

    @abc.abstractmethod
    def to_config(self) -> dict[str, Any]:
        """Return plain data for `from_config`, with a `version`."""

    @classmethod
    @abc.abstractmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """Return the tokenizer that `to_config` described, in this release or an earlier one."""

    def corrected(self, texts: Iterable[str]) -> list[str]:
        """Return the texts with this tokenizer's corrections, for a teacher to read."""
        return list(self.rules.respelt(texts))

    def with_spellings(self, spellings: Mapping[str, str], phrases: Sequence[str] = ()) -> Self:
        """Return a tokenizer with the same ids, whose rules are these in place of any others.

        Args:
            spellings: What each word or phrase is read as, whatever its case, and before any
                correction. The longest match wins. One that is read as itself is never corrected.
            phrases: The phrases for `find_phrases`. A speller learns the words of both arguments.

        Raises:
            ValueError: If a text is blank, or longer than `LONGEST_RULE`.
        """
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), rules=Rules(spellings, phrases))
        vars(copy).pop("_phrase_index", None)
        copy._apply_rules()
        return copy

    def find_phrases(self, texts: Sequence[str]) -> list[Occurrence]:
        """Return each occurrence of one of `rules.phrases` as whole words in a corrected text."""
        found = []
        for start in range(0, len(texts) if self.rules.phrases else 0, 2048):
            pairs = self._phrase_index.find(*self._word_hashes(list(texts[start : start + 2048])))
            found += [(start + text, phrase) for text, phrase in pairs]
        return found

    def encode_and_find(
        self, texts: list[str]
    ) -> tuple[np.ndarray, np.ndarray, list[int], list[Occurrence]]:
        """Return what `encode` does, and then what `find_phrases` does. It may save a reading."""
        return *self.encode(texts), self.find_phrases(texts)

    def _apply_rules(self) -> None:  # noqa: B027
        """Rebuild whatever depends on `rules`, in a new copy of a tokenizer."""

    @functools.cached_property
    def _phrase_index(self) -> _PhraseIndex:
        return _PhraseIndex(*self._word_hashes(self.rules.phrases))

    def _word_hashes(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return a uint64 hash of each corrected word, and the offsets that separate the texts."""
        words = list(map(tokenize, self.rules.respelt(texts)))
        hashes = np.fromiter(map(hash, itertools.chain.from_iterable(words)), np.int64)
        return hashes.view(np.uint64), np.cumsum([0, *map(len, words)])

    def listed_spellings(self) -> list[str]:
        """Return the spellings, such as `thanx`, that are corrected from a fixed list."""
        return list(self.rules.spellings)

    def can_read(self, word: str) -> bool:
        """Return whether a word is encoded as anything but the mask id, which unknown words get."""
        return bool((self.encode([word])[0] != MASK_ID).any())

    def padded(self, texts: Iterable[str]) -> np.ndarray:
        """Return an int32 matrix with one row for each text, padded with zeros on the right."""
        ids, offsets, _ = self.encode(texts)
        return pad(ids, offsets)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Return the tokenizer in an export's `vocabulary.json`."""
        with open(path, encoding="utf-8") as file:
            return cls.from_config(json.load(file))

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_config, (self.to_config(),)


class Encoder(BaseTokenizer):
    """A tokenizer of whole words, whose list starts with `RESERVED`.

    `fold_unicode` sees through look-alike and invisible characters. `recover_words` corrects
    misspelt, joined and split words, guided by `rarity`, each word's −ln frequency in tenths. The
    first `trained` words are those of the training text.
    """

    kind = "words"

    def __init__(
        self,
        words: Sequence[str],
        max_tokens: int = MAX_TOKENS,
        fold_unicode: bool = False,
        recover_words: bool = False,
        rarity: Sequence[int] = (),
        trained: int = 0,
    ) -> None:
        super().__init__(words, max_tokens, trained)
        self.fold_unicode, self.recover_words = fold_unicode, recover_words
        self.rarity = list(rarity)
        self._ids = {word: i for i, word in enumerate(self.words)}
        costs = {word: tenths / 10 for word, tenths in zip(self.words, self.rarity, strict=False)}
        costs.pop(MASK, None)
        self.speller = Speller(costs)
        self._apply_rules()

    def _apply_rules(self) -> None:
        self._protected = set(
            tokenize(" ".join([*self.rules.spellings.values(), *self.rules.phrases]))
        )
        self._packed_ids_if_whole = _Memo(self._pack_if_whole)
        self._packed_ids_of = _Memo(self._pack_chunk)

    def encode(self, texts: Iterable[str]) -> tuple[np.ndarray, np.ndarray, list[int]]:
        look_up, limit = self._packed_ids_of.__getitem__, 4 * self.max_tokens
        texts = self.rules.respelt(texts)
        if self.recover_words:
            packed = [self._pack_corrected(text.split()) for text in texts]
        else:
            packed = [b"".join(map(look_up, text.split())) for text in texts]
        sizes = np.fromiter(map(len, packed), np.int64, len(packed))
        cut = np.flatnonzero(sizes > limit).tolist()
        for position in cut:
            packed[position] = packed[position][:limit]
            sizes[position] = limit
        offsets = np.zeros(len(packed) + 1, np.int64)
        np.cumsum(sizes // 4, out=offsets[1:])
        return np.frombuffer(bytearray().join(packed), np.int32), offsets, cut

    def read(self, text: str) -> list[Word]:
        return self.rules.read(text, self._read)

    def _read(self, text: str) -> list[Word]:
        found = list(chunks_of(text))
        chunks = [chunk for chunk, _ in found]
        if self.recover_words:
            self._pack_corrected(chunks)
        words, last_whole = [], -1
        for i, (chunk, (original, start)) in enumerate(zip(chunks, found, strict=True)):
            end = start + len(original)
            if chunk and chunk != original:  # The second half of a split word.
                start = found[last_whole + 1][1]
            if chunk:
                last_whole = i
            readings = self._readings(chunk) if chunk else []
            places = align(text[start:end], readings)
            for reading, (first, last) in zip(readings, places, strict=True):
                written = text[start + first : start + last]
                known = reading in self._ids
                words.append(
                    Word(written, start + first, start + last, reading if known else written)
                )
        return words[: self.max_tokens]

    def _pack_chunk(self, chunk: str) -> bytes:
        ids = [self._ids.get(word, MASK_ID) for word in self._readings(chunk)]
        return struct.pack(f"{len(ids)}i", *ids)

    def _readings(self, chunk: str) -> list[str]:
        fold = self.fold_unicode and not chunk.isascii()
        words = []
        for token in self._folded(chunk) if fold else _tokenize_chunk(chunk):
            if token in self._ids or token in self._protected or not self.recover_words:
                words.append(token)
            else:
                words += self.speller.read(token, capitalised=token.capitalize() in chunk)
        return words

    def _folded(self, chunk: str) -> tuple[str, ...]:
        """Tokenize a space-free string, with look-alike letters made plain if more become known."""
        chunk = _INVISIBLE.sub("", chunk)
        tokens = _tokenize_chunk(chunk)
        if all(token in self._ids for token in tokens):
            return tokens
        plain = _JOINERS_AND_MARKS.sub("", unicodedata.normalize("NFKD", chunk))
        spellings = (plain, plain.translate(TO_LATIN), plain.translate(TO_CYRILLIC))
        return min(
            (tokens, *(tuple(tokenize(spelling)) for spelling in spellings)),
            key=lambda tokens: sum(token not in self._ids for token in tokens),
        )

    def _pack_corrected(self, chunks: list[str]) -> bytes:
        """Return the ids of a text's space-separated `chunks` as bytes, joining split words."""
        parts = list(map(self._packed_ids_if_whole.__getitem__, chunks))
        doubts = [i for i, part in enumerate(parts) if part is None] if None in parts else []
        for i in doubts:
            for left in (i - 1, i):
                pair = chunks[max(left, 0) : left + 2]
                if len(pair) == 2 and all(pair) and self.speller.is_split(*map(str.lower, pair)):
                    chunks[left : left + 2] = "", "".join(pair)
                    parts[left : left + 2] = b"", self._packed_ids_of[chunks[left + 1]]
                    break
            else:
                parts[i] = self._packed_ids_of[chunks[i]]
        return b"".join(parts)

    def _pack_if_whole(self, chunk: str) -> bytes | None:
        """Return a space-free string's ids as bytes, or None if it may be half of a split word."""
        if chunk.isalpha() and self._ids.get(chunk.lower(), self.trained) >= self.trained:
            return None
        return self._pack_chunk(chunk)

    def to_config(self) -> dict[str, Any]:
        names = ("max_tokens", "fold_unicode", "recover_words", "trained", "words", "rarity")
        own = {name: getattr(self, name) for name in names}
        return {"version": VERSION, **own, **self.rules.to_config()}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        check_version(config, VERSION)
        rules = Rules.from_config(config)
        own = {name: value for name, value in config.items() if name not in ("version", "rules")}
        return cls(**own).with_spellings(rules.spellings, rules.phrases)


def pad(ids: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Turn concatenated token ids into a zero-padded matrix, with a row for each text."""
    lengths = np.diff(offsets)
    rows = np.zeros((len(lengths), lengths.max(initial=1)), np.int32)
    rows[np.arange(rows.shape[1]) < lengths[:, None]] = ids[offsets[0] : offsets[-1]]
    return rows
