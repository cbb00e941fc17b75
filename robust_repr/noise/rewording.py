"""Noises that reword English: chat spellings, synonyms from WordNet, and an added sentence.

Synonyms are read directly from WordNet's `index.sense` file, so NLTK need not be installed.
"""

import functools
import os
import sys
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random

import regex

from ..errors import InputError
from .words import change_words, random_bits

# WordNet has only content words, so it would take "are" for a unit of area and "who" for the WHO.
_FUNCTION_WORDS = """
    about above after all also and any are been being but can did does down even for from had has
    have her here him his how its just like may might more most much must nor not now off once one
    only other our out over own same she should some still such than that the then there they this
    too under very was well were when while who why will with yet you
"""
_SKIPPED = frozenset(_FUNCTION_WORDS.split())
_Synset = tuple[str, str]  # Its part of speech, and its offset in that part's data file.

_CORE = regex.compile(r"(\p{P}*)([A-Za-z]+(?:['’][A-Za-z]+)?)(\p{P}*)")
_ANY_CORE = regex.compile(r"(\p{P}*)([\p{L}\p{M}]+(?:['’-][\p{L}\p{M}]+)*)(\p{P}*)")
_SPELLINGS = """
    about=abt and=n anyone=any1 are=r awesome=awsm be=b because=cuz before=b4
    can't=cant cool=kewl could=cld definitely=def didn't=didnt doesn't=doesnt don't=dont
    enough=enuf ever=eva everyone=every1 favorite=fav favourite=fave for=4 forever=4eva from=frm
    good=gud great=gr8 hate=h8 have=hav i'm=im isn't=isnt it's=its just=jst know=kno late=l8
    later=l8r like=lyk little=lil love=luv message=msg minutes=mins never=neva night=nite
    okay=k people=ppl picture=pic please=plz probably=prolly really=rly right=rite said=sed
    see=c seriously=srsly should=shud some=sum someone=sum1 something=smth sorry=sry thanks=thx
    that=dat that's=thats the=da them=em this=dis though=tho through=thru to=2 today=2day
    tomorrow=tmrw tonight=2nite too=2 very=v wait=w8 was=wuz what=wut why=y with=w/
    without=w/o won't=wont would=wud yes=ya you=u you're=ur your=ur
"""
_CHAT = dict(pair.split("=") for pair in _SPELLINGS.split())
_ASIDES = (
    "I am typing this on the train.",
    "It is Tuesday here.",
    "My cousin lives near the station.",
    "The bus stops at the corner.",
    "Sent from my phone.",
    "We had rice for lunch.",
    "The kitchen is on the second floor.",
    "I will be in the office at nine.",
    "There are two chairs in the hall.",
    "The calendar hangs beside the door.",
    "Our street runs north to south.",
    "I left my keys on the table.",
)


class WordNet:
    """Looks up synonyms in the text of WordNet's `index.sense` file."""

    def __init__(self, index: str) -> None:
        self._senses: dict[str, list[tuple[int, int, _Synset]]] = defaultdict(list)
        self._members: dict[_Synset, list[tuple[int, str]]] = defaultdict(list)
        self._found: dict[str, list[str]] = {}
        for line in index.splitlines():
            key, offset, rank, count = line.split()
            word, details = key.split("%")
            if word.isalpha() and len(word) > 2:
                synset = (details[0], offset)
                self._senses[word].append((-int(count), int(rank), synset))
                self._members[synset].append((-int(count), word))

    def synonyms(self, word: str) -> list[str]:
        """Return the single words that share one of the word's main senses, commonest first."""
        if word in _SKIPPED or word not in self._senses:
            return []
        if word not in self._found:
            first, *rest = sorted(self._senses[word])
            # A rare sense gives a wrong synonym: keep those a quarter as common as the first.
            main = [first, *(sense for sense in rest[:2] if sense[0] < min(first[0] / 4, 0))]
            others = (other for *_, synset in main for _, other in sorted(self._members[synset]))
            self._found[word] = [other for other in dict.fromkeys(others) if other != word]
        return self._found[word]


def load() -> WordNet:
    """Load the first WordNet in NLTK's data folders. Raise InputError if there is none."""
    return _load(os.environ.get("NLTK_DATA", ""))


def _folders(nltk_data: str) -> list[Path]:
    """Return the folders of `nltk.data.path`, in the same order."""
    roots = [os.path.expanduser("~"), sys.prefix, f"{sys.prefix}/share", f"{sys.prefix}/lib"]
    if sys.platform == "win32":
        roots += [os.environ.get("APPDATA", "C:/"), "C:/", "D:/", "E:/"]
    else:
        roots += ["/usr/share", "/usr/local/share", "/usr/lib", "/usr/local/lib"]
    chosen = [Path(os.path.expanduser(name)) for name in nltk_data.split(os.pathsep) if name]
    return chosen + [Path(root, "nltk_data") for root in roots]


@functools.lru_cache(maxsize=1)
def _load(nltk_data: str) -> WordNet:
    for folder in _folders(nltk_data):
        plain, zipped = folder / "corpora/wordnet/index.sense", folder / "corpora/wordnet.zip"
        try:
            if os.path.isfile(plain):
                return WordNet(plain.read_text(encoding="utf-8"))
            if os.path.isfile(zipped):
                with zipfile.ZipFile(zipped) as archive:
                    return WordNet(archive.read("wordnet/index.sense").decode())
        except (OSError, ValueError, LookupError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(
                f"The WordNet in {folder} is damaged ({error}). "
                "Fetch it again: python -m nltk.downloader --force wordnet"
            ) from error
    raise InputError(
        "Synonyms need WordNet, which is not in your NLTK data. Set NLTK_DATA to its folder, or "
        "run: pip install nltk && python -m nltk.downloader wordnet"
    )


def chat(text: str, alpha: float, rng: Random) -> str:
    """Give each word, with probability `alpha`, its chat spelling, such as "u" or "gr8"."""
    return change_words(text, alpha, rng, _shorten)


def synonym(text: str, alpha: float, rng: Random) -> str:
    """Replace each word, with probability `alpha`, by a synonym from WordNet."""
    load()  # Fail at every level, not only when a word happens to be chosen.
    return change_words(text, alpha, rng, _reword)


def distract(text: str, alpha: float, rng: Random) -> str:
    """Add an irrelevant sentence before or after the text, with probability `alpha`."""
    if rng.random() >= alpha:
        return text
    which, first = divmod(random_bits(rng), 2)
    aside = _ASIDES[which % len(_ASIDES)]
    return f"{aside} {text}" if first else f"{text} {aside}"


def synonyms_of(word: str) -> list[str]:
    """Return the word's synonyms, each with the word's own case and punctuation."""
    match = _CORE.fullmatch(word)
    return _styled_like(match, load().synonyms(match[2].lower())) if match else []


def replace_from(table: Mapping[str, Sequence[str]], word: str, bits: int) -> str:
    """Return a replacement from `table[word]`, with the word's case and punctuation.

    The random `bits` choose the entry. A word that has no entry is returned unchanged.
    """
    match = _ANY_CORE.fullmatch(word)
    options = table.get(match[2].lower().replace("’", "'")) if match else None
    return _styled_like(match, [options[bits % len(options)]])[0] if match and options else word


def _reword(word: str, bits: int) -> str:
    options = synonyms_of(word)
    return options[bits % len(options)] if options else word


def _shorten(word: str, bits: int) -> str:
    match = _CORE.fullmatch(word)
    if not match:
        return word
    core = match[2].lower().replace("’", "'")
    if core in _CHAT:
        return _styled_like(match, [_CHAT[core]])[0]
    return _styled_like(match, [core[:-1]])[0] if len(core) > 5 and core.endswith("ing") else word


def _styled_like(match: "regex.Match[str]", cores: Sequence[str]) -> list[str]:
    """Give each replacement the case and surrounding punctuation of the matched word."""
    before, core, after = match.groups()
    style = str.upper if core.isupper() else str.capitalize if core[0].isupper() else str
    return [before + style(other) + after for other in cores]
