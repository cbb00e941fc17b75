"""Detects the languages of a text, and loads their word lists from wordfreq (CC BY-SA 4.0).

A list of frequencies has misspellings too, so rare English words are also looked up in the
dictionary of pyspellchecker (MIT).
"""

import functools
import itertools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import regex

from ..data.tokens import tokenize
from ..text.lexicon import TRUSTED, Groups, grouped, ungrouped
from ..text.spelling.characters import without_accents, word_key

LIST_SIZE = 180_000  # Words, for all of a model's languages together.
MOST_LANGUAGES = 6
CHIEF_SHARE = 0.15  # The common words of the chief language make up this share of a text,
LEAST_SHARE = 0.04  # and those of each further one this.

_FOREIGN_WORDS = 0.3  # A text is foreign if this share of its words are not English.
_FOREIGN_TEXTS = 0.1  # A second language counts if it has more than this share of the texts.
_LEAST_VOWELS = 0.28  # Real words have this share of vowels; random letters have a fifth.
_COVERED = 0.85  # A list fits if it covers this much of what it does of its own language.
_ENOUGH_WORDS = 100  # With fewer, text in the English alphabet is taken for English.
_UNSPACED = {"zh", "ja"}  # They are read a character at a time, so need no word list.
_COMMON = 3000  # So many of a language's commonest words are used to recognise it.
_SUSPECT = 14.0, 17.0  # The costs of common misspellings.
_STRETCHED = re.compile(r"(.)\1\1+")
_LATE_TONE = re.compile("(o(?=[ae])|(?<!q)u(?=y))(.)([\u0300\u0301\u0303\u0309\u0323])$")
_IZE = re.compile("(?<=...[iy])z(?=e|ing|ation)")
_LETTERS = regex.compile(r"\p{L}[\p{L}\p{M}]*")
# A whole word in small letters or with one capital, or a run of letters in a script without case.
_PLAIN_WORD = regex.compile(
    r"(?<![\w@#/&-])\p{Lu}?[\p{Ll}\p{M}]+(?![\w@/-])|\p{Lo}[\p{Lo}\p{M}]*|\p{Lu}*[^\P{Lu}A-Z]\p{Lu}*"
)
_OTHER_SCRIPT = regex.compile(r"(?!\p{Latin})\p{L}")

# Not those that are also everyday words without the apostrophe: its, were, well, ill, hell, shed.
_CONTRACTIONS = """
    ain't aren't can't couldn't didn't doesn't don't hadn't hasn't haven't isn't mightn't mustn't
    needn't shan't shouldn't wasn't weren't won't wouldn't n't
    i'm i've you're you've you'll you'd we've they're they've they'll they'd he's she's it'll
    that's that'll there's here's what's who's where's how's could've should've would've
"""
_CHAT = {
    "u": "you", "ur": "your", "r": "are", "pls": "please", "plz": "please", "thx": "thanks",
    "thanx": "thanks", "thnx": "thanks", "luv": "love", "ppl": "people", "bcoz": "because",
    "bcuz": "because", "becuz": "because", "cuz": "because", "coz": "because", "wat": "what",
    "wut": "what", "wen": "when", "abt": "about", "gud": "good", "wud": "would", "shud": "should",
    "rly": "really", "sry": "sorry", "tmrw": "tomorrow", "alot": "a lot", "gr8": "great",
    "h8": "hate", "l8": "late", "l8r": "later", "m8": "mate", "w8": "wait", "b4": "before",
    "2day": "today", "2nite": "tonight", "2moro": "tomorrow", "4ever": "forever",
    "any1": "anyone", "some1": "someone", "every1": "everyone",
}  # fmt: skip

ALIASES = {word.replace("'", ""): word for word in _CONTRACTIONS.split()} | _CHAT


@dataclass(frozen=True)
class WordList:
    """The words of some languages.

    Attributes:
        groups: The words, as a model file holds them.
        costs: Each word's cost, which is minus the log of its frequency.
        vouched: Rare words that a dictionary has, with spaces between them.
        aliases: Spellings that always stand for another.
        missing: The share of running words that are not listed.
        is_english: Whether the chief language is English.
    """

    groups: Groups
    costs: dict[str, float]
    vouched: str
    aliases: dict[str, str]
    missing: float
    is_english: bool

    def __contains__(self, word: str) -> bool:
        """Return whether a word is in the public list. Single letters and signs always count."""
        is_sign = len(word) == 1 or not any(map(str.isalnum, word))
        return is_sign or word in self.costs or word in ("n't", "'s") or word in self.aliases


def count_keys(texts: Iterable[str]) -> tuple[Counter[str], dict[str, str]]:
    """Count each word of the texts under its normalised form, which is called its key.

    Returns:
        The counts, and the usual spelling of each key that is written with `ß`.
    """
    tokens: Counter[str] = Counter()
    for chunk, count in Counter(chunk for text in texts for chunk in text.split()).items():
        for token in tokenize(chunk[:200]):
            tokens[token] += count
    keys: Counter[str] = Counter()
    spellings = {}
    for token, count in tokens.most_common():
        key = word_key(token)
        if "ß" in token and key not in keys:
            spellings[key] = token
        keys[key] += count
    return keys, spellings


def is_english(texts: Sequence[str]) -> bool:
    """Return whether English encoders suit the texts. They do unless another language is common.

    A text is foreign if many of its plain words are not English. Codes and numbers are not words.
    """
    sample, english = texts[:: 1 + len(texts) // 5000], word_list(("en",))
    foreign = []
    for text in sample:
        words = [word_key(word) for word in _PLAIN_WORD.findall(text[:1000])]
        unknown = [w for w in words if english.costs.get(w, 99) >= TRUSTED and w not in ALIASES]
        # Text without spaces, such as Chinese, is one long word that is not ASCII.
        is_enough = len(unknown) > 1 or not all(map(str.isascii, unknown))
        if is_enough and len(unknown) >= _FOREIGN_WORDS * len(words):
            foreign.append(text)
    if len(foreign) <= _FOREIGN_TEXTS * len(sample):
        return True
    counts, _ = count_keys(foreign)
    total = sum(count for word, count in counts.items() if _LETTERS.fullmatch(word))
    other_script = sum(count for word, count in counts.items() if _OTHER_SCRIPT.match(word))
    if 2 * other_script > total or _commonest_language(counts, total) != "en":
        return False
    # What is left is English slang, codes without digits, or a language that has no word list.
    letters = "".join(without_accents(word) for word in counts if word not in english.costs)
    is_pronounceable = sum(map(letters.count, "aeiou")) >= _LEAST_VOWELS * len(letters)
    is_unlisted = is_pronounceable and 2 * len(foreign) > len(sample)
    return not is_unlisted or detect_languages(counts) == ["en"]


def _commonest_language(counts: Counter[str], total: int) -> str:
    """Return the language whose commonest words cover most of the word `counts`, or English."""
    covered = {
        language: sum(counts[word] for word in counts.keys() & _common_words(language))
        for language in _languages()
    }
    best = max(covered, key=covered.__getitem__)
    return best if covered[best] >= CHIEF_SHARE * total else "en"


def _languages() -> list[str]:
    import wordfreq

    return ["en", *sorted(wordfreq.available_languages("small").keys() - _UNSPACED)]


def detect_languages(counts: Counter[str]) -> list[str]:
    """Return the languages of a text, the main one first.

    Args:
        counts: How often the text has each word.

    Returns:
        wordfreq's codes. There are none if the lists cover the text poorly, as those of a
        neighbouring language do.
    """
    words = left = {word: n for word, n in counts.most_common(5000) if _LETTERS.fullmatch(word)}
    total = sum(left.values())

    def explained(language: str) -> int:
        return sum(left[word] for word in left.keys() & _common_words(language))

    english = word_list(("en",)).costs
    if sum(n for word, n in left.items() if english.get(word, 99) < TRUSTED) >= 0.88 * total:
        return ["en"]  # The usual case needs no other language's list.

    found: list[str] = []
    while len(found) < MOST_LANGUAGES:
        best = max(_languages(), key=explained)
        if explained(best) < max((LEAST_SHARE if found else CHIEF_SHARE) * total, 2):
            break
        found.append(best)
        left = {word: n for word, n in left.items() if word not in _common_words(best, 20_000)}
    found = found or ["en"] * any(word.isascii() for word in left)
    listed = word_list(tuple(found)).costs
    covered = sum(n for word, n in words.items() if listed.get(word, 99) < TRUSTED)
    least = 0.5 if found[:1] == ["en"] else _COVERED * _share_trusted(listed)
    is_short_english = found == ["en"] and total < _ENOUGH_WORDS
    return found if is_short_english or covered >= least * total else []


def _share_trusted(costs: dict[str, float]) -> float:
    """Return the share of running text that common words cover. A cost is minus a log frequency."""
    return min(sum(math.exp(-cost) for cost in costs.values() if cost < TRUSTED), 0.9)


@functools.lru_cache(4)
def word_list(languages: tuple[str, ...]) -> WordList:
    """Return the commonest words of these languages. A word's cost is minus its log frequency."""
    costs: dict[str, float] = {}
    foreign: set[str] = set()
    missing = 0.0 if languages else 0.3
    for rank, language in enumerate(languages):
        size = LIST_SIZE * (1 if rank else 2) // (len(languages) + 1)
        entries = list(itertools.islice(_entries(language, "best"), size))
        own = dict(reversed(entries))  # Where two spellings have one key, the commoner counts.
        missing = max(missing, 1 - sum(math.exp(-cost) for _, cost in entries))
        for word, cost in own.items():
            costs[word] = min(cost + (1 if rank else 0), costs.get(word, math.inf))
        if language != "en":
            foreign.update(word for word in ALIASES if own.get(word, 99) < 11)
    aliases = {a: word for a, word in ALIASES.items() if "en" in languages and a not in foreign}
    if "vi" in languages:
        aliases |= _other_tone_places(costs)
    for word in [*aliases, *_casual_spellings(costs)]:
        costs.pop(word, None)
    groups = grouped(costs)
    costs = ungrouped(groups)
    vouched = _rare_english_words(costs) - aliases.keys() if "en" in languages else set()
    is_english = languages[:1] == ("en",)
    return WordList(groups, costs, " ".join(sorted(vouched)), aliases, missing, is_english)


def _rare_english_words(costs: dict[str, float]) -> set[str]:
    """Return the dictionary's words that are too rare to be trusted, with both -ize and -ise.

    It has obscure variants such as `accidently`, marked by its lowest count. One of those that
    people write as often as a common misspelling mostly is one.
    """
    from spellchecker import SpellChecker

    counts = SpellChecker("en").word_frequency.dictionary
    lowest = min(counts.values())
    words = set()
    for word, count in counts.items():
        cost = costs.get(word, math.inf)
        is_suspect = count == lowest and _SUSPECT[0] <= cost < _SUSPECT[1]
        if word.isalpha() and cost >= TRUSTED and not is_suspect:
            words.add(word)
    return words | {_IZE.sub("s", word) for word in counts if "z" in word and word.isalpha()}


def _casual_spellings(costs: dict[str, float]) -> Iterator[str]:
    """Yield informal spellings of the words in `costs`: stretched letters, or dropped accents."""
    for word in filter(_STRETCHED.search, costs):
        parts = [(p * 2, p) if i % 2 else (p,) for i, p in enumerate(_STRETCHED.split(word))]
        spellings = map("".join, itertools.product(*parts)) if len(set(word)) > 1 else ()
        if any(costs.get(plain, math.inf) < costs[word] - 2 for plain in spellings):
            yield word
    for word, cost in costs.items():
        if cost < TRUSTED and len(word) > 2 and not word.isascii():
            bare = without_accents(word)
            if costs.get(bare, 0) > max(cost + 2.5, 10.5):
                yield bare


def _other_tone_places(costs: dict[str, float]) -> dict[str, str]:
    """Map each Vietnamese spelling with the tone mark on the other vowel to the listed word."""
    aliases = {}
    for word in costs:
        moved = _LATE_TONE.sub(r"\1\3\2", unicodedata.normalize("NFD", word))
        if (early := unicodedata.normalize("NFC", moved)) != word and early in costs:
            aliases[word] = early
    return aliases


@functools.cache
def _common_words(language: str, count: int = _COMMON) -> frozenset[str]:
    return frozenset(word for word, _ in itertools.islice(_entries(language, "small"), count))


def _entries(language: str, size: str) -> Iterator[tuple[str, float]]:
    """Yield a language's normalised words, commonest first, each with minus its log frequency."""
    import wordfreq

    # Not `get_frequency_list`, which would keep every list in memory for good.
    bands = wordfreq.read_cBpack(wordfreq.available_languages(size)[language])
    first_words = itertools.islice(itertools.chain.from_iterable(bands), 50)
    scripts = Counter(unicodedata.name(word[0], "?").split()[0] for word in first_words)
    script = scripts.most_common(1)[0][0]
    in_script = regex.compile(rf"\p{{{script}}}[\p{{{script}}}\p{{M}}]*").fullmatch
    contractions = set(ALIASES.values()) - {"n't"} if language == "en" else set()
    for centibels, band in enumerate(bands):
        cost = centibels * math.log(10) / 100
        for word in band:
            if script == "LATIN" and word.isascii():
                if word.isalpha() or word in contractions:
                    yield word, cost
            elif in_script(word := word.replace("\u200c", "").replace("\u200d", "")):
                key = word_key(unicodedata.normalize("NFC", word))
                yield (key[:-1] + "ς" if key.endswith("σ") else key), cost
