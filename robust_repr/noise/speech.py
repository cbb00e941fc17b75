"""The mistakes of a speech recogniser on English: words dropped, split or replaced by others.

A few spelling rules estimate how a word sounds, so no pronouncing dictionary is needed.
Replacements come from wordfreq's commonest English words.
"""

import bisect
import codecs
import functools
import re
from collections import defaultdict
from random import Random

import numpy as np

from .words import change_words

DROPPED = 0.1  # The share of misheard words that are left out.
SPLIT = 0.45  # The share of the remaining long words that are heard as two words.
_LONG = 5  # A word is long if it has at least this many sounds.
_VOCABULARY_SIZE = 15_000
_SHARPNESS = 4  # A candidate's weight is sqrt(frequency) * exp(-_SHARPNESS * distance).
_MOST_CANDIDATES = 20

_WORD = re.compile(r"(\W*)([A-Za-z]{1,24}(?:['’][A-Za-z]{1,2})?)(\W*)")
# A swear word could change a text's label, so none is used as a replacement. They are in ROT13.
_RUDE = re.compile(
    codecs.decode(
        "shpx|fuvg|phag|ovgpu|avtt|arteb|^snt|juber|fyhg|ergneq|onfgneq|cvff|gjng|chffl|cbea|"
        "^(nff|nefr|nffubyr|qvpx|pbpx|cevpx|gvg|phz|ubr|qlxr|penc|qnza|encr)(f|rf|q)?$",
        "rot13",
    )
)

# Each sound is one character. A, E, I, O and U are long vowels; W is "ow", Y "oy" and R "er";
# C is "ch", S "sh", T "th" and N "ng". The rules apply in order.
_SPELLING_RULES = r"""
    '=  \bthe\b=Tu  \byou=yU  \b([td])w?o\b=\1U  \bone\b=wun  \bof\b=uv  \b(hav|giv|ar)e\b=\1
    \b[kgp]n=n  \bwr=r  \bps=s  mb\b=m  \bwho=hU  wh=w  ph=f  eigh=A  igh=I  [ao]ught=ot
    \bgh=g  gh=  ign\b=In  ould=ud  alk=ok  t?ch=C  (?<=.)(ti|ssi|si|ci)(on|ous|al|an)=Su\2
    Suo=Su  Sua=Su  Suu=Su  ture=CR  sh=S  th=T  dg=j  s?c(?=[eiy])=s  g(?=e[sd]?\b|y\b)=j  ck?=k
    qu=kw  q=k  x=ks  e[ea]=E  ie(?=[^sd]|.\B)=E  ie=I  a[iy]=A  ey\b=E  e[iy]=A  oa|ow\b=O
    oo|ew|u[ei]=U  o[iy]=Y  o[uw]=W  a[uw]=o
    a(?=[b-df-hj-np-tvz](e[sd]?|ing)\b)=A  i(?=[b-df-hj-np-tvz](e[sd]?|ing)\b)=I
    o(?=[b-df-hj-np-tvz](e[sd]?|ing)\b)=O  u(?=[b-df-hj-np-tvz](e[sd]?|ing)\b)=U
    \b([^aeiouyAEIOUWY\s]+)y\b=\1I  \b([^aeiouyAEIOUWY\s]+)e\b=\1E  y\b=E  \By=i  o\b=O
    (?<=[^aeiouAEIOUWY\s])le(?=[sd]?\b)=ul  (?<=\w\w[^td])ed\b=d  (?<=\w\w[^szjCS])es\b=s
    \Be\b=  [eiu]r(?![aeiouAEIOU])=R  ng=N  (\w)\1=\1
"""
_RULES = [
    (re.compile(pattern), sound)
    for pattern, _, sound in (rule.rpartition("=") for rule in _SPELLING_RULES.split())
]
_CONFUSABLE = ("aeiouAEIOUWY", "pb", "td", "kg", "fvT", "szS", "Cj", "mnN", "rR")
_TO_GROUP = {ord(sound): group[0] for group in _CONFUSABLE for sound in group}


def speech(text: str, alpha: float, rng: Random) -> str:
    """Mishear each word with probability `alpha`, as a speech recogniser does.

    The word is dropped, replaced or split, as "balance" into "ball ends".
    """
    heard = change_words(text, alpha, rng, mishear)
    if heard == text:
        return text
    # A dropped word leaves no gap, and a text never loses all its words.
    return re.sub(" +(?=[ ,.?!])", "", heard).strip(" ") or text


def mishear(word: str, bits: int) -> str:
    """Return no word, one word or two words in place of an English word, chosen by random bits.

    Numbers and words with other letters than a to z are returned unchanged.
    """
    match = _WORD.fullmatch(word)
    if not match:
        return word
    before, written, after = match.groups()
    drop, split, first, second = ((bits >> shift & 8191) / 8192 for shift in (0, 13, 26, 39))
    plain = written.lower().replace("’", "'")
    sounds = _cached_sounds(plain)
    is_split = len(sounds) >= _LONG and split < SPLIT
    heard = "" if is_split else _drawn(sounds, plain, first)
    if not heard:
        middle = (len(sounds) + (bits >> 52 & 1)) // 2
        halves = _drawn(sounds[:middle], plain, first), _drawn(sounds[middle:], plain, second)
        heard = " ".join(filter(None, halves))
    if drop < DROPPED or not heard:
        return after
    return before + (heard.capitalize() if written[0].isupper() else heard) + after


def sounds_of(words: str) -> str:
    """Return the estimated sounds of lower-case words, one character for each sound."""
    for pattern, sound in _RULES:
        words = pattern.sub(sound, words)
    return words


_cached_sounds = functools.lru_cache(maxsize=50_000)(sounds_of)


def _drawn(sounds: str, original: str, chance: float) -> str:
    """Return a word other than `original` that has similar sounds, or "" if there is none.

    `chance` is a random number from 0 to 1, which chooses the word.
    """
    words, cumulative = _candidates(sounds, original if sounds == _cached_sounds(original) else "")
    word = words[bisect.bisect(cumulative, chance * cumulative[-1])] if words else ""
    return "" if word == original else word


@functools.lru_cache(maxsize=50_000)
def _candidates(sounds: str, excluded: str) -> tuple[list[str], list[float]]:
    """Return words that sound like `sounds`, except `excluded`, and their cumulative weights."""
    return _vocabulary().similar(sounds, excluded)


class _Vocabulary:
    """Common English words, indexed for finding those that differ by at most one sound."""

    def __init__(self, frequencies: dict[str, float]) -> None:
        self._words = list(frequencies)
        self._weights = np.sqrt(list(frequencies.values()))
        sounds = sounds_of("\n".join(self._words)).split("\n")
        self._lengths = np.array([len(each) for each in sounds])
        self._sounds = np.array(sounds, "S").view(np.uint8).reshape(len(sounds), -1)
        self._index: dict[str, list[int]] = defaultdict(list)
        for position, each in enumerate(sounds):
            for key in _keys(each):
                self._index[key].append(position)
        groups = np.array([ord(chr(code).translate(_TO_GROUP)) for code in range(128)])
        # Replacing a sound costs 1, or a half if the two are easily confused.
        self._costs = 1 - 0.5 * (groups[:, None] == groups) - 0.5 * np.eye(128)

    def similar(self, sounds: str, excluded: str) -> tuple[list[str], list[float]]:
        """Return the likeliest words for `sounds`, without `excluded`, and cumulative weights."""
        found = sorted(set().union(*(self._index.get(key, ()) for key in _keys(sounds))))
        if not sounds or not found:
            return [], []
        rows = np.array(found)
        weights = self._weights[rows] * np.exp(-_SHARPNESS * self._distances(sounds, rows))
        best = np.argsort(-weights, kind="stable")[:_MOST_CANDIDATES]
        best = best[[self._words[row] != excluded for row in rows[best]]]
        return [self._words[row] for row in rows[best]], np.cumsum(weights[best]).tolist()

    def _distances(self, sounds: str, rows: np.ndarray) -> np.ndarray:
        """Return the weighted edit distance from `sounds` to the words with the indices `rows`."""
        others = self._sounds[rows, : len(sounds) + 1]
        steps = np.arange(others.shape[1] + 1.0)
        table = np.tile(steps, (len(rows), 1))
        for sound in sounds.encode():
            replaced = table[:, :-1] + self._costs[sound][others]
            table += 1
            np.minimum(table[:, 1:], replaced, out=table[:, 1:])
            table = np.minimum.accumulate(table - steps, axis=1) + steps  # Insertions.
        return table[np.arange(len(rows)), self._lengths[rows]]


def _keys(sounds: str) -> set[str]:
    """Return the index keys of a pronunciation: itself, and itself with each sound deleted.

    Sounds that are easily confused, such as p and b, are merged first.
    """
    merged = sounds.translate(_TO_GROUP)
    return {merged, *(merged[:i] + merged[i + 1 :] for i in range(len(merged)))}


@functools.cache
def _vocabulary() -> _Vocabulary:
    import wordfreq

    frequencies = wordfreq.get_frequency_dict("en", "small")
    common = wordfreq.top_n_list("en", _VOCABULARY_SIZE, "small")
    # Short entries that are rare, or have no vowel, are mostly abbreviations.
    return _Vocabulary(
        {
            word: frequencies[word]
            for rank, word in enumerate(common)
            if re.fullmatch("[a-z']*[aeiouy][a-z']*", word) and not _RUDE.search(word)
            if rank < {1: 50, 2: 500, 3: 5000}.get(len(word), _VOCABULARY_SIZE)
        }
    )
