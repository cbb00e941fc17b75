"""Characters: their plain forms, their case, and the letters under their accents."""

import functools
import unicodedata

import numpy as np
import regex

LONGEST_CLUSTER = 9  # A letter keeps at most eight marks, so normalising takes linear time.

_PLAIN_QUOTES = str.maketrans(
    {"’": "'", "‘": "'", "ʼ": "'", "´": "'", "`": "'", "“": '"', "”": '"', "…": "..."}
)
_CLUSTER = regex.compile(r"(?s).[\p{M}\p{Cf}\u1160-\u11ff]*")
_FORMATTING = regex.compile(r"\p{Cf}")
_NEEDS_CARE = regex.compile(r"[\p{Cf}…]")
_HAS_PLAIN_FORM = regex.compile(r"[\p{Alphabetic}\p{Nd}\uff01-\uff5e]")
_PICTURE = regex.compile(r"[\p{Extended_Pictographic}\p{Emoji_Modifier}]")
# The vowel points of Hebrew and Arabic, the Arabic filler, and an emoji's style and skin tone.
_OPTIONAL = regex.compile(
    r"[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670\ufe0e\ufe0f"
    r"\p{Emoji_Modifier}]"
)
_ACCENT = regex.compile(r"[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff]")
_STROKED = str.maketrans("ıłøđħ", "ilodh")


def plain_form(chunk: str, fold: bool) -> tuple[str, list[tuple[int, int]] | None]:
    """A chunk in composed characters and straight quotes.

    Args:
        chunk: A stretch of text.
        fold: Whether also to drop invisible characters and undo fancy letters.

    Returns:
        The plain form, and where each of its characters lies in `chunk`; None if none has moved.
    """
    if chunk.isascii():
        return chunk.replace("`", "'"), None
    if len(chunk) < 100 and not _NEEDS_CARE.search(chunk):
        plain = chunk.translate(_PLAIN_QUOTES)
        if unicodedata.is_normalized("NFKC", plain):
            return plain, None
    parts, places = [], []
    for cluster in _CLUSTER.finditer(chunk):
        part = cluster[0]
        if fold and not _PICTURE.match(part):  # Joiners hold an emoji's parts together.
            part = _FORMATTING.sub("", part)
        part = part[:LONGEST_CLUSTER].translate(_PLAIN_QUOTES)
        part = unicodedata.normalize(
            "NFKC" if fold and _HAS_PLAIN_FORM.match(part) else "NFC", part
        )
        parts.append(part)
        places += [cluster.span()] * len(part)
    return "".join(parts), places


def lower_case(word: str, turkish: bool = False) -> str:
    """A word in small letters. In Turkish, `I` is the capital of `ı`.

    >>> lower_case("KIRIK", turkish=True), lower_case("İyi")
    ('kırık', 'iyi')
    """
    return (word.replace("I", "ı") if turkish else word).replace("İ", "i").lower()


def word_key(word: str, turkish: bool = False) -> str:
    """What all spellings of a word share that differ only in case or in optional marks.

    >>> word_key("MÄSSIG") == word_key("mäßig")
    True
    """
    if word.isascii() and not turkish:
        return word.lower()
    small = lower_case(word, turkish).replace("ß", "ss")
    return _OPTIONAL.sub("", small) or small


def without_accents(word: str) -> str:
    """A word without its accents. Vowel signs, as in Hindi, are letters and stay.

    >>> without_accents("déçu")
    'decu'
    """
    bare = _ACCENT.sub("", unicodedata.normalize("NFD", word))
    return unicodedata.normalize("NFC", bare).translate(_STROKED)


def letter_matrix(words: list[str], width: int) -> np.ndarray:
    """A row of 16-bit character codes for each word, cut or padded with zeros to `width`."""
    wide = np.array(words, f"U{width}").view(np.uint32)
    return wide.reshape(len(words), width).astype(np.uint16)


@functools.cache
def base_letters() -> np.ndarray:
    """For each 16-bit character code, the code of that letter without its accents."""
    table = np.arange(1 << 16, dtype=np.uint16)
    accented = [*range(0xC0, 0x250), *range(0x386, 0x460), *range(0x1E00, 0x1F00)]
    bare = without_accents(" ".join(map(chr, accented))).split(" ")
    table[accented] = [ord(letter[0]) for letter in bare]
    return table
