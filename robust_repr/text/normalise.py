"""Normalises raw text: HTML, mojibake, hashtags, emoticons and fancy letters.

`spelling/markup.py` lets most texts skip this module. A new pattern here needs a test there too.
"""

import functools
import html
import html.entities
import re
import unicodedata
from collections.abc import Callable

import regex

from .spelling.characters import symbol_name

Places = list[tuple[int, int]]  # For each character, where it lies in the text as it arrived.

_TAGS = """a abbr article b blockquote body br center code dd div dl dt em font h[1-6] head hr html
    i img li link meta o:p ol p pre s section small span strike strong sub sup table tbody td th
    thead title tr tt u ul"""
_INLINE = re.compile(r"</?(?:a|abbr|b|em|font|i|s|small|span|strike|strong|su[bp]|u)\b", re.I)
_ATTRIBUTE = r"""\s++[\w:-]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s"'<>]++)"""
_TAG = re.compile(
    rf"""<(style|script)\b[^<>]*+>[^<]*+</\1> | <!(?:--|doctype)[^<>]*+>
    | </[a-z][\w:-]*+> | <(?:{"|".join(_TAGS.split())})\s*+/?>
    | <[a-z][\w:-]*+(?:{_ATTRIBUTE}(?:\s++[a-z]++(?![\w:-]*+\s*+=))*+)++\s*+/?>""",
    re.IGNORECASE | re.VERBOSE,
)
_ENTITY = re.compile(r"&(?:amp;)*(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,15});")
# Browsers also decode these without a semicolon, though not in a link such as `?a=1&copy=2`.
_BARE_NAMES = "|".join(name for name in html.entities.html5 if not name.endswith(";"))
_ANY_ENTITY = re.compile(
    r"&(?:amp;)*(?:#\d{1,7};?|#[xX][0-9a-fA-F]{1,6};?|[A-Za-z][A-Za-z0-9]{1,15};"
    rf"|(?:{_BARE_NAMES})(?![\w=]))"
)
# What the bytes of UTF-8 look like when they are read as Windows-1252 or Latin-1.
_BYTE_OF = {bytes([b]).decode("cp1252", "ignore") or chr(b): b for b in range(0x80, 0x100)}
_FOLLOWS = "[\x80-\xbf" + "".join(c for c, byte in _BYTE_OF.items() if byte < 0xA0) + "]"
_ENDS_SHOUTED_WORD = r"(?<=[A-ZÀ-ÖØ-Þ])[Ã-ß][…“”‘’»›«‹–—](?![^\W\d_])"  # Such as `AMANHÃ…`.
_MOJIBAKE = re.compile(
    f"(?!{_ENDS_SHOUTED_WORD})(?:[Â-ß]{_FOLLOWS}|[à-ï]{_FOLLOWS}{{2}}|ð{_FOLLOWS}{{3}})+"
)
_HASHTAG = re.compile(r"#(?<![\w/&]#)\w*[a-z]\w*")
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=#)(?=\w*[a-z][A-Z])")
EMOTICONS = {
    ":) :] =) :^) (:": "🙂", ":D =D": "😀", ";) ;D": "😉", ":( :[ =(": "🙁", ":'(": "😢",
    ":P :p ;P ;p": "😛", ":/ :\\": "😕", ":O :o": "😮", ":|  -_-": "😑", ">:(": "😠", ":*": "😘",
    "^_^ ^^": "😊", "<3": "❤", "</3": "💔",
}  # fmt: skip
_EMOJI_OF = {face: emoji for faces, emoji in EMOTICONS.items() for face in faces.split()}
_EMOTICON = re.compile(
    r"(?:(?<![^\s.,!?])|(?<=[a-z])(?=[:;]-?[()]))"
    r"(?:>?[:;=]['^-]?(?:\)+|\(+|D+|[][PpOo/\\|*])|\(:|-_-|\^_?\^|</?3+)(?![^\s.,!?])(?![.,]\d)"
)
# The patterns above are slow to scan with. These quick ones match a part of each of their matches.
_MAY_BE_MOJIBAKE = re.compile(f"[Â-ð]{_FOLLOWS}")
_MAY_BE_EMOTICON = re.compile(r"[:;=^_<(]['^/-]?[][()DPpOo/\\|*:^3-]")
_LONGEST_CLUSTER = 9  # A letter keeps at most eight marks, so normalising takes linear time.
_CLUSTER = regex.compile(r"(?s)[^\x00-\x7f´…][\p{M}\p{Cf}\u1160-\u11ff]*|.[\p{M}\p{Cf}]+")
# Only a text with one of these can change when it is composed.
_NOT_PLAIN = regex.compile(r"[\p{Cf}\P{NFKC_QC=Y}\P{ccc=0}]|[\p{M}\u1160-\u11ff]{9}")
_ASCII_OR_ELLIPSIS = re.compile(r"[\x00-\x7f…]+")
_FORMATTING = regex.compile(r"\p{Cf}")
_HAS_PLAIN_FORM = regex.compile(r"[\p{Alphabetic}\p{Nd}\uff01-\uff5e]")
_EMOJI = regex.compile(r"(?![©®™])\p{Extended_Pictographic}")
_PICTURE = regex.compile(r"[\p{Extended_Pictographic}\p{Emoji_Modifier}]")


def without_markup(text: str, places: Places | None = None, bare_entities: bool = True) -> str:
    """Return the text as its writer saw it, with hashtags in words and emoticons as emoji.

    >>> without_markup("<p>It isn&#39;t <b>good</b> :( #EpicFail</p>").strip()
    "It isn't good 🙁 # Epic Fail"

    Args:
        text: Any text.
        places: Where each character lay in the original text. If given, it is updated in place.
        bare_entities: Whether to decode entities that lack their semicolon, such as `&amp`.
    """
    if "<" in text:
        text = _rewritten(text, places, _TAG, lambda tag: "" if _INLINE.match(tag) else " ")
    if "&" in text:
        text = _rewritten(text, places, _ANY_ENTITY if bare_entities else _ENTITY, _unescaped)
    for _ in range(0 if text.isascii() else 2):  # It may have been misread twice.
        if _MAY_BE_MOJIBAKE.search(text):
            text = _rewritten(text, places, _MOJIBAKE, _decoded)
    if "#" in text:
        text = _split_hashtags(text, places)
    return _rewritten(text, places, _EMOTICON, _emoji) if _MAY_BE_EMOTICON.search(text) else text


def composed(text: str, fold: bool, places: Places | None = None) -> str:
    """Return the text in Unicode NFC. `fold` also drops invisible characters and font styles.

    `places`, if given, holds each character's position in the raw text, and is updated in place.
    """

    def plain(cluster: str) -> str:
        if fold and not _PICTURE.match(cluster):  # Joiners hold an emoji's parts together.
            cluster = _FORMATTING.sub("", cluster)
        form = "NFKC" if fold and _HAS_PLAIN_FORM.match(cluster) else "NFC"
        return unicodedata.normalize(form, cluster[:_LONGEST_CLUSTER])  # type: ignore[arg-type]

    if not _NOT_PLAIN.search(_ASCII_OR_ELLIPSIS.sub("", text)):
        return text
    return _rewritten(text, places, _CLUSTER, plain)


def _rewritten(
    text: str, places: Places | None, pattern: "re.Pattern[str]", change: Callable[[str], str]
) -> str:
    if places is None:
        return pattern.sub(lambda found: change(found[0]), text)
    parts: list[str] = []
    moved, done = [], 0
    for found in pattern.finditer(text):
        if (new := change(found[0])) != found[0]:
            start, end = found.span()
            whole = places[min(start, len(places) - 1)][0], places[end - 1][1]
            parts += text[done:start], new
            moved += places[done:start] + [whole] * len(new)
            done = end
    places[:done] = moved
    return "".join(parts) + text[done:]


def _split_hashtags(text: str, places: Places | None) -> str:
    if places is not None:
        cuts = [
            t.start() + c.start()
            for t in _HASHTAG.finditer(text)
            for c in _WORD_START.finditer(t[0])
        ]
        for cut in reversed(cuts):
            places.insert(cut, places[cut])
    return _HASHTAG.sub(_in_words, text)


def _in_words(found: "re.Match[str]") -> str:
    tag = found[0]
    return tag if tag[2:].islower() else _WORD_START.sub(" ", tag)


@functools.lru_cache(256)
def _unescaped(entity: str) -> str:
    """Return the character of an entity, which may have been escaped several times."""
    return html.unescape("&" + entity[1:].removesuffix(";").split(";")[-1] + ";")


def _decoded(run: str) -> str:
    """Repair mojibake (UTF-8 misread as Windows-1252), or return `run` if it may be real text."""
    if len(run) < 4 and run[0] not in "ÂÃÄÅâï":
        return run
    try:
        return bytes(_BYTE_OF.get(character, ord(character)) for character in run).decode()
    except UnicodeDecodeError:
        return run


def _emoji(face: str) -> str:
    plain = face if face in _EMOJI_OF else re.sub(r"-|(.)(?=\1)", "", face)
    return _EMOJI_OF.get(plain, face)


def with_emoji_named(text: str) -> str:
    """Return the text with each emoji as the words of its name, for a sentence encoder."""
    return text if text.isascii() else _EMOJI.sub(lambda found: f" {symbol_name(found[0])} ", text)
