"""Cuts a chunk of text, which has no spaces or was put together on purpose, into stretches."""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

import regex

from robust_repr.data.tokens import MASK, TO_CYRILLIC, TO_LATIN, TREEBANK, UNSPACED
from robust_repr.text.disguises import plain_spellings
from robust_repr.text.letters import plain_form, word_key
from robust_repr.text.speller import CAPITALS, NAME, Readings, Speller, Written, may_be_a_slip

_ALPHABETIC = rf"[\p{{L}}--[{UNSPACED}]]"
_ALPHANUMERIC = rf"[[\p{{L}}\p{{N}}]--[{UNSPACED}]]"
_IN_WORD = rf"[{_ALPHANUMERIC}\p{{M}}\u200c\u200d]"
_WORD_END = rf"(?!{_IN_WORD})"
_LONE = rf"[{_ALPHANUMERIC}@$]\p{{M}}*+"
_ORDINARY = rf"""
    (?P<fixed> [nN]'[tT]{_WORD_END} | '(?i:s|m|d|re|ve|ll){_WORD_END} | \.\.\.+ | --+ )
    | (?P<word> (?![0-9]\ufe0f?\u20e3){_ALPHANUMERIC}(?:(?![nN]'[tT]{_WORD_END}){_IN_WORD})*+
                (?:'nt{_WORD_END})? )
    | (?P<fixed> \p{{Regional_Indicator}}{{2}} | [^\s\p{{Cc}}\p{{Cf}}\p{{Cs}}]
        (?:[\p{{M}}\p{{Emoji_Modifier}}\U000e0020-\U000e007f]|\u200d\p{{Extended_Pictographic}})*+ )
"""
_DISGUISED = rf"""
    (?P<apart> (?<!{_IN_WORD}'?){_LONE}(?P<gap>[ ._/+*-]){_LONE}(?:(?P=gap){_LONE})+
               (?:'t)?{_WORD_END} )
    | (?<!{_IN_WORD})
      (?P<signed> \$?{_IN_WORD}++(?:[@$!*|]++(?:(?![nN]'[tT]){_IN_WORD})++)++\$*
                  | \$(?=\p{{Ll}}){_IN_WORD}++\$*
                  | (?<!\*)\p{{L}}{_IN_WORD}*+(?:\$\$+|(?<=\p{{Ll}}{{3}})\$|\*\*\*?(?!\*)) )
"""
_ADDRESS = r"://|^\W?(?:www\.|@\w)|\w@[\w-]{1,63}\.\w|\w\.(?:com|org|net|edu|gov|io|co)\b|^~?/\w"
_ASCII_TOKEN = re.compile(r"[A-Za-z]+|[^A-Za-z]")
_SIMPLE = re.compile(r'["(]?[A-Za-z]{2,}(?:-[A-Za-z]{2,})*[",.;:!?)]?')
_NAME = re.compile(r"[^\d@$!*|]+\d*")
_PRICE = re.compile(r"[A-Za-z]+\$\d+[a-z]{0,2}")  # As `US$20m`.
_CLITIC = re.compile(r"(?<=.)(?=n't$|'(?:s|m|d|re|ve|ll)$)")


class Stretch(NamedTuple):
    """Part of a chunk, and its readings. A reading can be several words, as `don't` is."""

    start: int
    end: int
    readings: Readings
    tied: bool = False  # Whether its neighbours may change which is likeliest.


Scanned = list[tuple[int, int, str | Written]]  # A string is settled; a `Written` is to be read.


def words_of(reading: str) -> list[str]:
    """The words of a reading.

    >>> words_of("i don't")
    ['i', 'do', "n't"]
    """
    if "'" in reading:
        return [word for part in reading.split(" ") for word in _CLITIC.split(part)]
    return reading.split(" ")


@functools.cache
def _pattern(source: str) -> "regex.Pattern[str]":
    """Compiled when first used: a line of plain words needs none of these."""
    return regex.compile(source, regex.VERBOSE | regex.V1)


class Scanner:
    """Finds the words in chunks, and picks out those that the speller must read.

    Args:
        speller: Says which words are known.
        languages: The codes of the text's languages, the chief one first.
        fold_unicode: Whether to see through look-alike and invisible characters.
        recover_words: Whether any word is left to the speller.
    """

    def __init__(
        self, speller: Speller, languages: list[str], fold_unicode: bool, recover_words: bool
    ) -> None:
        self._speller, self._fold, self.recover_words = speller, fold_unicode, recover_words
        self._turkish = languages[:1] == ["tr"]
        self._capitalises_nouns = languages[:1] == ["de"]
        self._cyrillic = not {"ru", "uk", "bg", "mk"}.isdisjoint(languages)

    def key(self, written: str) -> str:
        """A word's key, in the casing rules of the chief language."""
        return word_key(written, self._turkish)

    def scan(self, chunk: str, opens_sentence: bool = False, careless: bool = False) -> Scanned:
        """Each token's start and end in the chunk, with its key or what is to be read."""
        found = self._scanned(chunk)
        for i, (start, end, token) in enumerate(found[:2] if opens_sentence else ()):
            if isinstance(token, Written) and not chunk[start:end].isupper():
                found[i] = start, end, token._replace(capitals=min(token.capitals, CAPITALS))
        if careless:
            return [
                (start, end, self._doubted(token, chunk[start:end])) for start, end, token in found
            ]
        return found

    def _doubted(self, token: str | Written, written: str) -> str | Written:
        if isinstance(token, Written):
            return token._replace(careless=True)
        if may_be_a_slip(token, self._speller.known.get(token, 0)) and not written.isupper():
            return Written(token, careless=True)
        return token

    def _scanned(self, chunk: str) -> Scanned:
        if chunk.isascii() and chunk.isalpha() and not self._cyrillic:
            return [(0, len(chunk), self._word(chunk, chunk))]
        if chunk in TREEBANK:
            return [(0, len(chunk), TREEBANK[chunk])]
        if not self._cyrillic and _SIMPLE.fullmatch(chunk):
            tokens = _ASCII_TOKEN.finditer(chunk)
            return [(*token.span(), self._word(token[0], chunk)) for token in tokens]
        plain, places = plain_form(chunk, self._fold)
        if self._fold and (self._cyrillic or not plain.isascii()):
            plain = self._in_one_alphabet(plain)
        if not self.recover_words or _pattern(_ADDRESS).search(plain):
            tokens = _pattern(_ORDINARY).finditer(plain)
            found: Scanned = [(t.start(), t.end(), self.key(t[0])) for t in tokens]
        else:
            found = list(self._tokens(plain, 0, len(plain), f"{_DISGUISED}|{_ORDINARY}"))
        if places is None:
            return found
        return [(places[start][0], places[end - 1][1], token) for start, end, token in found]

    def _tokens(
        self, plain: str, start: int, end: int, pattern: str
    ) -> Iterator[tuple[int, int, str | Written]]:
        for token in _pattern(pattern).finditer(plain, start, end):
            kind, written, first, last = token.lastgroup, token[0], token.start(), token.end()
            if kind == "fixed":
                yield first, last, word_key(written)
            elif kind == "word" or (kind == "signed" and self._hides_a_word(written)):
                yield first, last, self._word(written, plain)
            elif kind != "signed" and (closed := self._closed_up(written, token["gap"])):
                yield first, last, closed
            else:
                yield from self._tokens(plain, first, last, _ORDINARY)

    def _word(self, written: str, chunk: str) -> str | Written:
        key = self.key(written)
        if not self.recover_words or key == MASK or not any(map(str.isalpha, key)):
            return key
        if key in self._speller.aliases:
            # `u` in `u-turn` is a letter, and `IM` an acronym.
            is_initial = len(key) == 1 and chunk.rstrip(",!?") != key
            return key if is_initial or (len(key) < 4 and written.isupper()) else Written(key)
        if self._speller.is_plain(key):
            return key
        # Names have no digits inside, and codes such as `X4B0` no small letters.
        if written == written.lower() or not (written.isupper() or _NAME.fullmatch(key)):
            return Written(key)
        is_shouted = written.isupper() and (len(written) > 5 or not written.isalpha())
        is_name = written[0].isupper() and not is_shouted and not self._capitalises_nouns
        return Written(key, NAME if is_name else CAPITALS)

    def _hides_a_word(self, written: str) -> bool:
        """Whether the signs in a string are letters. In `great!really` they are not."""
        if written.lstrip("$")[:1].isdigit() and sum(map(str.isalpha, written)) < 3:
            return False
        if _PRICE.fullmatch(written):
            return False
        if "!" not in written and "|" not in written:
            return True
        spellings = plain_spellings(written.lower()) if len(written) < 30 else {}
        return any(self._speller.cost(spelling) < 16 for spelling in spellings)

    def _closed_up(self, written: str, gap: str) -> Written | None:
        """Letters set apart as one string, unless they look like initials or a formula."""
        key = self.key(written.replace(gap, ""))
        if 2 * sum(map(str.isdigit, key)) > len(key) or (gap != " " and len(key) < 4):
            return None
        cost = self._speller.cost
        if len(key) == 3 and min(cost(key), *(cost(key[:i]) + cost(key[i:]) for i in (1, 2))) > 12:
            return None
        if gap == "." and written.isupper() and cost(key) > 12:
            return None
        return Written(key, apart=True)

    def _in_one_alphabet(self, plain: str) -> str:
        """The spelling, with look-alike letters exchanged or not, with fewest strange words."""

        def strangeness(spelling: str) -> int:
            words = _pattern(rf"{_ALPHABETIC}{_IN_WORD}*").findall(spelling)
            unknown = [w for w in words if self.key(w) not in self._speller.known]
            mixed = sum(
                bool(_pattern(r"\p{Latin}").search(word))
                and bool(_pattern(r"[\p{Cyrillic}\p{Greek}]").search(word))
                for word in unknown
            )
            return len(unknown) + mixed

        spellings = dict.fromkeys((plain, plain.translate(TO_LATIN)))
        if self._cyrillic or _pattern(r"\p{Cyrillic}").search(plain):
            spellings[plain.translate(TO_CYRILLIC)] = None
        return min(spellings, key=strangeness) if len(spellings) > 1 else plain
