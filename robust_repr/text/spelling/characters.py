"""Facts about a single character: its character classes, its case and its accents."""

import functools
import unicodedata
from typing import Any

import regex

from ...data.tokens import UNSPACED

_ALPHANUMERIC = rf"[[\p{{L}}\p{{N}}]--[{UNSPACED}]]"


class _Classes:
    """Up to 31 sets of characters, each of which is named by one bit."""

    def __init__(self) -> None:
        self._patterns: list[str] = []

    def new(self, pattern: str) -> int:
        """Add the class of the characters that match a pattern, and return its bit."""
        self._patterns.append(pattern)
        return 1 << len(self._patterns) - 1

    def of(self, character: str) -> int:
        """Return a bit mask of all the character classes that contain `character`."""
        return sum(1 << i for i, hit in enumerate(self._match(character).groups()) if hit)

    @functools.cached_property
    def _match(self) -> Any:
        return regex.compile("".join(f"(?=({p})?)" for p in self._patterns), regex.V1).match


CLASSES = _Classes()
BLANK = CLASSES.new(r"[\s\x1c-\x1f]")
HIDDEN = CLASSES.new(r"[\s\p{Cc}\p{Cf}\p{Cs}]")
LETTER = CLASSES.new(r"\p{L}")
MARK = CLASSES.new(r"\p{M}")
DIGIT = CLASSES.new(r"\d")
UPPER = CLASSES.new(r"\p{Lu}")
LOWER = CLASSES.new(r"\p{Ll}")
ASCII = CLASSES.new(r"[\x01-\x7f]")
LATIN = CLASSES.new(r"\p{Latin}")
CYRILLIC = CLASSES.new(r"\p{Cyrillic}")
GREEK = CLASSES.new(r"\p{Greek}")
HANGUL = CLASSES.new(r"\p{Hangul}")
CONSONANT = CLASSES.new("[b-df-hj-np-tv-xz]")
VOWEL = CLASSES.new("[aeiouy]")
SPELLABLE = CLASSES.new(r"[\p{L}\p{M}']")  # What a word without digits or signs is made of.
STARTS_WORD = CLASSES.new(_ALPHANUMERIC)
IN_WORD = CLASSES.new(rf"[{_ALPHANUMERIC}\p{{M}}\u200c\u200d]")
LONE = CLASSES.new(rf"[{_ALPHANUMERIC}@$]")  # May be one letter of a spaced-out word.
CLINGS = CLASSES.new(r"[\w\p{Cf}*@$]")  # Letters beside one of these are not a whole word.
SIGN = CLASSES.new(r"[@$!*|]")  # May stand for a letter inside a word.
GAP = CLASSES.new(r"[ ._/+*-]")  # May separate the letters of a spaced-out word.
STOP = CLASSES.new(r"[.!?]")
PICTURE = CLASSES.new(r"\p{Extended_Pictographic}")
FLAG_HALF = CLASSES.new(r"\p{Regional_Indicator}")
ATTACHES = CLASSES.new(r"[\p{M}\p{Emoji_Modifier}\U000e0020-\U000e007f]")  # Part of a symbol.
IS_A_WORD = CLASSES.new("[aiàyвискуяо]")  # A letter that is a word by itself.

# A second set of classes, with which `markup.py` anticipates the patterns of `normalise.py`.
MARKUP_CLASSES = _Classes()
DESCRIBED = MARKUP_CLASSES.new(r"[\s\S]")  # Every character that the tables have filled in.
UNUSUAL = MARKUP_CLASSES.new(r"[[<\p{Cf}\P{NFKC_QC=Y}\P{ccc=0}]--[…\s]]")
IN_HASHTAG = MARKUP_CLASSES.new(r"[\p{L}\p{N}_]")
CAPITAL = MARKUP_CLASSES.new("[A-Z]")
SMALL = MARKUP_CLASSES.new("[a-z]")
EYES = MARKUP_CLASSES.new(r"[:;=\^_(]")
NOSE_OR_MOUTH = MARKUP_CLASSES.new(r"['\^/\[\]()DPpOo\\|*:3\-]")
MISREAD_FIRST = MARKUP_CLASSES.new("[Â-ð]")  # The first byte of UTF-8, read as Windows-1252.
MISREAD_NEXT = MARKUP_CLASSES.new(r"[\x80-\xbf\u0152-\u0192\u02c6\u02dc\u2013-\u2122]")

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


def plain_character(character: str) -> str:
    """Return a straight quote for a curly one, a space for any blank, or else the character."""
    return " " if character.isspace() else _PLAIN.get(character, character)


def word_key(word: str, turkish: bool = False) -> str:
    """Return the form under which a word is looked up: lower case, without optional marks.

    Optional marks include Hebrew and Arabic vowel points. With `turkish`, `I` becomes `ı`.

    >>> word_key("MÄSSIG") == word_key("mäßig"), word_key("KIRIK", turkish=True)
    (True, 'kırık')
    """
    small = (word.replace("I", "ı") if turkish else word).replace("İ", "i").lower()
    return small if small.isascii() else _OPTIONAL.sub("", small.replace("ß", "ss")) or small


def small_form(character: str, turkish: bool = False) -> str:
    """Return one character in lower case, or an empty string for a mark that `word_key` drops."""
    if _OPTIONAL.match(character):
        return ""
    return "ß" if character in "ßẞ" else word_key(character, turkish)[0]


def without_accents(word: str) -> str:
    """Return a word without its accents. Vowel signs, as in Hindi, are letters and stay.

    >>> without_accents("déçu")
    'decu'
    """
    bare = _ACCENT.sub("", unicodedata.normalize("NFD", word))
    return unicodedata.normalize("NFC", bare).translate(_STROKED)


def symbol_name(character: str) -> str:
    """Return the informative words of a symbol's Unicode name, such as `pouting` for 😡."""
    if character.isascii() or unicodedata.category(character)[0] not in "SP":
        return ""
    words = unicodedata.name(character, "").lower().replace("-", " ").split()
    return " ".join([word for word in words if word not in _FILLERS] or words)
