"""What the reader needs to know of a single character: its classes, its case and its accents."""

import functools
import unicodedata

import regex

from robust_repr.data.tokens import UNSPACED

_ALPHANUMERIC = rf"[[\p{{L}}\p{{N}}]--[{UNSPACED}]]"
_PATTERNS: list["regex.Pattern[str]"] = []


def _class(pattern: str) -> int:
    _PATTERNS.append(regex.compile(pattern, regex.V1))
    return 1 << len(_PATTERNS) - 1


DESCRIBED = _class(r"(?s).")
BLANK = _class(r"[\s\x1c-\x1f]")
HIDDEN = _class(r"[\s\p{Cc}\p{Cf}\p{Cs}]")
LETTER, MARK, DIGIT = _class(r"\p{L}"), _class(r"\p{M}"), _class(r"\d")
UPPER, LOWER = _class(r"\p{Lu}"), _class(r"\p{Ll}")
ASCII, LATIN = _class(r"[\x01-\x7f]"), _class(r"\p{Latin}")
CYRILLIC, GREEK, HANGUL = _class(r"\p{Cyrillic}"), _class(r"\p{Greek}"), _class(r"\p{Hangul}")
CONSONANT, VOWEL = _class("[b-df-hj-np-tv-xz]"), _class("[aeiouy]")
SPELLABLE = _class(r"[\p{L}\p{M}']")
STARTS_WORD, IN_WORD = _class(_ALPHANUMERIC), _class(rf"[{_ALPHANUMERIC}\p{{M}}\u200c\u200d]")
LONE = _class(rf"[{_ALPHANUMERIC}@$]")  # It may be a letter of a word that is spaced out.
CLINGS = _class(r"[\w\p{Cf}*@$]")  # Beside it, a run of letters is not a whole word.
SIGN, GAP, STOP = _class(r"[@$!*|]"), _class(r"[ ._/+*-]"), _class(r"[.!?]")
PICTURE, FLAG_HALF = _class(r"\p{Extended_Pictographic}"), _class(r"\p{Regional_Indicator}")
ATTACHES = _class(r"[\p{M}\p{Emoji_Modifier}\U000e0020-\U000e007f]")
IS_A_WORD = _class("[aiàyвискуяо]")
# `normalise` sees only the texts that have one of these.
UNUSUAL = _class(r"[[\p{Cf}\P{NFKC_QC=Y}\P{ccc=0}]--[…\s]]")
MARKUP = _class(r"[<&#:;=^_Â-ÅÎ-ÑØÙàâ-ïð]")

_PLAIN = dict(zip("’‘ʼ´`“”", "'''''\"\"", strict=True))
# The vowel points of Hebrew and Arabic, the Arabic filler, and an emoji's style and skin tone.
_OPTIONAL = regex.compile(
    r"[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670\ufe0e\ufe0f"
    r"\p{Emoji_Modifier}]"
)
_ACCENT = regex.compile(r"[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff]")
_STROKED = str.maketrans("ıłøđħ", "ilodh")
_FILLERS = {
    "with", "and", "of", "a", "the", "in", "on", "sign", "symbol", "mark", "face", "black", "white",
    "heavy", "small", "large", "letter", "regional", "indicator",
}  # fmt: skip


@functools.lru_cache(20_000)
def classes_of(character: str) -> int:
    """The sum of the classes that a character is in."""
    return sum(1 << i for i, pattern in enumerate(_PATTERNS) if pattern.match(character))


def plain_character(character: str) -> str:
    """A straight quote for a curly one, and a space for any blank."""
    return " " if character.isspace() else _PLAIN.get(character, character)


def word_key(word: str, turkish: bool = False) -> str:
    """What all spellings of a word share that differ only in case or in optional marks.

    >>> word_key("MÄSSIG") == word_key("mäßig"), word_key("KIRIK", turkish=True)
    (True, 'kırık')
    """
    small = (word.replace("I", "ı") if turkish else word).replace("İ", "i").lower()
    return small if small.isascii() else _OPTIONAL.sub("", small.replace("ß", "ss")) or small


def is_optional(character: str) -> bool:
    """Whether `word_key` drops this mark."""
    return bool(_OPTIONAL.match(character))


def without_accents(word: str) -> str:
    """A word without its accents. Vowel signs, as in Hindi, are letters and stay.

    >>> without_accents("déçu")
    'decu'
    """
    bare = _ACCENT.sub("", unicodedata.normalize("NFD", word))
    return unicodedata.normalize("NFC", bare).translate(_STROKED)


def symbol_name(character: str) -> str:
    """The telling words of a symbol's Unicode name, such as `pouting` for 😡."""
    if character.isascii() or unicodedata.category(character)[0] not in "SP":
        return ""
    words = unicodedata.name(character, "").lower().replace("-", " ").split()
    return " ".join([word for word in words if word not in _FILLERS] or words)
